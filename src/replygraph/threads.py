"""Threads: the linked messages, grouped."""

from collections.abc import Iterator, Sequence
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
