"""Discourse: a topic's pages, from its address with .json at the end. A topic is a channel."""

import re
from collections.abc import Iterator
from typing import Any

from replygraph.errors import logger
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Scalar, id_of, to_struct
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import Cursor, Header, records_in_object, with_header
from replygraph.readers.markup import as_plain_text, hidden_links, outer_elements
from replygraph.readers.values import as_text

_SMALL_ACTION = "3"  # the type of a post such as "closed this topic"
_MENTION = re.compile(r'<a class="mention"[^<>]*+>@([^<>]+)</a>')
_QUOTED_POST = re.compile(r'<aside(?=[^<>]*\bdata-post="(\d+)")(?=[^<>]*\bdata-topic="(\d+)")')
_PREVIEWED = re.compile(r'<aside [^<>]*?data-onebox-src="([^"<>]*)"')
_IMAGE_CAPTION = re.compile(r'<div class="meta">.{0,1000}?</div>', re.DOTALL)


def _split(cooked: str) -> tuple[str, list[str]]:
    """The writer's own HTML, and the quotations. The preview of a link becomes its address."""
    if "<aside" not in cooked:
        return cooked, []
    own, quotes, at = [], [], 0
    for start, end in outer_elements(cooked, "aside"):
        own.append(cooked[at:start])
        if preview := _PREVIEWED.match(cooked, start):
            own.append(f"<p>{preview[1]}</p>")
        elif cooked.startswith('<aside class="quote', start):
            quotes.append(cooked[start:end])
        at = end
    return "".join([*own, cooked[at:]]), quotes


def _text(cooked: str | None, typed: str | None) -> str | None:
    if not cooked:
        return typed
    own = _split(cooked)[0]
    return as_plain_text(_IMAGE_CAPTION.sub("", own) if "lightbox" in own else own)


def _mentions(cooked: str) -> list[str]:
    return _MENTION.findall(_split(cooked)[0]) if "mention" in cooked else []


def _quote(cooked: str) -> str:
    quotes = _split(cooked)[1]
    inside = (each.partition("<blockquote>")[2] for each in quotes)
    return "\n".join(map(as_plain_text, inside)) if quotes else ""


def _links(cooked: str) -> list[str]:
    links = hidden_links(_split(cooked)[0]) if "<a " in cooked else []
    return [link for link in links if "://" in link]  # not those to people and headings


def _parent(number: Any, cooked: str | None, topic: Any) -> Any:
    """The post that it answers, or else those of this topic that it quotes."""
    if number or not cooked or "<aside" not in cooked:
        return number
    quoted = filter(None, map(_QUOTED_POST.match, _split(cooked)[1]))
    return [each[1] for each in quoted if each[2] == id_of(topic)]


_TABLE = FieldTable(
    "a Discourse post",
    {
        # Two forums can have topics of one number.
        "channel": Rule(lambda number, slug: f"{number}/{slug or ''}", "topic_id", "topic_slug"),
        "id": "post_number",
        "author": "username",
        "time": "created_at",
        "kind": Rule(lambda kind: "system" if id_of(kind) == _SMALL_ACTION else None, "post_type"),
        "text": Rule(_text, "cooked", "raw | action_code"),
        "mentions": Rule(_mentions, "cooked"),
        "reply_to": Rule(_parent, "reply_to_post_number", "cooked", "topic_id"),
        "meta.name": "name",
        "meta.quote": Rule(_quote, "cooked"),
        "meta.links": Rule(_links, "cooked"),
        "meta.accepted_answer": "accepted_answer",
    },
)


class _Coverage:
    """A topic lists all its posts, but one file has only twenty unless more were asked for."""

    def __init__(self, content: Content) -> None:
        self.listed: dict[str, set[str | None]] = {}  # by file
        self.read: set[str | None] = set()
        content.context.last_checks.append(self._warn)

    def _warn(self) -> None:
        for name, listed in self.listed.items():
            if missing := listed - self.read:
                logger.warning(
                    "%s: %d of the topic's %d posts are in no file; save its further pages too "
                    "(?page=2 after .json, and so on), and name them all",
                    name,
                    len(missing),
                    len(listed),
                )
                self.read |= missing


def recognises(content: Content) -> bool:
    return _has_topics(content) or content.json.has("cooked", "post_number")


def read(content: Content) -> Iterator[Located]:
    if _has_topics(content):
        return _TABLE.read(content, _posts_of_topics(content), _channel)
    return _TABLE.read(content, with_header(content, (), schema=_TABLE.schema), _channel)


def _has_topics(content: Content) -> bool:
    return "post_stream" in content.json.top or content.json.has("post_stream")


def _posts_of_topics(content: Content) -> Iterator[tuple[Header, Any]]:
    """Each post, with its topic's title, which comes after the posts."""
    cursor = Cursor(content)
    coverage = content.context.shared("discourse", lambda: _Coverage(content))
    while opener := cursor.peek():
        for _ in cursor.items() if opener == "[" else [None]:
            topic: Header = {}
            found = []
            for name in cursor.names():
                if name == "post_stream":
                    posts = records_in_object(content, cursor, "posts", ("stream",), _TABLE.schema)
                    found = [(content.line, content.record, *each) for each in posts]
                elif name == "title":
                    topic[name] = cursor.value()
                else:
                    cursor.skip()
            if found and (listed := found[0][2].get("stream")):
                ids = to_struct(listed, list[Scalar], "a list of posts")
                coverage.listed.setdefault(content.source.name, set()).update(map(id_of, ids))
            for content.line, content.record, _stream, post in found:
                coverage.read.add(id_of(post.get("id")))
                yield topic, post
            content.record = 0


def _channel(content: Content, topic: Header, stated: str | None) -> str:
    number, _, slug = (stated or "").partition("/")
    name = as_text(topic.get("title") or slug or content.source.channel)
    return content.context.channel(("discourse", stated or content.source.name), name, number)
