"""The matcher's encoder, which reads each message once and gives one vector for it, its reading.

It is fine-tuned together with the network, which matches the readings of a message and of its
candidates; see `train.matching`. A cross-encoder would read each pair anew, at about ten times the
cost in use and in training.
"""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from safetensors.numpy import load

from replygraph.arrays import Floats
from replygraph.encoders import TABLE_SUBWORDS, HalfBytes
from replygraph.models.folder import TOKENIZER, ModelFolder
from replygraph.models.soft_ancestor import MATCHER_EMBEDDINGS, MATCHER_ENCODER, MATCHER_TOKENIZER
from replygraph.runtime import in_background, on_all_cores, open_session, side_thread
from replygraph.text.subwords import Subwords, ids_of_ends

READING_WIDTH = 256

_CHARACTERS, _SUBWORDS = (200, 80), (28, 10)  # a long text is cut to its first and last ones
MOST_SUBWORDS = sum(_SUBWORDS) + 2  # with the marks of start and end

_START, _END = -2, -1  # the two marks have the last rows of the embeddings in whole bytes
_UNKNOWN = 0  # the id of what the vocabulary lacks
_MOST_UNKNOWN = 0.3  # of its subwords; with more, a text's reading is all zeros
_BATCH_SUBWORDS = 128  # more would not fit the cache of a processor


class Embedder:
    """From texts to the encoder's input. It takes a model's file names, and their reader.

    The first, frequent subwords have a byte for each number. Any further ones have half a byte.
    """

    def __init__(self, names: Container[str], read: Callable[[str], bytes]) -> None:
        tokenizer = read(MATCHER_TOKENIZER if MATCHER_TOKENIZER in names else TOKENIZER)
        self._subwords = Subwords(tokenizer, TABLE_SUBWORDS)
        self._arrays = load(read(MATCHER_EMBEDDINGS))

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        found = ids_of_ends(self._subwords.ids, texts, _CHARACTERS, _SUBWORDS)
        return [[_START, *ids, _END] for ids in found]

    def vectors(self, ids: Sequence[Sequence[int]]) -> Floats:
        """Shape (texts, subwords, width), for texts of one length."""
        rows, arrays = np.array(ids), self._arrays
        first_rare = len(arrays["levels"]) + _START
        is_rare = rows >= first_rare
        frequent = np.where(is_rare, _UNKNOWN, rows)
        vectors = arrays["levels"][frequent] * arrays["steps"][frequent, None]
        if is_rare.any():
            rare = HalfBytes(arrays["rare_levels"], arrays["rare_steps"])
            vectors[is_rare] = rare.vectors(rows[is_rare] - first_rare)
        return np.asarray(vectors, np.float32)


def equal_lengths(lengths: Sequence[int]) -> Iterator[list[int]]:
    """Batches of positions. With no padding, a text's reading does not depend on its batch."""
    by_length = defaultdict(list)
    for position, length in enumerate(lengths):
        by_length[length].append(position)
    for length, members in sorted(by_length.items(), reverse=True):
        size = _BATCH_SUBWORDS // length
        yield from (members[at : at + size] for at in range(0, len(members), size))


def is_legible(ids: Sequence[int]) -> bool:
    """Whether the vocabulary knows enough of a text. An empty one has a single unknown subword."""
    return ids.count(_UNKNOWN) <= _MOST_UNKNOWN * (len(ids) - 2)


@dataclass(frozen=True)
class Matcher:
    """`encoder` is an onnxruntime session.

    A `memory` keeps every reading by its text, for a caller that links the same messages again.
    """

    embedder: Embedder
    encoder: Any
    memory: dict[str, Floats] | None = None

    @classmethod
    def open(cls, folder: ModelFolder) -> Self:
        encoder = in_background(folder.session, MATCHER_ENCODER)
        return cls(Embedder(folder.config.files, folder.read), encoder.result())

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        """From the contents of a model's files, before they are saved. It has a memory."""
        embedder = Embedder(files, files.__getitem__)
        return cls(embedder, open_session(files[MATCHER_ENCODER]), {})

    def read(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, READING_WIDTH)."""
        readings = {} if self.memory is None else self.memory
        distinct = [text for text in dict.fromkeys(texts) if text not in readings]
        ids = self.embedder.ids(distinct)

        def read_batch(members: list[int]) -> None:
            own = [ids[member] for member in members]
            (found,) = self.encoder.run(None, {"vectors": self.embedder.vectors(own)})
            found *= np.array(list(map(is_legible, own)))[:, None]
            readings.update(zip((distinct[member] for member in members), found, strict=True))

        on_all_cores(read_batch, list(equal_lengths(list(map(len, ids)))))
        return np.array([readings[text] for text in texts], np.float32).reshape(-1, READING_WIDTH)

    def start_reading(self, text: str) -> Callable[[], Floats]:
        """Start on one text, and give the function that waits for its reading.

        Only the network runs on the side thread, which would otherwise vie for Python's lock.
        """
        ids = self.embedder.ids([text])
        inputs = {"vectors": self.embedder.vectors(ids)}
        outputs = side_thread().submit(self.encoder.run, None, inputs)
        return lambda: outputs.result()[0][0] * is_legible(ids[0])
