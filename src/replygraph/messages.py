"""The message, which every layer shares, and what its link fields say about it."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, make_dataclass, replace
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

DOUBTFUL = 0.5  # a link of less confidence is shown as such
# Keys in `meta`: true for a bot's post, and for one under a name of its choice; a bridge's name.
BOT, WEBHOOK, RELAYED_BY = "bot", "webhook", "relayed_by"

Review = Literal["confirmed", "corrected"]
Status = Literal["unanswered", "answered", "solved"]
Verdict = Literal["not_a_question", Status]
Identity = tuple[str, str]  # "id" or "name", and its value


class Alternative(NamedTuple):
    """A link that was not made. `reply_to` has one id, or none for the start of a thread."""

    reply_to: tuple[str, ...]
    confidence: float


class QuestionReview(NamedTuple):
    """What a person says of a message as a question, and which later one is its answer."""

    verdict: Verdict
    answer_id: str | None = None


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
    reviewed: Review | None = None
    alternatives: tuple[Alternative, ...] | None = None
    question_review: QuestionReview | None = None

    def __post_init__(self) -> None:
        for name in _SEQUENCE_FIELDS:
            if isinstance(value := getattr(self, name), list):
                object.__setattr__(self, name, tuple(value))


Marked = tuple[Message, bool]  # with whether it lies in the chosen period; the rest is evidence


class Period(NamedTuple):
    """An export says that it has every message between these Unix times. It may not say its end.

    Discord exports each thread apart from its channel; the period is then that thread's alone.
    """

    channel: str
    after: float
    before: float | None
    thread: str | None = None
    thread_title: str | None = None


FIELDS = tuple(each.name for each in fields(Message))
# These get a column only where a message has them.
RARE_FIELDS = ("reviewed", "alternatives", "question_review")
COLUMNS = tuple(name for name in FIELDS if name not in RARE_FIELDS)
_VALUES = attrgetter(*COLUMNS)
_SEQUENCE_FIELDS = ("mentions", "reply_to", "inferred", "alternatives")
_ALWAYS_LINKED = ("reply_to", "confidence")


def _freeze(draft: Any) -> None:
    draft.__class__ = Message


if TYPE_CHECKING:
    new_message = Message
else:
    _DRAFT_DEFAULTS = {"text": "", "meta": field(default_factory=dict)}
    # For readers, which pass tuples: a frozen class sets its fields three times as slowly.
    new_message = make_dataclass(
        "Draft",
        [
            (
                each.name,
                each.type | int if each.name == "time" else each.type,  # msgspec keeps it whole
                _DRAFT_DEFAULTS.get(each.name, each.default),
            )
            for each in fields(Message)
        ],
        namespace={"__post_init__": _freeze},
        slots=True,
    )

# For readers too, on a message that nobody else has seen yet: a copy costs as much as a parse.
fill_in = object.__setattr__

packed: Callable[[Message], tuple[Any, ...]] = attrgetter(*FIELDS)  # quick to pickle


def unpacked(values: Iterable[Any]) -> Message:
    return new_message(*values)  # type: ignore[call-arg]


def is_gap(value: object) -> bool:
    """None, NaN, or one of pandas's markers for a missing value."""
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def to_record(message: Message) -> dict[str, Any]:
    """The message as a JSON object, less what is unknown or the default."""
    record = {}
    for name, value in zip(COLUMNS, _VALUES(message), strict=True):
        # A linked message always states these: also a rule's null, and a link left unknown.
        if value is not None or (message.inferred is not None and name in _ALWAYS_LINKED):
            record[name] = list(value) if type(value) is tuple else value
    if message.kind == "message":
        del record["kind"]
    if not message.meta:
        record.pop("meta", None)
    if message.reviewed:
        record["reviewed"] = message.reviewed
    if message.alternatives is not None:
        record["alternatives"] = alternative_records(message.alternatives)
    if message.question_review:
        record["question_review"] = message.question_review._asdict()
    return record


