"""Ways to make a labelled window look like another chat, without making its labels wrong."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.network_inputs import Sense
from replygraph.training.soft_ancestor.stretch import Mask, Stretch

# The share of varied windows to which each change is made.
_NO_TIMES, _WHOLE_MINUTES, _OTHER_PACE, _NO_AUTHORS = 0.15, 0.25, 0.5, 0.15
_FEWER_NAMES, _SOME_LINKS, _SOME_THREADS, _NO_CAPITALS = 0.6, 0.12, 0.06, 0.4


@dataclass(frozen=True)
class Draft:
    """A made-up channel with no system lines, whose times are seconds."""

    channel: LabelledChannel
    sense: Sense


def log_uniform(random: Generator, least: float, most: float) -> float:
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def share_of_names_to_hide(random: Generator) -> float:
    return random.uniform(0.3, 1) * (random.random() < _FEWER_NAMES)


def gaps_between(stretch: Stretch, rows: Indices, random: Generator) -> Floats:
    """The seconds before each row but the first, made up where the source is less exact."""
    gaps = np.diff(stretch.description.transcript.seconds[rows]).clip(min=0)
    if not np.any(gaps % 60):
        gaps = np.abs(gaps + random.uniform(-30, 40, len(gaps)))
    return np.where(np.isnan(gaps), random.lognormal(3.2, 1.2, len(gaps)), gaps)


def thinned(stretch: Stretch, rows: Indices, length: int, random: Generator) -> Draft:
    """From the first of the rows on, as a quieter chat that has only just begun."""
    original = stretch.description.transcript
    rows = np.arange(rows[0], min(rows[0] + 3 * length, stretch.labelled[-1] + 1))
    rows = rows[_some_threads(stretch.threads[rows], random)][:length]
    scale = log_uniform(random, 0.3, 6) if random.random() < _OTHER_PACE else 1
    seconds = np.append(0, np.cumsum(scale * gaps_between(stretch, rows, random)))
    hidden = share_of_names_to_hide(random)
    messages = []
    for row, time in zip(rows.tolist(), seconds.tolist(), strict=True):
        message = replace(original.messages[row], time=time)
        if original.addressees[row] != NEVER and random.random() < hidden:
            message = replace(message, text=original.without_names(row), mentions=None)
        messages.append(message)
    channel = replace(stretch.channel.select(original.lines[rows]), messages=messages)
    return Draft(channel, stretch.description.sense.of(rows))


def _some_threads(threads: Indices, random: Generator) -> Mask:
    numbers = np.unique(threads)
    staying = numbers[random.random(len(numbers)) < random.uniform(0.1, 1.1)]
    return np.isin(threads, [*staying, NEVER, random.choice(threads)])


def with_less_evidence(
    channel: LabelledChannel, random: Generator, *, is_forum: bool
) -> LabelledChannel:
    """Perhaps without times, with times to the minute only, or without authors.

    Bare lines are far more often a dialogue than comments on a post, so a forum seldom loses them.
    """
    hidden: dict[str, Any] = {}
    if random.random() < _NO_TIMES:
        hidden.update(time=None)
    if random.random() < _NO_AUTHORS / (5 if is_forum else 1):
        hidden.update(author=None, author_id=None, mentions=None)
    step = 60 if random.random() < _WHOLE_MINUTES else 1
    messages = [
        replace(replace(message, time=float(message.time or 0) // step * step), **hidden)
        for message in channel.messages
    ]
    return replace(channel, messages=messages)


def in_unknown_language(draft: Draft, random: Generator) -> Draft:
    """With nothing that an English encoder can tell, and perhaps no capitals."""
    meaning, messages = draft.sense.meaning, draft.channel.messages
    if random.random() < _NO_CAPITALS:
        messages = [replace(message, text=message.text.lower()) for message in messages]
    sense = replace(draft.sense, meaning=None if meaning is None else random.permutation(meaning))
    return Draft(replace(draft.channel, messages=messages), sense)


def some_known(threads: Indices, random: Generator) -> tuple[Mask, Mask]:
    """Which messages come with their link, and which with their thread, as in an export."""
    share = random.uniform(0, 0.6)
    links = random.random(len(threads)) < share * (random.random() < _SOME_LINKS)
    numbers = np.unique(threads)
    given = random.random(len(numbers)) < share * (random.random() < _SOME_THREADS)
    return links, np.isin(threads, numbers[given])
