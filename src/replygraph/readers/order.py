"""The repairs that need a whole channel in view: overlap, order, impossible links and reviews."""

import gc
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from operator import gt, lt

from replygraph.errors import logger
from replygraph.linking.known import follow_reviews, header_of
from replygraph.messages import positions_by_channel, without_guesses
from replygraph.readers.ids import Replacements, give_ids, later_wins
from replygraph.readers.inputs import Entry
from replygraph.readers.options import Layout
from replygraph.readers.recognition import SET_ASIDE
from replygraph.times import DAY, Scale, Time, elapsed_seconds, has_zone, to_seconds

_MOST_WARNINGS = 5
_SEVERAL_REPLIES = 3


class TimeSteps:
    """The steps from each of a channel's times to the next. It holds counts, and no times."""

    def __init__(self) -> None:
        self._scales: set[Scale] = set()
        self._latest: tuple[float, int] | None = None  # a time, and its file
        self._back = self._forth = self._steps = 0
        self.files_overlap = False

    def add(self, times: Iterable[Time | None], *, file: int) -> None:
        """The channel's next times, which all come from one file."""
        for time in times:
            if time is None:
                continue
            scale, seconds = to_seconds(time)
            self._scales.add(scale)
            if self._latest:
                step = seconds - self._latest[0]
                # A long step back is a step on, past midnight or round a 12-hour dial.
                if scale == "clock" and (step := math.remainder(step, DAY)) <= -DAY / 4:
                    step = -step
                self._steps += 1
                self._forth += step > 0
                if step < 0:
                    self._back += 1
                    self.files_overlap |= scale == "date" and file != self._latest[1]
            self._latest = seconds, file

    @property
    def mostly_back(self) -> bool:
        """One step back among equal times is a clock's jitter."""
        return self._back >= min(2, self._steps) and self._back > self._forth

    def are_in_order(self, *, is_log: bool) -> bool:
        """Whether these times give no reason to reorder the channel."""
        if len(self._scales) != 1 or not self._back:
            return True
        if not is_log and "clock" not in self._scales:
            return False
        return not (self.files_overlap or self.mostly_back)


@contextmanager
def without_collection() -> Iterator[None]:
    """Messages form no cycles, and looking for some among millions takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_collection()
def assemble(entries: Iterable[Entry]) -> list[Entry]:
    """All messages, with unique ids, and each link pointing to an earlier or an absent message.

    The channels of logs keep their places. Those of tables and exports go by name.
    """
    replaced = Replacements()
    result = list(later_wins(entries, replaced).values())
    replaced.warn()
    tables: dict[str, list[Entry]] = {}
    table_places: list[int] = []
    for name, positions in positions_by_channel(entry.message for entry in result).items():
        channel, is_log = put_in_order([result[position] for position in positions])
        if is_log:
            for position, entry in zip(positions, channel, strict=True):
                result[position] = entry
        else:
            tables[name] = channel
            table_places += positions
    by_name = (entry for name in sorted(tables) for entry in tables[name])
    for position, entry in zip(sorted(table_places), by_name, strict=True):
        result[position] = entry
    warn_if_no_parent_is_there(tables.values())
    return result


def put_in_order(channel: list[Entry]) -> tuple[list[Entry], bool]:
    """Repair one channel that has no repeated id. Also says whether it is a log."""
    layouts = {entry.origin.layout for entry in channel}
    # Our own table is a log too, unless a link that points forwards shows that it was sorted.
    is_log = layouts <= {Layout.LOG} or (
        layouts <= {Layout.LOG, Layout.OWN_TABLE} and not _points_forwards(channel)
    )
    if is_log:
        give_ids(channel)
        channel = _log_in_order(channel)
    else:
        channel = _table_in_order(channel)
        give_ids(channel)
    channel = _without_forward_links(channel)
    if any(entry.message.reviewed for entry in channel):
        headers = [header_of(entry.message) for entry in channel]
        for index, reviewed in enumerate(follow_reviews(headers)):
            if reviewed.thread != headers[index].thread:
                # A link that was guessed in its old thread does not hold in the new one.
                given = without_guesses(channel[index].message)
                moved = replace(given, thread=reviewed.thread, inferred=None)
                channel[index] = channel[index]._replace(message=moved)
    return channel, is_log


def warn_if_no_parent_is_there(channels: Iterable[list[Entry]]) -> None:
    """Where no reply finds its parent, a table's two columns hold different kinds of id."""
    first, replies = None, 0
    for channel in channels:
        if channel[0].origin.layout is Layout.TABLE:
            ids = {entry.message.id for entry in channel}
            for entry in channel:
                if not ids.isdisjoint(entry.message.reply_to or ()):
                    return
                if entry.message.reply_to:
                    first, replies = first or entry, replies + 1
    if first and replies >= _SEVERAL_REPLIES:
        logger.warning(
            "%s: no reply of %d finds its parent, such as %r; --column can name the columns "
            "of id and reply_to",
            first.place,
            replies,
            (first.message.reply_to or "?")[0],
        )


