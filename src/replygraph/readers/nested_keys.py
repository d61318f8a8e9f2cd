"""Columns that lie inside other columns, named with dots, as in `Body.Content`."""

from collections.abc import Iterator, Mapping
from typing import Any

_DEEPEST = 4  # levels that are searched for a column to suggest


def with_nested(record: Mapping[Any, Any], names: list[str]) -> Mapping[Any, Any]:
    """The record, with a key of its own for each of these names that leads to a value."""
    added = {}
    for name in names:
        value: Any = record
        for part in name.split(".") if name not in record else ():
            if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
                value = value[int(part)]
            elif isinstance(value, Mapping) and (key := _key(value, part)) is not None:
                value = value[key]
            else:
                break
        else:
            added[name] = record.get(name, value)
    return {**record, **added}


def leaves(record: Mapping[Any, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """The name and the value of each column, with those inside an object in its place."""
    for key, value in record.items():
        if isinstance(value, Mapping) and value and above.count(".") < _DEEPEST:
            yield from leaves(value, f"{above}{key}.")
        else:
            yield f"{above}{key}", value


def _key(record: Mapping[Any, Any], name: str) -> Any:
    if name in record:
        return name
    return next((key for key in record if str(key).casefold() == name.casefold()), None)
