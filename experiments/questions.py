"""How well questions and answers are found in the labelled Discord and Telegram stretches.

    python -m experiments.questions data --split dev default fast

`data` holds the sets that docs/reference/training-settings.md lists. The scores are those of
`replygraph evaluate`.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

from experiments.chat import COMMUNITIES, UNSEEN, stretches
from experiments.tables import markdown
from replygraph import load_model
from replygraph.evaluation.metrics import TITLES, Counts
from replygraph.evaluation.questions import as_exported, count_questions, read_question_labels
from replygraph.evaluation.significance import Units, by_confidence, intervals
from replygraph.linking.channel import link_channel
from replygraph.models.base import Model
from replygraph.questions.finding import find_exchanges

SCORES = ("question_f", "pair_f", "unanswered_f", "solved_f")


def counts(data: Path, community: str, split: str, model: Model) -> Iterator[Counts]:
    for gold in stretches(data, community, split):
        linked = link_channel(as_exported(gold), model)
        exchanges = find_exchanges((message, True) for message in linked)
        yield count_questions(linked, read_question_labels(linked), exchanges)


def tables(data: Path, split: str, models: list[str]) -> str:
    rows, kept = [], []
    for name in models:
        model = load_model(name)
        found = {
            community: list(counts(data, community, split, model)) for community in COMMUNITIES
        }
        pooled = Units([each for own in found.values() for each in own])
        for title, units in ((UNSEEN, Units(found[UNSEEN])), ("Pooled", pooled)):
            estimates = intervals(units)
            cells = ["{:.1f} ({:.0f} to {:.0f})".format(*estimates[score]) for score in SCORES]
            rows.append([title, f"`{name}`", *cells])
            if name == models[0]:
                kept.append(by_confidence(units))
    by_threshold = [
        [
            f"{own[0].threshold}",
            *(
                cell
                for each in own
                for cell in (
                    f"{each.share:.0f}%",
                    f"{each.precision.value:.1f}" if each.precision else "",
                )
            ),
        ]
        for own in zip(*kept, strict=True)
    ]
    titles = ["Min. confidence", f"Kept, {UNSEEN}", "Precision", "Kept, pooled", "Precision"]
    by_score = markdown(["Community", "Linked by", *map(TITLES.__getitem__, SCORES)], rows)
    return f"{by_score}\n\n{markdown(titles, by_threshold)}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="*", default=["default", "fast", "previous"])
    parser.add_argument("--split", choices=("dev", "test"), default="test")
    given = parser.parse_intermixed_args()
    print(tables(given.data, given.split, given.models))
