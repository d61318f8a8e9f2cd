"""Discord: DiscordChatExporter's JSON, with a file for each channel or thread, and the API's own.

The two differ in little but the spelling of their keys, so each struct here has both.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import Struct, field

from replygraph.messages import BOT, WEBHOOK, Message, Period, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Roster, Scalar, as_mentions, id_of, to_struct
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


class _Member(Struct, gc=False):
    nick: str | None = None


class _User(Struct, gc=False):
    id: Scalar = None
    name: str | None = None
    nickname: str | None = None
    discriminator: Scalar = None
    is_bot: bool | None = field(default=None, name="isBot")
    username: str | None = None
    global_name: str | None = None
    bot: bool | None = None
    member: _Member | None = None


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
    api_message_id: Scalar = field(default=None, name="message_id")
    api_channel_id: Scalar = field(default=None, name="channel_id")


class _Label(Struct):
    name: str | None = None
    text: str | None = None


class _Item(Struct):
    """An attachment, a sticker, an embed or one of its fields, or an emoji."""

    url: str | None = None
    name: str | None = None
    title: str | None = None
    description: str | None = None
    value: str | None = None
    fields: "list[_Item] | None" = None
    author: _Label | None = None
    footer: _Label | None = None


class _Component(Struct):
    """A part of a bot's layout. Only a text has `content`."""

    content: str | None = None
    components: "list[_Component] | None" = None


class _Answer(Struct):
    poll_media: _Label = field(default_factory=_Label)


class _Poll(Struct):
    question: _Label | str = ""
    answers: list[_Answer] = []


class _Parent(Struct):
    id: Scalar = None


class _Reaction(Struct):
    emoji: _Item = field(default_factory=_Item)
    count: int = 1


class _Snapshot(Struct):
    message: "_Record"


class _Record(Struct, gc=False):
    id: Scalar = None
    type: Scalar = "Default"
    timestamp: str | None = None
    content: str | None = None
    author: _User | None = None
    mentions: list[_User] | None = None
    attachments: list[_Item] | None = None
    embeds: list[_Item] | None = None
    reactions: list[_Reaction] | None = None
    # The exporter's.
    reference: _Reference | None = None
    forwarded: "_Record | None" = field(default=None, name="forwardedMessage")
    stickers: list[_Item] | None = None
    is_pinned: Any = field(default=None, name="isPinned")
    edited: Any = field(default=None, name="timestampEdited")
    # The API's.
    channel_id: Scalar = None
    webhook_id: Scalar = None
    member: _Member | None = None
    message_reference: _Reference | None = None
    referenced_message: _Parent | None = None
    components: list[_Component] | None = None
    poll: _Poll | None = None
    message_snapshots: list[_Snapshot] | None = None
    sticker_items: list[_Item] | None = None
    pinned: Any = None
    edited_timestamp: Any = None


def recognises(content: Content) -> bool:
    outline = content.json
    has_header = all(isinstance(outline.top.get(key), dict) for key in ("guild", "channel"))
    if outline.key == "messages" and (has_header or outline.has("timestampEdited", "isPinned")):
        return True
    if outline.key == "messages" and "total_results" in outline.top and not outline.records:
        return True  # a search's answer, with each message in a list of its own
    is_table = outline.has("reply_to") or outline.has("text")
    return not is_table and any(map(is_of_the_api, outline.records))


def is_of_the_api(record: Mapping[str, Any]) -> bool:
    author = record.get("author")
    is_posted = isinstance(author, dict) and "username" in author and "timestamp" in record
    return is_posted and ("channel_id" in record or "message_reference" in record)


def read(content: Content) -> Iterator[Located]:
    top = content.json.top
    if all(isinstance(top.get(key), dict) for key in ("guild", "channel", "dateRange")):
        content.context.periods.append(_period(top, _chat(content, top, None)))
    chat = last_header = last_stated = None
    for header, item in with_header(content, ("guild", "channel")):
        given = item[0] if type(item) is list and len(item) == 1 else item
        stated = given.get("channel_id") if type(given) is dict else None
        if chat is None or header is not last_header or stated != last_stated:
            chat, last_header, last_stated = _chat(content, header, stated), header, stated
        if message := chat.message(given):
            yield content.line, message


