"""DiscordChatExporter's JSON and CSV: one file for each channel or thread."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from msgspec import Struct, field

from replygraph.messages import Message, Period, new_message
from replygraph.readers.columns import match_columns, plain_name
from replygraph.readers.content import Content
from replygraph.readers.csv_rows import find_header, rows
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Roster, Scalar, as_mentions, filled_fields, id_of, to_struct
from replygraph.readers.json_documents import with_header
from replygraph.times import HOUR, Time, has_zone, to_seconds

# Types of message, by name or by number.
_REPLY_TYPES = ("Reply", "19")
_WRITTEN_TYPES = (
    "Default",
    "0",
    *_REPLY_TYPES,
    "20",
    "ChatInputCommand",
    "23",
    "ContextMenuCommand",
)
_STUB_TYPES = ("21", "ThreadStarterMessage")

_MARKUP = re.compile(r"<@!?(\d+)>|<a?(:\w+:)\d+>")
_META_FIELDS = ("isPinned", "timestampEdited")

_CSV_COLUMNS = {"author", "date", "content", "attachments"}
_DISCRIMINATOR = re.compile(r"#\d{4}$")  # after a user name
_FILE_PART = re.compile(r"(.*\[\d+\]) \[part \d+\]")  # the name of a file that was split
# The exporter's own words for the events that it writes as messages.
_CSV_EVENT = re.compile(
    r"(?:Pinned a message|Joined the server|Started a thread|Left the group"
    r"|Changed the channel icon|(?:Added|Removed) (?:a recipient|.{1,40} (?:to|from) the group)"
    r"|Started a call that lasted [\d,.]+ minutes)\.|Changed the channel name[:.].*"
)


class _User(Struct):
    id: Scalar = None
    name: str | None = None
    nickname: str | None = None


class _Channel(Struct, rename="camel"):
    id: Scalar = None
    name: str | None = None
    type: Scalar = None
    category: str | None = None
    category_id: Scalar = None


class _Header(Struct):
    guild: _Channel = field(default_factory=_Channel)
    channel: _Channel = field(default_factory=_Channel)


class _Reference(Struct, rename="camel"):
    type: Scalar = None
    message_id: Scalar = None
    channel_id: Scalar = None


class _Item(Struct):
    """An attachment, a sticker, an embed, an emoji or a forwarded message."""

    url: str | None = None
    name: str | None = None
    title: str | None = None
    content: str | None = None


class _Reaction(Struct):
    emoji: _Item = field(default_factory=_Item)
    count: int = 1


class _Record(Struct, rename="camel"):
    id: Scalar = None
    type: Scalar = "Default"
    timestamp: str | None = None
    content: str | None = None
    author: _User | None = None
    mentions: list[_User] | None = None
    reference: _Reference | None = None
    forwarded_message: _Item | None = None
    attachments: list[_Item] | None = None
    stickers: list[_Item] | None = None
    embeds: list[_Item] | None = None
    reactions: list[_Reaction] | None = None


def recognises(content: Content) -> bool:
    outline = content.json
    has_header = all(isinstance(outline.top.get(key), dict) for key in ("guild", "channel"))
    return outline.key == "messages" and (has_header or outline.has("timestampEdited", "isPinned"))


def read(content: Content) -> Iterator[Located]:
    top = content.json.top
    if all(isinstance(top.get(key), dict) for key in ("guild", "channel", "dateRange")):
        content.context.periods.append(_Chat(content, top).period())
    chat: _Chat | None = None
    for header, record in with_header(content, ("guild", "channel")):
        if chat is None or chat.header is not header:
            chat = _Chat(content, header)
        if message := chat.message(record):
            yield content.line, message


def recognises_csv(content: Content) -> bool:
    return find_header(content, _is_csv_header) is not None


def read_csv(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_csv_header)):
        raise ValueError("expected the header AuthorID,Author,Date,Content,Attachments,Reactions")
    header = header._replace(names=[plain_name(name) for name in header.names], least=3)
    part = _FILE_PART.fullmatch(content.source.channel)
    name = part[1] if part else content.source.channel
    channel = content.context.channel(name, name, "Discord")
    roster = content.context.shared(("discord", channel), Roster)
    names: dict[str, str] = {}
    for row in rows(content, header):
        written, number = row.pop("author").strip(), row.pop("authorid", "").strip()
        author = _DISCRIMINATOR.sub("", written)
        identity = number if number.isdigit() else written  # a spreadsheet may have rounded it
        roster.add(identity, author)
        names[identity] = author
        text, mentions = _resolve_mentions(row.pop("content"), names, roster)
        time = _time(row.pop("date").strip())
        meta: dict[str, object] = {name: cell for name, cell in row.items() if cell}
        if row["attachments"]:
            meta["attachments"] = re.split(r",(?=https?:)", row["attachments"])
        message = new_message(
            channel=channel,
            author=author or None,
            author_id=identity if identity != author else None,
            time=time,
            kind="system" if _CSV_EVENT.fullmatch(text) else "message",
            text=text,
            mentions=mentions,
            meta=meta,
        )
        yield content.line, message


def _is_csv_header(names: Sequence[str]) -> bool:
    """With ids or parents added, it is a table like any other."""
    added = [name for name in names if plain_name(name) not in (*_CSV_COLUMNS, "authorid")]
    return set(map(plain_name, names)) >= _CSV_COLUMNS and not match_columns(
        added, None, loosely=False
    )


class _Chat:
    """Reads the messages under one header. A thread's file joins the channel that it lies in."""

    def __init__(self, content: Content, header: Mapping[str, Any]) -> None:
        self.header = header
        stated = to_struct(header, _Header, "a Discord channel")
        own = stated.channel
        self._id = id_of(own.id)
        is_thread = "Thread" in str(own.type) and bool(own.category_id)
        self._thread, self._title = (self._id, own.name) if is_thread else (None, None)
        key, name = (id_of(own.category_id), own.category) if is_thread else (self._id, own.name)
        name = name or content.source.channel
        self._channel = content.context.channel(
            ("discord", key or content.source.name), name, stated.guild.name or key
        )
        self._roster = content.context.shared(("discord", self._channel), Roster)
        self._names: dict[str, str] = {}

    def period(self) -> Period:
        """With no `after` it reaches back to the start, and with no `before` up to the export."""
        after, before = map(self.header["dateRange"].get, ("after", "before"))
        ends = [_bound(end, -1) for end in (before, self.header.get("exportedAt")) if end]
        start = _bound(after, 1) if after else -math.inf
        return Period(self._channel, start, min(ends, default=None), self._thread, self._title)

    def message(self, given: Any) -> Message | None:
        record = to_struct(given, _Record, "a Discord message")
        if str(record.type) in _STUB_TYPES:
            return None
        author = record.author or _User()
        for user in (*(record.mentions or ()), author):
            if (identity := id_of(user.id)) is not None:
                self._names[identity] = user.nickname or user.name or identity
                self._roster.add(identity, user.name, user.nickname)
        forwarded = record.forwarded_message
        text = record.content or (forwarded and forwarded.content) or ""
        # Only those in the text count: the list also has the author of the parent.
        text, mentions = _resolve_mentions(text, self._names, self._roster)
        is_written = str(record.type or "Default") in _WRITTEN_TYPES
        meta = _meta(record) | filled_fields(given, _META_FIELDS)
        if is_written and self._title:
            meta["thread_title"] = self._title
        return new_message(
            channel=self._channel,
            id=id_of(record.id),
            author=author.nickname or author.name,
            author_id=id_of(author.id),
            time=_time(record.timestamp),
            kind="message" if is_written else "system",
            text=text,
            mentions=mentions,
            reply_to=self._parent(record),
            thread=self._thread if is_written else None,
            meta=meta,
        )

    def _parent(self, record: _Record) -> tuple[str] | None:
        """Pins, thread notices, forwards and posts from followed channels have a reference too."""
        reference = record.reference
        if not reference or str(reference.type) in ("Forward", "1") or record.forwarded_message:
            return None
        is_early_reply = (  # those of late 2020 have no type of their own
            str(record.type) in ("Default", "0")
            and id_of(reference.channel_id) in (None, self._id)
            and bool(record.content or record.attachments)
        )
        parent = id_of(reference.message_id)
        return (
            (parent,) if parent and (str(record.type) in _REPLY_TYPES or is_early_reply) else None
        )


