"""The CSV that replygraph writes, whose cells are marked so that none is a formula."""

from collections.abc import Iterator, Sequence

from replygraph.messages import FIELDS
from replygraph.readers.cell_values import cell_parsers
from replygraph.readers.columns import plain_name
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats import delimited
from replygraph.readers.records import RecordReader
from replygraph.readers.rows import find_header, rows

_OURS = {"text", "replyto", "thread", "inferred"}


def recognises(content: Content) -> bool:
    return find_header(content, _is_ours) is not None


def _is_ours(names: Sequence[str]) -> bool:
    return set(map(plain_name, names)) >= _OURS


def read(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_ours)):
        yield from delimited.read(content)
        return
    columns = content.context.options.columns
    reader = RecordReader(columns, is_table=True, parsers=cell_parsers(is_own=True))
    for row in rows(content, header._replace(least=FIELDS.index("text")), raw=True):
        yield content.line, reader(row)
