"""Matrix events: Element's JSON export, and the answers of a server's API."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Struct, field

from replygraph.errors import logger
from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Scalar, as_mentions, checked
from replygraph.readers.json_documents import with_header
from replygraph.times import Time, normalise_time, to_seconds

_WRITTEN = ("m.room.message", "m.sticker")
_ENCRYPTED, _NO_LINE = "m.room.encrypted", ("m.reaction", "m.room.redaction")
_MEDIA = ("m.image", "m.file", "m.audio", "m.video")
_FALLBACK = re.compile(r"\A> (?:\* )?<@[^\n]*(?:\n>[^\n]*)*+\n*")
_PILL = re.compile(r"""matrix\.to/#/((?:@|%40)[^"'/?\s<>]+)""")


class _Pointer(Struct):
    event_id: str | None = None


class _Relation(_Pointer):
    rel_type: str | None = None
    is_falling_back: bool | None = None
    in_reply_to: _Pointer | None = field(default=None, name="m.in_reply_to")


class _Mentions(Struct):
    user_ids: list[str] | None = None


class _Body(Struct):
    msgtype: str | None = None
    body: str | None = None
    formatted_body: str | None = None
    url: str | None = None
    mentions: _Mentions | None = field(default=None, name="m.mentions")
    relation: _Relation | None = field(default=None, name="m.relates_to")
    new_content: "_Body | None" = field(default=None, name="m.new_content")


class _Event(Struct):
    type: str
    event_id: str | None = None
    sender: str | None = None
    room_id: str | None = None
    state_key: str | None = None
    origin_server_ts: Scalar = None
    content: dict[str, Any] | None = None


class _Found(NamedTuple):
    line: int
    event: _Event
    time: Time | None
    body: _Body | None

    def order(self) -> float:
        return to_seconds(self.time)[1] if self.time else 0

    @property
    def is_edit(self) -> bool:
        relation = self.body.relation if self.body else None
        return relation is not None and relation.rel_type == "m.replace"


def recognises(content: Content) -> bool:
    outline = content.json
    is_export = outline.key == "messages" and "room_name" in outline.top
    return (is_export and not outline.records) or outline.has("type", "sender", "origin_server_ts")


def read(content: Content) -> Iterator[Located]:
    """A room is read whole: a later event can edit a message, or name its author."""
    pages: dict[str | None, list[_Found]] = {}
    header: dict[str, Any] = {}
    for header, record in with_header(content, ("room_name", "state")):  # noqa: B007
        found = _found(content, record)
        pages.setdefault(found.event.room_id, []).append(found)
    state = header["state"] if isinstance(header.get("state"), list) else []
    before = [_found(content, record) for record in state]
    for room, events in pages.items():
        events.sort(key=_Found.order)
        channel = _channel(content, room, header.get("room_name"), [*before, *events])
        known = content.context.shared(("matrix", channel), partial(_Room, channel))
        yield from known.messages(before, events)
    found_all = (found for events in pages.values() for found in events)
    if unread := sum(f.event.type in (*_WRITTEN, _ENCRYPTED) and not f.body for f in found_all):
        logger.warning(
            "%s: %d events are encrypted or malformed, and are kept as system lines",
            *(content.source.name, unread),
        )


def _found(content: Content, record: object) -> _Found:
    event = checked(record, _Event, "a Matrix event")
    time = normalise_time(event.origin_server_ts) if event.origin_server_ts else None
    body = None
    if event.type in _WRITTEN:
        with suppress(ValueError):  # servers pass on whatever a member sends
            body = checked(event.content or {}, _Body, "a Matrix message")
    return _Found(content.line, event, time, body)


def _channel(content: Content, room: str | None, name: object, events: Sequence[_Found]) -> str:
    names = [_stated(f.event, "name") for f in events if f.event.type == "m.room.name"]
    title = name if isinstance(name, str) and name else next(filter(None, names[::-1]), None)
    chat = "matrix", room or content.source.name
    return content.context.channel(chat, title or content.source.channel, room or "Matrix")


