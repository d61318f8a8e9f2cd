"""From the scores of a channel's blocks to its links and threads, one message after another."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from replygraph.linking.blocks import Cut, cuts
from replygraph.linking.choosing import Answer, Chooser, Option
from replygraph.linking.doubt import Doubt, drop_weak_links
from replygraph.linking.known import trace, with_kept_links
from replygraph.linking.links import Head, Link
from replygraph.linking.notes import RUNNERS_UP
from replygraph.linking.reviews import follow_reviews
from replygraph.messages import Alternative
from replygraph.models.base import Scores
from replygraph.storage import MEMORY, Storage

Observer = Callable[[int, Sequence[Option]], None]


class Decoder:
    """It needs no text. Give it the scores of each of its `cuts`, in order, and then `finish`.

    `note` hears each inferred link's id and choices, and `observe` each message's candidates.
    """

    def __init__(
        self,
        heads: Sequence[Head],
        *,
        by_rule: bool,
        doubt: Doubt,
        storage: Storage = MEMORY,
        note: Callable[[str, Sequence[Alternative]], None] | None = None,
        observe: Observer | None = None,
    ) -> None:
        heads = follow_reviews(heads, storage)
        self._known = self._given = trace(heads, storage)
        if any(head.kept for head in heads):
            heads = with_kept_links(heads, self._given, storage)
            self._known = trace(heads, storage)
        self._heads, self._doubt, self._storage = heads, doubt, storage
        self._coming = enumerate(zip(heads, self._known.parents, self._known.threads, strict=True))
        self._note, self._observe = None if by_rule else note, observe
        self._chooser = Chooser(
            by_rule=by_rule,
            alternatives=doubt.alternatives or 0,
            listed=RUNNERS_UP if self._note else 0,
        )
        self.given_names = self._known.first_members
        self._has_given_names = bool(self.given_names)
        self._members = storage.new_dict()
        self.links: list[Link] = storage.new_list()

    def cuts(self) -> Iterator[Cut]:
        return cuts(self._heads, self._known, self._storage)

    def decode(self, cut: Cut, scores: Scores) -> None:
        answers = self._chooser.answers(scores, cut.positions)
        for target, answer in zip(cut.targets, answers, strict=True):
            if target > len(self.links):
                self._link_up_to(target)
            self._link_next(answer)
            if self._observe:
                self._observe(target, answer.options)

    def adopt(self, links: Iterable[Link]) -> None:
        """Go on after links that an interrupted run had decoded."""
        for link in links:
            self._add(next(self._coming)[0], link)

    def finish(self) -> Sequence[Link]:
        self._link_up_to(len(self._heads))
        if self._doubt.min_confidence:
            drop_weak_links(self.links, self._heads, self._known, self._doubt, self._storage)
        return self.links

    def id_at(self, position: int) -> str:
        return self._heads[position].id

    def thread_at(self, position: int) -> str:
        return self.links[position].thread

    def members(self, thread: str) -> tuple[int, Sequence[int]]:
        found: tuple[int, Sequence[int]] = self._members.get(thread, (0, ()))
        return found

    def _link_up_to(self, position: int) -> None:
        """Link the messages before this one, which need no scores."""
        for _ in range(position - len(self.links)):
            self._link_next(None)

    def _link_next(self, answer: Answer | None) -> None:
        position, (head, parent, thread) = next(self._coming)
        if head.kept:
            self._add(position, head.kept._replace(parent=parent if head.reply_to else position))
            return
        link, choices = self._chooser.link(position, head, parent, thread, answer, self)
        if thread is not None and self._given.threads[position] is None:  # it follows from a guess
            link = link._replace(inferred=(*link.inferred, "thread"))
        if choices and self._note:
            self._note(head.id, choices)
        self._add(position, link)

    def _add(self, position: int, link: Link) -> None:
        self.links.append(link)
        if self._has_given_names and link.thread in self.given_names:
            size, members = self.members(link.thread)
            latest = members[max(len(members) - self._chooser.listed, 0) :]
            self._members[link.thread] = size + 1, (*latest, position)
