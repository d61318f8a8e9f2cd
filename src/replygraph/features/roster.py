"""The authors of a stretch of one channel, and which words name them."""

import re
from enum import IntEnum
from itertools import islice

from rapidfuzz.distance import OSA

from replygraph.features.words import NAME_WORD, URL, URL_WORD
from replygraph.messages import Message

PUNCTUATION = "@:,;.!?<>()\"'*~+=/"
_MAX_NAME_WORDS = 3
_FUZZY_AUTHORS = 40  # only this many recent authors can be named inexactly
_IN_TEXT_HORIZON = 150  # a bare word names an author only if they wrote this recently
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_GLUED_ADDRESS = re.compile(r"^([^\s:,]{2,}[:,])(?=[^\s/])")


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
        self._by_identity: dict[str | int, int] = {}
        self._by_name: dict[str, int] = {}
        self._starts_long_name: set[str] = set()
        self._last_active: dict[int, int] = {}  # the most recent author last

    def enrol(self, message: Message, position: int) -> int:
        name = self._key(" ".join((message.author or "").split()))
        identity = author_identity(message, position)
        if identity not in self._by_identity:
            self._by_identity[identity] = len(self.plain_names)
            self.plain_names.append(self._plain(name))
        author = self._by_identity[identity]
        if name.strip():
            self._by_name.setdefault(name, author)
            if " " in name:
                self._starts_long_name.add(name.split()[0].strip(PUNCTUATION))
        return author

    def find(self, identity: str) -> int | None:
        return self._by_identity.get(identity, self._by_name.get(identity.casefold()))

    def note_activity(self, author: int, position: int) -> None:
        self._last_active.pop(author, None)
        self._last_active[author] = position

    def resolve(self, text: str, position: int, author: int) -> tuple[dict[int, Naming], str]:
        """Whom the text names, and the text with those names and its links masked."""
        words = self._words(text)
        keys = [self._key(word) for word in words]
        found: dict[int, Naming] = {}
        masked: list[str] = []
        index = 0
        while index < len(words):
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
                    masked.append(NAME_WORD + "?" * last.endswith("?"))
                    index += length
                    continue
            masked.append(words[index])
            index += 1
        return found, " ".join(masked)

    def _words(self, text: str) -> list[str]:
        return _GLUED_ADDRESS.sub(r"\1 ", URL.sub(f" {URL_WORD} ", text)).split()

    def _key(self, word: str) -> str:
        return word.casefold().strip(PUNCTUATION)

    def _plain(self, key: str) -> str:
        return _NOT_ALPHANUMERIC.sub("", key)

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
        lengths = range(len(word) - typos, len(word) + typos + 1) if typos else ()
        for other in islice(reversed(self._last_active), _FUZZY_AUTHORS):
            name = self.plain_names[other]
            shortened = word in name and (inside or name.startswith(word))
            if other != author and (
                shortened
                or (len(name) in lengths and OSA.distance(word, name, score_cutoff=typos) <= typos)
            ):
                return other
        return None