class _Room:
    """Its pages may come in several files and in any order."""

    def __init__(self, channel: str) -> None:
        self._channel = channel
        self._posts: dict[str | None, _Found] = {}
        self._names: dict[str | None, str] = {}
        self._named_at: dict[str | None, float] = {}
        self._edits: dict[tuple[str | None, str | None], _Found] = {}
        self._edited_by: dict[str | None, str | None] = {}
        self._roots: set[str | None] = set()

    def messages(self, before: Sequence[_Found], page: Sequence[_Found]) -> Iterator[Located]:
        """Those of this page, and once more those of earlier pages that it changes."""
        renamed = {user for found in (*before, *page) if (user := self._note_name(found))}
        changed = {target for found in page if (target := self._note_relation(found))}
        if renamed:
            changed |= {key for key, f in self._posts.items() if key and f.event.sender in renamed}
        own = [f for f in page if f.event.type not in _NO_LINE and not f.is_edit]
        again = [self._posts[key] for key in sorted(changed & self._posts.keys())]
        self._posts |= {found.event.event_id: found for found in own}
        for found in (*again, *own):
            yield found.line, self._message(found)

    def _note_name(self, found: _Found) -> str | None:
        """The user, if this gives them another name."""
        event = found.event
        user, name = event.state_key or event.sender, _stated(event, "displayname")
        if event.type != "m.room.member" or not name or found.order() < self._named_at.get(user, 0):
            return None
        is_new = self._names.get(user) != name
        self._names[user], self._named_at[user] = name, found.order()
        return user if is_new else None

    def _note_relation(self, found: _Found) -> str | None:
        """The message that this edits, or makes the root of a thread."""
        relation = (found.body and found.body.relation) or _Relation()
        if found.is_edit:  # only its sender can edit a message, and the last edit stands
            key = relation.event_id, found.event.sender
            self._edits[key] = max(found, self._edits.get(key, found), key=_Found.order)
            self._edited_by[found.event.event_id] = relation.event_id
        elif relation.rel_type == "m.thread":
            self._roots.add(relation.event_id)
        else:
            return None
        return relation.event_id

    def _message(self, found: _Found) -> Message:
        _, event, time, body = found
        return new_message(
            channel=self._channel,
            id=event.event_id,
            author=self._names.get(event.sender, event.sender),
            author_id=event.sender,
            time=time,
            **(self._written(event, body) if body else _event(event)),
        )

    def _written(self, event: _Event, body: _Body) -> dict[str, Any]:
        relation = body.relation or _Relation()
        in_thread = relation.rel_type == "m.thread"
        parent = relation.in_reply_to and relation.in_reply_to.event_id
        is_filler = in_thread and relation.is_falling_back
        parent = self._edited_by.get(parent, parent) if parent else None
        edit = self._edits.get((event.event_id, event.sender))
        edited = edit.body.new_content if edit and edit.body else None
        root = event.event_id if event.event_id in self._roots else None
        final = edited or body
        text = "" if final.msgtype == "m.bad.encrypted" else final.body or ""
        text = _FALLBACK.sub("", text) if parent else text
        meta: dict[str, Any] = {"edited": True} if edited else {}
        if final.msgtype in _MEDIA or event.type == "m.sticker":
            meta["attachments"] = [final.url or text]
        if not event.content:
            meta["redacted"] = True
        return {
            "text": f"/me {text}" if final.msgtype == "m.emote" else text,
            "mentions": self._mentions(final, text, is_reply=bool(parent)),
            "reply_to": (parent,) if parent and not is_filler else None,
            "thread": relation.event_id if in_thread else root,
            "meta": meta,
        }

    def _mentions(self, body: _Body, text: str, *, is_reply: bool) -> tuple[str, ...] | None:
        """Clients add the parent's author to a reply's list, so there the text must bear it out."""
        pills = _PILL.findall((body.formatted_body or "").rpartition("</mx-reply>")[2])
        listed = (body.mentions and body.mentions.user_ids) or []
        if is_reply:
            listed = [user for user in listed[:100] if self._is_named(user, text)]
        return as_mentions([*map(unquote, pills), *listed])

    def _is_named(self, user: str, text: str) -> bool:
        names = (user.partition(":")[0], self._names.get(user, user))
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)


def _stated(event: _Event, key: str) -> str | None:
    value = (event.content or {}).get(key)
    return value if isinstance(value, str) else None


def _event(event: _Event) -> dict[str, Any]:
    details = (_stated(event, key) for key in ("membership", "name", "topic"))
    words = (event.type.removeprefix("m.").removeprefix("room."), next(filter(None, details), None))
    return {"kind": "system", "text": ": ".join(filter(None, words))}
