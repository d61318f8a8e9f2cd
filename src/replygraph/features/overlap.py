"""What texts share: sparse vectors whose dot products measure it."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.features.words import Vocabulary

_RARE = 0.58  # rarer than about the 330 most frequent words
_RARE_IN_CHANNEL = 3.0  # in under about one message in 20
_TRIGRAM_BUCKETS = 1 << 18
_TRIGRAM_CHARACTERS = 300


def word_vectors(
    texts: Sequence[Sequence[str]], vocabulary: Vocabulary, *, rare_in_channel: bool = False
) -> dict[str, csr_array]:
    """Each of shape (messages, distinct words): TF-IDF at unit length, and the rare words as 1.

    To the vocabulary every word of another language is rare; `rare_in_channel` asks for more.
    """
    columns: dict[str, int] = {}
    rows = [
        [columns.setdefault(word, len(columns)) for word in dict.fromkeys(words) if word.isalnum()]
        for words in texts
    ]
    indices = np.array([column for row in rows for column in row], np.int32)
    offsets = np.cumsum([0, *map(len, rows)])
    shape = (len(texts), len(columns) + 1)
    rarity = np.array([vocabulary.rarity(word) for word in columns], np.float32)[indices]
    local = _local_idf(indices, len(texts))
    tfidf = csr_array((rarity * local, indices, offsets), shape=shape)
    is_rare = (rarity > _RARE) & (local > _RARE_IN_CHANNEL * rare_in_channel)
    rare = csr_array((is_rare.astype(np.float32), indices, offsets), shape, copy=True)
    rare.eliminate_zeros()
    return {"words": _unit_rows(tfidf), "rare_words": rare}


def trigram_vectors(texts: Sequence[str]) -> csr_array:
    """TF-IDF over hashed letter trigrams, which survives typos and inflection in any script."""
    padded = [f" {text[:_TRIGRAM_CHARACTERS].lower()} " for text in texts]
    encoded = "".join(padded).encode("utf-32-le", "replace")
    codes = np.frombuffer(encoded, np.uint32).astype(np.int64)
    owner = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    hashed = (codes[:-2] * 1_000_003 + codes[1:-1] * 8191 + codes[2:] * 31) % _TRIGRAM_BUCKETS
    inside = (owner[:-2] == owner[2:]) & (codes[1:-1] != ord(" "))
    vectors = csr_array(
        (np.ones(inside.sum(), np.float32), (owner[:-2][inside], hashed[inside])),
        shape=(len(texts), _TRIGRAM_BUCKETS),
    )
    vectors.data = _local_idf(vectors.indices, len(texts))
    return _unit_rows(vectors)


def _local_idf(columns: NDArray[np.int32], messages: int) -> NDArray[np.float32]:
    # The floor and the prior keep the weights alike for a short chat and a long one.
    share = np.bincount(columns, minlength=1)[columns] / (messages + 100)
    return np.asarray(-np.log(share + 0.004).clip(max=-0.1), np.float32)


def _unit_rows(vectors: csr_array) -> csr_array:
    lengths = np.sqrt(vectors.multiply(vectors).sum(axis=1))
    vectors.data /= np.repeat(lengths, np.diff(vectors.indptr)).astype(np.float32)
    return vectors
