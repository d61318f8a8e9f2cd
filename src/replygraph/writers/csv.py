"""CSV: a row for each message, in which no cell is a formula."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from typing import TextIO

from replygraph.messages import FIELDS, Message, alternative_records, columns_for
from replygraph.text.escape import encodable, guard, printable
from replygraph.writers.jsonl import json_text

_ID_COLUMNS = frozenset({"channel", "id", "author_id", "reply_to", "thread"})
# A spreadsheet may split at a semicolon or a tab too, and take what follows for a formula.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write(messages: Sequence[Message], stream: TextIO) -> None:
    write_rows(map(_row, messages), stream, columns=columns_for(messages), id_columns=_ID_COLUMNS)


def write_rows(
    rows: Iterable[Mapping[str, object]],
    stream: TextIO,
    *,
    columns: Sequence[str],
    id_columns: frozenset[str],
) -> None:
    """Write a header and the rows. `id_columns` hold ids, which a spreadsheet must not round."""
    on_terminal = stream.isatty()
    clean = _printable_lines if on_terminal else encodable
    end = "\n" if on_terminal else "\r\n"
    stream.write(",".join(columns) + end)
    for row in rows:
        cells = []
        for name in columns:
            cell = clean(guard(_cell(row[name]), is_id=name in id_columns))
            # The csv module quotes all cells or those with its own delimiter, and nothing between.
            if _NEEDS_QUOTES.search(cell):
                cell = '"' + cell.replace('"', '""') + '"'
            cells.append(cell)
        stream.write(",".join(cells) + end)


def _row(message: Message) -> dict[str, object]:
    row = {name: getattr(message, name) for name in FIELDS}
    row["meta"] = message.meta or None
    if message.alternatives:
        row["alternatives"] = alternative_records(message.alternatives)
    if message.question_review:
        row["question_review"] = message.question_review._asdict()
    match message.reply_to:  # a single parent is written bare, unless it would read as a list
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
