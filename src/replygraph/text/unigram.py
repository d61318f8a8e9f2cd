"""SentencePiece's unigram segmentation (Kudo 2018), with the same ids as `tokenizers` gives.

That library's tree of a large vocabulary takes 85 MB in each process, and longer to build than a
short log takes to link. A dict takes a third of that, and a common word is cut only once.
"""

import math
from array import array
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import chain, count

from replygraph.text.caches import holds_text

WORD_START = "\u2581"

_UNKNOWN_PENALTY = 10  # an unknown letter scores this much less than the rarest piece
_CACHED_WORDS = 1 << 15
_PRINTABLE = "".join(map(chr, range(ord("!"), ord("~") + 1)))


class Unigram:
    """`normal_form` gives a text as the tokenizer spells it, with WORD_START before each word."""

    def __init__(
        self,
        pieces: Sequence[str],
        scores: Sequence[float],
        unknown: int,
        normal_form: Callable[[str], str],
    ) -> None:
        self._ids, self._scores = dict(zip(pieces, count())), array("d", scores)
        self._unknown, self._unknown_score = unknown, min(scores) - _UNKNOWN_PENALTY
        # By first letter, which spares the search much in scripts that have short pieces.
        self._longest = {piece[:1]: len(piece) for piece in sorted(pieces, key=len)}
        self._normal_form = normal_form
        self._keeps_ascii = normal_form(_PRINTABLE) == WORD_START + _PRINTABLE
        self._cached = holds_text(lru_cache(_CACHED_WORDS)(self._cut))

    def ids(self, text: str) -> list[int]:
        if self._keeps_ascii and text.isascii() and text.isprintable():
            words = text.split()
        else:
            words = self._normal_form(text).split(WORD_START)[1:]
        return list(chain.from_iterable(map(self._cached, words)))

    def _cut(self, word: str) -> tuple[int, ...]:
        """The likeliest pieces, by Viterbi. Of two equal ways, the first that is found stands."""
        word, find, scores = WORD_START + word, self._ids.get, self._scores
        size = len(word)
        best, last = [0.0, *[-math.inf] * size], [(0, 0)] * (size + 1)
        for start, letter in enumerate(word):
            so_far = best[start]
            for stop in range(start + 1, min(start + self._longest.get(letter, 1), size) + 1):
                if (piece := find(word[start:stop])) is not None:
                    score = so_far + scores[piece]
                elif stop == start + 1:
                    piece, score = self._unknown, so_far + self._unknown_score
                else:
                    continue
                if score > best[stop]:
                    best[stop], last[stop] = score, (start, piece)
        found: list[int] = []
        while size:
            size, piece = last[size]
            if piece != self._unknown or found[-1:] != [piece]:  # unknown letters in a row are one
                found.append(piece)
        return tuple(reversed(found))
