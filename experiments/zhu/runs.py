"""Training and scoring what a table needs. Results are kept, and an interrupted run resumes."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import replygraph
from replygraph.evaluation.corpora import read_labelled
from replygraph.evaluation.labels import LabelledChannel
from replygraph.models.folder import CONFIG, ModelFolder
from replygraph.progress import Progress
from replygraph.readers.entries import Inputs
from replygraph.readers.selection import Selection
from replygraph.training.masked.config import MaskedConfig
from replygraph.training.masked.data import scoring_stretches
from replygraph.training.masked.decoding import encode_stretches, score
from replygraph.training.masked.stages import Stages
from replygraph.training.settings import read_config
from replygraph.training.splits import make_split

from ..common import ROOT, Results, stamp
from .data import Splits, reddit_sample

RECIPES = ROOT / "recipes" / "masked-transformer"

Scores = dict[str, float]
Data = Callable[[Path], Splits]


class Runs(Results):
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

    def report(self, model: str | Path, data: Data) -> dict[str, Any]:
        """What `replygraph evaluate --json` says of a rule or a folder, on the test split."""
        mark = f" {stamp((model / CONFIG).read_text())}" if isinstance(model, Path) else ""
        return self.kept(
            f"{Path(model).name}{mark} on {data.__name__}",
            lambda: replygraph.evaluate(data(self.data).test, model=model),
        )

    def small(
        self, data: Data = reddit_sample, *, beam: int = 1, gold_mask: bool = False, **changes: Any
    ) -> Scores:
        """The test scores of the ablation's recipe with some settings changed.

        The network stays in torch, as exporting it would take as long as training it.
        """
        config = read_config(MaskedConfig, RECIPES / "ablation.toml", changes)
        plain = read_config(MaskedConfig, RECIPES / "ablation.toml", {}).stored()
        changed = [
            f"{key}={value}" for key, value in config.stored().items() if value != plain[key]
        ]
        name = " ".join(["small", stamp(json.dumps(plain)), data.__name__, *changed])

        def measure() -> Scores:
            train, dev, test = _labelled(data, self.data)
            stages = Stages(make_split(train, dev, name), config, Progress(True))
            network: Any = stages.frozen(self.folder / f"{name}.safetensors").network
            stretches = scoring_stretches(test, stages.config.window_spec())
            encoded = encode_stretches(stretches, stages.frozen_vectors)
            return score(network, encoded, beam=beam, gold_mask=gold_mask)

        return self.kept(f"{name}, beam={beam} gold_mask={gold_mask}", measure)


def _made_by(folder: Path, recipe: Path, epochs: int | None) -> bool:
    if not (folder / CONFIG).exists():
        return False
    stored = ModelFolder(folder).config.settings
    config = read_config(MaskedConfig, recipe, {"epochs": epochs}).with_encoder_epochs(epochs)
    return config.for_structure(stored["structure"]).stored() == stored


@cache
def _labelled(data: Data, folder: Path) -> list[list[LabelledChannel]]:
    splits = data(folder)
    parts = (splits.train, splits.dev, splits.test)
    return [read_labelled(Inputs(part), Selection()) for part in parts]
