"""A labelled stretch of a channel, and the examples that are cut from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.network_inputs import Description
from replygraph.models.soft_ancestor.network import allowed_candidates

Mask = NDArray[np.bool_]

_NEARLY_ALL = 0.8


@dataclass(frozen=True)
class Example:
    """The network's inputs, and arrays of shape (rows, candidates) for the loss.

    `visibility` is the log of how likely each link would be to have a label, were it the true one.
    """

    inputs: dict[str, NDArray[Any]]
    gold_parents: Mask
    gold_thread: Mask
    visibility: Floats


@dataclass(frozen=True)
class Visibility:
    """How often a link gets a label where only some do, as a share of how often a far one does."""

    start: float = 1.0
    previous: float = 1.0

    def of(self, distances: Indices) -> Floats:
        near = np.log(self.previous) / np.maximum(distances, 1) ** 2
        return np.asarray(np.where(distances == 0, np.log(self.start), near), np.float32)


class Stretch:
    """A labelled channel, or a part of one, described for the network."""

    def __init__(
        self, channel: LabelledChannel, description: Description, visibility: Visibility
    ) -> None:
        self.channel, self.description, self.visibility = channel, description, visibility
        transcript = description.transcript
        self.labelled = np.flatnonzero(np.isin(transcript.lines, channel.scored))
        self.threads = channel.threads[transcript.lines]
        parents = np.full((len(transcript), max(map(len, channel.parents)) + 1), NEVER)
        for row, line in enumerate(transcript.lines):
            parents[row, : len(channel.parents[line])] = channel.parents[line]
        self.parents = transcript.rows_of(parents)
        numbers, first_rows = np.unique(self.threads, return_index=True)
        # Where only threads are labelled, a thread's first message is the one that starts it.
        # That includes one whose thread lies out of reach, as any link would be wrong for it.
        self._starts = np.isin(transcript.rows, first_rows[numbers != NEVER])
        self._starts &= parents[:, 0] == NEVER
        self._starts |= self.parents[:, 0] == transcript.rows

    @property
    def span(self) -> Indices:
        """The rows from the first label to the last."""
        return np.arange(self.labelled[0], self.labelled[-1] + 1)

    def example(
        self, rows: Indices, given_links: Mask | bool = False, given_threads: Mask | bool = False
    ) -> Example:
        """Some links of the rows, and some threads of the stretch, are given as in an export."""
        known_parents = np.where(given_links, self.parents[rows, 0], NEVER)
        candidates = self.description.candidates(rows, known_parents)
        known_threads = np.where(given_threads, self.threads, NEVER)
        allowed = allowed_candidates(rows, candidates, known_parents, known_threads)
        usable = allowed & np.isin(rows, self.labelled)[:, None]
        parents = (candidates[:, :, None] == self.parents[rows, None, :]).any(axis=2)
        own = self.threads[rows, None]
        thread = (self.threads[candidates] == own) & (own != NEVER)
        thread &= (candidates == rows[:, None]) == self._starts[rows, None]
        return Example(
            self.description.inputs(rows, candidates, allowed),
            parents & usable,
            thread & usable,
            self.visibility.of(rows[:, None] - candidates),
        )


def has_few_links(channel: LabelledChannel) -> bool:
    """Whether links are labelled here and there, as reply clicks are, and not throughout."""
    linked = [position for position in channel.scored if channel.parents[position]]
    if channel.annotated or not linked:
        return False
    first = 0 if len(linked) < 10 else linked[0]  # so few say nothing of where labelling began
    written = sum(message.kind != "system" for message in channel.messages[first : linked[-1] + 1])
    return len(linked) < _NEARLY_ALL * written
