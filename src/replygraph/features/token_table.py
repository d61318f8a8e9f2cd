"""What a message is about, in about 50 languages, from a table with a vector for each token."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import Floats, Sample
from replygraph.features.subwords import Subwords

_MOST_CHARACTERS, _MOST_TOKENS = 500, 128
_OPENING_TOKENS = 3
_TEXTS_AT_ONCE = 32
# Arabic and Hebrew are mostly written without these, and so are the tokens.
_VOWEL_MARKS = re.compile("[\u064b-\u0652\u05b0-\u05bc]")
_MIDDLE = 7.5  # of the sixteen levels that half a byte holds


def quantised(vectors: Floats, weights: Floats) -> dict[str, NDArray[Any]]:
    """The arrays of a table's file: two numbers to a byte, each row with its own step."""
    steps = vectors.std(axis=1) / 3
    levels = np.rint(vectors / steps.clip(1e-9)[:, None] + _MIDDLE).clip(0, 15).astype(np.uint8)
    left, right = np.hsplit(levels, 2)
    return {
        "levels": np.ascontiguousarray(left << 4 | right),
        "steps": steps.astype(np.float16),
        "weights": weights.astype(np.float16),
    }


class TokenTable:
    """`tokenizer` and `table` are the contents of its two files."""

    def __init__(self, tokenizer: bytes, table: bytes) -> None:
        from safetensors.numpy import load

        self.tokenizer, self.table = tokenizer, table
        self._subwords = Subwords(tokenizer, _MOST_TOKENS)
        arrays = load(table)
        self._levels, self._steps = arrays["levels"], arrays["steps"].astype(np.float32)
        self._weights = arrays["weights"].astype(np.float32)
        self.width = 2 * self._levels.shape[1]

    def encode(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, 2, width), at unit length or 0: each text's gist, and its first tokens.

        Frequent tokens count little in the gist. A greeting, thanks or "yes" shows in the opening.
        """
        ids = self._subwords.ids([_VOWEL_MARKS.sub("", text[:_MOST_CHARACTERS]) for text in texts])
        result = np.empty((len(ids), 2, self.width), np.float32)
        for start in range(0, len(ids), _TEXTS_AT_ONCE):
            result[start : start + _TEXTS_AT_ONCE] = self._sums(ids[start : start + _TEXTS_AT_ONCE])
        return unit_length(result)

    def _sums(self, ids: Sequence[Sequence[int]]) -> Floats:
        lengths = np.array([len(each) for each in ids], np.int64)
        flat = list(chain(*ids))
        used = np.array(sorted(set(flat)))
        columns, levels = used.searchsorted(flat), self._levels[used]
        vectors = np.concatenate([levels >> 4, levels & 15], axis=1, dtype=np.float32) - _MIDDLE
        vectors *= self._steps[used, None]

        rows = np.arange(len(ids)).repeat(lengths)
        opens = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows] < _OPENING_TOKENS
        cells = (2 * rows + opens) * len(used) + columns
        counts = np.bincount(cells, minlength=2 * len(ids) * len(used)).astype(np.float32)
        shares = counts.reshape(len(ids), 2, len(used))
        shares[:, 0] = np.sqrt(shares.sum(axis=1)) * self._weights[used]
        return np.asarray(shares.reshape(-1, len(used)) @ vectors).reshape(len(ids), 2, -1)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)


def against_channel(gists: Floats, sample: Sample) -> Floats:
    """Less what a channel's messages share, such as their language. A few are no sample of that."""
    totals = np.zeros((len(gists) + 1, gists.shape[1]))
    gists.cumsum(axis=0, dtype=np.float64, out=totals[1:])
    start, stop = sample
    common = ((totals[stop] - totals[start]) / (stop - start + 20)[:, None]).astype(np.float32)
    return unit_length((gists - common) * gists.any(axis=1, keepdims=True))
