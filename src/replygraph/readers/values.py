"""Checking the value of each field of a message. All of these raise ValueError."""

from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any

from replygraph.messages import Alternative, is_gap
from replygraph.readers.dates import parse_time

Parsers = Mapping[str, Callable[[Any], Any]]

_EXACT_FLOATS = 2**53


def plain(value: Any) -> Any:
    """NumPy's scalars and arrays as Python's own."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def is_unknown(value: object) -> bool:
    return not value if isinstance(value, str) else is_gap(value)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"expected text, found {value!r:.40}")


def identifier(value: object) -> str:
    if isinstance(value, str):
        return value
    # pandas turns an integer column with gaps into floats.
    if isinstance(value, float) and value.is_integer():
        if abs(value) > _EXACT_FLOATS:
            raise ValueError(f"{value!r} has lost digits as a float; write ids as strings")
        return str(int(value))
    return as_text(value)


def identifiers(value: object) -> tuple[str, ...] | None:
    if type(value) is list and len(value) == 1 and type(value[0]) is str and value[0]:
        return (value[0],)
    items = [plain(item) for item in value] if isinstance(value, list | tuple) else [value]
    known = [identifier(item) for item in items if not is_unknown(item)]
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
    names = identifiers(value)
    if not set(names or ()) <= {"reply_to", "thread"}:
        raise ValueError(f"expected a list of 'reply_to' and 'thread', found {value!r:.40}")
    return names


def _alternatives(value: object) -> tuple[Alternative, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a list, found {value!r:.40}")
    return tuple(map(_alternative, value))


def _alternative(item: object) -> Alternative:
    record = item._asdict() if isinstance(item, Alternative) else item
    if isinstance(record, Mapping) and record.keys() == set(Alternative._fields):
        ids = plain(record["reply_to"])
        if isinstance(ids, list | tuple) and len(ids) <= 1:
            confidence = _confidence(plain(record["confidence"]))
            return Alternative(tuple(map(identifier, ids)), confidence)
    raise ValueError(f"expected a 'reply_to' and its 'confidence', found {item!r:.40}")


def _meta(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {"meta": value}


PARSERS: Parsers = {
    "channel": identifier,
    "id": identifier,
    "author": identifier,
    "author_id": identifier,
    "time": parse_time,
    "kind": _kind,
    "text": as_text,
    "mentions": identifiers,
    "reply_to": identifiers,
    "thread": identifier,
    "confidence": _confidence,
    "inferred": _inferred,
    "meta": _meta,
    "alternatives": _alternatives,
}
