"""Training and scoring what a result needs, as `train` and `evaluate` do it."""

import json
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import replygraph
from replygraph.instances import Instance
from replygraph.models.folder import CONFIG
from replygraph.readers.entries import Inputs
from replygraph.readers.instances import read_instances
from replygraph.training.topic_discourse.config import TopicConfig

from ..common import ROOT, Results, stamp


class DataSet(NamedTuple):
    folder: str
    recipe: str
    position_rule: str
    title: str


CMV = DataSet("cmv", "cmv", "first", "ChangeMyView")
CHINESE = DataSet("chinese", "dialogues", "previous", "Chinese consultations")
SETS = (CMV, CHINESE)


class Runs(Results):
    def file(self, data: DataSet, split: str) -> Path:
        return self.data / data.folder / f"pairs.{split}.jsonl.gz"

    def instances(self, data: DataSet, split: str) -> list[Instance]:
        return list(read_instances(Inputs(self.file(data, split))))

    def model(self, data: DataSet, *, published: bool = False, **changes: Any) -> Path:
        """The folder that `replygraph train` makes from a recipe with some settings changed."""
        recipe = f"{'paper-' * published}{data.recipe}"
        file = ROOT / "recipes" / "topic-discourse" / f"{recipe}.toml"
        settings = tomllib.loads(file.read_text()) | changes
        output = self.folder / f"{recipe}-{stamp(repr(TopicConfig(**settings).stored()))}"
        if not (output / CONFIG).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            config = output.with_suffix(".toml")
            config.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
            replygraph.train(
                self.file(data, "train"),
                dev=self.file(data, "dev"),
                architecture="topic-discourse",
                config=config,
                output=output,
                progress=True,
            )
        return output

    def report(
        self, model: str | Path, data: DataSet, split: str, against: str | Path | None = None
    ) -> dict[str, Any]:
        name = " ".join([identity(model), "on", data.folder, split])
        name += f" against {identity(against)}" if against else ""
        file = self.file(data, split)
        return self.kept(name, lambda: replygraph.evaluate(file, model=model, against=against))


def identity(model: str | Path) -> str:
    """A name that changes with the weights."""
    shipped = ROOT / "src" / "replygraph" / "models" / "shipped"
    config = (shipped / model if isinstance(model, str) else model) / CONFIG
    return Path(model).name + (f" {stamp(config.read_text())}" if config.exists() else "")
