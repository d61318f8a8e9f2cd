"""What the readers of platforms' JSON share."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

import msgspec

from replygraph.readers.values import identifier

Shape = TypeVar("Shape")
Id = str | int | None
Number = str | int | float | None


def checked(record: object, shape: type[Shape], what: str) -> Shape:
    """The record as a struct, so that a damaged one is named, not tripped over."""
    try:
        return msgspec.convert(record, shape)
    except msgspec.ValidationError as error:
        raise ValueError(f"not {what}: {str(error).replace('`', '').replace('$.', '')}") from None


def id_of(value: Number) -> str | None:
    return None if value is None or value == "" else identifier(value)


def kept(record: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """For `meta`: those of the named fields that say something."""
    return {name: value for name in names if (value := record.get(name))}


def unescape(text: str) -> str:
    """Slack and Reddit escape only these three; any other &name; is what someone typed."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def topic_thread(title: str) -> str:
    """A thread that is named like a message's id would take that message in."""
    return f"topic {title}" if title.lstrip("-").isdigit() else title
