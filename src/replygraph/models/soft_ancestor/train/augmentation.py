"""Data augmentation: making labelled chat look like other chat, with its labels still right.

In a busy channel the author nearly gives the thread away, and threads last minutes. In a team's
channel the same few people are in every thread, and an answer may come days later.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.evaluation.labels import LabelledChannel
from replygraph.messages import Message
from replygraph.models.soft_ancestor.featurizer import Embeddings
from replygraph.models.soft_ancestor.train.data import Mask, Stretch
from replygraph.times import DAY, HOUR

# The share of varied windows to which each change is made.
_NO_TIMES = 0.15
_WHOLE_MINUTES = 0.25
_OTHER_PACE = 0.5
_NO_AUTHORS = 0.15
_FEWER_NAMES = 0.6
_NO_CAPITALS = 0.4
_SOME_LINKS = 0.12
_SOME_THREADS = 0.06

_LONGEST_THREAD = 60  # messages; a remix takes only the start of a longer one
_CROWD_DISTANCES, _MOST_LAYERS = (3, 8), 4  # windows are added until the mean link is this long


@dataclass(frozen=True)
class Augmented:
    """A made-up channel with no system lines, whose times are seconds."""

    channel: LabelledChannel
    embeddings: Embeddings


@dataclass(frozen=True)
class Thread:
    """A labelled thread, as rows of its stretch."""

    stretch: Stretch
    rows: Indices

    @property
    def authors(self) -> Indices:
        return self.stretch.featurized.transcript.authors[self.rows]

    @property
    def is_whole_tree(self) -> bool:
        """Whether it is all of its channel, with every link known, as under a forum's post."""
        parents = self.stretch.parents[:, 0]
        return 1 < len(self.rows) == len(parents) and NEVER not in parents


@dataclass(frozen=True)
class _Placed:
    """A thread in the new channel: its number there, its times, and a person for each author."""

    thread: Thread
    number: int
    seconds: Floats
    people: dict[int, int]


# Varying one channel


def thinned(stretch: Stretch, rows: Indices, length: int, random: Generator) -> Augmented:
    """Some of the threads from the first of the rows on, as a quieter chat that has just begun."""
    original = stretch.featurized.transcript
    rows = np.arange(rows[0], min(rows[0] + 3 * length, stretch.labelled[-1] + 1))
    threads = stretch.threads[rows]
    numbers = np.unique(threads)
    staying = numbers[random.random(len(numbers)) < random.uniform(0.1, 1.1)]
    rows = rows[np.isin(threads, [*staying, NEVER, random.choice(threads)])][:length]
    scale = _log_uniform(random, 0.3, 6) if random.random() < _OTHER_PACE else 1
    seconds = np.append(0, np.cumsum(scale * _gaps_between(stretch, rows, random)))
    hidden = _share_of_names_to_hide(random)
    messages = []
    for row, time in zip(rows.tolist(), seconds.tolist(), strict=True):
        message = replace(original.messages[row], time=time)
        if original.addressees[row] != NEVER and random.random() < hidden:
            message = replace(message, text=original.without_names(row), mentions=None)
        messages.append(message)
    channel = replace(stretch.channel.select(original.lines[rows]), messages=messages)
    return Augmented(channel, stretch.featurized.embeddings.of(rows))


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


def in_unknown_language(made: Augmented, random: Generator) -> Augmented:
    """With nothing that an English encoder can tell, and perhaps no capitals."""
    messages, embeddings = made.channel.messages, made.embeddings
    if random.random() < _NO_CAPITALS:
        messages = [replace(message, text=message.text.lower()) for message in messages]
    if embeddings.sentence is not None:
        embeddings = replace(embeddings, sentence=random.permutation(embeddings.sentence))
    return Augmented(replace(made.channel, messages=messages), embeddings)


def some_known(threads: Indices, random: Generator) -> tuple[Mask, Mask]:
    """Which messages come with their link, and which with their thread, as in an export."""
    share = random.uniform(0, 0.6)
    links = random.random(len(threads)) < share * (random.random() < _SOME_LINKS)
    numbers = np.unique(threads)
    given = random.random(len(numbers)) < share * (random.random() < _SOME_THREADS)
    return links, np.isin(threads, numbers[given])


# Remixing threads into a new channel


