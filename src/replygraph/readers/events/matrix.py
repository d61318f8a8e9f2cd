"""Matrix's room events, as an application service gets them, or a client with `room_id` added."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from replygraph.messages import Message, has_inferred_link
from replygraph.readers.events.changes import Change, Deleted, Directory, Edit, Ignored
from replygraph.readers.formats import matrix

_MEMBER = "m.room.member"


def recognises(record: Mapping[str, Any]) -> bool:
    kind = record.get("type")
    if not isinstance(kind, str) or "text" in record:
        return False
    is_sent = "sender" in record and ("origin_server_ts" in record or "event_id" in record)
    return is_sent or kind.startswith("m.")


def read(record: Mapping[str, Any], directory: Directory) -> Change:
    entry = matrix.parse_event(record)
    event = entry.event
    if event.type not in (*matrix.WRITTEN, matrix.REDACTION, _MEMBER):
        return Ignored(event.type)
    room, name, sender = event.room_id, event.event_id, event.sender
    if not (room and name and sender):
        lacking = "room_id" if not room else "sender" if name else "event_id"
        raise ValueError(f"not a Matrix room's event: it lacks {lacking}")
    if event.type in matrix.WRITTEN and not entry.body:
        raise ValueError("not a Matrix message: its content is malformed")
    if event.type == matrix.REDACTION:
        if not (target := event.redacts or matrix.stated(event, "redacts")):
            raise ValueError("not a Matrix redaction: it lacks redacts")
        return _redaction(room, target, directory)
    if entry.is_edit:
        return _edit(record, entry, directory)
    if event.type == _MEMBER and (shown := matrix.stated(event, "displayname")):
        directory.learn("name", event.state_key or sender, value=shown)
    if directory.get("edit of", name):  # a redacted edit no longer shows that it was one
        return _redaction(room, name, directory)
    message = _message(entry, directory)
    if message.meta.get("redacted") and name in directory.held(room):
        return Deleted(channel=room, ids=(name,))
    if message.reply_to and (original := directory.get("edit of", message.reply_to[0])):
        return replace(message, reply_to=(original,))
    return message


def _message(entry: matrix.Entry, directory: Directory) -> Message:
    mentions = entry.body and entry.body.mentions
    people = [str(entry.event.sender), *((mentions and mentions.user_ids) or ())]
    names = {user: name for user in people if (name := directory.get("name", user))}
    page = [entry, *filter(None, [matrix.bundled_edit(entry)])]
    ((_, message),) = matrix.Room(str(entry.event.room_id), names).messages([], page)
    return message


def _edit(record: Mapping[str, Any], entry: matrix.Entry, directory: Directory) -> Edit:
    """The new content is read as if it were the first, which the stream no longer has."""
    event, body = entry.event, entry.body
    target = body.relation.event_id if body and body.relation else None
    if not (target and body and body.new_content and event.content):
        raise ValueError("not a Matrix edit: it lacks m.new_content, or the id of its message")
    old = directory.held(str(event.room_id)).get(target)
    if old and old.author_id not in (None, event.sender):
        raise ValueError(f"message {target!r} is not by {event.sender}, who cannot edit it")
    parent = old.reply_to[0] if old and old.reply_to and not has_inferred_link(old) else None
    relation = {"m.relates_to": {"m.in_reply_to": {"event_id": parent}}}
    content = event.content["m.new_content"] | relation
    anew = matrix.parse_event({**record, "event_id": target, "content": content, "unsigned": None})
    message = _message(anew, directory)
    if directory.get("edit of", str(event.event_id)) is None:
        directory.learn("edit of", str(event.event_id), value=target)
        directory.learn("edit time", str(event.event_id), value=str(entry.order()))
    return Edit(replace(message, meta={**message.meta, "edited": True}), (entry.order(),))


def _redaction(room: str, target: str, directory: Directory) -> Deleted | Edit:
    """To redact the latest edit leaves no text, since the one before it is gone too."""
    if (original := directory.get("edit of", target)) is None:
        return Deleted(channel=room, ids=(target,))
    empty = Message(channel=room, id=original, text="", meta={"edited": True})
    # Just after that edit, so that it does nothing if it comes again, and a later one stands.
    return Edit(empty, (float(directory.get("edit time", target) or 0), 1))
