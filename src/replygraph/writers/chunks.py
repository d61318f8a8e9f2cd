"""Chunks: each thread's text within a size limit, for retrieval or a summary."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.messages import Message, display_name
from replygraph.questions.exchanges import Exchange
from replygraph.text.escape import encodable
from replygraph.writers import captions, jsonl
from replygraph.writers.channels import ChannelView, channel_views, thread_confidence

DEFAULT_SIZE = 2000  # characters
_MIN_SIZE = 100
_MAX_NAME = 48  # leaves half of the smallest chunk for text
# Users' indexes hold ids made from this, so it never changes.
_NAMESPACE = uuid.UUID("6f1d3c52-8b0e-4a77-9c41-2d5e7a90b3f8")
# A branch with this share of all that lies below its parent is the conversation going on.
_MAIN_LINE_SHARE = 0.75
# Where to split a long message, the best first: after a paragraph, a line, a sentence or a word.
_BOUNDARIES = [
    re.compile(rf".*(?:{pattern})", re.DOTALL)
    for pattern in (r"\n\r?\n", r"\n", r"[.!?\u061f\u0964]\s|[\u3002\uff01\uff1f]", r"\s")
]


class _Turn(NamedTuple):
    """A message, or one piece of a long one. `parent` is another turn of the thread."""

    message: Message
    piece: int
    text: str
    parent: int | None


def write(messages: Sequence[Message], stream: TextIO, *, size: int = DEFAULT_SIZE) -> None:
    jsonl.write_objects(make_chunks(messages, size), stream)


def make_chunks(messages: Sequence[Message], size: int) -> Iterator[dict[str, Any]]:
    """The chunks of every thread, each with at most `size` characters of text."""
    for channel in channel_views(messages):
        for thread, members in channel.written_threads():
            title = captions.title(channel, thread, members)
            confidence = thread_confidence([channel.messages[index] for index in members])
            turns = _turns(channel, members, size)
            # Each turn takes a line break, but for the last.
            weights = [len(turn.text) + 1 for turn in turns]
            parts = _cut_tree([turn.parent for turn in turns], weights, size + 1)
            served = _questions_served(channel, members)
            for number, part in enumerate(parts):
                own = [turns[at] for at in part]
                question = next(filter(None, (served[turn.message.id] for turn in own)), None)
                yield _chunk(channel.name, thread, number, title, own) | {
                    "confidence": confidence,
                    "question": question and encodable(captions.shortened(question.text, size)),
                    "question_id": question and question.message.id,
                }


def _questions_served(
    channel: ChannelView, members: Sequence[int]
) -> dict[str | None, Exchange | None]:
    """By id: the question that a message is, or answers, or else the one that its parent serves."""
    answered: dict[str | None, Exchange] = {}
    served: dict[str | None, Exchange | None] = {}
    latest = None
    for index, parent in channel.tree(members).items():
        name = channel.messages[index].id
        if asked := channel.exchanges.get(index):
            latest = asked
            answered |= {answer.message.id: asked for answer in asked.answers}
        inherited = latest if parent is None else served[channel.messages[parent].id]
        served[name] = asked or answered.get(name) or inherited
    return served


def check_size(size: object) -> None:
    """Raise unless this can be the size of a chunk."""
    if not isinstance(size, int) or size < _MIN_SIZE:
        raise ReplyGraphError(
            f"the chunk size must be a whole number of characters, {_MIN_SIZE} or more, "
            f"not {size!r:.40}"
        )


def _split_text(text: str, size: int) -> Iterator[str]:
    """Split a text into pieces of at most `size`. All but the last are over half of that."""
    start = 0
    while len(text) - start > size:
        ends = (each.match(text, start + size // 2, start + size) for each in _BOUNDARIES)
        end = next((found.end() for found in ends if found), start + size)
        yield text[start:end]
        start = end
    yield text[start:]


def _turns(channel: ChannelView, members: Sequence[int], size: int) -> list[_Turn]:
    """A thread's turns. Each piece of a long message is a reply to the piece before."""
    turns: list[_Turn] = []
    last_turn: dict[int | None, int | None] = {None: None}
    for index, parent in channel.tree(members).items():
        message, above = channel.messages[index], last_turn[parent]
        name = captions.shortened(display_name(message) or "", _MAX_NAME)
        label = f"{name}: " if name else ""
        text = message.text if message.text.strip() else captions.placeholder(message)
        for number, piece in enumerate(_split_text(text, size - len(label))):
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
        "speakers": captions.participants(messages),
        "message_ids": [message.id for message in messages],
        "start": times[0] if times else None,
        "end": times[-1] if times else None,
        "reply_to": first.message.reply_to[0] if first.message.reply_to else None,
    }


def _cut_tree(parents: Sequence[int | None], weights: Sequence[int], size: int) -> list[list[int]]:
    """Cut a tree into parts that weigh at most `size`: each connected, or of sibling branches.

    Parents come before their children, and no node alone is too heavy. Parts fill from the
    root down, so that the cuts stay where they are when the tree grows at its end.
    """
    tree = _Tree(parents, weights)
    parts: list[list[int]] = []
    stack: list[tuple[int | None, _Part]] = [(None, _Part(size, parts))]
    while stack:
        node, part = stack.pop()
        whole, divided = tree.branches_below(node, size)
        for branch in whole:
            part = part.add(tree.nodes_of(branch), tree.totals[branch])
        for branch in divided:
            stack.append((branch, part.add([branch], weights[branch])))
            part = _Part(size, parts)  # two long branches would crowd each other
    return sorted(map(sorted, parts))


class _Part:
    """A part being filled. It joins `parts` with its first node."""

    def __init__(self, size: int, parts: list[list[int]]) -> None:
        self._size, self._parts, self._room = size, parts, size
        self._nodes: list[int] = []

    def add(self, nodes: Sequence[int], weight: int) -> "_Part":
        """Add the nodes here, or to a new part if this is too full. Return the one with them."""
        part = self if weight <= self._room else _Part(self._size, self._parts)
        if not part._nodes:
            self._parts.append(part._nodes)
        part._nodes += nodes
        part._room -= weight
        return part


class _Tree:
    """Nodes by number. `totals` has the weight of each node with all that lies below it."""

    def __init__(self, parents: Sequence[int | None], weights: Sequence[int]) -> None:
        self._children: dict[int | None, list[int]] = {}
        for node, parent in enumerate(parents):
            self._children.setdefault(parent, []).append(node)
        self.totals = list(weights)
        for node in reversed(range(len(parents))):
            parent = parents[node]
            if parent is not None:
                self.totals[parent] += self.totals[node]

    def branches_below(self, node: int | None, size: int) -> tuple[list[int], list[int]]:
        """The branches to keep whole, and those to divide: the main line and the too heavy."""
        children = self._children.get(node, [])
        most = min(size, _MAIN_LINE_SHARE * sum(self.totals[child] for child in children))
        return (
            [child for child in children if self.totals[child] <= most],
            [child for child in children if self.totals[child] > most],
        )

    def nodes_of(self, branch: int) -> list[int]:
        nodes = [branch]
        for node in nodes:  # which grows meanwhile
            nodes.extend(self._children.get(node, ()))
        return nodes
