"""From messages to the arrays that the network reads: candidates, features and embeddings.

A `Featurizer` turns messages into a `Transcript`, and that into a `Featurized`, which gives the
network's inputs for any window of its rows. The features themselves are in `features`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, pairwise
from operator import call
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices, Sample
from replygraph.encoders import Encoder, TokenTable, unit_length
from replygraph.messages import Message
from replygraph.models.base import LIVE_CONTEXT, LOOK_AHEAD, LOOK_BACK
from replygraph.models.soft_ancestor.features import (
    Pace,
    Pairs,
    message_features,
    pair_features,
    similarity_features,
)
from replygraph.models.transcript import OVERLAPS, Transcript, transcribe
from replygraph.runtime import on_all_cores
from replygraph.text.overlap import Bags
from replygraph.text.tokenize import Vocabulary, is_english

NEIGHBOURS = ("own_previous", "own_next", "previous", "next")  # the columns of that input

# So that results stay put, a long channel is scored in steps of this many rows, each with a margin
# after it. The encoder's batches end where the features of that margin stop looking.
STEP, MARGIN_AFTER = 144, 16
_MOST_PADDING = 24  # subwords; they cost about as much as one more batch

_TIED_MESSAGES = 5  # of each kind of tie, this many latest messages may be candidates
_LIKENESS_DECAY = 0.2  # a message e times as far back must have a cosine this much higher
# A candidate's distance and its priority are sorted as one integer, with this many bits for each.
_BITS = 30
_TOO_FAR = (1 << _BITS) - 1

Inputs = dict[str, NDArray[Any]]  # by their names in the ONNX graph
Network = Callable[[Inputs], Floats]  # gives probabilities of shape (rows, candidates)


@dataclass(frozen=True, kw_only=True)
class FeatureSpec:
    """The columns that a trained network expects, in order, and how its candidates are chosen.

    The defaults are those of a folder that does not state them.
    """

    message_features: tuple[str, ...]
    pair_features: tuple[str, ...]
    candidates: int
    recent_candidates: int
    similar_candidates: int = 0
    opener_is_candidate: bool = False
    any_script: bool = False
    encodes_only_english: bool = False
    stays_put: bool = False  # no result rests on what is written much later; see `Transcript`
    live_rows: int = 12  # a stream's window: the latest messages, whose threads are worked out anew
    live_context: int = LIVE_CONTEXT  # the messages before the latest that its features see

    def __post_init__(self) -> None:
        in_order = 0 < self.recent_candidates < self.candidates <= LOOK_BACK
        if not in_order or not 0 <= self.similar_candidates <= LOOK_BACK:
            raise ValueError("its numbers of candidates are out of range")
        if not 0 < self.live_rows <= self.live_context <= LIVE_CONTEXT:
            raise ValueError("its live_rows or live_context is out of range")

    @cached_property
    def overlaps(self) -> list[str]:
        """The kinds that the network reads, so that no others are worked out."""
        wanted = " ".join(["", "words", *self.pair_features])
        return [kind for kind in OVERLAPS if f" {kind}" in wanted]


@dataclass(frozen=True)
class Embeddings:
    """Of each message, from the sentence encoder and the token table, if the model has them."""

    sentence: Floats | None  # (messages, width)
    tokens: Floats | None  # (messages, 2, width); see `TokenTable.encode`

    def of(self, rows: Indices) -> "Embeddings":
        return Embeddings(
            sentence=None if self.sentence is None else self.sentence[rows],
            tokens=None if self.tokens is None else self.tokens[rows],
        )

    @classmethod
    def joined(cls, parts: Sequence["Embeddings"]) -> "Embeddings":
        sentence = [part.sentence for part in parts if part.sentence is not None]
        tokens = [part.tokens for part in parts if part.tokens is not None]
        return cls(
            sentence=np.concatenate(sentence) if sentence else None,
            tokens=np.concatenate(tokens) if tokens else None,
        )


@dataclass(frozen=True)
class Featurizer:
    """All of a model but its network. A `live` one sees nothing that comes after a message."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encoder: Encoder | None
    table: TokenTable | None
    live: bool = False

    def transcribe(self, *channels: Sequence[Message]) -> Transcript:
        any_script, stays_put = self.spec.any_script, self.spec.stays_put
        return transcribe(*channels, any_script=any_script, live=self.live, stays_put=stays_put)

    def featurize(
        self, transcript: Transcript, embeddings: Embeddings | None = None
    ) -> "Featurized":
        """`embeddings` spare the encoding, where the same texts have been featurized before."""
        found = embeddings or self._embed(transcript)
        return Featurized(transcript, self.spec, self.vocabulary, lambda: found)

    def encodes(self, words: Sequence[Sequence[str]]) -> bool:
        """Whether the sentence encoder should read messages with these words.

        To an English encoder all other texts are alike, which would merge threads.
        """
        return not self.spec.encodes_only_english or is_english(words)

    def _embed(self, transcript: Transcript) -> Embeddings:
        texts = [text.for_encoder for text in transcript.texts]

        def from_table() -> Floats | None:
            return self.table.encode(texts) if self.table else None

        if not self.encoder:
            return Embeddings(None, from_table())
        from_encoder = partial(self._sentence_embeddings, self.encoder, transcript, texts)
        both: list[Callable[[], Floats | None]] = [from_encoder, from_table]
        return Embeddings(*on_all_cores(call, both))

    def _sentence_embeddings(
        self, encoder: Encoder, transcript: Transcript, texts: Sequence[str]
    ) -> Floats:
        embeddings = np.zeros((len(texts), encoder.width), np.float32)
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
                embeddings[channel] = encoder.encode(own, groups, _MOST_PADDING)
            elif self.encodes(words):
                embeddings[channel] = encoder.encode(own)
        return embeddings


