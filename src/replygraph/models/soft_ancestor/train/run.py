"""One training run of the soft-ancestor network, from a split to a finished model folder."""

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
    stored_describer,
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

_WEIGHT = "weight:"


_WINDOW = 96  # a stream looks at fewer rows than a block's windows have
_RATE_SHARE = 0.4  # of the first stage's rate, since it has just seen this data


class _Probabilities(nn.Module):
    """The weights come as inputs, so that the exporter leaves each as it is, under its name."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._run = partial(functional_call, network.eval())

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        weights = {k.removeprefix(_WEIGHT): v for k, v in inputs.items() if k.startswith(_WEIGHT)}
        last: Tensor = self._run(weights, (inputs,))[-1]
        return last.exp()


def export_onnx(network: nn.Module, describer: Featurizer, like: bytes | None = None) -> bytes:
    """A graph for any number of rows and nodes, whose one output is the probabilities.

    `like` is the graph of a network of the same shape. New weights in it spare the slow export.
    """
    weights = {_WEIGHT + name: each for name, each in network.state_dict().items()}
    model = onnx.load_from_string(like or b"")
    if not weights.keys() <= {each.name for each in model.graph.initializer}:
        inputs = _sample_inputs(describer)
        free_axes = dict.fromkeys(weights, 0) | dict.fromkeys(inputs, 1) | {"word_overlap": 2}
        exported = to_onnx(_Probabilities(network), inputs | weights, free_axes, ["probabilities"])
        model = onnx.load_from_string(exported)
    for named in (model.graph.input, model.graph.initializer):
        for index in reversed(range(len(named))):
            if named[index].name in weights:
                del named[index]
    model.graph.initializer.extend(from_array(each.numpy(), name) for name, each in weights.items())
    return bytes(model.SerializeToString(deterministic=True))


def _sample_inputs(describer: Featurizer) -> dict[str, Tensor]:
    transcript = describer.transcribe([Message(text="")] * 300)
    rows = transcript.rows[-41:]
    description = describer.describe(transcript)
    candidates = description.candidates(rows, np.full_like(rows, NEVER))
    return to_tensors(description.inputs(rows, candidates, candidates != NEVER))


@dataclass(frozen=True)
class LiveNetwork:
    """Its files in the model folder. `temperature` is None where dev has too few links."""

    files: dict[str, bytes]
    temperature: float | None


def fit_live(
    weights: Mapping[str, Tensor],
    describer: Featurizer,
    stretches: Sequence[Stretch],
    dev: Sequence[LabelledChannel],
    config: Config,
    checkpoint: Checkpoint,
    progress: Progress,
    *,
    adapting: bool = False,
    like: bytes | None = None,
) -> LiveNetwork:
    """It starts from `weights`. In `adapting`, dev chooses nothing, and the starts are held.

    `like` is as in `export_onnx`.
    """
    progress.say("Training for live chat, with no look-ahead.")
    describer = replace(describer, live=True)
    config = replace(
        config,
        window=min(config.window, _WINDOW),
        epochs=min(config.live_epochs, config.epochs),
        learning_rate=(1 if adapting else _RATE_SHARE) * config.learning_rate,
    )

    def build() -> nn.Module:
        network = SoftAncestorNetwork(config, describer)
        network.load_state_dict(weights)
        return network

    examples = Examples([_as_live(each, describer) for each in stretches], describer, config)
    task = SoftAncestorTask(examples, dev, describer, config, build().eval() if adapting else None)
    schedule = replace(Schedule.of(config), least_epochs=config.epochs if adapting else 1)
    network = fit(build, task, schedule, checkpoint, progress).network
    files = {
        LIVE_NETWORK: export_onnx(network, describer, like),
        LIVE_WEIGHTS: to_safetensors(network.state_dict()),
    }
    return LiveNetwork(files, None if adapting else fit_temperature(task.model(network), dev))


def _as_live(stretch: Stretch, describer: Featurizer) -> Stretch:
    transcript = describer.transcribe(stretch.channel.messages)
    description = describer.describe(transcript, stretch.description.sense)
    return Stretch(stretch.channel, description, stretch.visibility)


def run(
    split: Split, config: Config, destination: Destination, command: str, progress: Progress
) -> None:
    job = _Job(split, config, destination, command, progress)
    with own_torch_state(threads=1):  # sums differ with the number of threads
        task, network, live = job.fit()
        temperature = fit_temperature(task.model(network), split.dev) or 1.0
        scores = {
            f"`{community}`" if community else "Dev": {TITLES[key]: own[key] for key in own}
            for community, own in task.scores(task.model(network, temperature), split.dev).items()
        }
        job.save(network, live, task.describer, temperature, scores)


def adapt(
    start: Start,
    split: Split,
    config: Config,
    destination: Destination,
    command: str,
    progress: Progress,
) -> None:
    """What is held back chooses nothing here, so that it can judge the result."""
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
        job.save(network, live, task.describer, temperature, scores, outcome.verdict)
    for line in outcome.lines:
        progress.say(line)
    if outcome.is_better:
        progress.say(outcome.verdict)
    else:
        logger.warning("%s", outcome.verdict)


@dataclass(frozen=True)
class _Job:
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
        given = stored_describer(start.folder) if start else None
        describer, stretches = prepare(split.train, config, self.progress, given)
        examples = Examples(stretches, describer, config)
        identity = [VERSION, config.stored(), asdict(describer.spec), split.digest()]
        identity += [start.folder.config.files] if start else []
        run_name = folder.checksum(json.dumps(identity).encode())
        schedule = Schedule.of(config)
        if not split.chooses_epoch:
            schedule = replace(schedule, least_epochs=config.epochs)

        def build() -> SoftAncestorNetwork:
            network = SoftAncestorNetwork(config, describer)
            if start:
                try:
                    network.load_state_dict(load(start.folder.read(folder.WEIGHTS)))
                except RuntimeError:
                    cause = f"its settings are not those of {folder.WEIGHTS}"
                    raise start.folder.damaged(folder.CONFIG, cause) from None
            return network

        teacher = build().eval() if start else None
        task = SoftAncestorTask(examples, split.dev, describer, config, teacher)
        checkpoint = Checkpoint(self.destination.checkpoint, run_name)
        network = fit(build, task, schedule, checkpoint, self.progress).network
        if not config.live_epochs:
            return task, network, None
        stored = self._earlier(LIVE_WEIGHTS)
        weights = load(stored) if stored else network.state_dict()
        checkpoint = Checkpoint(self.destination.second_checkpoint, run_name)
        live = fit_live(
            *(weights, describer, stretches, split.dev, config, checkpoint, self.progress),
            adapting=start is not None,
            like=self._earlier(LIVE_NETWORK),
        )
        return task, network, live

    def _earlier(self, file: str) -> bytes | None:
        """A file of the model that training starts from."""
        start = self.start and self.start.folder
        return start.read(file) if start and file in start.config.files else None

    def save(
        self,
        network: nn.Module,
        live: LiveNetwork | None,
        describer: Featurizer,
        temperature: float,
        scores: Mapping[str, Mapping[str, float]],
        verdict: str = "",
    ) -> None:
        self.progress.say("Exporting to ONNX.")
        seen = set(sample_fingerprints(self.split.train))
        seen.update(self.start.model.fingerprints if self.start else ())
        files = {
            folder.NETWORK: export_onnx(network, describer, self._earlier(folder.NETWORK)),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: json.dumps(describer.vocabulary.words).encode(),
            folder.FINGERPRINTS: json.dumps(sorted(seen)).encode(),
        }
        if describer.table:
            files[folder.TOKENIZER] = describer.table.tokenizer
            files[TOKEN_TABLE] = describer.table.table
        features = {**asdict(describer.spec), "temperature": temperature}
        if live:
            files.update(live.files)
            earlier = self.start.folder.config.features if self.start else {}
            features[LIVE_TEMPERATURE] = live.temperature or earlier.get(LIVE_TEMPERATURE, 1.0)
        encoder = ENCODERS.get(self.config.encoder)
        stored = folder.ModelConfig(
            architecture=ARCHITECTURE,
            features=features,
            encoder=self.start.folder.config.encoder if self.start else encoder and asdict(encoder),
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