def threads_of(stretches: Sequence[Stretch]) -> list[Thread]:
    threads = []
    for stretch in stretches:
        numbers = stretch.threads[stretch.labelled]
        for number in dict.fromkeys(numbers[numbers != NEVER].tolist()):
            threads.append(Thread(stretch, stretch.labelled[numbers == number][:_LONGEST_THREAD]))
    return threads


def as_channel(threads: Sequence[Thread], length: int, random: Generator) -> Augmented:
    """Neighbouring threads, which share a subject, one after another or several at a time."""
    people = round(_log_uniform(random, 2, 80))
    chosen: list[Thread] = []
    total, first = 0, int(random.integers(len(threads)))
    while total < length and len(chosen) < len(threads):
        most = min(people, 1 + int(random.geometric(0.3)))
        chosen.append(_among_few(threads[(first + len(chosen)) % len(threads)], most))
        total += len(chosen[-1].rows)
    chosen = [chosen[index] for index in random.permutation(len(chosen))]

    times = _paced(chosen, random)
    lasting = np.array([each[-1] for each in times if len(each) > 1] or [HOUR])
    between = np.quantile(lasting, 0.6) / _log_uniform(random, 0.08, 5)
    starts = np.cumsum(between * random.gamma(0.8, 1.25, len(chosen)))
    activity = np.arange(1, people + 1) ** -random.uniform(0.3, 1.5)
    placed = [
        _Placed(
            thread, number, starts[number] + times[number], _assign_people(thread, activity, random)
        )
        for number, thread in enumerate(chosen)
    ]
    return _assembled(placed, length, random)


def as_crowd(
    windows: Iterator[tuple[Stretch, Indices]], length: int, random: Generator
) -> Augmented:
    """Several windows at once, as in a busy group where people click and so name nobody.

    The most active people of each may be the same, like the helpers who answer everyone there.
    """
    placed: list[_Placed] = []
    wanted, helpers = random.uniform(*_CROWD_DISTANCES), int(random.integers(4))
    lasting = length * _log_uniform(random, 8, 120)
    reached = 0.0
    for layer, (stretch, rows) in enumerate(islice(windows, _MOST_LAYERS)):
        gaps = np.log1p(_gaps_between(stretch, rows, random) / 60) + 1e-3  # long silences shrink
        seconds = np.append(0, gaps.cumsum()) * lasting / (gaps.sum() + 1e-3) * len(rows) / length
        authors = stretch.featurized.transcript.authors[rows].tolist()
        people = {
            author: rank if rank < helpers else rank * _MOST_LAYERS + layer
            for rank, (author, _) in enumerate(Counter(authors).most_common())
        }
        numbers = stretch.threads[rows]
        for number in np.unique(numbers[numbers != NEVER]):
            own = numbers == number
            placed.append(_Placed(Thread(stretch, rows[own]), len(placed), seconds[own], people))
        parents = stretch.parents[rows, 0]
        reached += np.where(parents == NEVER, 2, rows - parents).clip(max=30).mean()
        if reached >= wanted:
            break
    return _assembled(placed, length, random, hidden=min(random.uniform(0.7, 1.3), 1))


def as_long_post(trees: Sequence[Thread], length: int, random: Generator) -> Augmented:
    """The comments on several posts, all under the first, so that a post may be far up."""
    placed: list[_Placed] = []
    while sum(len(each.seconds) for each in placed) < length:
        tree = trees[int(random.integers(len(trees)))]
        seconds = np.append(0, np.cumsum(_gaps_between(tree.stretch, tree.rows, random)))
        people = {
            author: len(placed) * _LONGEST_THREAD + author for author in tree.authors.tolist()
        }
        people[int(tree.authors[0])] = 0
        skipped = 1 if placed else 0  # only the first post stays
        comments = Thread(tree.stretch, tree.rows[skipped:])
        placed.append(_Placed(comments, 0, seconds[skipped:], people))
    return _assembled(placed, length, random, orphans_answer_first=True)


def _among_few(thread: Thread, most: int) -> Thread:
    """With only its first authors, and without the replies to the others."""
    staying = list(dict.fromkeys(thread.authors.tolist()))[:most]
    gone: set[int] = set()
    for row, author in zip(thread.rows.tolist(), thread.authors.tolist(), strict=True):
        if author not in staying or thread.stretch.parents[row, 0] in gone:
            gone.add(row)
    return Thread(thread.stretch, thread.rows[~np.isin(thread.rows, list(gone))])


