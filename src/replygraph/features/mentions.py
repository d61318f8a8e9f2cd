"""Who wrote each message, and whom it names, also in a shortened or mistyped form."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import islice

from rapidfuzz.distance import OSA

from replygraph.features.words import NAME_WORD, URL, URL_WORD
from replygraph.messages import Message

MAX_CHARACTERS = 2000  # the rest of a message is not looked at
_MAX_NAME_WORDS = 3
_FUZZY_AUTHORS = 40  # only this many recent authors can be named inexactly
_IN_TEXT_HORIZON = 150  # a bare word names an author only if they wrote this recently
_PUNCTUATION = "@:,;.!?<>()\"'*~+=/"
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_GLUED_ADDRESS = re.compile(r"^([^\s:,]{2,}[:,])(?=[^\s/])")


class Naming(IntEnum):
    """How a message names someone, from the weakest evidence to the strongest."""

    ROUGHLY = 1
    IN_TEXT = 2
    ROUGH_ADDRESS = 3
    ADDRESS = 4


@dataclass(frozen=True)
class Mentions:
    """For each message: its author's number, whom it names, and its text with names masked."""

    authors: list[int]
    named: list[dict[int, Naming]]
    masked_texts: list[str]
    author_names: list[str]


def find_mentions(messages: Sequence[Message]) -> Mentions:
    """Number the authors and resolve the names. A message with no author gets a number alone."""
    roster = _Roster()
    authors = [roster.enrol(message, position) for position, message in enumerate(messages)]
    named, masked_texts = [], []
    for position, (message, author) in enumerate(zip(messages, authors, strict=True)):
        words = URL.sub(f" {URL_WORD} ", message.text[:MAX_CHARACTERS])
        found, masked = roster.resolve(_GLUED_ADDRESS.sub(r"\1 ", words).split(), position, author)
        for identity in message.mentions or ():
            if (other := roster.find(identity)) not in (None, author):
                found[other] = Naming.ADDRESS
        named.append(found)
        masked_texts.append(masked)
        roster.note_activity(author, position)
    return Mentions(authors, named, masked_texts, roster.plain_names)


def _plain(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name)


class _Roster:
    """The authors of a stretch of one channel, and who of them wrote lately."""

    def __init__(self) -> None:
        self.plain_names: list[str] = []
        self._by_identity: dict[str | int, int] = {}
        self._by_name: dict[str, int] = {}
        self._starts_long_name: set[str] = set()
        self._last_active: dict[int, int] = {}  # the most recent author last

    def enrol(self, message: Message, position: int) -> int:
        name = " ".join((message.author or "").casefold().split()).strip(_PUNCTUATION)
        identity = message.author_id or (message.author or "").casefold() or position
        if identity not in self._by_identity:
            self._by_identity[identity] = len(self.plain_names)
            self.plain_names.append(_plain(name))
        author = self._by_identity[identity]
        if name:
            self._by_name.setdefault(name, author)
            if " " in name:
                self._starts_long_name.add(name.split()[0].strip(_PUNCTUATION))
        return author

    def find(self, identity: str) -> int | None:
        return self._by_identity.get(identity, self._by_name.get(identity.casefold()))

    def note_activity(self, author: int, position: int) -> None:
        self._last_active.pop(author, None)
        self._last_active[author] = position

    def resolve(
        self, words: list[str], position: int, author: int
    ) -> tuple[dict[int, Naming], str]:
        keys = [word.casefold().strip(_PUNCTUATION) for word in words]
        found: dict[int, Naming] = {}
        masked: list[str] = []
        index = 0
        while index < len(words):
            other, length = self._exact(keys, index)
            last = words[index + length - 1]
            marked = words[index][0] == "@" or (index == 0 and last[-1] in ":,")
            naming = None
            if other is not None:
                recent = position - self._last_active.get(other, -(10**9)) <= _IN_TEXT_HORIZON
                if marked or (recent and index == 0):
                    naming = Naming.ADDRESS
                elif recent:
                    naming = Naming.IN_TEXT
            elif marked or index in (0, len(words) - 1) or (index == 1 and len(words) < 5):
                other = self._rough(_plain(keys[index]), author, marked=marked)
                naming = Naming.ROUGH_ADDRESS if marked else Naming.ROUGHLY
            if other is not None and naming is not None and other != author:
                found[other] = max(naming, found.get(other, naming))
                if naming != Naming.ROUGHLY:
                    masked.append(NAME_WORD + "?" * last.endswith("?"))
                    index += length
                    continue
            masked.append(words[index])
            index += 1
        return found, " ".join(masked)

    def _exact(self, keys: list[str], index: int) -> tuple[int | None, int]:
        if keys[index] in self._starts_long_name:
            for length in range(min(_MAX_NAME_WORDS, len(keys) - index), 1, -1):
                if (name := " ".join(keys[index : index + length])) in self._by_name:
                    return self._by_name[name], length
        return self._by_name.get(keys[index]), 1

    def _rough(self, word: str, author: int, *, marked: bool) -> int | None:
        """The latest author whose name this word shortens or misspells."""
        if len(word) < 3:
            return None
        typos = (len(word) >= (4 if marked else 5)) + (marked and len(word) >= 7)
        for other in islice(reversed(self._last_active), _FUZZY_AUTHORS):
            name = self.plain_names[other]
            if other == author or len(name) < 3:
                continue
            shortened = name.startswith(word) or (len(word) >= 4 and marked and word in name)
            if shortened or (typos and OSA.distance(word, name, score_cutoff=typos) <= typos):
                return other
        return None
