"""Tables that the paper lacks: of our changes to its model, and of `ranker`."""

import re
import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

import replygraph
from replygraph.evaluation.pairs import pairs
from replygraph.text.segment import UNSPACED
from replygraph.topics import topics

from ..results import identity
from ..tables import markdown
from .runs import Runs
from .systems import CHINESE, CMV, SETS, DataSet
from .table_2 import SCORES

SEEDS = range(3)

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


def seeds(runs: Runs) -> str:
    """The model with our changes, on test."""
    rows = []
    for data in SETS:
        results = [runs.outcome(runs.model(data, seed=s), data, "test").scores for s in SEEDS]
        columns = ([each[name] for each in results] for name in SCORES)
        spread = (f"{statistics.mean(own):.1f} ± {statistics.stdev(own):.1f}" for own in columns)
        rows.append([f"`{data.folder}/pairs` test", *spread])
    return markdown(["Three seeds", *SCORES.values()], rows)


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
    return f"{runs.outcome(model, data, split).scores['hits_at_1']:.1f}"


def _unspaced(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unspaced(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_unspaced(item) for item in value]
    return _SPACE.sub("", value) if isinstance(value, str) else value
