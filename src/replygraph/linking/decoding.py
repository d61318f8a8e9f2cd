"""From a model's scores to links and threads, one message after another."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, repeat
from numbers import Integral, Real
from operator import eq
from typing import NamedTuple, Protocol

import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.errors import ReplyGraphError
from replygraph.linking.blocks import BlockPlan, plan_blocks
from replygraph.linking.known import (
    MEMORY,
    Header,
    Link,
    Storage,
    follow_reviews,
    known_links,
    new_thread_name,
    with_kept_links,
)
from replygraph.linking.notes import RUNNERS_UP
from replygraph.messages import Alternative
from replygraph.models.base import Model, Scores

# A candidate's position in the channel, and its probability (None from a rule).
Candidate = tuple[int, float | None]
Observer = Callable[[int, Sequence[Candidate]], None]

_DIGITS = 4


@dataclass(frozen=True, kw_only=True)
class ConfidenceOptions:
    """What to do about weak links and runners-up. None where the user did not give the option."""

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
        if model.is_rule and self != ConfidenceOptions():
            option = "--alternatives" if self.min_confidence is None else "--min-confidence"
            raise ReplyGraphError(
                f"the rule '{model.name}' has no probabilities, which {option} needs; "
                "use a model, such as 'fast'"
            )


class LinkedSoFar(Protocol):
    """The messages of a channel that are linked already."""

    @property
    def given_names(self) -> Container[str]: ...

    def id_at(self, position: int) -> str: ...

    def thread_at(self, position: int) -> str: ...

    def members(self, thread: str) -> tuple[int, Sequence[int]]:
        """How many a given thread has, and at least the latest `listed` + 1."""


class MessageScores(NamedTuple):
    """A model's scores for one message, with the positions of its channel.

    `sure` is the link and its runners-up, where that link outweighs all the others together.
    `choice` is the model's own, which stands unless a given thread rules it out.
    """

    candidates: Indices
    weights: Floats | None
    choice: int
    sure: list[Candidate] | None

    @property
    def as_list(self) -> list[Candidate]:
        parents = self.candidates.tolist()
        weights = [None] * len(parents) if self.weights is None else self.weights.tolist()
        return [
            candidate for candidate in zip(parents, weights, strict=True) if candidate[0] != NEVER
        ]


class LinkChooser:
    """Chooses one message's link and thread, for a whole channel and for a stream alike.

    Given links stay, and given threads are never split or merged.
    A link comes with `listed` runners-up, of which the message gets the first `alternatives`.
    """

    def __init__(self, *, by_rule: bool, alternatives: int = 0, listed: int = 0) -> None:
        self._certain = None if by_rule else 1.0
        self._alternatives = alternatives
        self.listed = max(alternatives, listed)

    def by_message(self, scores: Scores, positions: Indices) -> Iterator[MessageScores]:
        """A block's scores, target by target. `positions` are those of its messages."""
        positions = np.append(positions, NEVER)
        candidates, weights = positions[scores.candidates], scores.probabilities
        nothing = [None] * len(candidates)
        choices = [NEVER] * len(nothing) if scores.choices is None else positions[scores.choices]
        sure: Sequence[list[Candidate] | None] = nothing
        if weights is not None and scores.choices is None:
            sure = self._sure(candidates, weights)
        return map(
            MessageScores, candidates, nothing if weights is None else weights, choices, sure
        )

    def _sure(self, candidates: Indices, weights: Floats) -> list[list[Candidate] | None]:
        shares = np.where(candidates == NEVER, 0, weights).astype(np.float64)
        shares /= np.maximum(shares.cumsum(axis=1)[:, -1:], 1e-300)
        if self.listed:
            order = np.argsort(-shares, axis=1, kind="stable")[:, : self.listed + 1]
        else:
            order = shares.argmax(axis=1, keepdims=True)
        rows = np.arange(len(order))[:, None]
        return [
            [each for each in zip(parents, own, strict=True) if each[1]] if own[0] > 0.5 else None
            for parents, own in zip(
                candidates[rows, order].tolist(), shares[rows, order].tolist(), strict=True
            )
        ]

    def link(
        self,
        position: int,
        header: Header,
        parent: int,
        thread: str | None,
        scored: MessageScores | None,
        earlier: LinkedSoFar,
    ) -> tuple[Link, tuple[Alternative, ...]]:
        """`parent` and `thread` are what is known. The link comes first among the choices."""
        inferred: tuple[str, ...] = ("thread",) if thread is None else ()
        reply_to, alternatives = header.reply_to, None
        confidence: float | None = 1.0
        choices: tuple[Alternative, ...] = ()
        if reply_to is None:
            chosen = self._choose(position, scored, thread, earlier)
            parent, confidence = chosen[0]
            reply_to = () if parent == position else (earlier.id_at(parent),)
            if self.listed:
                choices = tuple(_as_choice(position, candidate, earlier) for candidate in chosen)
                alternatives = choices[1 : 1 + self._alternatives] if self._alternatives else None
            inferred = ("reply_to", *inferred)
        if thread is None and parent != position:
            thread = earlier.thread_at(parent)
        elif thread is None:  # the replies to one absent message belong together
            thread = reply_to[0] if reply_to else new_thread_name(header, earlier.given_names)
        rounded = None if confidence is None else round(confidence, _DIGITS)
        return Link(parent, reply_to, thread, rounded, inferred, alternatives), choices

    def _choose(
        self, position: int, scored: MessageScores | None, thread: str | None, earlier: LinkedSoFar
    ) -> list[Candidate]:
        """The link to make, and then the runners-up that were asked for."""
        if scored and scored.sure and thread is None:
            return scored.sure
        candidates, choice = (scored.as_list, int(scored.choice)) if scored else ([], NEVER)
        if thread is not None:
            size, members = earlier.members(thread)
            if not size:
                return [(position, self._certain)]
            candidates = [
                o for o in candidates if o[0] != position and earlier.thread_at(o[0]) == thread
            ]
            if not candidates:  # the thread is out of the model's reach
                latest = reversed(members[-1 - self.listed :])
                return [(member, self._certain and 1 / size) for member in latest]
        if not candidates:
            return [(position, self._certain)]
        weights = {parent: weight for parent, weight in candidates if weight is not None}
        if not weights:
            return [candidates[0]]
        total = sum(weights.values())
        parent = choice if choice in weights else max(weights, key=weights.__getitem__)
        if parent != choice and 2 * weights[parent] <= total:  # or no other thread can outweigh it
            parent = _likeliest(position, weights, earlier)
        listed = [parent]
        if self.listed:
            others = [(weight, other) for other, weight in weights.items() if other != parent]
            best = sorted(others, reverse=True)[: self.listed]
            listed += [other for weight, other in best if weight > 0]
        return [(each, weights[each] / total if total else 1 / len(weights)) for each in listed]


