"""Training and scoring what a table needs. Results are kept, and an interrupted run resumes."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import cast

import numpy as np

import replygraph
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import Counts, count
from replygraph.evaluation.predictions import predict
from replygraph.models.folder import CONFIG, ModelFolder
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    count_links,
    encode_stretches,
    scoring_stretches,
)
from replygraph.models.masked_transformer.train.network import WindowNetwork
from replygraph.models.masked_transformer.train.run import Stages
from replygraph.progress import Progress
from replygraph.training.config import read_config
from replygraph.training.loop import own_torch_state
from replygraph.training.splits import make_split

from ..results import ROOT, Outcome, identity, stamp
from ..systems.system import SystemRuns, score
from .choices import Windows
from .data import Data, labelled
from .systems import Linker, Masked

RECIPES = ROOT / "recipes" / "masked-transformer"

# Links each channel, and counts how the links compare with its labels.
Counter = Callable[[Sequence[LabelledChannel]], list[Counts]]


class Runs(SystemRuns):
    def outcome(
        self, system: str | Path | Linker | Masked, data: Data, test: Data | None = None
    ) -> Outcome:
        """A Linker trains on `data`. Any system is scored on the test split of `test` or `data`."""
        test = test or data
        if isinstance(system, Linker):
            name = f"{system.network.__name__} {stamp(system.identity())}"
            run = f"{name} of {self.words_name(data.__name__)}"
            return self._outcome(run, test, lambda: self._linker(run, system, data))
        if isinstance(system, Masked):
            config = read_config(MaskedConfig, RECIPES / f"{system.recipe}.toml", system.changes)
            run = f"masked {stamp(json.dumps(config.stored()))} of {system.data.__name__}"
            how = f", beam {system.beam}" + (", gold mask" if system.gold_mask else "")
            return self._outcome(run, test, lambda: self._masked(run, system, config), how)
        return self._outcome(identity(system), test, lambda: _of_product(system))

    def chance(self, structure: str, test: Data) -> Outcome:
        """Any one of the candidates that the masked transformer has."""
        spec = MaskedConfig(features=False).for_structure(structure).window_spec()

        def draw(channels: Sequence[LabelledChannel]) -> list[Counts]:
            windows = Windows(channels, spec)
            real = windows.choices().real
            return windows.counts(np.where(real, np.random.default_rng(0).random(real.shape), -1))

        return self._outcome("chance", test, lambda: draw)

    def model(self, recipe: str, data: Data, epochs: int | None = None) -> Path:
        """The folder that `replygraph train` makes from a recipe."""
        output = self.folder / recipe
        file = RECIPES / f"{recipe}.toml"
        if not _made_by(output, file, epochs):
            splits = data(self.data)
            replygraph.train(
                splits.train,
                dev=splits.dev,
                architecture="masked-transformer",
                config=file,
                epochs=epochs,
                output=output,
                progress=True,
            )
        return output

    def _outcome(
        self, run: str, test: Data, ready: Callable[[], Counter], how: str = ""
    ) -> Outcome:
        def scorer() -> Callable[[], dict[str, Counts]]:
            channels = [each for each in labelled(test, self.data, "test") if len(each.scored)]
            counter = ready()
            return lambda: dict(zip((c.name for c in channels), counter(channels), strict=True))

        return self.kept_outcome(run, test.__name__ + how, scorer)

    def _linker(self, run: str, system: Linker, data: Data) -> Counter:
        spec, train = system.window_spec(), labelled(data, self.data, "train")
        words = self.words(
            data.__name__,
            lambda: [m.text for each in train for m in each.messages if m.kind == "message"],
        )
        network = self.trained(
            run,
            system,
            words,
            lambda part: Windows(labelled(data, self.data, part), spec).choices(),
        )

        def counter(channels: Sequence[LabelledChannel]) -> list[Counts]:
            windows = Windows(channels, spec)
            return windows.counts(score(network, windows.choices()))

        return counter

    def _masked(self, run: str, system: Masked, config: MaskedConfig) -> Counter:
        """The first stage alone. It stays in torch: exporting takes as long as training."""
        train, dev = (labelled(system.data, self.data, part) for part in ("train", "dev"))
        with self.training(run), own_torch_state(threads=1):
            stages = Stages(make_split(train, dev, run), config, Progress(True))
            network = cast(WindowNetwork, stages.frozen(self.checkpoint(run)).network)

        def counter(channels: Sequence[LabelledChannel]) -> list[Counts]:
            stretches = scoring_stretches(channels, stages.config.window_spec())
            with own_torch_state(threads=1):
                encoded = encode_stretches(stretches, stages.frozen_embeddings)
                return count_links(network, encoded, beam=system.beam, gold_mask=system.gold_mask)

        return counter


def _of_product(name: str | Path) -> Counter:
    """As `replygraph evaluate` scores a rule, a shipped model or a folder."""
    model = replygraph.load_model(name)
    return lambda channels: [count(each, predict(each, model)) for each in channels]


def _made_by(folder: Path, recipe: Path, epochs: int | None) -> bool:
    if not (folder / CONFIG).exists():
        return False
    stored = ModelFolder(folder).config.settings
    config = read_config(MaskedConfig, recipe, {"epochs": epochs}).with_encoder_epochs(epochs)
    return config.for_structure(stored["structure"]).stored() == stored
