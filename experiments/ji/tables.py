"""The paper's Table 2, and tables that it lacks: of our changes to its model, and of `ranker`."""

import re
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import replygraph
from replygraph.evaluation.pairs import pairs
from replygraph.instances import Instance
from replygraph.text.segment import UNSPACED
from replygraph.topics import topics

from ..results import identity
from ..tables import Row, against_chance, by_wilcoxon, comparison, markdown
from .runs import Runs
from .systems import CHINESE, CMV, SETS, DataSet, neural

_SCORES = {"hits_at_1": "Hits@1", "hits_at_2": "Hits@2", "mrr": "MRR"}
_SHIPPED = "ranker"

# The paper's scores for ChangeMyView, and for customer service.
_PAPER_TABLE_2 = {
    "Position": ("24.68 24.68 24.68", "49.13 49.13 49.13"),
    "Embedding_Sim": ("22.77 45.00 48.66", "17.01 39.06 44.04"),
    "LDA_Disc": ("24.68 42.99 47.77", "26.39 49.65 52.40"),
    "MaLSTM": ("29.87 42.99 50.91", "43.58 72.40 65.80"),
    "CoAttention": ("47.72 68.31 67.26", "51.56 79.17 71.77"),
    "RPN": ("46.45 67.21 66.22", "52.95 80.21 72.69"),
    "Match_RNN": ("49.45 71.58 68.79", "50.00 80.38 71.13"),
    "Match_AE": ("51.82 74.77 70.50", "52.78 82.12 72.88"),
    "Match_VAE": ("53.19 73.95 71.11", "52.60 81.42 72.70"),
    "Match_DVAE": ("47.45 69.95 67.34", "53.82 82.81 73.65"),
    "Topic_Only, as published": ("58.20 76.14 73.78", "42.53 69.10 64.11"),
    "Discourse_Only, as published": ("41.44 63.02 62.20", "48.96 76.04 69.76"),
    "The model, as published": ("59.74 76.23 74.41", "64.93 84.20 79.23"),
}
_GAMMAS = {"Topic_Only": 1.0, "Discourse_Only": 0.0, "The model": 0.5}
_WAYS = {True: "as published", False: "with our changes"}

_SEEDS = range(3)

# The settings that undo each of our changes to the paper's model.
_UNDONE: dict[str, dict[str, Any]] = {
    "Learned word vectors": {"word_vectors": "learned"},
    "No IDF weighting": {"idf_weighting": False},
    "No function words": {"function_words": 0},
    "z and d as sampled": {
        "normalise": False,
        "score_scale": 1.0,
        "ranking_weight": 1.0,
        "margin": 10.0,
    },
}
_SPACE_IN_CHINESE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def table_2(runs: Runs) -> str:
    """The paper's comparison, with its figures in brackets."""
    return "\n\n".join(_table_2_of(runs, data) for data in SETS)


def seeds(runs: Runs) -> str:
    """The model with our changes, on test."""
    rows = []
    for data in SETS:
        results = [runs.outcome(runs.model(data, seed=s), data, "test").scores for s in _SEEDS]
        columns = ([each[name] for each in results] for name in _SCORES)
        spread = (f"{statistics.mean(own):.1f} ± {statistics.stdev(own):.1f}" for own in columns)
        rows.append([f"`{data.folder}/pairs` test", *spread])
    return markdown(["Three seeds", *_SCORES.values()], rows)


def changes(runs: Runs) -> str:
    """Dev Hits@1 of the changed model, with one change undone."""
    rows = [
        [title, *(_hits(runs, runs.model(data, **undone), data, "dev") for data in SETS)]
        for title, undone in {"All our changes": {}, **_UNDONE}.items()
    ]
    return markdown(["Hits@1 on dev", *(f"`{data.folder}/pairs`" for data in SETS)], rows)


