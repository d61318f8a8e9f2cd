"""Loading a soft-ancestor model, and running it over blocks, window by window."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import Encoder, EncoderSpec, TokenTable
from replygraph.models.base import SHORT_CHANNEL, Block, Model, Scores, StreamingScorer
from replygraph.models.folder import (
    CONFIG,
    NETWORK,
    TOKEN_TABLE,
    TOKENIZER,
    VOCABULARY,
    ModelFolder,
)
from replygraph.models.soft_ancestor import LIVE_NETWORK, MATCHER_ENCODER
from replygraph.models.soft_ancestor.calibration import Calibration, Evidence, click_odds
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
from replygraph.models.soft_ancestor.matcher import Matcher
from replygraph.models.soft_ancestor.streaming import SoftAncestorStreamingScorer
from replygraph.models.transcript import Transcript
from replygraph.runtime import in_background, on_all_cores
from replygraph.text.tokenize import Vocabulary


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


class _Proposal(NamedTuple):
    """The network's result for a window's targets."""

    rows: slice
    candidates: Indices  # NEVER for those that the input rules out
    probabilities: Floats


@dataclass(eq=False)
class SoftAncestorModel(Model):
    """`open_live` gives the model that scores a stream, if it has a network for that."""

    name: str = field()  # with no default, unlike that of `Model`
    featurizer: Featurizer
    network: Network
    calibration: Calibration = field(default_factory=Calibration)
    matcher: Matcher | None = None
    open_live: Callable[[], "SoftAncestorModel"] | None = None

    def __repr__(self) -> str:
        return f"<model {self.name!r}>"

    def streaming_scorer(self) -> StreamingScorer:
        live = self.open_live() if self.open_live else self
        return SoftAncestorStreamingScorer(
            self, live.featurizer, live.network, live.calibration, live.matcher
        )

    def score(self, block: Block) -> Scores:
        return self.score_all([block])[0]

    def score_all(self, blocks: Sequence[Block]) -> list[Scores]:
        found = self.evidence(blocks)
        return [Scores(each.candidates, self.calibration.probabilities(each)) for each in found]

    def evidence(self, blocks: Sequence[Block]) -> list[Evidence]:
        """What the network says of each block's targets, before it is calibrated."""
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
        readings = None
        if self.matcher:
            readings = self.matcher.read([text.for_encoder for text in transcript.texts])
        propose = partial(self._propose, featurized, readings, known_parents, known_threads)
        proposals = list(chain(*on_all_cores(propose, self._window_groups(transcript, targets))))
        candidates = np.full((len(transcript), self.featurizer.spec.candidates), NEVER)
        proposed = np.zeros(candidates.shape, np.float32)
        for each in proposals:
            candidates[each.rows], proposed[each.rows] = each.candidates, each.probabilities
        odds = click_odds(transcript, transcript.rows, candidates, known_parents)
        positions = np.append(transcript.lines - offsets[transcript.lines], NEVER)
        return [Evidence(positions[candidates[own]], proposed[own], odds[own]) for own in targets]

    def _window_groups(
        self, transcript: Transcript, targets: Sequence[Indices]
    ) -> list[list[_Window]]:
        stays_put = self.featurizer.spec.stays_put
        layout = _NARROW
        if self.featurizer.encoder or self.matcher:
            layout = _WIDE if stays_put else _WIDE_UNLESS_STAYING_PUT
        windows = list(_windows(transcript, targets, layout, stays_put=stays_put))
        return [windows[at : at + layout.at_once] for at in range(0, len(windows), layout.at_once)]

    def _propose(
        self,
        featurized: Featurized,
        readings: Floats | None,
        known_parents: Indices,
        known_threads: Indices,
        windows: Sequence[_Window],
    ) -> list[_Proposal]:
        first = windows[0].rows.start
        rows = np.arange(first, windows[-1].rows.stop)
        candidates = featurized.candidates(rows, known_parents[rows])
        allowed = allowed_candidates(rows, candidates, known_parents[rows], known_threads)
        listed = np.where(allowed, candidates, NEVER)
        cuts = [_within(window.rows, first) for window in windows]
        all_inputs = featurized.windows(rows, candidates, allowed, cuts)
        results = []
        for window, inputs in zip(windows, all_inputs, strict=True):
            inside, own = _within(window.targets, window.rows.start), _within(window.targets, first)
            if readings is not None:
                inputs["readings"] = readings[inputs["nodes"]]
            targets = _within(window.targets, 0)
            results.append(_Proposal(targets, listed[own], self.network(inputs)[inside]))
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


# Loading a folder


def load(name: str, folder: ModelFolder) -> Model:
    opening = in_background(_load_network, folder, NETWORK)
    has_matcher = MATCHER_ENCODER in folder.config.files
    matching = in_background(Matcher.open, folder) if has_matcher else None
    featurizer, matcher = load_featurizer(folder), matching.result() if matching else None
    model = SoftAncestorModel(name, featurizer, opening.result(), Calibration.read(folder), matcher)

    @cache
    def open_live() -> SoftAncestorModel:
        network, calibration = (
            _load_network(folder, LIVE_NETWORK),
            Calibration.read(folder, live=True),
        )
        return SoftAncestorModel(
            name, replace(featurizer, live=True), network, calibration, matcher
        )

    if LIVE_NETWORK in folder.config.files:  # without one, it streams with the network that it has
        model.open_live = open_live
    return model


def load_featurizer(folder: ModelFolder) -> Featurizer:
    spec = _feature_spec(folder)
    with folder.parsing():
        encoder = EncoderSpec(**folder.config.encoder) if folder.config.encoder else None
    opening = in_background(Encoder.from_hub, encoder) if encoder else None
    has_table = TOKEN_TABLE in folder.config.files
    of_messages, of_pairs = available_features(with_encoder=bool(encoder), with_table=has_table)
    folder.require_features(spec.message_features, of_messages)
    folder.require_features(spec.pair_features, of_pairs)
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    table = TokenTable(folder.read(TOKENIZER), folder.read(TOKEN_TABLE)) if has_table else None
    return Featurizer(spec, vocabulary, opening.result() if opening else None, table)


def _load_network(folder: ModelFolder, file: str) -> Network:
    spec = _feature_spec(folder)
    session = folder.session(file)
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    expected = [[len(spec.message_features)], [spec.candidates, len(spec.pair_features)]]
    if [shapes.get("message_features"), shapes.get("pair_features")] != expected:
        raise folder.damaged(CONFIG, f"its features are not those that {file} reads")

    def run(inputs: Inputs) -> Floats:
        return np.asarray(session.run(None, {key: inputs[key] for key in shapes})[0])

    return run


def _feature_spec(folder: ModelFolder) -> FeatureSpec:
    with folder.parsing():
        return msgspec.convert(folder.config.features, FeatureSpec, strict=False)
