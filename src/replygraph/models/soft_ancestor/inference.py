"""Loading a soft-ancestor model, and running it over blocks, window by window."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import NamedTuple

import msgspec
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

LIVE_TEMPERATURE = "live_temperature"  # a key of the config's `features`


class _Layout(NamedTuple):
    """How a long channel is cut into windows, in rows.

    The margins show the targets at a window's edges the threads before, and the replies after.
    """

    targets: int
    before: int
    after: int
    at_once: int  # windows whose features are made together


# The network's cost is cubic in a window's rows, which matters only where there is no encoder.
_NARROW = _Layout(STEP // 2, 20, 4, at_once=2)
_WIDE = _Layout(STEP, 48, MARGIN_AFTER, at_once=1)
_WIDE_UNLESS_STAYING_PUT = _WIDE._replace(targets=176)


class _Window(NamedTuple):
    """Ranges of a transcript's rows."""

    rows: range
    targets: range


class SoftAncestorModel(Model):
    """`open_live` gives the featurizer and the network of a stream, if it has its own."""

    def __init__(
        self,
        name: str,
        featurizer: Featurizer,
        network: Network,
        open_live: Callable[[], tuple[Featurizer, Network]] | None = None,
    ) -> None:
        self.name = name
        self.featurizer = featurizer
        self.network = network
        self._open_live = open_live or (lambda: (featurizer, network))

    def streaming_scorer(self) -> StreamingScorer:
        return SoftAncestorStreamingScorer(self, *self._open_live())

    def score(self, block: Block) -> Scores:
        return self.score_all([block])[0]

    def score_all(self, blocks: Sequence[Block]) -> list[Scores]:
        # The blocks stand one after another in one transcript, so their positions shift.
        transcript = self.featurizer.transcribe(*(block.messages for block in blocks))
        sizes = [len(block.messages) for block in blocks]
        starts = np.cumsum(sizes) - sizes
        offsets = np.repeat(starts, sizes)
        parents = np.concatenate([block.known_parents for block in blocks])
        parents = np.where(parents == NEVER, NEVER, parents + offsets)
        known_parents = transcript.rows_of(parents[transcript.lines])
        known_threads = np.concatenate([block.known_threads for block in blocks])[transcript.lines]
        targets = [transcript.rows_of(b.targets + at) for b, at in zip(blocks, starts, strict=True)]

        featurized = self.featurizer.featurize(transcript)
        score = partial(self._score_windows, featurized, known_parents, known_threads)
        candidates = np.empty((len(transcript), self.featurizer.spec.candidates), np.int64)
        probabilities = np.empty(candidates.shape, np.float32)
        for found in on_all_cores(score, self._window_groups(transcript, targets)):
            for rows, scores in found:
                candidates[rows], probabilities[rows] = scores.candidates, scores.probabilities
        positions = np.append(transcript.lines - offsets[transcript.lines], NEVER)
        return [Scores(positions[candidates[rows]], probabilities[rows]) for rows in targets]

    def _window_groups(
        self, transcript: Transcript, targets: Sequence[Indices]
    ) -> list[list[_Window]]:
        stays_put = self.featurizer.spec.stays_put
        layout = _NARROW
        if self.featurizer.encoder:
            layout = _WIDE if stays_put else _WIDE_UNLESS_STAYING_PUT
        windows = list(_windows(transcript, targets, layout, stays_put=stays_put))
        return [windows[at : at + layout.at_once] for at in range(0, len(windows), layout.at_once)]

    def _score_windows(
        self,
        featurized: Featurized,
        known_parents: Indices,
        known_threads: Indices,
        windows: Sequence[_Window],
    ) -> list[tuple[slice, Scores]]:
        """The rows and the scores of each window's targets."""
        first = windows[0].rows.start
        rows = np.arange(first, windows[-1].rows.stop)
        candidates = featurized.candidates(rows, known_parents[rows])
        allowed = allowed_candidates(rows, candidates, known_parents[rows], known_threads)
        listed = np.where(allowed, candidates, NEVER)
        cuts = [_within(window.rows, first) for window in windows]
        all_inputs = featurized.windows(rows, candidates, allowed, cuts)
        results = []
        for window, inputs in zip(windows, all_inputs, strict=True):
            probabilities = self.network(inputs)[_within(window.targets, window.rows.start)]
            scores = Scores(listed[_within(window.targets, first)], probabilities)
            results.append((_within(window.targets, 0), scores))
        return results


