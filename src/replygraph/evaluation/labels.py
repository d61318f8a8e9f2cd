"""Labelled channels: reading them, and whether they know enough replies to be of use."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from replygraph.arrays import NEVER, Indices
from replygraph.errors import ReplyGraphError, logger
from replygraph.linking.known import find_known
from replygraph.messages import (
    Message,
    positions_by_channel,
    without_guesses,
    without_links,
    written_positions,
)
from replygraph.readers.content import Content
from replygraph.readers.inputs import Entry, Inputs, Selection
from replygraph.readers.order import assemble
from replygraph.readers.paths import ANNOTATION_SUFFIX, stem
from replygraph.readers.sources import Source

Parents = tuple[int, ...]

LINK_LINE = re.compile(r"\s*(\d{1,20})\s+(\d{1,20})(?:\s+-)?\s*")
_SPARSE_SHARE = 0.25  # a file with labels on fewer of its messages is taken for an export
_NEARLY_ALL = 0.8  # leaves room for the clicks of a stretch's context, and for unknown parents
_LONG_RUN = 20  # of links; people do not click on so many messages in a row, and on no others

_NO_LABEL = "none of its {:,} messages has a label"
_WHAT_A_LABEL_IS = (
    "In an export, the labels are the replies and threads that people made in the app; some "
    "exports, such as WhatsApp's, keep none. In other files, a label is a 'reply_to' or 'thread' "
    f"that is not inferred, or NAME{ANNOTATION_SUFFIX} beside a log"
)
_HOW_TO_CORRECT = "Confirm or correct links on the page of `replygraph view`, and download them"


@dataclass(frozen=True)
class LabelledChannel:
    """A channel's messages, with their links hidden, and its labels by position in `messages`.

    `parents` is empty where unknown; a message that starts a thread is its own parent.
    `threads` is NEVER where unknown. Lines of context can have a thread, through a reply to them,
    without being `scored`. Training takes a thread's first message for its start, so `threads`
    lacks those of a `fully_linked` channel that began before it; `gold_threads` has them.
    """

    messages: list[Message]
    parents: list[Parents]
    threads: Indices
    scored: Indices
    annotated: bool = False  # by a corpus, whose threads are the components of the scored links
    from_platform: bool = False  # read from a chat service's export
    corrected: bool = False  # `link` wrote it, so a label among its guesses may be a correction
    community: str = ""  # the input that it came from, as that was named
    fully_linked: bool = False  # its messages state nearly every link, and not only clicks

    @property
    def name(self) -> str:
        return self.messages[0].channel or "default"

    @property
    def links_make_threads(self) -> bool:
        """Whether threads are scored as the components of the scored messages' links."""
        return self.annotated or self.fully_linked

    @cached_property
    def gold_threads(self) -> Indices:
        """The thread of each `scored` message, as it is scored, or NEVER."""
        threads = scored_components(self, self.parents) if self.links_make_threads else self.threads
        return threads[self.scored]

    def scoring(self, start: int, stop: int) -> "LabelledChannel":
        """The same channel, in which the messages outside this range are only context."""
        return replace(self, scored=self.scored[(self.scored >= start) & (self.scored < stop)])

    def select(self, positions: Indices) -> "LabelledChannel":
        """Some of the messages, in order. Links to the others become unknown."""
        place = {position: index for index, position in enumerate(positions.tolist())}
        return replace(
            self,
            messages=[self.messages[position] for position in place],
            parents=[tuple(place[p] for p in self.parents[at] if p in place) for at in place],
            threads=self.threads[positions],
            scored=np.flatnonzero(np.isin(positions, self.scored)),
        )


class ReadChannel(NamedTuple):
    """A channel as it was read.

    `chosen` are the positions in the selected period; `source` holds the first message.
    `annotated_lines` has the position of each line, from 0, of each log with an annotation file.
    """

    labelled: LabelledChannel
    chosen: Indices
    source: Source | None
    annotated_lines: Mapping[Source, Mapping[int, int]]


def read_labelled(inputs: Inputs, selection: Selection) -> list[LabelledChannel]:
    """Every channel, labelled or not. Messages outside the selected period are only context."""
    channels = [each.labelled for each in read_channels(inputs, selection)]
    if not any(len(channel.scored) for channel in channels):
        count = sum(len(channel.messages) for channel in channels)
        raise ReplyGraphError(f"{inputs.name}: {_NO_LABEL.format(count)}. {_WHAT_A_LABEL_IS}")
    return channels


