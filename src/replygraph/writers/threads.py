"""A row for each thread: who asked what, and whether anyone answered."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TextIO

from rich.table import Table
from rich.text import Text

from replygraph.messages import Marked, Message, display_name, identify
from replygraph.text.escape import printable
from replygraph.text.questions import is_question
from replygraph.times import Time, elapsed_seconds, to_seconds
from replygraph.writers import captions, csv, jsonl
from replygraph.writers.channels import ChannelView, channel_views, thread_confidence
from replygraph.writers.console import open_console, print_table

_ID_COLUMNS = frozenset({"channel", "thread", "opener_id", "first_message_id"})


class _Row(NamedTuple):
    """The fields are the keys of the JSON and the columns of the CSV."""

    channel: str
    thread: str
    title: str
    opener: str | None
    opener_id: str | None
    participants: list[str]
    started: Time | None
    last: Time | None
    messages: int
    question: bool | None
    replies: int
    first_reply_seconds: float | None
    opener_missing: bool
    first_message_id: str | None
    confidence: float | None


def write(messages: Sequence[Message], stream: TextIO, *, around: Iterable[Marked] = ()) -> None:
    """Write JSON Lines, or on a terminal a table for each channel."""
    if not stream.isatty():
        jsonl.write_objects((row._asdict() for row in _rows(messages, around)), stream)
        return
    console = open_console(stream)
    for channel, group in groupby(_rows(messages, around), lambda row: row.channel):
        rows = list(group)
        threads = captions.counted(len(rows), "thread")
        unanswered = captions.counted(sum(map(_is_unanswered, rows)), "unanswered question")
        name = (printable(channel), "bold underline")
        console.print(Text.assemble(name, f": {threads}, {unanswered}"))
        print_table(console, _table(rows))
        console.print()


def write_csv(
    messages: Sequence[Message], stream: TextIO, *, around: Iterable[Marked] = ()
) -> None:
    rows = (
        row._asdict() | {"participants": "; ".join(row.participants)}
        for row in _rows(messages, around)
    )
    csv.write_rows(rows, stream, columns=_Row._fields, id_columns=_ID_COLUMNS)


def _rows(messages: Sequence[Message], around: Iterable[Marked]) -> Iterator[_Row]:
    later = _after_the_period(around)
    for channel in channel_views(messages):
        # Over the whole channel, whose other messages show how often midnight passed.
        after = later.get(channel.name, [])
        elapsed = elapsed_seconds(message.time for message in (*channel.messages, *after))
        following = defaultdict(list)
        for message, seconds in zip(after, elapsed[len(channel.messages) :], strict=True):
            following[message.thread].append((message, seconds))
        for name, members in channel.written_threads():
            timed = [(channel.messages[index], elapsed[index]) for index in members]
            yield _row(channel, name, members, timed + following[name])


def _after_the_period(around: Iterable[Marked]) -> dict[str, list[Message]]:
    """By channel, what the chosen threads went on with. A reply there still answers them."""
    chosen, later = set(), defaultdict(list)
    for message, is_chosen in around:
        if is_chosen:
            chosen.add((message.channel, message.thread))
        elif (message.channel, message.thread) in chosen and message.kind != "system":
            later[message.channel or "default"].append(message)
    return later


def _row(
    channel: ChannelView, name: str, members: Sequence[int], timed: Sequence[tuple[Message, float]]
) -> _Row:
    """`timed` has the members and what follows them after the period, with the seconds elapsed."""
    whole, elapsed = zip(*timed, strict=True)
    thread, missing = whole[: len(members)], channel.opener_is_missing(name)
    replies = range(len(whole)) if missing else _replies_from_others(whole)
    opening = [message.text for message in (thread[: replies[0]] if replies else thread)]
    opening.append(captions.stated_title(channel, name, members) or "")
    wait = None
    if replies and not missing and _on_one_scale(whole[0].time, whole[replies[0]].time):
        wait = round(max(elapsed[replies[0]] - elapsed[0], 0.0), 3)
    times = [message.time for message in thread if message.time is not None]
    return _Row(
        channel=channel.name,
        thread=name,
        title=captions.title(channel, name, members),
        opener=None if missing else display_name(thread[0]),
        opener_id=None if missing else thread[0].author_id,
        participants=captions.participants(thread),
        started=times[0] if times else None,
        last=times[-1] if times else None,
        messages=len(thread),
        question=None if missing else any(map(is_question, opening)),
        replies=len(replies),
        first_reply_seconds=wait,
        opener_missing=missing,
        first_message_id=thread[0].id,
        confidence=thread_confidence(thread),
    )


def _replies_from_others(thread: Sequence[Message]) -> list[int]:
    """The indexes of the messages that someone other than the opener wrote.

    An unknown author counts as another, or a log without names would be all unanswered.
    """
    opener, *later = identify(thread)
    return [index for index, person in enumerate(later, 1) if person is None or person != opener]


def _on_one_scale(one: Time | None, other: Time | None) -> bool:
    return one is not None and other is not None and to_seconds(one)[0] == to_seconds(other)[0]


def _table(rows: Sequence[_Row]) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("Started", no_wrap=True)
    table.add_column("Opener", no_wrap=True, max_width=14)
    table.add_column("Title", no_wrap=True, ratio=1)
    for heading in ("Replies", "First after", "Confidence"):
        table.add_column(heading, no_wrap=True, justify="right")
    for row in rows:
        cells = (captions.short_time(row.started), row.opener or "", row.title, f"{row.replies:,}")
        wait: Text | str = captions.duration(row.first_reply_seconds)
        if _is_unanswered(row):
            wait = Text("unanswered", "yellow")
        confidence = "" if row.confidence is None else f"{row.confidence:.2f}"
        table.add_row(*(Text(printable(cell)) for cell in cells), wait, confidence)
    return table


def _is_unanswered(row: _Row) -> bool:
    return bool(row.question) and not row.replies
