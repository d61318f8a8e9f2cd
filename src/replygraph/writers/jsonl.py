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
_BATCH = 200
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def write(messages: Sequence[Message], stream: TextIO) -> None:
    for start in range(0, len(messages), _BATCH):
        stream.write(lines_of(messages[start : start + _BATCH]))


def lines_of(messages: Iterable[Message]) -> str:
    return _safe("".join([_line(json_record(message)) + "\n" for message in messages]))


def write_objects(records: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    for record in records:
        stream.write(json_text(record) + "\n")


def json_record(message: Message) -> dict[str, Any]:
    record = to_record(message)
    if message.meta:
        record["meta"] = _as_json(message.meta)
    return record


def json_text(value: Any) -> str:
    return _safe(_ENCODER.encode(_as_json(value)))


def _line(record: Mapping[str, Any]) -> str:
    try:
        return msgspec.json.format(msgspec.json.encode(record), indent=0).decode()
    except (ValueError, TypeError, OverflowError):  # such as half of an emoji
        return _ENCODER.encode(record)


def _safe(text: str) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _as_json(value: Any) -> Any:
    """`meta` can hold any Python object that came with a dict or a DataFrame."""
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if is_gap(value):
        return None
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return _as_json(value.tolist()) if hasattr(value, "tolist") else str(value)
