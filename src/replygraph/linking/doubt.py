"""What to say of a model's doubt: weak links left unknown, and the runners-up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

from replygraph.errors import ReplyGraphError
from replygraph.features.events import NEVER
from replygraph.linking.known import Known, new_thread_name
from replygraph.messages import Alternative, Message
from replygraph.models.base import Model


@dataclass(frozen=True, kw_only=True)
class Doubt:
    """The user's options. None where one was not given."""

    min_confidence: float | None = None
    alternatives: int | None = None

    def __post_init__(self) -> None:
        least, count = self.min_confidence, self.alternatives
        if least is not None and not (_is_a(least, Real) and 0 <= least <= 1):
            raise ReplyGraphError(
                f"the minimum confidence must be a number from 0 to 1, not {least!r:.40}"
            )
        if count is not None and not (_is_a(count, Integral) and count >= 0):
            raise ReplyGraphError(
                f"the number of alternatives must be a whole number, 0 or more, not {count!r:.40}"
            )

    def check_model(self, model: Model) -> None:
        if model.is_rule and self != Doubt():
            option = "--alternatives" if self.min_confidence is None else "--min-confidence"
            raise ReplyGraphError(
                f"the rule '{model.name}' has no probabilities, which {option} needs; "
                "use a model, such as 'fast'"
            )


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def without_weak_links(linked: Sequence[Message], known: Known, doubt: Doubt) -> list[Message]:
    """A decoded channel, less its links below the minimum. Their replies go with them."""
    # A given link has a confidence of 1, so it is never weak.
    weak = [(message.confidence or 0) < (doubt.min_confidence or 0) for message in linked]
    position = {message.id: index for index, message in enumerate(linked)}
    parents = [
        position.get(message.reply_to[0]) if message.reply_to and not is_weak else None
        for message, is_weak in zip(linked, weak, strict=True)
    ]
    held, taken = _held_by_known_threads(parents, known), set(known.thread_names)
    result: list[Message] = []
    for message, parent, is_weak, is_held in zip(linked, parents, weak, held, strict=True):
        thread = message.thread
        if not is_held and parent is not None:
            thread = result[parent].thread
        elif not is_held and is_weak:
            thread = new_thread_name(message, taken)
        shown = _left_unknown(message, doubt.alternatives) if is_weak else message
        result.append(shown if thread == shown.thread else replace(shown, thread=thread))
    return result


def _held_by_known_threads(parents: Sequence[int | None], known: Known) -> list[bool]:
    """A link never leaves its thread, so what a known thread's member answers stays in it."""
    held: list[bool] = (known.threads != NEVER).tolist()
    for index in reversed(range(len(parents))):
        if held[index] and (parent := parents[index]) is not None:
            held[parent] = True
    return held


def _left_unknown(message: Message, count: int | None) -> Message:
    alternatives = None
    if count:
        rejected = Alternative(message.reply_to or (), message.confidence or 0.0)
        # It need not come first: the decoder picks the likeliest thread before the parent.
        listed = [rejected, *(message.alternatives or ())][:count]
        alternatives = tuple(sorted(listed, key=lambda each: -each.confidence))
    inferred = tuple(name for name in message.inferred or () if name != "reply_to")
    return replace(
        message, reply_to=None, confidence=None, inferred=inferred, alternatives=alternatives
    )
