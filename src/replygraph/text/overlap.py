"""Sparse vectors of texts' words and trigrams, whose dot products measure what two share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import Floats, Indices, Sample
from replygraph.text.tokenize import Vocabulary

_RARE = 0.58  # rarer than about the 330 most frequent words
_RARE_IN_CHANNEL = 3.0  # in under about one message in 20
_TRIGRAM_BITS = 18
_TRIGRAM_CHARACTERS = 300
_FEW_ROWS = 128  # for more than these, SciPy's sparse product is the quicker


@dataclass(frozen=True)
class Sparse:
    """A vector for each of `size` messages. Its entries are in order of column, and then of row."""

    rows: Indices
    columns: Indices
    values: Floats
    size: int

    def products(self, left: Indices, right: Indices) -> Floats:
        """Shape (left, right): the dot products of those messages' vectors."""
        own, other = self._of(left), self._of(right)
        if len(left) > _FEW_ROWS:
            return own._scipy_products(other)
        # Each entry of `own` meets the run of entries that `other` has in the same column.
        by_column = np.bincount(other.columns, minlength=self._width)
        starts = (by_column.cumsum() - by_column)[own.columns]
        counts = by_column[own.columns]
        matches = np.arange(counts.sum()) + (starts - counts.cumsum() + counts).repeat(counts)
        cells = (own.rows * other.size).repeat(counts) + other.rows[matches]
        weights = own.values.repeat(counts) * other.values[matches]
        sums = np.bincount(cells, weights, own.size * other.size)
        return sums.astype(np.float32).reshape(own.size, other.size)

    def _scipy_products(self, other: "Sparse") -> Floats:
        # Importing SciPy takes longer than a short log does, and its calls longer than a few rows.
        from scipy.sparse import csr_array

        width = max(self._width, other._width)
        left, right = (
            csr_array(
                (each.values, each.rows, np.searchsorted(each.columns, np.arange(width + 1))),
                shape=(width, each.size),
            )
            for each in (self, other)
        )
        return np.asarray((left.T.tocsr() @ right).toarray())

    @property
    def _width(self) -> int:
        return int(self.columns[-1]) + 1 if len(self.columns) else 1

    def _of(self, rows: Indices) -> "Sparse":
        """Only the vectors of these rows, numbered anew."""
        places = np.full(self.size, -1)
        places[rows] = np.arange(len(rows))
        places = places[self.rows]
        kept = np.flatnonzero(places >= 0)
        return Sparse(places[kept], self.columns[kept], self.values[kept], len(rows))


def word_vectors(
    terms: Sequence[Sequence[str]],
    sample: Sample,
    vocabulary: Vocabulary,
    *,
    rare_in_channel: bool = False,
) -> dict[str, Sparse]:
    """TF-IDF at unit length, and the rare words as 1.

    To the vocabulary every word of another language is rare; `rare_in_channel` asks for more.
    """
    flat = list(chain.from_iterable(terms))
    firsts: dict[str, int] = {}  # a word's code is where it first stands
    owners = np.arange(len(terms)).repeat(list(map(len, terms)))
    codes = np.fromiter(map(firsts.setdefault, flat, count()), np.int64, len(flat))
    rows, columns, codes, idf = _occurrences(owners, codes, sample)
    by_code = np.zeros(len(flat), np.float32)
    by_code[np.fromiter(firsts.values(), np.int64)] = vocabulary.rarities(firsts)
    rarity = by_code[codes]
    rare = (rarity > _RARE) & (idf > (_RARE_IN_CHANNEL if rare_in_channel else 0))
    return {
        "words": _at_unit_length(rows, columns, rarity * idf, len(terms)),
        "rare_words": Sparse(rows[rare], columns[rare], np.ones_like(idf[rare]), len(terms)),
    }


def trigram_vectors(texts: Sequence[str], sample: Sample) -> Sparse:
    """TF-IDF over hashed letter trigrams, which survives typos and inflection in any script."""
    padded = [f" {text[:_TRIGRAM_CHARACTERS].lower()} " for text in texts]
    # These wrap round, which leaves their low bits as they are.
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    hashed = (codes[:-2] * 1_000_003 + codes[1:-1] * 8191 + codes[2:] * 31) % (1 << _TRIGRAM_BITS)
    owners = np.arange(len(texts)).repeat(list(map(len, padded)))
    inside = np.flatnonzero((owners[:-2] == owners[2:]) & (codes[1:-1] != ord(" ")))
    rows, columns, _, idf = _occurrences(owners[inside], hashed[inside].astype(np.int64), sample)
    return _at_unit_length(rows, columns, idf, len(texts))


def _occurrences(
    owners: Indices, codes: Indices, sample: Sample
) -> tuple[Indices, Indices, Indices, Floats]:
    """For each message that has a code: its row, a column, the code, and its IDF in the sample."""
    bits = len(sample.stop).bit_length()
    keys = codes << bits | owners
    keys.sort()
    keys = keys[_changes(keys)]
    rows, codes = keys & ((1 << bits) - 1), keys >> bits
    start, stop = sample.start[rows], sample.stop[rows]
    is_first = _changes(codes) | _changes(start)  # no two channels share a column
    columns = is_first.cumsum() - 1
    counts = keys.searchsorted(keys - rows + stop) - np.flatnonzero(is_first)[columns]
    # The floor and the prior keep the weights alike for a short chat and a long one.
    idf = -np.minimum(np.log(counts / (stop - start + 100) + 0.004), -0.1)
    return rows, columns, codes, idf.astype(np.float32)


def _changes(values: Indices) -> NDArray[np.bool_]:
    """Where a value differs from the one before."""
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _at_unit_length(rows: Indices, columns: Indices, values: Floats, size: int) -> Sparse:
    lengths = np.sqrt(np.bincount(rows, values * values, size)).astype(np.float32)
    return Sparse(rows, columns, values / lengths[rows], size)
