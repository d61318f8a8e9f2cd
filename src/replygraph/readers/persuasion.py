"""The ChangeMyView pairs of Tan et al. 2016: a post, and two lines of argument against it."""

import html
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from replygraph.messages import Message
from replygraph.readers.jsonl import read_objects
from replygraph.readers.records import from_record
from replygraph.readers.source import Source

_SIDES = ("positive", "negative")


def recognises(head: Sequence[str]) -> bool:
    keys = ("op_name", "op_text", *_SIDES)
    return head[0].lstrip().startswith("{") and all(f'"{key}":' in head[0] for key in keys)


def read(lines: Iterable[str], source: Source) -> Iterator[tuple[int, Message]]:
    """A channel for each post. A post that is in several pairs comes once."""
    seen = set()
    for number, messages in read_objects(lines, source, _messages):
        for message in messages:
            key = message.channel, message.id or (message.author, message.text)
            if key not in seen:
                seen.add(key)
                yield number, message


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
