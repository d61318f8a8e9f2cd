"""The public functions: each opens its input, checks its options and runs the layers below."""

import os
import shlex
from importlib import import_module
from pathlib import Path
from typing import Any, Unpack

from replygraph.errors import ReplyGraphError, require_extra
from replygraph.graph import ReplyGraph
from replygraph.models import ARCHITECTURES, DEFAULT_ARCHITECTURE
from replygraph.models.base import Model
from replygraph.models.ranking import rank_instances
from replygraph.models.registry import (
    ModelChoice,
    best_available_ranker,
    load_model,
)
from replygraph.pipeline import LinkOptions, link_to_graph
from replygraph.progress import Progress
from replygraph.readers.inputs import Input, Inputs
from replygraph.readers.instances import read_instances, separate
from replygraph.readers.order import assemble
from replygraph.readers.reading import ReadOptions, open_input

_READING_FLAGS = ("input_format", "date_order", "encoding", "since", "until")


def link(
    source: Input,
    *,
    model: ModelChoice | None = None,
    ignore_known: bool = False,
    min_confidence: float | None = None,
    alternatives: int | None = None,
    previous: Input | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> ReplyGraph:
    """Find each message's parent and thread. `source` is anything that `read` takes,
    and so are the further options.

    Links and threads that the input states are kept, unless `ignore_known`. Messages outside
    `since` and `until` serve as context, and as evidence on questions. With no `model`, `default`
    is used.

    An inferred link whose confidence is below `min_confidence` is left unknown. `alternatives`
    lists up to that many runners-up for each link that was not given. A rule can do neither.

    `previous` is an earlier result, a file or a graph. Its links and threads stay, and only what
    is new or edited is linked. `jobs` processes, or the workers of a Dask `scheduler`, share the
    work on a large input; without either, threads of this process do.
    """
    options = LinkOptions(
        model=model,
        ignore_known=ignore_known,
        min_confidence=min_confidence,
        alternatives=alternatives,
        previous=previous,
        jobs=jobs,
        scheduler=scheduler,
        progress=progress,
    )
    return link_to_graph(source, options, for_view=False, **reading)


def rank(
    source: Input,
    *,
    model: ModelChoice | None = None,
    explain: bool = False,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Each instance as it was given, with `scores`: one for each candidate, higher for likelier.

    `source` is a JSON Lines file, `-`, a dict, dicts or a DataFrame. An instance has `response`,
    `candidates` (oldest first) and, if you have them, `response_context` and `candidate_context`.
    `explain` adds `reasons`. With no `model`, `ranker` is used: with a warning and without its
    sentence encoder, where that cannot be had.
    """
    loaded = None if model is None else load_model(model)
    instances = list(read_instances(Inputs(source)))
    if not instances:
        return []
    ranker = loaded or best_available_ranker()
    ranked = rank_instances(instances, ranker, Progress(progress), explain=explain)
    records = []
    for instance, (scores, reasons) in zip(instances, ranked, strict=True):
        record = instance.to_record()
        if "scores" in record:  # the reasons of an earlier ranking are not those of this one
            record.pop("reasons", None)
        record["scores"] = scores
        if reasons is not None:
            record["reasons"] = reasons
        records.append(record)
    return records


def evaluate(
    source: Input,
    *,
    model: ModelChoice | None = None,
    predictions: Input | None = None,
    against: ModelChoice | Input | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> dict[str, Any]:
    """Hide the labels, link the messages with `model` (or take `predictions`), and score that.

    The result is what `replygraph evaluate --json` prints. Scores run from 0 to 100, and those that
    the labels do not allow are left out. `by_confidence` has the precision and the share kept at
    several thresholds. `predictions` are linked messages, which need no text, or files of links in
    the IRC corpus's format. `against` adds a paired test with a second model, or with predictions.
    `rules` has the scores of simple rules on the same labels, unless the model is itself one.
    `questions` has the scores of questions and answers, if the messages have such labels.
    Ranking instances are ranked, by `ranker` unless a model is named, and the test is Wilcoxon's.
    """
    from replygraph.evaluation.report import evaluate_instances, evaluate_messages

    if model is not None and predictions is not None:
        raise ReplyGraphError("give a model or predictions, not both")
    given, selection = open_input(source, **reading)
    of_instances, inputs = separate(given, selection)
    if of_instances and inputs:
        raise ReplyGraphError(
            f"{of_instances.sources[0].name} holds ranking instances and {inputs.sources[0].name} "
            "messages; score one kind at a time"
        )
    if inputs is None:
        assert of_instances is not None
        return evaluate_instances(of_instances, model, predictions, against, Progress(progress))
    return evaluate_messages(inputs, selection, model, predictions, against, Progress(progress))


def train(
    source: Input,
    *,
    output: str | os.PathLike[str],
    architecture: str = DEFAULT_ARCHITECTURE,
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
    from replygraph.training.config import read_config
    from replygraph.training.destination import Destination

    if architecture not in ARCHITECTURES:
        raise ReplyGraphError(
            f"unknown architecture '{architecture}'; choose from: {', '.join(ARCHITECTURES)}"
        )
    package = f"{ARCHITECTURES[architecture]}.train"
    trainer = import_module(package).TRAINER
    for library in ("torch", "onnx", "onnxscript", *trainer.needs):
        require_extra(library, extra="train")
    if from_model is not None and trainer.open_start is None:
        raise ReplyGraphError(
            f"--from works with {DEFAULT_ARCHITECTURE} models, such as 'default', "
            f"not with {architecture}"
        )
    start = None if from_model is None else trainer.open_start(from_model, Path(output))

    file = None if config is None else Path(config)
    overrides = {"epochs": epochs, "seed": seed}
    if start:
        settings = start.settings(file, overrides)
    else:
        settings = read_config(trainer.config, file, overrides)
    settings = settings.with_encoder_epochs(0 if freeze_encoder else epochs)
    destination = Destination(Path(output))

    inputs, selection = open_input(source, **reading)
    dev_inputs = None if dev is None else Inputs(dev, inputs.options)
    read_data = start.read_split if start else trainer.read
    data = read_data(inputs, dev_inputs, selection, settings)

    # The model's card states the command that makes it again.
    options = [
        ("--architecture", None if architecture == DEFAULT_ARCHITECTURE else architecture),
        ("--from", from_model),
        *(("--dev", name) for name in (dev_inputs.given_names if dev_inputs else ())),
        *(("--channel", name) for name in selection.channels),
        ("--config", config),
        ("--epochs", epochs),
        ("--seed", seed),
        *(("--column", f"{k}={name}") for k, name in (inputs.options.columns or {}).items()),
        *((f"--{name.replace('_', '-')}", reading.get(name)) for name in _READING_FLAGS),
        ("-o", output),
    ]
    words = [str(word) for option in options if option[1] is not None for word in option]
    flags = ["--freeze-encoder"] if freeze_encoder else []
    command = shlex.join(["replygraph", "train", *inputs.given_names, *flags, *words])

    module = import_module(f"{package}.run")  # only now, since torch is slow to import
    if start:
        module.adapt(start, data, settings, destination, command, Progress(progress))
    else:
        module.run(data, settings, destination, command, Progress(progress))
    Progress(progress).say(f"Saved in {destination.path}.")
    return load_model(Path(output))


def convert(
    source: Input,
    **reading: Unpack[ReadOptions],
) -> ReplyGraph:
    """The messages as `link` reads them, with nothing inferred."""
    inputs, selection = open_input(source, **reading)
    entries = assemble(selection.in_channels(inputs.entries()))
    messages = [entry.message for entry in entries]
    chosen = [is_chosen for _, is_chosen in selection.in_period(messages)]
    return ReplyGraph(messages, _inputs=inputs.paths, _chosen=chosen)
