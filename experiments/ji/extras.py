"""What each part adds to `ranker`. The variants stay in torch, and share what does not differ."""

import copy
from dataclasses import replace
from functools import cache, cached_property
from typing import Any

from replygraph.evaluation.metrics import rank_scores
from replygraph.instances import Instance
from replygraph.models.topic_discourse.extras import EXTRAS, ExtrasInput
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import read_corpus
from replygraph.models.topic_discourse.train.network import Latents
from replygraph.models.topic_discourse.train.run import Stages
from replygraph.models.topic_discourse.train.task import candidate_scores
from replygraph.progress import Progress
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.config import read_config
from replygraph.training.loop import Checkpoint, own_torch_state

from ..results import ROOT, stamp
from ..tables import markdown
from .runs import Runs
from .systems import SETS

_VARIANTS: dict[str, dict[str, Any]] = {
    "Topics and roles alone": {"extras": []},
    **{f"+ `{extra}`": {"extras": list(EXTRAS[: n + 1])} for n, extra in enumerate(EXTRAS)},
    **{
        f"All but `{extra}`": {"extras": [each for each in EXTRAS if each != extra]}
        for extra in EXTRAS[:-1]
    },
    "All but topics and roles": {"score_scale": 0.0},
    "All but pre-training": {"pretraining_epochs": 0},
    "All, seed 1": {"seed": 1},
    "All, seed 2": {"seed": 2},
}
_COLUMNS = [(data, split) for split in ("dev", "test") for data in SETS]


def extras(runs: Runs) -> str:
    """Hits@1 of each variant of the recipe of `ranker`."""
    shared = _Shared(runs)

    def hits(changes: dict[str, Any]) -> list[float]:
        config = replace(shared.config, **changes)
        name = f"extras {stamp(repr(config.stored()))}"

        def measure() -> list[float]:
            stages = _Variant(shared, config)
            checkpoints = [runs.folder / f"{name} {stage}.safetensors" for stage in (1, 2)]
            with own_torch_state(threads=1):
                network: Any = stages.train(*checkpoints).network
            tables = (stages.table(shared.held_out(*column)) for column in _COLUMNS)
            return [
                rank_scores(candidate_scores(network, table), table.answers.tolist())["hits_at_1"]
                for table in tables
            ]

        return runs.kept(name, measure)

    rows = [[title, *(f"{each:.1f}" for each in hits(own))] for title, own in _VARIANTS.items()]
    return markdown(["Hits@1", *(f"`{data.folder}` {split}" for data, split in _COLUMNS)], rows)


class _Shared:
    """The recipe's own stages. Each instance is featurized once, and each seed pre-trained once."""

    def __init__(self, runs: Runs) -> None:
        self.config = read_config(TopicConfig, ROOT / "recipes" / "ranker.toml", {})
        self.featurized: dict[tuple[Instance, ...], list[ExtrasInput]] = {}
        self.latents: dict[int, Latents] = {}
        self.held_out = cache(runs.instances)
        self._runs = runs

    @cached_property
    def stages(self) -> Stages:
        runs = self._runs
        train = [
            *(runs.file(data, "train") for data in SETS),
            runs.data / "meetings" / "ami.train.jsonl.gz",
            runs.data / "chat" / "discord.train.jsonl.gz",
            *sorted((runs.data / "irc" / "ubuntu" / "train").glob("201[0-2]*.raw.txt")),
        ]
        dev = Inputs([runs.file(data, "dev") for data in SETS])
        corpus = read_corpus(Inputs(train), dev, Selection(), self.config)
        return Stages(corpus, self.config, Progress(True))


class _Variant(Stages):
    """Stages that take their features and pre-training from the shared ones."""

    def __init__(self, shared: _Shared, config: TopicConfig) -> None:
        super().__init__(shared.stages.corpus, config, Progress(True))
        self._shared = shared

    def featurize(self, instances: list[Instance]) -> list[ExtrasInput]:
        known, whole, key = self._shared.featurized, self._shared.stages, tuple(instances)
        if key not in known:
            known[key] = whole.featurize(instances)
        columns = [whole.extras.features.index(name) for name in self.extras.features]
        return [ExtrasInput(each.features[:, columns], each.words) for each in known[key]]

    def pretrain(self, checkpoint: Checkpoint) -> Latents:
        if self.config.seed not in self._shared.latents:
            self._shared.latents[self.config.seed] = super().pretrain(checkpoint)
        return copy.deepcopy(self._shared.latents[self.config.seed])
