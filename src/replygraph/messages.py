"""The message, which every layer shares."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, make_dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal


@dataclass(frozen=True, kw_only=True, slots=True)
class Message:
    """One message. None means unknown; only `reply_to=()` starts a thread."""

    channel: str | None = None
    id: str | None = None
    author: str | None = None
    author_id: str | None = None
    time: str | float | None = None
    kind: Literal["message", "system"] = "message"
    text: str
    mentions: tuple[str, ...] | None = None
    reply_to: tuple[str, ...] | None = None
    thread: str | None = None
    confidence: float | None = None
    inferred: tuple[str, ...] | None = None
    meta: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def __post_init__(self) -> None:
        for name in _SEQUENCE_FIELDS:
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))


FIELDS = tuple(each.name for each in fields(Message))
_VALUES = attrgetter(*FIELDS)
_SEQUENCE_FIELDS = ("mentions", "reply_to", "inferred")


def _freeze(draft: Any) -> None:
    draft.__class__ = Message


if TYPE_CHECKING:
    new_message = Message
else:
    # For readers, which pass tuples: a frozen class sets its fields three times as slowly.
    new_message = make_dataclass(
        "Draft",
        [
            (
                each.name,
                each.type,
                field(default=each.default, default_factory=each.default_factory),
            )
            for each in fields(Message)
        ],
        namespace={"__post_init__": _freeze},
        kw_only=True,
        slots=True,
    )

# For readers too, on a message that nobody else has seen yet: a copy costs as much as a parse.
fill_in = object.__setattr__


def is_gap(value: object) -> bool:
    """None, NaN, or one of pandas's markers for a missing value."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_record(message: Message) -> dict[str, Any]:
    """The message as a JSON object, less what is unknown or the default."""
    record = {}
    for name, value in zip(FIELDS, _VALUES(message), strict=True):
        # A linked message always states its confidence, also a rule's null.
        if value is not None or (name == "confidence" and message.inferred is not None):
            record[name] = list(value) if type(value) is tuple else value
    if message.kind == "message":
        del record["kind"]
    if not message.meta:
        record.pop("meta", None)
    return record


def without_guesses(message: Message) -> Message:
    """Forget the fields that were inferred, so that a guess never becomes a label."""
    if not message.inferred:
        return message
    return replace(
        message,
        reply_to=None if "reply_to" in message.inferred else message.reply_to,
        thread=None if "thread" in message.inferred else message.thread,
        confidence=None,
        inferred=None,
    )


def without_links(message: Message) -> Message:
    """Forget the link and the thread, given or not."""
    if message.reply_to is None and message.thread is None:
        return message
    return replace(message, reply_to=None, thread=None, confidence=None, inferred=None)


def speaker(message: Message) -> str | None:
    return message.author_id or message.author


def written_positions(messages: Iterable[Message]) -> list[int]:
    """Where the messages that someone wrote stand, as opposed to system lines."""
    return [position for position, message in enumerate(messages) if message.kind != "system"]


def positions_by_channel(messages: Iterable[Message]) -> dict[str, list[int]]:
    """Where each channel's messages stand, with the channels in order of appearance."""
    channels: dict[str, list[int]] = {}
    for position, message in enumerate(messages):
        channels.setdefault(message.channel or "default", []).append(position)
    return channels
