"""JSON Lines: one object a line."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from replygraph.messages import Message, is_gap, to_record

# JSON allows these unescaped, but they steer terminals, end lines, or are not valid UTF-8.
_UNSAFE = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, allow_nan=False)


def write(messages: Sequence[Message], stream: TextIO) -> None:
    for message in messages:
        stream.write(_encoded(json_record(message)) + "\n")


def write_objects(records: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    for record in records:
        stream.write(json_text(record) + "\n")


def json_record(message: Message) -> dict[str, Any]:
    record = to_record(message)
    if message.meta:
        record["meta"] = _as_json(message.meta)
    return record


def json_text(value: Any) -> str:
    return _encoded(_as_json(value))


def _encoded(value: Any) -> str:
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", _ENCODER.encode(value))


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
