"""How models do on the fully labelled Discord and Telegram stretches, and how people click there.

    python -m experiments.chat data --split dev default fast runs/mine
    python -m experiments.chat data --clicks

`data` holds the sets that docs/reference/training-settings.md lists. Only messages with `link_by`
in their `meta` are scored: the others are a stretch's context.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from experiments.tables import markdown
from replygraph import load_model
from replygraph.evaluation.labels import LabelledChannel, read_labelled
from replygraph.evaluation.metrics import count, pooled_scores
from replygraph.evaluation.predictions import Prediction, predict
from replygraph.readers.inputs import Inputs, Selection

UNSEEN = "cryptocom"
COMMUNITIES = (UNSEEN, "meshcore", "meshcore-europe", "pyscript", "qaload")
FAR = 18  # messages; a parent further back is no candidate for being recent

Scored = tuple[LabelledChannel, Prediction]


def stretches(data: Path, name: str, split: str) -> Iterator[LabelledChannel]:
    file = data / "labelled" / f"{name}.{split}.jsonl.gz"
    for channel in read_labelled(Inputs(file), Selection()):
        own = [at for at in channel.scored if "link_by" in channel.messages[at].meta]
        yield replace(channel, scored=np.array(own))


def figures(scored: Sequence[Scored]) -> list[str]:
    scores = pooled_scores(count(*each) for each in scored)
    links = [
        (
            found.parents[at][0] in gold.parents[at],
            gold.messages[at].meta["link_by"] == "click",
            at - gold.parents[at][0] > FAR,
            found.ranks is not None and found.ranks[at] > 0,
        )
        for gold, found in scored
        for at in gold.scored
    ]
    is_right, is_click, is_far, is_candidate = np.array(links).T
    shares = [is_right.mean(), is_right[is_click].mean()]
    return [
        *(f"{100 * share:.1f}" for share in shares),
        *(f"{scores[name]:.1f}" for name in ("start_f", "one_to_one")),
        f"{scores['calibration_error'] / 100:.3f}",
        f"{100 * is_candidate.mean():.1f}",
        f"{is_right[is_far].sum()} / {is_candidate[is_far].sum()} / {is_far.sum()}",
    ]


def accuracy(data: Path, split: str, models: Sequence[str]) -> str:
    rows = []
    for name in models:
        model = load_model(name)
        found = {
            community: [(each, predict(each, model)) for each in stretches(data, community, split)]
            for community in COMMUNITIES
        }
        found["Pooled"] = [each for own in found.values() for each in own]
        rows += [[community, f"`{name}`", *figures(own)] for community, own in found.items()]
    titles = ["Parents", "Clicks", "Start F", "One-to-one", "Calibration error", "Among candidates"]
    return markdown(["Community", "Model", *titles, "Far: right / candidates / all"], rows)


def clicks(data: Path) -> str:
    """The share of links that their writers clicked, by kind, in the training stretches."""
    kinds = ("Another's, further back", "Another's, just before", "Their own", "A start")
    rows = []
    for name in COMMUNITIES[1:]:
        clicked = defaultdict(list)
        for gold in stretches(data, name, "train"):
            for at in gold.scored:
                message, parent = gold.messages[at], gold.parents[at][0]
                is_own = gold.messages[parent].author == message.author
                kind = 3 if parent == at else 2 if is_own else int(parent == at - 1)
                clicked[kinds[kind]].append(message.meta["link_by"] == "click")
        rows.append([name, *(f"{100 * np.mean(clicked[kind]):.0f}%" for kind in kinds)])
    return markdown(["The parent", *kinds], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["default", "fast"])
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    parser.add_argument("--clicks", action="store_true")
    given = parser.parse_intermixed_args()
    print(clicks(given.data) if given.clicks else accuracy(given.data, given.split, given.models))
