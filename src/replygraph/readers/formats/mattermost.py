"""Mattermost's bulk export: JSON Lines, in which each post holds the replies of its thread."""

import re
from collections.abc import Iterator
from typing import Any

from replygraph.readers import json_documents
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import to_struct
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Header

_POSTS = ("post", "direct_post")
_OTHER_LINES = ("version", "scheme", "role", "team", "channel", "user", "direct_channel", "emoji")
_MENTION = re.compile(r"(?<![\w.])@([a-z0-9._-]*[a-z0-9])", re.IGNORECASE)
_EVERYONE = ("all", "channel", "here")
_CARD_KEYS = ("pretext", "title", "text")


def _chat(team: str | None, channel: str | None, members: list[str] | None) -> str:
    """A direct chat has no team, and is named after its members."""
    return f"{team or ''}/{channel or ', '.join(sorted(members or ()))}"


def _text(message: str | None, cards: list[dict[str, Any]] | None) -> str | None:
    """Bots put their words in cards."""
    if not cards:
        return message
    parts = (card.get(key) for card in cards for key in _CARD_KEYS)
    return "\n".join(filter(None, (message, *parts)))


def _mentions(text: str) -> list[str]:
    names = map(str.lower, _MENTION.findall(text)) if "@" in text else ()
    return [name for name in names if name not in _EVERYONE]


_TABLE = FieldTable(
    "a Mattermost post",
    {
        "channel": Rule(_chat, "team", "channel", "channel_members"),
        "id": "create_at",
        "author": "props.override_username | user",  # a webhook posts under its owner's account
        "time": "create_at",
        "kind": Rule(lambda kind: "system" if kind.startswith("system_") else None, "type"),
        "text": Rule(_text, "message", "props.attachments"),
        "mentions": Rule(_mentions, "message"),
        "replies": "replies",
        "meta.attachments": "attachments.*.path",
        "meta.reactions": "reactions",
        "meta.edited": Rule(bool, "edit_at"),
    },
    ids_repeat=True,
)


def recognises(content: Content) -> bool:
    top = next(iter(content.json.records), {})
    kind = top.get("type")
    if kind in _POSTS:
        return isinstance(top.get(kind), dict) and "create_at" in top[kind]
    return kind in _OTHER_LINES and kind in top and top.keys() <= {"type", kind, "info"}


def read(content: Content) -> Iterator[Located]:
    return _TABLE.read(content, _posts(content), _channel)


def _posts(content: Content) -> Iterator[tuple[Header, Any]]:
    no_header: Header = {}
    is_reshaped = content.head[0].strip() == "{" or content.json.is_list  # as by jq
    for given in (json_documents.records if is_reshaped else json_documents.lines)(content):
        line = to_struct(given, dict, "a line of a Mattermost export")
        if (kind := line.get("type")) in _POSTS:
            yield no_header, line.get(kind)
        elif not isinstance(kind, str) or kind not in line:
            raise ValueError(f"not a line of a Mattermost export: {line!r:.60}")


def _channel(content: Content, _: Header, stated: str | None) -> str | None:
    team, _slash, name = (stated or "").partition("/")
    return content.context.channel(("mattermost", stated), name, team or "direct") if name else None
