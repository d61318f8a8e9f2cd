"""Skype and personal accounts of Microsoft Teams, whose export has all chats in messages.json."""

import html
import re
from collections.abc import Iterator
from typing import Any

from replygraph.messages import fill_in
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Cursor, Header, records_in_object
from replygraph.readers.markup import as_plain_text, outer_elements
from replygraph.readers.values import as_text

_HEADER = ("id", "displayName")
_EVENT_TYPES = ("Event/", "ThreadActivity/", "Control/", "Notice", "PopCard", "InviteFree")
# Skype quotes a message in one way and Teams in another.
_QUOTED_ID = re.compile(
    r"""<quote\b[^<>]*?\bmessageid=["'](\d+)"""
    r"""|<blockquote(?=[^<>]*?schema\.skype\.com/Reply)[^<>]*?\bitemid=["'](\d+)"""
)
_REPLY_QUOTE = re.compile(r"<quote\b|<blockquote[^<>]*?schema\.skype\.com/")
_MENTION = re.compile(r"""<at id=["']([^"'<>]*+)["']>""")
_FILE_NAME = re.compile(r'<OriginalName v="([^"<>]*+)"')


def _own(content: str) -> str:
    """The markup without what it quotes or forwards."""
    for name in ("quote", "blockquote") if "quote" in content else ():
        own, kept = [], 0
        for start, end in outer_elements(content, name):
            if _REPLY_QUOTE.match(content, start):
                own.append(content[kept:start])
                kept = end
        content = "".join([*own, content[kept:]])
    return content


def _text(content: str | None, kind: str | None) -> str | None:
    """The words around a file only say where to see it."""
    if not content or kind == "Text":
        return content
    if "<" not in content:
        return html.unescape(content)
    if content.startswith("<URIObject") and kind != "Poll":
        return None
    return as_plain_text(_MENTION.sub("@", _own(content)))


def _mentions(content: str) -> list[str]:
    found = _MENTION.findall(_own(content)) if "<at " in content else ()
    return [user for user in found if user != "*"]  # that is everyone


def _parent(content: str) -> str | None:
    found = _QUOTED_ID.search(content) if "quote" in content else None
    return found[1] or found[2] if found else None


_TABLE = FieldTable(
    "a Skype or Teams message",
    {
        "id": "id",
        "author": "displayName",
        "author_id": "from | properties.importedBy.RawValue",
        "time": "originalarrivaltime",
        "kind": Rule(lambda k: "system" if k.startswith(_EVENT_TYPES) else None, "messagetype"),
        "text": Rule(_text, "content", "messagetype"),
        "mentions": Rule(_mentions, "content"),
        "reply_to": Rule(_parent, "content"),
        "meta.attachments": Rule(_FILE_NAME.findall, "content"),
        "meta.edited": Rule(bool, "properties.edittime"),
        "meta.deleted": Rule(bool, "properties.deletetime"),
    },
)


def recognises(content: Content) -> bool:
    top = content.json.top
    if not isinstance(chats := top.get("conversations"), list):
        return False
    has_messages = any(isinstance(chat, dict) and "MessageList" in chat for chat in chats)
    return has_messages or (not chats and "exportDate" in top)


def read(content: Content) -> Iterator[Located]:
    """It is read whole: many messages lack their author's name, which another one has."""
    items = list(_TABLE.read(content, _records(content), _channel))
    names = {m.author_id: m.author for _, m in reversed(items) if m.author and m.author_id}
    for _, message in items:
        if not message.author and message.author_id:
            fill_in(message, "author", names.get(message.author_id, message.author_id))
    return iter(items)


def _records(content: Content) -> Iterator[tuple[Header, Any]]:
    cursor = Cursor(content)
    while cursor.peek():
        for name in cursor.names():
            if name != "conversations":
                cursor.skip()
                continue
            for _ in cursor.items():
                yield from records_in_object(content, cursor, "MessageList", _HEADER, _TABLE.schema)


def _channel(content: Content, header: Header, _: str | None) -> str:
    number = as_text(header.get("id") or content.source.channel)
    name = as_text(header.get("displayName") or number)
    return content.context.channel(("skype", number), name, number)
