"""A soft-ancestor model from its folder."""

import json
from dataclasses import replace
from functools import cache, partial

import numpy as np

from replygraph.features.describing import Describer
from replygraph.features.encoder import EncoderSpec, opening_encoder
from replygraph.features.events import Floats
from replygraph.features.network_inputs import FeatureSpec, Inputs, available_features
from replygraph.features.runtime import beside
from replygraph.features.token_table import TokenTable
from replygraph.features.words import Vocabulary
from replygraph.models.base import Model
from replygraph.models.folder import (
    CONFIG,
    LIVE_NETWORK,
    NETWORK,
    TOKEN_TABLE,
    TOKENIZER,
    VOCABULARY,
    ModelFolder,
)
from replygraph.models.soft_ancestor.model import LiveParts, SoftAncestorModel
from replygraph.models.soft_ancestor.network import Network, tempered

LIVE_TEMPERATURE = "live_temperature"


def load(name: str, folder: ModelFolder) -> Model:
    network = beside(stored_network, folder, NETWORK, stored_temperature(folder))
    describer = stored_describer(folder)
    open_live = cache(partial(_live_parts, folder, describer, network.result()))
    return SoftAncestorModel(name, describer, network.result(), open_live)


def _live_parts(folder: ModelFolder, describer: Describer, network: Network) -> LiveParts:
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


def stored_describer(folder: ModelFolder) -> Describer:
    spec, encoder = stored_specs(folder)
    opening = opening_encoder(encoder) if encoder else None
    has_table = TOKEN_TABLE in folder.config.files
    available = available_features(with_meaning=encoder is not None, with_tokens=has_table)
    for wanted, known in zip((spec.message_features, spec.pair_features), available, strict=True):
        folder.require_features(wanted, known)
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    table = stored_table(folder)
    return Describer(spec, vocabulary, opening.result() if opening else None, table)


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
