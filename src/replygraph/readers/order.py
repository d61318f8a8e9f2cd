"""The repairs that need a whole channel in view: overlap, order, impossible links and reviews."""

import gc
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from operator import gt, lt

from replygraph.errors import logger
from replygraph.linking.known import follow_reviews, head_of
from replygraph.messages import positions_by_channel, without_guesses
from replygraph.readers.ids import Replacements, give_ids, later_wins
from replygraph.readers.inputs import Entry
from replygraph.readers.options import Layout
from replygraph.readers.recognition import SET_ASIDE
from replygraph.times import DAY, Scale, Time, elapsed_seconds, has_zone, to_seconds

_MOST_WARNINGS, _SEVERAL = 5, 3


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


def is_log(channel: Sequence[Entry]) -> bool:
    """Our own table is one too, unless a link that points forwards shows that it was sorted."""
    layouts = {origin.layout for origin in {entry.origin for entry in channel}}
    if layouts <= {Layout.LOG}:
        return True
    return layouts <= {Layout.LOG, Layout.OWN_TABLE} and not _points_forwards(channel)


def _points_forwards(channel: Sequence[Entry]) -> bool:
    links = [(at, e.message.reply_to[0]) for at, e in enumerate(channel) if e.message.reply_to]
    position = {entry.message.id: at for at, entry in enumerate(channel)} if links else {}
    return any(position.get(parent, -1) > at for at, parent in links)


def table_in_order(channel: list[Entry]) -> list[Entry]:
    """By time, for a table or an export. A reply never moves ahead of its parent."""
    scale, times = _times(channel)
    if any(entry.message.id is None for entry in channel) and any(
        entry.message.reply_to for entry in channel
    ):
        return channel  # its links count rows
    if scale == "clock":  # with no dates, only the order tells the days apart
        channel = log_in_order(channel)
    if scale not in ("date", "recording") or _is_trusted(channel):
        return _parents_first(channel, [0.0] * len(channel))
    back = sum(map(gt, times, times[1:]))
    if not back:
        return _parents_first(channel, _filled(channel, times))
    if back > sum(map(lt, times, times[1:])):
        channel, times = channel[::-1], times[::-1]  # so that equal times are turned round too
    keys = _filled(channel, times)
    position: dict[str | None, int] = {}
    for index, entry in enumerate(channel):
        for parent in entry.message.reply_to or ():
            if parent in position:  # a link in the file's order outranks the clock
                keys[index] = max(keys[index], keys[position[parent]])
        position[entry.message.id] = index
    order = sorted(range(len(channel)), key=keys.__getitem__)
    return _parents_first([channel[index] for index in order], [keys[index] for index in order])


def _is_trusted(channel: Sequence[Entry]) -> bool:
    origin = channel[0].origin
    if any(entry.origin is not origin for entry in reversed(channel)):
        return False
    return origin.layout is Layout.NUMBERED and not any(has_zone(e.message.time) for e in channel)


def _filled(channel: Sequence[Entry], times: Sequence[float]) -> list[float]:
    """A message with no time stays behind its neighbour."""
    if len(times) == len(channel):
        return list(times)
    known, keys, last = iter(times), [], -math.inf
    for entry in channel:
        keys.append(last := last if entry.message.time is None else next(known))
    return keys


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


def log_in_order(channel: list[Entry]) -> list[Entry]:
    """As it is written, unless it runs backwards or its files were given out of order."""
    scale, times = _times(channel)
    if scale is None or (scale != "clock" and not any(map(gt, times, times[1:]))):
        return channel
    backwards = _runs_backwards(channel, times, clock=scale == "clock")
    origins = [entry.origin for entry in channel if entry.message.time is not None]
    files_overlap = scale == "date" and any(
        origins[index] is not origins[index + 1] and after < before
        for index, (before, after) in enumerate(pairwise(times))
    )
    if not backwards and not files_overlap:
        return channel
    if backwards:
        logger.warning(
            "%s: the times of channel %r mostly run backwards, so it was sorted by time",
            *(channel[0].place, channel[0].message.channel),
        )
        channel = channel[::-1]  # so that messages of the same time are turned round too
    elapsed = elapsed_seconds(e.message.time for e in channel if e.message.time is not None)
    keys = _filled(channel, elapsed)
    return [channel[index] for index in sorted(range(len(channel)), key=keys.__getitem__)]


def _times(channel: Sequence[Entry]) -> tuple[Scale | None, list[float]]:
    """Of the messages that have one. The scale is None unless they share it."""
    known = [to_seconds(e.message.time) for e in channel if e.message.time is not None]
    scales = {scale for scale, _ in known}
    return scales.pop() if len(scales) == 1 else None, [seconds for _, seconds in known]