def _chat(content: Content, header: Mapping[str, Any], stated: Any) -> "Chat":
    """A thread's file joins the channel that it lies in. The API gives only a channel's id."""
    top = to_struct(header, _Header, "a Discord channel")
    own = top.channel
    number = id_of(own.id or stated)
    is_thread = "Thread" in str(own.type) and bool(own.category_id)
    key, name = (id_of(own.category_id), own.category) if is_thread else (number, own.name)
    channel = content.context.channel(
        ("discord", key or content.source.name),
        name or (stated and number) or content.source.channel,
        top.guild.name or key,
        key,
    )
    people = content.context.shared(("discord", channel), People)
    return Chat(channel, people, number, *((number, own.name) if is_thread else ()))


def _period(header: Mapping[str, Any], chat: "Chat") -> Period:
    """With no `after` it reaches back to the start, and with no `before` up to the export."""
    after, before = map(header["dateRange"].get, ("after", "before"))
    ends = [_bound(end, -1) for end in (before, header.get("exportedAt")) if end]
    start = _bound(after, 1) if after else -math.inf
    return Period(chat.channel, start, min(ends, default=None), chat.thread, chat.title)


class People:
    """A channel's people so far, by the ids and the names with which they are mentioned."""

    def __init__(self) -> None:
        self._roster = Roster()
        self._by_id: dict[str, tuple[str, str]] = {}  # the identity and the name

    def add(self, number: str, identity: str, name: str, handle: str | None = None) -> None:
        if self._by_id.get(number) != (identity, name) or self._roster.find(name) != identity:
            self._by_id[number] = identity, name
            self._roster.add(identity, handle, name)

    def resolve(self, text: str) -> tuple[str, tuple[str, ...] | None]:
        """The text with names in place of <@id>, and whom it mentions in either way."""
        if "<" not in text and "@" not in text:
            return text, None
        mentioned = []

        def replace(found: re.Match[str]) -> str:
            if found[2]:
                return found[2]
            identity, name = self._by_id.get(found[1], (found[1], found[1]))
            mentioned.append(identity)
            return "@" + name

        text = _MARKUP.sub(replace, text)
        return text, as_mentions([*mentioned, *self._roster.mentioned(text)])


@dataclass
class Chat:
    """Turns the records of one channel, or of one thread in it, into messages."""

    channel: str
    people: People
    number: str | None = None  # Discord's id of the channel or the thread
    thread: str | None = None
    title: str | None = None

    def message(self, given: object) -> Message | None:
        """None for a stub. Raises ValueError."""
        record = to_struct(given, _Record, "a Discord message")
        kind = id_of(record.type) or "Default"
        if kind in _STUB_TYPES:
            return None
        for user in record.mentions or ():
            self._note(user, user.member, is_webhook=False)
        author = record.author or _User()
        is_bot = bool(author.is_bot or author.bot or record.webhook_id)
        # Unlike a bot with an account, a webhook has no discriminator.
        is_webhook = is_bot and author.discriminator in (None, "0000", "0", 0)
        name, identity = self._note(author, record.member, is_webhook=is_webhook)
        snapshots = record.message_snapshots
        forwarded = record.forwarded or (snapshots[0].message if snapshots else None)
        text = _text(record, is_bot) or (_text(forwarded, False) if forwarded else "")
        # Only those in the text count: the list also has the author of the parent.
        text, mentions = self.people.resolve(text)
        is_written = kind in _WRITTEN_TYPES
        meta = _meta(record, forwarded)
        if is_bot:
            meta |= {BOT: True, WEBHOOK: True} if is_webhook else {BOT: True}
        if is_written and self.title:
            meta["thread_title"] = self.title
        return new_message(
            channel=self.channel,
            id=id_of(record.id),
            author=name,
            author_id=identity,
            time=parse_timestamp(record.timestamp),
            kind="message" if is_written else "system",
            text=text,
            mentions=mentions,
            reply_to=None if forwarded else self._parent(record, kind),
            thread=self.thread if is_written else None,
            meta=meta,
        )

    def _note(
        self, user: _User, member: _Member | None, *, is_webhook: bool
    ) -> tuple[str | None, str | None]:
        """The user's name and identity. A webhook posts for many people under one id."""
        handle = user.name or user.username
        name = user.nickname or (member and member.nick) or user.global_name or handle
        if (number := id_of(user.id)) is None:
            return name, None
        identity = f"{number}:{handle or name}" if is_webhook else number
        self.people.add(number, identity, name or number, handle)
        return name, identity

    def _parent(self, record: _Record, kind: str) -> tuple[str] | None:
        """Pins, thread notices, forwards and posts from followed channels have a reference too."""
        reference = record.reference or record.message_reference
        if not reference:
            parent = record.referenced_message and id_of(record.referenced_message.id)
            return (parent,) if parent and kind in _REPLY_TYPES else None
        if id_of(reference.type) in ("Forward", "1"):
            return None
        is_early_reply = (  # those of late 2020 have no type of their own
            kind in ("Default", "0")
            and id_of(reference.channel_id or reference.api_channel_id) in (None, self.number)
            and bool(record.content or record.attachments)
        )
        parent = id_of(reference.message_id or reference.api_message_id)
        return (parent,) if parent and (kind in _REPLY_TYPES or is_early_reply) else None


