"""JSON Lines: one object a line."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

import msgspec

from replygraph.messages import Message, is_gap, to_record

# JSON allows these unescaped, but they steer terminals, end lines, turn text round, or are not
# valid UTF-8.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MESSAGES_AT_ONCE = 200
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def write(messages: Sequence[Message], stream: TextIO) -> None:
    for start in range(0, len(messages), _MESSAGES_AT_ONCE):
        stream.write(lines_of(messages[start : start + _MESSAGES_AT_ONCE]))


def write_objects(records: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    for record in records:
        write_object(record, stream)


def write_object(record: Mapping[str, Any], stream: TextIO) -> None:
    stream.write(json_text(record) + "\n")


def lines_of(messages: Iterable[Message]) -> str:
    """A line of JSON for each message."""
    lines = []
    for message in messages:
        record = json_record(message)
        try:
            line = msgspec.json.format(msgspec.json.encode(record), indent=0).decode()
        except (ValueError, TypeError, OverflowError):  # such as half of an emoji
            line = _ENCODER.encode(record)
        lines.append(line + "\n")
    return _escape_unsafe("".join(lines))


def json_record(message: Message) -> dict[str, Any]:
    """The message as a dict that holds only JSON's types."""
    record = to_record(message)
    if message.meta:
        record["meta"] = _to_json_types(message.meta)
    return record


def json_text(value: Any) -> str:
    """Any value as JSON on one line."""
    return _escape_unsafe(_ENCODER.encode(_to_json_types(value)))


def _escape_unsafe(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _to_json_types(value: Any) -> Any:
    """`meta` can hold any Python object that came with a dict or a DataFrame."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return {str(key): _to_json_types(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_to_json_types(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if is_gap(value):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return _to_json_types(value.tolist()) if hasattr(value, "tolist") else str(value)
