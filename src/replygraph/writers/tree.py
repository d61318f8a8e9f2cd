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

from replygraph.messages import Alternative, Message, is_doubtful, is_left_unknown
from replygraph.text.escape import printable
from replygraph.writers.captions import (
    counted,
    display_name,
    participants,
    quoted,
    with_attachments,
)
from replygraph.writers.console import open_console
from replygraph.writers.outline import Outline, outlines

_NARROWEST_TEXT = 24
_DEEPEST = 8
_QUOTED_LENGTH = 30
_SEGMENTS_AT_ONCE = 2000  # rich holds all that one call prints
_DIM = Style(dim=True)
_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")
_CLOCK = re.compile(r"(?:^|T)(\d\d:\d\d)")


class _Row(NamedTuple):
    message: Message
    guide: str  # before the message's first line
    rest: str  # before its further lines


def write(messages: Sequence[Message], stream: TextIO) -> None:
    console = open_console(stream)
    segments = chain.from_iterable(_channel(each, console.width) for each in outlines(messages))
    while some := list(islice(segments, _SEGMENTS_AT_ONCE)):
        console.print(Segments(some), crop=False)


def _channel(channel: Outline, width: int) -> Iterator[Segment]:
    yield from _heading(channel)
    for are_notices, group in groupby(channel.threads, partial(_is_notice, channel)):
        if are_notices:
            notices = [channel.messages[channel.threads[name][0]] for name in group]
            yield Segment(f"\n{_folded(notices, width)}\n", _DIM)
            continue
        for name in group:
            thread = [channel.messages[index] for index in channel.threads[name]]
            timed = any(message.time is not None for message in thread)
            yield from _title(name, thread)
            for row in _rows(channel, name):
                yield from _lines(row, channel, width, timed=timed)
    yield Segment("\n")


def _is_notice(channel: Outline, name: str) -> bool:
    members = channel.threads[name]
    return len(members) == 1 and channel.messages[members[0]].kind == "system"


def _folded(notices: Sequence[Message], width: int) -> str:
    """Joins and the like would drown the threads, so a run of them gets one line."""
    more = f" (and {counted(len(notices) - 1, 'more system line')})" * (len(notices) > 1)
    line = Text(f"· {printable(notices[0].text[: 4 * width])}")
    line.truncate(max(width - len(more), _NARROWEST_TEXT), overflow="ellipsis")
    return line.plain + more


def _heading(channel: Outline) -> Iterator[Segment]:
    talk = [members for name, members in channel.threads.items() if not _is_notice(channel, name)]
    notices = len(channel.threads) - len(talk)
    summary = f"{counted(sum(map(len, talk)), 'message')} in {counted(len(talk), 'thread')}"
    summary += f", {counted(notices, 'system line')}" * bool(notices)
    yield Segment(printable(channel.name), Style(bold=True, underline=True))
    yield Segment(f": {summary}\n")


def _title(name: str, thread: Sequence[Message]) -> Iterator[Segment]:
    people = list(map(printable, participants(thread)))
    details = [counted(len(thread), "message")]
    if isinstance(time := thread[0].time, str) and "T" in time:
        details.insert(0, time[:10])
    if people:
        details.append(", ".join(people[:4]) + f" +{len(people) - 4}" * (len(people) > 4))
    yield Segment(f"\nThread {printable(name)}", Style(bold=True))
    yield Segment(f" · {' · '.join(details)}\n", _DIM)


def _rows(channel: Outline, name: str) -> Iterator[_Row]:
    """Only side branches are indented, so a long exchange runs straight down the page.

    A message's main reply, the one whose branch goes on the longest, stands in its column.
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
            deeper = column + "│ " if len(column) < 2 * _DEEPEST else column
            stack.extend((side, column + "├─", deeper) for side in below[::-1] if side != main)


def _lines(row: _Row, channel: Outline, width: int, *, timed: bool) -> Iterator[Segment]:
    message = row.message
    stamp = f"{_stamp(message):>5} " if timed else ""
    name = display_name(message)
    author = f"{printable(name)}: " if name and message.kind != "system" else ""
    text = author + with_attachments(message).replace("\r\n", "\n")
    guide = row.guide.replace("●", _mark(message))
    room = max(width - len(stamp) - len(guide), _NARROWEST_TEXT)
    pieces = (piece for line in text.split("\n") for piece in _wrap(printable(line), room))
    style, margin = _DIM if message.kind == "system" else None, " " * len(stamp) + row.rest
    first, colour = next(pieces), _COLOURS[zlib.crc32(author.encode()) % len(_COLOURS)]
    yield Segment(stamp + guide, _DIM)
    yield Segment(first[: len(author)], Style.parse(f"bold {colour}"))
    yield Segment(first[len(author) :] + "\n", style)
    for piece in pieces:
        yield Segment(margin, _DIM)
        yield Segment(piece + "\n", style)
    for alternative in message.alternatives or ():
        for piece in _wrap(printable(_described(alternative, channel)), room):
            yield Segment(f"{margin}{piece}\n", _DIM)


def _mark(message: Message) -> str:
    if is_left_unknown(message):
        return "?"
    return "○" if is_doubtful(message) else "●"


def _described(alternative: Alternative, channel: Outline) -> str:
    if not alternative.reply_to:
        link = "starts a thread"
    elif (index := channel.index_of.get(alternative.reply_to[0])) is not None:
        link = f"answers {quoted(channel, index, _QUOTED_LENGTH)}"
    else:
        link = "answers a message that is not here"
    return f"(or, {alternative.confidence:.2f}: {link})"


def _stamp(message: Message) -> str:
    if isinstance(message.time, str):
        return found[1] if (found := _CLOCK.search(message.time)) else ""
    return "" if message.time is None else "{}:{:02}".format(*divmod(max(int(message.time), 0), 60))


def _wrap(line: str, room: int) -> Iterator[str]:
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
