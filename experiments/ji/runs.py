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
        recipe = f"topic-discourse/{'paper-' * published}{data.recipe}"
        return self._trained(recipe, changes, [self.file(data, "train")], [self.file(data, "dev")])

    def ranker(self, **changes: Any) -> Path:
        """The recipe of the shipped `ranker`, on its data."""
        train = [
            *(self.file(data, "train") for data in SETS),
            self.data / "meetings" / "ami.train.jsonl.gz",
            self.data / "chat" / "discord.train.jsonl.gz",
            *sorted((self.data / "irc" / "ubuntu" / "train").glob("201[0-2]*.raw.txt")),
        ]
        return self._trained("ranker", changes, train, [self.file(data, "dev") for data in SETS])

    def report(
        self, model: str | Path, data: DataSet, split: str, against: str | Path | None = None
    ) -> dict[str, Any]:
        name = " ".join([identity(model), "on", data.folder, split])
        name += f" against {identity(against)}" if against else ""
        file = self.file(data, split)
        return self.kept(name, lambda: replygraph.evaluate(file, model=model, against=against))

    def _trained(
        self, recipe: str, changes: dict[str, Any], train: list[Path], dev: list[Path]
    ) -> Path:
        settings = tomllib.loads((ROOT / "recipes" / f"{recipe}.toml").read_text()) | changes
        output = (
            self.folder / f"{Path(recipe).name}-{stamp(repr(TopicConfig(**settings).stored()))}"
        )
        if not (output / CONFIG).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            config = output.with_suffix(".toml")
            config.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
            replygraph.train(
                train,
                dev=dev,
                architecture="topic-discourse",
                config=config,
                output=output,
                progress=True,
            )
        return output


def identity(model: str | Path) -> str:
    """A name that changes with the weights."""
    shipped = ROOT / "src" / "replygraph" / "models" / "shipped"
    config = (shipped / model if isinstance(model, str) else model) / CONFIG
    return Path(model).name + (f" {stamp(config.read_text())}" if config.exists() else "")
