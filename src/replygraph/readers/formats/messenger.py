"""Messenger and Instagram: Meta's download, and Messenger's own of its encrypted chats."""

import re
from collections.abc import Iterator
from typing import Any

from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Header, with_header
from replygraph.readers.values import as_text

_HEADER = ("title", "threadName", "thread_path", "participants")
_PART = re.compile(r"message_\d+")
_EVENT_TYPES = ("Subscribe", "Unsubscribe", "Call")
# Newer files have no types, and tell of reactions and events in sentences.
_REACTION = re.compile(r"(?:.{1,80} r|R)eacted [^\w\s]\S{0,15} to your message ?|Liked a message")
_EVENT = re.compile(
    r" (?:(?:added|removed) .{1,200} (?:to|from) the group|(?:left|created|joined) the group"
    r"|named the group .{1,200}|changed the (?:group photo|theme to .{1,80})|pinned a message"
    r"|(?:started|joined) (?:an?|the) (?:video |audio )?(?:call|chat)"
    r"|set (?:the nickname for|your nickname to|(?:his|her|their) own nickname to) .{1,200})\."
)
_MEDIA = ("photos", "videos", "audio_files", "files", "gifs", "media")


def _repaired(text: str) -> str:
    """Meta mostly writes each byte of UTF-8 as a character. Text that is sound fails to decode."""
    if text.isascii():
        return text
    try:
        return text.encode("latin-1").decode()
    except UnicodeError:
        return text


def _is_reaction(text: str) -> bool:
    return "message" in text and bool(_REACTION.fullmatch(_repaired(text)))


def _kind(kind: Any, duration: Any, users: Any, text: str | None, sender: str | None) -> str | None:
    is_event = kind in _EVENT_TYPES or duration is not None or users
    if not is_event and text and sender and text.endswith("."):
        subjects = (name for name in (sender, sender.split(" ")[0], "You") if text.startswith(name))
        is_event = any(_EVENT.fullmatch(text, len(name)) for name in subjects)
    return "system" if is_event else None


def _reactions(reactions: list[dict[str, str]]) -> list[dict[str, str]]:
    return [{key: _repaired(each[key]) for key in ("reaction", "actor")} for each in reactions]


def _attachments(sticker: str | None, *lists: list[str] | None) -> list[str]:
    found = [sticker] if sticker else []
    return [_repaired(uri) for uris in (found, *lists) for uri in uris or ()]


_TABLE = FieldTable(
    "a Messenger message",
    {
        "skip": Rule(_is_reaction, "content"),
        "id": "timestamp_ms | timestamp",
        "author": Rule(_repaired, "sender_name | senderName"),
        "time": "timestamp_ms | timestamp",
        "kind": Rule(_kind, "type", "call_duration", "users", "content", "sender_name"),
        "text": Rule(_repaired, "content | text"),
        "meta.attachments": Rule(_attachments, "sticker.uri", *(f"{k}.*.uri" for k in _MEDIA)),
        "meta.links": Rule(lambda link: [_repaired(link)], "share.link"),
        "meta.reactions": Rule(_reactions, "reactions"),
        "meta.unsent": "is_unsent | isUnsent",
    },
    ids_repeat=True,
    at_mentions=True,
)


def recognises(content: Content) -> bool:
    outline = content.json
    if outline.key == "messages" and "participants" in outline.top:
        signs = (("sender_name", "timestamp"), ("senderName", "timestamp"))
        if not outline.records or any(outline.has(*keys) for keys in signs):
            return True
    is_table = any(map(outline.has, ("id", "text", "channel", "reply_to")))
    return outline.has("sender_name", "timestamp_ms") and not is_table


def read(content: Content) -> Iterator[Located]:
    return _TABLE.read(content, with_header(content, _HEADER, schema=_TABLE.schema), _channel)


def _channel(content: Content, header: Header, _: str | None) -> str:
    """A chat keeps its folder's name in all its parts, and when it moves to the archive."""
    place = content.source.place
    is_part = bool(_PART.fullmatch(place.stem))
    folder = as_text(header.get("thread_path") or "").rpartition("/")[2]
    title = _repaired(as_text(header.get("title") or header.get("threadName") or ""))
    detail = folder or (place.parent.name if is_part else content.source.channel)
    chat = "messenger", folder or (place.parent if is_part else place)
    return content.context.channel(chat, title or detail, detail)
