"""Training examples: windows of labelled channels, cut and varied anew for each epoch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import NEVER, Indices
from replygraph.features.network_inputs import Description
from replygraph.features.transcript import Transcript
from replygraph.models.soft_ancestor import Describer, allowed_candidates
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.variation import some_links, some_threads, with_less_evidence

_LEAST_STEPS = 24  # an epoch goes round a small set several times


@dataclass(frozen=True)
class Example:
    """The network's inputs, and which candidates are right: each mask is (rows, candidates)."""

    inputs: dict[str, NDArray[Any]]
    gold_parents: NDArray[np.bool_]
    gold_thread: NDArray[np.bool_]


class Stretch:
    """A labelled channel, or a part of one, described for the network."""

    def __init__(self, channel: LabelledChannel, description: Description) -> None:
        self.channel, self.description = channel, description
        transcript = description.transcript
        self.labelled = np.flatnonzero(np.isin(transcript.lines, channel.scored))
        self._threads = channel.threads[transcript.lines]
        parents = np.full((len(transcript), max(map(len, channel.parents)) + 1), NEVER)
        for row, line in enumerate(transcript.lines):
            parents[row, : len(channel.parents[line])] = channel.parents[line]
        self._parents = transcript.rows_of(parents)
        numbers, first_rows = np.unique(self._threads, return_index=True)
        # Where only threads are labelled, a thread's first message is the one that starts it.
        # That includes one whose thread lies out of reach, as any link would be wrong for it.
        self._starts = np.isin(transcript.rows, first_rows[numbers != NEVER])
        self._starts &= parents[:, 0] == NEVER
        self._starts |= self._parents[:, 0] == transcript.rows

    def example(self, rows: Indices, revealed: NDArray[np.bool_] | bool = False) -> Example:
        """The links of the `revealed` rows are given to the network, as in an export."""
        known_parents = np.where(revealed, self._parents[rows, 0], NEVER)
        candidates = self.description.candidates(rows, known_parents)
        unknown = np.full_like(self._threads, NEVER)
        allowed = allowed_candidates(rows, candidates, known_parents, unknown)
        usable = allowed & np.isin(rows, self.labelled)[:, None]
        parents = (candidates[:, :, None] == self._parents[rows, None, :]).any(axis=2)
        own = self._threads[rows, None]
        thread = (self._threads[candidates] == own) & (own != NEVER)
        thread &= (candidates == rows[:, None]) == self._starts[rows, None]
        inputs = self.description.inputs(rows, candidates, allowed)
        return Example(inputs, parents & usable, thread & usable)


class Examples:
    """Every epoch has the same number of steps, so that the schedule can be laid out before."""

    def __init__(self, stretches: Sequence[Stretch], describer: Describer, config: Config) -> None:
        self._describer, self._window = describer, config.window
        self._stretches = [stretch for stretch in stretches if len(stretch.labelled)]
        spans = np.array([np.ptp(stretch.labelled) + 1 for stretch in self._stretches])
        self._varied_spans = config.variation * spans.sum()
        self._shares = spans / spans.sum()
        self.steps = max(round((spans.sum() + self._varied_spans) / config.window), _LEAST_STEPS)

    def epoch(self, random: np.random.Generator) -> Iterator[list[Example]]:
        """The examples of each step: about one window's worth of rows."""
        plan: list[tuple[Stretch, Indices, bool]] = [
            (stretch, rows, False)
            for stretch in self._stretches
            for rows in self._cut(stretch, random)
        ]
        varied = 0
        while varied < self._varied_spans:
            stretch = self._stretches[random.choice(len(self._stretches), p=self._shares)]
            windows = self._cut(stretch, random)
            plan.append((stretch, windows[random.integers(len(windows))], True))
            varied += len(plan[-1][1])
        order = np.resize(random.permutation(len(plan)), max(len(plan), self.steps))
        for step in np.array_split(order, self.steps):
            yield [
                self._varied(stretch, rows, random) if vary else stretch.example(rows)
                for stretch, rows, vary in (plan[index] for index in step)
            ]

    def _cut(self, stretch: Stretch, random: np.random.Generator) -> list[Indices]:
        rows = np.arange(stretch.labelled[0], stretch.labelled[-1] + 1)
        count = max(int(len(rows) / self._window + random.random()), 1)
        cuts = (np.arange(1, count) + random.uniform(-0.3, 0.3, count - 1)) * len(rows) / count
        return [window for window in np.split(rows, cuts.astype(int)) if len(window)]

    def _varied(self, stretch: Stretch, rows: Indices, random: np.random.Generator) -> Example:
        """The window as a quieter, poorer chat that has only just begun."""
        original = stretch.description.transcript
        rows = np.arange(rows[0], min(rows[-1] + len(rows), stretch.labelled[-1]) + 1)
        rows = rows[some_threads(stretch.channel.threads[original.lines[rows]], random)]
        transcript = Transcript(with_less_evidence(original, rows, random))
        meaning = stretch.description.meaning
        description = Description(
            transcript,
            self._describer.spec,
            self._describer.vocabulary,
            None if meaning is None else meaning[rows],
        )
        varied = Stretch(stretch.channel.select(original.lines[rows]), description)
        return varied.example(transcript.rows, some_links(len(rows), random))
