"""From a name or a folder to a model that is ready to score."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.errors import ReplyGraphError, logger
from replygraph.features.encoder import Encoder, EncoderUnavailableError
from replygraph.features.events import Floats
from replygraph.features.network_inputs import available_features
from replygraph.features.runtime import open_session, usable_cores
from replygraph.features.words import Vocabulary
from replygraph.models.base import Model
from replygraph.models.folder import CONFIG, FINGERPRINTS, NETWORK, VOCABULARY, ModelFolder
from replygraph.models.rules import RULES
from replygraph.models.soft_ancestor import ARCHITECTURE, Describer, SoftAncestorModel

ModelChoice = str | os.PathLike[str] | Model

SHIPPED = ("default", "fast")
_SHIPPED_FOLDER = Path(__file__).parent / "shipped"


def load_model(model: ModelChoice = "default") -> Model:
    """Load `default`, `fast`, a rule (`previous`, `first`, `gap`) or a model folder.

    A name wins over a folder of that name; write `./fast` for the folder.
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise ReplyGraphError(f"a model is a name or a folder, not {model!r:.40}")
    if isinstance(model, str) and model in RULES:
        return RULES[model]()
    name = os.fspath(model)
    path = _SHIPPED_FOLDER / name if model in SHIPPED else Path(name)
    if not os.path.isdir(path):
        raise ReplyGraphError(
            f"{name}: no such model folder, and not one of: {', '.join([*SHIPPED, *RULES])}"
        )
    folder = ModelFolder(path)
    if folder.config.architecture not in _LOADERS:
        raise folder.too_new(f"the architecture '{folder.config.architecture}'")
    loaded = _LOADERS[folder.config.architecture](name, folder)
    loaded.fingerprints = frozenset(json.loads(folder.read(FINGERPRINTS)))
    return loaded


def best_available_model() -> Model:
    """For a user who named no model. One that was named is never swapped."""
    try:
        return load_model("default")
    except EncoderUnavailableError as error:
        logger.warning("%s; using the model 'fast', which needs no encoder", error)
        return load_model("fast")


def _load_soft_ancestor(name: str, folder: ModelFolder) -> Model:
    spec, encoder = folder.config.features, folder.config.encoder
    available = available_features(with_meaning=encoder is not None)
    for wanted, known in zip((spec.message_features, spec.pair_features), available, strict=True):
        if unknown := [feature for feature in wanted if feature not in known]:
            raise folder.too_new(f"the feature '{unknown[0]}'")
    vocabulary = Vocabulary(json.loads(folder.read(VOCABULARY)))
    content = folder.read(NETWORK)
    try:
        session = open_session(content)
    except Exception as error:  # onnxruntime's errors share no base class
        raise folder.damaged(NETWORK, f"onnxruntime cannot open it: {error}") from None
    shapes = {each.name: each.shape[1:] for each in session.get_inputs()}
    expected = [[len(spec.message_features)], [spec.candidates, len(spec.pair_features)]]
    if [shapes.get("message_features"), shapes.get("pair_features")] != expected:
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")

    def run(inputs: dict[str, NDArray[Any]]) -> Floats:
        return np.asarray(session.run(None, {key: inputs[key] for key in shapes})[0])

    encode = Encoder(encoder).encode if encoder else None
    return SoftAncestorModel(name, Describer(spec, vocabulary, encode), run, usable_cores())


_LOADERS: dict[str, Callable[[str, ModelFolder], Model]] = {ARCHITECTURE: _load_soft_ancestor}
