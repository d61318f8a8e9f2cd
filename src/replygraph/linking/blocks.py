"""Cutting a channel into blocks, by position alone, so that every run scores the same ones."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.linking.known import Head, Trace, head_of, numbered, trace
from replygraph.linking.storage import MEMORY, Storage
from replygraph.messages import Message
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK, Block

BLOCK_TARGETS = 3520
# Enough for the features of the messages in a window's margins, too.
_CONTEXT_BEFORE, _CONTEXT_AFTER = LOOK_BACK + 56, 2 * LOOK_AHEAD

Item = TypeVar("Item")


class Cut(NamedTuple):
    """Where a block lies in its channel, and what is known there. It has no text.

    Its lines are `context`, and before those the channel's `opener`, if that is not among them.
    """

    opener: int
    context: range
    targets: list[int]
    parents: list[int]
    threads: list[str | None]

    @property
    def positions(self) -> Indices:
        lines = np.arange(
            self.context.start - (self.opener < self.context.start), self.context.stop
        )
        lines[0] = min(self.opener, self.context.start)
        return lines

    def block(self, messages: list[Message]) -> Block:
        """`messages` are those at its positions."""
        return Block(
            messages=messages,
            targets=self.positions.searchsorted(self.targets),
            known_parents=self.local_parents(messages),
            known_threads=numbered(self.threads)[0],
        )

    def local_parents(self, messages: list[Message]) -> Indices:
        if self.parents.count(NEVER) == len(self.parents):
            return np.full(len(self.parents), NEVER)
        positions, parents = self.positions, np.array(self.parents, np.int64)
        local = np.minimum(positions.searchsorted(parents), len(positions) - 1)
        is_written = np.array([message.kind != "system" for message in messages])
        inside = (positions[local] == parents) & is_written[local]
        return np.where(parents == NEVER, NEVER, np.where(inside, local, np.arange(len(local))))

    def block_of(self, channel: Sequence[Message]) -> Block:
        return self.block(_lines(channel, self.opener, self.context))


def cuts(channel: Sequence[Head], known: Trace, storage: Storage = MEMORY) -> Iterator[Cut]:
    """Of each block that has a link to infer. Kept links at its two ends are left out."""
    written = storage.new_list(at for at, head in enumerate(channel) if head.kind != "system")
    for first in range(0, len(written), BLOCK_TARGETS):
        targets = written[first : first + BLOCK_TARGETS]
        heads = [h for h in channel[targets[0] : targets[-1] + 1] if h.kind != "system"]
        if not any(head.needs_scores for head in heads):
            continue
        fresh = [index for index, head in enumerate(heads) if head.kept is None]
        start, stop = fresh[0], fresh[-1] + 1
        opener, context = written[0], _context(written, first + start, first + stop)
        parents, threads = (
            _lines(known.parents, opener, context),
            _lines(known.threads, opener, context),
        )
        yield Cut(opener, context, targets[start:stop], parents, threads)


def blocks(channel: Sequence[Message]) -> Iterator[tuple[Block, Indices]]:
    """Each block that has a link to infer, and where its messages stand in the channel."""
    heads = [head_of(message) for message in channel]
    return ((cut.block_of(channel), cut.positions) for cut in cuts(heads, trace(heads)))


def with_context(written: Indices, start: int, stop: int) -> Indices:
    """The positions of `written[start:stop]`, of the lines around them, and of the opener."""
    return np.union1d(written[:1], _context(written, start, stop))


def _context(written: Sequence[int] | Indices, start: int, stop: int) -> range:
    first = written[start - _CONTEXT_BEFORE] if start > _CONTEXT_BEFORE else 0
    return range(first, written[min(stop + _CONTEXT_AFTER, len(written)) - 1] + 1)


def _lines(items: Sequence[Item], opener: int, context: range) -> list[Item]:
    return [items[opener]] * (opener < context.start) + list(items[context.start : context.stop])


def batches(channels: Iterable[Item], length: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Neighbouring channels, as many as fit into a block. A longer one is alone."""
    batch: list[Item] = []
    total = 0
    for channel in channels:
        if batch and total + length(channel) > BLOCK_TARGETS:
            yield batch
            batch, total = [], 0
        batch.append(channel)
        total += length(channel)
    if batch:
        yield batch
