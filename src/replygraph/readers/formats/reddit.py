"""Reddit: the dumps of Pushshift and Arctic Shift, as JSON or CSV, and the API's listings.

A post and its comments are a channel.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from replygraph.messages import Message, new_message
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.csv_rows import find_header, rows
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Scalar, as_mentions, filled_fields, to_struct, unescape
from replygraph.readers.json_documents import Cursor, records
from replygraph.readers.values import identifier

_MENTION = re.compile(r"(?<![\w/])/?u/((?:[\w-]|\\_){3,40})")
_META_FIELDS = ("subreddit", "score", "edited", "over_18", "url", "permalink", "distinguished")
_DELETED = "[deleted]"
_TEXTS = ("title", "selftext", "body")


class _Thing(Struct):
    """A post or a comment."""

    id: Scalar = None
    name: str | None = None
    parent_id: Scalar = None
    link_id: Scalar = None
    author: str | None = None
    created_utc: Scalar = None
    subreddit: str | None = None
    title: str | None = None
    selftext: str | None = None
    body: str | None = None


class _Children(Struct):
    children: list[Any]


class _Wrapper(Struct):
    kind: str
    data: dict[str, Any]


def recognises(content: Content) -> bool:
    outline = content.json
    is_dump = (
        outline.has("body", "link_id")
        or outline.has("body", "parent_id", "subreddit", "created_utc")
        or outline.has("title", "selftext")
    )
    return _is_listing(content) or (is_dump and not outline.has("text"))


def read(content: Content) -> Iterator[Located]:
    for record in _from_listings(content) if _is_listing(content) else records(content):
        yield content.line, _message(content, record)


def recognises_csv(content: Content) -> bool:
    return not content.context.options.columns and find_header(content, _is_csv_header) is not None


def read_csv(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, _is_csv_header)):
        return
    for row in rows(content, header):
        # Outside the texts, False is a flag that is not set.
        record = {k: cell for k, cell in row.items() if cell and (cell != "False" or k in _TEXTS)}
        yield content.line, _message(content, record)


def _is_csv_header(names: Sequence[str]) -> bool:
    kinds = ({"body", "parent_id", "link_id"}, {"title", "selftext"})
    return "created_utc" in names and any(kind <= set(names) for kind in kinds)


def _is_listing(content: Content) -> bool:
    for record in content.json.records:
        if record.get("kind") in ("Listing", "t1", "t3") and "data" in record:
            return True
        if isinstance(record.get("data"), dict) and "dist" in record["data"]:
            return True
    return False


def _from_listings(content: Content) -> Iterator[Any]:
    """The posts and comments of the API's nested listings, depth first."""
    cursor = Cursor(content)
    while opener := cursor.peek():
        for _ in cursor.items() if opener == "[" else [None]:
            stack = [cursor.value(limits.LISTING_NESTING)]
            while stack:
                item = to_struct(stack.pop(), _Wrapper, "part of a Reddit listing")
                if item.kind == "Listing":
                    stack += to_struct(item.data, _Children, "a Reddit listing").children[::-1]
                elif item.kind in ("t1", "t3"):  # "more" is a stub
                    yield item.data
                    stack += filter(None, [item.data.get("replies")])


def _message(content: Content, given: Any) -> Message:
    thing = to_struct(given, _Thing, "a Reddit post or comment")
    name = _bare_id(thing.id or thing.name)
    is_post = thing.body is None and not (thing.parent_id or thing.link_id)
    parent = _bare_id(thing.parent_id or thing.link_id)
    reply_to: tuple[str, ...] | None
    if is_post:
        post, reply_to = name, ()
    else:
        answers_post = str(thing.parent_id).startswith("t3_")
        post = _bare_id(thing.link_id) or (parent if answers_post else None)
        reply_to = (parent,) if parent else None
    meta = {
        key: v
        for key, v in filled_fields(given, _META_FIELDS).items()
        if not isinstance(v, dict | list)
    }
    if is_post:
        meta["title"] = unescape(thing.title or "")
    parts = (thing.title, thing.selftext) if is_post else (thing.body,)
    text = unescape("\n\n".join(filter(None, parts)))
    forum = f"r/{thing.subreddit}/" if thing.subreddit else ""
    names = _MENTION.findall(text) if "u/" in text else ()
    return new_message(
        channel=post and content.context.channel(("reddit", post), forum + post, "Reddit"),
        id=name,
        author=thing.author or None,
        author_id=f"{_DELETED} {name}" if thing.author == _DELETED else None,  # many people
        time=parse_time(thing.created_utc) if thing.created_utc else None,
        text=text,
        mentions=as_mentions(each.replace("\\", "") for each in names),
        reply_to=reply_to,
        thread=post,
        meta=meta,
    )


def _bare_id(name: Scalar) -> str | None:
    """An id without its t1_ or t3_. Some dumps have it as the number that it is in base 36."""
    if isinstance(name, int | float):
        from numpy import base_repr  # slow to import, and seldom needed

        return base_repr(int(identifier(name)), 36).lower()
    if not name:
        return None
    return name[3:] if name.startswith(("t1_", "t3_")) else name