def _runs_backwards(channel: list[Entry], seconds: list[float], *, clock: bool) -> bool:
    steps = [after - before for before, after in pairwise(seconds)]
    if clock:
        steps = list(map(_on_a_clock, steps))
    if not _mostly_back(sum(s < 0 for s in steps), sum(s > 0 for s in steps), len(steps)):
        return False
    position = {entry.message.id: index for index, entry in enumerate(channel)}
    agreeing = [
        position[name] < index
        for index, entry in enumerate(channel)
        for name in entry.message.reply_to or ()
        if name in position
    ]
    return 2 * sum(agreeing) <= len(agreeing)  # given links outrank the clock


def _on_a_clock(step: float) -> float:
    """A long step back is a step on, past midnight or round a 12-hour dial."""
    step = math.remainder(step, DAY)
    return step if step > -DAY / 4 else -step


def _mostly_back(back: int, forth: int, steps: int) -> bool:
    """One step back among equal times is a clock's jitter."""
    return back >= min(2, steps) and back > forth


class Steps:
    """Tells, from a channel's times as they pass, that nothing here would reorder it."""

    def __init__(self) -> None:
        self._scales: set[Scale] = set()
        self._latest: tuple[float, object] | None = None
        self._back = self._forth = self._steps = 0
        self._files_overlap = False

    def note(self, time: Time, file: object) -> None:
        scale, seconds = to_seconds(time)
        self._scales.add(scale)
        if self._latest:
            step = seconds - self._latest[0]
            step = _on_a_clock(step) if scale == "clock" else step
            self._steps += 1
            self._forth += step > 0
            if step < 0:
                self._back += 1
                self._files_overlap |= scale == "date" and file != self._latest[1]
        self._latest = seconds, file

    def are_in_order(self, *, is_log: bool) -> bool:
        if len(self._scales) != 1 or not self._back:
            return True
        if not is_log and "clock" not in self._scales:
            return False
        return not (self._files_overlap or _mostly_back(self._back, self._forth, self._steps))


@without_collection()
def assemble(entries: Iterable[Entry]) -> list[Entry]:
    """All messages, with unique ids, and each link pointing to an earlier or an absent message.

    The channels of logs keep their places. Those of tables and exports go by name.
    """
    result = list(later_wins(entries, replaced := Replacements()).values())
    replaced.warn()
    tables: dict[str, list[Entry]] = {}
    table_places: list[int] = []
    for name, positions in positions_by_channel(entry.message for entry in result).items():
        channel, keeps_places = put_in_order([result[position] for position in positions])
        if keeps_places:
            _put(result, positions, channel)
        else:
            tables[name] = channel
            table_places += positions
    _put(result, sorted(table_places), (each for name in sorted(tables) for each in tables[name]))
    warn_if_no_parent_is_there(tables.values())
    return result


def put_in_order(channel: list[Entry]) -> tuple[list[Entry], bool]:
    """One channel with no repeated id, and whether it is a log."""
    if keeps_places := is_log(channel):
        give_ids(channel)
        channel = log_in_order(channel)
    else:
        give_ids(channel := table_in_order(channel))
    channel = _without_forward_links(channel)
    if any(entry.message.reviewed for entry in channel):
        heads = [head_of(entry.message) for entry in channel]
        for index, (before, after) in enumerate(zip(heads, follow_reviews(heads), strict=True)):
            if after.thread != before.thread:
                channel[index] = _in_thread(channel[index], after.thread)
    return channel, keeps_places


def _in_thread(entry: Entry, thread: str | None) -> Entry:
    """A link that was guessed in its old thread does not hold in the new one."""
    return entry._replace(
        message=replace(without_guesses(entry.message), thread=thread, inferred=None)
    )


def warn_if_no_parent_is_there(channels: Iterable[list[Entry]]) -> None:
    """Then a table's two columns do not hold the same kind of id."""
    first, replies = None, 0
    for channel in channels:
        if channel[0].origin.layout is Layout.TABLE:
            ids = {entry.message.id for entry in channel}
            for entry in channel:
                if not ids.isdisjoint(entry.message.reply_to or ()):
                    return
                if entry.message.reply_to:
                    first, replies = first or entry, replies + 1
    if first and replies >= _SEVERAL:
        logger.warning(
            "%s: no reply of %d finds its parent, such as %r; --column can name the columns "
            "of id and reply_to",
            *(first.place, replies, (first.message.reply_to or "?")[0]),
        )


def _put(result: list[Entry], positions: Iterable[int], entries: Iterable[Entry]) -> None:
    for position, entry in zip(positions, entries, strict=True):
        result[position] = entry


def _without_forward_links(channel: list[Entry]) -> list[Entry]:
    """Move pointers to the message itself or a later one to `meta`. Each cycle has one of them."""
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
