"""The records of a JSON file, whether they stand in a list, in an object's list, or a line each."""

from collections.abc import Collection, Iterator
from typing import Any

from replygraph.readers.content import Content
from replygraph.readers.json_cursor import Cursor
from replygraph.readers.json_values import parse

Header = dict[str, Any]


def lines(content: Content) -> Iterator[Any]:
    """JSON Lines."""
    for _, line in content.numbered_lines():
        if line and not line.isspace():
            yield parse(line)


def records(content: Content) -> Iterator[Any]:
    return (record for _, record in with_header(content, ()))


def with_header(
    content: Content, wanted: Collection[str], usual_key: str | None = None
) -> Iterator[tuple[Header, Any]]:
    """Each record, with the `wanted` values of the object around it. Documents may be joined.

    `usual_key` names the list in a file whose start did not show it.
    """
    key, cursor = content.json.key or usual_key, Cursor(content)
    none: Header = {}
    while opener := cursor.peek():
        if opener == "[":
            yield from ((none, record) for record in listed(content, cursor))
        elif key is None:
            yield none, cursor.value()
        else:
            yield from enveloped(content, cursor, key, wanted)


def listed(content: Content, cursor: Cursor) -> Iterator[Any]:
    for content.record, _ in enumerate(cursor.items(), start=1):
        yield cursor.value()
    content.record = 0


def enveloped(
    content: Content, cursor: Cursor, key: str, wanted: Collection[str]
) -> Iterator[tuple[Header, Any]]:
    """Records wait only where the header comes after them, as in a file with sorted keys."""
    header: Header = {}
    waiting = []
    for name in cursor.names():
        if name == key and cursor.peek() == "[":
            is_ready = all(each in header for each in wanted)
            for record in listed(content, cursor):
                if is_ready:
                    yield header, record
                else:
                    waiting.append((content.line, content.record, record))
        elif name in wanted:
            header[name] = cursor.value()
        else:
            cursor.skip()
    for content.line, content.record, record in waiting:
        yield header, record
    content.record = 0
