"""DiscordChatExporter's CSV, which has no ids, replies or types."""

import re
from collections.abc import Iterator, Sequence

from replygraph.messages import new_message
from replygraph.readers.columns import match_columns, plain_name
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats.discord import tidy_time, without_markup
from replygraph.readers.roster import Roster, as_mentions
from replygraph.readers.rows import find_header, rows

_NEEDED = {"author", "date", "content", "attachments"}
_TAG = re.compile(r"#\d{4}$")
_PART = re.compile(r"(.*\[\d+\]) \[part \d+\]")
# The exporter's own words for the events that it writes as messages.
_EVENT = re.compile(
    r"(?:Pinned a message|Joined the server|Started a thread|Left the group"
    r"|Changed the channel icon|(?:Added|Removed) (?:a recipient|.{1,40} (?:to|from) the group)"
    r"|Started a call that lasted [\d,.]+ minutes)\.|Changed the channel name[:.].*"
)


def recognises(content: Content) -> bool:
    return find_header(content, _is_ours) is not None


def _is_ours(names: Sequence[str]) -> bool:
    """With ids or parents added, it is a table like any other."""
    added = [name for name in names if plain_name(name) not in (*_NEEDED, "authorid")]
    return set(map(plain_name, names)) >= _NEEDED and not match_columns(added, None, loosely=False)


def read(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_ours)):
        raise ValueError("expected the header AuthorID,Author,Date,Content,Attachments,Reactions")
    header = header._replace(names=[plain_name(name) for name in header.names], least=3)
    part = _PART.fullmatch(content.source.channel)
    name = part[1] if part else content.source.channel
    channel = content.context.channel(name, name, "Discord")
    roster = content.context.shared(("discord", channel), Roster)
    names: dict[str, str] = {}
    for row in rows(content, header):
        written, number = row.pop("author").strip(), row.pop("authorid", "").strip()
        author = _TAG.sub("", written)
        identity = number if number.isdigit() else written  # a spreadsheet may have rounded it
        roster.add(identity, author)
        names[identity] = author
        text, mentioned = without_markup(row.pop("content"), names)
        time = tidy_time(row.pop("date").strip())
        meta: dict[str, object] = {name: cell for name, cell in row.items() if cell}
        if row["attachments"]:
            meta["attachments"] = re.split(r",(?=https?:)", row["attachments"])
        message = new_message(
            channel=channel,
            author=author or None,
            author_id=identity if identity != author else None,
            time=time,
            kind="system" if _EVENT.fullmatch(text) else "message",
            text=text,
            mentions=as_mentions([*mentioned, *roster.mentioned(text)]),
            meta=meta,
        )
        yield content.line, message
