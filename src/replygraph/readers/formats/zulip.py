"""Zulip: answers of its API, and the files of zulip-archive. A topic is a thread."""

import html
import re
from collections.abc import Iterator
from typing import Any, NamedTuple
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
from replygraph.readers.markup import as_plain_text, hidden_links, outer_elements
from replygraph.readers.paths import stem

_STREAM_FOLDER = re.compile(r"(\d+)-(.*)")  # in zulip-archive
_NO_TOPIC = ("", "(no topic)", "general chat")
_RESOLVED = "✔ "
_EVERYONE = ("all", "everyone", "stream", "channel", "topic")

# A message's content as HTML.
_HTML = re.compile(r"<(?:p|div|[uo]l|blockquote|h\d|table|pre|hr)\b[^<>]*>")
_HTML_MENTION = re.compile(r'<span (?=[^<>]*class="user-mention)([^<>]*)>([^<>]*)</span>')
_USER_ID = re.compile(r'data-user-id="(\d+)"')
# The paragraph above a quotation: a person, and a link to what they said.
_HTML_SAID = re.compile(
    r"<span[^<>]*+>[^<>]*+</span>[^<>]{0,40}+"
    r'<a (?>[^<>]*?/near/(?P<id>\d+)")[^<>]*+>[^\n]*?</p>\s*\Z'
)
_LONGEST_SAID = 2000

# The same as Markdown.
_MARKDOWN_MENTION = re.compile(r"@_?\*\*([^*|\n]*+)(?:\|(\d+))?\*\*")
_FENCED = re.compile(
    r"(?:(?P<line>@_?\*\*[^*\n]++\*\*[^\n\[]{0,40}+\[[^\]\n]*+\]"
    r"\([^\s)]{0,2000}/near/(?P<id>\d+)\)[^\n]*+)\n|^)"
    r"(?P<fence>`{3,}+|~{3,}+) ?(?P<kind>[^\n`]*+)\n",
    re.MULTILINE,
)
# That line may also name the channel or the people that the quoted message was sent to.
_PLACE_OR_PERSON = re.compile(r"\]\(|[@#]_?\*\*|<a |class=\"user-mention")
_RECIPIENT = re.compile(r"(?:\)|</a>) to \S")
_ADDRESS = re.compile(
    r"narrow/(?:(?:channel|stream)/(?P<stream>\d+)[^/]*+/topic/(?P<topic>[^/]*+)"
    r"|(?:dm|pm-with)/(?P<people>[\d,]+)[^/]*+)/near/"
)


class _Quote(NamedTuple):
    """A message that another quotes, with the line that says whose it is."""

    id: str
    line: str
    text: str


class _Body(NamedTuple):
    """A message's content, without its markup."""

    text: str
    mentions: list[tuple[str | None, str]]  # a user's id, where the markup has one, and their name
    quotes: list[_Quote]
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
    file_topic = _decoded(stem(content.source.place)) if folder else ""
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
        parents = [quote.id for quote in body.quotes if not _is_forward(quote, record, topic)]
        meta = _meta(body, is_forward=len(parents) < len(body.quotes))
        message = new_message(
            channel=channel,
            id=id_of(record.id),
            author=author,
            author_id=identity,
            time=parse_time(record.timestamp) if record.timestamp else None,
            kind="system" if is_event else "message",
            text=body.text,
            mentions=as_mentions(mentioned),
            reply_to=tuple(dict.fromkeys(parents)) if parents and not is_event else None,
            thread=None if is_event else _thread(content, channel, topic),
            meta=meta | filled_fields(given, ("reactions", "last_edit_timestamp")),
        )
        yield content.line, message


def _is_forward(quote: _Quote, record: _Record, topic: str) -> bool:
    """A forward names the place that it comes from. So does a plain quotation in some versions."""
    if len(_PLACE_OR_PERSON.findall(quote.line)) <= 2 and not _RECIPIENT.search(quote.line):
        return False
    if not (origin := _ADDRESS.search(quote.line)):
        return True
    if origin["people"]:  # the address may leave the sender out
        to = record.display_recipient if isinstance(record.display_recipient, list) else ()
        sender = {id_of(record.sender_id)}
        return not to or {id_of(each.id) for each in to} != {*origin["people"].split(","), *sender}
    quoted, own = (each.removeprefix(_RESOLVED) for each in (_decoded(origin["topic"]), topic))
    is_same_channel = id_of(record.stream_id) in (None, origin["stream"])
    return not is_same_channel or quoted.casefold() != own.casefold()


def _decoded(topic: str) -> str:
    """In addresses and the archive's paths, Zulip writes percent-encoding with a dot for %."""
    return unquote(topic.replace(".", "%"))


def _meta(body: _Body, *, is_forward: bool) -> dict[str, Any]:
    if not (body.quotes or body.links):
        return {}
    quote = "\n".join([each.text for each in body.quotes])
    found = {"quote": quote, "forwarded": is_forward, "links": body.links}
    return {name: value for name, value in found.items() if value}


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
    found.mentions[:] = [each for each in found.mentions if each[1] not in _EVERYONE]
    return found


def _from_markdown(content: str) -> _Body:
    quotes, own, kept, at = [], [], 0, 0
    if "/near/" in content:
        content += "\n"
        while opening := _FENCED.search(content, at):
            end = content.find(f"\n{opening['fence']}\n", opening.end() - 1)
            if end < 0:
                break
            at = end + len(opening["fence"]) + 2  # what stands in any fence is passed over
            if opening["id"] and opening["kind"] == "quote":
                start = max(kept, content.rfind("\n", kept, opening.start()))
                line = content[start : opening.end("line")]
                quotes.append(_Quote(opening["id"], line, content[opening.end() : end]))
                own.append(content[kept : opening.start()])
                kept = at
        content = "\n".join(
            filter(None, (part.lstrip("\n").rstrip() for part in (*own, content[kept:])))
        )
    mentions = [(user or None, name) for name, user in _MARKDOWN_MENTION.findall(content)]
    return _Body(_MARKDOWN_MENTION.sub(r"@\1", content).strip(), mentions, quotes, [])


def _from_html(content: str) -> _Body:
    quotes, own, kept = [], [], 0
    for start, end in outer_elements(content, "blockquote") if "/near/" in content else ():
        if said := _HTML_SAID.search(content, max(kept, start - _LONGEST_SAID), start):
            inside = content[start:end].removeprefix("<blockquote>").removesuffix("</blockquote>")
            line = content[max(kept, content.rfind("\n", kept, said.start())) : said.end()]
            quotes.append(_Quote(said["id"], line, as_plain_text(inside)))
            own.append(content[kept : said.start()])
            kept = end
    content = "<br>".join([*own, content[kept:]]) if quotes else content
    mentions = [
        (user[1] if (user := _USER_ID.search(tag)) else None, html.unescape(name).removeprefix("@"))
        for tag, name in _HTML_MENTION.findall(content)
    ]
    return _Body(as_plain_text(content), mentions, quotes, hidden_links(content))
