"""Threads: the linked messages, grouped."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import overload

from replygraph.messages import Message


@dataclass(frozen=True, kw_only=True, repr=False)
class Thread(Sequence[Message]):
    """The messages of one thread, in order. Its `id` is unique in its `channel`."""

    id: str
    channel: str
    _messages: tuple[Message, ...]

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | Sequence[Message]:
        return self._messages[index]

    def __iter__(self) -> Iterator[Message]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)

    def __repr__(self) -> str:
        return f"<Thread {self.id!r} of channel {self.channel!r}: {len(self)} messages>"


def group_threads(messages: Iterable[Message]) -> list[Thread]:
    """In the order of their first messages. A message of no known thread goes with its parent."""
    groups: dict[tuple[str, str], list[Message]] = {}
    thread_of: dict[tuple[str, str | None], str] = {}
    for message in messages:
        channel = message.channel or "default"
        parent = message.reply_to[0] if message.reply_to else str(message.id)
        name = message.thread or thread_of.get((channel, parent), parent)
        thread_of[channel, message.id] = name
        groups.setdefault((channel, name), []).append(message)
    return [
        Thread(id=name, channel=channel, _messages=tuple(members))
        for (channel, name), members in groups.items()
    ]
