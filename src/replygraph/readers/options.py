"""What a user can say about how files are to be read."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass

from replygraph.errors import ReplyGraphError
from replygraph.messages import COLUMNS

DATE_ORDERS = ("dmy", "mdy", "ymd")
COLUMN_FIELDS = (*COLUMNS, "date")


@dataclass(frozen=True, kw_only=True)
class Options:
    """`columns` gives a column's name for each field; an empty name means that it has none."""

    input_format: str | None = None
    columns: Mapping[str, str] | None = None
    date_order: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.date_order not in (None, *DATE_ORDERS):
            raise ReplyGraphError(
                f"unknown date order '{self.date_order}'; choose from: {', '.join(DATE_ORDERS)}"
            )
        if self.columns is not None:
            _check_columns(self.columns)
        if self.encoding is not None:
            _check_encoding(self.encoding)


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
