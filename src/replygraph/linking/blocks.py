"""Cutting a channel into blocks, by position alone, so that every run scores the same ones."""

from collections.abc import Iterator, Sequence

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK
from replygraph.linking.known import Known
from replygraph.messages import Message, written_positions
from replygraph.models.base import Block

BLOCK_TARGETS = 3520
# Enough for the features of the messages in a window's margins, too.
_CONTEXT_BEFORE, _CONTEXT_AFTER = LOOK_BACK + 56, 2 * LOOK_AHEAD


def blocks(channel: Sequence[Message], known: Known) -> Iterator[tuple[Block, Indices]]:
    """Each block that has a link to infer, and where its messages stand in the channel."""
    written = np.array(written_positions(channel), np.int64)
    for start in range(0, len(written), BLOCK_TARGETS):
        targets = written[start : start + BLOCK_TARGETS]
        if all(channel[target].reply_to is not None for target in targets):
            continue
        positions = with_context(written, start, start + BLOCK_TARGETS)
        messages = [channel[position] for position in positions]
        parents = known.parents[positions]
        inside = np.isin(parents, positions[written_positions(messages)])
        local_parents = np.searchsorted(positions, np.where(inside, parents, positions))
        block = Block(
            messages=messages,
            targets=np.searchsorted(positions, targets),
            known_parents=np.where(parents == NEVER, NEVER, local_parents),
            known_threads=known.threads[positions],
        )
        yield block, positions


def with_context(written: Indices, start: int, stop: int) -> Indices:
    """The positions of `written[start:stop]`, of the lines around them, and of the opener."""
    first = written[start - _CONTEXT_BEFORE] if start > _CONTEXT_BEFORE else 0
    last = written[min(stop + _CONTEXT_AFTER, len(written)) - 1]
    return np.union1d(written[:1], np.arange(first, last + 1))
