"""Labelled channels: the messages with their labels hidden, and the labels beside them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from replygraph.features.events import NEVER, Indices
from replygraph.linking.known import find_known
from replygraph.messages import Message, without_guesses, without_links

Parents = tuple[int, ...]


@dataclass(frozen=True)
class LabelledChannel:
    """Labels are partial, and speak of positions in `messages`.

    `parents` is empty where unknown; a message that starts a thread is its own parent.
    `threads` is NEVER where unknown. Lines of context can have a thread, through a reply to them,
    without being `scored`.
    """

    messages: list[Message]
    parents: list[Parents]
    threads: Indices
    scored: Indices
    annotated: bool = False  # by a corpus, whose threads are the components of the scored links
    from_platform: bool = False  # read from a chat service's export
    corrected: bool = False  # `link` wrote it, so a label among its guesses may be a correction
    community: str = ""  # the input that it came from, as that was named

    @property
    def name(self) -> str:
        return self.messages[0].channel or "default"

    def scoring(self, start: int, stop: int) -> "LabelledChannel":
        """The same channel, in which the messages outside this range are only context."""
        return replace(self, scored=self.scored[(self.scored >= start) & (self.scored < stop)])

    def select(self, positions: Indices) -> "LabelledChannel":
        """Some of the messages, in order. Links to the others become unknown."""
        place = {position: index for index, position in enumerate(positions.tolist())}
        return replace(
            self,
            messages=[self.messages[position] for position in place],
            parents=[tuple(place[p] for p in self.parents[at] if p in place) for at in place],
            threads=self.threads[positions],
            scored=np.flatnonzero(np.isin(positions, self.scored)),
        )


def from_messages(channel: Sequence[Message]) -> LabelledChannel:
    """The labels that the messages state themselves. A guess is not one."""
    channel = [without_guesses(message) for message in channel]
    parents = parent_positions(channel)
    # Links alone do not make threads: a reply click shows neither where its thread began nor
    # what else belongs to it. A thread is known from a stated name or a stated start.
    threads = find_known(channel).threads
    labelled = np.flatnonzero((threads != NEVER) | [bool(own) for own in parents])
    return LabelledChannel([without_links(m) for m in channel], parents, threads, labelled)


def from_links(channel: Sequence[Message], parents: list[Parents]) -> LabelledChannel:
    """A corpus's full annotation, whose threads are the connected components of its links."""
    labelled = [position for position, own in enumerate(parents) if own]
    threads = np.full(len(channel), NEVER)
    linked = [*labelled, *(parent for own in parents for parent in own)]
    threads[linked] = components(parents)[linked]
    hidden = [without_links(message) for message in channel]
    return LabelledChannel(hidden, parents, threads, np.array(labelled, np.int64), annotated=True)


def parent_positions(channel: Sequence[Message]) -> list[Parents]:
    """Each message's `reply_to` as positions, less the parents that are not in the channel."""
    position = {message.id: index for index, message in enumerate(channel)}
    return [
        (index,)
        if message.reply_to == ()
        else tuple(position[name] for name in message.reply_to or () if name in position)
        for index, message in enumerate(channel)
    ]


def components(parents: Sequence[Iterable[int]]) -> Indices:
    links = [(child, parent) for child, own in enumerate(parents) for parent in own]
    children, others = np.array(links, np.int64).reshape(-1, 2).T
    graph = coo_array((np.ones(len(links)), (children, others)), shape=(len(parents),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1], np.int64)