def _log_in_order(channel: list[Entry]) -> list[Entry]:
    """As it is written, unless it runs backwards or its files were given out of order."""
    steps = TimeSteps()
    for file, entries in groupby(channel, lambda entry: id(entry.origin)):
        steps.add((entry.message.time for entry in entries), file=file)
    if steps.are_in_order(is_log=True):
        return channel
    position = {entry.message.id: index for index, entry in enumerate(channel)}
    point_back = [
        position[name] < index
        for index, entry in enumerate(channel)
        for name in entry.message.reply_to or ()
        if name in position
    ]
    if steps.mostly_back and 2 * sum(point_back) <= len(point_back):  # links outrank the clock
        logger.warning(
            "%s: the times of channel %r mostly run backwards, so it was sorted by time",
            channel[0].place,
            channel[0].message.channel,
        )
        channel = channel[::-1]  # so that messages of the same time are turned round too
    elif not steps.files_overlap:
        return channel
    elapsed = elapsed_seconds(e.message.time for e in channel if e.message.time is not None)
    keys = _sort_keys(channel, elapsed)
    return [channel[index] for index in sorted(range(len(channel)), key=keys.__getitem__)]


def _table_in_order(channel: list[Entry]) -> list[Entry]:
    """By time, for a table or an export. A reply never moves ahead of its parent."""
    known = [to_seconds(e.message.time) for e in channel if e.message.time is not None]
    scales, times = {scale for scale, _ in known}, [seconds for _, seconds in known]
    scale = scales.pop() if len(scales) == 1 else None
    has_links = any(entry.message.reply_to for entry in channel)
    if has_links and any(entry.message.id is None for entry in channel):
        return channel  # its links count rows
    if scale == "clock":  # with no dates, only the order tells the days apart
        channel = _log_in_order(channel)
    if scale not in ("date", "recording") or _is_in_platform_order(channel):
        return _parents_first(channel, [0.0] * len(channel))
    back = sum(map(gt, times, times[1:]))
    if not back:
        return _parents_first(channel, _sort_keys(channel, times)) if has_links else channel
    if back > sum(map(lt, times, times[1:])):
        channel, times = channel[::-1], times[::-1]  # so that equal times are turned round too
    keys = _sort_keys(channel, times)
    position: dict[str | None, int] = {}
    for index, entry in enumerate(channel):
        for parent in entry.message.reply_to or ():
            if parent in position:  # a link in the file's order outranks the clock
                keys[index] = max(keys[index], keys[position[parent]])
        position[entry.message.id] = index
    order = sorted(range(len(channel)), key=keys.__getitem__)
    return _parents_first([channel[index] for index in order], [keys[index] for index in order])


def _is_in_platform_order(channel: Sequence[Entry]) -> bool:
    """Whether one export has it all, in an order that times with no zone cannot better."""
    origin = channel[0].origin
    if any(entry.origin is not origin for entry in reversed(channel)):
        return False
    return origin.layout is Layout.NUMBERED and not any(has_zone(e.message.time) for e in channel)


def _sort_keys(channel: Sequence[Entry], times: Sequence[float]) -> list[float]:
    """A time for each message. One with none stays behind its neighbour."""
    if len(times) == len(channel):
        return list(times)
    known, keys, last = iter(times), [], -math.inf
    for entry in channel:
        keys.append(last := last if entry.message.time is None else next(known))
    return keys


def _points_forwards(channel: Sequence[Entry]) -> bool:
    links = [(at, e.message.reply_to[0]) for at, e in enumerate(channel) if e.message.reply_to]
    position = {entry.message.id: at for at, entry in enumerate(channel)} if links else {}
    return any(position.get(parent, -1) > at for at, parent in links)


def _parents_first(channel: list[Entry], keys: Sequence[float]) -> list[Entry]:
    """Among messages of one time, each parent is brought before its reply."""
    if not _points_forwards(channel):
        return channel
    position = {entry.message.id: at for at, entry in enumerate(channel)}
    placed = [False] * len(channel)
    result: list[Entry] = []
    for start in range(len(channel)):
        line, index = [], start
        while index >= start and not placed[index] and keys[index] == keys[start]:
            placed[index] = True
            line.append(channel[index])
            parents = channel[index].message.reply_to
            index = position.get(parents[0], -1) if parents else -1
        result += reversed(line)
    return result


def _without_forward_links(channel: list[Entry]) -> list[Entry]:
    """Move pointers to the message itself or a later one to `meta`. Each cycle has one of them."""
    if not any(entry.message.reply_to for entry in channel):
        return channel
    later, faults = set(), []
    for index in reversed(range(len(channel))):
        entry = channel[index]
        message = entry.message
        later.add(message.id)
        if message.reply_to and not later.isdisjoint(message.reply_to):
            bad = [name for name in message.reply_to if name in later]
            kept = tuple(name for name in message.reply_to if name not in later)
            meta = {**message.meta, SET_ASIDE: bad}
            channel[index] = entry.changed(
                reply_to=kept or None, confidence=None, meta=meta, reviewed=None
            )
            whom = "itself" if bad[0] == message.id else f"a later message, {bad[0]!r}"
            faults.append(f"{entry.place}: message {message.id!r} replies to {whom}")
    for fault in faults[::-1][:_MOST_WARNINGS]:
        logger.warning("%s; that link is moved to meta.%s", fault, SET_ASIDE)
    if len(faults) > _MOST_WARNINGS:
        logger.warning("the same for %d more links of that channel", len(faults) - _MOST_WARNINGS)
    return channel
