"""The matcher: it reads a message beside each of its likely parents, and corrects their scores.

A fine-tuned encoder reads each message once, and gives a vector for each subword. A small head then
aligns the subwords of two messages, and scores the pair. For a start, the pair is the message and
the one before it.

A cross-encoder would read each pair anew, at about ten times the cost in use and in training.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load

from replygraph.arrays import Floats, Indices
from replygraph.encoders import TABLE_SUBWORDS
from replygraph.models.folder import TOKENIZER, ModelFolder
from replygraph.models.soft_ancestor import MATCHER_EMBEDDINGS, MATCHER_ENCODER, MATCHER_HEAD
from replygraph.runtime import in_background, on_all_cores, open_session, side_thread
from replygraph.text.subwords import Subwords

# The pair features that the head sees. They say what kind of tie to look for in the words.
CUES = (
    "is_itself",
    "is_previous",
    "distance",
    "gap",
    "same_author",
    "in_same_turn",
    "target_addresses_other",
    "candidate_addresses_other",
    "candidate_is_opener",
    "quotes_candidate",
)

# A long text is cut to its first and last subwords, since a question often comes at the end.
_FIRST_SUBWORDS, _LAST_SUBWORDS = 28, 10
_FIRST_CHARACTERS, _LAST_CHARACTERS = 200, 80
MOST_SUBWORDS = _FIRST_SUBWORDS + _LAST_SUBWORDS + 2  # with the marks of start and end

_UNKNOWN = 0  # the id of what the vocabulary lacks
_MOST_UNKNOWN = 0.3  # of its subwords; with more, a message keeps the network's scores
_BATCH_SUBWORDS = 128  # more would not fit the cache of a processor
_PAIRS_AT_ONCE = 64
_MOST_PARENTS, _LEAST_PROBABILITY = 8, 0.002  # other candidates are not worth reading


class Reading(NamedTuple):
    """What the encoder makes of one text."""

    subwords: Floats  # (subwords, width)
    summary: Floats  # (summary width,)
    is_legible: bool


class Shortlist(NamedTuple):
    """The pairs to read. Each has a row and a column among the candidates, and two messages."""

    rows: Indices
    columns: Indices
    replies: Indices
    others: Indices
    cues: Floats

    @classmethod
    def of(
        cls, probabilities: Floats, candidates: Indices, features: Floats, names: Sequence[str]
    ) -> Self:
        """Each row's likeliest parents and its start, unless it has only one likely candidate.

        `features` are those of the pairs, with these `names`.
        """
        best = np.argsort(-probabilities[:, 1:], axis=1, kind="stable")[:, :_MOST_PARENTS] + 1
        is_listed = np.zeros(probabilities.shape, bool)
        is_listed[:, 0] = True
        np.put_along_axis(is_listed, best, True, axis=1)
        is_listed &= probabilities > _LEAST_PROBABILITY
        rows, columns = np.nonzero(is_listed & (is_listed.sum(axis=1, keepdims=True) > 1))
        cues = features[rows, columns][:, [names.index(name) for name in CUES]]
        belief = np.log(probabilities[rows, columns, None]) / 4
        others = candidates[rows, np.maximum(columns, 1)]  # for a start, the message before
        return cls(rows, columns, candidates[rows, 0], others, np.hstack([cues, belief]))

    def messages(self) -> list[int]:
        return sorted({*self.replies.tolist(), *self.others.tolist()})


class Embedder:
    """From texts to the encoder's input. It takes the contents of its two files.

    The subwords are those of the token table, followed by the marks of start and end.
    """

    def __init__(self, tokenizer: bytes, embeddings: bytes) -> None:
        self._subwords = Subwords(tokenizer, TABLE_SUBWORDS)
        arrays = load(embeddings)
        self._levels, self._steps = arrays["levels"], arrays["steps"]

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        start, end = len(self._levels) - 2, len(self._levels) - 1
        cut = [
            f"{text[:_FIRST_CHARACTERS]} {text[-_LAST_CHARACTERS:]}"
            if len(text) > _FIRST_CHARACTERS + _LAST_CHARACTERS
            else text
            for text in texts
        ]
        return [
            [start, *ids[:_FIRST_SUBWORDS], *ids[_FIRST_SUBWORDS:][-_LAST_SUBWORDS:], end]
            for ids in self._subwords.ids(cut)
        ]

    def vectors(self, ids: Sequence[Sequence[int]]) -> Floats:
        """Shape (texts, subwords, width), for texts of one length."""
        rows = np.array(ids)
        return np.asarray(self._levels[rows] * self._steps[rows, None], np.float32)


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
    """`encoder` and `head` are onnxruntime sessions.

    A `memory` keeps every reading by its text, for a caller that links the same messages again.
    """

    embedder: Embedder
    encoder: Any
    head: Any
    memory: dict[str, Reading] | None = None

    @classmethod
    def open(cls, folder: ModelFolder) -> Self:
        encoder = in_background(folder.session, MATCHER_ENCODER)
        embedder = Embedder(folder.read(TOKENIZER), folder.read(MATCHER_EMBEDDINGS))
        return cls(embedder, encoder.result(), folder.session(MATCHER_HEAD))

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> Self:
        """From the contents of a model's files, before they are saved."""
        embedder = Embedder(files[TOKENIZER], files[MATCHER_EMBEDDINGS])
        return cls(embedder, *(open_session(files[n]) for n in (MATCHER_ENCODER, MATCHER_HEAD)))

    def read(self, texts: Sequence[str]) -> list[Reading]:
        readings = {} if self.memory is None else self.memory
        distinct = [text for text in dict.fromkeys(texts) if text not in readings]
        ids = self.embedder.ids(distinct)

        def read_batch(members: list[int]) -> None:
            own = [ids[member] for member in members]
            found = map(Reading, *self.encoder.run(None, self._inputs(own)), map(is_legible, own))
            readings.update(zip((distinct[member] for member in members), found, strict=True))

        on_all_cores(read_batch, list(equal_lengths(list(map(len, ids)))))
        return [readings[text] for text in texts]

    def start_reading(self, text: str) -> Callable[[], Reading]:
        """Start on one text, and give the function that waits for its reading.

        Only the network runs on the side thread, which would otherwise vie for Python's lock.
        """
        ids = self.embedder.ids([text])
        outputs = side_thread().submit(self.encoder.run, None, self._inputs(ids))
        return lambda: next(map(Reading, *outputs.result(), map(is_legible, ids)))

    def _inputs(self, ids: Sequence[Sequence[int]]) -> dict[str, Floats]:
        return {"vectors": self.embedder.vectors(ids)}

    def scores(self, shortlist: Shortlist, readings: Mapping[int, Reading]) -> Floats:
        """What to add to the log probability of each pair. `readings` are by message."""
        scores = np.zeros(len(shortlist.rows), np.float32)
        replies = [readings[message] for message in shortlist.replies.tolist()]
        others = [readings[message] for message in shortlist.others.tolist()]
        legible = np.flatnonzero([reply.is_legible for reply in replies])
        for start in range(0, len(legible), _PAIRS_AT_ONCE):
            some = legible[start : start + _PAIRS_AT_ONCE]
            inputs = {
                **_padded("reply", [replies[pair] for pair in some]),
                **_padded("other", [others[pair] for pair in some]),
                "cues": shortlist.cues[some],
            }
            scores[some] = self.head.run(None, inputs)[0]
        return scores


def _padded(side: str, readings: Sequence[Reading]) -> Mapping[str, NDArray[Any]]:
    """One side of some pairs, by the head's names for its inputs."""
    subwords = np.zeros((len(readings), MOST_SUBWORDS, readings[0].subwords.shape[1]), np.float32)
    is_real = np.zeros(subwords.shape[:2], np.float32)
    for at, reading in enumerate(readings):
        subwords[at, : len(reading.subwords)] = reading.subwords
        is_real[at, : len(reading.subwords)] = 1
    summaries = np.array([reading.summary for reading in readings], np.float32)
    return {f"{side}_subwords": subwords, f"{side}_real": is_real, f"{side}_summary": summaries}
