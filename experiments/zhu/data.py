"""The data of each experiment, out of a folder that holds irc/ubuntu/ and reddit/."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numpy as np

import replygraph
from replygraph import Message, ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel, read_labelled
from replygraph.messages import positions_by_channel
from replygraph.readers.inputs import Inputs, Selection

from ..reddit_large import LEAST_DEPTH, depth

SEED = 0  # of all draws
CHOOSING_LOGS = 13
SAMPLED_THREADS, SAMPLED_LOGS = 2000, 40

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Splits:
    """`dev` chooses, and `test` is reported."""

    train: list[Path] | list[Message]
    dev: list[Path] | list[Message]
    test: list[Path] | list[Message]


# The functions below. Each one's name is part of the names of the results that are kept.
Data = Callable[[Path], Splits]


def ubuntu(data: Path) -> Splits:
    """As in the paper: 140 training logs, 13 to choose on, and the corpus's dev set as test."""
    folder = data / "irc" / "ubuntu"
    logs = sorted((folder / "train").glob("*.raw.txt"))
    if len(logs) <= CHOOSING_LOGS:
        raise ReplyGraphError(f"{folder / 'train'}: expected the corpus's logs, NAME.raw.txt")
    held = sorted(_drawn(logs, CHOOSING_LOGS))
    test = sorted((folder / "dev").glob("*.raw.txt"))
    return Splits([log for log in logs if log not in held], held, test)


def ubuntu_test(data: Path) -> Splits:
    """With the corpus's test set, on which no shipped model was chosen."""
    logs = sorted((data / "irc" / "ubuntu" / "test").glob("*.raw.txt"))
    if not logs:
        raise ReplyGraphError(f"{data / 'irc' / 'ubuntu' / 'test'}: expected logs, NAME.raw.txt")
    return replace(ubuntu(data), test=logs)


def ubuntu_sample(data: Path) -> Splits:
    whole = ubuntu(data)
    logs = cast(list[Path], whole.train)
    return replace(whole, train=sorted(_drawn(logs, SAMPLED_LOGS)))


def reddit(data: Path) -> Splits:
    return Splits(*([_reddit_file(data, split)] for split in ("train", "dev", "test")))


def reddit_sample(data: Path) -> Splits:
    return replace(reddit(data), train=_drawn_threads(data, "train", SAMPLED_THREADS))


def reddit_within_budget(data: Path) -> Splits:
    """As much as the masked transformer's frozen encoder reads in the comparison's time."""
    train, dev = _drawn_threads(data, "train", 1000), _drawn_threads(data, "dev", 300)
    return replace(reddit(data), train=train, dev=dev)


def reddit_deep(data: Path) -> Splits:
    """The stand-in for Reddit-large's test set."""
    deep = (thread for thread in _threads(data, "test") if depth(thread) >= LEAST_DEPTH)
    return replace(reddit(data), test=[message for thread in deep for message in thread])


def reddit_slice(data: Path) -> Splits:
    """Just enough to run BERT-base on."""
    threads = _threads(data, "train")
    parts = (threads[:6], threads[6:8], threads[8:10])
    return Splits(*([message for thread in part for message in thread] for part in parts))


def ubuntu_slice(data: Path) -> Splits:
    """Of each of three training logs, 16 labelled lines after 40 of context."""
    parts = []
    for log in read_labelled(Inputs(ubuntu(data).train[-3:]), Selection()):
        part = log.select(np.arange(log.scored[0] - 40, log.scored[0] + 16))
        messages = list(part.messages)
        for line in part.scored:
            if parents := part.parents[line]:
                names = tuple(messages[parent].id for parent in parents if parent != line)
                messages[line] = replace(messages[line], reply_to=names)
        parts.append(messages)
    return Splits(*parts)


@cache
def labelled(data: Data, folder: Path, split: str) -> list[LabelledChannel]:
    return read_labelled(Inputs(getattr(data(folder), split)), Selection())


def _drawn(population: Sequence[_Item], count: int) -> list[_Item]:
    return random.Random(SEED).sample(population, min(count, len(population)))


def _drawn_threads(data: Path, split: str, count: int) -> list[Message]:
    return [message for thread in _drawn(_threads(data, split), count) for message in thread]


def _reddit_file(data: Path, split: str) -> Path:
    return data / "reddit" / f"college.{split}.jsonl.gz"


@cache
def _threads(data: Path, split: str) -> list[list[Message]]:
    messages = list(replygraph.read(_reddit_file(data, split)))
    return [[messages[p] for p in own] for own in positions_by_channel(messages).values()]
