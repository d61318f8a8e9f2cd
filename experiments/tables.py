"""Markdown tables, and the one form that every comparison has."""

import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from replygraph.evaluation.metrics import wilcoxon_test
from replygraph.evaluation.significance import intervals, paired_test

from .results import Outcome

PairedTest = Callable[[Outcome, Outcome, str], float]
_LEVEL = 0.05  # of significance


class Row(NamedTuple):
    """`tested` is for the paired tests, where those have another set than the figures."""

    title: str
    outcome: Outcome
    paper: str = ""
    tested: Outcome | None = None

    @property
    def paired(self) -> Outcome:
        return self.tested or self.outcome


def markdown(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [titles, ["---", *["---:"] * (len(titles) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def beside(scores: Mapping[str, float], names: Iterable[str], paper: str = "") -> list[str]:
    """`paper` has its figures as printed, with spaces between."""
    ours = [f"{scores[name]:.1f}" for name in names]
    if not paper:
        return ours
    return [f"{own} ({theirs})" for own, theirs in zip(ours, paper.split(), strict=True)]


def mean_and_deviation(scores: Sequence[float]) -> str:
    return f"{statistics.mean(scores):.1f} ± {statistics.stdev(scores):.1f}"


def by_randomisation(ours: Outcome, theirs: Outcome, score: str) -> float:
    return paired_test(ours.units, theirs.units)[score][1]


def by_wilcoxon(ours: Outcome, theirs: Outcome, score: str) -> float:
    return wilcoxon_test(ours.items, theirs.items)[score]


def comparison(
    heading: str,
    columns: Mapping[str, str],
    rows: Sequence[Row],
    *,
    shipped: Row,
    main: str,
    test: PairedTest = by_randomisation,
) -> str:
    """The interval and the paired test are of the score `main`."""

    def cells(row: Row) -> list[str]:
        estimate = intervals(row.outcome.units)[main]
        against = ["", ""]
        if row is not shipped:
            difference = row.paired.scores[main] - shipped.paired.scores[main]
            p = test(row.paired, shipped.paired, main)
            against = [f"{difference:+.1f}", "< 0.001" if p < 0.001 else f"{p:.3f}"]
        return [
            row.title,
            *beside(row.outcome.scores, columns, row.paper),
            f"{estimate.low:.1f} to {estimate.high:.1f}",
            *([f"{row.tested.scores[main]:.1f}"] if row.tested else []),
            *against,
            _minutes(row),
        ]

    on_test = [f"Test {columns[main]}"] if shipped.tested else []
    titles = [heading, *columns.values(), f"{columns[main]}, 95%", *on_test]
    return markdown([*titles, "Against shipped", "p", "Minutes"], map(cells, [*rows, shipped]))


def against_chance(
    rows: Sequence[Row], chance: Row, main: str, test: PairedTest = by_randomisation
) -> str:
    """A sentence that names the trained systems which are not reliably above it."""
    failing = [
        row.title
        for row in rows
        if row.outcome.training_seconds
        and not (
            row.paired.scores[main] > chance.paired.scores[main]
            and test(row.paired, chance.paired, main) < _LEVEL
        )
    ]
    if not failing:
        return f"Every trained system is above Chance at p < {_LEVEL}."
    return f"Not above Chance at p < {_LEVEL}: {'; '.join(failing)}."


def _minutes(row: Row) -> str:
    training = row.outcome.training_seconds
    scoring = row.outcome.scoring_seconds + (row.tested.scoring_seconds if row.tested else 0)
    return f"{training / 60:.1f} + {scoring / 60:.1f}" if training else f"{scoring / 60:.1f}"
