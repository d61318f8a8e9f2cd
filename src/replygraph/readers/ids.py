"""One id for each message of a channel: defaults, repeats, and overlapping exports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from replygraph.errors import ReplyGraphError, logger
from replygraph.linking.previous import LOST_LINKS
from replygraph.messages import (
    Message,
    fill_in,
    free_name,
    loses_given_link,
    may_be_edit,
    with_review,
)
from replygraph.readers.entries import Entry


class Replacements:
    """Counts what later messages of the same ids have replaced, for one warning of each kind."""

    def __init__(self) -> None:
        self._first: tuple[Entry, Entry] | None = None
        self._count = 0
        self.lost_links: Counter[str] = Counter()  # by file

    def note(self, old: Entry, new: Entry) -> None:
        self._first = self._first or (old, new)
        self._count += 1

    def warn(self) -> None:
        for name, count in self.lost_links.items():
            logger.warning(LOST_LINKS, name, count)
        if self._first:
            old, new = self._first
            logger.warning(
                "%s: replaces a different message of the same channel and id, at %s (%d in all). "
                "If these are two chats, give each a 'channel' of its own",
                *(new.place, old.place, self._count),
            )


def later_wins(entries: Iterable[Entry], replaced: Replacements) -> dict[int, Entry]:
    """Of the messages that have one id, the last, under the index of the first. A review stays."""
    entries = list(entries)
    _recall_ids(entries)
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
        is_sure = is_export or old.origin.layout.is_export
        if (message.reviewed or old.message.reviewed) and (
            is_sure or may_be_edit(message, old.message)
        ):
            merged[place] = entry._replace(message=with_review(message, old.message))
        if loses_given_link(merged[place].message, old.message):
            replaced.lost_links[old.source.name if old.source else "the input"] += 1
    return merged


def _recall_ids(entries: Sequence[Entry]) -> None:
    """An export with no ids meets its linked copy: a message there has its position as its id."""
    if not entries or entries[0].origin is entries[-1].origin:
        return
    linked = {(m.channel, m.id): m for m, _, _ in entries if m.inferred is not None}
    positions: Counter[str | None] = Counter()
    for message, _, _ in entries if linked else ():
        if message.id is None:
            copy = linked.get((message.channel, str(positions[message.channel])))
            positions[message.channel] += 1
            is_edit = copy and copy.time is not None and _content(copy)[1:] == _content(message)[1:]
            if copy and (is_edit or _content(copy) == _content(message)):
                fill_in(message, "id", copy.id)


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
