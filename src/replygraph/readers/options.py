"""What a reader works with beside its file: the user's options, and what files share."""

import codecs
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count
from typing import Any, TypeVar

from replygraph.errors import ReplyGraphError
from replygraph.messages import COLUMNS, Period

DATE_ORDERS = ("dmy", "mdy", "ymd")
COLUMN_FIELDS = (*COLUMNS, "date")

Value = TypeVar("Value")


class Layout(Enum):
    """What the order of a file's records is worth, which decides how its messages are sorted."""

    LOG = auto()  # written as the messages arrived
    OWN_TABLE = auto()  # written by us, but perhaps sorted since in a spreadsheet
    TABLE = auto()  # rows in any order
    EXPORT = auto()  # a platform's, whose pages may overlap
    NUMBERED = auto()  # an export in its platform's order, which a time with no zone cannot better

    __hash__ = object.__hash__  # quicker than Enum's own, which is written in Python

    @property
    def is_export(self) -> bool:
        return self in (Layout.EXPORT, Layout.NUMBERED)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How the user wants files read. None leaves a choice to us.

    `columns` gives a column's name for each field; an empty name means that it has none.
    Without `needs_text`, as for predictions, a record that has a link or a thread needs no text.
    """

    input_format: str | None = None
    columns: Mapping[str, str] | None = None
    date_order: str | None = None
    encoding: str | None = None
    needs_text: bool = True

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise ReplyGraphError(
                f"unknown date order '{self.date_order}'; choose from: {', '.join(DATE_ORDERS)}"
            )
        if self.columns is not None:
            _check_columns(self.columns)
        if self.encoding is not None:
            _check_encoding(self.encoding)


class Context:
    """What all the files of one input share. A reader finds it at `content.context`.

    Where a file states which period it covers, its reader adds that to `periods`. What a reader can
    check only once all files are read, it adds to `last_checks`. `channel_ids` has the id by which
    a platform's live events know each channel, where the export tells it.
    """

    def __init__(
        self,
        options: Options | None = None,
        periods: list[Period] | None = None,
        channel_ids: dict[str, str] | None = None,
    ) -> None:
        self.options = options or Options()
        self.periods = [] if periods is None else periods
        self.channel_ids = {} if channel_ids is None else channel_ids
        self.last_checks: list[Callable[[], None]] = []
        self._channels: dict[Hashable, str] = {}
        self._names: set[str] = set()
        self._shared: dict[Hashable, Any] = {}

    def channel(self, chat: Hashable, name: str, detail: object, live_id: str | None = None) -> str:
        """The channel's name for a chat: the same in all its files, and no other chat's.

        `chat` is whatever identifies it, such as ("discord", its id). It gets `name`, or, where
        another chat has that already, `name (detail)`.
        """
        if (known := self._channels.get(chat)) is not None:
            return known
        if name in self._names:
            base = name = f"{name} ({detail})"
            numbers = self.shared(("namesakes", base), lambda: count(2))
            while name in self._names:
                name = f"{base} {next(numbers)}"
        self._names.add(name)
        self._channels[chat] = name
        if live_id:
            self.channel_ids[name] = live_id
        return name

    def shared(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """The value for `key`, made on first use: an export's list of users, for example."""
        if key not in self._shared:
            self._shared[key] = make()
        value: Value = self._shared[key]
        return value


def _check_columns(columns: object) -> None:
    if not isinstance(columns, Mapping) or not all(isinstance(n, str) for n in columns.values()):
        raise ReplyGraphError("'columns' gives each field's column, as in {'text': 'Comment'}")
    if unknown := [field for field in columns if field not in COLUMN_FIELDS]:
        raise ReplyGraphError(
            f"a message has no field {unknown[0]!r}. The field comes first, as in text=Comment; "
            f"choose from: {', '.join(COLUMN_FIELDS)}"
        )


def _check_encoding(name: str) -> None:
    try:
        codecs.getincrementaldecoder(name)
        "a".encode(name)  # refuses codecs that are not of text, such as hex
    except (LookupError, TypeError, ValueError):
        raise ReplyGraphError(f"unknown encoding '{name}'; try one such as cp1251") from None
