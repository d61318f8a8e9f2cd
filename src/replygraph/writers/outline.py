"""A channel's links and threads by position, whether or not the messages were linked."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from replygraph.arrays import NEVER
from replygraph.linking.known import find_known, new_thread_name
from replygraph.messages import Message, positions_by_channel


class Outline:
    """One channel. An index counts its own messages; `positions` are their places among all."""

    def __init__(self, name: str, positions: Sequence[int], everything: Sequence[Message]) -> None:
        self.name, self.positions = name, positions
        self.messages = [
            message if message.id is not None else replace(message, id=str(index))
            for index, message in enumerate(everything[position] for position in positions)
        ]
        self.index_of = {message.id: index for index, message in enumerate(self.messages)}
        self.quotations: dict[tuple[int, int], str] = {}  # kept by `captions.quoted`

    def parents(self, index: int) -> list[int]:
        """Those that are in the input, the likeliest first."""
        names = dict.fromkeys(self.messages[index].reply_to or ())
        return [parent for name in names if (parent := self.index_of.get(name, index)) < index]

    def tree(self, members: Sequence[int]) -> dict[int, int | None]:
        """Each member's likeliest parent among the members."""
        tree: dict[int, int | None] = {}
        for index in members:
            tree[index] = next((parent for parent in self.parents(index) if parent in tree), None)
        return tree

    @cached_property
    def threads(self) -> dict[str, list[int]]:
        """In the order of their first messages."""
        threads: dict[str, list[int]] = {}
        for index, name in enumerate(self._thread_names()):
            threads.setdefault(name, []).append(index)
        return threads

    def written_threads(self) -> Iterator[tuple[str, list[int]]]:
        """The threads less their system lines, where anything is left."""
        for name, members in self.threads.items():
            if written := [index for index in members if self.messages[index].kind != "system"]:
                yield name, written

    def _thread_names(self) -> list[str]:
        """What `link` takes as known. Of the rest, a message goes with its parent or alone."""
        if all(message.thread for message in self.messages):
            return [str(message.thread) for message in self.messages]
        known = find_known(self.messages)
        taken = set(known.thread_names)
        names: list[str] = []
        for message, number in zip(self.messages, known.threads.tolist(), strict=True):
            if number != NEVER:
                names.append(known.thread_names[number])
            elif message.reply_to:
                parent = self.index_of.get(message.reply_to[0], len(names))
                names.append(names[parent] if parent < len(names) else message.reply_to[0])
            else:
                names.append(new_thread_name(message, taken))
        return names


def outlines(messages: Sequence[Message]) -> list[Outline]:
    channels = positions_by_channel(messages)
    return [Outline(name, positions, messages) for name, positions in channels.items()]


def channel_prefix(channel: Outline, channels: Sequence[Outline]) -> str:
    """What makes an id unique among several channels. It ends at the first colon."""
    if len(channels) == 1:
        return ""
    return channel.name.replace("%", "%25").replace(":", "%3A") + ":"
