"""Live chat: each message is linked as it arrives."""

from replygraph.stream.stream import Stream

__all__ = ["Stream"]
