"""Matrix events: Element's JSON export, and the answers of a server's API."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import unquote

from msgspec import Struct, field

from replygraph.errors import logger
from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Scalar, as_mentions, to_struct
from replygraph.readers.json_documents import with_header
from replygraph.times import Time, normalise_time, to_seconds

_POLLS = ("m.poll.start", "org.matrix.msc3381.poll.start")
WRITTEN = ("m.room.message", "m.sticker", *_POLLS)
_ENCRYPTED = "m.room.encrypted"
REDACTION = "m.room.redaction"
_DROPPED = ("m.reaction", REDACTION, "m.poll.response", "org.matrix.msc3381.poll.response")
_TEXT_KEYS = ("body", "org.matrix.msc1767.text", "m.text", "org.matrix.msc1767.message")
_MEDIA = ("m.image", "m.file", "m.audio", "m.video")
# The quote of its parent with which an older reply begins.
_FALLBACK = re.compile(r"\A> (?:\* )?<@[^\n]*(?:\n>[^\n]*)*+\n*")
_PILL = re.compile(r"""matrix\.to/#/((?:@|%40)[^"'/?\s<>]+)""")  # a mention in HTML


class _Pointer(Struct):
    event_id: str | None = None


class _Relation(_Pointer):
    rel_type: str | None = None
    is_falling_back: bool | None = None
    in_reply_to: _Pointer | None = field(default=None, name="m.in_reply_to")


class _Mentions(Struct):
    user_ids: list[str] | None = None


class _File(Struct):
    url: str | None = None


class _Body(Struct):
    msgtype: str | None = None
    body: str | None = None
    formatted_body: str | None = None
    url: str | None = None
    file: _File | None = None  # in an encrypted room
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
    redacts: str | None = None
    unsigned: dict[str, Any] | None = None


class Entry(NamedTuple):
    """An event, parsed. It has a `body` if it is a message that can be read."""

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
    pages: dict[str | None, list[Entry]] = {}
    header: dict[str, Any] = {}
    room = None
    for header, record in with_header(content, ("room_name", "state")):  # noqa: B007
        entry = parse_event(record, content.line)
        room = entry.event.room_id or room
        pages.setdefault(room, []).append(entry)
        if entry.event.unsigned and (edit := bundled_edit(entry)):
            pages[room].append(edit)
    state = header["state"] if isinstance(header.get("state"), list) else []
    before = [parse_event(record, content.line) for record in state]
    for room, events in pages.items():
        events.sort(key=Entry.order)
        channel = _channel(content, room, header.get("room_name"), [*before, *events])
        known = content.context.shared(("matrix", channel), partial(Room, channel))
        yield from known.messages(before, events)
    entries = (entry for events in pages.values() for entry in events)
    if unread := sum(e.event.type in (*WRITTEN, _ENCRYPTED) and not e.body for e in entries):
        logger.warning(
            "%s: %d events are encrypted or malformed, and are kept as system lines",
            content.source.name,
            unread,
        )


def parse_event(record: object, line: int = 0) -> Entry:
    """Raises ValueError."""
    event = to_struct(record, _Event, "a Matrix event")
    time = normalise_time(event.origin_server_ts) if event.origin_server_ts else None
    body = None
    if event.type in WRITTEN:
        with suppress(ValueError):  # servers pass on whatever a member sends
            given = event.content or {}
            given = _poll_as_text(given) if event.type in _POLLS else given
            body = to_struct(given, _Body, "a Matrix message")
    return Entry(line, event, time, body)


def bundled_edit(entry: Entry) -> Entry | None:
    """A server sends a message's latest edit along with it."""
    match entry.event.unsigned:
        case {"m.relations": {"m.replace": {"content": dict()} as edit}}:
            found = parse_event({"type": entry.event.type, **edit}, entry.line)
            return found if found.is_edit else None
    return None


def _poll_as_text(content: Mapping[str, Any]) -> dict[str, Any]:
    """The content with a `body`: the poll's own text, or else its question and answers."""
    lines = [_text_of(content)]
    for key in ("m.poll", *_POLLS):
        match content.get(key):
            case {"question": question, **poll} if not any(lines):
                answers = poll.get("answers")
                parts = [question, *answers] if isinstance(answers, list) else [question]
                lines = list(map(_text_of, parts))
    result = {**content, "body": "\n".join(filter(None, lines))}
    if isinstance(edited := content.get("m.new_content"), dict):
        result["m.new_content"] = _poll_as_text(edited)
    return result


def _text_of(part: object) -> str:
    for value in map(part.get, _TEXT_KEYS) if isinstance(part, dict) else ():
        match value:
            case str(text) | [{"body": str(text)}, *_]:
                return text
    return ""


def _channel(content: Content, room: str | None, name: object, events: Sequence[Entry]) -> str:
    """The room's channel, by the `name` in the header, or else the last that an event gave it."""
    names = [stated(e.event, "name") for e in events if e.event.type == "m.room.name"]
    title = name if isinstance(name, str) and name else next(filter(None, names[::-1]), None)
    chat = "matrix", room or content.source.name
    return content.context.channel(chat, title or content.source.channel, room or "Matrix", room)


