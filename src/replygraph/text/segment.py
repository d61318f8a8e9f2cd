"""Finding the sentences of a text, and its words with their places, in any script."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from replygraph.text.tokenize import URL_WORD

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA, _KATAKANA, _THAI = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff", "\u0e01-\u0e4e"
UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI
LONGEST_UNSPACED_WORD = 10
LOANWORD = re.compile(f"[{_KATAKANA}]+")

# Accents and vowel signs, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
_RUNS = "|".join(f"[{each}](?: ?[{each}])*" for each in (_HAN, _HIRAGANA, _KATAKANA, _THAI))
_PIECE = re.compile(
    rf"(?P<url>(?:https?://|www\.)[^\s){UNSPACED}]+)|(?P<run>{_RUNS})"
    rf"|{_LETTERS}(?:['\u2019]{_LETTERS})?|\S"
)
_SYLLABLE = re.compile(f"[{_HIRAGANA}{_KATAKANA}{_THAI}]")
_WIDE = f"{UNSPACED}\u3001-\u303f"
_NEEDLESS_SPACE = re.compile(rf"(?<=[{_WIDE}]) | (?=[{_WIDE},?!])")


_CLOSERS = "\"')\\]*_\u2019\u201d\u300d\u300f\uff09"
_END = re.compile(
    rf"(?<![.?!])[.?!]+[{_CLOSERS}]*(?:\s+|(?=[{UNSPACED}]))"
    rf"|[\u3002\uff01\uff1f\u0964\u061f]+[{_CLOSERS}]*\s*"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|vs|cf|approx|e\.g|i\.e)|(?<!\w)[a-z]\.[a-z]|^\d+)$", re.I
)
_LOOK_BEHIND = 8


class Span(NamedTuple):
    word: str
    start: int
    stop: int


def tidy(text: str) -> str:
    """One line, the same for full-width marks, and with or without spaces in Chinese."""
    return _NEEDLESS_SPACE.sub("", " ".join(unicodedata.normalize("NFKC", text).split()))


def is_syllable(word: str) -> bool:
    """Is it one letter of kana or Thai? A word that is not known falls apart into those."""
    return bool(_SYLLABLE.fullmatch(word))


def unspaced_runs(text: str) -> list[str]:
    """The stretches in one script that needs no spaces, cut wherever the writer did put one."""
    return [run for piece in _PIECE.finditer(text) for run in (piece["run"] or "").split()]


def find_words(text: str, known: Collection[str]) -> Iterator[Span]:
    """Words and punctuation marks, in lower case. Unspaced text is cut at the `known` words."""
    for piece in _PIECE.finditer(text):
        if piece["run"]:
            yield from _longest_matches(piece, known)
        else:
            word = URL_WORD if piece["url"] else unicodedata.normalize("NFKC", piece[0]).lower()
            yield Span(word.replace("\u2019", "'"), *piece.span())


def _longest_matches(piece: re.Match[str], known: Collection[str]) -> Iterator[Span]:
    places = [at for at, letter in enumerate(piece[0], piece.start()) if letter != " "]
    letters, start = piece[0].replace(" ", ""), 0
    while start < len(letters):
        stop = min(start + LONGEST_UNSPACED_WORD, len(letters))
        while stop > start + 1 and letters[start:stop] not in known:
            stop -= 1
        yield Span(letters[start:stop], places[start], places[stop - 1] + 1)
        start = stop


def split_sentences(line: str) -> list[str]:
    sentences, start = [], 0
    for end in _END.finditer(line):
        before = line[max(start, end.start() - _LOOK_BEHIND) : end.start()]
        goes_on = end[0].startswith("..") and line[end.end() : end.end() + 1].islower()
        if not (goes_on or (end[0].rstrip() == "." and _ABBREVIATION.search(before))):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [each for each in (*sentences, line[start:].strip()) if each]
