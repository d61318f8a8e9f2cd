"""CSV: a row for each message, in which no cell is a formula."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TextIO

from replygraph.messages import FIELDS, Message, alternative_records, columns_for
from replygraph.text.escape import encodable, guard, printable
from replygraph.writers.jsonl import json_text

_ID_FIELDS = frozenset({"channel", "id", "author_id", "reply_to", "thread"})
# A spreadsheet may split at a semicolon or a tab too, and take what follows for a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write(messages: Sequence[Message], stream: TextIO) -> None:
    write_rows(map(_row, messages), stream, columns=columns_for(messages), ids=_ID_FIELDS)


def write_rows(
    rows: Iterable[Mapping[str, object]],
    stream: TextIO,
    *,
    columns: Sequence[str],
    ids: frozenset[str],
) -> None:
    on_terminal = stream.isatty()
    clean = _printable_lines if on_terminal else encodable
    end = "\n" if on_terminal else "\r\n"
    stream.write(",".join(columns) + end)
    for row in rows:
        cells = (clean(guard(_cell(row[name]), is_id=name in ids)) for name in columns)
        stream.write(",".join(map(_quoted, cells)) + end)


def _quoted(cell: str) -> str:
    """The csv module can quote all cells or those with its own delimiter, and nothing between."""
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell


def _row(message: Message) -> dict[str, object]:
    row = {name: getattr(message, name) for name in FIELDS}
    row["meta"] = message.meta or None
    if message.alternatives:
        row["alternatives"] = alternative_records(message.alternatives)
    match message.reply_to:
        case [parent] if parent and not parent.startswith("["):
            row["reply_to"] = parent
    return row


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return f"{Decimal(str(value)):f}"  # 1e-05 would not be read back as a time
    return value if isinstance(value, str) else json_text(value)


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
