"""Threads as trees, for a person to read."""

import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple, TextIO

from rich.cells import cell_len, chop_cells
from rich.text import Text

from replygraph.messages import (
    Alternative,
    Message,
    is_doubtful,
    is_left_unknown,
    positions_by_channel,
)
from replygraph.printable import printable
from replygraph.threads import Thread, group_threads
from replygraph.writers.captions import counted, excerpt, shortened
from replygraph.writers.console import open_console

_NARROWEST_TEXT = 24
_DEEPEST = 8
_QUOTED_LENGTH = 30
_COLOURS = ("cyan", "green", "yellow", "magenta", "blue", "red")
_CLOCK = re.compile(r"(?:^|T)(\d\d:\d\d)")


class _Row(NamedTuple):
    message: Message
    guide: str  # before the message's first line
    rest: str  # before its further lines


def write(messages: Sequence[Message], stream: TextIO) -> None:
    console = open_console(stream)
    console.soft_wrap, width = True, console.width
    for channel, positions in positions_by_channel(messages).items():
        threads = group_threads(messages[position] for position in positions)
        by_id = {message.id: message for thread in threads for message in thread}
        console.print(_heading(channel, threads))
        for notices, group in groupby(threads, _is_notice):
            if notices:
                console.print(Text("\n") + _folded([thread[0] for thread in group], width))
                continue
            for thread in group:
                timed = any(message.time is not None for message in thread)
                rows = _rows(thread)
                lines = (line for row in rows for line in _lines(row, by_id, width, timed=timed))
                console.print(Text("\n").join([Text(), _title(thread), *lines]))
        console.print()


def _is_notice(thread: Thread) -> bool:
    return len(thread) == 1 and thread[0].kind == "system"


def _folded(notices: Sequence[Message], width: int) -> Text:
    """Joins and the like would drown the threads, so a run of them gets one line."""
    more = f" (and {counted(len(notices) - 1, 'more system line')})" * (len(notices) > 1)
    line = Text(f"· {printable(notices[0].text)}", "dim")
    line.truncate(max(width - len(more), _NARROWEST_TEXT), overflow="ellipsis")
    return line.append(more)


def _heading(channel: str, threads: Sequence[Thread]) -> Text:
    talk = [thread for thread in threads if not _is_notice(thread)]
    notices = len(threads) - len(talk)
    summary = f"{counted(sum(map(len, talk)), 'message')} in {counted(len(talk), 'thread')}"
    summary += f", {counted(notices, 'system line')}" * bool(notices)
    return Text.assemble((printable(channel), "bold underline"), f": {summary}")


def _title(thread: Thread) -> Text:
    people = list(dict.fromkeys(printable(m.author) for m in thread if m.author))
    details = [counted(len(thread), "message")]
    if isinstance(time := thread[0].time, str) and "T" in time:
        details.insert(0, time[:10])
    if people:
        details.append(", ".join(people[:4]) + f" +{len(people) - 4}" * (len(people) > 4))
    title = f"Thread {printable(thread.id)}"
    return Text.assemble((title, "bold"), (" · " + " · ".join(details), "dim"))


def _rows(thread: Thread) -> Iterator[_Row]:
    """Only side branches are indented, so a long exchange runs straight down the page.

    A message's main reply, the one whose branch goes on the longest, stands in its column.
    """
    place = {message.id: index for index, message in enumerate(thread)}
    parents = [place.get(m.reply_to[0]) if m.reply_to else None for m in thread]
    replies: dict[int | None, list[int]] = {}
    for index, parent in enumerate(parents):
        replies.setdefault(parent, []).append(index)
    sizes = [1] * len(thread)
    for index, parent in reversed(list(enumerate(parents))):
        if parent is not None:
            sizes[parent] += sizes[index]

    stack = [(root, "", "") for root in reversed(replies.get(None, []))]
    while stack:
        index, guide, column = stack.pop()
        below = replies.get(index, [])
        yield _Row(thread[index], guide + "● ", column + ("│ " if below else "  "))
        if below:
            main = max(below, key=lambda reply: (sizes[reply], reply))
            stack.append((main, column, column))
            deeper = column + "│ " if len(column) < 2 * _DEEPEST else column
            stack.extend((side, column + "├─", deeper) for side in below[::-1] if side != main)


def _lines(
    row: _Row, by_id: Mapping[str | None, Message], width: int, *, timed: bool
) -> Iterator[Text]:
    message = row.message
    stamp = f"{_stamp(message):>5} " if timed else ""
    author = f"{printable(message.author)}: " if message.author and message.kind != "system" else ""
    text = author + message.text.replace("\r\n", "\n")
    guide = row.guide.replace("●", _mark(message))
    room = max(width - len(stamp) - len(guide), _NARROWEST_TEXT)
    pieces = [piece for line in text.split("\n") for piece in _wrap(printable(line), room)]
    for number, piece in enumerate(pieces):
        body = Text(piece, "dim" if message.kind == "system" else "")
        if number == 0 and author:
            colour = _COLOURS[zlib.crc32(author.encode()) % len(_COLOURS)]
            body.stylize(f"bold {colour}", 0, len(author))
        margin = stamp + guide if number == 0 else " " * len(stamp) + row.rest
        yield Text.assemble((margin, "dim"), body)
    for alternative in message.alternatives or ():
        for piece in _wrap(printable(_described(alternative, by_id)), room):
            yield Text(" " * len(stamp) + row.rest + piece, "dim")


def _mark(message: Message) -> str:
    if is_left_unknown(message):
        return "?"
    return "○" if is_doubtful(message) else "●"


def _described(alternative: Alternative, by_id: Mapping[str | None, Message]) -> str:
    if not alternative.reply_to:
        link = "starts a thread"
    elif parent := by_id.get(alternative.reply_to[0]):
        author = f"{shortened(parent.author, _QUOTED_LENGTH)}, " if parent.author else ""
        link = f"answers {author}“{excerpt(parent, _QUOTED_LENGTH)}”"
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
