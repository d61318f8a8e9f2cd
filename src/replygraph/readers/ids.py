"""One id for each message of a channel: defaults, repeats, and overlapping exports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message, fill_in, free_name
from replygraph.readers.entries import Entry


class Replacements:
    """Counts the messages that others of the same id have replaced, for one warning."""

    def __init__(self) -> None:
        self._first: tuple[Entry, Entry] | None = None
        self._count = 0

    def note(self, old: Entry, new: Entry) -> None:
        self._first = self._first or (old, new)
        self._count += 1

    def warn(self) -> None:
        if self._first:
            old, new = self._first
            logger.warning(
                "%s: replaces a different message of the same channel and id, at %s (%d in all). "
                "If these are two chats, give each a 'channel' of its own",
                *(new.place, old.place, self._count),
            )


def later_wins(entries: Iterable[Entry], replaced: Replacements) -> dict[int, Entry]:
    """Of the messages that state one id, the last, under the index of the first."""
    merged: dict[int, Entry] = {}
    places: defaultdict[str | None, dict[str, int]] = defaultdict(dict)
    for at, entry in enumerate(entries):
        message = entry.message
        place = at if message.id is None else places[message.channel].setdefault(message.id, at)
        old, merged[place] = merged.get(place), entry
        if old is None:
            continue
        is_export = entry.origin.layout.is_export
        if old.origin is entry.origin and not is_export:
            raise _repeated(entry, old.number)
        # A platform's id is sure, so there a change is an edit.
        if not is_export and _content(old.message) != _content(message):
            replaced.note(old, entry)
    return merged


def _content(message: Message) -> tuple[object, ...]:
    return message.text, message.author, message.time


def _repeated(entry: Entry, first: int) -> ReplyGraphError:
    return ReplyGraphError(
        f"{entry.place}: the id {entry.message.id!r} is repeated in channel "
        f"{entry.message.channel!r}; it first stands at {entry.origin.unit} {first}"
    )


def give_ids(channel: Sequence[Entry]) -> None:
    """Each message without an id gets its position. No default takes an id that is stated."""
    taken = {entry.message.id or "" for entry in channel}
    if "" in taken:
        for position, entry in enumerate(channel):
            if entry.message.id is None:
                fill_in(entry.message, "id", free_name(str(position), taken))


def with_ids(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The same for one file as it is read. Of an export's repeats, the first one stands."""
    first_use: defaultdict[str | None, dict[str, int]] = defaultdict(dict)
    positions: Counter[str | None] = Counter()
    for entry in entries:
        message = entry.message
        taken, name = first_use[message.channel], message.id
        if name is None:
            name = free_name(str(positions[message.channel]), taken)
            fill_in(message, "id", name)
        elif name in taken:
            if entry.origin.layout.is_export:
                continue
            raise _repeated(entry, taken[name])
        taken[name] = entry.number
        positions[message.channel] += 1
        yield entry
