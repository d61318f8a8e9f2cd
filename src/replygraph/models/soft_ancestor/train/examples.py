"""Training examples: windows of labelled channels, cut and varied anew for each epoch."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.linalg import block_diag

from replygraph.arrays import NEVER, Indices
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.train import augmentation
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Example, Stretch, Visibility

# The inputs that have an entry for each node, and not only for each row.
_OF_NODES = ("nodes", "message_features", "words", "neighbours", "authors", "meaning", "tokens")

_LEAST_STEPS = 24  # an epoch goes round a small set several times
_FULL_ENOUGH = 0.7  # of a window, for a step
_SHORT_CHATS, _SHORT_LENGTHS = 0.6, (3, 36)  # their share of the varied channels, and their lengths
_LONG_POSTS, _POST_WINDOWS = 0.12, (0.5, 2.5)  # the post may lie before the window, or far before
_CROWDS = 0.25  # their share of the varied channels
_LEAST_THREADS = 8  # to remix them


class Examples:
    """The examples of each epoch. All have the same number of steps, as the schedule needs."""

    def __init__(
        self, stretches: Sequence[Stretch], featurizer: Featurizer, config: Config
    ) -> None:
        groups = defaultdict(list)
        for stretch in stretches:
            if len(stretch.labelled):
                groups[stretch.channel.community].append(stretch)
        self._communities = [_Community(own, featurizer, config) for own in groups.values()]
        # For each community, the rows in an epoch that are real, and those that are varied.
        self._rows = np.outer([each.rows for each in self._communities], [1, config.variation])
        self.steps = max(round(self._rows.sum() / config.window), _LEAST_STEPS)
        # A step of a tiny set would otherwise be dozens of copies of it.
        self._least_rows = min(_FULL_ENOUGH * config.window, self._rows[:, 0].sum())

    def epoch(self, random: Generator) -> Iterator[Example]:
        """One for each step, of about a window's worth of rows."""
        streams = [kind(random) for each in self._communities for kind in (each.real, each.varied)]
        # Systematic sampling gives each stream its share of the steps, as nearly as can be.
        points = (np.arange(self.steps) + random.random()) / self.steps * self._rows.sum()
        chosen = np.searchsorted(np.cumsum(self._rows)[:-1], points)
        for index in random.permutation(chosen):
            batch = [next(streams[index])]
            while sum(len(each.gold_parents) for each in batch) < self._least_rows:
                batch.append(next(streams[index]))
            yield packed(batch)


class _Community:
    """The stretches of one input, as endless streams of real and of varied examples."""

    def __init__(
        self, stretches: Sequence[Stretch], featurizer: Featurizer, config: Config
    ) -> None:
        self._stretches, self._featurizer, self._config = stretches, featurizer, config
        self._wordless = replace(featurizer, vocabulary=featurizer.vocabulary.only_marks())
        self._threads = augmentation.threads_of(stretches)
        self._trees = [thread for thread in self._threads if thread.is_whole_tree]
        self._is_forum = 2 * len(self._trees) > len(self._threads)
        passes = config.passes_over(stretches[0].channel.community)
        self.rows = passes * sum(len(stretch.span) for stretch in stretches)

    def real(self, random: Generator) -> Iterator[Example]:
        return (stretch.example(rows) for stretch, rows in self._windows(random))

    def varied(self, random: Generator) -> Iterator[Example]:
        return (self._varied(stretch, rows, random) for stretch, rows in self._windows(random))

    def _varied(self, stretch: Stretch, rows: Indices, random: Generator) -> Example:
        """These rows thinned out, or else a remix of any threads; perhaps with less evidence."""
        config, featurizer = self._config, self._featurizer
        is_short = random.random() < _SHORT_CHATS
        length = int(random.integers(*_SHORT_LENGTHS)) if is_short else config.window
        visibility = Visibility()
        can_remix = len(self._threads) >= _LEAST_THREADS
        if can_remix and not self._is_forum and random.random() < _CROWDS:
            length = config.window
            made = augmentation.as_crowd(self._threaded_windows(random), length, random)
        elif not can_remix or random.random() >= config.remix:
            made = augmentation.thinned(stretch, rows, length, random)
            visibility = stretch.visibility
        elif self._is_forum and random.random() < _LONG_POSTS:
            comments = int(random.uniform(*_POST_WINDOWS) * config.window)
            made = augmentation.as_long_post(self._trees, comments, random)
        else:
            made = augmentation.as_channel(self._threads, length, random)
        if random.random() < config.foreign:
            made, featurizer = augmentation.in_unknown_language(made, random), self._wordless
        channel = augmentation.with_less_evidence(made.channel, random, is_forum=self._is_forum)

        transcript = featurizer.transcribe(channel.messages)
        varied = Stretch(channel, featurizer.featurize(transcript, made.embeddings), visibility)
        links, threads = augmentation.some_known(varied.threads, random)
        last = transcript.rows[-max(length, config.window) :]
        return varied.example(last, links[last], threads)

    def _windows(self, random: Generator) -> Iterator[tuple[Stretch, Indices]]:
        while True:
            windows = [(each, rows) for each in self._stretches for rows in self._cut(each, random)]
            yield from (windows[index] for index in random.permutation(len(windows)))

    def _threaded_windows(self, random: Generator) -> Iterator[tuple[Stretch, Indices]]:
        """Each begins with the start of a thread."""
        while True:
            thread = self._threads[int(random.integers(len(self._threads)))]
            stop = min(thread.rows[0] + self._config.window, thread.stretch.labelled[-1] + 1)
            yield thread.stretch, np.arange(thread.rows[0], stop)

    def _cut(self, stretch: Stretch, random: Generator) -> list[Indices]:
        """Windows of uneven length. A short span is filled up with the rows before it."""
        rows = stretch.span
        if len(rows) <= self._config.window:
            return [np.arange(max(rows[0] - self._config.window + len(rows), 0), rows[-1] + 1)]
        count = int(len(rows) / self._config.window + random.random())
        cuts = (np.arange(1, count) + random.uniform(-0.3, 0.3, count - 1)) * len(rows) / count
        return [window for window in np.split(rows, cuts.astype(int)) if len(window)]


def packed(examples: Sequence[Example]) -> Example:
    """Several examples as one, in which none sees another.

    The rows of all come first, then their older messages, so the nodes are numbered anew.
    """
    if len(examples) == 1:
        return examples[0]
    is_older = [np.arange(len(e.inputs["authors"])) >= len(e.gold_parents) for e in examples]
    order = np.argsort(np.concatenate(is_older), kind="stable")
    places = np.split(np.argsort(order), np.cumsum([len(each) for each in is_older])[:-1])
    parts, first_author = [], 0
    for example, own in zip(examples, places, strict=True):
        part, place = dict(example.inputs), np.append(own, len(order))
        part.update({name: place[part[name]] for name in ("neighbours", "candidates")})
        for name in ("authors", "addressees"):
            part[name] = np.where(part[name] == NEVER, NEVER, part[name] + first_author)
        first_author = max(part["authors"].max(), part["addressees"].max()) + 1
        parts.append(part)
    inputs = {"word_overlap": block_diag(*(part.pop("word_overlap") for part in parts))}
    for name in parts[0]:
        joined = np.concatenate([part[name] for part in parts])
        inputs[name] = joined[order] if name in _OF_NODES else joined
    return Example(
        inputs,
        np.concatenate([example.gold_parents for example in examples]),
        np.concatenate([example.gold_thread for example in examples]),
        np.concatenate([example.visibility for example in examples]),
        np.concatenate([example.texts for example in examples])[order],
    )
