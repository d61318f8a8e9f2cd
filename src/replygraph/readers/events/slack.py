"""Slack's Events API: an event alone, in its callback, or in Socket Mode's envelope."""

import re
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from replygraph.messages import Message
from replygraph.readers.columns import text_column
from replygraph.readers.events.changes import Change, Deleted, Directory, Edit, Ignored
from replygraph.readers.exports import to_struct
from replygraph.readers.formats import slack

_STAMP = re.compile(r"\d{10}\.\d{6}")
_MENTION = re.compile(r"<@([^<>|\s]+)")
_OWN_KEYS = ("id", "author", "reply_to", "thread", "time")


class _Change(Struct):
    """What an event has besides the fields of a message."""

    channel: str
    subtype: str | None = None
    ts: str | float | None = None
    deleted_ts: str | None = None
    message: dict[str, Any] | None = None


class _UserChange(Struct):
    user: slack.User


def recognises(record: Mapping[str, Any]) -> bool:
    kind = record.get("type")
    if not isinstance(kind, str) or any(key in record for key in _OWN_KEYS):
        return False
    if "event_ts" in record or "envelope_id" in record:
        return True
    if kind == "message":
        return "channel" in record and bool(_STAMP.fullmatch(str(record.get("ts"))))
    return text_column(record.keys(), None) is None


def read(record: Mapping[str, Any], directory: Directory) -> Change:
    for wrapper, key in (("events_api", "payload"), ("event_callback", "event")):
        if record["type"] == wrapper:
            inner = record.get(key)
            if not isinstance(inner, Mapping) or not isinstance(inner.get("type"), str):
                raise ValueError(f"not a Slack event: it needs an object with a type in '{key}'")
            record = inner
    kind = record["type"]
    if kind in ("team_join", "user_change"):
        workspace = slack.Workspace()
        workspace.add_listed(to_struct(record, _UserChange, "a Slack event").user)
        for user, name in workspace.names.items():
            directory.learn("name", user, value=name)
    if kind == "channel_deleted":
        channel = to_struct(record, _Change, "a Slack event").channel
        if ids := tuple(directory.held(channel)):
            return Deleted(channel=channel, ids=ids)
    return _message_event(record, directory) if kind == "message" else Ignored(kind)


def _message_event(record: Mapping[str, Any], directory: Directory) -> Change:
    event = to_struct(record, _Change, "a Slack message")
    if event.subtype == "message_deleted":
        if not event.deleted_ts:
            raise ValueError("not a Slack deletion: it lacks deleted_ts")
        return Deleted(channel=event.channel, ids=(event.deleted_ts,))
    if event.subtype != "message_changed":
        return _message(record, event.channel, directory) or Ignored(str(event.subtype))
    message = event.message and _message(event.message, event.channel, directory)
    if not message:
        raise ValueError("not a Slack edit: it lacks its message")
    if message.meta.get("subtype") == "tombstone":  # what is left of a thread's deleted root
        return Deleted(channel=event.channel, ids=(str(message.id),))
    return Edit(message, (float(str(event.ts)),) if _STAMP.fullmatch(str(event.ts)) else ())


def _message(given: Mapping[str, Any], channel: str, directory: Directory) -> Message | None:
    record, workspace = slack.SCHEMA.check(given), slack.Workspace()
    if record.user and record.user_profile:
        workspace.add_user(record.user, record.user_profile)
        if name := workspace.names.get(record.user):
            directory.learn("name", record.user, value=name)
    for user in (record.user, *_MENTION.findall(record.text or "")):
        if user and (name := directory.get("name", user)):
            workspace.names[user] = name
    return slack.to_message(record, channel, workspace)
