"""Training and scoring what a result needs. The paper's own model is made as `train` makes it."""

import json
import tomllib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import replygraph
from replygraph.evaluation.metrics import Counts, rank_counts
from replygraph.instances import Instance
from replygraph.models.folder import CONFIG
from replygraph.models.ranking import rank_instances
from replygraph.models.topic_discourse.inference import TopicDiscourseModel
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.progress import Progress
from replygraph.readers.inputs import Inputs
from replygraph.readers.instances import read_instances

from ..results import ROOT, Outcome, identity, stamp
from ..systems.system import System, SystemRuns, score
from ..systems.words import Words
from . import systems
from .systems import DataSet, Ranker, choices_of, distinct_lines

Scorer = Callable[[Sequence[Instance]], Sequence[Any]]


class Runs(SystemRuns):
    def file(self, data: DataSet, split: str) -> Path:
        return self.data / data.folder / f"pairs.{split}.jsonl.gz"

    def instances(self, data: DataSet, split: str) -> list[Instance]:
        return _answered(self.file(data, split))

    def model(self, data: DataSet, *, published: bool = False, **changes: Any) -> Path:
        """The folder that `replygraph train` makes from a recipe with some settings changed."""
        recipe = f"paper-{data.recipe}" if published else data.recipe
        file = ROOT / "recipes" / "topic-discourse" / f"{recipe}.toml"
        settings = tomllib.loads(file.read_text()) | changes
        output = self.folder / f"{recipe}-{stamp(repr(TopicConfig(**settings).stored()))}"
        if not (output / CONFIG).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            config = output.with_suffix(".toml")
            config.write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in settings.items()))
            with self.training(output.name):
                replygraph.train(
                    self.file(data, "train"),
                    dev=self.file(data, "dev"),
                    architecture="topic-discourse",
                    config=config,
                    output=output,
                    progress=True,
                )
        return output

    def outcome(self, system: str | Path | System, data: DataSet, split: str) -> Outcome:
        """Of a rule or a shipped model by its name, of a folder, or of a comparison system."""
        if isinstance(system, System):
            run = self._run(f"{system.network.__name__} {stamp(system.identity())}", data)
            return self._outcome(run, data, split, lambda: self._neural(run, system, data))
        run = system.name if isinstance(system, Path) else identity(system)
        return self._outcome(run, data, split, lambda: _of_product(system))

    def chance(self, data: DataSet, split: str) -> Outcome:
        return self._outcome("chance", data, split, lambda: _one_by_one(systems.chance))

    def embedding_sim(self, data: DataSet, split: str) -> Outcome:
        def ready() -> Scorer:
            return _one_by_one(systems.embedding_sim(self._words(data)))

        return self._outcome(self._run("Embedding_Sim", data), data, split, ready)

    def lda_disc(self, data: DataSet, split: str) -> Outcome:
        run = self._run(f"LDA_Disc {data.topics}", data)

        def ready() -> Scorer:
            words, documents = self._words(data), distinct_lines(self.instances(data, "train"))
            with self.training(run, anew=True):
                return _one_by_one(systems.lda_disc(words, documents, data.topics))

        return self._outcome(run, data, split, ready)

    def _run(self, name: str, data: DataSet) -> str:
        return f"{name} of {self.words_name(data.folder, english=data.english)}"

    def _words(self, data: DataSet) -> Words:
        return self.words(
            data.folder, lambda: distinct_lines(self.instances(data, "train")), english=data.english
        )

    def _outcome(self, run: str, data: DataSet, split: str, ready: Callable[[], Scorer]) -> Outcome:
        def counter() -> Callable[[], dict[str, Counts]]:
            instances, scorer = self.instances(data, split), ready()
            answers = [each.answer or 0 for each in instances]
            return lambda: {split: rank_counts(scorer(instances), answers)}

        return self.kept_outcome(run, f"{data.folder} {split}", counter)

    def _neural(self, run: str, system: System, data: DataSet) -> Scorer:
        network = self.trained(
            run, system, self._words(data), lambda part: choices_of(self.instances(data, part))
        )

        def scorer(instances: Sequence[Instance]) -> list[Any]:
            choices = choices_of(instances)
            rows = zip(score(network, choices), choices.real, strict=True)
            return [scores[real] for scores, real in rows]

        return scorer


def load_topic_model(folder: Path) -> TopicDiscourseModel:
    model = replygraph.load_model(folder)
    assert isinstance(model, TopicDiscourseModel)
    return model


def _one_by_one(rank: Ranker) -> Scorer:
    return lambda instances: list(map(rank, instances))


def _of_product(name: str | Path) -> Scorer:
    """As `replygraph evaluate` scores a rule, a shipped model or a folder."""
    model = replygraph.load_model(name)
    return lambda instances: [
        scores for scores, _ in rank_instances(instances, model, Progress(False))
    ]


@cache
def _answered(file: Path) -> list[Instance]:
    return [each for each in read_instances(Inputs(file)) if each.answer is not None]
