"""From messages to output. A format is one module, listed in `formats`."""
