"""`train`: checks all that can be checked, and only then brings in torch."""

import os
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

from replygraph.errors import ReplyGraphError, require_extra
from replygraph.models import masked_transformer, soft_ancestor
from replygraph.models.base import Model
from replygraph.models.loading import load_model
from replygraph.models.topic_discourse import model as topic_discourse
from replygraph.progress import Progress
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.selection import Selection
from replygraph.training.adapting import Start
from replygraph.training.destination import Destination
from replygraph.training.masked.config import MaskedConfig
from replygraph.training.settings import Settings, read_config
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.splits import read_split
from replygraph.training.topic_discourse.config import TopicConfig
from replygraph.training.topic_discourse.corpus import read_corpus


@dataclass(frozen=True)
class _Architecture:
    """`package` has a module `run`, which takes what `read` gives.

    `needs` are the libraries that only this one trains with.
    """

    config: type[Settings]
    package: str
    needs: tuple[str, ...] = ()
    read: Callable[[Inputs, Inputs | None, Selection, Any], object] = read_split


_ARCHITECTURES = {
    soft_ancestor.ARCHITECTURE: _Architecture(Config, "soft_ancestor"),
    masked_transformer.ARCHITECTURE: _Architecture(MaskedConfig, "masked", ("transformers",)),
    topic_discourse.ARCHITECTURE: _Architecture(TopicConfig, "topic_discourse", read=read_corpus),
}
_READING_FLAGS = ("input_format", "date_order", "encoding", "since", "until")


def train(
    source: Input,
    *,
    output: str | os.PathLike[str],
    architecture: str = soft_ancestor.ARCHITECTURE,
    from_model: str | os.PathLike[str] | None = None,
    dev: Input | None = None,
    config: str | os.PathLike[str] | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    freeze_encoder: bool = False,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> Model:
    """Train a model on labelled messages, save it in the folder `output`, and return it.

    `dev` chooses the epoch; without it, a tenth of the labels is held back. `config` is a TOML
    file of settings. `freeze_encoder` leaves out the stage in which the encoder learns, where the
    architecture has one. Calling again with the same arguments resumes an interrupted run.
    `topic-discourse` also takes ranking instances, and messages with no labels.

    `from_model`, a name or a folder, adapts that model instead. What is held back then chooses
    nothing: it gives the scores before and after, which the card states, with a warning where the
    result is no better.
    """
    if architecture not in _ARCHITECTURES:
        raise ReplyGraphError(
            f"unknown architecture '{architecture}'; choose from: {', '.join(_ARCHITECTURES)}"
        )
    chosen = _ARCHITECTURES[architecture]
    for library in ("torch", "onnx", "onnxscript", *chosen.needs):
        require_extra(library, extra="train")
    file = None if config is None else Path(config)
    start = None if from_model is None else Start.open(from_model, architecture, Path(output))
    overrides = {"epochs": epochs, "seed": seed}
    settings = (
        start.settings(file, overrides) if start else read_config(chosen.config, file, overrides)
    )
    settings = settings.with_encoder_epochs(0 if freeze_encoder else epochs)
    destination = Destination(Path(output))
    inputs, selection = open_input(source, **reading)
    dev_inputs = None if dev is None else Inputs(dev, inputs.options)
    data = (start.read_split if start else chosen.read)(inputs, dev_inputs, selection, settings)

    options = [
        ("--architecture", None if architecture == soft_ancestor.ARCHITECTURE else architecture),
        ("--from", from_model),
        *(("--dev", name) for name in (dev_inputs.given_names if dev_inputs else ())),
        *(("--channel", name) for name in selection.channels),
        *(("--config", config), ("--epochs", epochs), ("--seed", seed)),
        *(("--column", f"{k}={name}") for k, name in (inputs.options.columns or {}).items()),
        *((f"--{name.replace('_', '-')}", reading.get(name)) for name in _READING_FLAGS),
        ("-o", output),
    ]
    words = [str(word) for option in options if option[1] is not None for word in option]
    flags = ["--freeze-encoder"] if freeze_encoder else []
    command = shlex.join(["replygraph", "train", *inputs.given_names, *flags, *words])

    module = import_module(f"replygraph.training.{chosen.package}.run")
    run = partial(module.adapt, start) if start else module.run
    run(data, settings, destination, command, Progress(progress))
    Progress(progress).say(f"Saved in {destination.path}.")
    return load_model(Path(output))
