"""The kinds of file, by what their order and their ids can be trusted for."""

from enum import Enum, auto


class Layout(Enum):
    LOG = auto()  # written as the messages arrived
    OWN_TABLE = auto()  # written by us, but perhaps sorted since in a spreadsheet
    TABLE = auto()
    EXPORT = auto()  # a platform's, whose pages may overlap
    NUMBERED = auto()  # an export in its platform's order, which a time with no zone cannot better

    __hash__ = object.__hash__  # Enum's own is written in Python

    @property
    def is_export(self) -> bool:
        return self in (Layout.EXPORT, Layout.NUMBERED)
