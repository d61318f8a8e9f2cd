"""One id for each message of a channel: defaults, repeats, and overlapping exports."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count

from replygraph.errors import ReplyGraphError, logger
from replygraph.linking.carried import Carried
from replygraph.linking.previous import LOST_LINKS, may_be_edit
from replygraph.messages import (
    Message,
    fill_in,
    free_name,
    loses_given_link,
    with_review,
)
from replygraph.readers.inputs import Entry

_SURE_RUN = 20  # so many equal messages in a row are no coincidence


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
        for name, lost in self.lost_links.items():
            logger.warning(LOST_LINKS, name, lost)
        if self._first:
            old, new = self._first
            logger.warning(
                "%s: replaces a different message of the same channel and id, at %s (%d in all). "
                "If these are two chats, give each a 'channel' of its own",
                new.place,
                old.place,
                self._count,
            )


def later_wins(entries: Iterable[Entry], replaced: Replacements) -> dict[int, Entry]:
    """Of the messages that have one id, the last, with any review. Repeats free their indexes."""
    entries = list(entries)
    _recall_ids(entries)
    merged: dict[int, Entry] = {}
    places: defaultdict[str | None, dict[str, int]] = defaultdict(dict)
    carried = Carried()
    linked: dict[int, Message] = {}  # the corrections, and all that hang from them
    for at, entry in enumerate(entries):
        message = entry.message
        place = at if message.id is None else places[message.channel].setdefault(message.id, at)
        old, merged[place] = merged.get(place), entry
        if message.inferred is not None and carried.add(message):
            linked[place] = message
        if old is None:
            continue
        is_export = entry.origin.layout.is_export
        if old.origin is entry.origin and not is_export:
            raise _repeated(entry, old.number)
        # A platform's id is sure, so there a change is an edit.
        if not is_export and _content(old.message) != _content(message):
            replaced.note(old, entry)
        is_sure = is_export or old.origin.layout.is_export
        has_review = message.reviewed or old.message.reviewed or old.message.question_review
        if has_review and (is_sure or may_be_edit(message, old.message)):
            merged[place] = entry._replace(message=with_review(message, old.message))
        if loses_given_link(merged[place].message, old.message):
            replaced.lost_links[old.source.name if old.source else "the input"] += 1
    for place, earlier in linked.items():
        latest = merged[place].message
        if may_be_edit(latest, earlier) and (kept := carried.merge(latest, earlier)):
            merged[place] = merged[place]._replace(message=kept)
    return _with_gaps_filled(merged, entries, places) if len(merged) < len(entries) else merged


def _with_gaps_filled(
    merged: dict[int, Entry], entries: Sequence[Entry], places: Mapping[str | None, dict[str, int]]
) -> dict[int, Entry]:
    """What only a later file has goes where that file has it: first, or between two neighbours."""
    files: defaultdict[str | None, dict[int, list[int]]] = defaultdict(dict)
    for at, (message, origin, _) in enumerate(entries):
        place = at if message.id is None else places[message.channel][message.id]
        files[message.channel].setdefault(id(origin), []).append(place)
    result = dict(merged)
    for channel in files.values():
        ranks: dict[int, int] = {}  # its keys are in the channel's order
        for file in channel.values():
            gaps, appended, run, last = {}, [], [], -1
            for place in dict.fromkeys(file):
                if place not in ranks:
                    run.append(place)
                    continue
                if run and ranks[place] == last + 1:
                    gaps[place] = run
                else:
                    appended += run
                run, last = [], ranks[place]
            if gaps:
                order = (each for place in ranks for each in (*gaps.get(place, ()), place))
                ranks = dict(zip(order, count()))
            ranks.update(zip(appended + run, count(len(ranks))))
        result.update(zip(sorted(ranks), map(merged.__getitem__, ranks), strict=True))
    return result


def _recall_ids(entries: Sequence[Entry]) -> None:
    """Where an export with no ids meets a linked copy of it, its messages get the copy's ids."""
    if not entries or entries[0].origin is entries[-1].origin:
        return
    copies: defaultdict[str | None, dict[str, Message]] = defaultdict(dict)
    exports: defaultdict[str | None, list[Message]] = defaultdict(list)
    for message, _, _ in entries:
        if message.id is None:
            exports[message.channel].append(message)
        elif message.inferred is not None:
            copies[message.channel][message.id] = message
    for channel in copies.keys() & exports.keys():
        for copy, message in _aligned(list(copies[channel].values()), exports[channel]):
            fill_in(message, "id", copy.id)


def _aligned(copy: list[Message], export: list[Message]) -> Iterator[tuple[Message, Message]]:
    """The equal and the edited messages. None where the two merely have a few lines in common."""
    matcher = SequenceMatcher(None, list(map(_content, copy)), list(map(_content, export)))
    runs = [block.size for block in matcher.get_matching_blocks()]
    if max(runs) < _SURE_RUN and 2 * sum(runs) < min(len(copy), len(export)):
        return
    for tag, first, last, start, stop in matcher.get_opcodes():
        edited = defaultdict(list)
        for old in reversed(copy[first:last]):
            edited[old.author, old.time].append(old)
        # With no time, only a place between the same neighbours shows an edit.
        is_placed = last - first == stop - start and first > 0 and last < len(copy)
        for new in export[start:stop]:
            if (olds := edited[new.author, new.time]) and (
                tag == "equal" or new.time is not None or is_placed
            ):
                yield olds.pop(), new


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
    for entry in entries:
        message = entry.message
        taken, name = first_use[message.channel], message.id
        if name is None:
            name = free_name(str(len(taken)), taken)
            fill_in(message, "id", name)
        elif name in taken:
            if entry.origin.layout.is_export:
                continue
            raise _repeated(entry, taken[name])
        taken[name] = entry.number
        yield entry
