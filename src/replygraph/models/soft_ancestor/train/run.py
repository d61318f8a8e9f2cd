"""One training run of the soft-ancestor network, from a split to a finished model folder.

It has two stages: the network for whole logs, and then, from its weights, the one for live chat.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np
import onnx
from onnx.numpy_helper import from_array
from safetensors.torch import load
from torch import Tensor, nn
from torch.func import functional_call

from replygraph.arrays import NEVER
from replygraph.encoders import ENCODERS
from replygraph.errors import logger
from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import TITLES, count
from replygraph.evaluation.predictions import predict
from replygraph.evaluation.significance import Units
from replygraph.messages import Message
from replygraph.models import folder
from replygraph.models.soft_ancestor import ARCHITECTURE, LIVE_NETWORK, LIVE_WEIGHTS, TOKEN_TABLE
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.inference import (
    LIVE_TEMPERATURE,
    load_featurizer,
    stored_temperature,
)
from replygraph.models.soft_ancestor.train.adapting import Start, judge
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Stretch, prepare
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.models.soft_ancestor.train.task import SoftAncestorTask, fit_temperature, to_tensors
from replygraph.progress import Progress
from replygraph.training.destination import Destination, write_card
from replygraph.training.export import to_onnx
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state, to_safetensors
from replygraph.training.splits import Split
from replygraph.version import VERSION

_LIVE_WINDOW = 96  # a stream looks at fewer rows than a block's windows have
_LIVE_RATE_SHARE = 0.4  # of the first stage's rate, since it has just seen this data
_WEIGHT_PREFIX = "weight:"  # begins each weight's name in the ONNX graph


@dataclass(frozen=True)
class LiveNetwork:
    """Its files in the model folder. `temperature` is None where dev has too few links."""

    files: dict[str, bytes]
    temperature: float | None


def run(
    split: Split, config: Config, destination: Destination, command: str, progress: Progress
) -> None:
    """Train a new model."""
    job = _Job(split, config, destination, command, progress)
    with own_torch_state(threads=1):  # sums differ with the number of threads
        task, network, live = job.fit()
        temperature = fit_temperature(task.model(network), split.dev) or 1.0
        scores = {
            f"`{community}`" if community else "Dev": {TITLES[key]: own[key] for key in own}
            for community, own in task.scores(task.model(network, temperature), split.dev).items()
        }
        job.save(network, live, task.featurizer, temperature, scores)


def adapt(
    start: Start,
    split: Split,
    config: Config,
    destination: Destination,
    command: str,
    progress: Progress,
) -> None:
    """Fine-tune `start`. What is held back chooses nothing, so that it can judge the result."""
    job = _Job(split, config, destination, command, progress, start)
    with own_torch_state(threads=1):
        task, network, live = job.fit()
        temperature = stored_temperature(start.folder)
        before, after = (
            Units([count(channel, predict(channel, model)) for channel in split.dev])
            for model in (start.model, task.model(network, temperature))
        )
        outcome = judge(start, split.dev, before, after)
        scores = {"Before": outcome.before, "After": outcome.after}
        job.save(network, live, task.featurizer, temperature, scores, outcome.verdict)
    for line in outcome.lines:
        progress.say(line)
    if outcome.is_better:
        progress.say(outcome.verdict)
    else:
        logger.warning("%s", outcome.verdict)


@dataclass(frozen=True)
class _Job:
    """What training anew and fine-tuning have in common."""

    split: Split
    config: Config
    destination: Destination
    command: str
    progress: Progress
    start: Start | None = None

    def fit(self) -> tuple[SoftAncestorTask, nn.Module, LiveNetwork | None]:
        split, config, start = self.split, self.config, self.start
        self.destination.create()
        self.progress.say(split.summary())
        given = load_featurizer(start.folder) if start else None
        featurizer, stretches = prepare(split.train, config, self.progress, given)
        examples = Examples(stretches, featurizer, config)
        identity = [VERSION, config.stored(), asdict(featurizer.spec), split.digest()]
        if start:
            identity.append(start.folder.config.files)
        run_name = folder.checksum(json.dumps(identity).encode())
        schedule = Schedule.of(config)
        if not split.chooses_epoch:
            schedule = replace(schedule, least_epochs=config.epochs)

        def build() -> SoftAncestorNetwork:
            network = SoftAncestorNetwork(config, featurizer)
            if start:
                try:
                    network.load_state_dict(load(start.folder.read(folder.WEIGHTS)))
                except RuntimeError:
                    cause = f"its settings are not those of {folder.WEIGHTS}"
                    raise start.folder.damaged(folder.CONFIG, cause) from None
            return network

        teacher = build().eval() if start else None
        task = SoftAncestorTask(examples, split.dev, featurizer, config, teacher)
        checkpoint = Checkpoint(self.destination.checkpoint, run_name)
        network = fit(build, task, schedule, checkpoint, self.progress).network
        if not config.live_epochs:
            return task, network, None
        stored = self._start_file(LIVE_WEIGHTS)
        weights = load(stored) if stored else network.state_dict()
        checkpoint = Checkpoint(self.destination.second_checkpoint, run_name)
        live = fit_live(
            weights,
            featurizer,
            stretches,
            split.dev,
            config,
            checkpoint,
            self.progress,
            adapting=start is not None,
            like=self._start_file(LIVE_NETWORK),
        )
        return task, network, live

    def _start_file(self, file: str) -> bytes | None:
        """A file of the model that training starts from, if there is one and it has that file."""
        start = self.start and self.start.folder
        return start.read(file) if start and file in start.config.files else None

    def save(
        self,
        network: nn.Module,
        live: LiveNetwork | None,
        featurizer: Featurizer,
        temperature: float,
        scores: Mapping[str, Mapping[str, float]],
        verdict: str = "",
    ) -> None:
        self.progress.say("Exporting to ONNX.")
        seen = set(sample_fingerprints(self.split.train))
        seen.update(self.start.model.fingerprints if self.start else ())
        files = {
            folder.NETWORK: export_onnx(network, featurizer, self._start_file(folder.NETWORK)),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: json.dumps(featurizer.vocabulary.words).encode(),
            folder.FINGERPRINTS: json.dumps(sorted(seen)).encode(),
        }
        if featurizer.table:
            files[folder.TOKENIZER] = featurizer.table.tokenizer
            files[TOKEN_TABLE] = featurizer.table.table
        features = {**asdict(featurizer.spec), "temperature": temperature}
        if live:
            files.update(live.files)
            earlier = self.start.folder.config.features if self.start else {}
            features[LIVE_TEMPERATURE] = live.temperature or earlier.get(LIVE_TEMPERATURE, 1.0)
        encoder = None
        if self.start:
            encoder = self.start.folder.config.encoder
        elif self.config.encoder in ENCODERS:
            encoder = asdict(ENCODERS[self.config.encoder])
        stored = folder.ModelConfig(
            architecture=ARCHITECTURE,
            features=features,
            encoder=encoder,
            settings=self.config.stored(),
        )
        self.destination.finish(stored, files, self._card(scores, verdict))

    def _card(self, scores: Mapping[str, Mapping[str, float]], verdict: str) -> str:
        about = "It needs no sentence encoder, and so no download."
        if encoder := ENCODERS.get(self.config.encoder):
            about = f"It reads the frozen sentence encoder `{encoder.repository}`, downloaded once."
        keeps = "`vocabulary.json` holds their most frequent words."
        if self.start:
            keeps = (
                f"It started from `{self.start.name}`, whose card names the rest of its data, "
                "and whose vocabulary it keeps."
            )
        return write_card(
            self.split.sizes(),
            self.command,
            architecture=ARCHITECTURE,
            about=about,
            keeps=keeps,
            data_notes=self.config.data_notes,
            scores=scores,
            verdict=verdict,
        )


def fit_live(
    weights: Mapping[str, Tensor],
    featurizer: Featurizer,
    stretches: Sequence[Stretch],
    dev: Sequence[LabelledChannel],
    config: Config,
    checkpoint: Checkpoint,
    progress: Progress,
    *,
    adapting: bool = False,
    like: bytes | None = None,
) -> LiveNetwork:
    """Train the live network, starting from `weights`.

    No message sees a later one, so every row of a window learns what a stream's latest needs.
    In `adapting`, dev chooses nothing, and the starts of threads are held as they were.
    `like` is as in `export_onnx`.
    """
    progress.say("Training for live chat, with no look-ahead.")
    featurizer = replace(featurizer, live=True)
    config = replace(
        config,
        window=min(config.window, _LIVE_WINDOW),
        epochs=min(config.live_epochs, config.epochs),
        learning_rate=(1 if adapting else _LIVE_RATE_SHARE) * config.learning_rate,
    )

    def build() -> nn.Module:
        network = SoftAncestorNetwork(config, featurizer)
        network.load_state_dict(weights)
        return network

    examples = Examples([_as_live(each, featurizer) for each in stretches], featurizer, config)
    task = SoftAncestorTask(examples, dev, featurizer, config, build().eval() if adapting else None)
    schedule = replace(Schedule.of(config), least_epochs=config.epochs if adapting else 1)
    network = fit(build, task, schedule, checkpoint, progress).network
    files = {
        LIVE_NETWORK: export_onnx(network, featurizer, like),
        LIVE_WEIGHTS: to_safetensors(network.state_dict()),
    }
    return LiveNetwork(files, None if adapting else fit_temperature(task.model(network), dev))


def _as_live(stretch: Stretch, featurizer: Featurizer) -> Stretch:
    transcript = featurizer.transcribe(stretch.channel.messages)
    featurized = featurizer.featurize(transcript, stretch.featurized.embeddings)
    return Stretch(stretch.channel, featurized, stretch.visibility)


# Export


def export_onnx(network: nn.Module, featurizer: Featurizer, like: bytes | None = None) -> bytes:
    """A graph for any number of rows and nodes, whose one output is the probabilities.

    `like` is the graph of a network of the same shape. New weights in it spare the slow export.
    """
    weights = {_WEIGHT_PREFIX + name: each for name, each in network.state_dict().items()}
    model = onnx.load_from_string(like or b"")
    if not weights.keys() <= {each.name for each in model.graph.initializer}:
        inputs = _sample_inputs(featurizer)
        free_axes = dict.fromkeys(weights, 0) | dict.fromkeys(inputs, 1) | {"word_overlap": 2}
        exported = to_onnx(_Probabilities(network), inputs | weights, free_axes, ["probabilities"])
        model = onnx.load_from_string(exported)
    # The weights were inputs of the graph; now they become its constants.
    for named in (model.graph.input, model.graph.initializer):
        for index in reversed(range(len(named))):
            if named[index].name in weights:
                del named[index]
    model.graph.initializer.extend(from_array(each.numpy(), name) for name, each in weights.items())
    return bytes(model.SerializeToString(deterministic=True))


class _Probabilities(nn.Module):
    """The network as it is exported: it gives the last round's probabilities.

    The weights come as inputs, so that the exporter leaves each as it is, under its name.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._run = partial(functional_call, network.eval())

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        weights = {
            name.removeprefix(_WEIGHT_PREFIX): each
            for name, each in inputs.items()
            if name.startswith(_WEIGHT_PREFIX)
        }
        last: Tensor = self._run(weights, (inputs,))[-1]
        return last.exp()


def _sample_inputs(featurizer: Featurizer) -> dict[str, Tensor]:
    transcript = featurizer.transcribe([Message(text="")] * 300)
    rows = transcript.rows[-41:]
    featurized = featurizer.featurize(transcript)
    candidates = featurized.candidates(rows, np.full_like(rows, NEVER))
    return to_tensors(featurized.inputs(rows, candidates, candidates != NEVER))
