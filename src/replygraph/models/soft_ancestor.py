"""Running a soft-ancestor network over a block, window by window."""

import json
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.encoder import Encoder, EncoderSpec
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.network_inputs import Description, FeatureSpec, Sense, available_features
from replygraph.features.runtime import usable_cores
from replygraph.features.token_table import TokenTable
from replygraph.features.transcript import Transcript
from replygraph.features.words import Vocabulary, is_english
from replygraph.messages import Message
from replygraph.models.base import Block, Encode, Model, Scores
from replygraph.models.folder import (
    CONFIG,
    NETWORK,
    TOKEN_TABLE,
    TOKENIZER,
    VOCABULARY,
    ModelFolder,
)

ARCHITECTURE = "soft-ancestor"

Network = Callable[[dict[str, NDArray[Any]]], Floats]

# The network's cost is cubic in a window's rows. The margins give the targets at its edges the
# threads before them and the replies after them.
_WINDOW_TARGETS, _MARGIN_BEFORE, _MARGIN_AFTER = 176, 48, 16


@dataclass(frozen=True)
class Describer:
    """All that stands between messages and a network."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encode: Encode | None
    table: TokenTable | None

    def transcribe(self, lines: Sequence[Message]) -> Transcript:
        return Transcript(lines, any_script=self.spec.any_script)

    def describe(self, transcript: Transcript, sense: Sense | None = None) -> Description:
        """`sense` spares the work where these texts have been described before."""
        if sense is None:
            texts = transcript.encoder_texts()
            meaning = None
            if self.encode and self.spec.encodes_only_english and not is_english(transcript.words):
                # To an English encoder all other texts are alike, which would merge threads.
                meaning = np.zeros((len(texts), self.encode([""]).shape[1]), np.float32)
            elif self.encode:
                meaning = self.encode(texts)
            sense = Sense(meaning, self.table.encode(texts) if self.table else None)
        return Description(transcript, self.spec, self.vocabulary, sense)


class SoftAncestorModel(Model):
    """`threads` windows are scored at a time, so one's features overlap another's network.

    A `temperature` above 1 tempers a network that is surer than it should be.
    """

    def __init__(
        self,
        name: str,
        describer: Describer,
        network: Network,
        threads: int = 1,
        temperature: float = 1.0,
    ) -> None:
        self.name = name
        self._describer = describer
        self._network = network
        self._threads = threads
        self._temperature = temperature

    def score(self, block: Block) -> Scores:
        transcript = self._describer.transcribe(block.messages)
        description = self._describer.describe(transcript)
        known_parents = transcript.rows_of(block.known_parents[transcript.lines])
        known_threads = block.known_threads[transcript.lines]

        def score_window(targets: Indices) -> tuple[Indices, Floats]:
            start = max(targets[0] - _MARGIN_BEFORE, 0)
            rows = np.arange(start, min(targets[-1] + 1 + _MARGIN_AFTER, len(transcript)))
            candidates = description.candidates(rows, known_parents[rows])
            allowed = allowed_candidates(rows, candidates, known_parents[rows], known_threads)
            probabilities = self._network(description.inputs(rows, candidates, allowed))
            if self._temperature != 1:
                probabilities = probabilities ** (1 / self._temperature)
                probabilities /= probabilities.sum(axis=1, keepdims=True)
            lines = np.where(allowed, transcript.lines[candidates], NEVER)
            return lines[targets - start], probabilities[targets - start]

        targets = transcript.rows_of(block.targets)
        windows = np.array_split(targets, math.ceil(len(targets) / _WINDOW_TARGETS))
        with ThreadPoolExecutor(self._threads) as pool:
            each = pool.map if min(self._threads, len(windows)) > 1 else map
            candidates, probabilities = zip(*each(score_window, windows), strict=True)
        return Scores(np.concatenate(candidates), np.concatenate(probabilities))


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


def load(name: str, folder: ModelFolder) -> Model:
    describer = stored_describer(folder)
    spec = describer.spec
    session = folder.session(NETWORK)
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    expected = [[len(spec.message_features)], [spec.candidates, len(spec.pair_features)]]
    if [shapes.get("message_features"), shapes.get("pair_features")] != expected:
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")

    def run(inputs: dict[str, NDArray[Any]]) -> Floats:
        return np.asarray(session.run(None, {key: inputs[key] for key in shapes})[0])

    return SoftAncestorModel(name, describer, run, usable_cores(), stored_temperature(folder))


def stored_describer(folder: ModelFolder) -> Describer:
    spec, encoder = stored_specs(folder)
    table = stored_table(folder)
    available = available_features(with_meaning=encoder is not None, with_tokens=table is not None)
    for wanted, known in zip((spec.message_features, spec.pair_features), available, strict=True):
        folder.require_features(wanted, known)
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    return Describer(spec, vocabulary, Encoder(encoder).encode if encoder else None, table)


def stored_temperature(folder: ModelFolder) -> float:
    with folder.parsing():
        temperature = float(folder.config.features.get("temperature", 1))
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
        )
        return spec, EncoderSpec(**encoder) if encoder else None
