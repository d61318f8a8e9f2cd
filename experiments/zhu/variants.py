"""The paper's model alone: at its full size, with its future work, and with its own settings."""

import statistics
from typing import Any

from ..tables import beside, markdown
from . import data
from .runs import Runs
from .systems import small
from .tables import LINK_SCORES, TABLE_4, TABLE_5, TABLE_6, TABLE_7, THREAD_SCORES, TREE_SCORES

SEEDS = range(5)


def full_size(runs: Runs) -> str:
    reddit, name = runs.model("reddit", data.reddit), "Masked transformer"
    trees = [
        [title, *beside(runs.outcome(reddit, part).scores, TREE_SCORES, paper[name])]
        for title, part, paper in (
            ("`reddit/college` (Reddit-small)", data.reddit, TABLE_4),
            ("Its deep threads (Reddit-large)", data.reddit_deep, TABLE_5),
        )
    ]
    chats = []
    for title, recipe, row in (
        ("Text alone", "ubuntu-text", name),
        ("+ F", "ubuntu-features", f"{name} + F"),
    ):
        scores = runs.outcome(runs.model(recipe, data.ubuntu), data.ubuntu).scores
        links = beside(scores, LINK_SCORES, TABLE_6[row])
        chats.append([title, *links, *beside(scores, THREAD_SCORES, TABLE_7[row])])
    titles = ["Ubuntu dev", *LINK_SCORES.values(), *THREAD_SCORES.values()]
    return f"{markdown(['Test set', *TREE_SCORES.values()], trees)}\n\n{markdown(titles, chats)}"


def future_work(runs: Runs) -> str:
    options: dict[str, dict[str, Any]] = {
        "The small setting": {},
        "`scheduled_sampling = 1.0`": {"scheduled_sampling": 1.0},
        "`beam = 4`": {"beam": 4},
        "`siamese = true`": {"siamese": True},
        "The gold mask at test time": {"gold_mask": True},
    }
    rows = [[title, *_over_seeds(runs, changes)] for title, changes in options.items()]
    return markdown(["Five seeds each", *TREE_SCORES.values()], rows)


def _over_seeds(runs: Runs, changes: dict[str, Any]) -> list[str]:
    results = [runs.outcome(small(seed=seed, **changes), data.reddit).scores for seed in SEEDS]
    columns = ([each[name] for each in results] for name in TREE_SCORES)
    return [f"{statistics.mean(column):.1f} ± {statistics.stdev(column):.1f}" for column in columns]


def paper_settings(runs: Runs) -> str:
    """A slice is too small for its scores to mean anything: this shows that the recipes run."""
    rows = []
    for recipe, part in (
        ("paper-reddit", data.reddit_slice),
        ("paper-ubuntu", data.ubuntu_slice),
        ("paper-ubuntu-features", data.ubuntu_slice),
    ):
        outcome = runs.outcome(runs.model(recipe, part, epochs=1), part)
        rows.append([recipe, str(len(outcome.items["ranked"])), f"{outcome.scores['link_f']:.1f}"])
    return markdown(["Recipe", "Messages scored", "Link F"], rows)