class Featurized:
    """A transcript in a network's terms. Each message is featurized once, for all its windows.

    `get_embeddings` is called as late as can be, so that an encoder may run beside the other work.
    A stream, which keeps them, also passes each text's `bags` and `word_ids`.
    """

    def __init__(
        self,
        transcript: Transcript,
        spec: FeatureSpec,
        vocabulary: Vocabulary,
        get_embeddings: Callable[[], Embeddings],
        bags: Sequence[Bags] = (),
        word_ids: Indices | None = None,
    ) -> None:
        self.transcript = transcript
        self._word_ids = vocabulary.encode(transcript.words) if word_ids is None else word_ids
        self._spec, self._get_embeddings = spec, get_embeddings
        self._overlap = transcript.overlap_vectors(vocabulary, spec.overlaps, bags)
        self._pace = Pace(transcript)
        features = dict(message_features(transcript, self._pace))
        columns = np.concatenate(
            list(map(features.__getitem__, spec.message_features)), dtype=np.float32
        )
        self._message_features = columns.reshape(len(spec.message_features), -1).T.copy()
        rows = transcript.rows
        neighbours = {
            "own_previous": transcript.own_previous,
            "own_next": transcript.own_next,
            "previous": np.where(rows > transcript.first, rows - 1, NEVER),
            "next": np.where(rows < transcript.last, rows + 1, NEVER),
        }
        self._neighbours = np.array([neighbours[name] for name in NEIGHBOURS]).T

    @cached_property
    def embeddings(self) -> Embeddings:
        return self._get_embeddings()

    @cached_property
    def _dense_vectors(self) -> dict[str, Floats]:
        return _dense_vectors(self.embeddings, self.transcript.sample)

    def candidates(self, rows: Indices, known_parents: Indices) -> Indices:
        """See `choose_candidates`."""
        return choose_candidates(
            self.transcript,
            rows,
            known_parents,
            count=self._spec.candidates,
            recent=self._spec.recent_candidates,
            opener=self._spec.opener_is_candidate,
            similar=self._most_similar(rows),
        )

    def _most_similar(self, rows: Indices) -> Indices | None:
        """Beyond the recent messages, those most like each row in meaning, the best first."""
        spec = self._spec
        if not spec.similar_candidates or self.embeddings.tokens is None:
            return None
        earlier = np.arange(max(rows[0] - LOOK_BACK, 0), rows[-1] + 1)
        vectors = self._dense_vectors["gist"]
        likeness = vectors[rows] @ vectors[earlier].T
        distances = rows[:, None] - earlier
        reach = np.minimum(rows - self.transcript.first[rows], LOOK_BACK - 1)[:, None]
        likeness -= _LIKENESS_DECAY * np.log(np.maximum(distances, 1), dtype=np.float32)
        likeness[(distances <= spec.recent_candidates) | (distances > reach)] = -np.inf
        found = np.empty((len(rows), spec.similar_candidates), np.int64)
        each = np.arange(len(rows))
        for column in found.T:
            best = likeness.argmax(axis=1)
            column[:] = np.where(likeness[each, best] > -np.inf, earlier[best], NEVER)
            likeness[each, best] = -np.inf
        return found

    def inputs(self, rows: Indices, candidates: Indices, allowed: NDArray[np.bool_]) -> Inputs:
        """The network's inputs for these consecutive rows, as one window."""
        return next(self.windows(rows, candidates, allowed, [slice(None)]))

    def windows(
        self, rows: Indices, candidates: Indices, allowed: NDArray[np.bool_], cuts: Iterable[slice]
    ) -> Iterator[Inputs]:
        """The network's inputs for each cut of the rows. Cuts that overlap share the work."""
        pairs = Pairs(self.transcript, rows, candidates)
        overlap = pairs.similarities(self._overlap)
        features = dict(pair_features(pairs, self._pace))
        features.update(
            similarity_features(pairs, overlap | pairs.similarities(self._dense_vectors))
        )
        stacked = _stacked(features, self._spec.pair_features, candidates.shape)
        for cut in cuts:
            own = pairs.candidate[cut]
            # The nodes are the rows, then the older messages that they can reach.
            nodes = np.concatenate([rows[cut], _distinct(own[own < rows[cut][0]])])
            yield self._node_inputs(nodes, rows[cut], own) | {
                "words": self._word_ids[nodes],
                "word_overlap": overlap["words"].take(pairs.cells(rows[cut, None], rows[cut])),
                "allowed": allowed[cut],
                "pair_features": stacked[cut],
            }

    def _node_inputs(self, nodes: Indices, rows: Indices, candidates: Indices) -> Inputs:
        # An absent message, and NEVER, map to the place after the last node.
        place = np.full(len(self.transcript) + 1, len(nodes))
        place[nodes] = np.arange(len(nodes))
        inputs = {
            "nodes": nodes,  # no network reads it; a matcher's readings are looked up by it
            "message_features": self._message_features[nodes],
            "neighbours": place[self._neighbours[nodes]],
            "authors": self.transcript.authors[nodes],
            "addressees": self.transcript.addressees[rows],
            "candidates": place[candidates],
        }
        if self.embeddings.sentence is not None:
            inputs["meaning"] = self.embeddings.sentence[nodes]
        if self.embeddings.tokens is not None:
            inputs["tokens"] = self.embeddings.tokens[nodes]
            inputs["gist"] = self._dense_vectors["gist"][rows]
        return inputs


