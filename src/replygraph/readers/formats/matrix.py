"""Matrix events: Element's JSON export, and the answers of a server's API."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Struct, field

from replygraph.errors import logger
from replygraph.messages import Message, fill_in, new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.exports import Scalar, checked
from replygraph.readers.json_records import with_header
from replygraph.readers.roster import as_mentions
from replygraph.times import Time, normalise_time

_WRITTEN = ("m.room.message", "m.sticker")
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


def recognises(content: Content) -> bool:
    outline = content.json
    is_export = outline.key == "messages" and "room_name" in outline.top
    return (is_export and not outline.records) or outline.has("type", "sender", "origin_server_ts")


def read(content: Content) -> Iterator[Located]:
    """A room is read whole: a later event can edit a message, or name its author."""
    rooms: dict[str | None, list[_Found]] = {}
    header: dict[str, Any] = {}
    for header, record in with_header(content, ("room_name", "state")):  # noqa: B007
        found = _found(content, record)
        rooms.setdefault(found.event.room_id, []).append(found)
    state = header["state"] if isinstance(header.get("state"), list) else []
    before = [_found(content, record).event for record in state]
    for room, events in rooms.items():
        events.sort(key=lambda found: str(found.time))
        yield from _Room(content, room, header.get("room_name"), before, events).messages()
    unread = sum(f.event.type == "m.room.encrypted" for events in rooms.values() for f in events)
    if unread:
        logger.warning(
            "%s: %d events are encrypted, and are kept as system lines; "
            "export from a device that can read them",
            *(content.source.name, unread),
        )


def _found(content: Content, record: object) -> _Found:
    event = checked(record, _Event, "a Matrix event")
    time = normalise_time(event.origin_server_ts) if event.origin_server_ts else None
    is_written = event.type in _WRITTEN
    body = checked(event.content or {}, _Body, "a Matrix message") if is_written else None
    return _Found(content.line, event, time, body)


class _Room:
    def __init__(
        self,
        content: Content,
        room: str | None,
        name: object,
        before: Sequence[_Event],
        events: Sequence[_Found],
    ) -> None:
        self._events = events
        state = [*before, *(found.event for found in events)]
        names = [_stated(e, "name") for e in state if e.type == "m.room.name"]
        title = name if isinstance(name, str) and name else next(filter(None, names[::-1]), None)
        self._channel = content.context.channel(
            ("matrix", room or content.source.name),
            title or content.source.channel,
            room or "Matrix",
        )
        self._names: dict[str | None, str] = content.context.shared(("names", self._channel), dict)
        for event in state:
            if event.type == "m.room.member" and (shown := _stated(event, "displayname")):
                self._names[event.state_key or event.sender] = shown
        # Only its sender can edit a message. The last edit stands.
        self._edits = {
            (body.relation.event_id, event.sender): body.new_content
            for _, event, _, body in events
            if body and body.relation and body.relation.rel_type == "m.replace"
        }

    def messages(self) -> list[Located]:
        messages = [
            (found.line, self._message(found))
            for found in self._events
            if found.event.type not in ("m.reaction", "m.room.redaction")
            and not (
                found.body and found.body.relation and found.body.relation.rel_type == "m.replace"
            )
        ]
        roots = {message.thread for _, message in messages}
        for _, message in messages:
            if message.id in roots and message.kind == "message" and not message.thread:
                fill_in(message, "thread", message.id)
        return messages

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
        edited = self._edits.get((event.event_id, event.sender))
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
            "thread": relation.event_id if in_thread else None,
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
