"""CSV and TSV tables with ordinary column names."""

import re
from collections.abc import Iterator, Sequence

from replygraph.readers.cell_values import cell_parsers
from replygraph.readers.columns import match_columns, no_text
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.records import RecordReader
from replygraph.readers.rows import Header, find_header, rows

_START_OF_A_LOG_LINE = re.compile(r"[\[<{*=]|\d\d?:\d\d|.*: ")


def recognises(content: Content) -> bool:
    return _header(content, below_title=False) is not None


def recognises_below_title(content: Content) -> bool:
    return _header(content, below_title=True) is not None


def _header(content: Content, *, below_title: bool) -> Header | None:
    options = content.context.options
    is_said = options.input_format or ".csv" in content.source.name.lower()[-8:]
    is_said = is_said or ".tsv" in content.source.name.lower()[-8:]

    def fits(names: Sequence[str], least: int) -> bool:
        found = match_columns(names, options.columns)
        is_log = not options.columns and bool(names and _START_OF_A_LOG_LINE.match(names[0]))
        return "text" in found and len(found) >= least and not is_log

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
    reader = RecordReader(columns, is_table=True, parsers=cell_parsers(is_own=False))
    least = max(header.names.index(found["text"]), 2)
    for row in rows(content, header._replace(least=least)):
        yield content.line, reader(row)
