"""Finding whom a text mentions by @name."""

import re
from collections.abc import Iterable
from itertools import islice

_AT = re.compile(r"(?<![\w.])@(?=\S)")
_NAME_END = re.compile(r"\w(?!\w)|\S(?!\S)|\)")
_LONGEST_NAME, _MOST_MENTIONS = 64, 200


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
