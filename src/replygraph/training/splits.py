"""Splitting the data: what a model learns from, and what is held back to score it."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.labels import LabelledChannel, read_labelled
from replygraph.linking.blocks import BLOCK_TARGETS, with_context
from replygraph.messages import to_record, written_positions
from replygraph.models.base import LOOK_BACK
from replygraph.readers.inputs import Inputs, Selection

_HELD_BACK_ONE_IN = 10
_LONG_CHANNEL = 100  # labels; such a channel gives its end to dev, and is never held back whole
_LEAST_LABELS = 4
_FEW_LABELS = 1000  # fewer are worth a warning

Item = TypeVar("Item")


@dataclass(frozen=True)
class Split:
    """`train` is cut into labelled parts; `dev` has whole channels, as `evaluate` scores them."""

    train: list[LabelledChannel]
    dev: list[LabelledChannel]
    name: str
    chooses_epoch: bool = True

    def summary(self) -> str:
        train, dev = _label_count(self.train), _label_count(self.dev)
        use = "choose the epoch" if self.chooses_epoch else "are held back to judge the result"
        return f"Training on {train:,} labelled messages; {dev:,} more {use}."

    def sizes(self) -> tuple[str, str]:
        """Of train and of dev, in words."""
        return _size(self.train), _size(self.dev)

    def digest(self) -> str:
        """A checksum that changes with any message or label."""
        digest = hashlib.sha256(str(len(self.train)).encode())
        for part in (*self.train, *self.dev):
            records = [to_record(message) | {"meta": None} for message in part.messages]
            labels = [part.parents, part.threads.tolist(), part.scored.tolist()]
            digest.update(json.dumps([records, labels]).encode())
        return digest.hexdigest()


def read_split(inputs: Inputs, dev: Inputs | None, selection: Selection, _: object) -> Split:
    return make_split(
        read_labelled(inputs, selection),
        read_labelled(dev, Selection()) if dev else None,
        inputs.name,
    )


def make_split(
    channels: Sequence[LabelledChannel], dev: Sequence[LabelledChannel] | None, name: str
) -> Split:
    """With no `dev`, some of the channels' labels are held back for it."""
    labels = sum(len(_written_labels(channel)) for channel in channels)
    if labels < _LEAST_LABELS:
        raise ReplyGraphError(
            f"{name}: {labels} messages have a label; training needs at least {_LEAST_LABELS}"
        )
    if labels < _FEW_LABELS:
        logger.warning("%s: only %d messages have a label, so expect a weak model", name, labels)
    if dev is None:
        channels, dev = hold_back(channels, _HELD_BACK_ONE_IN)
    return usable_split(list(labelled_parts(channels)), dev, name)


def usable_split(
    train: list[LabelledChannel],
    dev: Sequence[LabelledChannel],
    name: str,
    *,
    chooses_epoch: bool = True,
) -> Split:
    """The split, unless either side has no label that a model could learn or find."""
    for parts, what in ((train, name), (labelled_parts(dev), "the dev data")):
        if not any(map(_has_usable_label, parts)):
            raise ReplyGraphError(
                f"{what}: no label is usable: each is on a system line, "
                f"or names a parent more than {LOOK_BACK} messages back"
            )
    return Split(train, [each for each in dev if len(each.scored)], name, chooses_epoch)


def hold_back(
    channels: Sequence[LabelledChannel], one_in: int
) -> tuple[list[LabelledChannel], list[LabelledChannel]]:
    """Train and dev, by position: dev is the end of each long channel, and some short ones."""
    channels = [each for each in channels if len(_written_labels(each))]
    total = sum(len(_written_labels(channel)) for channel in channels)
    # In a small set, a channel that would be twice its share of dev counts as long too.
    long_from = min(_LONG_CHANNEL, max(2 * total / _HELD_BACK_ONE_IN, _LEAST_LABELS))
    train, dev, short_ones = [], [], 0
    for channel in channels:
        labels = _written_labels(channel)
        is_long = len(labels) >= long_from
        if is_long or len(labels) == total:
            held = max(len(labels) // one_in, 2 if is_long else 1)
            cut = labels[-held]
            train.append(channel.select(np.arange(cut)))
            dev.append(channel.scoring(cut, len(channel.messages)))
        else:
            side = dev if short_ones % one_in == 1 else train
            side.append(channel)
            short_ones += 1
    return train, dev


def hold_back_at_random(
    items: Sequence[Item], groups: Sequence[object], share: float, seed: int
) -> tuple[list[Item], list[Item]]:
    """Train and dev, for items in no order: dev is a random share of the groups, each one whole.

    `groups` names each item's group. Where there are two or more, each side gets at least one.
    """
    distinct = list(dict.fromkeys(groups))
    count = min(max(round(len(distinct) * share), 1), len(distinct) - 1)
    held = set(random.Random(seed).sample(distinct, max(count, 0)))
    train = [item for item, group in zip(items, groups, strict=True) if group not in held]
    dev = [item for item, group in zip(items, groups, strict=True) if group in held]
    return train, dev


def by_community(channels: Iterable[LabelledChannel]) -> dict[str, list[LabelledChannel]]:
    groups: dict[str, list[LabelledChannel]] = {}
    for channel in channels:
        groups.setdefault(channel.community, []).append(channel)
    return groups


def latest(parts: Sequence[LabelledChannel], most: int) -> list[LabelledChannel]:
    """Parts that hold about `most` messages: each channel's last one, then the one before."""
    later: Counter[str] = Counter()
    ages = []
    for part in reversed(parts):
        ages.append(later[part.name])
        later[part.name] += 1
    order = np.argsort(ages[::-1], kind="stable")
    sizes = np.array([len(parts[index].messages) for index in order], np.int64)
    return [parts[index] for index in sorted(order[np.cumsum(sizes) - sizes < most])]


def labelled_parts(channels: Sequence[LabelledChannel]) -> Iterator[LabelledChannel]:
    """The labelled stretches with the context that they need, each no longer than a block."""
    for channel in channels:
        written = np.array(written_positions(channel.messages), np.int64)
        rows = np.flatnonzero(np.isin(written, channel.scored))
        while len(rows):
            part, rows = np.split(rows, [np.searchsorted(rows, rows[0] + BLOCK_TARGETS)])
            scored = channel.scoring(written[part[0]], written[part[-1]] + 1)
            yield scored.select(with_context(written, part[0], part[-1] + 1))


def _label_count(parts: Sequence[LabelledChannel]) -> int:
    return sum(len(part.scored) for part in parts)


def _size(parts: Sequence[LabelledChannel]) -> str:
    channels = len({part.name for part in parts})
    noun = "channel" if channels == 1 else "channels"
    return f"{_label_count(parts):,} labelled messages of {channels:,} {noun}"


def _written_labels(channel: LabelledChannel) -> Indices:
    return np.intersect1d(written_positions(channel.messages), channel.scored)


def _has_usable_label(part: LabelledChannel) -> bool:
    return any(part.parents[p] or part.threads[p] != NEVER for p in _written_labels(part))
