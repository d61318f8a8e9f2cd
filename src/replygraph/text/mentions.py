"""Who wrote each message, and whom it names, in any script and also in a mistyped form."""

import re
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import repeat

from anyascii import anyascii
from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

from replygraph.messages import Message
from replygraph.text.caches import holds_text
from replygraph.text.normalize import UNSPACED, folded, tidied, unsegmented
from replygraph.text.tokenize import NAME_WORD, URL, URL_WORD

MAX_CHARACTERS = 2000  # the rest of a message is not looked at

_MAX_NAME_WORDS = 3
_FUZZY_AUTHORS = 40  # only this many recent authors can be named inexactly
_IN_TEXT_HORIZON = 150  # a bare word names an author only if they wrote this recently
_MARKS = "@:,;.!?<>()\"'*~+=/"  # stripped from around a name
_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_GLUED_ADDRESS = re.compile(r"[^\s:,]{2,}[:,](?=[^\s/])")

# For names in any script.
_ANY_SCRIPT_MARKS = _MARKS + "\u00a1\u00ab\u00bb\u00bf\u3002"
_NAME_PART = re.compile(r"[^\s/|(),]{2,}")
_IS_UNSPACED = re.compile(rf"[{UNSPACED}]+")
_SCRIPT_CHANGE = re.compile(
    rf"(?<=[{UNSPACED}])[,.!?\u3002]?(?=[@0-9A-Za-z])|(?<=[0-9A-Za-z])[,:]?(?=[{UNSPACED}])"
)
_HAN_NAME = re.compile("[\u4e00-\u9fff]{3,5}")
_HANGUL_NAME = re.compile("[\uac00-\ud7a3]{3}")
_CYRILLIC_OR_GREEK = re.compile("[\u0370-\u04ff]{4,}")
_LONGEST_ENDING = 2  # characters that inflection adds to a name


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

    @classmethod
    def joined(cls, channels: Sequence["Mentions"]) -> "Mentions":
        """Of several channels in a row, with numbers that no two of them share."""
        if len(channels) == 1:
            return channels[0]
        result = cls([], [], [], [])
        for each in channels:
            first = len(result.author_names)
            result.authors.extend([first + author for author in each.authors])
            result.named.extend([{first + k: v for k, v in own.items()} for own in each.named])
            result.masked_texts.extend(each.masked_texts)
            result.author_names.extend(each.author_names)
        return result


def find_mentions(
    messages: Sequence[Message], *, any_script: bool = False, visible: Iterable[int] | None = None
) -> Mentions:
    """Number the authors and resolve the names. A message with no author gets a number alone.

    With `visible`, each message can name only the authors of that many first lines.
    """
    roster = new_roster(any_script=any_script)
    result = Mentions([], [], [], roster.plain_names)
    authors = result.authors
    stops = visible or repeat(len(messages))
    for position, (message, stop) in enumerate(zip(messages, stops, strict=False)):
        for later in range(len(authors), min(stop, len(messages))):
            authors.append(roster.enrol(messages[later], later))
        found, masked = names_in(message, position, authors[position], roster)
        result.named.append(found)
        result.masked_texts.append(masked)
    return result


def names_in(
    message: Message, position: int, author: int, roster: "Roster"
) -> tuple[dict[int, Naming], str]:
    """Whom the roster's next message names, and its masked text."""
    found, masked = roster.resolve(message.text[:MAX_CHARACTERS], position, author)
    for identity in message.mentions or ():
        if (other := roster.find(identity)) not in (None, author):
            found[other] = Naming.ADDRESS
    roster.note_activity(author, position)
    return found, masked


def author_identity(message: Message, position: int) -> str | int:
    """What tells authors apart. Each message with no author is by someone else."""
    return message.author_id or (message.author or "").casefold() or position


def new_roster(*, any_script: bool) -> "Roster":
    return _AnyScriptRoster() if any_script else Roster()


class Roster:
    """The people of a channel, numbered as they are enrolled, and the names that they go by.

    This one compares names letter by letter, and parts words at spaces. A word's key is its lower
    case without the punctuation around it; a plain name has only letters and digits.
    """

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
        """The number of the message's author, who is added if new."""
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
                start = name.split()[0].strip(_MARKS)
                self._starts_long_name.add(start)
                self._name_starts.add(start)

    def find(self, identity: str) -> int | None:
        """Whom an id or a whole name stands for."""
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
            # Marked as an address: by an @, or by a colon or comma after the first word.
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
                    mark = f"{NAME_WORD}?" if last.endswith("?") else NAME_WORD
                    masked += [*words[done:index], mark]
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
            return list(map(str.strip, map(str.lower, words), repeat(_MARKS)))
        return [self._key(word) for word in words]

    def _key(self, word: str) -> str:
        return word.casefold().strip(_MARKS)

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
        typos = 1 if len(word) >= (4 if marked else 5) else 0
        if marked and len(word) >= 7:
            typos = 2
        inside = marked and len(word) >= 4  # it may be any part of the name, not only its start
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


