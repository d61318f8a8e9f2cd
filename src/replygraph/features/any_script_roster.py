"""Names as people write them anywhere: in part, in another alphabet, inflected or unspaced."""

import re
from functools import cached_property, lru_cache

from anyascii import anyascii

from replygraph.features.roster import PUNCTUATION, Naming, Roster
from replygraph.features.scripts import UNSPACED, folded, tidied, unsegmented
from replygraph.features.words import URL, URL_WORD

_PUNCTUATION = PUNCTUATION + "\u00a1\u00ab\u00bb\u00bf\u3002"
_NAME_PART = re.compile(r"[^\s/|(),]{2,}")
_IS_UNSPACED = re.compile(rf"[{UNSPACED}]+")
_SCRIPT_CHANGE = re.compile(
    rf"(?<=[{UNSPACED}])[,.!?\u3002]?(?=[@0-9A-Za-z])|(?<=[0-9A-Za-z])[,:]?(?=[{UNSPACED}])"
)
_HAN_NAME = re.compile("[\u4e00-\u9fff]{3,5}")
_HANGUL_NAME = re.compile("[\uac00-\ud7a3]{3}")
_CYRILLIC_OR_GREEK = re.compile("[\u0370-\u04ff]{4,}")
_LONGEST_ENDING = 2


@lru_cache(maxsize=1 << 12)
def _key(word: str) -> str:
    return folded(tidied(word)).strip(_PUNCTUATION)


class AnyScriptRoster(Roster):
    """A part of a name stands for whoever of that name wrote last."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: dict[int, list[str]] = {}
        self._by_part: dict[str, int] = {}
        self._unspaced_names: set[str] = set()

    def _enrol_name(self, identity: str | int, written: str) -> None:
        super()._enrol_name(identity, written)
        parts = _parts(tidied(written))
        keys = list(map(_key, parts))
        self._parts.setdefault(self._by_identity[identity], []).extend(keys)
        self._name_starts.update(keys)
        if unspaced := set(filter(_IS_UNSPACED.fullmatch, parts)):
            self._unspaced_names |= unspaced
            vars(self).pop("_unspaced_name", None)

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
        return word.lower().strip(PUNCTUATION) if word.isascii() else _key(word)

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


def _parts(name: str) -> list[str]:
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
