"""The arrays that the soft-ancestor network reads, for a window of consecutive messages."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.features.candidates import choose_candidates
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.message_features import message_features
from replygraph.features.pair_features import Pairs, pair_features
from replygraph.features.transcript import LOOK_BACK, Transcript
from replygraph.features.words import Vocabulary
from replygraph.messages import Message

NEIGHBOURS = ("own_previous", "own_next", "previous", "next")


@dataclass(frozen=True, kw_only=True)
class FeatureSpec:
    """The columns that a trained network expects, in order, and how its candidates are chosen."""

    message_features: tuple[str, ...]
    pair_features: tuple[str, ...]
    candidates: int
    recent_candidates: int

    def __post_init__(self) -> None:
        if not 0 < self.recent_candidates < self.candidates <= LOOK_BACK:
            raise ValueError("its numbers of candidates are out of range")


def available_features(*, with_meaning: bool) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of all message features, and of all pair features."""
    transcript = Transcript([Message(text="")])
    vectors: dict[str, csr_array | Floats] = {**transcript.overlap_vectors(Vocabulary([]))}
    if with_meaning:
        vectors["meaning"] = np.zeros((1, 1), np.float32)
    pairs = Pairs(transcript, transcript.rows, transcript.rows[:, None])
    return tuple(message_features(transcript)), tuple(dict(pair_features(pairs, vectors)))


class Description:
    """A transcript in a network's terms. Each message is described once, for all its windows."""

    def __init__(
        self,
        transcript: Transcript,
        spec: FeatureSpec,
        vocabulary: Vocabulary,
        meaning: Floats | None,
    ) -> None:
        self.transcript = transcript
        self._spec = spec
        self._words = vocabulary.encode(transcript.words)
        self.meaning = meaning
        self._vectors: dict[str, csr_array | Floats] = {**transcript.overlap_vectors(vocabulary)}
        if meaning is not None:
            self._vectors["meaning"] = meaning
        features = message_features(transcript)
        columns = [features[name] for name in spec.message_features]
        self._message_features = np.stack(columns, axis=1, dtype=np.float32)
        rows = transcript.rows
        neighbours = {
            "own_previous": transcript.own_previous,
            "own_next": transcript.own_next,
            "previous": rows - 1,
            "next": np.append(rows[1:], NEVER),
        }
        self._neighbours = np.stack([neighbours[name] for name in NEIGHBOURS], axis=1)

    def candidates(self, rows: Indices, known_parents: Indices) -> Indices:
        return choose_candidates(
            self.transcript,
            rows,
            known_parents,
            count=self._spec.candidates,
            recent=self._spec.recent_candidates,
        )

    def inputs(
        self, rows: Indices, candidates: Indices, allowed: NDArray[np.bool_]
    ) -> dict[str, NDArray[Any]]:
        """The network's inputs. Its nodes are the rows, then the older messages they can reach."""
        pairs = Pairs(self.transcript, rows, candidates)
        nodes = np.concatenate([rows, np.unique(pairs.candidate[pairs.candidate < rows[0]])])
        # An absent message, and NEVER, map to the place after the last node.
        place = np.full(len(self.transcript) + 1, len(nodes))
        place[nodes] = np.arange(len(nodes))
        features = dict(pair_features(pairs, self._vectors))
        columns = np.stack([features[name] for name in self._spec.pair_features], dtype=np.float32)
        words = csr_array(self._vectors["words"][rows])
        inputs = {
            "message_features": self._message_features[nodes],
            "words": self._words[nodes],
            "neighbours": place[self._neighbours[nodes]],
            "authors": self.transcript.authors[nodes],
            "addressees": self.transcript.addressees[rows],
            "word_overlap": (words @ words.T).toarray(),
            "candidates": place[pairs.candidate],
            "allowed": allowed,
            "pair_features": np.ascontiguousarray(columns.transpose(1, 2, 0)),
        }
        if self.meaning is not None:
            inputs["meaning"] = self.meaning[nodes]
        return inputs