def _bound(text: object, inward: int) -> float:
    """An end of a period, in Unix seconds. `inward` is 1 for its start and -1 for its end.

    One with no zone is moved in by as much as a zone could move it.
    """
    try:
        time = _time(str(text)) or ""
        return to_seconds(time)[1] + (0 if has_zone(time) else inward * 14 * HOUR)
    except ValueError:
        return inward * math.inf  # so that nothing lies inside


def _meta(record: _Record) -> dict[str, Any]:
    items = (*(record.attachments or ()), *(record.stickers or ()), *(record.embeds or ()))
    found = {
        "attachments": [name for item in items if (name := item.url or item.name or item.title)],
        "reactions": [{"name": r.emoji.name, "count": r.count} for r in record.reactions or ()],
        "forwarded": record.forwarded_message is not None,
    }
    return {name: value for name, value in found.items() if value}


def _time(text: str | None) -> Time | None:
    """Without the exporter's seventh decimal and its runs of zeros."""
    if not text:
        return None
    # With a space for its T, a time is written anew, where ISO 8601 would be kept as it is.
    return parse_time(text.replace("T", " ", 1) if text[10:11] == "T" else text)


def _resolve_mentions(
    text: str, names: Mapping[str, str], roster: Roster
) -> tuple[str, tuple[str, ...] | None]:
    """The text with names in place of <@id>, and whom it mentions in either way."""
    mentioned = []

    def replace(found: re.Match[str]) -> str:
        if found[2]:
            return found[2]
        mentioned.append(found[1])
        return "@" + names.get(found[1], found[1])

    if "<" in text:  # exported with Markdown processing off
        text = _MARKUP.sub(replace, text)
    return text, as_mentions([*mentioned, *roster.mentioned(text)])
