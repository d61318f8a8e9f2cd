"""Each function gives one Markdown table: our figures, with the paper's beside them."""

import statistics
from collections.abc import Sequence
from typing import Any

from ..common import beside, markdown
from . import data
from .runs import Runs

TREE_SCORES = ("parent_accuracy", "tree_accuracy")
TREE_TITLES = ("Graph accuracy", "Conversation accuracy")
SEEDS = range(5)


def over_seeds(runs: Runs, **changes: Any) -> list[str]:
    results = [runs.small(seed=seed, **changes) for seed in SEEDS]
    columns = ([each[name] for each in results] for name in TREE_SCORES)
    return [f"{statistics.mean(column):.1f} ± {statistics.stdev(column):.1f}" for column in columns]


def table_4(runs: Runs) -> str:
    first = runs.report("first", data.reddit)["scores"]
    ours = runs.report(runs.model("reddit", data.reddit), data.reddit)["scores"]
    rows = [
        ["Predict first", *beside(first, TREE_SCORES, "45.60 15.28")],
        ["The model", *beside(ours, TREE_SCORES, "60.53 20.61")],
        ["The small setting, five seeds", *over_seeds(runs)],
    ]
    return markdown(["`reddit/college` (the paper: Reddit-small)", *TREE_TITLES], rows)


def table_5(runs: Runs) -> str:
    first = runs.report("first", data.reddit_deep)["scores"]
    ours = runs.report(runs.model("reddit", data.reddit), data.reddit_deep)["scores"]
    rows = [
        ["Predict first", *beside(first, TREE_SCORES, "33.60 0.06")],
        ["The model of Table 4", *beside(ours, TREE_SCORES, "42.87 0.13")],
        ["The small setting, on deep threads", *beside(runs.small(data.reddit_deep), TREE_SCORES)],
    ]
    return markdown(["Deep threads (the paper: Reddit-large)", *TREE_TITLES], rows)


def table_6(runs: Runs) -> str:
    columns = {"link_precision": "Link P", "link_recall": "Link R", "link_f": "Link F"}
    return _ubuntu(runs, columns, ["30.8 29.5 30.2", "53.9 51.7 52.8", "73.2 69.2 70.6"])


def table_7(runs: Runs) -> str:
    columns = {
        "vi": "VI",
        "one_to_one": "One-to-one",
        "conversation_precision": "Conversation P",
        "conversation_recall": "Conversation R",
        "conversation_f": "Conversation F",
    }
    paper = ["66.2 23.7 0.0 0.0 0.0", "82.1 59.6 8.7 12.6 10.3", "89.8 75.4 35.8 32.7 34.2"]
    return _ubuntu(runs, columns, paper)


def _ubuntu(runs: Runs, columns: dict[str, str], paper: Sequence[str]) -> str:
    models = {
        "Previous": "previous",
        "The model, text alone": runs.model("ubuntu-text", data.ubuntu),
        "The model + F": runs.model("ubuntu-features", data.ubuntu),
    }
    rows = [
        [title, *beside(runs.report(model, data.ubuntu)["scores"], list(columns), theirs)]
        for (title, model), theirs in zip(models.items(), paper, strict=True)
    ]
    return markdown(["Ubuntu dev (the paper)", *columns.values()], rows)


def table_8(runs: Runs) -> str:
    masks = [
        ("No mask", {"mask": "none"}, "46.43 15.14"),
        ("Ancestor mask", {}, "60.53 20.61"),
        ("Ancestor mask, gold at test time", {"gold_mask": True}, ""),
    ]
    rows = [
        [
            title,
            *beside(runs.small(positions=False, **changes), TREE_SCORES, paper),
            *beside(runs.small(positions=True, **changes), TREE_SCORES),
        ]
        for title, changes, paper in masks
    ]
    titles = [
        f"{way}: {title.lower()}" for way in ("No positions", "Positions") for title in TREE_TITLES
    ]
    return markdown(["`reddit/college` (the paper: Reddit-small)", *titles], rows)


def future_work(runs: Runs) -> str:
    options: dict[str, dict[str, Any]] = {
        "The small setting": {},
        "`scheduled_sampling = 1.0`": {"scheduled_sampling": 1.0},
        "`beam = 4`": {"beam": 4},
        "`siamese = true`": {"siamese": True},
        "The gold mask at test time": {"gold_mask": True},
    }
    rows = [[title, *over_seeds(runs, **changes)] for title, changes in options.items()]
    return markdown(["Five seeds each", *TREE_TITLES], rows)


def paper_settings(runs: Runs) -> str:
    """A slice is too small for its scores to mean anything: this shows that the recipes run."""
    rows = []
    for recipe, part in (
        ("paper-reddit", data.reddit_slice),
        ("paper-ubuntu", data.ubuntu_slice),
        ("paper-ubuntu-features", data.ubuntu_slice),
    ):
        report = runs.report(runs.model(recipe, part, epochs=1), part)
        rows.append([recipe, str(report["labelled"]), f"{report['scores']['link_f']:.1f}"])
    return markdown(["Recipe", "Messages scored", "Link F"], rows)
