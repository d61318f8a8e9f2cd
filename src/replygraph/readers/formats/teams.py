"""Microsoft Teams: messages from Microsoft Graph, by its API or its PowerShell module."""

import re
from collections.abc import Iterator
from typing import Any

from replygraph.messages import fill_in
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import with_header
from replygraph.readers.markup import as_plain_text, hidden_links
from replygraph.readers.values import parse

# Unless it is asked otherwise, the API calls most events an unknownFutureValue.
_EVENT_TYPES = ("systemeventmessage", "unknownfuturevalue", "chatevent", "typing")
_CONTROLS = ("actions", "buttons", "msteams")  # the parts of a card that say nothing
_START_OF_KEY = re.compile(r"\b[a-z]")
_POWERSHELL_DATE = re.compile(r"/Date\((\d+)[+\d-]*\)/")
# Each word of a name is a mention of its own.
_MENTION = re.compile(r"(</at>(?:&nbsp;|\s))?<at\b[^<>]*+>")


def _either_case(paths: str) -> str:
    """PowerShell begins each key with a capital."""
    return f"{paths} | {_START_OF_KEY.sub(lambda letter: letter[0].upper(), paths)}"


def _rule(make: Any, *paths: str) -> Rule:
    return Rule(make, *map(_either_case, paths))


def _text(
    content: str | None, kind: Any, subject: str | None, mentioned: list[str] | None, attached: Any
) -> str:
    text = content or ""
    if kind not in ("text", "Text", 0):
        text = as_plain_text(_with_at_signs(text, mentioned or []) if "<at" in text else text)
        text = text.replace("\xa0", " ")
    if attached:
        cards = _contents(attached, "application/vnd.microsoft.card.")
        text = "\n".join(filter(None, (text, *_card_texts([card for _, card in cards]))))
    return f"{subject}\n\n{text}".strip() if subject else text


def _with_at_signs(content: str, mentioned: list[str]) -> str:
    repeats = (at > 0 and user == mentioned[at - 1] for at, user in enumerate(mentioned))

    def mark(tag: re.Match[str]) -> str:
        goes_on = next(repeats, False) and tag[1]
        return (tag[1] or "") + ("" if goes_on else "@")

    return _MENTION.sub(mark, content)


def _time(text: str) -> str:
    """Windows PowerShell has its own spelling."""
    found = text[0] == "/" and _POWERSHELL_DATE.fullmatch(text)
    return found[1] if found else text


def _kind(kind: Any) -> str | None:
    return "system" if str(kind).lower() in _EVENT_TYPES else None


def _contents(attachments: list[dict[str, Any]], kind: str) -> Iterator[tuple[Any, Any]]:
    """The id and the parsed content of each attachment whose type begins with `kind`."""
    for given in attachments:
        each = {key.lower(): value for key, value in given.items()}
        if str(each.get("contenttype")).startswith(kind):
            inner = each.get("content") or {}
            yield each.get("id"), parse(inner) if isinstance(inner, str) else inner


def _card_texts(node: Any) -> Iterator[str]:
    """Bots speak in cards, whose parts nest freely."""
    if isinstance(node, list):
        for each in node:
            yield from _card_texts(each)
    elif isinstance(node, dict):
        if isinstance(text := node.get("text"), str):
            yield text
        yield from _card_texts([value for key, value in node.items() if key not in _CONTROLS])


def _quoted(attachments: list[dict[str, Any]]) -> list[Any]:
    """A reply that quotes a message has it as an attachment. A forward has another type."""
    quotes = _contents(attachments, "messageReference")
    return [quote.get("messageId") or name for name, quote in quotes]


_MENTIONED = "mentions.*.mentioned.user.id"
_TABLE = FieldTable(
    "a Teams message",
    {
        "channel": _either_case("channelIdentity.channelId | chatId"),
        "id": _either_case("id"),
        "author": _either_case(
            "from.user.displayName | from.application.displayName | from.user.id"
        ),
        "author_id": _either_case("from.user.id | from.application.id"),
        "time": _rule(_time, "createdDateTime"),
        "kind": _rule(_kind, "messageType"),
        "text": _rule(
            _text, "body.content", "body.contentType", "subject", _MENTIONED, "attachments"
        ),
        "mentions": _either_case(_MENTIONED),
        "reply_to": _rule(_quoted, "attachments"),
        "thread": _either_case("replyToId"),  # always the first post of the thread
        "replies": _either_case("replies"),
        "meta.attachments": _either_case("attachments.*.name"),
        "meta.links": _rule(hidden_links, "body.content"),
        "meta.reactions": _either_case("reactions.*.reactionType"),
        "meta.bot": _rule(bool, "from.application.id"),
        "meta.edited": _rule(bool, "lastEditedDateTime"),
        "meta.deleted": _rule(bool, "deletedDateTime"),
    },
)


def recognises(content: Content) -> bool:
    for record in content.json.records:
        keys = {key.lower(): value for key, value in record.items()}
        is_chat = not keys.keys().isdisjoint(
            ("messagetype", "replytoid", "chatid", "channelidentity")
        )
        if is_chat and "createddatetime" in keys and isinstance(keys.get("body"), dict):
            return True
    return _is_page(content) and content.json.top["value"] == []


def read(content: Content) -> Iterator[Located]:
    """It is read whole: the API gives the newest first, so a post may follow its replies."""
    usual_key = "value" if _is_page(content) else None
    items = list(_TABLE.read(content, with_header(content, (), usual_key, schema=_TABLE.schema)))
    answered = {(message.channel, message.thread) for _, message in items if message.thread}
    for _, message in items:
        if message.kind == "system":
            fill_in(message, "thread", None)
        elif answered and (message.channel, message.id) in answered:
            fill_in(message, "thread", message.id)
    return iter(items)


def _is_page(content: Content) -> bool:
    top = content.json.top
    return "value" in top and "graph.microsoft" in str(top.get("@odata.context"))