def _text(record: _Record, is_bot: bool) -> str:
    """With a poll, and the embeds and layouts in which bots speak, but no previews of links."""
    text = record.content or ""
    if not (record.embeds or record.components or record.poll):
        return text
    lines: list[str | None] = [text, *_component_texts(record.components)]
    if poll := record.poll:
        lines.append(poll.question if isinstance(poll.question, str) else poll.question.text)
        lines += [answer.poll_media.text for answer in poll.answers]
    for embed in (record.embeds or ()) if is_bot or not text else ():
        if not (embed.url and embed.url in text):
            lines += [(embed.author or _Label()).name, embed.title, embed.description]
            lines += [": ".join(filter(None, (f.name, f.value))) for f in embed.fields or ()]
            lines.append((embed.footer or _Label()).text)
    return "\n".join(filter(None, lines))


def _component_texts(components: list[_Component] | None) -> Iterator[str | None]:
    for component in components or ():
        yield component.content
        yield from _component_texts(component.components)


def _bound(text: object, inward: int) -> float:
    """An end of a period, in Unix seconds. `inward` is 1 for its start and -1 for its end.

    One with no zone is moved in by as much as a zone could move it.
    """
    try:
        time = parse_timestamp(str(text)) or ""
        return to_seconds(time)[1] + (0 if has_zone(time) else inward * 14 * HOUR)
    except ValueError:
        return inward * math.inf  # so that nothing lies inside


def _meta(record: _Record, forwarded: _Record | None) -> dict[str, Any]:
    meta: dict[str, Any] = {}
    for each in (record, forwarded) if forwarded else (record,):
        for items in (each.attachments, each.stickers, each.sticker_items, each.embeds):
            if items and (names := [n for i in items if (n := i.url or i.name or i.title)]):
                meta.setdefault("attachments", []).extend(names)
    if record.reactions:
        meta["reactions"] = [{"name": r.emoji.name, "count": r.count} for r in record.reactions]
    if forwarded:
        meta["forwarded"] = True
    if pinned := record.is_pinned or record.pinned:
        meta["isPinned"] = pinned
    if edited := record.edited or record.edited_timestamp:
        meta["timestampEdited"] = edited
    return meta


def parse_timestamp(text: str | None) -> Time | None:
    """Without the exporter's seventh decimal and its runs of zeros."""
    if not text:
        return None
    # With a space for its T, a time is written anew, where ISO 8601 would be kept as it is.
    return parse_time(text.replace("T", " ", 1) if text[10:11] == "T" else text)