class Room:
    """What is known of a room so far. Its pages may come in several files and in any order."""

    def __init__(self, channel: str, names: Mapping[str, str] | None = None) -> None:
        self._channel = channel
        self._posts: dict[str | None, Entry] = {}
        self._names: dict[str | None, str] = dict((names or {}).items())
        self._named_at: dict[str | None, float] = {}
        self._edits: dict[tuple[str | None, str | None], list[Entry]] = {}
        self._redacted: set[str | None] = set()
        self._edited_by: dict[str | None, str | None] = {}
        self._roots: set[str | None] = set()

    def messages(self, before: Sequence[Entry], page: Sequence[Entry]) -> Iterator[Located]:
        """Those of this page, and once more those of earlier pages that it changes."""
        renamed = {user for entry in (*before, *page) if (user := self._note_name(entry))}
        changed = {target for entry in page if (target := self._note_relation(entry))}
        changed |= {target for entry in page if (target := self._note_redaction(entry))}
        if renamed:
            changed |= {key for key, e in self._posts.items() if key and e.event.sender in renamed}
        own = [e for e in page if e.event.type not in _DROPPED and not e.is_edit]
        if self._edited_by:  # a redacted edit no longer shows that it was one
            own = [entry for entry in own if entry.event.event_id not in self._edited_by]
        again = [self._posts[key] for key in sorted(changed & self._posts.keys())]
        self._posts |= {entry.event.event_id: entry for entry in own}
        for entry in (*again, *own):
            yield entry.line, self._message(entry)

    def _note_name(self, entry: Entry) -> str | None:
        """The user, if this gives them another name."""
        event = entry.event
        user, name = event.state_key or event.sender, stated(event, "displayname")
        if event.type != "m.room.member" or not name or entry.order() < self._named_at.get(user, 0):
            return None
        is_new = self._names.get(user) != name
        self._names[user], self._named_at[user] = name, entry.order()
        return user if is_new else None

    def _note_relation(self, entry: Entry) -> str | None:
        """The message that this edits, or makes the root of a thread."""
        relation = (entry.body and entry.body.relation) or _Relation()
        if entry.is_edit:  # only its sender can edit a message, and the last edit stands
            key = relation.event_id, entry.event.sender
            self._edits.setdefault(key, []).append(entry)
            self._edited_by[entry.event.event_id] = relation.event_id
        elif relation.rel_type == "m.thread":
            self._roots.add(relation.event_id)
        else:
            return None
        return relation.event_id

    def _note_redaction(self, entry: Entry) -> str | None:
        """The message that this deletes, or of which it deletes an edit."""
        event = entry.event
        if event.type == REDACTION:
            target = event.redacts or stated(event, "redacts")
        elif (entry.body and not event.content) or "redacted_because" in (event.unsigned or ()):
            target = event.event_id
        else:
            return None
        if target:
            self._redacted.add(target)
        return self._edited_by.get(target, target)

    def _message(self, entry: Entry) -> Message:
        _, event, time, body = entry
        if event.event_id in self._redacted:  # as the server would give it
            event, body = _Event(event.type, event.event_id, event.sender), body and _Body()
        return new_message(
            channel=self._channel,
            id=event.event_id,
            author=self._names.get(event.sender, event.sender),
            author_id=event.sender,
            time=time,
            **(self._message_fields(event, body) if body else _system_fields(event)),
        )

    def _message_fields(self, event: _Event, body: _Body) -> dict[str, Any]:
        """The fields of a message that someone wrote, as it stands after its last edit."""
        relation = body.relation or _Relation()
        in_thread = relation.rel_type == "m.thread"
        parent = relation.in_reply_to and relation.in_reply_to.event_id
        is_filler = in_thread and relation.is_falling_back
        parent = self._edited_by.get(parent, parent) if parent else None
        edit = self._last_edit(event) if self._edits and event.content else None
        edited = edit.body.new_content if edit and edit.body else None
        root = event.event_id if event.event_id in self._roots else None
        final = edited or body
        text = "" if final.msgtype == "m.bad.encrypted" else final.body or ""
        text = _FALLBACK.sub("", text) if parent else text
        meta: dict[str, Any] = {"edited": True} if edited else {}
        if final.msgtype in _MEDIA or event.type == "m.sticker":
            meta["attachments"] = [final.url or (final.file and final.file.url) or text]
        if not event.content:
            meta["redacted"] = True
        return {
            "text": f"/me {text}" if final.msgtype == "m.emote" else text,
            "mentions": self._mentions(final, text, is_reply=bool(parent)),
            "reply_to": (parent,) if parent and not is_filler else None,
            "thread": relation.event_id if in_thread else root,
            "meta": meta,
        }

    def _last_edit(self, event: _Event) -> Entry | None:
        edits = reversed(self._edits.get((event.event_id, event.sender), ()))
        standing = (edit for edit in edits if edit.event.event_id not in self._redacted)
        valid = (edit for edit in standing if edit.body and edit.body.new_content)
        return max(valid, key=Entry.order, default=None)

    def _mentions(self, body: _Body, text: str, *, is_reply: bool) -> tuple[str, ...] | None:
        """Clients add the parent's author to a reply's list, so there the text must bear it out."""
        if not (body.formatted_body or body.mentions):
            return None
        pills = _PILL.findall((body.formatted_body or "").rpartition("</mx-reply>")[2])
        listed = (body.mentions and body.mentions.user_ids) or []
        if is_reply:
            listed = [user for user in listed[:100] if self._is_named(user, text)]
        return as_mentions([*map(unquote, pills), *listed])

    def _is_named(self, user: str, text: str) -> bool:
        names = (user.partition(":")[0], self._names.get(user, user))
        return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) for name in names)


def stated(event: _Event, key: str) -> str | None:
    value = (event.content or {}).get(key)
    return value if isinstance(value, str) else None


def _system_fields(event: _Event) -> dict[str, Any]:
    """The fields of a system line, such as `member: join`."""
    details = (stated(event, key) for key in ("membership", "name", "topic"))
    words = (event.type.removeprefix("m.").removeprefix("room."), next(filter(None, details), None))
    return {"kind": "system", "text": ": ".join(filter(None, words))}
