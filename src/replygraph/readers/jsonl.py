"""JSON Lines: one message object a line."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from replygraph.messages import Message
from replygraph.readers.records import from_record
from replygraph.readers.source import Source

_MAX_NESTING = 100

Item = TypeVar("Item")


def recognises(head: Sequence[str]) -> bool:
    # A broken first line is still ours, so that the error can name it.
    objects = [line.strip().startswith("{") for line in head]
    return head[0].strip() not in ("{", "[") and (objects[0] or 2 * sum(objects) >= len(head))


def read(lines: Iterable[str], source: Source) -> Iterator[tuple[int, Message]]:
    return read_objects(lines, source, from_record)


def read_objects(
    lines: Iterable[str], source: Source, convert: Callable[[Any], Item]
) -> Iterator[tuple[int, Item]]:
    """`convert` raises ValueError for an object that it cannot take."""
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            yield number, convert(parse(line))
        except json.JSONDecodeError as error:
            cause = error.msg.removesuffix(" at")
            raise source.error(number, f"broken JSON: {cause} at column {error.colno}") from None
        except ValueError as error:
            raise source.error(number, error) from None


def parse(line: str) -> object:
    # The standard library, unlike the faster parsers, takes NaN, ids of any size and the halves
    # of emoji that a cut leaves. Real exports have all three.
    try:
        record = json.loads(line, strict=False)
        if line.count("{") + line.count("[") <= _MAX_NESTING or _depth(record) <= _MAX_NESTING:
            return record
    except RecursionError:
        pass
    raise ValueError(f"the JSON is nested more than {_MAX_NESTING} deep")


def _depth(value: object) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0
