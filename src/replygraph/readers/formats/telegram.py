"""Telegram Desktop's result.json, of one chat or of a whole account."""

import re
from collections.abc import Iterator, Mapping
from operator import attrgetter
from typing import Any

from msgspec import Struct, field

from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import (
    Scalar,
    Schema,
    as_mentions,
    filled_attributes,
    id_of,
    to_struct,
    topic_thread,
)
from replygraph.readers.json_documents import Cursor, Header, records_in_object, with_header
from replygraph.times import Time, from_unix

CHANNEL_OFFSET = 10**12  # the Bot API adds this to a channel's or supergroup's id, and negates it

_CHAT_LISTS = ("chats", "left_chats")
_OTHER_SECTIONS = {"profile_pictures", "stories", "contacts", "frequent_contacts", "sessions"}
_CHAT_TYPES = ("_chat", "_group", "_supergroup", "_channel", "saved_messages")
_OWN_KEYS = ("date_unixtime", "from_id", "actor_id", "text_entities")
_CONTROL_ESCAPE = re.compile(r"(\\\\)|\\x([0-9A-Fa-f]{2})")
# The outline of such a file ends at the chat's name.
_ESCAPE_IN_NAME = re.compile(rb'\{\s+"name": "[^\n]{0,999}\\x[^\n]{0,999}\s+"type": "\w+",\s+"id"')
_HEADER = ("name", "type", "id")
_META_FIELDS = ("forwarded_from", "edited", "media_type", "sticker_emoji", "poll", "reactions")
_META_VALUES = attrgetter(*_META_FIELDS)


class Piece(Struct):
    """A marked part of a text, such as a mention or a link."""

    type: str = ""
    text: str = ""
    user_id: Scalar = None
    href: str | None = None


class Record(Struct, gc=False):
    """A message or an event, as the export has it."""

    id: Scalar = None
    type: str = "message"
    date: str | None = None
    date_unixtime: Scalar = None
    sender: str | None = field(default=None, name="from")
    from_id: Scalar = None
    author: str | None = None  # the signature under a channel's or an anonymous admin's post
    actor: str | None = None
    actor_id: Scalar = None
    action: str | None = None
    title: str | None = None
    text: str | list[str | Piece] | None = None
    reply_to_message_id: Scalar = None
    reply_to_peer_id: Scalar = None
    photo: str | None = None
    file: str | None = None
    file_name: str | None = None
    forwarded_from: Any = None
    edited: Any = None
    media_type: Any = None
    sticker_emoji: Any = None
    poll: Any = None
    reactions: Any = None


_SCHEMA = Schema(Record, "a Telegram message")


class _Header(Struct):
    name: str | None = None
    type: Any = None
    id: Scalar = None


def recognises(content: Content) -> bool:
    outline = content.json
    if _is_account(outline.top) or _ESCAPE_IN_NAME.match(content.start):
        return True
    # A table has an author where Telegram has `from`. A signed post has both.
    is_table = any("author" in each and "from" not in each for each in outline.records)
    if outline.key != "messages" or outline.has("reply_to"):
        return False
    if is_table and not outline.has("date_unixtime"):
        return False
    is_chat = str(outline.top.get("type")).endswith(_CHAT_TYPES)
    return is_chat or any(outline.has("type", key) for key in _OWN_KEYS)


def read(content: Content) -> Iterator[Located]:
    chat = last_header = None
    is_account = _is_account(content.json.top)
    cursor = Cursor(content, _as_valid_json(content.pieces()))
    if is_account:
        found = _account_records(content, cursor)
    else:
        found = with_header(content, _HEADER, "messages", schema=_SCHEMA, cursor=cursor)
    for header, record in found:
        if chat is None or header is not last_header:
            chat, last_header = _chat(content, header, is_account), header
        if message := chat.message(record):
            yield content.record, message


def _as_valid_json(pieces: Iterator[str]) -> Iterator[str]:
    """The exporter writes a control character as in C, with \\x and two digits."""
    held = ""  # the start of an escape that may go on in the next piece
    for piece in pieces:
        text, held = held + piece, ""
        if (last := text.rfind("\\", -3)) >= 0:
            run = last + 1 - len(text[: last + 1].rstrip("\\"))
            if run % 2:
                text, held = text[:last], text[last:]
        if "\\x" in text:
            text = _CONTROL_ESCAPE.sub(lambda found: found[1] or rf"\u00{found[2]}", text)
        yield text
    yield held


def _is_account(top: Mapping[str, Any]) -> bool:
    lists = (top.get(key) for key in _CHAT_LISTS)
    has_chats = any(isinstance(each, dict) and "list" in each for each in lists)
    # The chats come last, perhaps after megabytes of the other sections.
    has_sections = "about" in top and not _OTHER_SECTIONS.isdisjoint(top)
    return has_chats or has_sections or "personal_information" in top


