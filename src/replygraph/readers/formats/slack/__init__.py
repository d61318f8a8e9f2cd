"""A Slack workspace export: a folder for each channel, with a file for each day."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.exports import Scalar, Shape, kept_of, unescape
from replygraph.readers.formats.slack.workspace import Profile, Workspace, workspace_of
from replygraph.readers.json_records import records
from replygraph.readers.roster import as_mentions
from replygraph.times import from_unix

_WRITTEN = (
    *(None, "", "thread_broadcast", "reply_broadcast", "me_message", "bot_message"),
    *("file_share", "file_comment", "file_mention", "document_mention", "slackbot_response"),
)
_CHANGES = ("message_changed", "message_deleted", "message_replied")  # the message has the result
_MARKUP = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_TABLE_KEYS = ("id", "author", "reply_to")
_OPENING = re.compile(rb'\s*\[\s*\{\s*"')
_STAMP = re.compile(rb'"ts": ?"\d{10}\.\d{6}"')
_KEPT = ("subtype", "edited", "reactions")


class _File(Struct):
    name: Scalar = None
    title: Scalar = None
    id: Scalar = None
    text: Scalar = None
    fallback: Scalar = None


class _Record(Struct, gc=False):
    ts: str | float
    thread_ts: str | float | None = None
    subtype: str | None = None
    text: str | None = None
    user: str | None = None
    username: str | None = None
    bot_id: str | None = None
    bot_profile: Profile | None = None
    user_profile: Profile | None = None
    comment: Any = None
    file: _File | None = None
    files: list[_File] | None = None
    attachments: list[_File] | None = None
    edited: Any = None
    reactions: Any = None


_SHAPE = Shape(_Record, "a Slack message")


def is_day_file(content: Content) -> bool:
    """A quick look at the bytes, as an export has thousands of small files."""
    start = content.start
    is_ours = content.source.day and _OPENING.match(start) and _STAMP.search(start)
    return bool(is_ours) and b'"reply_to"' not in start


def recognises(content: Content) -> bool:
    is_table = any(map(content.json.has, _TABLE_KEYS))
    return (
        not is_table
        and content.json.is_list
        and any(
            "ts" in record and (record.get("type") == "message" or content.source.day)
            for record in content.json.records
        )
    )


def read(content: Content) -> Iterator[Located]:
    workspace = workspace_of(content)
    channel = workspace.channel(content)
    # Guests are named only in their own posts, and may be mentioned before those.
    day = [(content.line, content.record, record) for record in records(content, _SHAPE)]
    for _, _, record in day:
        if record.user_profile and record.user and record.user not in workspace.names:
            workspace.learn(record.user, record.user_profile)
    for content.line, content.record, record in day:
        if record.subtype not in _CHANGES:
            yield content.record, _message(record, channel, workspace)


def _message(record: _Record, channel: str, workspace: Workspace) -> Message:
    user, text = record.user, record.text or _text_of_attachments(record)
    meta = kept_of(record, _KEPT) if record.subtype or record.edited or record.reactions else {}
    if record.subtype == "file_comment" and isinstance(record.comment, dict):
        user = user or str(record.comment.get("user") or "")
        text = str(record.comment.get("comment") or text)
    if files := record.files or (record.file and [record.file]):
        meta["attachments"] = [each.name or each.title or each.id for each in files]
    text, mentioned = _resolved(text, workspace, meta) if "<" in text else (text, [])
    text = unescape(text) if "&" in text else text
    author, identity = _author(record, user, workspace)
    is_written = record.subtype in _WRITTEN
    name = record.ts if type(record.ts) is str else _stamp(record.ts)
    return new_message(
        channel=channel,
        id=name,
        author=author,
        author_id=identity,
        time=from_unix(name),
        kind="message" if is_written else "system",
        text=f"/me {text}" if record.subtype == "me_message" else text,
        mentions=as_mentions(mentioned or workspace.roster.mentioned(text))
        if is_written and "@" in text
        else None,
        thread=_stamp(record.thread_ts) if record.thread_ts and is_written else None,
        meta=meta,
    )


def _text_of_attachments(record: _Record) -> str:
    """Where bots put their words."""
    texts = (each.text or each.fallback or each.title for each in record.attachments or ())
    return "\n".join(map(str, filter(None, texts)))


def _stamp(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.6f}"


def _author(
    record: _Record, user: str | None, workspace: Workspace
) -> tuple[str | None, str | None]:
    if user and (name := workspace.names.get(user)):
        return name, user
    bot = record.username or (record.bot_profile and record.bot_profile.name) or record.bot_id
    if user:
        return bot or ("Slackbot" if user == "USLACKBOT" else user), user
    # A bridge posts for many people under one bot's id.
    return bot, f"{record.bot_id}:{bot}" if record.bot_id and record.username else record.bot_id


def _resolved(text: str, workspace: Workspace, meta: dict[str, Any]) -> tuple[str, list[str]]:
    mentioned = []

    def replace(found: re.Match[str]) -> str:
        target, label = found.groups()
        sign, rest = target[0], target[1:]
        if sign == "@":
            mentioned.append(rest)
            return "@" + (workspace.names.get(rest) or label or rest).removeprefix("@")
        if sign == "#":
            return "#" + (label or workspace.channel_names.get(rest, rest))
        if sign == "!":
            is_call = rest in ("here", "channel", "everyone")
            return f"@{rest}" if is_call else label or "@" + rest.rpartition("^")[2]
        if label and not target.endswith(label):
            meta.setdefault("links", []).append(unescape(target))
        return str(label or target)

    return _MARKUP.sub(replace, text), mentioned
