"""Cutting a channel into blocks, the stretches of messages that a model scores at one time.

Blocks are cut by position alone. An int8 encoder's output depends a little on its batch, so only
the same blocks give the same links from any number of workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from replygraph.arrays import NEVER, Indices
from replygraph.linking.known import (
    MEMORY,
    Header,
    KnownLinks,
    Storage,
    header_of,
    known_links,
    numbered,
)
from replygraph.messages import Message
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK, Block

BLOCK_TARGETS = 3520
# Enough for the features of the messages in a window's margins, too.
_CONTEXT_BEFORE, _CONTEXT_AFTER = LOOK_BACK + 56, 2 * LOOK_AHEAD

Item = TypeVar("Item")


class BlockPlan(NamedTuple):
    """Where a block lies in its channel, and the links and threads known there. It has no text.

    Its lines are those of `context`. Before them stands the channel's first written message, the
    `opener`, if that is not among them.
    """

    opener: int
    context: range
    targets: list[int]
    parents: list[int]
    threads: list[str | None]

    @property
    def positions(self) -> Indices:
        """Those of its lines, in the channel."""
        positions = np.arange(self.context.start, self.context.stop)
        if self.opener < self.context.start:
            return np.concatenate([[self.opener], positions])
        return positions

    def lines_in(self, channel: Sequence[Message]) -> list[Message]:
        return _lines(channel, self.opener, self.context)

    def block(self, lines: list[Message]) -> Block:
        return Block(
            messages=lines,
            targets=self.positions.searchsorted(self.targets),
            known_parents=self.local_parents(lines),
            known_threads=numbered(self.threads)[0],
        )

    def local_parents(self, lines: list[Message]) -> Indices:
        """The known parents as positions in the block. One outside it becomes the line itself."""
        if self.parents.count(NEVER) == len(self.parents):
            return np.full(len(self.parents), NEVER)
        positions, parents = self.positions, np.array(self.parents, np.int64)
        local = np.minimum(positions.searchsorted(parents), len(positions) - 1)
        is_written = np.array([line.kind != "system" for line in lines])
        inside = (positions[local] == parents) & is_written[local]
        return np.where(parents == NEVER, NEVER, np.where(inside, local, np.arange(len(local))))


def plan_blocks(
    channel: Sequence[Header], known: KnownLinks, storage: Storage = MEMORY
) -> Iterator[BlockPlan]:
    """Each block that has a link to infer. Kept links at its two ends are left out."""
    written = storage.new_list(at for at, header in enumerate(channel) if header.kind != "system")
    for first in range(0, len(written), BLOCK_TARGETS):
        targets = written[first : first + BLOCK_TARGETS]
        headers = [each for each in channel[targets[0] : targets[-1] + 1] if each.kind != "system"]
        if not any(header.needs_scores for header in headers):
            continue
        fresh = [index for index, header in enumerate(headers) if header.kept is None]
        start, stop = fresh[0], fresh[-1] + 1
        opener, context = written[0], _context(written, first + start, first + stop)
        parents = _lines(known.parents, opener, context)
        threads = _lines(known.threads, opener, context)
        yield BlockPlan(opener, context, targets[start:stop], parents, threads)


def blocks(channel: Sequence[Message]) -> Iterator[tuple[Block, Indices]]:
    """Each block that has a link to infer, and where its messages stand in the channel."""
    headers = [header_of(message) for message in channel]
    for plan in plan_blocks(headers, known_links(headers)):
        yield plan.block(plan.lines_in(channel)), plan.positions


def with_context(written: Indices, start: int, stop: int) -> Indices:
    """The positions of `written[start:stop]`, of the lines around them, and of the opener."""
    return np.union1d(written[:1], _context(written, start, stop))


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


def _context(written: Sequence[int] | Indices, start: int, stop: int) -> range:
    first = written[start - _CONTEXT_BEFORE] if start > _CONTEXT_BEFORE else 0
    return range(first, written[min(stop + _CONTEXT_AFTER, len(written)) - 1] + 1)


def _lines(items: Sequence[Item], opener: int, context: range) -> list[Item]:
    lines = list(items[context.start : context.stop])
    return [items[opener], *lines] if opener < context.start else lines
