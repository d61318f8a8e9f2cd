"""Zulip: answers of its API, and the files of zulip-archive. A topic is a thread."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import (
    Roster,
    Scalar,
    as_mentions,
    checked,
    id_of,
    kept,
    topic_thread,
)
from replygraph.readers.json_documents import Cursor, records
from replygraph.readers.paths import stem

_HTML = re.compile(r"<(?:p|div|[uo]l|blockquote|h\d|table|pre|hr)\b[^<>]*>")
_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_BLOCKS = ("p", "div", "li", "tr", "pre", "br", "hr", "blockquote", "h1", "h2", "h3", "h4")
_HTML_MENTION = re.compile(r'<span (?=[^<>]*class="user-mention)([^<>]*)>([^<>]*)</span>')
_USER = re.compile(r'data-user-id="(\d+)"')
_HREF = re.compile(r'<a (?>[^<>]*?href="([^"<>]*+)")[^<>]*+>([^<>]*)')
_HTML_QUOTE = re.compile(
    r'<p><span[^<>]*+>[^<>]*+</span>[^<>]*+<a (?>[^<>]*?/near/(\d+)")[^<>]*+>[^\n]{0,1000}?</p>'
    r"\s*(?=<blockquote>)"
)
_QUOTE_TAG = re.compile(r"<(/?)blockquote>")
_MENTION = re.compile(r"@_?\*\*([^*|\n]*+)(?:\|(\d+))?\*\*")
_QUOTE = re.compile(
    r"@_?\*\*[^*\n]++\*\*[^\n\[]{0,40}\[[^\]\n]*+\]\([^\s)]*/near/(\d+)\)[^\n]*+\n(`{3,}+|~{3,}+)quote\n"
)
_EVERYONE = ("all", "everyone", "stream", "channel", "topic")


_STREAM_FOLDER = re.compile(r"(\d+)-(.*)")
_NO_TOPIC = ("", "(no topic)", "general chat")
_RESOLVED = "✔ "


class Reduced(NamedTuple):
    """Each mention is a user's id, where the markup has one, and their name."""

    text: str
    mentions: list[tuple[str | None, str]]
    parent: str | None
    quote: str | None
    links: list[str]


def reduced(content: str, content_type: str | None) -> Reduced:
    is_html = content_type == "text/html" or (content_type is None and _HTML.match(content))
    found = _from_html(content) if is_html else _from_markdown(content)
    return found._replace(mentions=[each for each in found.mentions if each[1] not in _EVERYONE])


def _from_markdown(content: str) -> Reduced:
    parent = quote = None
    if found := _QUOTE.match(content):
        quote, fence, rest = f"{content[found.end() :]}\n".partition(f"\n{found[2]}\n")
        parent, quote, content = (found[1], quote, rest) if fence else (None, None, content)
    mentions = [(user or None, name) for name, user in _MENTION.findall(content)]
    return Reduced(_MENTION.sub(r"@\1", content).strip(), mentions, parent, quote, [])


def _from_html(content: str) -> Reduced:
    parent = quote = None
    if (found := _HTML_QUOTE.match(content)) and (end := _end_of_quote(content, found.end())):
        inside = content[found.end() : end].removeprefix("<blockquote>")
        parent, quote, content = found[1], _text(inside), content[end:]
    mentions = [
        (user[1] if (user := _USER.search(tag)) else None, html.unescape(name).removeprefix("@"))
        for tag, name in _HTML_MENTION.findall(content)
    ]
    links = [html.unescape(target) for target, label in _HREF.findall(content) if label != target]
    return Reduced(_text(content), mentions, parent, quote, [*dict.fromkeys(filter(None, links))])


def _end_of_quote(content: str, start: int) -> int | None:
    depth = 0
    for tag in _QUOTE_TAG.finditer(content, start):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None


