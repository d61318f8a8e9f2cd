"""From one message's scores to its link and its thread."""

from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from replygraph.features.events import NEVER, Floats, Indices
from replygraph.linking.known import new_thread_name
from replygraph.linking.links import Head, Link
from replygraph.messages import Alternative
from replygraph.models.base import Scores

# A candidate's position in the channel, and its probability (None from a rule).
Option = tuple[int, float | None]

_DIGITS = 4


class Earlier(Protocol):
    """The messages of a channel that are linked already."""

    @property
    def given_names(self) -> Container[str]: ...

    def id_at(self, position: int) -> str: ...

    def thread_at(self, position: int) -> str: ...

    def members(self, thread: str) -> tuple[int, Sequence[int]]:
        """How many a given thread has, and at least the latest `listed` + 1."""


class Answer(NamedTuple):
    """A model's scores for one message, with the positions of its channel.

    `sure` is the link and its runners-up, where that link outweighs all the others together.
    `choice` is the model's own, which stands unless a given thread rules it out.
    """

    candidates: Indices
    weights: Floats | None
    choice: int
    sure: list[Option] | None

    @property
    def options(self) -> list[Option]:
        parents = self.candidates.tolist()
        weights = [None] * len(parents) if self.weights is None else self.weights.tolist()
        return [option for option in zip(parents, weights, strict=True) if option[0] != NEVER]


class Chooser:
    """Given links stay, and given threads are never split or merged.

    A link comes with `listed` runners-up, of which the message gets the first `alternatives`.
    """

    def __init__(self, *, by_rule: bool, alternatives: int = 0, listed: int = 0) -> None:
        self._certain = None if by_rule else 1.0
        self._alternatives = alternatives
        self.listed = max(alternatives, listed)

    def answers(self, scores: Scores, positions: Indices) -> Iterator[Answer]:
        """`positions` are those of the block's messages."""
        positions = np.append(positions, NEVER)
        candidates, weights = positions[scores.candidates], scores.probabilities
        nothing = [None] * len(candidates)
        choices = [NEVER] * len(nothing) if scores.choices is None else positions[scores.choices]
        sure: Sequence[list[Option] | None] = nothing
        if weights is not None and scores.choices is None:
            sure = self._sure(candidates, weights)
        return map(Answer, candidates, nothing if weights is None else weights, choices, sure)

    def _sure(self, candidates: Indices, weights: Floats) -> list[list[Option] | None]:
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
        head: Head,
        parent: int,
        thread: str | None,
        answer: Answer | None,
        earlier: Earlier,
    ) -> tuple[Link, tuple[Alternative, ...]]:
        """`parent` and `thread` are what is known. The link comes first among the choices."""
        inferred: tuple[str, ...] = ("thread",) if thread is None else ()
        reply_to, alternatives = head.reply_to, None
        confidence: float | None = 1.0
        choices: tuple[Alternative, ...] = ()
        if reply_to is None:
            chosen = self._choose(position, answer, thread, earlier)
            parent, confidence = chosen[0]
            reply_to = () if parent == position else (earlier.id_at(parent),)
            if self.listed:
                choices = tuple(_as_choice(position, option, earlier) for option in chosen)
                alternatives = choices[1 : 1 + self._alternatives] if self._alternatives else None
            inferred = ("reply_to", *inferred)
        if thread is None and parent != position:
            thread = earlier.thread_at(parent)
        elif thread is None:  # the replies to one absent message belong together
            thread = reply_to[0] if reply_to else new_thread_name(head, earlier.given_names)
        rounded = None if confidence is None else round(confidence, _DIGITS)
        return Link(parent, reply_to, thread, rounded, inferred, alternatives), choices

    def _choose(
        self, position: int, answer: Answer | None, thread: str | None, earlier: Earlier
    ) -> list[Option]:
        """The link to make, and then the runners-up that were asked for."""
        if answer and answer.sure and thread is None:
            return answer.sure
        options, choice = (answer.options, int(answer.choice)) if answer else ([], NEVER)
        if thread is not None:
            size, members = earlier.members(thread)
            if not size:
                return [(position, self._certain)]
            options = [o for o in options if o[0] != position and earlier.thread_at(o[0]) == thread]
            if not options:  # the thread is out of the model's reach
                latest = reversed(members[-1 - self.listed :])
                return [(member, self._certain and 1 / size) for member in latest]
        if not options:
            return [(position, self._certain)]
        weights = {parent: weight for parent, weight in options if weight is not None}
        if not weights:
            return [options[0]]
        total = sum(weights.values())
        parent = choice if choice in weights else max(weights, key=weights.__getitem__)
        if parent != choice and 2 * weights[parent] <= total:  # or no other thread can outweigh it
            parent = _likeliest(position, weights, earlier)
        listed = [parent, *self._runners_up(weights, parent)]
        return [(each, weights[each] / total if total else 1 / len(weights)) for each in listed]

    def _runners_up(self, weights: dict[int, float], parent: int) -> list[int]:
        if not self.listed:
            return []
        others = [(weight, other) for other, weight in weights.items() if other != parent]
        best = sorted(others, reverse=True)[: self.listed]
        return [other for weight, other in best if weight > 0]


def _as_choice(position: int, option: Option, earlier: Earlier) -> Alternative:
    parent, probability = option
    ids = () if parent == position else (earlier.id_at(parent),)
    return Alternative(ids, round(probability or 0.0, _DIGITS))


def _likeliest(position: int, weights: dict[int, float], earlier: Earlier) -> int:
    """The likeliest thread first, and then the likeliest parent in it."""
    by_thread: dict[str | None, list[tuple[float, int]]] = {}
    for parent, probability in weights.items():
        thread = None if parent == position else earlier.thread_at(parent)
        by_thread.setdefault(thread, []).append((probability, parent))
    best = max(by_thread.values(), key=lambda group: sum(weight for weight, _ in group))
    return max(best)[1]
