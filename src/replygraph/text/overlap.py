"""Sparse vectors of texts' words and trigrams, whose dot products measure what two share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices, Sample
from replygraph.text.tokenize import Vocabulary

_RARE = 0.58  # rarer than about the 330 most frequent words
_RARE_IN_CHANNEL = 3.0  # in under about one message in 20
_TRIGRAM_BITS = 18
_TRIGRAM_CHARACTERS = 300
_FEW_MESSAGES = 160  # of more than these, the wanted ones are picked out first
_MOST_MEETINGS = 2_000_000  # of two entries; each takes some 40 bytes here, and none in SciPy


@dataclass(frozen=True)
class Sparse:
    """A vector for each of `size` messages. Its entries are in order of column, and then of row.

    SciPy has the same, but takes each worker longer to import than to link a thousand messages.
    """

    rows: Indices
    columns: Indices
    values: Floats
    size: int

    def products(self, left: Indices, right: Indices) -> Floats:
        """Shape (left, right): the dot products of those messages' vectors."""
        if self.size <= _FEW_MESSAGES:
            return self._with_all(left)[:, right]
        wanted = np.union1d(left, right)
        products = self._part(wanted)._with_all(wanted.searchsorted(left))
        return products[:, wanted.searchsorted(right)]

    def _with_all(self, left: Indices) -> Floats:
        """Each entry of a left message meets every entry of its column."""
        places = np.full(self.size, NEVER)
        places[left] = np.arange(len(left))
        owners = places[self.rows]
        own = (owners != NEVER).nonzero()[0]
        columns = self.columns[own]
        stops = self.columns.searchsorted(columns, "right")
        sizes = stops - self.columns.searchsorted(columns)
        if sizes.sum() > _MOST_MEETINGS:  # as in a flood of one long text
            from scipy.sparse import csr_array

            shape = self.size, self.columns[-1] + 1
            matrix = csr_array((self.values, (self.rows, self.columns)), shape)
            return np.asarray((matrix[left] @ matrix.T).toarray())
        own, others = own.repeat(sizes), _ranges(stops, sizes)
        cells = owners[own] * self.size + self.rows[others]
        sums = np.bincount(cells, self.values[own] * self.values[others], len(left) * self.size)
        return np.asarray(sums.reshape(-1, self.size)[places[left]], np.float32)

    def _part(self, rows: Indices) -> "Sparse":
        """The vectors of these messages, found without a pass over all entries."""
        order, stops, sizes = self._by_row
        own = np.sort(order[_ranges(stops[rows], sizes[rows])])
        places = rows.searchsorted(self.rows[own])
        return Sparse(places, self.columns[own], self.values[own], len(rows))

    @cached_property
    def _by_row(self) -> tuple[Indices, Indices, Indices]:
        """The entries in order of row, where each row's end, and how many it has."""
        sizes = np.bincount(self.rows, minlength=self.size)
        return self.rows.argsort(), sizes.cumsum(), sizes


def _ranges(stops: Indices, sizes: Indices) -> Indices:
    """The numbers of several ranges, one after another."""
    shifts: Indices = (stops - sizes.cumsum()).repeat(sizes)
    return shifts + np.arange(len(shifts))


class Bags(NamedTuple):
    """The codes of some texts' words or trigrams, text after text, and how many each text has.

    A text's codes rest on that text alone, so a stream works them out once.
    """

    codes: Indices
    sizes: Indices


def word_bags(terms: Sequence[Sequence[str]], vocabulary: Vocabulary) -> Bags:
    sizes = np.fromiter(map(len, terms), np.int64, len(terms))
    return Bags(vocabulary.codes(list(chain.from_iterable(terms))), sizes)


def trigram_bags(texts: Sequence[str]) -> Bags:
    """Hashed letter trigrams, which survive typos and inflection in any script."""
    padded = [f" {text[:_TRIGRAM_CHARACTERS].lower()} " for text in texts]
    # These wrap round, which leaves their low bits as they are.
    codes = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    hashed = (codes[:-2] * 1_000_003 + codes[1:-1] * 8191 + codes[2:] * 31) % (1 << _TRIGRAM_BITS)
    owners = np.arange(len(texts)).repeat(list(map(len, padded)))
    inside = np.flatnonzero((owners[:-2] == owners[2:]) & (codes[1:-1] != ord(" ")))
    return Bags(hashed[inside].astype(np.int64), np.bincount(owners[inside], minlength=len(texts)))


def word_vectors(
    words: Bags, sample: Sample, vocabulary: Vocabulary, *, rare_in_channel: bool = False
) -> dict[str, Sparse]:
    """TF-IDF at unit length, and the rare words as 1.

    To the vocabulary every word of another language is rare; `rare_in_channel` asks for more.
    """
    rows, columns, codes, idf = _occurrences(words, sample)
    rarity, size = vocabulary.rarities(codes), len(words.sizes)
    rare = (rarity > _RARE) & (idf > (_RARE_IN_CHANNEL if rare_in_channel else 0))
    return {
        "words": _at_unit_length(rows, columns, rarity * idf, size),
        "rare_words": Sparse(rows[rare], columns[rare], np.ones_like(idf[rare]), size),
    }


def trigram_vectors(trigrams: Bags, sample: Sample) -> Sparse:
    """TF-IDF at unit length."""
    rows, columns, _, idf = _occurrences(trigrams, sample)
    return _at_unit_length(rows, columns, idf, len(trigrams.sizes))


def _occurrences(bags: Bags, sample: Sample) -> tuple[Indices, Indices, Indices, Floats]:
    """For each message that has a code: its row, a column, the code, and its IDF in the sample."""
    size = len(bags.sizes)
    bits = size.bit_length()
    keys = bags.codes << bits | np.arange(size).repeat(bags.sizes)
    keys.sort()
    keys = keys[_changes(keys)]
    rows, codes = keys & ((1 << bits) - 1), keys >> bits
    if sample.is_whole:  # then a code has one IDF
        columns = _changes(codes).cumsum() - 1
        return rows, columns, codes, _idf(np.bincount(columns), size)[columns]
    start, stop = sample.start[rows], sample.stop[rows]
    is_first = _changes(codes) | _changes(start)  # no two channels share a column
    columns = is_first.cumsum() - 1
    counts = keys.searchsorted(keys - rows + stop) - np.flatnonzero(is_first)[columns]
    return rows, columns, codes, _idf(counts, stop - start)


def _idf(counts: Indices, messages: Indices | int) -> Floats:
    """The floor and the prior keep the weights alike for a short chat and a long one."""
    return np.asarray(-np.minimum(np.log(counts / (messages + 100) + 0.004), -0.1), np.float32)


def _changes(values: Indices) -> NDArray[np.bool_]:
    """Where a value differs from the one before."""
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _at_unit_length(rows: Indices, columns: Indices, values: Floats, size: int) -> Sparse:
    lengths = np.sqrt(np.bincount(rows, values * values, size)).astype(np.float32)
    return Sparse(rows, columns, values / lengths[rows], size)
