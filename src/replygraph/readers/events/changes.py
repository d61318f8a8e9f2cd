"""What a platform's event can mean for a stream, and what its reader may look up."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from replygraph.messages import Message

Version = tuple[float, ...]  # orders the edits of one message; empty where the order is unknown


class Edit(NamedTuple):
    """`message` has the channel and id of an earlier one, and what that says now."""

    message: Message
    version: Version = ()


@dataclass(frozen=True, kw_only=True)
class Deleted:
    """The messages of one channel that an event deletes."""

    channel: str
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Ignored:
    """An event that is no message. `event` is its type, as the platform names it."""

    event: str


Change = Message | Edit | Deleted | Ignored


@dataclass
class Directory:
    """What earlier events said and later ones leave out, such as a person's name.

    A key is a kind of fact and the ids that it is about, as in ("name", "U024BE7LH"). What one
    event adds is kept apart in `learned`, since the stream may yet refuse that event.
    `held` gives a channel's messages by id.
    """

    known: Mapping[str, str]
    held: Callable[[str], Mapping[str, Message]]
    learned: dict[str, str] = field(default_factory=dict)

    def get(self, *key: str) -> str | None:
        joined = " ".join(key)
        return self.learned.get(joined) or self.known.get(joined)

    def learn(self, *key: str, value: str) -> None:
        self.learned[" ".join(key)] = value
