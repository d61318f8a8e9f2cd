"""Each function gives one Markdown table: our figures, with the paper's beside them."""

import re
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

import replygraph
from replygraph.features.lexicon import UNSPACED
from replygraph.pairing.entry import pairs
from replygraph.topics import topics

from ..common import beside, markdown
from .runs import CHINESE, CMV, SETS, DataSet, Runs, identity

SCORES = ("hits_at_1", "hits_at_2", "mrr")
SEEDS = range(3)

# Table 2, for ChangeMyView and for customer service.
_PAPER = {
    "Position": ("24.68 24.68 24.68", "49.13 49.13 49.13"),
    "Topic_Only": ("58.20 76.14 73.78", "42.53 69.10 64.11"),
    "Discourse_Only": ("41.44 63.02 62.20", "48.96 76.04 69.76"),
    "The model": ("59.74 76.23 74.41", "64.93 84.20 79.23"),
}
_GAMMAS = {"Topic_Only": 1.0, "Discourse_Only": 0.0, "The model": 0.5}
_UNDONE = {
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
_SPACE = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")


def table_2(runs: Runs) -> str:
    return "\n\n".join(_table_2(runs, data) for data in SETS)


def _table_2(runs: Runs, data: DataSet) -> str:
    def row(title: str, model: str | Path, paper: str = "") -> list[str]:
        report = runs.report(model, data, "test", against=data.position_rule)
        p = report["against"]["p_values"]["mrr"]
        return [
            title,
            *beside(report["scores"], SCORES, paper and _PAPER[paper][SETS.index(data)]),
            "{:.1f} to {:.1f}".format(*report["intervals"]["hits_at_1"]),
            "" if model == data.position_rule else "< 0.001" if p < 0.001 else f"{p:.3f}",
        ]

    rows = [row("Position", data.position_rule, "Position")]
    for published, way in ((True, "as published"), (False, "with our changes")):
        for name, gamma in _GAMMAS.items():
            model = runs.model(data, published=published, gamma=gamma)
            rows.append(row(f"{name}, {way}", model, name * published))
    seeds = [runs.report(runs.model(data, seed=seed), data, "test")["scores"] for seed in SEEDS]
    columns = ([each[name] for each in seeds] for name in SCORES)
    spread = [f"{statistics.mean(own):.1f} ± {statistics.stdev(own):.1f}" for own in columns]
    rows += [["The same, three seeds", *spread, "", ""], row("`ranker`", "ranker")]
    titles = [f"`{data.folder}/pairs`", "Hits@1", "Hits@2", "MRR", "Hits@1, 95% interval", "p"]
    return markdown(titles, rows)


def changes(runs: Runs) -> str:
    """Dev Hits@1 of the changed model, with one change undone."""
    rows = [
        [title, *(_hits(runs, runs.model(data, **undone), data, "dev") for data in SETS)]
        for title, undone in {"All our changes": {}, **_UNDONE}.items()
    ]
    return markdown(["Hits@1 on dev", *(f"`{data.folder}/pairs`" for data in SETS)], rows)


def unseen(runs: Runs) -> str:
    """The shipped `ranker` with less to go by, and in communities that it was not trained on."""
    bare = {"response_context": "", "candidate_context": "", "record": None}
    cases = {
        "`cmv/pairs` dev, no contexts": lambda: [
            replace(i, **bare) for i in runs.instances(CMV, "dev")
        ],
        "`chinese/pairs` dev, no contexts": lambda: [
            replace(i, **bare) for i in runs.instances(CHINESE, "dev")
        ],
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
        report = runs.kept(
            f"{identity('ranker')} on {re.sub('[`/]', ' ', title).strip()}",
            lambda make=instances: replygraph.evaluate(make(), model="ranker", against="previous"),
        )
        scores = (each["scores"]["hits_at_1"] for each in (report["against"], report))
        rows.append([title, f"{report['labelled']:,}", *(f"{score:.1f}" for score in scores)])
    return markdown(["Hits@1", "Instances", "The latest", "`ranker`"], rows)


def words(runs: Runs) -> str:
    """The roles, and the topics that most dev texts have, of the models of Table 2."""
    rows = []
    for data in SETS:
        for published, way in ((True, "as published"), (False, "with our changes")):
            report = topics(
                runs.file(data, "dev"), model=runs.model(data, published=published), words=7
            )
            cells = []
            for kind, count in (("topics", 3), ("roles", 5)):
                commonest = sorted(report[kind], key=lambda each: -each["messages"])[:count]
                cells.append("<br>".join(f"`{' '.join(each['words'])}`" for each in commonest))
            rows.append([f"`{data.folder}`, {way}", *(cell.replace("|", "\\|") for cell in cells)])
    return markdown(["Model", "Topics", "Roles"], rows).replace("---:", "---")


def _hits(runs: Runs, model: Path, data: DataSet, split: str) -> str:
    return f"{runs.report(model, data, split)['scores']['hits_at_1']:.1f}"


def _unspaced(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unspaced(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unspaced(item) for item in value]
    return _SPACE.sub("", value) if isinstance(value, str) else value
