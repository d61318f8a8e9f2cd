"""One training run of the soft-ancestor network, from a split to a finished model folder."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

from safetensors.torch import load
from torch import nn

from replygraph.errors import logger
from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.evaluation.metrics import TITLES, count
from replygraph.evaluation.predictions import predict
from replygraph.evaluation.significance import Units
from replygraph.features.describing import Describer
from replygraph.features.encoder import ENCODERS
from replygraph.models import folder
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.models.soft_ancestor.stored import (
    LIVE_TEMPERATURE,
    stored_describer,
    stored_temperature,
)
from replygraph.progress import Progress
from replygraph.training.adapting import Start, judge
from replygraph.training.card import write_card
from replygraph.training.checkpoint import Checkpoint, to_safetensors
from replygraph.training.destination import Destination
from replygraph.training.loop import Schedule, fit, own_torch_state
from replygraph.training.soft_ancestor.calibration import fit_temperature
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.data import prepare
from replygraph.training.soft_ancestor.examples import Examples
from replygraph.training.soft_ancestor.export import export_onnx
from replygraph.training.soft_ancestor.live import LiveNetwork, fit_live
from replygraph.training.soft_ancestor.network import SoftAncestorNetwork
from replygraph.training.soft_ancestor.task import SoftAncestorTask
from replygraph.training.splits import Split
from replygraph.version import VERSION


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
        stored = self._earlier(folder.LIVE_WEIGHTS)
        weights = load(stored) if stored else network.state_dict()
        checkpoint = Checkpoint(self.destination.second_checkpoint, run_name)
        live = fit_live(
            *(weights, describer, stretches, split.dev, config, checkpoint, self.progress),
            adapting=start is not None,
            like=self._earlier(folder.LIVE_NETWORK),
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
        describer: Describer,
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
            files[folder.TOKEN_TABLE] = describer.table.table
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