def _account_records(content: Content, cursor: Cursor) -> Iterator[tuple[Header, Any]]:
    """The records of all of an account's chats, each with its chat's header."""
    while cursor.peek():
        for section in cursor.names():
            for key in cursor.names() if section in _CHAT_LISTS else [None]:
                if key != "list":
                    cursor.skip()
                    continue
                for _ in cursor.items():
                    yield from records_in_object(content, cursor, "messages", _HEADER, _SCHEMA)


def _chat(content: Content, header: Header, is_account: bool) -> "Chat":
    stated, context = to_struct(header, _Header, "a Telegram chat"), content.context
    number = id_of(stated.id)
    name = stated.name or (f"chat {number}" if is_account and number else content.source.channel)
    chat = "telegram", number or object()
    channel = context.channel(chat, name, number or "Telegram", _bot_api_id(number, stated.type))
    # A later export of a forum may begin after its topics were made.
    return Chat(channel, context.shared(("topics", channel), dict))


def _bot_api_id(number: str | None, kind: object) -> str | None:
    if not (number and number.isascii() and number.isdigit() and len(number) < 20):
        return number
    if str(kind).endswith(("_supergroup", "_channel")):
        return str(-CHANNEL_OFFSET - int(number))
    return f"-{number}" if str(kind).endswith("_group") else number


class Chat:
    """Turns the records of one chat into messages, and keeps track of a forum's topics."""

    def __init__(self, channel: str, topics: dict[str, str] | None = None) -> None:
        self._channel = channel
        self._topics = {} if topics is None else topics
        self._titles = set(self._topics.values())
        self._topic_of: dict[str | None, str] = {}
        self._prefix = ""  # of users' ids, which old exports write as bare numbers

    def message(self, record: Record) -> Message | None:
        if record.type == "unsupported":
            return None
        name, identity = id_of(record.id), id_of(record.from_id or record.actor_id)
        if identity:
            self._prefix = "" if identity.isdigit() else "user"
        meta = filled_attributes(record, _META_FIELDS) if any(_META_VALUES(record)) else {}
        if record.author:
            meta["signature"] = record.author
        text, mentions = record.text or "", None
        if not isinstance(text, str):
            text, mentions = self._joined(text, meta)
        if attachment := record.file_name or record.file or record.photo:
            meta["attachments"] = [attachment if attachment[0] != "(" else "(not exported)"]
        is_event = record.type == "service"
        parent = thread = None
        if is_event:
            text = self._event(record, name, text)
        else:
            parent, thread = self._parent_and_topic(record, name)
        time: Time | None
        if record.date_unixtime:
            time = from_unix(record.date_unixtime)
        else:
            time = parse_time(record.date) if record.date else None
        return new_message(
            channel=self._channel,
            id=name,
            author=record.sender or record.actor or identity,  # a deleted account has no name
            author_id=identity,
            time=time,
            kind="system" if is_event else "message",
            text=text,
            mentions=mentions,
            reply_to=parent,
            thread=thread,
            meta=meta,
        )

    def _joined(
        self, pieces: list[str | Piece], meta: dict[str, Any]
    ) -> tuple[str, tuple[str, ...] | None]:
        """The text and its mentions. Links go to `meta`."""
        marked = [piece for piece in pieces if isinstance(piece, Piece)]
        if links := [piece.href for piece in marked if piece.href]:
            meta["links"] = links
        # The export never says whose a handle is, so the handle stands for the id.
        mentioned = [
            f"{self._prefix}{id_of(piece.user_id)}"
            if piece.user_id
            else piece.text.removeprefix("@")
            for piece in marked
            if piece.type in ("mention", "mention_name") and piece.text.strip("@")
        ]
        text = "".join(piece if isinstance(piece, str) else piece.text for piece in pieces)
        return text, as_mentions(mentioned)

    def _event(self, record: Record, name: str | None, text: str) -> str:
        """The text for a service record. Notes the topic, if it creates one."""
        if record.action == "topic_created" and name and name not in self._topics:
            title = topic_thread(record.title or name)
            self._topics[name] = f"{title} ({name})" if title in self._titles else title
            self._titles.add(title)
        action = (record.action or "").replace("_", " ")
        return text or ": ".join(filter(None, (action, record.title)))

    def _parent_and_topic(
        self, record: Record, name: str | None
    ) -> tuple[tuple[str] | None, str | None]:
        """The parent and the topic. A post in a topic points to the record that made the topic."""
        target = None if record.reply_to_peer_id else id_of(record.reply_to_message_id)
        if target is None:
            return None, None
        if topic := self._topics.get(target) or self._topic_of.get(target):
            self._topic_of[name] = topic
        return None if target in self._topics else (target,), topic
