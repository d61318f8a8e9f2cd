"""From scores to links and threads, one message after another."""

from collections.abc import Sequence
from dataclasses import replace

from replygraph.features.events import NEVER
from replygraph.linking.known import Known, new_thread_name
from replygraph.linking.notes import RUNNERS_UP, Notes
from replygraph.messages import Alternative, Message

# A candidate's position in the channel, and its probability (None from a rule).
Option = tuple[int, float | None]

_DIGITS = 4


class Decoder:
    """Links a channel in order. Given links stay, and given threads are never split or merged."""

    def __init__(
        self,
        channel: Sequence[Message],
        known: Known,
        *,
        by_rule: bool,
        alternatives: int = 0,
        notes: Notes | None = None,
    ) -> None:
        self.linked: list[Message] = []
        self._channel = channel
        self._known = known
        self._certain = None if by_rule else 1.0
        self._alternatives = alternatives
        self._notes = None if by_rule else notes
        self._listed = max(alternatives, RUNNERS_UP if self._notes else 0)
        self._given_names = set(known.thread_names)
        self._threads: list[str] = []
        self._members: dict[str, list[int]] = {}

    def link_up_to(self, position: int) -> None:
        """Link the messages before this one that need no scores."""
        while len(self.linked) < position:
            self.link_next(())

    def link_next(self, options: Sequence[Option], choice: int = NEVER) -> None:
        """`choice` is the model's own. It stands unless a given thread rules it out."""
        position = len(self.linked)
        message = self._channel[position]
        number = self._known.threads[position]
        thread = None if number == NEVER else self._known.thread_names[number]
        inferred: tuple[str, ...] = ("thread",) if thread is None else ()
        reply_to, alternatives = message.reply_to, None
        confidence: float | None
        if reply_to is None:
            chosen = self._choose(position, options, choice, thread)
            parent, confidence = chosen[0]
            reply_to = self._ids(position, parent)
            if self._listed:
                alternatives = self._note(position, chosen)
            inferred = ("reply_to", *inferred)
        else:
            parent, confidence = int(self._known.parents[position]), 1.0
        if thread is None:
            thread = self._threads[parent] if parent != position else self._new_thread(message)
        self._threads.append(thread)
        self._members.setdefault(thread, []).append(position)
        rounded = None if confidence is None else round(confidence, _DIGITS)
        self.linked.append(
            replace(
                message,
                reply_to=reply_to,
                thread=thread,
                confidence=rounded,
                inferred=inferred,
                alternatives=alternatives,
            )
        )

    def _note(self, position: int, chosen: Sequence[Option]) -> tuple[Alternative, ...] | None:
        """The notes get all of these, and the message as many runners-up as were asked for."""
        choices = tuple(
            Alternative(self._ids(position, parent), round(probability or 0.0, _DIGITS))
            for parent, probability in chosen
        )
        if self._notes:
            self._notes.note_choices(self._channel[position], choices)
        return choices[1 : 1 + self._alternatives] if self._alternatives else None

    def _ids(self, position: int, parent: int) -> tuple[str, ...]:
        return () if parent == position else (str(self._channel[parent].id),)

    def _new_thread(self, message: Message) -> str:
        if message.reply_to:  # the replies to one absent message belong together
            return message.reply_to[0]
        return new_thread_name(message, self._given_names)

    def _choose(
        self, position: int, options: Sequence[Option], choice: int, thread: str | None
    ) -> list[Option]:
        """The link to make, and then the runners-up that were asked for."""
        if thread is not None:
            members = self._members.get(thread)
            if members is None:
                return [(position, self._certain)]
            options = [o for o in options if o[0] != position and self._threads[o[0]] == thread]
            if not options:  # the thread is out of the model's reach
                latest = reversed(members[-1 - self._listed :])
                return [(member, self._certain and 1 / len(members)) for member in latest]
        if not options:
            return [(position, self._certain)]
        weighted = [(parent, weight) for parent, weight in options if weight is not None]
        if not weighted:
            return [options[0]]
        weights = dict(weighted)
        total = sum(weights.values())
        parent = choice if choice in weights else max(weights, key=weights.__getitem__)
        if parent != choice and 2 * weights[parent] <= total:  # or no other thread can outweigh it
            parent = self._likeliest(position, weighted)
        listed = [parent, *self._runners_up(weights, parent)]
        return [(each, weights[each] / total if total else 1 / len(weighted)) for each in listed]

    def _runners_up(self, weights: dict[int, float], parent: int) -> list[int]:
        if not self._listed:
            return []
        others = [(weight, other) for other, weight in weights.items() if other != parent]
        best = sorted(others, reverse=True)[: self._listed]
        return [other for weight, other in best if weight > 0]

    def _likeliest(self, position: int, options: Sequence[tuple[int, float]]) -> int:
        """The likeliest thread first, and then the likeliest parent in it."""
        by_thread: dict[str | None, list[tuple[float, int]]] = {}
        for parent, probability in options:
            thread = None if parent == position else self._threads[parent]
            by_thread.setdefault(thread, []).append((probability, parent))
        best = max(by_thread.values(), key=lambda group: sum(weight for weight, _ in group))
        return max(best)[1]
