"""Threads as trees, for a person to read."""

import re
import zlib
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, groupby, islice
from typing import NamedTuple, TextIO

from rich.cells import cell_len, chop_cells
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Text

from replygraph.messages import Alternative, Message, display_name, is_doubtful, is_left_unknown
from replygraph.text.escape import printable
from replygraph.writers.captions import (
    counted,
    participants,
    quoted,
    with_attachments,
)
from replygraph.writers.channels import ChannelView, channel_views
from replygraph.writers.console import open_console

_MIN_TEXT_WIDTH = 24
_MAX_INDENTS = 8
_MAX_PEOPLE = 4  # named in a thread's title
_QUOTED_LENGTH = 30
_SEGMENTS_AT_ONCE = 2000  # rich holds all that one call prints
_DIM = Style(dim=True)
_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")
_CLOCK = re.compile(r"(?:^|T)(\d\d:\d\d)")


class _Row(NamedTuple):
    """A message, and the branches that are drawn to its left."""

    message: Message
    guide: str  # before the message's first line
    continuation: str  # before its further lines


def write(messages: Sequence[Message], stream: TextIO) -> None:
    console = open_console(stream)
    segments = chain.from_iterable(
        _channel(each, console.width) for each in channel_views(messages)
    )
    while batch := list(islice(segments, _SEGMENTS_AT_ONCE)):
        console.print(Segments(batch), crop=False)


def _channel(channel: ChannelView, width: int) -> Iterator[Segment]:
    yield from _channel_heading(channel)
    for are_system_lines, names in groupby(channel.threads, partial(_is_system_line, channel)):
        if are_system_lines:
            lines = [channel.messages[channel.threads[name][0]] for name in names]
            yield Segment(f"\n{_folded(lines, width)}\n", _DIM)
            continue
        for name in names:
            thread = [channel.messages[index] for index in channel.threads[name]]
            timed = any(message.time is not None for message in thread)
            yield from _thread_heading(name, thread)
            for row in _rows(channel, name):
                yield from _message(row, channel, width, timed=timed)
    yield Segment("\n")


def _is_system_line(channel: ChannelView, thread: str) -> bool:
    members = channel.threads[thread]
    return len(members) == 1 and channel.messages[members[0]].kind == "system"


def _folded(system_lines: Sequence[Message], width: int) -> str:
    """One line for a run of joins and the like, which would drown the threads."""
    others = len(system_lines) - 1
    more = f" (and {counted(others, 'more system line')})" if others else ""
    line = Text(f"· {printable(system_lines[0].text[: 4 * width])}")
    line.truncate(max(width - len(more), _MIN_TEXT_WIDTH), overflow="ellipsis")
    return line.plain + more


def _channel_heading(channel: ChannelView) -> Iterator[Segment]:
    sizes = [
        len(members)
        for name, members in channel.threads.items()
        if not _is_system_line(channel, name)
    ]
    summary = f"{counted(sum(sizes), 'message')} in {counted(len(sizes), 'thread')}"
    system_lines = len(channel.threads) - len(sizes)
    if system_lines:
        summary += f", {counted(system_lines, 'system line')}"
    yield Segment(printable(channel.name), Style(bold=True, underline=True))
    yield Segment(f": {summary}\n")


def _thread_heading(name: str, thread: Sequence[Message]) -> Iterator[Segment]:
    details = []
    started = thread[0].time
    if isinstance(started, str) and "T" in started:
        details.append(started[:10])
    details.append(counted(len(thread), "message"))
    people = participants(thread)
    if people:
        more = f" +{len(people) - _MAX_PEOPLE}" if len(people) > _MAX_PEOPLE else ""
        details.append(", ".join(map(printable, people[:_MAX_PEOPLE])) + more)
    yield Segment(f"\nThread {printable(name)}", Style(bold=True))
    yield Segment(f" · {' · '.join(details)}\n", _DIM)


