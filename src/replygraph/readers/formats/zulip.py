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
    filled_fields,
    id_of,
    to_struct,
    topic_thread,
)
from replygraph.readers.json_documents import Cursor, records
from replygraph.readers.paths import stem

_STREAM_FOLDER = re.compile(r"(\d+)-(.*)")  # in zulip-archive
_NO_TOPIC = ("", "(no topic)", "general chat")
_RESOLVED = "✔ "
_EVERYONE = ("all", "everyone", "stream", "channel", "topic")

# A message's content as HTML.
_HTML = re.compile(r"<(?:p|div|[uo]l|blockquote|h\d|table|pre|hr)\b[^<>]*>")
_HTML_TAG = re.compile(r"<(/?)([a-zA-Z]\w*+)([^<>]*+)>")
_BLOCK_TAGS = ("p", "div", "li", "tr", "pre", "br", "hr", "blockquote", "h1", "h2", "h3", "h4")
_HTML_MENTION = re.compile(r'<span (?=[^<>]*class="user-mention)([^<>]*)>([^<>]*)</span>')
_USER_ID = re.compile(r'data-user-id="(\d+)"')
_HREF = re.compile(r'<a (?>[^<>]*?href="([^"<>]*+)")[^<>]*+>([^<>]*)')
_HTML_QUOTE = re.compile(
    r'<p><span[^<>]*+>[^<>]*+</span>[^<>]*+<a (?>[^<>]*?/near/(\d+)")[^<>]*+>[^\n]{0,1000}?</p>'
    r"\s*(?=<blockquote>)"
)
_QUOTE_TAG = re.compile(r"<(/?)blockquote>")

# The same as Markdown.
_MARKDOWN_MENTION = re.compile(r"@_?\*\*([^*|\n]*+)(?:\|(\d+))?\*\*")
_MARKDOWN_QUOTE = re.compile(
    r"@_?\*\*[^*\n]++\*\*[^\n\[]{0,40}\[[^\]\n]*+\]\([^\s)]*/near/(\d+)\)[^\n]*+\n(`{3,}+|~{3,}+)quote\n"
)


class _Body(NamedTuple):
    """A message's content, without its markup."""

    text: str
    mentions: list[tuple[str | None, str]]  # a user's id, where the markup has one, and their name
    parent: str | None  # the message that it quotes
    quote: str | None
    links: list[str]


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
    # It states no period: an answer's `found_oldest` may describe a search, or one topic.
    context = content.context
    roster = context.shared("zulip", Roster)
    folder = _STREAM_FOLDER.fullmatch(content.source.place.parent.name)
    file_topic = unquote(stem(content.source.place).replace(".", "%")) if folder else ""
    for given in records(content):
        record = to_struct(given, _Record, "a Zulip message")
        channel = _channel(content, record, folder)
        author, identity = record.sender_full_name or None, id_of(record.sender_id)
        if author:
            roster.add(identity or author, author)
        body = _parse_body(record.content or "", record.content_type)
        # The archive has no ids of people, so there the name is the identity.
        mentioned = [
            (identity and user) or roster.find(name) or name for user, name in body.mentions
        ]
        is_event = author == "Notification Bot"
        topic = file_topic if record.subject is None else record.subject
        meta = filled_fields({"quote": body.quote, "links": body.links}, ("quote", "links"))
        message = new_message(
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
            meta=meta | filled_fields(given, ("reactions", "last_edit_timestamp")),
        )
        yield content.line, message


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
        index = content.context.shared(
            content.source.place.parent.parent, lambda: _stream_names(content)
        )
        stream, to = folder[1], index.get(folder[1], folder[2] or folder[1])
    return to and content.context.channel(("zulip", stream, to), to, stream or "Zulip")


def _stream_names(content: Content) -> dict[str | None, str]:
    """The channels' names. Those of the folders have lost their spaces and accents."""
    if not (source := content.source.beside("../stream_index.json")):
        return {}
    index = Content(source, content.context)
    with index.placing_errors():
        streams = to_struct(Cursor(index).value(), _Index, "an index of zulip-archive").streams
    return {id_of(stream.id): name for name, stream in streams.items()}


def _parse_body(content: str, content_type: str | None) -> _Body:
    is_html = content_type == "text/html" or (content_type is None and _HTML.match(content))
    found = _from_html(content) if is_html else _from_markdown(content)
    return found._replace(mentions=[each for each in found.mentions if each[1] not in _EVERYONE])


def _from_markdown(content: str) -> _Body:
    parent = quote = None
    if found := _MARKDOWN_QUOTE.match(content):
        quoted, fence, rest = f"{content[found.end() :]}\n".partition(f"\n{found[2]}\n")
        if fence:
            parent, quote, content = found[1], quoted, rest
    mentions = [(user or None, name) for name, user in _MARKDOWN_MENTION.findall(content)]
    return _Body(_MARKDOWN_MENTION.sub(r"@\1", content).strip(), mentions, parent, quote, [])


def _from_html(content: str) -> _Body:
    parent = quote = None
    if (found := _HTML_QUOTE.match(content)) and (end := _end_of_quote(content, found.end())):
        inside = content[found.end() : end].removeprefix("<blockquote>")
        parent, quote, content = found[1], _html_as_text(inside), content[end:]
    mentions = [
        (user[1] if (user := _USER_ID.search(tag)) else None, html.unescape(name).removeprefix("@"))
        for tag, name in _HTML_MENTION.findall(content)
    ]
    links = [html.unescape(target) for target, label in _HREF.findall(content) if label != target]
    return _Body(
        _html_as_text(content), mentions, parent, quote, [*dict.fromkeys(filter(None, links))]
    )


def _end_of_quote(content: str, start: int) -> int | None:
    depth = 0
    for tag in _QUOTE_TAG.finditer(content, start):
        depth += -1 if tag[1] else 1
        if not depth:
            return tag.end()
    return None


def _html_as_text(content: str) -> str:
    """HTML as plain text. Lines inside a block quote begin with >, as they were typed."""
    lines: list[str] = []
    line: list[str] = []
    depth = at = 0
    for tag in _HTML_TAG.finditer(content + "<p>"):
        line.append(content[at : tag.start()])
        at = tag.end()
        if tag[2] in _BLOCK_TAGS:
            if text := html.unescape("".join(line)).strip("\n"):
                mark = "> " if depth > 0 else ""
                lines += [mark + each for each in text.split("\n")]
            line.clear()
            if tag[2] == "blockquote":
                depth += -1 if tag[1] else 1
    return "\n".join(lines).strip()
