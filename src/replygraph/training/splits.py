"""Which labels are learned from, and which choose the epoch."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.labels import LabelledChannel, read_labelled
from replygraph.linking.blocks import BLOCK_TARGETS, with_context
from replygraph.messages import to_record, written_positions
from replygraph.models.base import LOOK_BACK
from replygraph.readers.inputs import Inputs, Selection

_HELD_BACK = 10  # one in this many
_LONG_CHANNEL = 100
_LEAST_LABELS, _FEW_LABELS = 4, 1000


@dataclass(frozen=True)
class Split:
    """`train` is cut into labelled parts; `dev` has whole channels, as `evaluate` scores them."""

    train: list[LabelledChannel]
    dev: list[LabelledChannel]
    name: str
    chooses_epoch: bool = True

    def summary(self) -> str:
        train, dev = (sum(len(part.scored) for part in parts) for parts in (self.train, self.dev))
        use = "choose the epoch" if self.chooses_epoch else "are held back to judge the result"
        return f"Training on {train:,} labelled messages; {dev:,} more {use}."

    def sizes(self) -> tuple[str, str]:
        return _size(self.train), _size(self.dev)

    def digest(self) -> str:
        """Changes with any message or label."""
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
    labels = sum(len(_written_labels(channel)) for channel in channels)
    if labels < _LEAST_LABELS:
        raise ReplyGraphError(
            f"{name}: {labels} messages have a label; training needs at least {_LEAST_LABELS}"
        )
    if labels < _FEW_LABELS:
        logger.warning("%s: only %d messages have a label, so expect a weak model", name, labels)
    if dev is None:
        channels, dev = hold_back(channels, _HELD_BACK)
    return usable_split(list(labelled_parts(channels)), dev, name)


def usable_split(
    train: list[LabelledChannel],
    dev: Sequence[LabelledChannel],
    name: str,
    *,
    chooses_epoch: bool = True,
) -> Split:
    for parts, what in ((train, name), (labelled_parts(dev), "the dev data")):
        if not any(map(_has_usable_label, parts)):
            raise ReplyGraphError(
                f"{what}: no label is usable: each is on a system line, "
                f"or names a parent more than {LOOK_BACK} messages back"
            )
    return Split(train, [each for each in dev if len(each.scored)], name, chooses_epoch)


def _size(parts: Sequence[LabelledChannel]) -> str:
    channels = len({part.name for part in parts})
    messages = sum(len(part.scored) for part in parts)
    return f"{messages:,} labelled messages of {channels:,} channel{'s' * (channels != 1)}"


def _written_labels(channel: LabelledChannel) -> Indices:
    return np.intersect1d(written_positions(channel.messages), channel.scored)


def _has_usable_label(part: LabelledChannel) -> bool:
    return any(part.parents[p] or part.threads[p] != NEVER for p in _written_labels(part))


def hold_back(
    channels: Sequence[LabelledChannel], one_in: int
) -> tuple[list[LabelledChannel], list[LabelledChannel]]:
    """The end of each long channel, and some of the short ones whole."""
    channels = [each for each in channels if len(_written_labels(each))]
    train, dev, short = [], [], 0
    total = sum(len(_written_labels(channel)) for channel in channels)
    for channel in channels:
        labels = _written_labels(channel)
        is_long = len(labels) >= min(_LONG_CHANNEL, max(2 * total / _HELD_BACK, _LEAST_LABELS))
        if is_long or len(labels) == total:
            cut = labels[-max(len(labels) // one_in, 2 if is_long else 1)]
            train.append(channel.select(np.arange(cut)))
            dev.append(channel.scoring(cut, len(channel.messages)))
        else:
            (dev if short % one_in == 1 else train).append(channel)
            short += 1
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
