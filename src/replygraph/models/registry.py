"""From a name or a folder to a model that is ready to score."""

import json
import os
import threading
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path

from replygraph.errors import ReplyGraphError
from replygraph.models import ARCHITECTURES
from replygraph.models.base import Model, ModelSource, QuestionModel
from replygraph.models.folder import CONFIG, FINGERPRINTS, ModelFolder, checksum
from replygraph.models.ranking import with_topics
from replygraph.models.rules import RULES

ModelChoice = str | os.PathLike[str] | Model

RANKER = "ranker"
SHIPPED = ("default", "fast", RANKER)
_SHIPPED_FOLDER = Path(__file__).parent / "shipped"
_LOADING = threading.Lock()


def load_model(model: ModelChoice = "default") -> Model:
    """Load `default`, `fast`, `ranker`, a rule (`previous`, `first`, `gap`) or a model folder.

    A name wins over a folder of that name; write `./fast` for the folder. Only a model
    folder named `ranker` wins over that name.
    """
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike):
        raise ReplyGraphError(f"a model is a name or a folder, not {model!r:.40}")
    if isinstance(model, str) and model in RULES:
        rule = RULES[model]()
        rule.source = ModelSource(model, model)
        return rule
    return _from_folder(os.fspath(model), model_path(model))


def model_at(source: Model | ModelSource) -> Model:
    """For a worker, which loads it once for all its tasks."""
    if isinstance(source, Model):
        return source
    with _LOADING:
        return _checked_model(source)


@lru_cache(maxsize=2)
def _checked_model(source: ModelSource) -> Model:
    try:
        model = load_model(source.place)
    except ReplyGraphError as error:
        raise ReplyGraphError(f"on a worker: {error}") from None
    if model.source != source:
        raise ReplyGraphError(f"on a worker: {source.place} is not the same model as here")
    return model


def model_path(model: str | os.PathLike[str]) -> Path:
    """The folder of a shipped model, or the one that is named."""
    name = os.fspath(model)
    # Folders named `ranker` were in use before a model had that name, and they still open.
    is_own = model == RANKER and (Path(RANKER) / CONFIG).is_file()
    path = _SHIPPED_FOLDER / name if model in SHIPPED and not is_own else Path(name)
    if not os.path.isdir(path):
        raise ReplyGraphError(
            f"{name}: no such model folder, and not one of: {', '.join([*SHIPPED, *RULES])}"
        )
    return path


def _from_folder(name: str, path: Path) -> Model:
    folder = ModelFolder(path)
    if folder.config.architecture not in ARCHITECTURES:
        raise folder.too_new(f"the architecture '{folder.config.architecture}'")
    inference = import_module(f"{ARCHITECTURES[folder.config.architecture]}.inference")
    loaded: Model = inference.load(name, folder)
    place = name if path.parent == _SHIPPED_FOLDER and name in SHIPPED else os.path.abspath(path)
    loaded.source = ModelSource(place, checksum(folder.config.to_json()))
    loaded.fingerprints = frozenset(json.loads(folder.read(FINGERPRINTS)))
    return loaded


@cache
def question_model() -> QuestionModel:
    """The one that ships. It serves every linking model, and shares the token table of `fast`."""
    inference = import_module("replygraph.models.questions.inference")
    folders = (ModelFolder(_SHIPPED_FOLDER / name) for name in ("questions", "fast"))
    loaded: QuestionModel = inference.load(*folders)
    return loaded


def shipped_ranker() -> Model:
    return _from_folder(RANKER, _SHIPPED_FOLDER / RANKER)


def best_available_ranker() -> Model:
    """For a user who named no model."""
    ranker = with_topics(shipped_ranker(), "be the default ranker")
    ranker.open_encoder_if_available()
    return ranker