def available_features(
    *, with_encoder: bool, with_table: bool, overlaps: Sequence[str] = OVERLAPS
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of all message features, and of all pair features, from featurizing one message."""
    transcript = transcribe([Message(text="")])
    embeddings = Embeddings(
        sentence=np.zeros((1, 1), np.float32) if with_encoder else None,
        tokens=np.zeros((1, 2, 1), np.float32) if with_table else None,
    )
    pairs = Pairs(transcript, transcript.rows, transcript.rows[:, None])
    pace = Pace(transcript)
    similarities = pairs.similarities(transcript.overlap_vectors(Vocabulary([]), overlaps))
    similarities |= pairs.similarities(_dense_vectors(embeddings, transcript.sample))
    of_messages = message_features(transcript, pace)
    of_pairs = chain(pair_features(pairs, pace), similarity_features(pairs, similarities))
    return tuple(name for name, _ in of_messages), tuple(name for name, _ in of_pairs)


def _dense_vectors(embeddings: Embeddings, sample: Sample) -> dict[str, Floats]:
    """The embeddings that messages are compared by. Each key begins its features' stored names."""
    vectors = {}
    if embeddings.sentence is not None:
        vectors["meaning"] = embeddings.sentence
    if embeddings.tokens is not None:
        vectors["gist"] = centred_on_channel(embeddings.tokens[:, 0], sample)
    return vectors


def centred_on_channel(embeddings: Floats, sample: Sample) -> Floats:
    """At unit length, less what a channel's messages share, such as their language."""
    if sample.is_whole:
        sums, counts = embeddings.sum(axis=0, dtype=np.float64), sample.stop[:1]
    else:
        totals = np.zeros((len(embeddings) + 1, embeddings.shape[1]))
        embeddings.cumsum(axis=0, dtype=np.float64, out=totals[1:])
        sums, counts = totals[sample.stop] - totals[sample.start], sample.stop - sample.start
    # The mean of a few messages says little, so it is shrunk.
    common = (sums / (counts[:, None] + 20)).astype(np.float32)
    return unit_length((embeddings - common) * embeddings.any(axis=1, keepdims=True))


def _distinct(rows: Indices) -> Indices:
    return np.flatnonzero(np.bincount(rows.ravel()))


def _stacked(
    features: Mapping[str, NDArray[Any]], names: Sequence[str], shape: tuple[int, ...]
) -> Floats:
    """The named features as the columns of one array, of shape (*shape, names)."""
    columns = np.empty((len(names), *shape), np.float32)
    for column, name in zip(columns, names, strict=True):
        column[...] = features[name]
    return columns.reshape(len(names), -1).T.copy().reshape(*shape, len(names))


# Candidates


def choose_candidates(
    transcript: Transcript,
    rows: Indices,
    known_parents: Indices,
    *,
    count: int,
    recent: int,
    opener: bool = False,
    similar: Indices | None = None,
) -> Indices:
    """Shape (rows, count): the message itself, then earlier ones, the nearest first, then NEVER.

    The `recent` latest messages are always in. The other places go to older messages that the
    author has a tie to, or that are `similar`, and what is left to the next most recent. With
    `opener`, the last place goes to the channel's first message, however far back it is.
    """
    depth = (rows - transcript.first[rows])[:, None]
    authors = transcript.authors[rows]
    # An author's partner is whom this message addresses, or else whom they addressed last.
    latest_naming = transcript.named.before(authors, rows + 1)
    partners = np.where(latest_naming == NEVER, NEVER, transcript.addressees[latest_naming])
    # The latest messages by the author, by the partner, and to the author.
    ranks, column = np.arange(1, _TIED_MESSAGES + 1), rows[:, None]
    writers = np.array([authors, partners])[..., None]
    ranked = [
        *transcript.spoke.before(writers, column, ranks),
        transcript.addressed.before(authors[:, None], column, ranks),
    ]
    ranked += [] if similar is None else [similar]
    found = np.concatenate([*ranked, known_parents[:, None]], axis=1)
    # Each distance has a priority, where less is better.
    priorities = [recent + 1 + rank for each in ranked for rank in range(each.shape[1])]
    priorities += [1, *range(count)] + [0] * opener
    reach = np.minimum(depth, LOOK_BACK)
    distances = [
        np.where((found == NEVER) | (found > column), _TOO_FAR, column - found),
        np.arange(count)[None].repeat(len(rows), axis=0),
    ]
    if opener:  # the furthest message in reach keeps the place of one that lies beyond it
        distances.append(reach)
    chosen = _best_distances(np.concatenate(distances, axis=1), np.array(priorities), reach, count)
    if opener:
        chosen = np.where(chosen == LOOK_BACK, np.maximum(depth, LOOK_BACK), chosen)
    return np.where(chosen == _TOO_FAR, NEVER, column - chosen)


def _best_distances(distances: Indices, priorities: Indices, reach: Indices, count: int) -> Indices:
    """Each row's `count` best distinct distances within reach, in rising order, then _TOO_FAR.

    Of two with one priority, the nearer is the better.
    """
    codes = distances << _BITS | priorities
    codes.sort(axis=1)
    distances, priorities = codes >> _BITS, codes & _TOO_FAR
    usable = distances <= reach
    usable[:, 1:] &= distances[:, 1:] != distances[:, :-1]
    order = np.where(usable, priorities << _BITS | distances, _TOO_FAR << _BITS | _TOO_FAR)
    order.sort(axis=1)
    return np.sort(order[:, :count] & _TOO_FAR, axis=1)


def allowed_candidates(
    rows: Indices, candidates: Indices, known_parents: Indices, known_threads: Indices
) -> NDArray[np.bool_]:
    """Which candidates do not contradict the input. So known links shape the threads of others."""
    own = known_threads[rows, None]
    if max(own.max(initial=NEVER), known_parents.max(initial=NEVER)) == NEVER:
        return np.asarray(candidates != NEVER)
    theirs = known_threads[candidates]
    allowed = (candidates != NEVER) & ((own == NEVER) | (theirs == NEVER) | (own == theirs))
    # A message whose known thread is in reach must answer one of that thread.
    continues = ((own != NEVER) & (own == theirs) & allowed)[:, 1:].any(axis=1)
    allowed[continues] &= (own == theirs)[continues]
    allowed[continues, 0] = False
    linked = known_parents != NEVER
    allowed[linked] = (candidates == known_parents[:, None])[linked]
    allowed[:, 0] |= ~allowed.any(axis=1)  # with nothing else left, it starts a thread
    return np.asarray(allowed)
