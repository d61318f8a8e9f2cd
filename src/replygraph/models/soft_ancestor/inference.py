"""Loading a soft-ancestor model, and running it over blocks, window by window."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import EncoderSpec, TokenTable, open_in_background
from replygraph.models.base import SHORT_CHANNEL, Block, Model, Scores, StreamingScorer
from replygraph.models.folder import CONFIG, NETWORK, TOKENIZER, VOCABULARY, ModelFolder
from replygraph.models.soft_ancestor import LIVE_NETWORK, TOKEN_TABLE
from replygraph.models.soft_ancestor.featurizer import (
    MARGIN_AFTER,
    STEP,
    FeatureSpec,
    Featurized,
    Featurizer,
    Inputs,
    Network,
    allowed_candidates,
    available_features,
)
from replygraph.models.soft_ancestor.streaming import SoftAncestorStreamingScorer
from replygraph.models.transcript import Transcript
from replygraph.runtime import in_background, on_all_cores
from replygraph.text.tokenize import Vocabulary

LiveParts = tuple[Featurizer, Network]


LIVE_TEMPERATURE = "live_temperature"


class _Shape(NamedTuple):
    """The margins give the targets at a window's edges the threads before, and replies after."""

    targets: int
    before: int
    after: int
    at_once: int  # windows whose features are made together


