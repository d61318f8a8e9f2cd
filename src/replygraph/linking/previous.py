"""Carrying the links of an earlier run over to a new export of the same chat."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from replygraph.errors import ReplyGraphError, logger
from replygraph.linking.carried import Carried
from replygraph.linking.known import MEMORY, Storage
from replygraph.messages import (
    Message,
    Period,
    has_inferred_link,
    loses_given_link,
    packed,
    unpacked,
    with_review,
    without_guesses,
    without_links,
)
from replygraph.text.mentions import author_identity
from replygraph.times import moment_of

_FEW, _MANY = 3, 10  # bounds on how many may count as deleted at the ends of a stated period
_DELETED = "%s: %d of its messages are gone from the input, and left out"
_UNDECIDED = (
    "%s: %d of its messages are not in the input, and are kept: "
    "nothing there tells a deletion from a shorter export"
)
LOST_LINKS = (
    "%s: %d of its given links give way to a later input. "
    'A link of your own stays where the same message has "reviewed": "corrected"'
)


class Previous(NamedTuple):
    """An earlier result, and what to call it in a message to the user."""

    name: str
    messages: Iterable[Message]


@dataclass(slots=True)
class _Overlap:
    """How the input meets one channel of the earlier result, which has `length` messages.

    The input has `found` of them, from `first` to `last`, and `goes_on` if new ones follow that.
    `lost_at_edges` counts those that it lacks outside that stretch, but within its stated period.
    `unexported` counts those inside the stretch whose thread has a file of its own, which it lacks.
    """

    length: int = 0
    first: int | None = None
    last: int = 0
    found: int = 0
    agreement: int = 0
    goes_on: bool = False
    lost_at_edges: int = 0
    unexported: int = 0

    @property
    def stretch(self) -> range:
        """The positions that the input spans."""
        if self.first is None:
            return range(0)
        return range(self.first, self.length if self.goes_on else self.last + 1)

    @property
    def is_selection(self) -> bool:
        """An input that lacks much was filtered, and deletes nothing."""
        return 2 * (len(self.stretch) - self.found - self.unexported) > self.found

    @property
    def fills_period(self) -> bool:
        """One part of a split export states the period of them all."""
        return not self.is_selection and self.lost_at_edges <= min(max(self.found / 2, _FEW), _MANY)

    @property
    def superseded(self) -> int:
        """From this position on, the input's order stands for the channel's."""
        keeps_some = self.is_selection or self.unexported or self.stretch.stop < self.length
        if self.first is None or keeps_some:
            return self.length
        return self.first


def with_previous(
    new: Iterable[Message],
    previous: Previous,
    *,
    ignore_known: bool,
    periods: Sequence[Period] = (),
    storage: Storage = MEMORY,
) -> Iterator[Message]:
    """The earlier messages that the input does not supersede, and then the rest of the input.

    Afterwards each message that lists what is `inferred` has a link to keep.
    """
    merge = _Merge(previous.name, storage)
    for message in previous.messages:
        merge.add_earlier(message, ignore_known=ignore_known)
    for message in map(without_links, new) if ignore_known else new:
        merge.add_new(replace(without_guesses(message), inferred=None))
    merge.add_periods(periods)
    return merge.messages()


def may_be_edit(new: Message, old: Message) -> bool:
    """Whether two messages of one id differ in at most one of text, time and author."""
    return sum(_what_is_same(new, old)) >= 2


class ChangedGuesses:
    """For an input that was linked before, whose owner may only want it in another format."""

    def __init__(self) -> None:
        self._guesses = self._changed = 0

    def note(self, old: Sequence[str] | None, new: Sequence[str] | None) -> None:
        """The parents that were guessed for one message, and those that it has now."""
        self._guesses += 1
        self._changed += old != (None if new is None else tuple(new))

    def report(self, input_name: str) -> None:
        if self._guesses:
            (logger.warning if self._changed else logger.info)(
                "%s: the earlier guesses are made anew, and %d of its %d guessed links changed. "
                "To keep them and only change the format, use `replygraph convert`",
                input_name,
                self._changed,
                self._guesses,
            )


class _Merge:
    """Add the earlier messages, the new ones and their periods, and then take the `messages`."""

    def __init__(self, name: str, storage: Storage) -> None:
        self._name = name
        # Each earlier message has its position in its channel, and whether the input has it.
        self._old, self._new = storage.new_list(), storage.new_list()
        self._places, self._overlaps = storage.new_dict(), storage.new_dict()
        self._reviewed = storage.new_dict()  # as the earlier result has them
        # For each thread of the input: whether a correction moved it whole, and to which.
        self._moves = storage.new_dict()
        self._periods: dict[object, dict[object, list[Period]]] = {}  # by channel and thread title
        self._carried = Carried(storage)
        self._has_reviews = False
        self._lost_links = 0

    def add_earlier(self, message: Message, *, ignore_known: bool) -> None:
        is_linked = message.inferred is not None and message.thread is not None
        if message.id is None or not (is_linked or message.reviewed or message.question_review):
            raise ReplyGraphError(
                f"{self._name}: its message {len(self._old)} (counting from 0) is not linked; "
                "--previous takes what `link` wrote"
            )
        given = without_guesses(message)
        if ignore_known and (given.reply_to is not None or given.thread is not None):
            message = without_links(given)
        elif ignore_known and message.question_review:
            message = replace(message, question_review=None)
        overlap = self._overlap(message)
        self._places[_key(message, message.id)] = len(self._old)
        if message.reviewed:
            self._has_reviews = True
            self._reviewed[_key(message, message.id)] = packed(message)
        self._carried.add(message)
        self._old.append((overlap.length, False, packed(message)))
        overlap.length += 1
        self._overlaps[str(message.channel)] = overlap

    def add_new(self, message: Message) -> None:
        overlap, position = self._overlap(message), None
        if (place := self._places.get(_key(message, message.id))) is None:
            overlap.goes_on = True
            self._is_moved(message, None)
        else:
            position, _, fields = self._old[place]
            earlier = unpacked(fields)
            overlap.first = position if overlap.first is None else min(overlap.first, position)
            if position >= overlap.last:
                overlap.last, overlap.goes_on = position, False
            overlap.found += 1
            overlap.agreement += _agreement(message, earlier)
            message = self._with_earlier_link(message, earlier)
            self._lost_links += loses_given_link(message, earlier)
            self._old[place] = position, True, packed(message)
        self._new.append((position, packed(message)))
        self._overlaps[str(message.channel)] = overlap

    def _with_earlier_link(self, new: Message, old: Message) -> Message:
        is_moved = self._is_moved(new, old)
        if not may_be_edit(new, old):
            return new
        new = with_review(new, old)
        return self._carried.merge(new, old) or _with_kept_link(new, old, is_moved)

    def _is_moved(self, message: Message, earlier: Message | None) -> bool:
        """Whether it had left its thread, along with that thread's corrected first message."""
        if message.thread is None or not self._has_reviews:
            return False
        if (key := _key(message, message.thread)) not in self._moves:
            self._moves[key] = ()
            is_corrected = earlier and earlier.reviewed == "corrected" and not message.reviewed
            if earlier and is_corrected and earlier.reply_to:
                self._moves[key] = (earlier.thread,)
        return earlier is not None and earlier.thread in self._moves.get(key, ())

    def add_periods(self, periods: Sequence[Period]) -> None:
        for period in periods:
            by_title = self._periods.setdefault(period.channel, {})
            by_title.setdefault(period.thread_title, []).append(period)
        for position, is_found, fields in self._old if periods else ():
            if not is_found:
                overlap = self._overlap(message := unpacked(fields))
                if position in overlap.stretch:
                    overlap.unexported += self._periods_of(message) == []
                else:
                    overlap.lost_at_edges += self._is_in_period(message, position) is True
                self._overlaps[str(message.channel)] = overlap

    def messages(self) -> Iterator[Message]:
        deleted = undecided = 0
        for position, is_found, fields in self._old:
            overlap = self._overlap(message := unpacked(fields))
            if overlap.agreement < 0:
                raise ReplyGraphError(
                    f"{self._name}: in channel {message.channel!r}, its ids stand for other "
                    "messages than in the input. Where ids are positions, the input must begin "
                    "where that file does"
                )
            is_deleted = False if is_found else self._is_deleted(message, position)
            deleted += is_deleted is True
            undecided += is_deleted is None
            if not is_deleted and position < overlap.superseded:
                yield self._unless_orphaned(message)
        for count, notice in (
            (deleted, _DELETED),
            (undecided, _UNDECIDED),
            (self._lost_links, LOST_LINKS),
        ):
            if count:
                logger.warning(notice, self._name, count)
        for position, fields in self._new:
            message = unpacked(fields)
            if position is None or position >= self._overlap(message).superseded:
                yield self._unless_orphaned(message)

    def _unless_orphaned(self, message: Message) -> Message:
        """A correction whose parent is gone stays in the thread that it was moved to."""
        if message.reviewed != "corrected" or not message.reply_to:
            return message
        if (place := self._places.get(_key(message, message.reply_to[0]))) is not None:
            position, is_found, fields = self._old[place]
            if is_found or not self._is_deleted(unpacked(fields), position):
                return message
        fields = self._reviewed.get(_key(message, message.id))
        if fields is None or (earlier := unpacked(fields)).reply_to != message.reply_to:
            return message
        return replace(message, thread=earlier.thread, inferred=earlier.inferred)

    def _is_deleted(self, message: Message, position: int) -> bool | None:
        """Of an earlier message that the input lacks. None where nothing can tell."""
        overlap = self._overlap(message)
        if position in overlap.stretch:
            return None if overlap.is_selection or self._periods_of(message) == [] else True
        if is_inside := self._is_in_period(message, position):
            # A system line does not say which thread's export it was in.
            return (overlap.fills_period and message.kind != "system") or None
        return is_inside if overlap.found else False

    def _is_in_period(self, message: Message, position: int) -> bool | None:
        """None where the input does not say."""
        periods = self._periods_of(message)
        if not (periods and (moment := moment_of(message.time)) and moment[0] == "date"):
            return None
        ends = [period.before for period in periods if period.after < moment[1]]
        if any(end is not None and moment[1] < end for end in ends):
            return True
        if None in ends:  # such a period reaches at least to its last message
            return position < self._overlap(message).last or None
        return False

    def _periods_of(self, message: Message) -> list[Period] | None:
        """Those of the files that it would be in. None where its channel's files state none."""
        if (by_title := self._periods.get(message.channel)) is None:
            return None
        title = message.meta.get("thread_title")
        titled = by_title.get(title and str(title), ())
        return [period for period in titled if period.thread in (None, message.thread)]

    def _overlap(self, message: Message) -> _Overlap:
        return self._overlaps.get(str(message.channel)) or _Overlap()