def unseen(runs: Runs) -> str:
    """The shipped `ranker` with less to go by, and in communities that it was not trained on."""

    def without_contexts(data: DataSet) -> list[Instance]:
        return [
            replace(each, response_context="", candidate_context="", record=None)
            for each in runs.instances(data, "dev")
        ]

    def evaluate(instances: Callable[[], Any]) -> dict[str, Any]:
        return replygraph.evaluate(instances(), model=_SHIPPED, against="previous")

    cases: dict[str, Callable[[], Any]] = {
        "`cmv/pairs` dev, no contexts": lambda: without_contexts(CMV),
        "`chinese/pairs` dev, no contexts": lambda: without_contexts(CHINESE),
        "`chinese/pairs` dev, no spaces": lambda: [
            _unspaced(i.to_record()) for i in runs.instances(CHINESE, "dev")
        ],
        "`irc/linux` dev": lambda: pairs(runs.data / "irc" / "linux" / "dev"),
        "`reddit/college` dev, every fifth": lambda: pairs(
            runs.data / "reddit" / "college.dev.jsonl.gz"
        )[::5],
    }
    rows = []
    for title, instances in cases.items():
        name = f"{identity(_SHIPPED)} on {re.sub('[`/]', ' ', title).strip()}"
        report = runs.kept(name, partial(evaluate, instances))
        scores = (each["scores"]["hits_at_1"] for each in (report["against"], report))
        rows.append([title, f"{report['labelled']:,}", *(f"{score:.1f}" for score in scores)])
    return markdown(["Hits@1", "Instances", "The latest", "`ranker`"], rows)


def words(runs: Runs) -> str:
    """The roles, and the topics that most dev texts have, of the models of Table 2."""
    rows = []
    for data in SETS:
        for published, way in _WAYS.items():
            report = topics(
                runs.file(data, "dev"), model=runs.model(data, published=published), words=7
            )
            cells = []
            for kind, count in (("topics", 3), ("roles", 5)):
                commonest = sorted(report[kind], key=lambda each: -each["messages"])[:count]
                cells.append("<br>".join(f"`{' '.join(each['words'])}`" for each in commonest))
            rows.append([f"`{data.folder}`, {way}", *(cell.replace("|", "\\|") for cell in cells)])
    return markdown(["Model", "Topics", "Roles"], rows).replace("---:", "---")


def _table_2_of(runs: Runs, data: DataSet) -> str:
    outcomes = {
        "Position": runs.outcome(data.position_rule, data, "test"),
        "Embedding_Sim": runs.embedding_sim(data, "test"),
        "LDA_Disc": runs.lda_disc(data, "test"),
        **{title: runs.outcome(system, data, "test") for title, system in neural(data).items()},
    }
    for published, way in _WAYS.items():
        for name, gamma in _GAMMAS.items():
            model = runs.model(data, published=published, gamma=gamma)
            outcomes[f"{name}, {way}"] = runs.outcome(model, data, "test")
    paper = {title: figures[SETS.index(data)] for title, figures in _PAPER_TABLE_2.items()}
    rows = [Row(title, outcome, paper.get(title, "")) for title, outcome in outcomes.items()]
    chance = Row("Chance", runs.chance(data, "test"))
    shipped = Row(f"`{_SHIPPED}`", runs.outcome(_SHIPPED, data, "test"))
    table = comparison(
        f"`{data.folder}/pairs` test",
        _SCORES,
        [chance, *rows],
        shipped=shipped,
        main="hits_at_1",
        test=by_wilcoxon,
    )
    return f"{table}\n\n{against_chance(rows, chance, 'hits_at_1')}"


def _hits(runs: Runs, model: Path, data: DataSet, split: str) -> str:
    return f"{runs.outcome(model, data, split).scores['hits_at_1']:.1f}"


def _unspaced(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unspaced(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unspaced(item) for item in value]
    return _SPACE_IN_CHINESE.sub("", value) if isinstance(value, str) else value
