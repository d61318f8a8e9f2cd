"""Linking a large input in parts, with bounded memory, on any number of workers."""
