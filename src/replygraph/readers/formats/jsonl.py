"""JSON Lines: one message object a line."""

from collections.abc import Iterator

from replygraph.instances import is_instance
from replygraph.readers import json_records
from replygraph.readers.columns import text_column
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.records import RecordReader


def recognises_own(content: Content) -> bool:
    """With our `text`, it is no platform's, whatever other keys it has."""
    return "text" in content.json.top and not content.json.is_list


def recognises(content: Content) -> bool:
    head, top = content.head, content.json.top
    is_one_object = len(head) == 1 and head[0].rstrip().endswith("}") and content.json.records
    if _is_indented(content) or is_one_object:
        return is_instance(top) or text_column(top, content.context.options.columns) is not None
    # A broken first line is still ours, so that the error can name it.
    objects = [line.lstrip().startswith("{") for line in head]
    return head[0].strip() != "[" and (objects[0] or 2 * sum(objects) >= len(head))


def _is_indented(content: Content) -> bool:
    """As jq prints JSON Lines."""
    return content.head[0].strip() == "{"


def read(content: Content) -> Iterator[Located]:
    reader = RecordReader(content.context.options.columns)
    for record in (json_records.records if _is_indented(content) else json_records.lines)(content):
        yield content.line, reader(record)
    reader.warn_of_unseen(content.source.name)
