"""Which model this is, in a form that can go to another process, or into a file."""

from typing import NamedTuple


class Source(NamedTuple):
    """`place` is the name of a rule or a shipped model, or a folder's whole path.

    `checksum` changes with any file or setting of the model.
    """

    place: str
    checksum: str