def _key(message: Message, name: str | None) -> str:
    """For an id or a thread in the message's channel."""
    return f"{len(str(message.channel))} {message.channel}{name}"


def _what_is_same(new: Message, old: Message) -> tuple[bool, bool, bool]:
    """The text, the time (also in another time zone) and the author."""
    same_time = new.time == old.time or moment_of(new.time) == moment_of(old.time)
    return new.text == old.text, same_time, author_identity(new, 0) == author_identity(old, 0)


def _agreement(new: Message, old: Message) -> int:
    """1 for the same message, 0 for what is surely an edit, and -1 for what may be another."""
    same_text, same_time, same_author = _what_is_same(new, old)
    if same_text:
        return 1 if same_time or same_author else -1
    return 0 if same_time and same_author and new.time is not None else -1


def _with_kept_link(new: Message, old: Message, is_moved: bool) -> Message:
    given = without_guesses(old)
    keeps_thread = new.thread in (None, given.thread) or (is_moved and has_inferred_link(old))
    if new.reply_to not in (None, given.reply_to) or not keeps_thread:
        return new  # the input knows better now, or a review has moved the message
    if new.text != old.text and given.reply_to is None:
        return new
    return replace(
        new,
        reply_to=old.reply_to,
        thread=old.thread,
        confidence=old.confidence,
        inferred=old.inferred,
        alternatives=old.alternatives,
    )
