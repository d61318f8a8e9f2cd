"""One training run of the question model, from labelled stretches to its folder."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np
from torch import Tensor, nn

from replygraph.encoders import TokenTable
from replygraph.evaluation.labels import from_messages
from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.questions import as_exported, read_question_labels
from replygraph.linking.channel import link_channel
from replygraph.models import folder
from replygraph.models.questions import ARCHITECTURE, TEXT_NETWORK
from replygraph.models.questions.features import featurize
from replygraph.models.questions.train.network import Probabilities, QuestionNetwork
from replygraph.models.questions.train.task import (
    QuestionTask,
    Stretch,
    calibrate,
    dev_scores,
    make_example,
    torch_model,
    versions,
)
from replygraph.models.registry import load_model, model_path
from replygraph.progress import Progress
from replygraph.training.destination import Destination, write_card
from replygraph.training.export import to_onnx
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state, to_safetensors

SCHEDULE = Schedule(
    seed=0,
    epochs=12,
    least_epochs=12,
    patience=12,
    learning_rate=4e-3,
    weight_decay=0.2,
    averaging=0.995,
)


def run(
    train: Sequence[Stretch],
    dev: Sequence[Stretch],
    destination: Destination,
    progress: Progress,
    *,
    command: str,
    data_notes: str,
    schedule: Schedule = SCHEDULE,
) -> None:
    """It learns from the links of `fast`. The confidences of any calibrated model mean the same."""
    destination.create()
    linker, fast = load_model("fast"), folder.ModelFolder(model_path("fast"))
    table = TokenTable(fast.read(folder.TOKENIZER), fast.read(folder.TOKEN_TABLE))
    random = np.random.default_rng(schedule.seed)
    progress.say("Linking the stretches.")
    examples = [[make_example(v, table) for v in versions(each, linker, random)] for each in train]
    held = [link_channel(as_exported(from_messages(each)), linker) for each in dev]
    features, settings = featurize(held[0], table).names, asdict(schedule)
    build = partial(QuestionNetwork, table.width, *map(len, features.values()))
    name = folder.checksum(repr((settings, features, train)).encode(errors="replace"))

    with own_torch_state(threads=1):
        task, checkpoint = (
            QuestionTask(examples, held, table),
            Checkpoint(destination.checkpoint, name),
        )
        trained = fit(build, task, schedule, checkpoint, progress).network
        calibrate(trained, [make_example(each, table) for each in held])
        scores = dev_scores(torch_model(trained, table), held)
        files = _export(trained, examples[0][0].inputs)
    config = folder.ModelConfig(
        architecture=ARCHITECTURE,
        features=features,
        encoder={file: fast.config.files[file] for file in (folder.TOKENIZER, folder.TOKEN_TABLE)},
        settings=settings,
    )
    card = write_card(
        (_size(train), _size(dev)),
        command,
        architecture=ARCHITECTURE,
        about="It finds questions and their answers among linked messages, and needs no download.",
        keeps="It reads the token table of `fast`, and has no vocabulary of its own.",
        data_notes=data_notes,
        scores={"Dev": {TITLES[key]: score for key, score in scores.items()}},
        verdict="`fast` linked them, with the clicks given. The calibration was fitted on them.",
    )
    destination.finish(config, files, card)


def _export(network: nn.Module, sample: dict[str, Tensor]) -> dict[str, bytes]:
    reader, rest = network.get_submodule("reader"), dict(sample)
    text = {name: rest.pop(name) for name in ("subwords", "vectors")}
    read = ["texts", "gists"]
    rest |= {name: each.detach() for name, each in zip(read, reader(text), strict=True)}
    outputs = ["question", "answered", "solved", "answers", "best"]
    return {
        TEXT_NETWORK: to_onnx(reader, text, {"subwords": 2, "vectors": 1}, read),
        folder.NETWORK: to_onnx(Probabilities(network), rest, dict.fromkeys(rest, 1), outputs),
        folder.WEIGHTS: to_safetensors(network.state_dict()),
    }


def _size(stretches: Sequence[Stretch]) -> str:
    labels = list(map(read_question_labels, stretches))
    questions = sum(len(each.questions) for each in labels)
    return f"{sum(len(each.labelled) for each in labels):,} messages with {questions:,} questions"
