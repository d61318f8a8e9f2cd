"""The vocabulary, and the bags of words that topics and roles are inferred from."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.arrays import Floats, Indices
from replygraph.text.segment import find_words, is_syllable


@dataclass(frozen=True, kw_only=True)
class BagSpec:
    """Roles read the `function_words` most frequent words and the marks, and topics the rest."""

    idf_weighting: bool
    function_words: int


class Lexicon:
    """The words, the most frequent first, each with the share of utterances that it is in."""

    def __init__(self, words: Sequence[str], shares: Sequence[float]) -> None:
        self.words, self.shares = list(words), list(shares)
        self.ids = {word: index for index, word in enumerate(words)}
        self.idf = -np.log(np.array(shares, np.float32) / 1.1)
        self._unknown_idf = float(self.idf.max()) + 0.5

    @classmethod
    def from_utterances(cls, words: Sequence[str], utterances: Sequence[str]) -> Self:
        known = set(words)
        holders: Counter[str] = Counter()
        for text in utterances:
            holders.update({span.word for span in find_words(text, known)})
        shares = [(holders[word] + 1) / (len(utterances) + 1) for word in words]
        return cls(words, [float(f"{share:.3g}") for share in shares])

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        stored = json.loads(content)
        return cls(stored["words"], stored["shares"])

    def to_json(self) -> bytes:
        return json.dumps({"words": self.words, "shares": self.shares}).encode()

    def __len__(self) -> int:
        return len(self.words)

    def split(self, text: str) -> list[str]:
        return [span.word for span in find_words(text, self.ids)]

    def rarity(self, word: str) -> float:
        """The IDF of any word."""
        if word in self.ids:
            return float(self.idf[self.ids[word]])
        return 1.0 if is_syllable(word) else self._unknown_idf


class Bags:
    """Makes sparse bags of words. `topic_words` and `role_words` are masks over the lexicon."""

    def __init__(self, lexicon: Lexicon, spec: BagSpec) -> None:
        self.lexicon, self.spec = lexicon, spec
        frequent = np.arange(len(lexicon)) < spec.function_words
        marks = np.array([not word[0].isalnum() for word in lexicon.words])
        everything = np.ones(len(lexicon), bool)
        self.role_words = frequent | marks if spec.function_words else everything
        self.topic_words = ~self.role_words if spec.function_words else everything
        self._line_ids = lru_cache(16384)(self._ids)  # neighbouring contexts share most lines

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
        """What the topic encoder reads."""
        return self._weighted(self.topic_counts(counts), self.lexicon.idf)

    def for_roles(self, counts: csr_array) -> csr_array:
        """What the role encoder reads."""
        return self._weighted(_only(counts, self.role_words), np.ones_like(self.lexicon.idf))

    def _weighted(self, bags: csr_array, weights: Floats) -> csr_array:
        """Each row at unit length: the raw counts of a long context would make training diverge."""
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
