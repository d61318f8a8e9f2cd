"""The messages of each channel, with their links and threads by index, as writers need them.

The messages need not have been linked.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import groupby

from replygraph.arrays import NEVER
from replygraph.linking.known import find_known, new_thread_name
from replygraph.messages import (
    Marked,
    Message,
    has_inferred_link,
    is_left_unknown,
    positions_by_channel,
)
from replygraph.questions.exchanges import Exchange
from replygraph.questions.finding import find_exchanges

MAX_THREAD_NAME = 300  # characters that are looked at or shown
_MIN_PLATFORM_ID = 8  # characters
_ID_LIKE = re.compile(
    r"""
      [\W\d_]*                                                          # 1700000000.000100
    | (?:[a-z]|conv(?:o|ersation)?|thread|topic|cluster|id)[-_\ #:]?\d*  # T3, conv_17
    | (?:\$|t\d_)\S+                                                    # Matrix, Reddit
    | (?=(?:\D*\d){5}|.*\d[a-z]+\d)[!-~]+                               # hashes, UUIDs
    | \(no\ topic\)
    """,
    re.VERBOSE | re.IGNORECASE,
)


class ChannelView:
    """One channel. An index counts its own messages; `positions` are their places among all."""

    def __init__(
        self,
        name: str,
        positions: Sequence[int],
        everything: Sequence[Message],
        get_exchanges: Callable[[], Mapping[str, Sequence[Exchange]]],
    ) -> None:
        self.name, self.positions, self._get_exchanges = name, positions, get_exchanges
        self.messages = [
            message if message.id is not None else replace(message, id=str(index))
            for index, message in enumerate(everything[position] for position in positions)
        ]
        self.index_of = {message.id: index for index, message in enumerate(self.messages)}
        self.quotations: dict[tuple[int, int], str] = {}  # the cache of `captions.quoted`

    @cached_property
    def threads(self) -> dict[str, list[int]]:
        """Each thread's members by its name, in the order of the threads' first messages."""
        threads: dict[str, list[int]] = {}
        for index, name in enumerate(self._thread_names()):
            threads.setdefault(name, []).append(index)
        return threads

    @cached_property
    def exchanges(self) -> dict[int, Exchange]:
        """By the index of each question."""
        own = self._get_exchanges().get(self.name, ())
        return {self.index_of[exchange.message.id]: exchange for exchange in own}

    def with_threads(self) -> Iterator[Message]:
        """Its messages, each with its channel and thread, as if they had been linked."""
        for message, thread in zip(self.messages, self._thread_names(), strict=True):
            is_whole = message.thread == thread and message.channel == self.name
            yield message if is_whole else replace(message, channel=self.name, thread=thread)

    def written_threads(self) -> Iterator[tuple[str, list[int]]]:
        """The threads without their system lines, where anything is left."""
        for name, members in self.threads.items():
            written = [index for index in members if self.messages[index].kind != "system"]
            if written:
                yield name, written

    def parents(self, index: int) -> list[int]:
        """A message's parents that are in the input, the likeliest first."""
        ids = dict.fromkeys(self.messages[index].reply_to or ())
        return [parent for name in ids if (parent := self.index_of.get(name, index)) < index]

    def tree(self, members: Sequence[int]) -> dict[int, int | None]:
        """Each member's likeliest parent among the members."""
        tree: dict[int, int | None] = {}
        for index in members:
            tree[index] = next((parent for parent in self.parents(index) if parent in tree), None)
        return tree

    def opener_is_missing(self, thread: str) -> bool:
        """Whether the thread began with a message that is not in the input."""
        index = self.threads[thread][0]
        first = self.messages[index]
        if first.reply_to:
            return not self.parents(index)
        # A system line can stand in the place of an opener that was deleted.
        opener = self.index_of.get(thread)
        is_there = opener == index or (
            opener is not None and self.messages[opener].kind != "system"
        )
        if is_there or (first.reply_to == () and not has_inferred_link(first)):
            return False
        # Slack and Matrix state no parent, but name a thread by its opener's id. That id looks like
        # the id of any other message.
        first_id = str(first.id)
        alike = len(thread) == len(first_id) >= _MIN_PLATFORM_ID and thread[0] == first_id[0]
        return alike and is_id_like(thread)

    def _thread_names(self) -> list[str]:
        """Each message's thread: the one that `link` takes as known, its parent's, or a new one."""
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


def channel_views(
    messages: Sequence[Message], around: Iterable[Marked] | None = None
) -> list[ChannelView]:
    """A view of each channel, in order of appearance. `around` is from `marked_by_channel`."""

    @cache  # for all channels at once, since many short ones would each cost a call of the model
    def get_exchanges() -> dict[str, list[Exchange]]:
        marked = around or ((message, True) for view in views for message in view.with_threads())
        by_channel = groupby(find_exchanges(marked), lambda each: str(each.message.channel))
        return {name: list(own) for name, own in by_channel}

    channels = positions_by_channel(messages).items()
    views = [ChannelView(name, positions, messages, get_exchanges) for name, positions in channels]
    return views


def marked_by_channel(messages: Sequence[Message], chosen: Sequence[bool]) -> Iterator[Marked]:
    """Channel by channel, each message with its thread, and whether it is in the chosen period."""
    for view in channel_views(messages):
        yield from zip(view.with_threads(), map(chosen.__getitem__, view.positions), strict=True)


def channel_prefix(channel: ChannelView, channels: Sequence[ChannelView]) -> str:
    """What makes an id unique among several channels. It ends at the first colon."""
    if len(channels) == 1:
        return ""
    return channel.name.replace("%", "%25").replace(":", "%3A") + ":"


def thread_confidence(thread: Sequence[Message]) -> float | None:
    """The mean confidence of a thread's messages. None if one was placed by a rule, or not at all.

    The minimum, and products along the paths to the start, fall with a thread's length. They tell
    less well than the mean how far the thread agrees with the true one.
    """
    written = [message for message in thread if message.kind != "system"] or thread
    known = [each for each in map(_confidence_in_thread, written) if each is not None]
    return round(math.fsum(known) / len(known), 4) if len(known) == len(written) else None


def _confidence_in_thread(message: Message) -> float | None:
    has_given_link = message.reply_to is not None and not has_inferred_link(message)
    has_given_thread = message.thread is not None and "thread" not in (message.inferred or ())
    if has_given_link or has_given_thread:  # in a given thread, a wrong parent moves nothing
        return 1.0
    return 0.0 if is_left_unknown(message) else message.confidence


def is_id_like(name: str) -> bool:
    """Whether a thread's name is an id, which tells a reader nothing."""
    return _ID_LIKE.fullmatch(name[:MAX_THREAD_NAME]) is not None
