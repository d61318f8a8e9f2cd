"""The stages of training: the network for whole logs, its matcher, and the one for live chat."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property

from safetensors.torch import load
from torch import Tensor, nn

from replygraph.errors import ReplyGraphError, require_extra
from replygraph.models import folder
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor import LIVE_NETWORK, LIVE_WEIGHTS, MATCHER_ENCODER
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.inference import load_featurizer
from replygraph.models.soft_ancestor.matcher import Matcher
from replygraph.models.soft_ancestor.train.config import SHAPE, Config
from replygraph.models.soft_ancestor.train.data import Stretch, prepare
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.export import export_onnx
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.models.soft_ancestor.train.task import SoftAncestorTask, dev_parts
from replygraph.progress import Progress
from replygraph.training.destination import Destination
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state, to_safetensors
from replygraph.training.splits import Split
from replygraph.version import VERSION

_LIVE_WINDOW = 96  # a stream looks at fewer rows than a block's windows have
_LIVE_RATE_SHARE = 0.4  # of the first stage's rate, since it has just seen this data
_ROUNDLESS_RATE_SHARE = 2.5  # in adapting: with so few weights, each must move further
_MATCHER_DEV = 2000  # messages of each community, which are read anew after every epoch
# Of a model's shape, these may change when its matcher goes on learning.
_FREE = (
    "matcher_rounds",
    "click_lean",
    "live_click_lean",
    "extra_start_lean",
    "temperature_factor",
)


class Stages:
    """One run's data and checkpoints. `start` is the folder of a model that is being adapted."""

    def __init__(
        self,
        split: Split,
        config: Config,
        destination: Destination,
        progress: Progress,
        start: folder.ModelFolder | None = None,
    ) -> None:
        self._split, self._config, self._start = split, config, start
        self._destination, self._progress = destination, progress
        self._earlier = None if start else _matcher_start(config)
        source = start or self._earlier
        given = load_featurizer(source) if source else None
        self.featurizer, self._stretches = prepare(split.train, config, progress, given)

    def network(self, matcher: Matcher | None = None) -> nn.Module:
        """A new one does not read yet. One that is adapted keeps its `matcher`."""
        config = self._config if matcher else replace(self._config, matcher="none")
        weights = self._start_file(folder.WEIGHTS)
        checkpoint = Checkpoint(self._destination.checkpoint, self._run_name)
        first = load(weights) if weights else None
        return self._fit(config, self.featurizer, self._stretches, checkpoint, first, matcher)

    def live_network(self, network: nn.Module, matcher: Matcher | None) -> nn.Module:
        """No message sees a later one, so each row of a window learns what a stream's latest needs.

        It starts from the live weights of the adapted model, or else from those of `network`.
        """
        self._progress.say("Training for live chat, with no look-ahead.")
        featurizer = replace(self.featurizer, live=True)
        rate_share = _LIVE_RATE_SHARE
        if self._start:
            rate_share = _ROUNDLESS_RATE_SHARE if self._config.live_rounds == 0 else 1
        config = replace(
            self._config,
            window=min(self._config.window, _LIVE_WINDOW),
            epochs=min(self._config.live_epochs, self._config.epochs),
            learning_rate=rate_share * self._config.learning_rate,
        )
        if matcher and not self._start:  # each text has to be read, so it takes the fewer passes
            config = replace(config, passes=config.matcher_passes or config.passes)
        stretches = []
        for each in self._stretches:
            transcript = featurizer.transcribe(each.channel.messages)
            featurized = featurizer.featurize(transcript, each.featurized.embeddings)
            stretches.append(Stretch(each.channel, featurized, each.visibility))
        stored = self._start_file(LIVE_WEIGHTS)
        first = load(stored) if stored else network.state_dict()
        return self._fit(config, featurizer, stretches, self._checkpoint("live"), first, matcher)

    def reading_network(self) -> tuple[nn.Module, dict[str, bytes]]:
        """A network that was trained together with its matcher, and the matcher's files."""
        require_extra("transformers", extra="train")
        from replygraph.models.soft_ancestor.train.matcher.run import MatcherRun

        # An encoder that cannot be used is refused before any stage takes its time.
        run, progress = MatcherRun(self._config, self.featurizer), self._progress
        if earlier := self._earlier:
            first, encoder = load(earlier.read(folder.WEIGHTS)), earlier.read(MATCHER_ENCODER)
        else:
            with own_torch_state(threads=1):
                first, encoder = self.network().state_dict(), None
        progress.say("Training the matcher, together with the network.")
        held = dev_parts(self._split.dev, _MATCHER_DEV)
        dev = prepare(held, self._config, progress, self.featurizer)[1]
        checkpoint = self._checkpoint("matcher")
        with own_torch_state():  # it can take hours, so it has all cores
            return run.fit(self._stretches, dev, first, encoder, checkpoint, progress)

    def files(self, network: nn.Module, *, live: bool = False) -> dict[str, bytes]:
        """Those of one network in the model folder."""
        graph, weights = (LIVE_NETWORK, LIVE_WEIGHTS) if live else (folder.NETWORK, folder.WEIGHTS)
        featurizer = replace(self.featurizer, live=live)
        return {
            graph: export_onnx(network, featurizer, self._start_file(graph)),
            weights: to_safetensors(network.state_dict()),
        }

    def earlier_fingerprints(self) -> list[str]:
        """Of what the model in `matcher_start` learned from."""
        return json.loads(self._earlier.read(folder.FINGERPRINTS)) if self._earlier else []

    def _fit(
        self,
        config: Config,
        featurizer: Featurizer,
        stretches: Sequence[Stretch],
        checkpoint: Checkpoint,
        first: Mapping[str, Tensor] | None,
        matcher: Matcher | None,
    ) -> nn.Module:
        """In adapting, dev chooses nothing, and the starts of threads are held as they were."""

        def build() -> nn.Module:
            network = SoftAncestorNetwork(config, featurizer)
            if first:
                # A new live network may have fewer rounds than the one that it starts from.
                network.load_state_dict(first, strict=self._start is not None)
            return network

        schedule, teacher = Schedule.of(config), None
        if self._start:
            schedule = replace(schedule, least_epochs=config.epochs)
            try:
                teacher = build().eval()
            except RuntimeError:
                cause = f"its settings are not those of {folder.WEIGHTS}"
                raise self._start.damaged(folder.CONFIG, cause) from None
        examples = Examples(stretches, featurizer, config)
        task = SoftAncestorTask(examples, self._split.dev, featurizer, config, teacher, matcher)
        return fit(build, task, schedule, checkpoint, self._progress).network

    def _checkpoint(self, stage: str) -> Checkpoint:
        return Checkpoint(self._destination.checkpoint_of(stage), self._run_name)

    @cached_property
    def _run_name(self) -> str:
        source = self._start or self._earlier
        spec, start = asdict(self.featurizer.spec), source and source.config.files
        identity = [VERSION, self._config.stored(), spec, self._split.digest(), start]
        return folder.checksum(json.dumps(identity).encode())

    def _start_file(self, file: str) -> bytes | None:
        start = self._start
        return start.read(file) if start and file in start.config.files else None


def _matcher_start(config: Config) -> folder.ModelFolder | None:
    """The model that this setting names. Its weights must fit the network of the others."""
    if not config.matcher_start:
        return None
    earlier, wanted = folder.ModelFolder(model_path(config.matcher_start)), config.stored()
    had = {**Config().stored(), **earlier.config.settings}
    if differing := [key for key in SHAPE if key not in _FREE and had[key] != wanted[key]]:
        raise ReplyGraphError(
            f"'matcher_start': {config.matcher_start} has another '{differing[0]}', "
            f"{json.dumps(had[differing[0]])}"
        )
    if had["matcher_rounds"] > config.matcher_rounds:
        raise ReplyGraphError(f"'matcher_start': {config.matcher_start} has more 'matcher_rounds'")
    return earlier