class _AnyScriptRoster(Roster):
    """Also finds names without their accents, in unspaced text, inflected, or in part.

    A part of a name stands for whoever of that name wrote last.
    """

    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[int, list[str]] = {}
        self._by_part: dict[str, int] = {}
        self._unspaced_names: set[str] = set()

    def _enrol_name(self, identity: str | int, written: str) -> None:
        super()._enrol_name(identity, written)
        parts = _name_parts(tidied(written))
        keys = list(map(_folded_key, parts))
        self._parts.setdefault(self._by_identity[identity], []).extend(keys)
        self._name_starts.update(keys)
        if unspaced := set(filter(_IS_UNSPACED.fullmatch, parts)):
            self._unspaced_names |= unspaced
            vars(self).pop("_unspaced_name", None)  # the cached pattern is out of date

    def find(self, identity: str) -> int | None:
        return self._by_identity.get(identity, self._by_name.get(self._key(identity)))

    def note_activity(self, author: int, position: int) -> None:
        super().note_activity(author, position)
        for part in self._parts.get(author, ()):
            self._by_part[part] = author

    def resolve(self, text: str, position: int, author: int) -> tuple[dict[int, Naming], str]:
        found, masked = super().resolve(tidied(text), position, author)
        return found, unsegmented(masked)

    @cached_property
    def _unspaced_name(self) -> re.Pattern[str]:
        names = sorted(self._unspaced_names, key=lambda name: (-len(name), name))
        return re.compile(f"@?(?:{'|'.join(names)})[,:]?")

    def _words(self, text: str) -> list[str]:
        if not text.isascii():
            text = _SCRIPT_CHANGE.sub(r"\g<0> ", URL.sub(f" {URL_WORD} ", text))
            if self._unspaced_names:
                text = self._unspaced_name.sub(r" \g<0> ", text)
        return super()._words(text)

    def _key(self, word: str) -> str:
        return word.lower().strip(_MARKS) if word.isascii() else _folded_key(word)

    def _plain(self, key: str) -> str:
        # Han characters are left: they are read in many ways, and many are read alike.
        keep = key.isascii() or _IS_UNSPACED.search(key)
        return super()._plain(key if keep else anyascii(key).lower())

    def _exact(self, words: list[str], keys: list[str], index: int) -> tuple[int | None, int]:
        other, length = super()._exact(words, keys, index)
        if other is not None or not self._by_part:
            return other, length
        key = keys[index]
        endings = 0 if key.isascii() else min(_LONGEST_ENDING, len(key) - 2)
        for cut in range(endings + 1):
            if (stem := key[: len(key) - cut]) in self._by_part and (not cut or _inflects(stem)):
                return self._by_part[stem] if _reads_as_name(words, index) else None, 1
        return None, 1


@holds_text
@lru_cache(maxsize=1 << 12)
def _folded_key(word: str) -> str:
    return folded(tidied(word)).strip(_ANY_SCRIPT_MARKS)


def _name_parts(name: str) -> list[str]:
    """What someone may be called, besides their whole name."""
    words = _NAME_PART.findall(name)
    if len(words) == 1 and name.isascii():
        return words if any(map(str.isalpha, words[0])) else []
    parts = [word for at, word in enumerate(words) if at == 0 or not word.isascii()]
    parts += [word for word in words[1:] if word.isascii() and not word.isalpha()]  # a handle
    if _IS_UNSPACED.fullmatch(whole := "".join(words)):
        parts.append(whole)
    for word in words:
        if _HAN_NAME.fullmatch(word):  # a Japanese family name, or a Chinese given name
            parts.append(word[1:] if len(word) == 3 else word[:2])
        elif _HANGUL_NAME.fullmatch(word):
            parts.append(word[1:])
        elif _CYRILLIC_OR_GREEK.fullmatch(word):  # the stem that its cases share
            parts.append(word[:-1])
    return [part for part in dict.fromkeys(parts) if any(map(str.isalpha, part))]


def _reads_as_name(words: list[str], index: int) -> bool:
    """As "Will" does in "ask Will" and "Will, look", but not in "it will" or "Will it work"."""
    word = words[index]
    if word[0] == "@" or word.lower() == word.upper():
        return True
    opens_sentence = index == 0 or words[index - 1][-1] in ".!?"
    return word.split("'")[0].istitle() and (word[-1] in ",:" or not opens_sentence)


def _inflects(stem: str) -> bool:
    """Korean adds particles to a name, and Slavic languages and Greek its case."""
    return "\uac00" <= stem[-1] <= "\ud7a3" or (len(stem) > 2 and "\u0370" <= stem[-1] <= "\u04ff")
