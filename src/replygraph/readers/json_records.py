"""The records of a JSON file, whether they stand in a list, in an object's list, or a line each."""

from collections.abc import Collection, Iterator
from itertools import repeat
from operator import itemgetter
from typing import Any

from replygraph.readers.content import Content
from replygraph.readers.exports import Shape
from replygraph.readers.json_cursor import Cursor
from replygraph.readers.json_values import parse

Header = dict[str, Any]


def lines(content: Content) -> Iterator[Any]:
    """JSON Lines."""
    for number, line in enumerate(content.lines(), start=1):
        content.line = number
        if line and not line.isspace():
            yield parse(line)


def records(content: Content, shape: Shape[Any] | None = None) -> Iterator[Any]:
    return map(itemgetter(1), with_header(content, (), shape=shape))


def with_header(
    content: Content,
    wanted: Collection[str],
    usual_key: str | None = None,
    *,
    shape: Shape[Any] | None = None,
) -> Iterator[tuple[Header, Any]]:
    """Each record, with the `wanted` values of the object around it. Documents may be joined.

    `usual_key` names the list in a file whose start did not show it. With a `shape`, records come
    as its structs, and most of them in runs, whose lines are not known.
    """
    is_list = content.start.startswith(b"[")
    key, cursor = None if is_list else content.json.key or usual_key, Cursor(content)
    none: Header = {}
    while opener := cursor.peek():
        if opener == "[":
            yield from zip(repeat(none), _listed(content, cursor, shape))
        elif key is None:
            yield none, shape.check(cursor.value()) if shape else cursor.value()
        else:
            yield from enveloped(content, cursor, key, wanted, shape)


def _listed(content: Content, cursor: Cursor, shape: Shape[Any] | None) -> Iterator[Any]:
    content.record = 0
    for _ in cursor.items():
        if shape and (run := cursor.run(shape.decode_list)):
            content.line = 0
            for record in run:
                content.record += 1
                yield record
        else:
            content.record += 1
            yield shape.check(cursor.value()) if shape else cursor.value()
    content.record = 0


def enveloped(
    content: Content, cursor: Cursor, key: str, wanted: Collection[str], shape: Shape[Any] | None
) -> Iterator[tuple[Header, Any]]:
    """Records wait only where the header comes after them, as in a file with sorted keys."""
    header: Header = {}
    waiting = []
    for name in cursor.names():
        if name == key and cursor.peek() == "[":
            found = _listed(content, cursor, shape)
            if all(each in header for each in wanted):
                yield from zip(repeat(header), found)
            else:
                waiting += [(content.line, content.record, record) for record in found]
        elif name in wanted:
            header[name] = cursor.value()
        else:
            cursor.skip()
    for content.line, content.record, record in waiting:
        yield header, record
    content.record = 0
