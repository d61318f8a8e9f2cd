"""DiscordChatExporter's CSV, which has no ids, replies or types."""

import re
from collections.abc import Iterator, Sequence

from replygraph.messages import new_message
from replygraph.readers.cell_values import cell_parsers
from replygraph.readers.columns import plain_name
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats.discord import without_markup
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
    return set(map(plain_name, names)) - {"", "authorid", "reactions"} == _NEEDED


def read(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_ours)):
        raise ValueError("expected the header AuthorID,Author,Date,Content,Attachments,Reactions")
    header = header._replace(names=[plain_name(name) for name in header.names], least=3)
    part = _PART.fullmatch(content.source.channel)
    name = part[1] if part else content.source.channel
    channel = content.context.channel(name, name, "Discord")
    roster, parsers = (
        content.context.shared(("discord", channel), Roster),
        cell_parsers(is_own=False),
    )
    names: dict[str, str] = {}
    for row in rows(content, header):
        author = _TAG.sub("", row["author"].strip())
        identity = parsers["author_id"](row.get("authorid", "")) or row["author"].strip()
        roster.add(identity, author)
        names[identity] = author
        text, mentioned = without_markup(row["content"], names)
        meta = {"attachments": re.split(r",(?=https?:)", row["attachments"])}
        meta = meta if row["attachments"] else {}
        yield (
            content.line,
            new_message(
                channel=channel,
                author=author or None,
                author_id=identity if identity != author else None,
                time=parsers["time"](row["date"]),
                kind="system" if _EVENT.fullmatch(text) else "message",
                text=text,
                mentions=as_mentions([*mentioned, *roster.mentioned(text)]),
                meta={**meta, "reactions": row["reactions"]} if row.get("reactions") else meta,
            ),
        )
