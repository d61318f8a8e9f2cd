"""`Stream`, which links each message as it arrives."""

from replygraph.stream.core import Stream

__all__ = ["Stream"]
