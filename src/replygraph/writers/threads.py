"""A row for each thread: who asked what, and whether anyone answered."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TextIO

from rich.table import Table
from rich.text import Text

from replygraph.messages import Message, has_inferred_link
from replygraph.text.escape import printable
from replygraph.times import DAY, HOUR, Time, elapsed_seconds, to_seconds
from replygraph.writers import captions, csv, jsonl
from replygraph.writers.captions import display_name, identify, participants
from replygraph.writers.console import open_console, print_table
from replygraph.writers.outline import Outline, outlines

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
# A mark at the end of an address belongs to the sentence, and so does one of another script.
_ADDRESS = re.compile(r"(?:://|\bwww\.)\S+")
_QUERY = re.compile(r"\?(?=[\w&%#=/])")
_MARK = re.compile(
    r"\?(?![\w.%-]{1,40}=)"  # but not as in example.com/a?b=1
    r"|[\u00bf\u037e\u055e\u061f\u1367\u1945\u203d\u2047-\u2049\u2753\u2754\u2cfa\u2cfb\u2e2e"
    r"\ua60f\ua6f7\ufe16\ufe56\uff1f\U00011143\U0001e95f]"
    r"|[\u0386-\u03ce];"  # Greek is typed with the ASCII semicolon
)
_SUBJECT = r"(?:i|we|you|u|he|she|they|there|(?:any|some)\ ?(?:one|body))"
_VERB = r"(?:is|are|was|were|do|does|did|can|could|should|would|will|has|have|am)(?:n'?t|'t)?"
_WORDING = re.compile(
    rf"""
      (?:^|[.!,:;]\ ) \ ? (?:(?:hi|hey|hello|so|but|and|also|ok|btw|all|guys|@\S{{1,40}})\ ){{0,3}}
      (?: (?:how|why|where|when)(?:'?s|\ {_VERB})
        | what(?:'?s|\ {_VERB})(?![\w\ ]{{1,30}}\ is\b)  # but not: what's odd is that
        | (?<!,\ )(?:who|which\ one)(?:'?s|\ {_VERB})    # but not: Ann, who is here
        | how\ (?:to|come|many|much|long)
        | (?:what|which)\ (?!i\b|we\b|you\b|it\b|an?\b|the\b)\w+\ {_VERB}\ {_SUBJECT}
        | {_VERB}\ {_SUBJECT}
        | (?:is|does|was)(?:n'?t)?\ (?:it|this|that)
      )\ \w
    | \b(?<!if\ )(?:any|some)\ ?(?:one|body)\ (?:here\ |else\ )?
      (?:know|have|help|tried|seen|familiar|able|using|having|got|happen)\b
    | \b(?<!have\ )any\ (?:ideas?|suggestions?|advice|tips|clue)\ (?:on|about|how|why|what|for)\b
    | \bany\ (?:ideas|suggestions|advice|tips|pointers|thoughts)\W{{0,3}}$
    | \b(?:i\ wonder|wondering)\ (?:if|whether|how|why|what)\b
    | \b(?:(?:please|pls|plz)\ help|help\ me\ please|(?:i|we)\ need\ (?:some\ )?help)\b
    """,
    re.VERBOSE | re.MULTILINE,
)


_ID_COLUMNS = frozenset({"channel", "thread", "opener_id", "first_message_id"})
_SHORTEST_PLATFORM_ID = 8


def asks(text: str) -> bool:
    prose = _ADDRESS.sub(lambda found: _QUERY.sub("", found[0]), _CODE.sub("code", text))
    return bool(_MARK.search(prose) or _WORDING.search(prose.lower().replace("\u2019", "'")))


class Row(NamedTuple):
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


def write(messages: Sequence[Message], stream: TextIO) -> None:
    if stream.isatty():
        _print(_rows(messages), stream)
    else:
        jsonl.write_objects((row._asdict() for row in _rows(messages)), stream)


def write_csv(messages: Sequence[Message], stream: TextIO) -> None:
    rows = ({**r._asdict(), "participants": "; ".join(r.participants)} for r in _rows(messages))
    csv.write_rows(rows, stream, columns=Row._fields, ids=_ID_COLUMNS)


def _rows(messages: Sequence[Message]) -> Iterator[Row]:
    for channel in outlines(messages):
        # Over the whole channel, whose other messages show how often midnight passed.
        elapsed = elapsed_seconds(message.time for message in channel.messages)
        for name, members in channel.written_threads():
            yield _row(channel, name, members, elapsed)


def _row(channel: Outline, name: str, members: Sequence[int], elapsed: Sequence[float]) -> Row:
    thread = [channel.messages[index] for index in members]
    missing = opener_is_missing(channel, name)
    replies = range(len(thread)) if missing else _from_others(thread)
    opening = [message.text for message in thread[: replies[0] if replies else None]]
    opening.append(captions.stated_title(channel, name, members) or "")
    wait = None
    if replies and not missing and _comparable(thread[0].time, thread[replies[0]].time):
        wait = round(max(elapsed[members[replies[0]]] - elapsed[members[0]], 0.0), 3)
    times = [message.time for message in thread if message.time is not None]
    return Row(
        channel=channel.name,
        thread=name,
        title=captions.title(channel, name, members),
        opener=None if missing else display_name(thread[0]),
        opener_id=None if missing else thread[0].author_id,
        participants=participants(thread),
        started=times[0] if times else None,
        last=times[-1] if times else None,
        messages=len(thread),
        question=None if missing else any(map(asks, opening)),
        replies=len(replies),
        first_reply_seconds=wait,
        opener_missing=missing,
        first_message_id=thread[0].id,
    )


def _from_others(thread: Sequence[Message]) -> list[int]:
    """An unknown author counts as another, or a log without names would be all unanswered."""
    people = identify(thread)
    return [at for at, person in enumerate(people) if at and (not person or person != people[0])]


def _comparable(one: Time | None, other: Time | None) -> bool:
    return one is not None and other is not None and to_seconds(one)[0] == to_seconds(other)[0]


def opener_is_missing(channel: Outline, name: str) -> bool:
    index = channel.threads[name][0]
    first = channel.messages[index]
    if first.reply_to:
        return not channel.parents(index)
    if name in channel.index_of or (first.reply_to == () and not has_inferred_link(first)):
        return False
    # Slack and Matrix state no parent, but name a thread by its opener's id, which looks like any.
    own = str(first.id)
    alike = len(name) == len(own) >= _SHORTEST_PLATFORM_ID and name[0] == own[0]
    return alike and captions.is_id_like(name)


def _print(rows: Iterator[Row], stream: TextIO) -> None:
    console = open_console(stream)
    for channel, group in groupby(rows, lambda row: row.channel):
        threads = list(group)
        summary = f"{captions.counted(len(threads), 'thread')}, "
        summary += captions.counted(sum(map(_is_unanswered, threads)), "unanswered question")
        console.print(Text.assemble((printable(channel), "bold underline"), f": {summary}"))
        print_table(console, _table(threads))
        console.print()


def _table(rows: Sequence[Row]) -> Table:
    table = Table(box=None, pad_edge=False, expand=True)
    table.add_column("Started", no_wrap=True)
    table.add_column("Opener", no_wrap=True, max_width=14)
    table.add_column("Title", no_wrap=True, ratio=1)
    for heading in ("Replies", "First after"):
        table.add_column(heading, no_wrap=True, justify="right")
    for row in rows:
        cells = (captions.short_time(row.started), row.opener or "", row.title, f"{row.replies:,}")
        wait = Text("unanswered", "yellow") if _is_unanswered(row) else _duration(row)
        table.add_row(*(Text(printable(cell)) for cell in cells), wait)
    return table


def _is_unanswered(row: Row) -> bool:
    return bool(row.question) and not row.replies


def _duration(row: Row) -> str:
    if (seconds := row.first_reply_seconds) is None:
        return ""
    for unit, length in (("days", DAY), ("h", HOUR), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} s"
