"""The paper's comparisons. Each function gives one table, with the paper's figures in brackets."""

from collections.abc import Mapping
from typing import Any

from ..tables import Row, against_chance, comparison
from . import data
from .runs import Runs
from .systems import REDDIT, UBUNTU, small

SHIPPED = "default"
TREE_SCORES = {"parent_accuracy": "Graph accuracy", "tree_accuracy": "Conversation accuracy"}
LINK_SCORES = {"link_precision": "P", "link_recall": "R", "link_f": "Link F"}
THREAD_SCORES = {
    "vi": "VI",
    "one_to_one": "1-1",
    "conversation_precision": "P",
    "conversation_recall": "R",
    "conversation_f": "Conv. F",
}

# Where the paper has a row with GloVe and one with ELMo, this is the one with GloVe.
TABLE_4 = {
    "Predict first": "45.60 15.28",
    "Decomposable Attention": "43.08 12.22",
    "ESIM": "42.92 12.08",
    "BERT": "55.86 17.78",
    "Masked transformer": "60.53 20.61",
}
TABLE_5 = {
    "Predict first": "33.60 0.06",
    "Decomposable Attention": "24.86 0.02",
    "ESIM": "18.79 0.00",
    "BERT": "39.48 0.04",
    "Masked transformer": "42.87 0.13",
}
TABLE_6 = {
    "Previous": "30.8 29.5 30.2",
    "Linear": "64.2 61.6 62.9",
    "FeedForward": "69.3 66.5 67.9",
    "Decomposable Attention": "27.6 26.6 27.1",
    "ESIM": "28.7 27.8 28.2",
    "BERT": "34.8 33.7 34.2",
    "Masked transformer": "53.9 51.7 52.8",
    "Decomposable Attention + F": "65.8 63.1 64.4",
    "ESIM + F": "64.7 61.9 63.3",
    "BERT + F": "67.6 64.9 66.2",
    "Masked transformer + F": "73.2 69.2 70.6",
}
TABLE_7 = {
    "Previous": "66.2 23.7 0.0 0.0 0.0",
    "Linear": "87.5 66.8 17.8 26.0 21.1",
    "FeedForward": "88.8 71.3 28.0 32.7 30.2",
    "Decomposable Attention": "70.3 39.8 0.6 0.9 0.7",
    "ESIM": "72.1 44.0 1.4 2.2 1.8",
    "BERT": "74.7 45.4 2.2 3.6 2.7",
    "Masked transformer": "82.1 59.6 8.7 12.6 10.3",
    "Decomposable Attention + F": "87.4 66.6 18.2 25.1 21.1",
    "ESIM + F": "87.7 65.8 18.9 28.3 22.6",
    "BERT + F": "89.5 71.7 21.4 30.0 25.0",
    "Masked transformer + F": "89.8 75.4 35.8 32.7 34.2",
}


def table_4(runs: Runs) -> str:
    return _reddit(runs, "`reddit/college` (the paper: Reddit-small)", TABLE_4, data.reddit)


def table_5(runs: Runs) -> str:
    return _reddit(runs, "Its deep threads (the paper: Reddit-large)", TABLE_5, data.reddit_deep)


def _reddit(runs: Runs, heading: str, paper: Mapping[str, str], part: data.Data) -> str:
    threads = {each.name for each in data.labelled(part, runs.data, "test")}
    chance = Row("Chance", runs.chance("tree", data.reddit).of(threads))
    rows = [
        Row(title, runs.outcome(system, data.reddit).of(threads), paper.get(title, ""))
        for title, system in REDDIT.items()
    ]
    shipped = Row(f"`{SHIPPED}`", runs.outcome(SHIPPED, data.reddit).of(threads))
    main = "parent_accuracy"
    table = comparison(heading, TREE_SCORES, [chance, *rows], shipped=shipped, main=main)
    return f"{table}\n\n{against_chance(rows, chance, main)}"


def table_6(runs: Runs) -> str:
    chance, *rows, shipped = _ubuntu(runs, TABLE_6)
    table = comparison("Ubuntu dev", LINK_SCORES, [chance, *rows], shipped=shipped, main="link_f")
    return f"{table}\n\n{against_chance(rows, chance, 'link_f')}"


def table_7(runs: Runs) -> str:
    *rows, shipped = _ubuntu(runs, TABLE_7)
    return comparison("Ubuntu dev", THREAD_SCORES, rows, shipped=shipped, main="conversation_f")


def _ubuntu(runs: Runs, paper: Mapping[str, str]) -> list[Row]:
    """The figures are on dev, as the paper's are. The shipped model was chosen there, so the
    paired tests are on test."""
    sets = (data.ubuntu, data.ubuntu_test)
    outcomes = {"Chance": [runs.chance("chat", each) for each in sets]}
    for title, system in {**UBUNTU, f"`{SHIPPED}` †": SHIPPED}.items():
        outcomes[title] = [runs.outcome(system, data.ubuntu, each) for each in sets]
    return [Row(title, dev, paper.get(title, ""), test) for title, (dev, test) in outcomes.items()]


def table_8(runs: Runs) -> str:
    masks: list[tuple[str, dict[str, Any], str]] = [
        ("No mask", {"mask": "none"}, "46.43 15.14"),
        ("Ancestor mask", {}, "60.53 20.61"),
        ("Gold ancestor mask", {"gold_mask": True}, ""),
    ]
    rows = [
        Row(
            f"{title}, {'with' if positions else 'no'} positions",
            runs.outcome(small(positions=positions, **changes), data.reddit),
            "" if positions else paper,
        )
        for positions in (False, True)
        for title, changes, paper in masks
    ]
    shipped = Row(f"`{SHIPPED}`", runs.outcome(SHIPPED, data.reddit))
    heading = "`reddit/college` (the paper: Reddit-small)"
    return comparison(heading, TREE_SCORES, rows, shipped=shipped, main="parent_accuracy")
