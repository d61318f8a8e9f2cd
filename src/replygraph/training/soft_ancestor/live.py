"""The second stage: the network learns again with no look-ahead, for `Stream`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from torch import Tensor, nn

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.describing import Describer
from replygraph.models import folder
from replygraph.progress import Progress
from replygraph.training.checkpoint import Checkpoint, to_safetensors
from replygraph.training.loop import Schedule, fit
from replygraph.training.soft_ancestor.calibration import fit_temperature
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.examples import Examples
from replygraph.training.soft_ancestor.export import export_onnx
from replygraph.training.soft_ancestor.network import SoftAncestorNetwork
from replygraph.training.soft_ancestor.stretch import Stretch
from replygraph.training.soft_ancestor.task import SoftAncestorTask

_WINDOW = 96  # a stream looks at fewer rows than a block's windows have
_RATE_SHARE = 0.4  # of the first stage's rate, since it has just seen this data


@dataclass(frozen=True)
class LiveNetwork:
    """Its files in the model folder. `temperature` is None where dev has too few links."""

    files: dict[str, bytes]
    temperature: float | None


def fit_live(
    weights: Mapping[str, Tensor],
    describer: Describer,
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
        folder.LIVE_NETWORK: export_onnx(network, describer, like),
        folder.LIVE_WEIGHTS: to_safetensors(network.state_dict()),
    }
    return LiveNetwork(files, None if adapting else fit_temperature(task.model(network), dev))


def _as_live(stretch: Stretch, describer: Describer) -> Stretch:
    transcript = describer.transcribe(stretch.channel.messages)
    description = describer.describe(transcript, stretch.description.sense)
    return Stretch(stretch.channel, description, stretch.visibility)