def _rows(channel: ChannelView, name: str) -> Iterator[_Row]:
    """A thread's messages in the order in which they are drawn.

    Only side branches are indented, so a long exchange runs straight down the page. A message's
    main reply, the one whose branch goes on the longest, stands in its column.
    """
    parents = channel.tree(channel.threads[name])
    replies: dict[int | None, list[int]] = {}
    for index, parent in parents.items():
        replies.setdefault(parent, []).append(index)
    sizes = dict.fromkeys(parents, 1)
    for index, parent in reversed(parents.items()):
        if parent is not None:
            sizes[parent] += sizes[index]

    stack = [(root, "", "") for root in reversed(replies.get(None, []))]
    while stack:
        index, guide, column = stack.pop()
        below = replies.get(index, [])
        yield _Row(channel.messages[index], guide + "● ", column + ("│ " if below else "  "))
        if below:
            main = max(below, key=lambda reply: (sizes[reply], reply))
            stack.append((main, column, column))
            deeper = column + "│ " if len(column) < 2 * _MAX_INDENTS else column
            stack.extend((side, column + "├─", deeper) for side in below[::-1] if side != main)


def _message(row: _Row, channel: ChannelView, width: int, *, timed: bool) -> Iterator[Segment]:
    message = row.message
    stamp = f"{_time_stamp(message):>5} " if timed else ""
    guide = stamp + row.guide.replace("●", _mark(message))
    margin = " " * len(stamp) + row.continuation
    room = max(width - len(guide), _MIN_TEXT_WIDTH)

    name = display_name(message)
    author = f"{printable(name)}: " if name and message.kind != "system" else ""
    colour = _COLOURS[zlib.crc32(author.encode()) % len(_COLOURS)]
    style = _DIM if message.kind == "system" else None
    text = author + with_attachments(message).replace("\r\n", "\n")
    pieces = (piece for line in text.split("\n") for piece in _wrap(printable(line), room))

    first = next(pieces)
    yield Segment(guide, _DIM)
    yield Segment(first[: len(author)], Style.parse(f"bold {colour}"))
    yield Segment(first[len(author) :] + "\n", style)
    for piece in pieces:
        yield Segment(margin, _DIM)
        yield Segment(piece + "\n", style)
    for alternative in message.alternatives or ():
        for piece in _wrap(printable(_alternative_note(alternative, channel)), room):
            yield Segment(f"{margin}{piece}\n", _DIM)


def _mark(message: Message) -> str:
    if is_left_unknown(message):
        return "?"
    return "○" if is_doubtful(message) else "●"


def _alternative_note(alternative: Alternative, channel: ChannelView) -> str:
    if not alternative.reply_to:
        link = "starts a thread"
    elif (index := channel.index_of.get(alternative.reply_to[0])) is not None:
        link = f"answers {quoted(channel, index, _QUOTED_LENGTH)}"
    else:
        link = "answers a message that is not here"
    return f"(or, {alternative.confidence:.2f}: {link})"


def _time_stamp(message: Message) -> str:
    """Hours and minutes, or in a recording minutes and seconds."""
    if message.time is None:
        return ""
    if isinstance(message.time, str):
        clock = _CLOCK.search(message.time)
        return clock[1] if clock else ""
    minutes, seconds = divmod(max(int(message.time), 0), 60)
    return f"{minutes}:{seconds:02}"


def _wrap(line: str, room: int) -> Iterator[str]:
    """Break a line between words, into pieces of at most `room` terminal cells."""
    current, used = "", 0
    for word in re.findall(r"\S+\s*|\s+", line):
        if used and used + cell_len(word.rstrip()) > room:
            yield current.rstrip()
            current, used = "", 0
        if cell_len(word.rstrip()) > room:
            *full, word = chop_cells(word, room)  # noqa: PLW2901
            yield from full
        current, used = current + word, used + cell_len(word)
    yield current.rstrip()
