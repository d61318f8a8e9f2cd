"""A Slack workspace export: a folder for each channel, with a file for each day."""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Struct

from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import (
    Roster,
    Scalar,
    Schema,
    as_mentions,
    filled_attributes,
    to_struct,
    unescape,
)
from replygraph.readers.json_documents import records
from replygraph.times import from_unix

Item = TypeVar("Item")

# An Enterprise export has its workspaces in teams/NAME/, and its users at the top.
_USER_LISTS = ("../users.json", "../org_users.json", "../../../org_users.json")
_CHANNEL_LISTS = ("../channels.json", "../groups.json", "../mpims.json", "../dms.json")

# Subtypes of message. Any other is an event, such as a join.
_WRITTEN_SUBTYPES = (
    None, "", "thread_broadcast", "reply_broadcast", "me_message", "bot_message",
    "file_share", "file_comment", "file_mention", "document_mention", "slackbot_response",
)  # fmt: skip
_CHANGES = ("message_changed", "message_deleted", "message_replied")  # the message has the result

_MARKUP = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_TABLE_KEYS = ("id", "author", "reply_to")  # with one of these, a list is no export of Slack's
_DAY_OPENING = re.compile(rb'\s*\[\s*\{\s*"')
_TS_FIELD = re.compile(rb'"ts": ?"\d{10}\.\d{6}"')
_META_FIELDS = ("subtype", "edited", "reactions")


class _Profile(Struct, gc=False):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None


class _User(Struct):
    id: str
    name: str | None = None
    real_name: str | None = None
    team_id: str | None = None
    profile: _Profile | None = None


class _Channel(Struct):
    id: str
    name: str | None = None
    members: list[str] | None = None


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
    bot_profile: _Profile | None = None
    user_profile: _Profile | None = None
    comment: Any = None
    file: _File | None = None
    files: list[_File] | None = None
    attachments: list[_File] | None = None
    edited: Any = None
    reactions: Any = None


_SCHEMA = Schema(_Record, "a Slack message")


def is_day_file(content: Content) -> bool:
    """A quick look at the bytes, as an export has thousands of small files."""
    start = content.start
    is_ours = content.source.day and _DAY_OPENING.match(start) and _TS_FIELD.search(start)
    return bool(is_ours) and b'"reply_to"' not in start


def recognises(content: Content) -> bool:
    outline = content.json
    if not outline.is_list or any(map(outline.has, _TABLE_KEYS)):
        return False
    return any(
        "ts" in record and (record.get("type") == "message" or content.source.day)
        for record in outline.records
    )


def read(content: Content) -> Iterator[Located]:
    source = content.source
    export = str(source.place).rsplit("/", 2)[0] if source.day else source
    workspace = content.context.shared(("slack", export), lambda: _Workspace(content))
    channel = workspace.channel(content)
    # Guests are named only in their own posts, and may be mentioned before those.
    day = [(content.line, content.record, record) for record in records(content, _SCHEMA)]
    for _, _, record in day:
        if record.user_profile and record.user and record.user not in workspace.names:
            workspace.add_user(record.user, record.user_profile)
    for content.line, content.record, record in day:
        if record.subtype not in _CHANGES:
            yield content.record, _message(record, channel, workspace)


class _Workspace:
    """The users and channels of an export, from the lists that lie above a day's file."""

    def __init__(self, content: Content) -> None:
        self.names: dict[str, str] = {}
        self.channel_names: dict[str, str] = {}
        self.roster = Roster()
        self._team: str | None = None
        self._ids: dict[str, str] = {}
        for user in _listed(content, _USER_LISTS, _User, "a Slack user"):
            own = user.profile or _Profile()
            self.add_user(
                user.id, _Profile(own.display_name, own.real_name or user.real_name, user.name)
            )
            self._team = self._team or user.team_id
        for channel in _listed(content, _CHANNEL_LISTS, _Channel, "a Slack channel"):
            people = ", ".join(self.names.get(user, user) for user in channel.members or ())
            self.channel_names[channel.id] = channel.name or people or channel.id
            self._ids[channel.name or channel.id] = channel.id

    def add_user(self, user: str, profile: _Profile) -> None:
        """Note a user's names, unless they are known already."""
        names = profile.display_name, profile.real_name, profile.name
        if user not in self.names and any(names):
            self.names[user] = next(filter(None, names))
            self.roster.add(user, *names)

    def channel(self, content: Content) -> str:
        """A folder is named after its channel, or for direct messages after their id."""
        source, context = content.source, content.context
        export, folder = ("", "", *source.place.parts[1:-1])[-2:]
        export = export.removesuffix(".zip")
        if known := source.day and self._ids.get(folder):
            return context.channel(("slack", self._team, known), self.channel_names[known], export)
        if source.day and self._team:
            return context.channel(("slack", self._team, folder), folder, export)
        name = source.channel if source.id_prefix or not source.day else folder or "default"
        return context.channel(name, name, "Slack")


def _listed(day: Content, paths: tuple[str, ...], struct: type[Item], what: str) -> Iterator[Item]:
    """The records of those of the lists at `paths` that the export has."""
    for source in filter(None, map(day.source.beside, paths if day.source.day else ())):
        content = Content(source, day.context)
        with content.placing_errors():
            yield from (to_struct(record, struct, what) for record in records(content))


def _message(record: _Record, channel: str, workspace: _Workspace) -> Message:
    user, text = record.user, record.text or _text_of_attachments(record)
    meta = (
        filled_attributes(record, _META_FIELDS)
        if record.subtype or record.edited or record.reactions
        else {}
    )
    if record.subtype == "file_comment" and isinstance(record.comment, dict):
        user = user or str(record.comment.get("user") or "")
        text = str(record.comment.get("comment") or text)
    if files := record.files or (record.file and [record.file]):
        meta["attachments"] = [each.name or each.title or each.id for each in files]
    text, mentioned = _resolve_markup(text, workspace, meta) if "<" in text else (text, [])
    text = unescape(text) if "&" in text else text
    author, identity = _author(record, user, workspace)
    is_written = record.subtype in _WRITTEN_SUBTYPES
    mentions = None
    if is_written and "@" in text:
        mentions = as_mentions(mentioned or workspace.roster.mentioned(text))
    name = record.ts if type(record.ts) is str else _stamp(record.ts)
    return new_message(
        channel=channel,
        id=name,
        author=author,
        author_id=identity,
        time=from_unix(name),
        kind="message" if is_written else "system",
        text=f"/me {text}" if record.subtype == "me_message" else text,
        mentions=mentions,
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
    record: _Record, user: str | None, workspace: _Workspace
) -> tuple[str | None, str | None]:
    """The author's name and id."""
    if user and (name := workspace.names.get(user)):
        return name, user
    bot = record.username or (record.bot_profile and record.bot_profile.name) or record.bot_id
    if user:
        return bot or ("Slackbot" if user == "USLACKBOT" else user), user
    # A bridge posts for many people under one bot's id.
    return bot, f"{record.bot_id}:{bot}" if record.bot_id and record.username else record.bot_id


def _resolve_markup(
    text: str, workspace: _Workspace, meta: dict[str, Any]
) -> tuple[str, list[str]]:
    """The text without its <...> markup, and whom that mentions. Links go to `meta`."""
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