def _within(rows: range, first: int) -> slice:
    """These rows, in an array that begins at the row `first`."""
    return slice(rows.start - first, rows.stop - first)


def _windows(
    transcript: Transcript, targets: Sequence[Indices], layout: _Layout, *, stays_put: bool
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
            grid = range(channel.start, first + length, layout.targets)
            edges = [first, *(row for row in grid if row > first), first + length]
        else:
            count = math.ceil(length / layout.targets)
            edges = [first + length * at // count for at in range(count + 1)]
        for start, stop in pairwise(edges):
            first_row = max(start - layout.before, channel.start)
            stop_row = min(stop + layout.after, channel.stop)
            yield _Window(range(first_row, stop_row), range(start, stop))
    if shared:
        yield _Window(shared, shared)


def tempered(network: Network, temperature: float) -> Network:
    """The network with temperature scaling. Above 1, that makes it less sure."""

    def run(inputs: Inputs) -> Floats:
        weights = network(inputs) ** np.float32(1 / temperature)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    return network if temperature == 1 else run


# Loading a folder


def load(name: str, folder: ModelFolder) -> Model:
    opening = in_background(_load_network, folder, NETWORK, stored_temperature(folder))
    featurizer = load_featurizer(folder)
    network = opening.result()

    @cache
    def open_live() -> tuple[Featurizer, Network]:
        if LIVE_NETWORK not in folder.config.files:  # it streams with the network that it has
            return featurizer, network
        temperature = stored_temperature(folder, LIVE_TEMPERATURE)
        return replace(featurizer, live=True), _load_network(folder, LIVE_NETWORK, temperature)

    return SoftAncestorModel(name, featurizer, network, open_live)


def load_featurizer(folder: ModelFolder) -> Featurizer:
    spec = _feature_spec(folder)
    with folder.parsing():
        encoder = EncoderSpec(**folder.config.encoder) if folder.config.encoder else None
    opening = open_in_background(encoder) if encoder else None
    has_table = TOKEN_TABLE in folder.config.files
    of_messages, of_pairs = available_features(with_encoder=bool(encoder), with_table=has_table)
    folder.require_features(spec.message_features, of_messages)
    folder.require_features(spec.pair_features, of_pairs)
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    table = TokenTable(folder.read(TOKENIZER), folder.read(TOKEN_TABLE)) if has_table else None
    return Featurizer(spec, vocabulary, opening.result() if opening else None, table)


def stored_temperature(folder: ModelFolder, key: str = "temperature") -> float:
    with folder.parsing():
        temperature = float(folder.config.features.get(key, 1))
        if not 0.1 <= temperature <= 10:
            raise ValueError("its temperature is out of range")
        return temperature


def _load_network(folder: ModelFolder, file: str, temperature: float) -> Network:
    spec = _feature_spec(folder)
    session = folder.session(file)
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    expected = [[len(spec.message_features)], [spec.candidates, len(spec.pair_features)]]
    if [shapes.get("message_features"), shapes.get("pair_features")] != expected:
        raise folder.damaged(CONFIG, f"its features are not those that {file} reads")

    def run(inputs: Inputs) -> Floats:
        return np.asarray(session.run(None, {key: inputs[key] for key in shapes})[0])

    return tempered(run, temperature)


def _feature_spec(folder: ModelFolder) -> FeatureSpec:
    with folder.parsing():
        return msgspec.convert(folder.config.features, FeatureSpec, strict=False)
