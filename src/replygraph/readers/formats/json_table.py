"""A JSON list of objects, alone or inside an object."""

from collections.abc import Iterator

from replygraph.instances import is_instance
from replygraph.readers.columns import text_column
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.json_records import records
from replygraph.readers.records import RecordReader


def recognises(content: Content) -> bool:
    outline, named = content.json, content.context.options.columns
    if not outline.is_list:
        return False
    if not any(outline.records):  # empty, or broken before its first record
        return outline.key in (None, "messages")
    return any(is_instance(r) or text_column(r, named) is not None for r in outline.records)


def read(content: Content) -> Iterator[Located]:
    columns = content.context.options.columns
    reader = RecordReader(columns, is_table=not is_instance([*content.json.records, None][0]))
    for record in records(content):
        yield content.line, reader(record)
    reader.warn_of_unseen(content.source.name)
