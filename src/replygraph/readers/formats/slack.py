"""A Slack workspace export: a folder for each channel, with a file for each day.

Also slackdump's dumps and the API's answers, which have one file for a channel.
"""

import re
from collections.abc import Iterator
from typing import Any, TypeVar

from msgspec import Raw, Struct

from replygraph.messages import BOT, WEBHOOK, Message, new_message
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
from replygraph.readers.formats.slack_blocks import text_of_attachment, text_of_blocks
from replygraph.readers.json_documents import Header, records, with_header
from replygraph.readers.values import parse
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
# The message itself has the result of a change.
_DROPPED = ("message_changed", "message_deleted", "message_replied")
_DUMP_HEADER = ("channel_id", "name")

_MARKUP = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_TABLE_KEYS = ("id", "author", "reply_to")  # with one of these, a list is no export of Slack's
_DAY_OPENING = re.compile(rb'\s*\[\s*\{\s*"')
_TS_FIELD = re.compile(rb'"ts": ?"\d{10}\.\d{6}"')
_NO_PREVIEW = "This content can't be displayed."
_META_FIELDS = ("subtype", "edited", "reactions")


class _Profile(Struct, gc=False):
    display_name: str | None = None
    real_name: str | None = None
    name: str | None = None


class User(Struct):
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
    attachments: list[dict[str, Any]] | None = None
    blocks: Any = None
    slackdump_thread_replies: "list[_Record] | None" = None
    edited: Any = None
    reactions: Any = None


class _LazyRecord(_Record, gc=False):
    blocks: Raw = Raw()  # a person's only repeat the text


SCHEMA = Schema(_Record, "a Slack message", _LazyRecord)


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
    export = str(source.place).rsplit("/", 2)[0] if source.day else source.place.parent
    workspace = content.context.shared(("slack", export), lambda: _workspace(content))
    found = []
    for header, root in with_header(content, () if source.day else _DUMP_HEADER, schema=SCHEMA):
        for record in _with_replies(root) if root.slackdump_thread_replies else (root,):
            found.append((content.line, content.record, header, record))
            # Guests are named only in their own posts, and may be mentioned before those.
            if record.user_profile and record.user and record.user not in workspace.names:
                workspace.add_user(record.user, record.user_profile)
    channel, last_header = "", None
    for content.line, content.record, header, record in found:
        if header is not last_header:
            channel, last_header = workspace.channel(content, header), header
        if message := to_message(record, channel, workspace):
            yield content.record, message


def _with_replies(root: _Record) -> Iterator[_Record]:
    """slackdump puts a thread inside its root, at times with a copy of the root."""
    root.thread_ts = root.thread_ts or root.ts
    yield root
    for reply in root.slackdump_thread_replies or ():
        if reply.ts != root.ts:
            reply.thread_ts = reply.thread_ts or root.thread_ts
            yield reply


def _workspace(content: Content) -> "Workspace":
    """From the lists that lie above a day's file, or beside a dump."""
    workspace = Workspace()
    is_dump = not content.source.day and "channel_id" in content.json.top
    user_lists = _USER_LISTS if content.source.day else ("users.json",) * is_dump
    for user in _listed(content, user_lists, User, "a Slack user"):
        workspace.add_listed(user)
        workspace.team = workspace.team or user.team_id
    channel_lists = _CHANNEL_LISTS if content.source.day else ("channels.json",) * is_dump
    for channel in _listed(content, channel_lists, _Channel, "a Slack channel"):
        people = ", ".join(workspace.names.get(user, user) for user in channel.members or ())
        workspace.channel_names[channel.id] = channel.name or people or channel.id
        workspace.channel_ids[channel.name or channel.id] = channel.id
    return workspace


class Workspace:
    """What is known of a workspace's users and channels."""

    def __init__(self) -> None:
        self.names: dict[str, str] = {}
        self.channel_names: dict[str, str] = {}
        self.channel_ids: dict[str, str] = {}
        self.roster = Roster()
        self.team: str | None = None

    def add_user(self, user: str, profile: _Profile) -> None:
        """Note a user's names, unless they are known already."""
        names = profile.display_name, profile.real_name, profile.name
        if user not in self.names and any(names):
            self.names[user] = next(filter(None, names))
            self.roster.add(user, *names)

    def add_listed(self, user: User) -> None:
        own = user.profile or _Profile()
        self.add_user(
            user.id, _Profile(own.display_name, own.real_name or user.real_name, user.name)
        )

    def channel(self, content: Content, header: Header) -> str:
        """A folder is named after its channel, or for direct messages after their id."""
        source, context = content.source, content.context
        if stated := header.get("channel_id"):
            name = str(header.get("name") or self.channel_names.get(str(stated), stated))
            return context.channel(("slack", self.team, str(stated)), name, stated, str(stated))
        export, folder = ("", "", *source.place.parts[1:-1])[-2:]
        export = export.removesuffix(".zip")
        if known := source.day and self.channel_ids.get(folder):
            return context.channel(
                ("slack", self.team, known), self.channel_names[known], export, known
            )
        if source.day and self.team:
            return context.channel(("slack", self.team, folder), folder, export)
        name = source.channel if source.id_prefix or not source.day else folder or "default"
        return context.channel(name, name, "Slack")


