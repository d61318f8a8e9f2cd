"""Frozen word vectors: learned from the training text, or read from a GloVe file."""

import io
import zlib
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.sparse import coo_array, csr_array
from sklearn.utils.extmath import randomized_svd
from torch import Tensor

from replygraph import ReplyGraphError
from replygraph.arrays import Floats
from replygraph.files import write_file
from replygraph.models.topic_discourse.features import Lexicon
from replygraph.text.segment import count_words, find_words
from replygraph.text.tokenize import PADDING

WIDTH = 100
_LEAST_COUNT, _MOST_WORDS = 3, 30_000
_NEAR = 5  # words on either side
_BUCKETS = 2000


class Words:
    """Id 0 pads, and the lexicon follows. Any other word is hashed to a random vector, as in
    Parikh et al. 2016, so that a rare name still matches itself."""

    def __init__(self, lexicon: Lexicon, vectors: Floats) -> None:
        self.lexicon, self.known_vectors, self.width = lexicon, vectors, vectors.shape[1]
        centred = vectors - vectors.mean(axis=0)
        unknown = np.random.default_rng(0).normal(size=(_BUCKETS, self.width))
        table = np.concatenate([np.zeros((1, self.width)), centred, unknown])
        spread = np.sqrt(np.mean(table**2, axis=1, keepdims=True))
        self.vectors = torch.from_numpy(table / (spread + 1e-9)).float()
        rarest = np.full(_BUCKETS, lexicon.idf.max())
        self.idf = torch.from_numpy(np.concatenate([[0], lexicon.idf, rarest])).float()
        self._ids: dict[str, list[int]] = {}

    def __deepcopy__(self, _: object) -> Self:
        return self  # the training loop copies networks, and this never changes

    def ids(self, texts: Sequence[str], limit: int) -> Tensor:
        """Shape (texts, words), padded at the end. An empty text has one unknown word."""
        own = [self._of(text)[:limit] for text in texts]
        lengths = np.array([len(each) for each in own])
        padded = np.full((len(own), lengths.max()), PADDING)
        padded[np.arange(lengths.max()) < lengths[:, None]] = [n for each in own for n in each]
        return torch.from_numpy(padded)

    def _of(self, text: str) -> list[int]:
        if text not in self._ids:
            known = self.lexicon.ids
            self._ids[text] = [
                1 + (known[word] if word in known else len(known) + _bucket(word))
                for word in self.lexicon.split(text) or [""]
            ]
        return self._ids[text]


def _bucket(word: str) -> int:
    return zlib.crc32(word.encode(errors="replace")) % _BUCKETS


def learn_words(texts: Sequence[str]) -> Words:
    """By factoring how much more often than by chance words stand near each other (Levy 2015)."""
    counts = count_words(texts, _LEAST_COUNT).most_common(_MOST_WORDS)
    lexicon = Lexicon.from_utterances(
        [word for word, count in counts if count >= _LEAST_COUNT], texts
    )
    near = _neighbours(texts, lexicon).tocoo()
    totals = near.sum(axis=1)
    smoothed = totals**0.75 / np.sum(totals**0.75)
    near.data = np.maximum(np.log(near.data / totals[near.row] / smoothed[near.col]), 0)
    directions, sizes, _ = randomized_svd(near.tocsr(), WIDTH, n_iter=4, random_state=0)
    return Words(lexicon, (directions * np.sqrt(sizes)).astype(np.float32))


def _neighbours(texts: Sequence[str], lexicon: Lexicon) -> csr_array:
    """Shape (words, words). As in GloVe, a word that is n places away counts 1/n."""
    own = [[lexicon.ids[w] for w in lexicon.split(text) if w in lexicon.ids] for text in texts]
    ids = np.array([number for each in own for number in each], np.int32)
    text_of = np.repeat(np.arange(len(own)), [len(each) for each in own])
    near = csr_array((len(lexicon),) * 2, dtype=np.float32)
    for apart in range(1, _NEAR + 1):
        left = np.flatnonzero(text_of[:-apart] == text_of[apart:])
        weights = np.full(len(left), 1 / apart, np.float32)
        near += coo_array((weights, (ids[left], ids[left + apart])), near.shape).tocsr()
    return near + near.T


def read_glove(file: Path, texts: Sequence[str]) -> Words:
    """The vectors of the words in `texts`, from lines of a word and its numbers."""
    used = dict.fromkeys(span.word for text in texts for span in find_words(text, ()))
    vectors = _glove_vectors(file, used)
    if not vectors:
        raise ReplyGraphError(f"{file}: it has no word of the training text")
    return Words(Lexicon.from_utterances(list(vectors), texts), np.stack(list(vectors.values())))


def _glove_vectors(file: Path, wanted: Collection[str]) -> dict[str, Floats]:
    vectors: dict[str, Floats] = {}
    width = 0
    try:
        with file.open(encoding="utf-8-sig", errors="replace", newline="\n") as lines:
            for number, line in enumerate(lines, start=1):
                fields = line.rstrip().split(" ")
                is_header = number == 1 and len(fields) == 2  # word2vec's text files have one
                width = width or (0 if is_header else len(fields) - 1)
                # Some of GloVe's words have spaces in them. None of ours has.
                if not is_header and len(fields) <= width + 1 and fields[0] in wanted:
                    vectors[fields[0]] = _numbers(fields[1:], width, f"{file}, line {number}")
    except OSError as error:
        raise ReplyGraphError(f"{file}: {error.strerror}") from None
    return vectors


def _numbers(fields: list[str], width: int, place: str) -> Floats:
    try:
        vector = np.array(fields, np.float32)
    except ValueError:
        vector = np.zeros(0, np.float32)
    if not 0 < len(vector) == width or not np.isfinite(vector).all():
        raise ReplyGraphError(f"{place}: expected a word and {width or 'its'} numbers")
    return vector


def save_words(words: Words, file: Path) -> None:
    content = io.BytesIO()
    np.savez(content, lexicon=words.lexicon.to_json(), vectors=words.known_vectors)
    file.parent.mkdir(parents=True, exist_ok=True)
    write_file(file, content.getvalue())


@cache
def load_words(file: Path) -> Words:
    with np.load(file) as stored:
        return Words(Lexicon.from_json(stored["lexicon"].item()), stored["vectors"])
