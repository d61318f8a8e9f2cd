"""From ranking to linking: a message's candidates are the latest ones, and itself."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.passages import context_near
from replygraph.instances import Instance
from replygraph.messages import Message, speaker, written_positions
from replygraph.models.base import Block, Scores
from replygraph.models.rules import after_silence

CANDIDATES = 10

Rank = Callable[[Instance], Floats]


@dataclass(frozen=True, kw_only=True)
class LinkWeights:
    """Of a log-linear choice between the options. These stand where no label says otherwise."""

    score: float = 0.5
    log_distance: float = -1.5
    same_author: float = -1.0
    start: float = -6.0
    start_after_silence: float = 16.0

    @classmethod
    def from_stored(cls, stored: Any) -> "LinkWeights":
        weights = {each.name: float(stored[each.name]) for each in fields(cls)}
        if not all(map(math.isfinite, weights.values())):
            raise ValueError("the weights of 'links' must be finite")
        return cls(**weights)


class Options(NamedTuple):
    """A message's candidates, with itself last, and for each the value of each weight."""

    positions: Indices
    values: dict[str, Floats]


def link_options(
    messages: Sequence[Message], targets: Iterable[int], rank: Rank
) -> Iterator[Options]:
    written = np.array(written_positions(messages))
    turns = [messages[position].text for position in written]
    speakers = [speaker(messages[position]) for position in written]
    silence = after_silence([messages[position] for position in written])
    for row in np.searchsorted(written, list(targets)).tolist():
        rows = range(max(row - CANDIDATES, 0), row)
        scores = np.zeros(0, np.float32)
        if rows:
            context = context_near(turns, row, rows)
            instance = Instance(
                response=turns[row],
                candidates=tuple(turns[other] for other in rows),
                response_context=context,
                candidate_context=context,
            )
            scores = rank(instance)
            scores = scores - scores.mean()  # so a start wins where no candidate stands out
        own = [speakers[row] is not None and speakers[other] == speakers[row] for other in rows]
        itself = np.arange(len(rows) + 1) == len(rows)
        values = {
            "score": np.append(scores, 0),
            "log_distance": np.append(np.log([row - other for other in rows]), 0),
            "same_author": np.append(own, 0),
            "start": itself,
            "start_after_silence": itself * silence[row],
        }
        yield Options(
            written[rows.start : row + 1], {k: v.astype(np.float32) for k, v in values.items()}
        )


def link_scores(block: Block, rank: Rank, weights: LinkWeights) -> Scores:
    candidates = np.full((len(block.targets), CANDIDATES + 1), NEVER)
    probabilities = np.zeros(candidates.shape, np.float32)
    rows = np.flatnonzero(block.known_parents[block.targets] == NEVER)
    options = link_options(block.messages, block.targets[rows], rank)
    for row, (positions, values) in zip(rows, options, strict=True):
        logits = sum(getattr(weights, name) * value for name, value in values.items())
        candidates[row, : len(positions)] = positions
        probabilities[row, : len(positions)] = softmax(logits)
    return Scores(candidates, probabilities)
