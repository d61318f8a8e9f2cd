"""From messages to the arrays that the network reads: candidates, features and embeddings."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices, Sample
from replygraph.encoders import Encoder, TokenTable, unit_length
from replygraph.messages import Message
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK
from replygraph.models.soft_ancestor.features import (
    Pace,
    Pairs,
    message_features,
    pair_features,
    similarity_features,
)
from replygraph.models.transcript import Transcript, transcribe
from replygraph.runtime import on_all_cores
from replygraph.text.overlap import Sparse
from replygraph.text.tokenize import Vocabulary, is_english

_PARTNER_MESSAGES = 5
_BITS = 30
_TOO_FAR = (1 << _BITS) - 1


NEIGHBOURS = ("own_previous", "own_next", "previous", "next")
Inputs = dict[str, NDArray[Any]]


# So that results stay put, a long channel is scored in steps of this many rows, each with a margin
# after it. The encoder's batches end where the features of that margin stop looking.
STEP, MARGIN_AFTER = 144, 16
_MOST_PADDING = 24  # subwords; they cost about as much as one more batch


Network = Callable[[Inputs], Floats]


def choose_candidates(
    transcript: Transcript,
    rows: Indices,
    known_parents: Indices,
    *,
    count: int,
    recent: int,
    opener: bool = False,
) -> Indices:
    """Shape (rows, count): the message itself, then earlier ones, the nearest first, then NEVER.

    The `recent` latest messages are always in. The other places go to older messages that the
    author has a tie to, and what is left to the next most recent. With `opener`, the last place
    goes to the channel's first message, however far back it is.
    """
    depth = (rows - transcript.first[rows])[:, None]
    ties = [
        (transcript.spoke, transcript.authors[rows]),
        (transcript.spoke, _partners(transcript, rows)),
        (transcript.addressed, transcript.authors[rows]),
    ]
    # Each of these is a distance and its priority, where less is better.
    wanted = [(np.arange(count), np.arange(count))]
    ranks = np.arange(1, _PARTNER_MESSAGES + 1)
    for events, keys in ties:
        found = events.before(keys[:, None], rows[:, None], ranks)
        wanted.append((np.where(found == NEVER, _TOO_FAR, rows[:, None] - found), recent + ranks))
    given = np.where(known_parents == NEVER, _TOO_FAR, rows - known_parents)[:, None]
    wanted.append((np.where(given < 0, _TOO_FAR, given), np.array(1)))
    if opener:
        # The furthest message in reach keeps the place of an opener that lies beyond it.
        wanted.append((np.minimum(depth, LOOK_BACK), np.array(0)))
    chosen = _best_distances(wanted, np.minimum(depth, LOOK_BACK), count)
    if opener:
        chosen = np.where(chosen == LOOK_BACK, np.maximum(depth, LOOK_BACK), chosen)
    return np.where(chosen == _TOO_FAR, NEVER, rows[:, None] - chosen)


def _best_distances(wanted: list[tuple[Indices, Indices]], reach: Indices, count: int) -> Indices:
    """In rising order, and then _TOO_FAR. Of two with one priority, the nearer is the better."""
    zeros = np.zeros_like(reach)
    codes = np.concatenate([zeros + (far << _BITS | priority) for far, priority in wanted], axis=1)
    codes.sort(axis=1)
    distances, priorities = codes >> _BITS, codes & _TOO_FAR
    usable = distances <= reach
    usable[:, 1:] &= distances[:, 1:] != distances[:, :-1]
    order = np.where(usable, priorities << _BITS | distances, _TOO_FAR << _BITS | _TOO_FAR)
    order.sort(axis=1)
    return np.sort(order[:, :count] & _TOO_FAR, axis=1)


def _partners(transcript: Transcript, rows: Indices) -> Indices:
    """Whom each message addresses, or else whom its author addressed last."""
    latest = transcript.named.before(transcript.authors[rows], rows + 1)
    return np.where(latest == NEVER, NEVER, transcript.addressees[latest])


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
class Embeddings:
    """What the messages mean to the sentence encoder and to the token table, where used."""

    meaning: Floats | None
    tokens: Floats | None

    def of(self, rows: Indices) -> "Embeddings":
        return Embeddings(
            *(None if each is None else each[rows] for each in (self.meaning, self.tokens))
        )

    @classmethod
    def joined(cls, parts: Sequence["Embeddings"]) -> "Embeddings":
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


class Featurized:
    """A transcript in a network's terms. Each message is described once, for all its windows.

    `sense` is asked for as late as can be, so that an encoder may run beside the other work.
    """

    def __init__(
        self,
        transcript: Transcript,
        spec: FeatureSpec,
        vocabulary: Vocabulary,
        sense: Callable[[], Embeddings],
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
    def sense(self) -> Embeddings:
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


def against_channel(gists: Floats, sample: Sample) -> Floats:
    """Less what a channel's messages share, such as their language. A few are no sample of that."""
    totals = np.zeros((len(gists) + 1, gists.shape[1]))
    gists.cumsum(axis=0, dtype=np.float64, out=totals[1:])
    start, stop = sample
    common = ((totals[stop] - totals[start]) / (stop - start + 20)[:, None]).astype(np.float32)
    return unit_length((gists - common) * gists.any(axis=1, keepdims=True))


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


