"""Carrying the links of an earlier run over to a new export of the same chat."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from replygraph.errors import ReplyGraphError, logger
from replygraph.features.roster import author_identity
from replygraph.messages import Message, packed, unpacked, without_guesses, without_links
from replygraph.storage import MEMORY, Storage


@dataclass(slots=True)
class _Overlap:
    """How the input meets one channel of the earlier result, which has `length` messages."""

    length: int = 0
    first: int | None = None
    last: int = 0
    found: int = 0
    agreement: int = 0
    has_new: bool = False

    @property
    def superseded(self) -> int:
        """From this position on the input stands for the channel, and what it lacks was deleted.

        One that lacks much, or only ends earlier, is a selection of the messages: it deletes none.
        """
        if self.first is None:
            return self.length
        missing = self.length - self.first - self.found
        is_whole = 2 * missing <= self.found and (self.has_new or self.last == self.length - 1)
        return self.first if is_whole else self.length


def with_previous(
    new: Iterable[Message],
    previous: Iterable[Message],
    name: str,
    *,
    ignore_known: bool,
    storage: Storage = MEMORY,
) -> Iterator[Message]:
    """The earlier messages that the input does not supersede, and then the rest of the input.

    Afterwards each message that lists what is `inferred` has a link to keep.
    """
    merge = _Merge(name, storage)
    for message in previous:
        merge.add_earlier(message, ignore_known=ignore_known)
    for message in map(without_links, new) if ignore_known else new:
        merge.add_new(replace(without_guesses(message), inferred=None))
    return merge.messages()


class _Merge:
    def __init__(self, name: str, storage: Storage) -> None:
        self._name = name
        self._old, self._new = storage.new_list(), storage.new_list()
        self._places, self._overlaps = storage.new_dict(), storage.new_dict()

    def add_earlier(self, message: Message, *, ignore_known: bool) -> None:
        if message.inferred is None or message.id is None or message.thread is None:
            raise ReplyGraphError(
                f"{self._name}: its message {len(self._old)} (counting from 0) is not linked; "
                "--previous takes what `link` wrote"
            )
        given = without_guesses(message)
        if ignore_known and (given.reply_to is not None or given.thread is not None):
            message = without_links(given)
        overlap = self._overlap(message)
        self._places[_key(message)] = len(self._old)
        self._old.append((overlap.length, packed(message)))
        overlap.length += 1
        self._overlaps[str(message.channel)] = overlap

    def add_new(self, message: Message) -> None:
        overlap, position = self._overlap(message), None
        if (place := self._places.get(_key(message))) is None:
            overlap.has_new = True
        else:
            position, fields = self._old[place]
            earlier = unpacked(fields)
            overlap.first = position if overlap.first is None else min(overlap.first, position)
            overlap.last = max(overlap.last, position)
            overlap.found += 1
            overlap.agreement += _agreement(message, earlier)
            message = _with_earlier_link(message, earlier)
            self._old[place] = position, packed(message)
        self._new.append((position, packed(message)))
        self._overlaps[str(message.channel)] = overlap

    def messages(self) -> Iterator[Message]:
        deleted = 0
        for position, fields in self._old:
            overlap = self._overlap(message := unpacked(fields))
            if overlap.agreement < 0:
                raise ReplyGraphError(
                    f"{self._name}: in channel {message.channel!r}, its ids stand for other "
                    "messages than in the input. Where ids are positions, the input must begin "
                    "where that file does"
                )
            if position < overlap.superseded:
                yield message
            elif position == overlap.superseded:
                deleted += overlap.length - position - overlap.found
        if deleted:
            logger.warning(
                "%s: %d of its messages are gone from the input, and left out", self._name, deleted
            )
        for position, fields in self._new:
            message = unpacked(fields)
            if position is None or position >= self._overlap(message).superseded:
                yield message

    def _overlap(self, message: Message) -> _Overlap:
        return self._overlaps.get(str(message.channel)) or _Overlap()


def _key(message: Message) -> str:
    return f"{len(str(message.channel))} {message.channel}{message.id}"


def _same_author(new: Message, old: Message) -> bool:
    return author_identity(new, 0) == author_identity(old, 0)


def _agreement(new: Message, old: Message) -> int:
    """1 for the same message, 0 for what is surely an edit, and -1 for what may be another."""
    same_time, same_author = new.time == old.time, _same_author(new, old)
    if new.text == old.text:
        return 1 if same_time or same_author else -1
    return 0 if same_time and same_author and new.time is not None else -1


def _with_earlier_link(new: Message, old: Message) -> Message:
    given = without_guesses(old)
    if new.reply_to not in (None, given.reply_to) or new.thread not in (None, given.thread):
        return new  # the input knows better now
    is_edited = new.text != old.text
    differences = is_edited + (new.time != old.time) + (not _same_author(new, old))
    if differences > 1 or (is_edited and given.reply_to is None):
        return new
    return replace(
        new,
        reply_to=old.reply_to,
        thread=old.thread,
        confidence=old.confidence,
        inferred=old.inferred,
        alternatives=old.alternatives,
    )