def read_channels(inputs: Inputs, selection: Selection) -> Iterator[ReadChannel]:
    """Each selected channel, with whatever labels it has."""
    entries = assemble(selection.in_channels(inputs.entries()))
    chosen = np.array([wanted for _, wanted in selection.in_period(e.message for e in entries)])
    for positions in positions_by_channel(entry.message for entry in entries).values():
        channel, lines = _with_labels([entries[position] for position in positions])
        first = entries[positions[0]]
        channel = replace(
            channel,
            scored=channel.scored[chosen[positions][channel.scored]],
            from_platform=first.origin.platform,
            corrected=any(entries[position].message.inferred for position in positions),
            community=first.source.given if first.source else "",
        )
        yield ReadChannel(channel, np.flatnonzero(chosen[positions]), first.source, lines)


def from_messages(channel: Sequence[Message]) -> LabelledChannel:
    """The labels that the messages state themselves. A guess is not one."""
    channel = [without_guesses(message) for message in channel]
    parents = parent_positions(channel)
    # A reply click shows neither where its thread began nor what else belongs to it. So a thread
    # is known from a stated name or a stated start, unless the channel is fully linked.
    threads = find_known(channel).threads
    labelled = np.flatnonzero((threads != NEVER) | [bool(own) for own in parents])
    is_full = _states_nearly_every_link(channel, parents) and (
        all(message.thread is None for message in channel) or _links_give(threads, parents)
    )
    hidden = [without_links(message) for message in channel]
    return LabelledChannel(hidden, parents, threads, labelled, fully_linked=is_full)


def _states_nearly_every_link(channel: Sequence[Message], parents: Sequence[Parents]) -> bool:
    """From the first link to the last, since what lies around a labelled stretch is context."""
    written = written_positions(channel)
    rows = [row for row, position in enumerate(written) if parents[position]]
    if not rows:
        return False
    span = rows[-1] - rows[0] + 1
    if any(parents[position] == (position,) for position in written):
        return len(rows) >= _NEARLY_ALL * span
    return len(rows) == span >= _LONG_RUN  # with no start, these may be a lively chat's clicks


def _links_give(threads: Indices, parents: Sequence[Parents]) -> bool:
    """Whether the links alone give the known threads, so that the stated names add nothing."""
    known = np.flatnonzero(threads != NEVER)
    stated, found = threads[known].tolist(), components(parents)[known].tolist()
    pairs = set(zip(stated, found, strict=True))
    are_linked = all(parents[position] for position in known.tolist())
    return are_linked and len(pairs) == len(set(stated)) == len(set(found))


def parent_positions(channel: Sequence[Message]) -> list[Parents]:
    """Each message's `reply_to` as positions, less the parents that are not in the channel."""
    position = {message.id: index for index, message in enumerate(channel)}
    return [
        (index,)
        if message.reply_to == ()
        else tuple(position[name] for name in message.reply_to or () if name in position)
        for index, message in enumerate(channel)
    ]


def components(parents: Sequence[Iterable[int]]) -> Indices:
    """Each message's connected component, by number."""
    links = [(child, parent) for child, own in enumerate(parents) for parent in own]
    children, others = np.array(links, np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (children, others)), shape=(len(parents),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)


def scored_components(gold: LabelledChannel, parents: Sequence[Parents]) -> Indices:
    """Threads as a corpus defines them: only the links of scored messages join anything."""
    scored = set(gold.scored.tolist())
    return components([own if position in scored else () for position, own in enumerate(parents)])


def known_replies(channels: Iterable[LabelledChannel]) -> int:
    """The number of labelled messages, less system lines and those that only start a thread."""
    total = 0
    for channel in channels:
        threads, written = channel.threads.tolist(), written_positions(channel.messages)
        openers = {threads[position]: position for position in reversed(written)}
        for position in np.intersect1d(channel.scored, written).tolist():
            parents, thread = channel.parents[position], threads[position]
            if parents:
                total += parents != (position,)
            else:
                total += thread != NEVER and openers[thread] != position
    return total


def describe_replies(count: int) -> str:
    return f"{count:,} known {'reply' if count == 1 else 'replies'}"