@dataclass(frozen=True)
class Featurizer:
    """`live` describes each message as it stands when it arrives, with nothing after it."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encoder: Encoder | None
    table: TokenTable | None
    live: bool = False

    def transcribe(self, *channels: Sequence[Message]) -> Transcript:
        any_script, stays_put = self.spec.any_script, self.spec.stays_put
        return transcribe(*channels, any_script=any_script, live=self.live, stays_put=stays_put)

    def describe(self, transcript: Transcript, sense: Embeddings | None = None) -> Featurized:
        """`sense` spares the work where these texts have been described before."""
        found = sense or self.sense(transcript)
        return Featurized(transcript, self.spec, self.vocabulary, lambda: found)

    def sense(self, transcript: Transcript) -> Embeddings:
        texts = transcript.encoder_texts()
        parts: list[Callable[[], Floats | None]] = [
            lambda: self._meanings(transcript, texts),
            lambda: self.table.encode(texts) if self.table else None,
        ]
        return Embeddings(*on_all_cores(call, parts) if self.encoder else map(call, parts))

    def _meanings(self, transcript: Transcript, texts: Sequence[str]) -> Floats | None:
        if not self.encoder:
            return None
        meaning = np.zeros((len(texts), self.encoder.width), np.float32)
        # Each channel by itself, so that its links do not depend on those beside it.
        for channel in transcript.channels:
            words, own = transcript.words[channel], texts[channel]
            if self.spec.stays_put:
                stops = range(STEP + MARGIN_AFTER + LOOK_AHEAD, len(own), STEP)
                groups = [
                    range(start, stop)
                    for start, stop in pairwise([0, *stops, len(own)])
                    if self.encodes(words[max(start - LOOK_BACK, 0) : stop])
                ]
                meaning[channel] = self.encoder.encode(own, groups, _MOST_PADDING)
            elif self.encodes(words):
                meaning[channel] = self.encoder.encode(own)
        return meaning

    def encodes(self, words: Sequence[Sequence[str]]) -> bool:
        """To an English encoder all other texts are alike, which would merge threads."""
        return not self.spec.encodes_only_english or is_english(words)


def allowed_candidates(
    rows: Indices, candidates: Indices, known_parents: Indices, known_threads: Indices
) -> NDArray[np.bool_]:
    """Rule out what contradicts the input. So known links shape the threads that others see."""
    own, theirs = known_threads[rows, None], known_threads[candidates]
    allowed = (candidates != NEVER) & ((own == NEVER) | (theirs == NEVER) | (own == theirs))
    continues = ((own != NEVER) & (own == theirs) & allowed)[:, 1:].any(axis=1)
    allowed[continues] &= (own == theirs)[continues]
    allowed[continues, 0] = False
    linked = known_parents != NEVER
    allowed[linked] = (candidates == known_parents[:, None])[linked]
    allowed[:, 0] |= ~allowed.any(axis=1)
    return np.asarray(allowed)
