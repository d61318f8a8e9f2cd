"""Finding the sentences and words of a text in any script, also where no spaces show the words."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from replygraph.text.tokenize import URL_WORD

_HAN = "\u3005\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_HIRAGANA, _KATAKANA, _THAI = "\u3041-\u309f", "\u30a1-\u30fa\u30fc-\u30ff", "\u0e01-\u0e4e"
UNSPACED = _HAN + _HIRAGANA + _KATAKANA + _THAI  # the scripts that are written without spaces

# Accents and vowel signs, which `\w` leaves out.
_MARKS = "\u0300-\u036f\u05b0-\u05bd\u064b-\u065f\u0900-\u0963\u0966-\u0dff"
_LETTERS = rf"(?:[^\W_{UNSPACED}]|[{_MARKS}])+"
_RUNS = "|".join(f"[{each}](?: ?[{each}])*" for each in (_HAN, _HIRAGANA, _KATAKANA, _THAI))
# A URL, a run in one unspaced script, a word with its apostrophe, or any other character.
_PIECE = re.compile(
    rf"(?P<url>(?:https?://|www\.)[^\s){UNSPACED}]+)|(?P<run>{_RUNS})"
    rf"|{_LETTERS}(?:['\u2019]{_LETTERS})?|\S"
)
_SYLLABLE = re.compile(f"[{_HIRAGANA}{_KATAKANA}{_THAI}]")
_WIDE = f"{UNSPACED}\u3001-\u303f"
_NEEDLESS_SPACE = re.compile(rf"(?<=[{_WIDE}]) | (?=[{_WIDE},?!])")

_CLOSERS = "\"')\\]*_\u2019\u201d\u300d\u300f\uff09"
_SENTENCE_END = re.compile(
    rf"(?<![.?!])[.?!]+[{_CLOSERS}]*(?:\s+|(?=[{UNSPACED}]))"
    rf"|[\u3002\uff01\uff1f\u0964\u061f]+[{_CLOSERS}]*\s*"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|vs|cf|approx|e\.g|i\.e)|(?<!\w)[a-z]\.[a-z]|^\d+)$", re.I
)
_LONGEST_ABBREVIATION = 8

# Learning the words of unspaced text.
_LONGEST_UNSPACED_WORD = 10
_SHORT_RUN = 4  # characters; a run this short is taken for a word
_LOANWORD = re.compile(f"[{_KATAKANA}]+")
_MERGING_ROUNDS = 4
_LEAST_ASSOCIATION = 0.45  # normalised pointwise mutual information
_LEAST_PAIR_COUNT = 3


class Span(NamedTuple):
    """A word, and its place in the text."""

    word: str
    start: int
    stop: int


def tidy(text: str) -> str:
    """The text on one line, with plain marks for full-width ones, and no spaces in Chinese."""
    return _NEEDLESS_SPACE.sub("", " ".join(unicodedata.normalize("NFKC", text).split()))


def is_syllable(word: str) -> bool:
    """Is it one letter of kana or Thai? A word that is not known falls apart into those."""
    return bool(_SYLLABLE.fullmatch(word))


def find_words(text: str, known: Collection[str]) -> Iterator[Span]:
    """Words and punctuation marks, in lower case. Unspaced text is cut at the `known` words."""
    for piece in _PIECE.finditer(text):
        if piece["run"]:
            yield from _longest_matches(piece, known)
        else:
            word = URL_WORD if piece["url"] else unicodedata.normalize("NFKC", piece[0]).lower()
            yield Span(word.replace("\u2019", "'"), *piece.span())


def split_sentences(line: str) -> list[str]:
    sentences, start = [], 0
    for end in _SENTENCE_END.finditer(line):
        before = line[max(start, end.start() - _LONGEST_ABBREVIATION) : end.start()]
        goes_on = end[0].startswith("..") and line[end.end() : end.end() + 1].islower()
        abbreviates = end[0].rstrip() == "." and _ABBREVIATION.search(before)
        if not (goes_on or abbreviates):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [each for each in (*sentences, line[start:].strip()) if each]


def count_words(texts: Sequence[str], least_count: int) -> Counter[str]:
    """How often each word occurs. The words of unspaced scripts are first learned from the texts.

    A learned word that occurs fewer than `least_count` times falls apart again.
    """
    runs = Counter(
        run
        for text in texts
        for piece in _PIECE.finditer(text)
        for run in (piece["run"] or "").split()
    )
    known = {word for word, count in _learn_words(runs).items() if count >= least_count}
    counts = Counter(span.word for text in texts for span in find_words(text, known))
    if runs:
        # A longer match can starve a word. Its characters then go to the others.
        known = {word for word in known if counts[word] >= least_count}
        counts = Counter(span.word for text in texts for span in find_words(text, known))
    return counts


def _longest_matches(piece: re.Match[str], known: Collection[str]) -> Iterator[Span]:
    places = [at for at, letter in enumerate(piece[0], piece.start()) if letter != " "]
    letters, start = piece[0].replace(" ", ""), 0
    while start < len(letters):
        stop = min(start + _LONGEST_UNSPACED_WORD, len(letters))
        while stop > start + 1 and letters[start:stop] not in known:
            stop -= 1
        yield Span(letters[start:stop], places[start], places[stop - 1] + 1)
        start = stop


def _learn_words(runs: Mapping[str, int]) -> Counter[str]:
    """Short runs and katakana are words. In the rest, neighbours that go together are joined."""
    words = Counter(
        {run: n for run, n in runs.items() if len(run) <= _SHORT_RUN or _LOANWORD.fullmatch(run)}
    )
    long = [(list(run), count) for run, count in runs.items() if run not in words]
    for _ in range(_MERGING_ROUNDS):
        associations = _associations(long)
        long = [(_merged(parts, associations), count) for parts, count in long]
    for parts, count in long:
        for part in parts:
            words[part] += count
    return words


def _associations(runs: Iterable[tuple[list[str], int]]) -> dict[tuple[str, str], float]:
    """The normalised pointwise mutual information of the neighbours that could be one word."""
    singles: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for parts, count in runs:
        singles.update(parts * count)
        pairs.update(list(pairwise(parts)) * count)
    total = singles.total()
    associations = {}
    for (left, right), count in pairs.items():
        if count >= _LEAST_PAIR_COUNT and len(left + right) <= _LONGEST_UNSPACED_WORD:
            information = math.log(count * total / singles[left] / singles[right])
            associations[left, right] = information / math.log(total / count)
    return associations


def _merged(parts: list[str], associations: Mapping[tuple[str, str], float]) -> list[str]:
    """Joins a part to the next one, unless that one goes better with the one after it."""
    strengths = [*(associations.get(pair, 0.0) for pair in pairwise(parts)), 0.0]
    merged, at = [], 0
    while at < len(parts):
        joins = strengths[at] >= _LEAST_ASSOCIATION and strengths[at] >= strengths[at + 1]
        length = 2 if joins else 1
        merged.append("".join(parts[at : at + length]))
        at += length
    return merged
