"""The latest messages of an export or of a linked file, as the history of a stream's channels."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from replygraph.errors import ReplyGraphError
from replygraph.linking import live
from replygraph.linking.channel import Linker
from replygraph.messages import Message, with_review
from replygraph.readers.events.changes import Directory
from replygraph.times import moment_of


@dataclass
class History:
    """What a live channel would hold: its latest lines, and its first written one, by position."""

    latest: deque[tuple[int, Message]] = field(default_factory=lambda: deque(maxlen=live.HISTORY))
    opener: tuple[int, Message] | None = None

    def add(self, message: Message) -> None:
        line = self.latest[-1][0] + 1 if self.latest else 0, message
        self.latest.append(line)
        if self.opener is None and message.kind != "system":
            self.opener = line

    @property
    def lines(self) -> list[tuple[int, Message]]:
        if self.opener and self.opener[0] < self.latest[0][0]:
            return [self.opener, *self.latest]
        return list(self.latest)

    @property
    def last_seconds(self) -> float:
        moment = moment_of(self.latest[-1][1].time)
        return moment[1] if moment and moment[0] == "date" else -math.inf

    def linked(self, channel: str, linker: Linker) -> list[tuple[int, Message]]:
        """Its lines with their links, under the name that the channel has in the stream."""
        lines = self.lines
        messages: dict[str | None, Message] = {}
        for _, message in lines:  # a log that is read lazily may repeat an id
            old = messages.get(message.id)
            message = with_review(message, old) if old else message  # noqa: PLW2901
            messages[message.id] = replace(message, channel=channel)
        positions = [at for at, _ in lines] if len(messages) == len(lines) else range(len(messages))
        (linked,) = linker.link([list(messages.values())])
        return list(zip(positions, linked, strict=True))


def histories(messages: Iterable[Message]) -> dict[str, History]:
    found: dict[str, History] = {}
    for message in messages:
        if (channel := str(message.channel)) not in found:
            found[channel] = History()
        found[channel].add(message)
    return found


def by_id(
    found: Mapping[str, History], stated: Mapping[str, str], given: Mapping[str, str]
) -> dict[str, History]:
    """Under the ids that were `given`, or that the export `stated`. The latest active is first."""
    if absent := [name for name in given if name not in found]:
        names = ", ".join(map(repr, list(found)[:20]))
        raise ReplyGraphError(f"no channel {absent[0]!r}; the input has: {names or 'none'}")
    renamed: dict[str, History] = {}
    for name in reversed(sorted(found, key=lambda name: found[name].last_seconds)):  # noqa: C413
        if (channel := str(given.get(name) or stated.get(name) or name)) in renamed:
            raise ReplyGraphError(f"two channels of the input would have the id {channel!r}")
        renamed[channel] = found[name]
    return renamed


def learn_from(messages: Iterable[Message], directory: Directory) -> None:
    """Note what an export knows and events leave out: people's names, and Discord's threads."""
    for message in messages:
        if message.author_id and message.author not in (None, message.author_id):
            directory.learn("name", message.author_id, value=str(message.author))
        title, is_given = message.meta.get("thread_title"), "thread" not in (message.inferred or ())
        if title and is_given and message.thread and not message.reviewed:
            directory.learn("channel", message.thread, value=str(message.channel))
            directory.learn("title", message.thread, value=str(title))
