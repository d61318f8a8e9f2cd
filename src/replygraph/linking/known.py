"""What the input already knows: its links, and the threads that follow from them."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.linking.links import Head
from replygraph.messages import Message, free_name
from replygraph.storage import MEMORY, Storage


@dataclass(frozen=True)
class Trace:
    """For each message of a channel, its first parent's position or NEVER, and its thread or None.

    A message that starts a thread, or whose parent is not in the channel, is its own parent.
    `first_members` has a position for each of those threads.
    """

    parents: Sequence[int]
    threads: Sequence[str | None]
    first_members: Mapping[str, int]


@dataclass(frozen=True)
class Known:
    """A trace as arrays, with a number for each thread, or NEVER."""

    parents: Indices
    threads: Indices
    thread_names: list[str]


def find_known(channel: Sequence[Message]) -> Known:
    found = trace(channel)
    return Known(np.array(found.parents, np.int64), *numbered(found.threads))


def numbered(threads: Iterable[str | None]) -> tuple[Indices, list[str]]:
    numbers: dict[str, int] = {}
    found = [NEVER if name is None else numbers.setdefault(name, len(numbers)) for name in threads]
    return np.array(found, np.int64), list(numbers)


def trace(channel: Sequence[Head | Message], storage: Storage = MEMORY) -> Trace:
    parents = storage.new_list(repeat(NEVER, len(channel)))
    threads = storage.new_list(repeat(None, len(channel)))
    first_members, named = storage.new_dict(), storage.new_dict()
    for index, message in enumerate(channel):
        if message.thread is not None:
            threads[index] = message.thread
            if message.thread not in first_members:
                first_members[message.thread] = index
        if message.reply_to is not None:
            parents[index] = index
            named[message.reply_to[0] if message.reply_to else ""] = NEVER
    if named or first_members:
        _find_parents(channel, parents, named)
        _spread_threads(channel, parents, threads, first_members)
    return Trace(parents, threads, first_members)


def _find_parents(
    channel: Sequence[Head | Message], parents: list[int], named: dict[str, int]
) -> None:
    for index, message in enumerate(channel):
        if message.id is not None and message.id in named:
            named[message.id] = index
    for index, message in enumerate(channel):
        if message.reply_to and (parent := named.get(message.reply_to[0], NEVER)) != NEVER:
            parents[index] = parent


def _spread_threads(
    channel: Sequence[Head | Message],
    parents: Sequence[int],
    threads: list[str | None],
    first_members: dict[str, int],
) -> None:
    """Give each message its thread where that follows from what is given."""
    if first_members:
        # A platform may name a thread after its opener, and mark only the replies.
        for index, message in enumerate(channel):
            is_unmarked = message.thread is None and message.kind != "system"
            if is_unmarked and first_members.get(str(message.id), -1) > index:
                threads[index] = message.id
        # A parent is in its reply's thread...
        for index in reversed(range(len(channel))):
            if (parent := parents[index]) != NEVER and threads[parent] is None:
                threads[parent] = threads[index]
    # ...and a reply in its parent's.
    for index, (message, parent) in enumerate(zip(channel, parents, strict=True)):
        if parent == NEVER or threads[index] is not None:
            continue
        if message.reply_to:
            threads[index] = threads[parent]
        else:
            name = threads[index] = new_thread_name(message, first_members)
            first_members[name] = index


def new_thread_name(opener: Head | Message, taken: Container[str]) -> str:
    """The opener's id, unless a given thread happens to have that name."""
    return free_name(str(opener.id), taken)


def with_kept_links(channel: Sequence[Head], given: Trace, storage: Storage) -> Sequence[Head]:
    """Earlier guesses count as known, unless the input now puts them, or a parent, elsewhere."""
    heads, moved = storage.new_list(), storage.new_dict()  # by id: the thread now, or ""
    for head, thread in zip(channel, given.threads, strict=True):
        if (kept := head.kept) is None:
            if thread is not None or head.reply_to is not None:
                moved[head.id] = thread or ""
            heads.append(head)
            continue
        above = moved.get(kept.reply_to[0]) if kept.reply_to else None
        if thread is None:
            stays = above is None
        else:
            stays = thread == kept.thread and (head.reply_to is not None or above in (None, thread))
        if stays:
            heads.append(head._replace(reply_to=kept.reply_to, thread=kept.thread))
        else:
            moved[head.id] = thread or ""
            heads.append(head._replace(kept=None))
    return heads
