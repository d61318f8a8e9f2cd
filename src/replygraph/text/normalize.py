"""Making text in any script comparable: its punctuation, its accents and its word boundaries."""

import re
import unicodedata
from functools import lru_cache

# Thai, Lao, Myanmar, Khmer, kana and Han
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_HAN_AND_KANA = "\u3002\u3040-\u30ff\u3400-\u9fff"
_SEGMENTED = re.compile(
    rf"(?<=[{_HAN_AND_KANA}]) (?=[{_HAN_AND_KANA},.?!])|(?<=,) (?=[^\0-\u2fff])"
)
_SYLLABLE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
_UNSPACED_RUN = re.compile(rf"[{UNSPACED}]{{2,}}")
_PUNCTUATION = str.maketrans(
    "\u3001\u060c\u061b\u061f\u2018\u2019\u201c\u201d",
    ",,;?''\"\"",
    # The Arabic stretching stroke, and marks of direction, which WhatsApp puts around a mention.
    "\u0640\u061c\u200e\u200f\u202a\u202b\u202c\u2066\u2067\u2068\u2069",
)
# Letters that people write alike, though Unicode does not decompose them.
_LIKE_LETTERS = str.maketrans(
    "\u0131\u0142\u00f8\u0111\u0629\u0649\u06cc\u06a9", "ilod\u0647\u064a\u064a\u0643"
)


def tidied(text: str) -> str:
    """With plain punctuation and letters of the usual width. Text reads the same afterwards."""
    if text.isascii():
        return text
    return unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)


def unsegmented(text: str) -> str:
    """Chinese and Japanese as they are typed, also where a tool has put spaces between words."""
    return text if text.isascii() else _SEGMENTED.sub("", text)


def folded(text: str) -> str:
    """In lower case, without accents or vowel marks: for comparing, not for showing."""
    if text.isascii():
        return text.lower()
    letters = map(_bare, unicodedata.normalize("NFD", text.casefold()))
    return unicodedata.normalize("NFC", "".join(letters))


@lru_cache(maxsize=1 << 14)
def _bare(character: str) -> str:
    return "" if unicodedata.category(character)[0] == "M" else character.translate(_LIKE_LETTERS)


def length_in_letters(text: str) -> float:
    """A Han character, a kana or a Hangul syllable says as much as a few letters."""
    return len(text) + (0 if text.isascii() else 1.5 * len(_SYLLABLE.findall(text)))


def character_pairs(text: str) -> list[str]:
    """Where no spaces part the words, each two neighbouring characters stand in for one."""
    if text.isascii():
        return []
    return [run[at : at + 2] for run in _UNSPACED_RUN.findall(text) for at in range(len(run) - 1)]