def _text(content: str) -> str:
    """Lines inside a block quote begin with >, as they were typed."""
    lines: list[str] = []
    line: list[str] = []
    depth = at = 0
    for tag in _TAG.finditer(content + "<p>"):
        line.append(content[at : tag.start()])
        at = tag.end()
        if tag[2] in _BLOCKS:
            if text := html.unescape("".join(line)).strip("\n"):
                lines += ["> " * (depth > 0) + each for each in text.split("\n")]
            line.clear()
            depth += (-1 if tag[1] else 1) * (tag[2] == "blockquote")
    return "\n".join(lines).strip()


class _Person(Struct):
    id: Scalar = None
    full_name: str = ""


class _Record(Struct):
    id: Scalar = None
    sender_id: Scalar = None
    sender_full_name: str | None = None
    timestamp: Scalar = None
    content: str | None = None
    content_type: str | None = None
    subject: str | None = None
    stream_id: Scalar = None
    display_recipient: str | list[_Person] | None = None


class _Stream(Struct):
    id: Scalar = None


class _Index(Struct):
    streams: dict[str, _Stream]


def recognises(content: Content) -> bool:
    return content.json.has("sender_full_name", "content") and not content.json.has("text")


def read(content: Content) -> Iterator[Located]:
    context = content.context
    roster = context.shared("zulip", Roster)
    folder = _STREAM_FOLDER.fullmatch(content.source.place.parent.name)
    file_topic = unquote(stem(content.source.place).replace(".", "%")) if folder else ""
    for given in records(content):
        record = checked(given, _Record, "a Zulip message")
        channel = _channel(content, record, folder)
        author, identity = record.sender_full_name or None, id_of(record.sender_id)
        if author:
            roster.add(identity or author, author)
        body = reduced(record.content or "", record.content_type)
        # The archive has no ids of people, so there the name is the identity.
        mentioned = [
            (identity and user) or roster.find(name) or name for user, name in body.mentions
        ]
        is_event = author == "Notification Bot"
        topic = file_topic if record.subject is None else record.subject
        meta = kept({"quote": body.quote, "links": body.links}, ("quote", "links"))
        yield (
            content.line,
            new_message(
                channel=channel,
                id=id_of(record.id),
                author=author,
                author_id=identity,
                time=parse_time(record.timestamp) if record.timestamp else None,
                kind="system" if is_event else "message",
                text=body.text,
                mentions=as_mentions(mentioned),
                reply_to=(body.parent,) if body.parent and not is_event else None,
                thread=None if is_event else _thread(content, channel, topic),
                meta=meta | kept(given, ("reactions", "last_edit_timestamp")),
            ),
        )


def _thread(content: Content, channel: str | None, topic: str) -> str | None:
    """A topic stays one thread in any letter case, and when it is marked as resolved."""
    title = topic.removeprefix(_RESOLVED).strip()
    if title in _NO_TOPIC:
        return None
    return content.context.shared((channel, "topic", title.casefold()), lambda: topic_thread(title))


def _channel(content: Content, record: _Record, folder: re.Match[str] | None) -> str | None:
    to = record.display_recipient
    if isinstance(to, list):
        people = frozenset(person.id or person.full_name for person in to)
        name = ", ".join(sorted(person.full_name for person in to))
        return content.context.channel(("zulip", people), name, "direct")
    stream = id_of(record.stream_id)
    if not to and folder:
        index = content.context.shared(content.source.place.parent.parent, lambda: _index(content))
        stream, to = folder[1], index.get(folder[1], folder[2] or folder[1])
    return to and content.context.channel(("zulip", stream, to), to, stream or "Zulip")


def _index(content: Content) -> dict[str | None, str]:
    """The channels' names. Those of the folders have lost their spaces and accents."""
    if not (source := content.source.beside("../stream_index.json")):
        return {}
    index = Content(source, content.context)
    with index.placing_errors():
        streams = checked(Cursor(index).value(), _Index, "an index of zulip-archive").streams
    return {id_of(stream.id): name for name, stream in streams.items()}
