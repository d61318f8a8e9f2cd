"""The simple rules that a model has to beat, scored on the same labels."""

from collections.abc import Sequence

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.evaluation.labels import LabelledChannel, Parents
from replygraph.evaluation.metrics import Counts, count, pooled_scores
from replygraph.evaluation.predictions import from_parents
from replygraph.linking.blocks import blocks
from replygraph.models.base import Block, Model, Scores
from replygraph.models.rules import First, Gap, Previous
from replygraph.text.mentions import author_identity
from replygraph.times import HOUR


class _OtherAuthor(Previous):
    """Each message answers the latest one of another author. An unknown author is another."""

    def score(self, block: Block) -> Scores:
        candidates = super().score(block).candidates
        numbers: dict[str | int, int] = {}
        authors = (author_identity(message, at) for at, message in enumerate(block.messages))
        people = np.array([numbers.setdefault(author, len(numbers)) for author in authors])
        own = people[candidates] == people[block.targets, None]
        # Other people's messages, then the start of a thread, then the author's own.
        own[:, -1] = False
        order = np.argsort(own, axis=1, kind="stable")
        return Scores(np.take_along_axis(candidates, order, axis=1), None)


# Each rule by its key in the report, with its name for a person.
BASELINES: dict[str, tuple[Model, str]] = {
    "previous": (Previous(), "previous"),
    "first": (First(), "first"),
    "other_author": (_OtherAuthor(), "other author"),
    "gap_30m": (Gap(), "30-minute gap"),
    "gap_2h": (Gap(2 * HOUR), "2-hour gap"),
    "gap_12h": (Gap(12 * HOUR), "12-hour gap"),
    "gap_48h": (Gap(48 * HOUR), "48-hour gap"),
}


def baseline_scores(gold: Sequence[LabelledChannel]) -> dict[str, dict[str, float]]:
    """The scores of each rule, by its key in BASELINES."""
    channels = [_totals(channel) for channel in gold]
    return {key: pooled_scores(each[key] for each in channels) for key in BASELINES}


def _totals(gold: LabelledChannel) -> dict[str, Counts]:
    """Each rule's counts, summed over the channel."""
    parts = list(blocks(gold.messages))
    totals: dict[str, Counts] = {}
    seen: dict[bytes, Counts] = {}  # in a short channel, most of the rules agree
    for key, (rule, _) in BASELINES.items():
        parents, ranks = _apply_rule(rule, parts, gold)
        outcome = parents.tobytes() + ranks.tobytes()
        if outcome not in seen:
            links: list[Parents] = [(parent,) for parent in parents.tolist()]
            counts = count(gold, from_parents(gold, links, ranks))
            seen[outcome] = {name: values.sum(keepdims=True) for name, values in counts.items()}
        totals[key] = seen[outcome]
    return totals


def _apply_rule(
    rule: Model, parts: Sequence[tuple[Block, Indices]], gold: LabelledChannel
) -> tuple[Indices, Indices]:
    """Each message's parent, and the best rank of a gold one.

    With the labels hidden, decoding a rule only takes its first candidate. Arrays do that much
    faster than the decoder, whose seven runs would take longer than the model's one.
    """
    parents, ranks = np.arange(len(gold.messages)), np.zeros(len(gold.messages), np.int64)
    for block, positions in parts:
        local, targets = rule.score(block).candidates, positions[block.targets]
        listed = local != NEVER
        candidates = np.where(listed, positions[local], NEVER)
        parents[targets] = candidates[np.arange(len(targets)), listed.argmax(axis=1)]
        links = [(row, p) for row, at in enumerate(targets.tolist()) for p in gold.parents[at]]
        rows, true = np.array(links, np.int64).reshape(-1, 2).T
        is_gold = np.zeros(candidates.shape, bool)
        np.logical_or.at(is_gold, rows, candidates[rows] == true[:, None])
        rank = listed.cumsum(axis=1)[np.arange(len(targets)), is_gold.argmax(axis=1)]
        ranks[targets] = np.where(is_gold.any(axis=1), rank, 0)
    return parents, ranks
