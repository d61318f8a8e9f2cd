"""What to say of a model's doubt: weak links left unknown, and the runners-up."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from replygraph.errors import ReplyGraphError
from replygraph.linking.known import Trace, new_thread_name
from replygraph.linking.links import Head, Link
from replygraph.messages import Alternative
from replygraph.models.base import Model
from replygraph.storage import Storage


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

    def rejects(self, link: Link) -> bool:
        """A given link has a confidence of 1, so it is never weak."""
        return (link.confidence or 0) < (self.min_confidence or 0)

    def check_model(self, model: Model) -> None:
        if model.is_rule and self != Doubt():
            option = "--alternatives" if self.min_confidence is None else "--min-confidence"
            raise ReplyGraphError(
                f"the rule '{model.name}' has no probabilities, which {option} needs; "
                "use a model, such as 'fast'"
            )


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def drop_weak_links(
    links: list[Link], heads: Sequence[Head], known: Trace, doubt: Doubt, storage: Storage
) -> None:
    """Leave a decoded channel's links below the minimum unknown. Their replies go with them."""

    def is_weak(index: int) -> bool:
        return doubt.rejects(links[index]) and not heads[index].kept

    # A link never leaves its thread, so what a known thread's member answers stays in it.
    held = storage.new_list(thread is not None for thread in known.threads)
    for index in reversed(range(len(links))):
        if held[index] and not is_weak(index):
            held[links[index].parent] = True
    for index, (head, is_held) in enumerate(zip(heads, held, strict=True)):
        link = links[index]
        if is_weak(index):
            thread = link.thread if is_held else new_thread_name(head, known.first_members)
            links[index] = left_unknown(link, doubt.alternatives)._replace(thread=thread)
        elif not is_held and link.thread != links[link.parent].thread:
            links[index] = link._replace(thread=links[link.parent].thread)


def left_unknown(link: Link, count: int | None) -> Link:
    alternatives = None
    if count:
        rejected = Alternative(link.reply_to or (), link.confidence or 0.0)
        # It need not come first: the decoder picks the likeliest thread before the parent.
        listed = [rejected, *(link.alternatives or ())][:count]
        alternatives = tuple(sorted(listed, key=lambda each: -each.confidence))
    inferred = tuple(name for name in link.inferred if name != "reply_to")
    return link._replace(
        reply_to=None, confidence=None, inferred=inferred, alternatives=alternatives
    )
