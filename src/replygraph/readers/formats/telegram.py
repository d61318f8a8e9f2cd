"""Telegram Desktop's result.json, of one chat or of a whole account."""

from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct, field

from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import (
    Scalar,
    Shape,
    as_mentions,
    checked,
    id_of,
    kept_of,
    topic_thread,
)
from replygraph.readers.json_documents import Cursor, Header, enveloped, with_header
from replygraph.times import from_unix

_CHAT_LISTS = ("chats", "left_chats")
_OTHER_SECTIONS = {"profile_pictures", "stories", "contacts", "frequent_contacts", "sessions"}
_CHAT_TYPES = ("_chat", "_group", "_supergroup", "_channel", "saved_messages")
_OWN_KEYS = ("date_unixtime", "from_id", "actor_id", "text_entities")
_HEADER = ("name", "id")
_KEPT = ("forwarded_from", "edited", "media_type", "sticker_emoji", "poll", "reactions")


class _Piece(Struct):
    type: str = ""
    text: str = ""
    user_id: Scalar = None
    href: str | None = None


class _Record(Struct, gc=False):
    id: Scalar = None
    type: str = "message"
    date: str | None = None
    date_unixtime: Scalar = None
    sender: str | None = field(default=None, name="from")
    from_id: Scalar = None
    actor: str | None = None
    actor_id: Scalar = None
    action: str | None = None
    title: str | None = None
    text: str | list[str | _Piece] | None = None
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


_SHAPE = Shape(_Record, "a Telegram message")


class _Header(Struct):
    name: str | None = None
    id: Scalar = None


def recognises(content: Content) -> bool:
    outline = content.json
    if _is_account(outline.top):
        return True
    is_table = outline.has("author") or outline.has("reply_to")
    return (
        not is_table
        and outline.key == "messages"
        and (
            str(outline.top.get("type")).endswith(_CHAT_TYPES)
            or any(outline.has("type", key) for key in _OWN_KEYS)
        )
    )


def _is_account(top: Mapping[str, Any]) -> bool:
    lists = (top.get(key) for key in _CHAT_LISTS)
    has_chats = any(isinstance(each, dict) and "list" in each for each in lists)
    # The chats come last, perhaps after megabytes of the other sections.
    has_sections = "about" in top and not _OTHER_SECTIONS.isdisjoint(top)
    return has_chats or has_sections or "personal_information" in top


def read(content: Content) -> Iterator[Located]:
    chat: _Chat | None = None
    is_account = _is_account(content.json.top)
    for header, record in (
        _of_account(content) if is_account else with_header(content, _HEADER, shape=_SHAPE)
    ):
        if chat is None or chat.header is not header:
            chat = _Chat(content, header, is_account)
        if message := chat.message(record):
            yield content.record, message


def _of_account(content: Content) -> Iterator[tuple[Header, Any]]:
    cursor = Cursor(content)
    while cursor.peek():
        for section in cursor.names():
            for key in cursor.names() if section in _CHAT_LISTS else [None]:
                if key != "list":
                    cursor.skip()
                    continue
                for _ in cursor.items():
                    yield from enveloped(content, cursor, "messages", _HEADER, _SHAPE)


class _Chat:
    def __init__(self, content: Content, header: Header, is_account: bool) -> None:
        self.header = header
        stated = checked(header, _Header, "a Telegram chat")
        chat = id_of(stated.id)
        name = stated.name or (f"chat {chat}" if is_account and chat else content.source.channel)
        self._channel = content.context.channel(
            ("telegram", chat or self), name, chat or "Telegram"
        )
        # A later export of a forum may begin after its topics were made.
        self._topics: dict[str, str] = content.context.shared(("topics", self._channel), dict)
        self._titles = set(self._topics.values())
        self._topic_of: dict[str | None, str] = {}
        self._prefix = ""

    def message(self, record: _Record) -> Message | None:
        if record.type == "unsupported":
            return None
        name, identity = id_of(record.id), id_of(record.from_id or record.actor_id)
        if identity:
            self._prefix = "" if identity.isdigit() else "user"
        meta = kept_of(record, _KEPT)
        text, mentions = record.text or "", None
        if not isinstance(text, str):
            text, mentions = self._joined(text, meta)
        if attachment := record.file_name or record.file or record.photo:
            meta["attachments"] = [attachment if attachment[0] != "(" else "(not exported)"]
        unix, is_event = record.date_unixtime, record.type == "service"
        parent, thread = (None, None) if is_event else self._pointer(record, name)
        if is_event:
            text = self._event(record, name, text)
        return new_message(
            channel=self._channel,
            id=name,
            author=record.sender or record.actor or identity,  # a deleted account has no name
            author_id=identity,
            time=from_unix(unix) if unix else parse_time(record.date) if record.date else None,
            kind="system" if is_event else "message",
            text=text,
            mentions=mentions,
            reply_to=parent,
            thread=thread,
            meta=meta,
        )

    def _joined(
        self, pieces: list[str | _Piece], meta: dict[str, Any]
    ) -> tuple[str, tuple[str, ...] | None]:
        marked = [piece for piece in pieces if isinstance(piece, _Piece)]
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

    def _event(self, record: _Record, name: str | None, text: str) -> str:
        if record.action == "topic_created" and name and name not in self._topics:
            title = topic_thread(record.title or name)
            self._topics[name] = f"{title} ({name})" if title in self._titles else title
            self._titles.add(title)
        action = (record.action or "").replace("_", " ")
        return text or ": ".join(filter(None, (action, record.title)))

    def _pointer(self, record: _Record, name: str | None) -> tuple[tuple[str] | None, str | None]:
        """The parent and the topic. A post in a topic points to the record that made the topic."""
        target = None if record.reply_to_peer_id else id_of(record.reply_to_message_id)
        if target is None:
            return None, None
        if topic := self._topics.get(target) or self._topic_of.get(target):
            self._topic_of[name] = topic
        return None if target in self._topics else (target,), topic
