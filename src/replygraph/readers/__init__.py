"""From files and Python objects to messages. A format is one module, listed in `formats`."""
