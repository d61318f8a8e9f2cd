"""The ChangeMyView pairs of Tan et al. 2016: a post, and two lines of argument against it."""

import html
from collections.abc import Iterator, Mapping
from typing import Any

from replygraph.messages import Message
from replygraph.readers import json_documents
from replygraph.readers.columns import from_record
from replygraph.readers.content import Content
from replygraph.readers.dates import Located

_SIDES = ("positive", "negative")


def recognises(content: Content) -> bool:
    first = content.head[0]
    keys = ("op_name", "op_text", *_SIDES)
    return first.lstrip().startswith("{") and all(f'"{key}":' in first for key in keys)


def read(content: Content) -> Iterator[Located]:
    """A channel for each post. A post that is in several pairs comes once."""
    seen = set()
    for pair in json_documents.lines(content):
        for message in _messages(pair):
            key = message.channel, message.id or (message.author, message.text)
            if key not in seen:
                seen.add(key)
                yield content.line, message


def _messages(pair: Any) -> list[Message]:
    try:
        name = pair["op_name"]
        post = {
            "id": name,
            "author": pair.get("op_author"),
            "text": html.unescape(pair["op_text"] or ""),
            "reply_to": [],
            "title": pair.get("op_title"),
        }
        comments = [_comment(each, side) for side in _SIDES for each in pair[side]["comments"]]
        comments.sort(key=lambda comment: float(comment["time"] or 0))
    except KeyError as error:
        raise ValueError(f"a persuasion pair lacks the key {error}") from None
    except (TypeError, AttributeError) as error:
        raise ValueError(f"not a persuasion pair: {error}") from None
    return [from_record({"channel": name, **record}) for record in (post, *comments)]


def _comment(comment: Mapping[str, Any], side: str) -> dict[str, Any]:
    return {
        "id": comment.get("name"),
        "author": comment.get("author"),
        "time": comment.get("created_utc"),
        "text": html.unescape(comment["body"] or ""),
        "reply_to": comment.get("parent_id"),
        "persuaded": side == "positive",
    }
