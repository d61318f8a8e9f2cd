"""What the readers of platforms' exports share: typed records, `meta` and mentions."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

import msgspec

from replygraph.readers import limits
from replygraph.readers.values import check_depth, identifier

Struct = TypeVar("Struct")
Scalar = str | int | float | None  # exports write ids and times as text or as numbers

_AT = re.compile(r"(?<![\w.])@(?=\S)")
_NAME_END = re.compile(r"\w(?!\w)|\S(?!\S)|\)")
_LONGEST_NAME = 64
_MOST_MENTIONS = 200


def to_struct(record: object, struct: type[Struct], what: str) -> Struct:
    """The record as a struct. Raises ValueError, which says that it is not `what`, and why."""
    try:
        return msgspec.convert(record, struct)
    except msgspec.ValidationError as error:
        raise ValueError(f"not {what}: {str(error).replace('`', '').replace('$.', '')}") from None


class Schema(Generic[Struct]):
    """A struct that JSON is parsed straight into, which is quicker than by way of dicts.

    `lazy` is a subclass for that, which leaves a large field that is seldom read unparsed.
    """

    def __init__(self, struct: type[Struct], what: str, lazy: type[Struct] | None = None) -> None:
        self._struct, self._what = struct, what
        self.decode_list = msgspec.json.Decoder(list[lazy or struct]).decode  # type: ignore[misc]

    def check(self, record: object) -> Struct:
        return to_struct(record, self._struct, self._what)


def id_of(value: Scalar) -> str | None:
    """An id as text, or None where it is missing or empty."""
    if value is None or type(value) is str:
        return value or None
    return str(value) if type(value) is int else identifier(value)


def filled_fields(record: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """For `meta`: those of the named fields that are not empty."""
    return {name: value for name in names if (value := record.get(name))}


def filled_attributes(record: object, names: Sequence[str]) -> dict[str, Any]:
    """The same from a struct of a `Schema`, whose nesting has not been checked yet."""
    meta = {name: value for name in names if (value := getattr(record, name))}
    if meta:
        check_depth(meta, limits.NESTING + 1, limits.NESTING)
    return meta


def unescape(text: str) -> str:
    """Undo &lt;, &gt; and &amp;. Slack and Reddit escape only these; any other was typed."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def topic_thread(title: str) -> str:
    """The thread for a topic. One named like a message's id would take that message in."""
    return f"topic {title}" if title.lstrip("-").isdigit() else title


def as_mentions(identities: Iterable[str]) -> tuple[str, ...] | None:
    """As a message's `mentions`: each identity once, and None for none."""
    return (tuple(dict.fromkeys(identities)) or None) if identities else None


class Roster:
    """People's handles and display names, each with the identity that `mentions` holds."""

    def __init__(self) -> None:
        self._identities: dict[str, str] = {}

    def add(self, identity: str, *names: str | None) -> None:
        for name in names:
            if name:
                self._identities[name.casefold()] = identity

    def find(self, name: str) -> str | None:
        return self._identities.get(name.casefold())

    def mentioned(self, text: str) -> list[str]:
        """The identities that a text mentions: after each @, the longest name that is known."""
        if "@" not in text:
            return []
        found = []
        for at in islice(_AT.finditer(text), _MOST_MENTIONS):
            tail = text[at.end() : at.end() + _LONGEST_NAME]
            names = [tail[: end.end()] for end in _NAME_END.finditer(tail)]
            found.append(next(filter(None, map(self.find, reversed(names))), None))
        return [identity for identity in found if identity]
