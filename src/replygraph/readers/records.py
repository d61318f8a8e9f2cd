"""A JSON object or a Python dict, checked and turned into a message."""

from collections.abc import Callable, Mapping
from typing import Any

from replygraph.instances import is_instance
from replygraph.messages import FIELDS, Message, is_gap
from replygraph.times import normalise_time

_EXACT_FLOATS = 2**53


def from_record(record: object) -> Message:
    """Raises ValueError with the field and the cause."""
    if isinstance(record, Message):
        record = {name: getattr(record, name) for name in FIELDS}
    if not isinstance(record, Mapping):
        raise ValueError(f"a message is an object with a 'text' field, not {record!r:.40}")
    if is_instance(record):
        raise ValueError(
            "a ranking instance, not a message; `rank`, `evaluate`, `topics` and "
            "`train --architecture topic-discourse` read those"
        )
    if "text" not in record:
        raise ValueError(f"no 'text' field, only {list(record)!r:.200}")
    values: dict[str, Any] = {"text": ""}
    others = {}
    for name, value in record.items():
        if name not in _PARSERS:
            others[name] = value
        elif not is_unknown(value := plain(value)):
            try:
                values[name] = _PARSERS[name](value)
            except ValueError as error:
                raise ValueError(f"'{name}': {error}") from None
    meta = values.get("meta", {})
    if clashes := [name for name in others if name in meta]:
        raise ValueError(f"'{clashes[0]}' stands both inside 'meta' and beside it")
    values["meta"] = {**meta, **others}
    return Message(**values)


def plain(value: Any) -> Any:
    """NumPy's scalars and arrays as Python's own."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def is_unknown(value: object) -> bool:
    return not value if isinstance(value, str) else is_gap(value)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"expected text, found {value!r:.40}")


def _identifier(value: object) -> str:
    # pandas turns an integer column with gaps into floats.
    if isinstance(value, float) and value.is_integer():
        if abs(value) > _EXACT_FLOATS:
            raise ValueError(f"{value!r} has lost digits as a float; write ids as strings")
        return str(int(value))
    return as_text(value)


def _identifiers(value: object) -> tuple[str, ...] | None:
    items = [plain(item) for item in value] if isinstance(value, list | tuple) else [value]
    known = [_identifier(item) for item in items if not is_unknown(item)]
    # A list of gaps is unknown; only an empty list starts a thread.
    return None if items and not known else tuple(dict.fromkeys(known))


def _kind(value: object) -> str:
    if value not in ("message", "system"):
        raise ValueError(f"expected 'message' or 'system', found {value!r:.40}")
    return str(value)


def _confidence(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"expected a number from 0 to 1, found {value!r:.40}")
    return float(value)


def _inferred(value: object) -> tuple[str, ...] | None:
    names = _identifiers(value)
    if not set(names or ()) <= {"reply_to", "thread"}:
        raise ValueError(f"expected a list of 'reply_to' and 'thread', found {value!r:.40}")
    return names


def _meta(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {"meta": value}


_PARSERS: dict[str, Callable[[Any], Any]] = {
    "channel": _identifier,
    "id": _identifier,
    "author": _identifier,
    "author_id": _identifier,
    "time": normalise_time,
    "kind": _kind,
    "text": as_text,
    "mentions": _identifiers,
    "reply_to": _identifiers,
    "thread": _identifier,
    "confidence": _confidence,
    "inferred": _inferred,
    "meta": _meta,
}
