"""Reading labelled data: messages that state their labels, or logs with an annotation file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel, Parents, from_links, from_messages
from replygraph.features.events import Indices
from replygraph.messages import positions_by_channel, without_guesses
from replygraph.readers.channels import assemble
from replygraph.readers.content import Content
from replygraph.readers.default_channels import stem
from replygraph.readers.entries import Entry, Inputs
from replygraph.readers.paths import ANNOTATION_SUFFIX
from replygraph.readers.selection import Selection
from replygraph.readers.source import Source

_LINK = re.compile(r"\s*(\d+)\s+(\d+)(?:\s+-)?\s*")
NO_LABEL = "none of its {:,} messages has a label"
WHAT_A_LABEL_IS = (
    "In an export, the labels are the replies and threads that people made in the app; some "
    "exports, such as WhatsApp's, keep none. In other files, a label is a 'reply_to' or 'thread' "
    f"that is not inferred, or NAME{ANNOTATION_SUFFIX} beside a log"
)


class ReadChannel(NamedTuple):
    """`chosen` are the positions in the selected period; `source` holds the first message."""

    labelled: LabelledChannel
    chosen: Indices
    source: Source | None


def read_labelled(inputs: Inputs, selection: Selection) -> list[LabelledChannel]:
    """Every channel, labelled or not. Messages outside the selected period are only context."""
    channels = [each.labelled for each in read_channels(inputs, selection)]
    if not any(len(channel.scored) for channel in channels):
        count = sum(len(channel.messages) for channel in channels)
        raise ReplyGraphError(f"{inputs.name}: {NO_LABEL.format(count)}. {WHAT_A_LABEL_IS}")
    return channels


def read_channels(inputs: Inputs, selection: Selection) -> Iterator[ReadChannel]:
    entries = assemble(selection.in_channels(inputs.entries()))
    chosen = np.array([wanted for _, wanted in selection.in_period(e.message for e in entries)])
    for positions in positions_by_channel(entry.message for entry in entries).values():
        channel = _labelled([entries[position] for position in positions])
        first = entries[positions[0]]
        channel = replace(
            channel,
            scored=channel.scored[chosen[positions][channel.scored]],
            from_platform=first.origin.platform,
            corrected=any(entries[position].message.inferred for position in positions),
            community=first.source.given if first.source else "",
        )
        yield ReadChannel(channel, np.flatnonzero(chosen[positions]), first.source)


def _labelled(channel: Sequence[Entry]) -> LabelledChannel:
    messages = [entry.message for entry in channel]
    if any(
        message.reply_to is not None or message.thread for message in map(without_guesses, messages)
    ):
        return from_messages(messages)  # its own labels outrank a file that shares its name
    parents: list[Parents] = [()] * len(channel)
    annotated = False
    for source in dict.fromkeys(entry.source for entry in channel):
        if source and (file := annotation_beside(source)):
            lines = {e.number - 1: i for i, e in enumerate(channel) if e.source is source}
            for reply, parent in _read_links(file, lines):
                parents[reply] = tuple(sorted({*parents[reply], parent}, reverse=True))
            annotated = True
    return from_links(messages, parents) if annotated else from_messages(messages)


def annotation_beside(log: Source) -> Source | None:
    """NAME.annotation.txt, for NAME.log, NAME.raw.txt or NAME.ascii.txt, compressed or not."""
    own = stem(log.place)
    names = (own, own.removesuffix(".raw"), own.removesuffix(".ascii"))
    return next(filter(None, (log.beside(name + ANNOTATION_SUFFIX) for name in names)), None)


def _read_links(source: Source, positions: dict[int, int]) -> list[tuple[int, int]]:
    """(reply, parent) as positions. `positions` maps the log's line numbers, from 0, to them."""
    links = []
    for number, line in Content(source).numbered_lines():
        if not line.strip():
            continue
        if not (link := _LINK.fullmatch(line)):
            raise source.error(number, f"expected a link such as '1002 1003 -', found {line!r:.40}")
        ends = [int(link[1]), int(link[2])]
        if absent := [end for end in ends if end not in positions]:
            raise source.error(number, f"the log has no message at line {absent[0]} (from 0)")
        parent, reply = sorted(positions[end] for end in ends)
        links.append((reply, parent))
    return links
