"""What the input already knows: its links, and the threads that follow from them."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.messages import Message


@dataclass(frozen=True)
class Known:
    """For each message of a channel, its first parent's position and its thread's number, or NEVER.

    A message that starts a thread, or whose parent is not in the channel, is its own parent.
    """

    parents: Indices
    threads: Indices
    thread_names: list[str]


def find_known(channel: Sequence[Message]) -> Known:
    position = {message.id: index for index, message in enumerate(channel)}
    parents = [position.get(m.reply_to[0]) if m.reply_to else None for m in channel]
    numbers: dict[str, int] = {}
    threads = [
        NEVER if name is None else numbers.setdefault(name, len(numbers))
        for name in _thread_names(channel, parents)
    ]
    known_parents = [
        NEVER if message.reply_to is None else index if parent is None else parent
        for index, (message, parent) in enumerate(zip(channel, parents, strict=True))
    ]
    return Known(np.array(known_parents, np.int64), np.array(threads, np.int64), list(numbers))


def _thread_names(channel: Sequence[Message], parents: Sequence[int | None]) -> list[str | None]:
    """Each message's thread where it is given or follows from what is given."""
    threads = [message.thread for message in channel]
    first_members: dict[str | None, int] = {}
    for index, thread in enumerate(threads):
        first_members.setdefault(thread, index)

    # A platform may name a thread after its opener, and mark only the replies.
    for index, message in enumerate(channel):
        is_unmarked = message.thread is None and message.kind != "system"
        if is_unmarked and first_members.get(message.id, -1) > index:
            threads[index] = message.id
    # A parent is in its reply's thread...
    for index in reversed(range(len(channel))):
        if (parent := parents[index]) is not None and threads[parent] is None:
            threads[parent] = threads[index]
    # ...and a reply in its parent's.
    for index, message in enumerate(channel):
        if threads[index] is not None:
            continue
        if (parent := parents[index]) is not None:
            threads[index] = threads[parent]
        elif message.reply_to == ():
            threads[index] = new_thread_name(message, first_members)
    return threads


def new_thread_name(opener: Message, taken: Container[str | None]) -> str:
    """The opener's id, unless a given thread happens to have that name."""
    name = str(opener.id)
    while name in taken:
        name += "~"
    return name
