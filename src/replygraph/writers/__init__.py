"""From messages to output. A format is one module here, and one line in `output.MESSAGES`."""