def _listed(day: Content, paths: tuple[str, ...], struct: type[Item], what: str) -> Iterator[Item]:
    """The records of those of the lists at `paths` that the export has."""
    for source in filter(None, map(day.source.beside, paths)):
        content = Content(source, day.context)
        with content.placing_errors():
            yield from (to_struct(record, struct, what) for record in records(content))


def to_message(record: _Record, channel: str, workspace: Workspace) -> Message | None:
    """For one record, as `SCHEMA.check` gives it. None if it only tells of a change."""
    if record.subtype in _DROPPED:
        return None
    user, text = record.user, record.text or ""
    meta = (
        filled_attributes(record, _META_FIELDS)
        if record.subtype or record.edited or record.reactions
        else {}
    )
    if not text or record.bot_id or record.attachments:
        text = _whole_text(record, meta)
        if record.bot_id and (record.bot_profile or not user):  # not what a person sent by an app
            meta |= {BOT: True, WEBHOOK: True} if record.username else {BOT: True}
    if record.subtype == "file_comment" and isinstance(record.comment, dict):
        user = user or str(record.comment.get("user") or "")
        text = str(record.comment.get("comment") or text)
    if files := record.files or (record.file and [record.file]):
        meta["attachments"] = [each.name or each.title or each.id for each in files]
    text, mentioned = _resolve_markup(text, workspace, meta) if "<" in text else (text, [])
    text = unescape(text) if "&" in text else text
    author, identity = workspace.names.get(user or ""), user
    if not author:
        author, identity = _unlisted_author(record, user)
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


def _whole_text(record: _Record, meta: dict[str, Any]) -> str:
    """With the blocks and attachments in which bots speak. What is forwarded goes to `meta`."""
    text, blocks = record.text or "", record.blocks
    is_bot = bool(record.bot_id) or record.subtype == "bot_message"
    if is_bot or not text:
        if type(blocks) is Raw:
            blocks = parse(bytes(blocks).decode()) if len(blocks) else None
        if text and isinstance(blocks, list):  # there, rich text repeats the text
            blocks = [b for b in blocks if isinstance(b, dict) and b.get("type") != "rich_text"]
        if words := text_of_blocks(blocks):  # the text is then only what a notification shows
            text = words if text in words or text == _NO_PREVIEW else f"{text}\n{words}"
    parts, quotes = [text], []
    for card in record.attachments or ():
        if card.get("is_share") or card.get("is_msg_unfurl"):
            quotes.append(unescape(text_of_attachment(card)))
            meta |= {"forwarded": True} if card.get("is_share") else {}
        elif not text or (is_bot and not card.get("from_url")):  # not the preview of a link
            parts.append(words if (words := text_of_attachment(card)) != text else "")
    if any(quotes):
        meta["quote"] = "\n".join(quotes)
    return "\n".join(filter(None, parts))


def _stamp(value: str | float) -> str:
    return value if isinstance(value, str) else f"{value:.6f}"


def _unlisted_author(record: _Record, user: str | None) -> tuple[str | None, str | None]:
    """The name and the id of a bot, or of a user whom the export does not name."""
    bot = record.username or (record.bot_profile and record.bot_profile.name) or record.bot_id
    if user:
        return bot or ("Slackbot" if user == "USLACKBOT" else user), user
    # A bridge posts for many people under one bot's id.
    return bot, f"{record.bot_id}:{bot}" if record.bot_id and record.username else record.bot_id


def _resolve_markup(text: str, workspace: Workspace, meta: dict[str, Any]) -> tuple[str, list[str]]:
    """The text without its <...> markup, and whom that mentions. Links go to `meta`."""
    mentioned = []
    parts = _MARKUP.split(text)  # the text between, a target, its label, and so on
    for at in range(1, len(parts), 3):
        target, label = parts[at], parts[at + 1]
        sign, rest = target[0], target[1:]
        if sign == "@":
            mentioned.append(rest)
            label = "@" + (workspace.names.get(rest) or label or rest).removeprefix("@")
        elif sign == "#":
            label = "#" + (label or workspace.channel_names.get(rest, rest))
        elif sign == "!":
            is_call = rest in ("here", "channel", "everyone")
            label = f"@{rest}" if is_call else label or "@" + rest.rpartition("^")[2]
        elif label and not target.endswith(label):
            meta.setdefault("links", []).append(unescape(target))
        parts[at], parts[at + 1] = label or target, ""
    return "".join(parts), mentioned
