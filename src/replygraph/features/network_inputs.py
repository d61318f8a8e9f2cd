"""The arrays that the soft-ancestor network reads, for a window of consecutive messages."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.candidates import choose_candidates
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.message_features import message_features
from replygraph.features.overlap import Sparse
from replygraph.features.pace import Pace
from replygraph.features.pair_features import Pairs, pair_features, similarity_features
from replygraph.features.token_table import against_channel
from replygraph.features.transcript import LOOK_BACK, Transcript, transcribe
from replygraph.features.words import Vocabulary
from replygraph.messages import Message

NEIGHBOURS = ("own_previous", "own_next", "previous", "next")
Inputs = dict[str, NDArray[Any]]


@dataclass(frozen=True, kw_only=True)
class FeatureSpec:
    """The columns that a trained network expects, in order, and how its candidates are chosen.

    The defaults are those of a folder that does not state them.
    """

    message_features: tuple[str, ...]
    pair_features: tuple[str, ...]
    candidates: int
    recent_candidates: int
    opener_is_candidate: bool = False
    any_script: bool = False
    encodes_only_english: bool = False
    stays_put: bool = False  # no result rests on what is written much later; see `Transcript`

    def __post_init__(self) -> None:
        if not 0 < self.recent_candidates < self.candidates <= LOOK_BACK:
            raise ValueError("its numbers of candidates are out of range")


@dataclass(frozen=True)
class Sense:
    """What the messages mean to the sentence encoder and to the token table, where used."""

    meaning: Floats | None
    tokens: Floats | None

    def of(self, rows: Indices) -> "Sense":
        return Sense(
            *(None if each is None else each[rows] for each in (self.meaning, self.tokens))
        )

    @classmethod
    def joined(cls, parts: Sequence["Sense"]) -> "Sense":
        kinds: list[list[Any]] = [[part.meaning for part in parts], [part.tokens for part in parts]]
        return cls(*(None if kind[0] is None else np.concatenate(kind) for kind in kinds))


def available_features(
    *, with_meaning: bool, with_tokens: bool
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of all message features, and of all pair features."""
    transcript = transcribe([Message(text="")])
    vectors: dict[str, Sparse | Floats] = {**transcript.overlap_vectors(Vocabulary([]))}
    for name, present in (("meaning", with_meaning), ("gist", with_tokens)):
        if present:
            vectors[name] = np.zeros((1, 1), np.float32)
    pairs = Pairs(transcript, transcript.rows, transcript.rows[:, None])
    pace = Pace(transcript)
    of_pairs = dict(pair_features(pairs, pace))
    of_pairs.update(similarity_features(pairs, pairs.similarities(vectors)))
    return tuple(message_features(transcript, pace)), tuple(of_pairs)


class Description:
    """A transcript in a network's terms. Each message is described once, for all its windows.

    `sense` is asked for as late as can be, so that an encoder may run beside the other work.
    """

    def __init__(
        self,
        transcript: Transcript,
        spec: FeatureSpec,
        vocabulary: Vocabulary,
        sense: Callable[[], Sense],
    ) -> None:
        self.transcript = transcript
        self._spec, self._vocabulary, self._sense = spec, vocabulary, sense
        self._overlap = transcript.overlap_vectors(vocabulary)
        self._pace = Pace(transcript)
        features = message_features(transcript, self._pace)
        self._message_features = _stacked(features, spec.message_features, (len(transcript),))
        rows = transcript.rows
        neighbours = {
            "own_previous": transcript.own_previous,
            "own_next": transcript.own_next,
            "previous": np.where(rows > transcript.first, rows - 1, NEVER),
            "next": np.where(rows < transcript.last, rows + 1, NEVER),
        }
        self._neighbours = np.array([neighbours[name] for name in NEIGHBOURS]).T

    @cached_property
    def sense(self) -> Sense:
        return self._sense()

    @cached_property
    def _senses(self) -> dict[str, Floats]:
        vectors = {} if self.sense.meaning is None else {"meaning": self.sense.meaning}
        if self.sense.tokens is not None:
            vectors["gist"] = against_channel(self.sense.tokens[:, 0], self.transcript.sample)
        return vectors

    def candidates(self, rows: Indices, known_parents: Indices) -> Indices:
        return choose_candidates(
            self.transcript,
            rows,
            known_parents,
            count=self._spec.candidates,
            recent=self._spec.recent_candidates,
            opener=self._spec.opener_is_candidate,
        )

    def inputs(self, rows: Indices, candidates: Indices, allowed: NDArray[np.bool_]) -> Inputs:
        return next(self.windows(rows, candidates, allowed, [slice(None)]))

    def windows(
        self, rows: Indices, candidates: Indices, allowed: NDArray[np.bool_], cuts: Iterable[slice]
    ) -> Iterator[Inputs]:
        """The network's inputs for each cut of the rows. Cuts that overlap share the work."""
        pairs = Pairs(self.transcript, rows, candidates)
        overlap = pairs.similarities(self._overlap)
        features = dict(pair_features(pairs, self._pace))
        reached = _distinct(pairs.candidate)
        words = self._vocabulary.encode([self.transcript.words[row] for row in reached.tolist()])
        features.update(similarity_features(pairs, overlap | pairs.similarities(self._senses)))
        stacked = _stacked(features, self._spec.pair_features, candidates.shape)
        for cut in cuts:
            own = pairs.candidate[cut]
            # The nodes are the rows, then the older messages that they can reach.
            nodes = np.concatenate([rows[cut], _distinct(own[own < rows[cut][0]])])
            yield self._of_nodes(nodes, rows[cut], own) | {
                "words": words[reached.searchsorted(nodes)],
                "word_overlap": overlap["words"].take(pairs.cells(rows[cut, None], rows[cut])),
                "allowed": allowed[cut],
                "pair_features": stacked[cut],
            }

    def _of_nodes(self, nodes: Indices, rows: Indices, candidates: Indices) -> Inputs:
        # An absent message, and NEVER, map to the place after the last node.
        place = np.full(len(self.transcript) + 1, len(nodes))
        place[nodes] = np.arange(len(nodes))
        inputs = {
            "message_features": self._message_features[nodes],
            "neighbours": place[self._neighbours[nodes]],
            "authors": self.transcript.authors[nodes],
            "addressees": self.transcript.addressees[rows],
            "candidates": place[candidates],
        }
        if self.sense.meaning is not None:
            inputs["meaning"] = self.sense.meaning[nodes]
        if self.sense.tokens is not None:
            inputs["tokens"] = self.sense.tokens[nodes]
            inputs["gist"] = self._senses["gist"][rows]
        return inputs


def _distinct(rows: Indices) -> Indices:
    return np.flatnonzero(np.bincount(rows.ravel()))


def _stacked(
    features: Mapping[str, NDArray[Any]], names: Sequence[str], shape: tuple[int, ...]
) -> Floats:
    """Shape (*shape, names)."""
    columns = np.empty((len(names), *shape), np.float32)
    for column, name in zip(columns, names, strict=True):
        column[...] = features[name]
    return columns.reshape(len(names), -1).T.copy().reshape(*shape, len(names))
