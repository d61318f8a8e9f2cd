"""The rules that people use without a model."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.instances import Instance
from replygraph.messages import Message, written_positions
from replygraph.models.base import Block, Model, Scores
from replygraph.times import elapsed_seconds

_RANKED = 60
_SILENCE_SECONDS = 30 * 60


class Rule(Model):
    """A model that learns nothing, and so has no probabilities."""

    is_rule = True

    def rank(self, instance: Instance) -> Floats:
        """The latest first."""
        return np.arange(1 - len(instance.candidates), 1, dtype=np.float32)


class Previous(Rule):
    """Each message answers the one before it."""

    name = "previous"

    def score(self, block: Block) -> Scores:
        return Scores(np.column_stack([_latest_first(block), block.targets]), None)


class First(Rule):
    """Each message answers the first of its channel."""

    name = "first"

    def rank(self, instance: Instance) -> Floats:
        return super().rank(instance)[::-1]

    def score(self, block: Block) -> Scores:
        first = _written(block)[0]
        others = _latest_first(block)
        others[others == first] = NEVER
        opener = np.where(block.targets == first, NEVER, first)
        return Scores(np.column_stack([opener, others, block.targets]), None)


class Gap(Rule):
    """Each message answers the one before it, unless over 30 minutes of silence lie between."""

    name = "gap"

    def __init__(self, silence_seconds: float = _SILENCE_SECONDS) -> None:
        self._silence_seconds = silence_seconds

    def score(self, block: Block) -> Scores:
        written = _written(block)
        silence = after_silence([block.messages[at] for at in written], self._silence_seconds)
        starts = silence[np.searchsorted(written, block.targets)]
        itself = [np.where(where, block.targets, NEVER) for where in (starts, ~starts)]
        return Scores(np.column_stack([itself[0], _latest_first(block), itself[1]]), None)


RULES: dict[str, type[Model]] = {rule.name: rule for rule in (Previous, First, Gap)}


def after_silence(
    messages: Sequence[Message], longer_than: float = _SILENCE_SECONDS
) -> NDArray[np.bool_]:
    seconds = np.array(elapsed_seconds(message.time for message in messages))
    timed = ~np.isnan(seconds)  # a message with no time hides no silence from the next one
    silence = np.zeros(len(messages), bool)
    silence[timed] = np.diff(seconds[timed], prepend=np.nan) > longer_than
    return silence


def _written(block: Block) -> Indices:
    return np.array(written_positions(block.messages))


def _latest_first(block: Block) -> Indices:
    written = _written(block)
    rows = np.searchsorted(written, block.targets)[:, None] - np.arange(1, _RANKED + 1)
    return np.where(rows >= 0, written[np.maximum(rows, 0)], NEVER)
