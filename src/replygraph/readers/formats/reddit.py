"""Reddit: the dumps of Pushshift and Arctic Shift, and the API's listings. A post is a channel."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from replygraph.messages import Message, new_message
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.csv_rows import find_header, rows
from replygraph.readers.dates import Located, parse_time
from replygraph.readers.exports import Scalar, as_mentions, checked, kept, unescape
from replygraph.readers.json_documents import Cursor, records
from replygraph.readers.values import identifier

_MENTION = re.compile(r"(?<![\w/])/?u/((?:[\w-]|\\_){3,40})")
_KEPT = ("subreddit", "score", "edited", "over_18", "url", "permalink", "distinguished")
_DELETED = "[deleted]"


_TEXTS = ("title", "selftext", "body")  # in the other columns, False is a flag that is not set


class _Thing(Struct):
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
    return _is_listing(content) or (
        not outline.has("text")
        and (
            outline.has("body", "link_id")
            or outline.has("body", "parent_id", "subreddit", "created_utc")
            or outline.has("title", "selftext")
        )
    )


def _is_listing(content: Content) -> bool:
    return any(
        record.get("kind") in ("Listing", "t1", "t3") and "data" in record
        for record in content.json.records
    ) or any(
        isinstance(data := r.get("data"), dict) and "dist" in data for r in content.json.records
    )


def read(content: Content) -> Iterator[Located]:
    for record in _from_listings(content) if _is_listing(content) else records(content):
        yield content.line, to_message(content, record)


def _from_listings(content: Content) -> Iterator[Any]:
    cursor = Cursor(content)
    while opener := cursor.peek():
        for _ in cursor.items() if opener == "[" else [None]:
            stack = [cursor.value(limits.LISTING_NESTING)]
            while stack:
                item = checked(stack.pop(), _Wrapper, "part of a Reddit listing")
                if item.kind == "Listing":
                    stack += checked(item.data, _Children, "a Reddit listing").children[::-1]
                elif item.kind in ("t1", "t3"):  # "more" is a stub
                    yield item.data
                    stack += filter(None, [item.data.get("replies")])


def to_message(content: Content, given: Any) -> Message:
    thing = checked(given, _Thing, "a Reddit post or comment")
    name, is_post = (
        _bare(thing.id or thing.name),
        thing.body is None and not (thing.parent_id or thing.link_id),
    )
    parent = _bare(thing.parent_id or thing.link_id)
    is_top = str(thing.parent_id).startswith("t3_")
    post = name if is_post else _bare(thing.link_id) or (parent if is_top else None)
    meta = {key: v for key, v in kept(given, _KEPT).items() if not isinstance(v, dict | list)}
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
        reply_to=() if is_post else (parent,) if parent else None,
        thread=post,
        meta=meta,
    )


def _bare(name: Scalar) -> str | None:
    """Some dumps have an id as the number that it is in base 36."""
    if isinstance(name, int | float):
        from numpy import base_repr  # slow to import, and seldom needed

        return base_repr(int(identifier(name)), 36).lower()
    return (name[3:] if name.startswith(("t1_", "t3_")) else name) if name else None


def recognises_csv(content: Content) -> bool:
    return not content.context.options.columns and find_header(content, _is_ours) is not None


def _is_ours(names: Sequence[str]) -> bool:
    kinds = ({"body", "parent_id", "link_id"}, {"title", "selftext"})
    return "created_utc" in names and any(kind <= set(names) for kind in kinds)


def read_csv(content: Content) -> Iterator[Located]:
    if header := find_header(content, _is_ours):
        for row in rows(content, header):
            record = {
                k: cell for k, cell in row.items() if cell and (cell != "False" or k in _TEXTS)
            }
            yield content.line, to_message(content, record)
