"""Whether an input knows enough of its own replies to be of use."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.corpora import NO_LABEL, WHAT_A_LABEL_IS, ReadChannel
from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import NEVER, Indices
from replygraph.messages import written_positions

_SPARSE = 0.25
_CORRECT = "Confirm or correct links on the page of `replygraph view`, and download them"


def known_replies(channels: Iterable[LabelledChannel]) -> int:
    """The labelled messages, less system lines and those that only start a thread."""
    return sum(sum(_are_replies(channel)) for channel in channels)


def describe_replies(count: int) -> str:
    return f"{count:,} known {'reply' if count == 1 else 'replies'}"


def _are_replies(channel: LabelledChannel) -> Iterator[bool]:
    threads, written = channel.threads.tolist(), written_positions(channel.messages)
    openers = {threads[position]: position for position in reversed(written)}
    for position in np.intersect1d(channel.scored, written).tolist():
        if parents := channel.parents[position]:
            yield parents != (position,)
        else:
            yield threads[position] != NEVER and openers[threads[position]] != position


def require_replies(
    channels: Sequence[LabelledChannel], name: str, *, least: int, purpose: str, corrections: int
) -> None:
    """`name` is the input's. `purpose` is a noun, as in "an evaluation needs at least 20".

    Who has corrected some links wants to try them, so from `corrections` on that is only a warning.
    """
    if (found := known_replies(channels)) >= least:
        return
    shortfall = f"it has {describe_replies(found)}, and {purpose} needs at least {least:,}"
    is_corrected = any(channel.corrected for channel in channels)
    if not any(len(channel.scored) for channel in channels):
        cause = NO_LABEL.format(sum(len(channel.messages) for channel in channels))
        remedy = f"Its links are guesses. {_CORRECT}" if is_corrected else WHAT_A_LABEL_IS
        raise ReplyGraphError(f"{name}: {cause}, so {shortfall}. {remedy}")
    if not is_corrected:
        raise ReplyGraphError(
            f"{name}: {shortfall}. Use a longer period or more channels, in which people "
            "answered with the reply button or in threads"
        )
    if sum(_written(channel, channel.scored) for channel in channels) < corrections:
        raise ReplyGraphError(f"{name}: {shortfall}. Its other links are guesses. {_CORRECT}")
    logger.warning("%s: %s to be reliable. %s", name, shortfall, _CORRECT)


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