# The network's cost is cubic in a window's rows, which matters only where there is no encoder.
_NARROW = _Shape(STEP // 2, 20, 4, at_once=2)
_WIDE = _Shape(STEP, 48, MARGIN_AFTER, at_once=1)
_WIDE_UNLESS_STAYING_PUT = _WIDE._replace(targets=176)


class _Window(NamedTuple):
    """Ranges of a transcript's rows."""

    rows: range
    targets: range


class SoftAncestorModel(Model):
    """`open_live` gives what a stream uses in the place of the describer and the network."""

    def __init__(
        self,
        name: str,
        describer: Featurizer,
        network: Network,
        open_live: Callable[[], LiveParts] | None = None,
    ) -> None:
        self.name = name
        self.describer = describer
        self.network = network
        self._open_live = open_live or (lambda: (describer, network))

    def streaming_scorer(self) -> StreamingScorer:
        return SoftAncestorStreamingScorer(self, *self._open_live())

    def score(self, block: Block) -> Scores:
        return self.score_all([block])[0]

    def score_all(self, blocks: Sequence[Block]) -> list[Scores]:
        transcript = self.describer.transcribe(*(block.messages for block in blocks))
        sizes = [len(block.messages) for block in blocks]
        starts = np.cumsum(sizes) - sizes
        offsets = np.repeat(starts, sizes)
        parents = np.concatenate([block.known_parents for block in blocks])
        parents = np.where(parents == NEVER, NEVER, parents + offsets)
        score = partial(
            self._score_windows,
            self.describer.describe(transcript),
            transcript.rows_of(parents[transcript.lines]),
            np.concatenate([block.known_threads for block in blocks])[transcript.lines],
        )
        targets = [transcript.rows_of(b.targets + at) for b, at in zip(blocks, starts, strict=True)]
        stays_put = self.describer.spec.stays_put
        wide = _WIDE if stays_put else _WIDE_UNLESS_STAYING_PUT
        shape = wide if self.describer.encoder else _NARROW
        windows = list(_windows(transcript, targets, shape, stays_put=stays_put))
        groups = [windows[at : at + shape.at_once] for at in range(0, len(windows), shape.at_once)]
        candidates = np.empty((len(transcript), self.describer.spec.candidates), np.int64)
        probabilities = np.empty(candidates.shape, np.float32)
        for found in on_all_cores(score, groups):
            for rows, scores in found:
                candidates[rows], probabilities[rows] = scores.candidates, scores.probabilities
        own_lines = np.append(transcript.lines - offsets[transcript.lines], NEVER)
        return [Scores(own_lines[candidates[rows]], probabilities[rows]) for rows in targets]

    def _score_windows(
        self,
        description: Featurized,
        known_parents: Indices,
        known_threads: Indices,
        windows: Sequence[_Window],
    ) -> list[tuple[slice, Scores]]:
        first = windows[0].rows.start
        rows = np.arange(first, windows[-1].rows.stop)
        candidates = description.candidates(rows, known_parents[rows])
        allowed = allowed_candidates(rows, candidates, known_parents[rows], known_threads)
        listed = np.where(allowed, candidates, NEVER)
        cuts = [_within(window.rows, first) for window in windows]
        found = map(self.network, description.windows(rows, candidates, allowed, cuts))
        return [
            (_within(own, 0), Scores(listed[_within(own, first)], each[_within(own, around.start)]))
            for (around, own), each in zip(windows, found, strict=True)
        ]


def _within(rows: range, first: int) -> slice:
    return slice(rows.start - first, rows.stop - first)


def _windows(
    transcript: Transcript, targets: Sequence[Indices], shape: _Shape, *, stays_put: bool
) -> Iterator[_Window]:
    """Short channels stay whole, and share a window as far as it has room."""
    shared = range(0)
    for channel, own in zip(transcript.channels, targets, strict=True):
        is_short = channel.stop - channel.start <= SHORT_CHANNEL
        if shared and (not is_short or channel.stop - shared.start > _NARROW.targets):
            yield _Window(shared, shared)
            shared = range(0)
        if is_short:
            shared = range(shared.start if shared else channel.start, channel.stop)
            continue
        first, length = int(own[0]), int(own[-1] - own[0]) + 1
        if stays_put:  # at fixed rows, wherever the channel ends
            grid = range(channel.start, first + length, shape.targets)
            edges = [first, *(row for row in grid if row > first), first + length]
        else:
            count = math.ceil(length / shape.targets)
            edges = [first + length * at // count for at in range(count + 1)]
        for start, stop in pairwise(edges):
            margins = start - shape.before, stop + shape.after
            rows = range(max(margins[0], channel.start), min(margins[1], channel.stop))
            yield _Window(rows, range(start, stop))
    if shared:
        yield _Window(shared, shared)


def load(name: str, folder: ModelFolder) -> Model:
    network = in_background(stored_network, folder, NETWORK, stored_temperature(folder))
    describer = stored_describer(folder)
    open_live = cache(partial(_live_parts, folder, describer, network.result()))
    return SoftAncestorModel(name, describer, network.result(), open_live)


def _live_parts(folder: ModelFolder, describer: Featurizer, network: Network) -> LiveParts:
    """A folder with no live network streams with its other one."""
    if LIVE_NETWORK not in folder.config.files:
        return describer, network
    temperature = stored_temperature(folder, LIVE_TEMPERATURE)
    return replace(describer, live=True), stored_network(folder, LIVE_NETWORK, temperature)


def stored_network(folder: ModelFolder, file: str, temperature: float) -> Network:
    spec, _ = stored_specs(folder)
    session = folder.session(file)
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    expected = [[len(spec.message_features)], [spec.candidates, len(spec.pair_features)]]
    if [shapes.get("message_features"), shapes.get("pair_features")] != expected:
        raise folder.damaged(CONFIG, f"its features are not those that {file} reads")

    def run(inputs: Inputs) -> Floats:
        return np.asarray(session.run(None, {key: inputs[key] for key in shapes})[0])

    return tempered(run, temperature)


def stored_describer(folder: ModelFolder) -> Featurizer:
    spec, encoder = stored_specs(folder)
    opening = open_in_background(encoder) if encoder else None
    has_table = TOKEN_TABLE in folder.config.files
    available = available_features(with_meaning=encoder is not None, with_tokens=has_table)
    for wanted, known in zip((spec.message_features, spec.pair_features), available, strict=True):
        folder.require_features(wanted, known)
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    table = stored_table(folder)
    return Featurizer(spec, vocabulary, opening.result() if opening else None, table)


def stored_temperature(folder: ModelFolder, key: str = "temperature") -> float:
    with folder.parsing():
        temperature = float(folder.config.features.get(key, 1))
        if not 0.1 <= temperature <= 10:
            raise ValueError("its temperature is out of range")
        return temperature


def stored_table(folder: ModelFolder) -> TokenTable | None:
    if TOKEN_TABLE not in folder.config.files:
        return None
    return TokenTable(folder.read(TOKENIZER), folder.read(TOKEN_TABLE))


def stored_specs(folder: ModelFolder) -> tuple[FeatureSpec, EncoderSpec | None]:
    features, encoder = folder.config.features, folder.config.encoder
    with folder.parsing():
        spec = FeatureSpec(
            message_features=tuple(map(str, features["message_features"])),
            pair_features=tuple(map(str, features["pair_features"])),
            candidates=int(features["candidates"]),
            recent_candidates=int(features["recent_candidates"]),
            opener_is_candidate=bool(features.get("opener_is_candidate")),
            any_script=bool(features.get("any_script")),
            encodes_only_english=bool(features.get("encodes_only_english")),
            stays_put=bool(features.get("stays_put")),
        )
        return spec, EncoderSpec(**encoder) if encoder else None


def tempered(network: Network, temperature: float) -> Network:
    """A temperature above 1 tempers a network that is surer than it should be."""

    def run(inputs: Inputs) -> Floats:
        weights = network(inputs) ** np.float32(1 / temperature)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    return network if temperature == 1 else run