def require_replies(
    channels: Sequence[LabelledChannel], name: str, *, least: int, purpose: str, corrections: int
) -> None:
    """Refuse the input `name` if it has fewer than `least` known replies.

    `purpose` is a noun, as in "an evaluation needs at least 20". A user who has corrected some
    links wants to try them, so with at least `corrections` of those this only warns.
    """
    found = known_replies(channels)
    if found >= least:
        return
    shortfall = f"it has {describe_replies(found)}, and {purpose} needs at least {least:,}"
    is_corrected = any(channel.corrected for channel in channels)
    if not any(len(channel.scored) for channel in channels):
        cause = _NO_LABEL.format(sum(len(channel.messages) for channel in channels))
        remedy = f"Its links are guesses. {_HOW_TO_CORRECT}" if is_corrected else _WHAT_A_LABEL_IS
        raise ReplyGraphError(f"{name}: {cause}, so {shortfall}. {remedy}")
    if not is_corrected:
        raise ReplyGraphError(
            f"{name}: {shortfall}. Use a longer period or more channels, in which people "
            "answered with the reply button or in threads"
        )
    if sum(_count_written(channel, channel.scored) for channel in channels) < corrections:
        raise ReplyGraphError(
            f"{name}: {shortfall}. Its other links are guesses. {_HOW_TO_CORRECT}"
        )
    logger.warning("%s: %s to be reliable. %s", name, shortfall, _HOW_TO_CORRECT)


def is_export(channels: Sequence[ReadChannel]) -> bool:
    """Are the labels only what people clicked? A file that was labelled is scored at any size."""
    labelled = [each.labelled for each in channels if len(each.labelled.scored)]
    if any(channel.annotated for channel in labelled):
        return False
    if any(channel.from_platform for channel in labelled):
        return True
    with_label = sum(_count_written(channel, channel.scored) for channel in labelled)
    in_period = sum(_count_written(each.labelled, each.chosen) for each in channels)
    return with_label < _SPARSE_SHARE * in_period


def _count_written(channel: LabelledChannel, positions: Indices) -> int:
    return len(written_positions(channel.messages[position] for position in positions.tolist()))


def _with_labels(channel: Sequence[Entry]) -> tuple[LabelledChannel, dict[Source, dict[int, int]]]:
    """The messages' own labels or, if they have none, those of annotation files beside the logs."""
    messages = [entry.message for entry in channel]
    if any(m.reply_to is not None or m.thread for m in map(without_guesses, messages)):
        return from_messages(messages), {}
    parents: list[Parents] = [()] * len(channel)
    lines = {}
    for source in dict.fromkeys(entry.source for entry in channel):
        if source and (file := _annotation_beside(source)):
            lines[source] = {e.number - 1: i for i, e in enumerate(channel) if e.source is source}
            for number, line in Content(file).numbered_lines():
                if line.strip():
                    add_link(parents, *parse_link(file, number, line, lines[source]))
    return _from_annotation(messages, parents) if lines else from_messages(messages), lines


def _from_annotation(channel: Sequence[Message], parents: list[Parents]) -> LabelledChannel:
    """A corpus's full annotation, whose threads are the connected components of its links."""
    labelled = [position for position, own in enumerate(parents) if own]
    threads = np.full(len(channel), NEVER)
    linked = [*labelled, *(parent for own in parents for parent in own)]
    threads[linked] = components(parents)[linked]
    hidden = [without_links(message) for message in channel]
    return LabelledChannel(hidden, parents, threads, np.array(labelled, np.int64), annotated=True)


def _annotation_beside(log: Source) -> Source | None:
    return next(filter(None, map(log.beside, annotation_names(log))), None)


def annotation_names(log: Source) -> list[str]:
    """NAME.annotation.txt, for NAME.log, NAME.raw.txt or NAME.ascii.txt, compressed or not."""
    own = stem(log.place)
    names = dict.fromkeys([own, own.removesuffix(".raw"), own.removesuffix(".ascii")])
    return [name + ANNOTATION_SUFFIX for name in names]


def parse_link(
    source: Source, number: int, line: str, positions: Mapping[int, int]
) -> tuple[int, int]:
    """(reply, parent) as positions. `positions` maps the log's line numbers, from 0, to them."""
    link = LINK_LINE.fullmatch(line)
    if not link:
        raise source.error(number, f"expected a link such as '1002 1003 -', found {line!r:.40}")
    ends = [int(link[1]), int(link[2])]
    if absent := [end for end in ends if end not in positions]:
        raise source.error(number, f"the log has no message at line {absent[0]} (from 0)")
    parent, reply = sorted(positions[end] for end in ends)
    return reply, parent


def add_link(parents: list[Parents], reply: int, parent: int) -> None:
    """The format has no first parent, so the nearest comes first."""
    parents[reply] = tuple(sorted({*parents[reply], parent}, reverse=True))
