"""`train`: checks all that can be checked, and only then brings in torch."""

import os
import shlex
from pathlib import Path

from replygraph.errors import ReplyGraphError, require_extra
from replygraph.evaluation.corpora import read_labelled
from replygraph.models.base import Model
from replygraph.models.loading import load_model
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.progress import Progress
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.selection import Bound, Channels, Selection
from replygraph.training.config import read_config
from replygraph.training.destination import Destination
from replygraph.training.splits import make_split


def train(
    source: Input,
    *,
    output: str | os.PathLike[str],
    architecture: str = ARCHITECTURE,
    dev: Input | None = None,
    config: str | os.PathLike[str] | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    input_format: str | None = None,
    channel: Channels = None,
    since: Bound = None,
    until: Bound = None,
    progress: bool = False,
) -> Model:
    """Train a model on labelled messages, save it in the folder `output`, and return it.

    `dev` chooses the epoch; without it, a tenth of the labels is held back. `config` is a TOML
    file of settings. Calling again with the same arguments resumes an interrupted run.
    """
    for module in ("torch", "onnx", "onnxscript", "safetensors"):
        require_extra(module, extra="train")
    if architecture != ARCHITECTURE:
        raise ReplyGraphError(f"unknown architecture '{architecture}'; choose from: {ARCHITECTURE}")
    file = None if config is None else Path(config)
    settings = read_config(file, {"epochs": epochs, "seed": seed})
    destination = Destination(Path(output))
    inputs = Inputs(source, input_format)
    dev_inputs = None if dev is None else Inputs(dev, input_format)
    split = make_split(
        read_labelled(inputs, Selection(channel, since, until)),
        read_labelled(dev_inputs, Selection()) if dev_inputs else None,
        inputs.name,
    )

    options = [
        *(("--dev", name) for name in (dev_inputs.given_names if dev_inputs else ())),
        *(("--channel", name) for name in Selection(channel).channels),
        *(("--config", config), ("--epochs", epochs), ("--seed", seed)),
        *(("--input-format", input_format), ("--since", since), ("--until", until)),
        ("-o", output),
    ]
    words = [str(word) for option in options if option[1] is not None for word in option]
    command = shlex.join(["replygraph", "train", *inputs.given_names, *words])

    from replygraph.training.run import run

    run(split, settings, destination, command, Progress(progress))
    return load_model(Path(output))