def alternative_records(alternatives: Iterable[Alternative]) -> list[dict[str, Any]]:
    return [{"reply_to": list(ids), "confidence": confidence} for ids, confidence in alternatives]


def columns_for(messages: Iterable[Message]) -> tuple[str, ...]:
    used = {name for each in messages for name in RARE_FIELDS if getattr(each, name) is not None}
    return (*COLUMNS, *(name for name in RARE_FIELDS if name in used))


def is_left_unknown(message: Message) -> bool:
    """It went through `link`, which was not sure enough of any parent."""
    return message.reply_to is None and message.inferred is not None


def has_inferred_link(message: Message) -> bool:
    return "reply_to" in (message.inferred or ())


def is_doubtful(message: Message) -> bool:
    return message.confidence is not None and message.confidence < DOUBTFUL


def without_guesses(message: Message) -> Message:
    """Forget the fields that were inferred, so that a guess never becomes a label."""
    if message.alternatives is not None:
        message = replace(message, alternatives=None)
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
    """Forget the link and the thread, whoever made them, and all reviews."""
    if message.question_review:
        message = replace(message, question_review=None)
    if message.reply_to is None and message.thread is None:
        return message
    return replace(
        message, reply_to=None, thread=None, confidence=None, inferred=None, reviewed=None
    )


def loses_given_link(new: Message, old: Message) -> bool:
    """Whether a linked file had a link that was no guess, and the version in its place has not."""
    is_given = old.inferred is not None and old.reply_to is not None and not has_inferred_link(old)
    return is_given and old.kind != "system" and not new.reviewed and new.reply_to != old.reply_to


def with_review(new: Message, old: Message) -> Message:
    """Of two versions of one message, the later, with the latest review of each kind.

    The thread stays the platform's where one version has that, since it shows what else moves.
    """
    if old.question_review and not new.question_review:
        new = replace(new, question_review=old.question_review)
    if old.reviewed and not new.reviewed:
        given = without_guesses(new)
        return replace(
            given, reply_to=old.reply_to, confidence=1.0, inferred=None, reviewed=old.reviewed
        )
    if new.reviewed and new.reply_to and old.inferred is None and old.thread is not None:
        return replace(new, thread=old.thread, inferred=())
    return new


def free_name(name: str, taken: Container[str]) -> str:
    """For an id or a thread that we name."""
    while name in taken:
        name += "~"
    return name


def speaker(message: Message) -> str | None:
    """As it is spelled, which is how `topic-discourse` models were trained and are scored."""
    return message.author_id or message.author


def identify(messages: Sequence[Message]) -> list[Identity | None]:
    """Each message's author: by id, else by name in any letter case. None where it has neither."""
    ids = {m.author.casefold(): m.author_id for m in reversed(messages) if m.author and m.author_id}
    people: list[Identity | None] = []
    for message in messages:
        name = (message.author or "").casefold()
        author_id = message.author_id or ids.get(name)
        if author_id:
            people.append(("id", author_id))
        else:
            people.append(("name", name) if name else None)
    return people


def display_name(message: Message) -> str | None:
    return message.author or message.author_id


def is_by_bot(message: Message) -> bool:
    """As the platform says. What a bridge relays is by a person."""
    return message.meta.get(BOT) is True and RELAYED_BY not in message.meta


def written_positions(messages: Iterable[Message]) -> list[int]:
    """Where the messages that someone wrote stand, as opposed to system lines."""
    return [position for position, message in enumerate(messages) if message.kind != "system"]


def positions_by_channel(messages: Iterable[Message]) -> dict[str, list[int]]:
    """Where each channel's messages stand, with the channels in order of appearance."""
    channels: dict[str, list[int]] = {}
    for position, message in enumerate(messages):
        channels.setdefault(message.channel or "default", []).append(position)
    return channels
