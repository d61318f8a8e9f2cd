"""What the readers of platforms' exports share."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, Generic, TypeVar

import msgspec

from replygraph.readers import limits
from replygraph.readers.values import check_depth, identifier

Struct = TypeVar("Struct")
Scalar = str | int | float | None


_AT = re.compile(r"(?<![\w.])@(?=\S)")
_NAME_END = re.compile(r"\w(?!\w)|\S(?!\S)|\)")
_LONGEST_NAME, _MOST_MENTIONS = 64, 200


def checked(record: object, shape: type[Struct], what: str) -> Struct:
    """The record as a struct, so that a damaged one is named, not tripped over."""
    try:
        return msgspec.convert(record, shape)
    except msgspec.ValidationError as error:
        raise ValueError(f"not {what}: {str(error).replace('`', '').replace('$.', '')}") from None


class Shape(Generic[Struct]):
    """A kind of record that can be parsed straight into its struct, past the fields it lacks."""

    def __init__(self, struct: type[Struct], what: str) -> None:
        self._struct, self._what = struct, what
        self.decode_list = msgspec.json.Decoder(list[struct]).decode  # type: ignore[valid-type]

    def check(self, record: object) -> Struct:
        return checked(record, self._struct, self._what)


def id_of(value: Scalar) -> str | None:
    if value is None or type(value) is str:
        return value or None
    return str(value) if type(value) is int else identifier(value)


def kept(record: Mapping[str, Any], names: Sequence[str]) -> dict[str, Any]:
    """For `meta`: those of the named fields that say something."""
    return {name: value for name in names if (value := record.get(name))}


def kept_of(record: object, names: Sequence[str]) -> dict[str, Any]:
    """The same of a struct, whose depth no one has checked yet."""
    meta = {name: value for name in names if (value := getattr(record, name))}
    if meta:
        check_depth(meta, limits.NESTING + 1, limits.NESTING)
    return meta


def unescape(text: str) -> str:
    """Slack and Reddit escape only these three; any other &name; is what someone typed."""
    if "&" not in text:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def topic_thread(title: str) -> str:
    """A thread that is named like a message's id would take that message in."""
    return f"topic {title}" if title.lstrip("-").isdigit() else title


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
        """After each @, the longest name that is known."""
        if "@" not in text:
            return []
        found = []
        for at in islice(_AT.finditer(text), _MOST_MENTIONS):
            tail = text[at.end() : at.end() + _LONGEST_NAME]
            names = [tail[: end.end()] for end in _NAME_END.finditer(tail)]
            found.append(next(filter(None, map(self.find, reversed(names))), None))
        return [identity for identity in found if identity]


def as_mentions(identities: Iterable[str]) -> tuple[str, ...] | None:
    return tuple(dict.fromkeys(identities)) or None