def left_unknown(link: Link, count: int | None) -> Link:
    """A weak link is not made. It becomes one of the `count` alternatives instead."""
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


def _as_choice(position: int, candidate: Candidate, earlier: LinkedSoFar) -> Alternative:
    parent, probability = candidate
    ids = () if parent == position else (earlier.id_at(parent),)
    return Alternative(ids, round(probability or 0.0, _DIGITS))


def _likeliest(position: int, weights: dict[int, float], earlier: LinkedSoFar) -> int:
    """The likeliest thread first, and then the likeliest parent in it."""
    threads = [None if parent == position else earlier.thread_at(parent) for parent in weights]
    totals = dict.fromkeys(threads, 0.0)
    for thread, weight in zip(threads, weights.values(), strict=True):
        totals[thread] += weight
    is_in_best = map(eq, threads, repeat(max(totals, key=totals.__getitem__)))
    return max(compress(zip(weights.values(), weights, strict=True), is_in_best))[1]


class Decoder:
    """Finds the links of one whole channel. It needs no text.

    Give it the scores of each of its `plans`, in order, and then call `finish`.
    `note` is given each inferred link's id and choices, and `observe` each message's candidates.
    """

    def __init__(
        self,
        headers: Sequence[Header],
        *,
        by_rule: bool,
        confidence: ConfidenceOptions,
        storage: Storage = MEMORY,
        note: Callable[[str, Sequence[Alternative]], None] | None = None,
        observe: Observer | None = None,
    ) -> None:
        headers = follow_reviews(headers, storage)
        self._known = self._given = known_links(headers, storage)
        if any(header.kept for header in headers):
            headers = with_kept_links(headers, self._given, storage)
            self._known = known_links(headers, storage)
        self._headers, self._confidence, self._storage = headers, confidence, storage
        self._coming = enumerate(
            zip(headers, self._known.parents, self._known.threads, strict=True)
        )
        self._note, self._observe = None if by_rule else note, observe
        self._chooser = LinkChooser(
            by_rule=by_rule,
            alternatives=confidence.alternatives or 0,
            listed=RUNNERS_UP if self._note else 0,
        )
        self.given_names = self._known.first_members
        self._has_given_names = bool(self.given_names)
        self._members = storage.new_dict()
        self.links: list[Link] = storage.new_list()

    def plans(self) -> Iterator[BlockPlan]:
        return plan_blocks(self._headers, self._known, self._storage)

    def decode(self, plan: BlockPlan, scores: Scores) -> None:
        by_message = self._chooser.by_message(scores, plan.positions)
        for target, scored in zip(plan.targets, by_message, strict=True):
            if target > len(self.links):
                self._link_up_to(target)
            self._link_next(scored)
            if self._observe:
                self._observe(target, scored.as_list)

    def adopt(self, links: Iterable[Link]) -> None:
        """Go on after links that an interrupted run had decoded."""
        for link in links:
            self._add(next(self._coming)[0], link)

    def finish(self) -> Sequence[Link]:
        self._link_up_to(len(self._headers))
        if self._confidence.min_confidence:
            self._drop_weak_links()
        return self.links

    def id_at(self, position: int) -> str:
        return self._headers[position].id

    def thread_at(self, position: int) -> str:
        return self.links[position].thread

    def members(self, thread: str) -> tuple[int, Sequence[int]]:
        found: tuple[int, Sequence[int]] = self._members.get(thread, (0, ()))
        return found

    def _link_up_to(self, position: int) -> None:
        """Link the messages before this one, which need no scores."""
        for _ in range(position - len(self.links)):
            self._link_next(None)

    def _link_next(self, scored: MessageScores | None) -> None:
        position, (header, parent, thread) = next(self._coming)
        if header.kept:
            self._add(
                position, header.kept._replace(parent=parent if header.reply_to else position)
            )
            return
        link, choices = self._chooser.link(position, header, parent, thread, scored, self)
        if thread is not None and self._given.threads[position] is None:  # it follows from a guess
            link = link._replace(inferred=(*link.inferred, "thread"))
        if choices and self._note:
            self._note(header.id, choices)
        self._add(position, link)

    def _drop_weak_links(self) -> None:
        """Leave the links below the minimum confidence unknown. Their replies go with them."""
        links, headers, known = self.links, self._headers, self._known

        def is_weak(index: int) -> bool:
            return self._confidence.rejects(links[index]) and not headers[index].kept

        # A link never leaves its thread, so what a known thread's member answers stays in it.
        held = self._storage.new_list(thread is not None for thread in known.threads)
        for index in reversed(range(len(links))):
            if held[index] and not is_weak(index):
                held[links[index].parent] = True
        for index, (header, is_held) in enumerate(zip(headers, held, strict=True)):
            link = links[index]
            if is_weak(index):
                thread = link.thread if is_held else new_thread_name(header, known.first_members)
                unknown = left_unknown(link, self._confidence.alternatives)
                links[index] = unknown._replace(thread=thread)
            elif not is_held and link.thread != links[link.parent].thread:
                links[index] = link._replace(thread=links[link.parent].thread)

    def _add(self, position: int, link: Link) -> None:
        self.links.append(link)
        if self._has_given_names and link.thread in self.given_names:
            size, members = self.members(link.thread)
            latest = members[max(len(members) - self._chooser.listed, 0) :]
            self._members[link.thread] = size + 1, (*latest, position)


def _is_a(value: object, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)
