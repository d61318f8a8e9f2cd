"""Chunks: each thread's text within a size limit, for retrieval or a summary."""

import hashlib
import json
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.messages import Message
from replygraph.printable import encodable
from replygraph.writers import captions, jsonl
from replygraph.writers.cutting import cut_tree, split_text
from replygraph.writers.outline import Outline, outlines
from replygraph.writers.people import display_name, participants

DEFAULT_SIZE = 2000
_LEAST_SIZE = 100
_LONGEST_NAME = 48  # leaves half of the least size for text
# Users' indexes hold ids made from this, so it never changes.
_NAMESPACE = uuid.UUID("6f1d3c52-8b0e-4a77-9c41-2d5e7a90b3f8")


class _Turn(NamedTuple):
    """A message, or one piece of a long one. `parent` is another turn of the thread."""

    message: Message
    piece: int
    text: str
    parent: int | None


def check_size(size: object) -> None:
    if not isinstance(size, int) or size < _LEAST_SIZE:
        raise ReplyGraphError(
            f"the chunk size must be a whole number of characters, {_LEAST_SIZE} or more, "
            f"not {size!r:.40}"
        )


def write(messages: Sequence[Message], stream: TextIO, *, size: int = DEFAULT_SIZE) -> None:
    jsonl.write_objects(make_chunks(messages, size), stream)


def make_chunks(messages: Sequence[Message], size: int) -> Iterator[dict[str, Any]]:
    for channel in outlines(messages):
        for thread, members in channel.written_threads():
            title = captions.title(channel, thread, members)
            turns = _turns(channel, members, size)
            # Each turn takes a line break, but for the last.
            weights = [len(turn.text) + 1 for turn in turns]
            parts = cut_tree([turn.parent for turn in turns], weights, size + 1)
            for number, part in enumerate(parts):
                yield _chunk(channel.name, thread, number, title, [turns[at] for at in part])


def _turns(channel: Outline, members: Sequence[int], size: int) -> list[_Turn]:
    turns: list[_Turn] = []
    last_turn: dict[int | None, int | None] = {None: None}
    for index, parent in channel.tree(members).items():
        message, above = channel.messages[index], last_turn[parent]
        name = captions.shortened(display_name(message) or "", _LONGEST_NAME)
        label = f"{name}: " if name else ""
        text = message.text if message.text.strip() else captions.in_place_of_text(message)
        for number, piece in enumerate(split_text(text, size - len(label))):
            turns.append(_Turn(message, number, encodable(label + piece), above))
            above = len(turns) - 1
        last_turn[index] = above
    return turns


def _chunk(channel: str, thread: str, part: int, title: str, turns: list[_Turn]) -> dict[str, Any]:
    first, messages = turns[0], [turn.message for turn in turns]
    text = "\n".join(turn.text for turn in turns)
    times = [message.time for message in messages if message.time is not None]
    identity = json.dumps([channel, thread, first.message.id, first.piece])
    return {
        "id": str(uuid.uuid5(_NAMESPACE, identity)),
        "hash": hashlib.sha256(text.encode()).hexdigest(),
        "channel": channel,
        "thread": thread,
        "part": part,
        "title": title,
        "text": text,
        "speakers": participants(messages),
        "message_ids": [message.id for message in messages],
        "start": times[0] if times else None,
        "end": times[-1] if times else None,
        "reply_to": first.message.reply_to[0] if first.message.reply_to else None,
    }
