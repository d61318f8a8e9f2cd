"""The arrays that the soft-ancestor network reads, for a window of consecutive messages."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.features.candidates import choose_candidates
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.message_features import message_features
from replygraph.features.pace import Pace
from replygraph.features.pair_features import Pairs, pair_features
from replygraph.features.token_table import against_channel
from replygraph.features.transcript import LOOK_BACK, Transcript
from replygraph.features.words import Vocabulary
from replygraph.messages import Message

NEIGHBOURS = ("own_previous", "own_next", "previous", "next")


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
    transcript = Transcript([Message(text="")])
    vectors: dict[str, csr_array | Floats] = {**transcript.overlap_vectors(Vocabulary([]))}
    for name, present in (("meaning", with_meaning), ("gist", with_tokens)):
        if present:
            vectors[name] = np.zeros((1, 1), np.float32)
    pairs = Pairs(transcript, transcript.rows, transcript.rows[:, None])
    pace = Pace(transcript)
    of_pairs = dict(pair_features(pairs, vectors, pace))
    return tuple(message_features(transcript, pace)), tuple(of_pairs)


class Description:
    """A transcript in a network's terms. Each message is described once, for all its windows."""

    def __init__(
        self,
        transcript: Transcript,
        spec: FeatureSpec,
        vocabulary: Vocabulary,
        sense: Sense,
    ) -> None:
        self.transcript = transcript
        self._spec = spec
        self._words = vocabulary.encode(transcript.words)
        self.sense = sense
        self._vectors: dict[str, csr_array | Floats] = {**transcript.overlap_vectors(vocabulary)}
        if sense.meaning is not None:
            self._vectors["meaning"] = sense.meaning
        if sense.tokens is not None:
            self._vectors["gist"] = against_channel(sense.tokens[:, 0])
        self._pace = Pace(transcript)
        features = message_features(transcript, self._pace)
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
            opener=self._spec.opener_is_candidate,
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
        features = dict(pair_features(pairs, self._vectors, self._pace))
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
        if self.sense.meaning is not None:
            inputs["meaning"] = self.sense.meaning[nodes]
        if self.sense.tokens is not None:
            inputs["tokens"] = self.sense.tokens[nodes]
            inputs["gist"] = self._vectors["gist"][rows]
        return inputs
