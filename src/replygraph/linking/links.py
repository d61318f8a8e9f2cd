"""All that linking needs of a message besides its scores, and all that it adds to one."""

from typing import NamedTuple

from replygraph.features.events import NEVER
from replygraph.messages import Alternative, Message, Review, new_message


class Link(NamedTuple):
    """The fields of a linked message. `parent` is a position: the message's own if it has none."""

    parent: int
    reply_to: tuple[str, ...] | None
    thread: str
    confidence: float | None
    inferred: tuple[str, ...]
    alternatives: tuple[Alternative, ...] | None


class Head(NamedTuple):
    """A message without its text. `kept` is its link from an earlier run, with no position.

    `is_linked`: it comes from a file that we wrote, and not straight from a platform.
    """

    id: str
    kind: str
    reply_to: tuple[str, ...] | None
    thread: str | None
    kept: Link | None = None
    reviewed: Review | None = None
    is_linked: bool = False

    @property
    def needs_scores(self) -> bool:
        return self.reply_to is None and self.kept is None and self.kind != "system"


def head_of(message: Message, *, keep: bool = False) -> Head:
    """A guess never becomes a label: it is dropped, or with `keep` set aside as `kept`."""
    reply_to, thread, inferred, kept = message.reply_to, message.thread, message.inferred, None
    if keep and inferred is not None and thread is not None:
        kept = Link(NEVER, reply_to, thread, message.confidence, inferred, message.alternatives)
    if inferred:
        reply_to = None if "reply_to" in inferred else reply_to
        thread = None if "thread" in inferred else thread
    name, is_linked = str(message.id), inferred is not None
    return Head(name, message.kind, reply_to, thread, kept, message.reviewed, is_linked)


def with_link(message: Message, link: Link) -> Message:
    return new_message(
        channel=message.channel,
        id=message.id,
        author=message.author,
        author_id=message.author_id,
        time=message.time,
        kind=message.kind,
        text=message.text,
        mentions=message.mentions,
        reply_to=link.reply_to,
        thread=link.thread,
        confidence=link.confidence,
        inferred=link.inferred,
        meta=message.meta,
        reviewed=message.reviewed,
        alternatives=link.alternatives,
    )
