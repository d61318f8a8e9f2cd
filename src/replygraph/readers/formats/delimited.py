"""CSV and TSV tables with ordinary column names."""

import re
from collections.abc import Iterator, Sequence

from replygraph.errors import logger
from replygraph.messages import new_message
from replygraph.readers.cell_values import cell_parsers
from replygraph.readers.columns import match_columns, no_text
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.records import RecordReader
from replygraph.readers.rows import Header, find_header, rows
from replygraph.readers.time_cells import TimeCells
from replygraph.readers.values import Parsers

_START_OF_A_LOG_LINE = re.compile(r"[\[<{*=]|\d\d?:\d\d|\d+[./-]\d+[./-]\d|.*: ")


def recognises(content: Content) -> bool:
    return _header(content, below_title=False) is not None


def recognises_below_title(content: Content) -> bool:
    return _header(content, below_title=True) is not None


def _header(content: Content, *, below_title: bool) -> Header | None:
    options = content.context.options
    is_said = options.input_format or ".csv" in content.source.name.lower()[-8:]
    is_said = is_said or ".tsv" in content.source.name.lower()[-8:]

    def fits(names: Sequence[str], least: int) -> int:
        found = match_columns(names, options.columns)
        is_log = not options.columns and bool(names and _START_OF_A_LOG_LINE.match(names[0]))
        return len(found) if "text" in found and len(found) >= least and not is_log else 0

    found = find_header(content, lambda names: fits(names, 2), below_title=below_title)
    if found or not below_title:
        return found
    # A text column alone is weak evidence: a title can be "Comment", a line can end in ", text".
    weak = is_said or bool(options.columns)
    return find_header(content, lambda names: fits(names, 1), below_title=bool(weak))


def read(content: Content) -> Iterator[Located]:
    columns = content.context.options.columns or {}
    if not (header := _header(content, below_title=True)):
        content.line = content.first_line
        first = find_header(content, bool, below_title=False)
        raise ValueError(f"a table with {no_text(first.names if first else [], columns)}")
    found = match_columns(header.names, columns)
    if absent := [name for field, name in columns.items() if name and field not in found]:
        content.line = content.first_line + header.above
        raise ValueError(f"no column {absent[0]!r}, only {header.names!r:.300}")
    parsers: Parsers = {**cell_parsers(is_own=False), "time": TimeCells(content, found.get("time"))}
    reader = RecordReader(columns, is_table=True, parsers=parsers)
    least = max(header.names.index(found["text"]), 2)
    says_who_and_when = "author" in found and ("time" in found or "date" in found)
    strange = []
    for row in rows(content, header._replace(least=least)):
        message = reader(row)
        if says_who_and_when and not (message.text or message.author or message.time):
            strange.append(content.line)  # such as a row of totals
            cells = {name: cell for name, cell in row.items() if cell}
            message = new_message(channel=message.channel, kind="system", text="", meta=cells)
        yield content.line, message
    if strange:
        logger.warning(
            "%s, line %d: no author, time or text; kept as a system line (%d in this file)",
            *(content.source.name, strange[0], len(strange)),
        )