def _paced(threads: Sequence[Thread], random: Generator) -> list[Floats]:
    """Each thread's times from 0. People still type their own next line quickly in a slow place."""
    gaps = [_gaps_between(thread.stretch, thread.rows, random) for thread in threads]
    usual = np.median(np.concatenate([*gaps, [60]])) + 1
    scale = _log_uniform(random, 20, HOUR) / usual
    absences = random.uniform(0, 0.25) * (random.random() < 0.6)
    times = []
    for thread, own in zip(threads, gaps, strict=True):
        is_new_turn = np.diff(thread.authors) != 0
        paced = own * np.where(is_new_turn, scale, min(scale, scale**0.5))
        is_late = random.random(len(own)) < absences * np.where(is_new_turn, 1, 0.5)
        paced += is_late * random.lognormal(np.log(DAY / 2), 1.4, len(own))
        times.append(np.append(0, np.cumsum(paced)))
    return times


def _assign_people(thread: Thread, activity: Floats, random: Generator) -> dict[int, int]:
    """A person for each author. Anyone may open a thread; the regulars answer more."""
    authors = list(dict.fromkeys(thread.authors.tolist()))
    opener = random.choice(len(activity), p=activity**0.5 / np.sum(activity**0.5))
    rest = np.where(np.arange(len(activity)) == opener, 0, activity)
    others = random.choice(len(activity), len(authors) - 1, replace=False, p=rest / rest.sum())
    return dict(zip(authors, [int(opener), *others.tolist()], strict=True))


def _assembled(
    placed: Sequence[_Placed],
    length: int,
    random: Generator,
    *,
    hidden: float | None = None,
    orphans_answer_first: bool = False,
) -> Augmented:
    """The threads' first `length` messages by time, as one channel. It hides a share of names."""
    slots = sorted(
        (time, index, row)
        for index, each in enumerate(placed)
        for time, row in zip(each.seconds.tolist(), each.thread.rows.tolist(), strict=True)
    )[:length]
    position = {(index, row): at for at, (_, index, row) in enumerate(slots)}
    hidden = hidden or _share_of_names_to_hide(random)
    messages, parents, embeddings = [], [], []
    for time, index, row in slots:
        stretch = placed[index].thread.stretch
        messages.append(_reassigned(placed[index], row, time, keeps_name=random.random() >= hidden))
        own = [position[index, p] for p in stretch.parents[row].tolist() if (index, p) in position]
        if not own and orphans_answer_first:
            own = [0]
        parents.append(tuple(own))
        embeddings.append(stretch.featurized.embeddings.of(np.array([row])))
    threads = np.array([placed[index].number for _, index, _ in slots])
    channel = LabelledChannel(messages, parents, threads, np.arange(len(slots)))
    return Augmented(channel, Embeddings.joined(embeddings))


def _reassigned(placed: _Placed, row: int, time: float, *, keeps_name: bool) -> Message:
    """The message at its new time, by its new author, and addressed to the new name or to none."""
    original = placed.thread.stretch.featurized.transcript
    message, addressee = original.messages[row], int(original.addressees[row])
    text = original.without_names(row)
    if keeps_name and addressee in placed.people:
        name = _name(placed.people[addressee])
        text = f"@{name}\n{text}" if "@" in message.text else f"{name}:\n{text}"
    author = _name(placed.people[int(original.authors[row])])
    return replace(message, author=author, author_id=None, mentions=None, time=time, text=text)


def _name(person: int) -> str:
    return f"{person}qx"  # like no word, and like no other name


# For both


def _log_uniform(random: Generator, least: float, most: float) -> float:
    return float(np.exp(random.uniform(np.log(least), np.log(most))))


def _share_of_names_to_hide(random: Generator) -> float:
    return random.uniform(0.3, 1) * (random.random() < _FEWER_NAMES)


def _gaps_between(stretch: Stretch, rows: Indices, random: Generator) -> Floats:
    """The seconds before each row but the first, made up where the source is less exact."""
    gaps = np.diff(stretch.featurized.transcript.seconds[rows]).clip(min=0)
    if not np.any(gaps % 60):
        gaps = np.abs(gaps + random.uniform(-30, 40, len(gaps)))
    return np.where(np.isnan(gaps), random.lognormal(3.2, 1.2, len(gaps)), gaps)
