"""The authors of a stretch of one channel, and which words name them."""

import re
from collections import deque
from collections.abc import Sequence
from enum import IntEnum

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from replygraph.features.words import NAME_WORD, URL, URL_WORD
from replygraph.messages import Message

PUNCTUATION = "@:,;.!?<>()\"'*~+=/"
_MAX_NAME_WORDS = 3
_FUZZY_AUTHORS = 40  # only this many recent authors can be named inexactly
_IN_TEXT_HORIZON = 150  # a bare word names an author only if they wrote this recently
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_GLUED_ADDRESS = re.compile(r"[^\s:,]{2,}[:,](?=[^\s/])")


class Naming(IntEnum):
    """How a message names someone, from the weakest evidence to the strongest."""

    ROUGHLY = 1
    IN_TEXT = 2
    ROUGH_ADDRESS = 3
    ADDRESS = 4


def author_identity(message: Message, position: int) -> str | int:
    """What tells authors apart. Each message with no author is by someone else."""
    return message.author_id or (message.author or "").casefold() or position


class Roster:
    """Compares names letter by letter, and parts words at spaces."""

    def __init__(self) -> None:
        self.plain_names: list[str] = []
        self.identities: list[str | int] = []
        self._by_identity: dict[str | int, int] = {}
        self._by_name: dict[str, int] = {}
        self._starts_long_name: set[str] = set()
        self._name_starts: set[str] = set()
        self._enrolled: set[tuple[str | int, str | None]] = set()
        self._last_active: dict[int, int] = {}
        self._recent: deque[int] = deque(maxlen=_FUZZY_AUTHORS)  # the latest first
        self._recent_names: deque[str] = deque(maxlen=_FUZZY_AUTHORS)

    def enrol(self, message: Message, position: int) -> int:
        identity = author_identity(message, position)
        if (identity, message.author) not in self._enrolled:
            self._enrolled.add((identity, message.author))
            self._enrol_name(identity, message.author or "")
        return self._by_identity[identity]

    def _enrol_name(self, identity: str | int, written: str) -> None:
        name = self._key(" ".join(written.split()))
        if identity not in self._by_identity:
            self._by_identity[identity] = len(self.plain_names)
            self.plain_names.append(self._plain(name))
            self.identities.append(identity)
        if name.strip():
            self._by_name.setdefault(name, self._by_identity[identity])
            self._name_starts.add(name)
            if " " in name:
                self._starts_long_name.add(start := name.split()[0].strip(PUNCTUATION))
                self._name_starts.add(start)

    def find(self, identity: str) -> int | None:
        return self._by_identity.get(identity, self._by_name.get(identity.casefold()))

    def note_activity(self, author: int, position: int) -> None:
        if self._last_active.pop(author, None) is not None and author in self._recent:
            at = self._recent.index(author)
            del self._recent[at], self._recent_names[at]
        self._last_active[author] = position
        self._recent.appendleft(author)
        self._recent_names.appendleft(self.plain_names[author])

    def resolve(self, text: str, position: int, author: int) -> tuple[dict[int, Naming], str]:
        """Whom the text names, and the text with those names and its links masked."""
        words = self._words(text)
        keys = self._keys(words, text)
        found: dict[int, Naming] = {}
        masked: list[str] = []
        done = 0
        for index in self._possible_names(keys, text):
            if index < done:
                continue
            other, length = self._exact(words, keys, index)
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
                other = self._rough(self._plain(keys[index]), author, marked=marked)
                naming = Naming.ROUGH_ADDRESS if marked else Naming.ROUGHLY
            if other is not None and naming is not None and other != author:
                found[other] = max(naming, found.get(other, naming))
                if naming != Naming.ROUGHLY:
                    masked += [*words[done:index], NAME_WORD + "?" * last.endswith("?")]
                    done = index + length
        return found, " ".join(masked + words[done:])

    def _possible_names(self, keys: list[str], text: str) -> Sequence[int]:
        """In plain text, a name stands at either end or is spelled exactly."""
        if len(keys) < 5 or "@" in text or not text.isascii():
            return range(len(keys))
        last = len(keys) - 1
        if self._name_starts.isdisjoint(keys[1:last]):
            return 0, last
        return [0, *(at for at in range(1, last) if keys[at] in self._name_starts), last]

    def _words(self, text: str) -> list[str]:
        if "://" in text or "www." in text:
            text = URL.sub(f" {URL_WORD} ", text)
        if glued := _GLUED_ADDRESS.match(text):
            text = f"{glued[0]} {text[glued.end() :]}"
        return text.split()

    def _keys(self, words: list[str], text: str) -> list[str]:
        if text.isascii():
            return [word.lower().strip(PUNCTUATION) for word in words]
        return [self._key(word) for word in words]

    def _key(self, word: str) -> str:
        return word.casefold().strip(PUNCTUATION)

    def _plain(self, key: str) -> str:
        return key if key.isalnum() else _NOT_ALPHANUMERIC.sub("", key)

    def _exact(self, words: list[str], keys: list[str], index: int) -> tuple[int | None, int]:
        """The author whose name starts at this word, and how many words it takes."""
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
        inside = marked and len(word) >= 4
        names = self._recent_names
        if word not in " ".join(names) and not (
            typos and extractOne(word, names, scorer=OSA.distance, score_cutoff=typos)
        ):
            return None  # as for most words, which are spared the loop
        for other, name in zip(self._recent, names, strict=True):
            shortened = word in name and (inside or name.startswith(word))
            if other != author and (
                shortened or (typos and OSA.distance(word, name, score_cutoff=typos) <= typos)
            ):
                return other
        return None
