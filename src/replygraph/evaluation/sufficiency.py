"""Whether an input knows enough of its own replies to be of use."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.corpora import NO_LABEL, WHAT_A_LABEL_IS, ReadChannel
from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import NEVER, Indices
from replygraph.messages import written_positions

_SPARSE = 0.25


def known_replies(channels: Iterable[LabelledChannel]) -> int:
    """The labelled messages, less system lines and those that only start a thread."""
    return sum(sum(_are_replies(channel)) for channel in channels)


def _are_replies(channel: LabelledChannel) -> Iterator[bool]:
    threads, written = channel.threads.tolist(), written_positions(channel.messages)
    openers = {threads[position]: position for position in reversed(written)}
    for position in np.intersect1d(channel.scored, written).tolist():
        if parents := channel.parents[position]:
            yield parents != (position,)
        else:
            yield threads[position] != NEVER and openers[threads[position]] != position


def require_replies(
    channels: Sequence[LabelledChannel], name: str, *, least: int, purpose: str
) -> None:
    """`name` is the input's. `purpose` is a noun, as in "an evaluation needs at least 20"."""
    if (found := known_replies(channels)) >= least:
        return
    has = f"it has {found:,} known {'reply' if found == 1 else 'replies'}"
    shortfall = f"{has}, and {purpose} needs at least {least:,}"
    if any(len(channel.scored) for channel in channels):
        raise ReplyGraphError(
            f"{name}: {shortfall}. Use a longer period or more channels, in which people "
            "answered with the reply button or in threads"
        )
    messages = sum(len(channel.messages) for channel in channels)
    raise ReplyGraphError(f"{name}: {NO_LABEL.format(messages)}, so {shortfall}. {WHAT_A_LABEL_IS}")


def is_export(channels: Sequence[ReadChannel]) -> bool:
    """As opposed to a file that someone labelled, which is worth scoring however small it is."""
    labelled = [each.labelled for each in channels if len(each.labelled.scored)]
    if any(channel.annotated for channel in labelled):
        return False
    if any(channel.from_platform for channel in labelled):
        return True
    with_label = sum(_written(channel, channel.scored) for channel in labelled)
    return with_label < _SPARSE * sum(_written(each.labelled, each.chosen) for each in channels)


def _written(channel: LabelledChannel, positions: Indices) -> int:
    return len(written_positions(channel.messages[position] for position in positions.tolist()))
