"""Bags of words, as the topic and role encoders read them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.features.events import Floats, Indices
from replygraph.features.lexicon import Lexicon


@dataclass(frozen=True, kw_only=True)
class BagSpec:
    """`function_words` are the most frequent ones: roles read those, and topics all others."""

    idf_weighting: bool
    function_words: int


class Bags:
    def __init__(self, lexicon: Lexicon, spec: BagSpec) -> None:
        self.lexicon, self.spec = lexicon, spec
        frequent = np.arange(len(lexicon)) < spec.function_words
        marks = np.array([not word[0].isalnum() for word in lexicon.words])
        everything = np.ones(len(lexicon), bool)
        self.role_words = frequent | marks if spec.function_words else everything
        self.topic_words = ~self.role_words if spec.function_words else everything
        self._line_ids = lru_cache(16384)(self._ids)

    def counts(self, texts: Sequence[str]) -> csr_array:
        """Shape (texts, words). Unknown words are left out."""
        ids = [np.concatenate([self._line_ids(line) for line in t.split("\n")]) for t in texts]
        offsets = np.cumsum([0, *map(len, ids)])
        entries = np.ones(offsets[-1], np.float32), np.concatenate(ids), offsets
        counts = csr_array(entries, shape=(len(texts), len(self.lexicon)))
        counts.sum_duplicates()
        return counts

    def topic_counts(self, counts: csr_array) -> csr_array:
        return _only(counts, self.topic_words)

    def for_topics(self, counts: csr_array) -> csr_array:
        return self._weighted(self.topic_counts(counts), self.lexicon.idf)

    def for_roles(self, counts: csr_array) -> csr_array:
        return self._weighted(_only(counts, self.role_words), np.ones_like(self.lexicon.idf))

    def _weighted(self, bags: csr_array, weights: Floats) -> csr_array:
        """At unit length: the raw counts of a long context would make training diverge."""
        if self.spec.idf_weighting:
            bags.data = np.log1p(bags.data) * weights[bags.indices]
        rows = np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr))
        bags.data /= np.sqrt(np.bincount(rows, bags.data**2))[rows].astype(np.float32)
        return bags

    def _ids(self, line: str) -> Indices:
        known = self.lexicon.ids
        return np.array([known[w] for w in self.lexicon.split(line) if w in known], np.int64)


def _only(counts: csr_array, kept: NDArray[np.bool_]) -> csr_array:
    part = counts.copy()
    part.data *= kept[part.indices]
    part.eliminate_zeros()
    return part
