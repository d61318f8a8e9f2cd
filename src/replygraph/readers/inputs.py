"""Every kind of input as one stream of messages, and choosing a part of it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message, Period, fill_in
from replygraph.readers.columns import RecordReader
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, settled
from replygraph.readers.frames import Frame
from replygraph.readers.options import Context, Layout, Options
from replygraph.readers.paths import find_sources
from replygraph.readers.recognition import (
    UnknownFormatError,
    formats_named,
    read_content,
    recognise,
)
from replygraph.readers.sources import Source
from replygraph.times import DAY, HOUR, Scale, normalise_time, to_seconds

PathLike = str | os.PathLike[str]
Input = PathLike | Iterable[PathLike] | Iterable[Message | Mapping[str, Any]]
Bound = str | float | date | None
Channels = str | Sequence[str] | None

_MOST_WARNINGS = 5
_NOTHING = object()
_DATE_ALONE = re.compile(r"\d{4}-\d\d-\d\d")
_AGO = re.compile(r"(\d{1,6}(?:\.\d+)?) ?(m|min|h|d|w|minutes?|hours?|days?|weeks?)", re.IGNORECASE)
_UNIT_SECONDS = {"m": 60, "h": HOUR, "d": DAY, "w": 7 * DAY}
_TIMES_BY_SCALE = {
    "date": "dates, such as 2024-01-31 or 2024-01-31T21:04",
    "clock": "times of day with no date, such as 21:04",
    "recording": "seconds into a recording, such as 90",
}


class Origin(NamedTuple):
    """Where messages come from. `source` is None for Python objects.

    `unit` is what an entry's number counts, such as "line".
    """

    source: Source | None
    layout: Layout
    unit: str
    platform: bool = False


class Entry(NamedTuple):
    """A message with its channel filled in, and its line in a file or its place in a list."""

    message: Message
    origin: Origin
    number: int

    @property
    def source(self) -> Source | None:
        return self.origin.source

    @property
    def place(self) -> str:
        if self.source is None:
            return f"message {self.number} (counting from 0)"
        return f"{self.source.name}, {self.origin.unit} {self.number}"

    def changed(self, **fields: Any) -> "Entry":
        return Entry(replace(self.message, **fields), self.origin, self.number)


class Inputs:
    """Files, or Python objects. No message is read before `entries` is iterated."""

    def __init__(self, given: Input, options: Options | None = None) -> None:
        self.options = options or Options()
        self.records: Iterable[object] = ()
        self.first_record: object = None
        self.sources: list[Source] = []
        # The files behind the input, which no output may replace. None is standard input.
        self.paths: list[Path | None] = getattr(given, "_input_paths", [])
        self.periods: list[Period] = getattr(given, "_periods", [])  # filled as files are read
        self.channel_ids: dict[str, str] = {}  # likewise; see `Context`
        self.given_names = ["MESSAGES"]
        self.name = "the input"
        is_frame = hasattr(given, "columns") and hasattr(given, "to_dict")
        self._frame = Frame(given, self.options) if is_frame else None
        items = self._frame or _items(given)
        first = next(items, _NOTHING)
        if isinstance(first, str | os.PathLike):
            paths = [first, *items]
            if not all(isinstance(path, str | os.PathLike) for path in paths):
                raise ReplyGraphError("the input mixes paths and messages; pass one kind")
            formats_named(self.options.input_format)
            self.sources, files = find_sources(paths)
            self.paths = [file and file.absolute() for file in files]
            self.given_names = [os.fspath(path) for path in paths]
            self.name = os.fspath(first) + f" and {len(paths) - 1} more" * (len(paths) > 1)
        elif first is not _NOTHING:
            self.records, self.first_record = chain([first], items), first

    def only(self, sources: list[Source]) -> "Inputs":
        """The same input, cut down to these files."""
        part = copy(self)
        part.sources = sources
        return part

    def entries(self) -> Iterator[Entry]:
        return self._from_files() if self.sources else self._from_objects()

    def _from_files(self) -> Iterator[Entry]:
        context, skipped = Context(self.options, self.periods, self.channel_ids), []
        for source in self.sources:
            content = Content(source, context)
            try:
                chosen = recognise(content)
            except UnknownFormatError as error:
                if not source.found_in_folder:
                    raise
                skipped.append(error)
                continue
            if chosen is None:
                logger.warning("%s: empty, so it has no messages", source.name)
                continue
            origin = Origin(source, chosen.layout, chosen.unit, chosen.platform)
            for number, message in read_content(content, chosen):
                yield tuple.__new__(Entry, (message, origin, number))  # twice as quick
        _report(skipped, len(self.sources))
        for check in context.last_checks:
            check()

    def _from_objects(self) -> Iterator[Entry]:
        origin = Origin(None, self._frame.layout if self._frame else Layout.LOG, "message")
        is_log = origin.layout is Layout.LOG
        items = settled(self._checked(), origin.unit, self.options.date_order, is_log=is_log)
        for number, message in items:
            if not message.channel:
                fill_in(message, "channel", "default")
            yield Entry(message, origin, number)

    def _checked(self) -> Iterator[Located]:
        reader = RecordReader(self.options.columns, needs_text=self.options.needs_text)
        reader = self._frame.reader if self._frame else reader
        for number, record in enumerate(self.records):
            try:
                yield number, reader(record)
            except ValueError as error:
                raise ReplyGraphError(f"message {number} (counting from 0): {error}") from None
        reader.finish(self.name)


def _report(skipped: list[UnknownFormatError], files: int) -> None:
    skipped.sort(key=lambda error: not error.is_near_miss)
    if len(skipped) == files:
        raise skipped[0]
    for error in skipped[:_MOST_WARNINGS]:
        logger.warning("skipped %s", error)
    if len(skipped) > _MOST_WARNINGS:
        logger.warning("skipped %d more files of unknown formats", len(skipped) - _MOST_WARNINGS)


def _items(given: Any) -> Iterator[Any]:
    if isinstance(given, str | os.PathLike | Message | Mapping):
        return iter([given])
    if isinstance(given, bytes) or hasattr(given, "read") or not isinstance(given, Iterable):
        raise ReplyGraphError(
            f"cannot read a {type(given).__name__}; pass a path, messages, dicts or a DataFrame"
        )
    return iter(given)


class Selection:
    """The chosen channels and period.

    Both bounds are included, and `until` a date alone includes that whole day. A bound such
    as 7d counts back from now.
    """

    def __init__(self, channel: Channels = None, since: Bound = None, until: Bound = None) -> None:
        self.channels = [channel] if isinstance(channel, str) else list(channel or ())
        self._since = _bound("since", since)
        self._until = _bound("until", until)
        if self._until and _DATE_ALONE.fullmatch(str(until)):
            self._until = ("date", self._until[1] + DAY - 1e-6)
        if self._since and self._until and self._since > self._until:
            raise ReplyGraphError(f"'since' ({since}) does not come before 'until' ({until})")

    @property
    def is_everything(self) -> bool:
        return not (self.channels or self.has_period)

    @property
    def has_period(self) -> bool:
        return bool(self._since or self._until)

    def has_channel(self, channel: str) -> bool:
        return not self.channels or any(_fits(name, channel) for name in self.channels)

    def in_channels(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        return self._in_named(entries) if self.channels else iter(entries)

    def _in_named(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        seen: dict[str, bool] = {}
        for entry in entries:
            channel = str(entry.message.channel)
            if channel not in seen:
                seen[channel] = self.has_channel(channel)
            if seen[channel]:
                yield entry
        if absent := [n for n in self.channels if not any(_fits(n, each) for each in seen)]:
            names = ", ".join(map(repr, list(seen)[:20])) + ", ..." * (len(seen) > 20)
            raise ReplyGraphError(f"no channel {absent[0]!r}; the input has: {names or 'none'}")

    def in_period(self, messages: Iterable[Message]) -> Iterator[tuple[Message, bool]]:
        """Each message, and whether it is chosen. One with no time goes with the one before it."""
        if not self.has_period:
            yield from ((message, True) for message in messages)
            return
        chosen: dict[str | None, bool] = {}
        timed: set[str | None] = set()
        last, has_any = None, False
        for message in messages:
            if message.time is not None:
                chosen[message.channel] = self._includes(message, *to_seconds(message.time))
                timed.add(message.channel)
                last, has_any = message.time, has_any or chosen[message.channel]
            yield message, chosen.setdefault(message.channel, self._since is None)
        if timed and not has_any:
            logger.warning("no message lies in that period; the last one is from %s", last)
        if untimed := [channel for channel in chosen if channel not in timed]:
            logger.warning(
                "channel %r has no times, so all of it is %s (%d such channels)",
                untimed[0],
                "left out" if self._since else "kept",
                len(untimed),
            )

    def _includes(self, message: Message, scale: Scale, seconds: float) -> bool:
        if any(bound and bound[0] != scale for bound in (self._since, self._until)):
            raise ReplyGraphError(
                f"channel {message.channel!r} has {_TIMES_BY_SCALE[scale]}; "
                "write 'since' and 'until' in the same way"
            )
        early = self._since is not None and seconds < self._since[1]
        return not early and (self._until is None or seconds <= self._until[1])


def _fits(name: str, channel: str) -> bool:
    """A * at the end of a name stands for anything, as in r/bread/*."""
    return channel.startswith(name[:-1]) if name.endswith("*") else channel == name


def span_in_seconds(text: str) -> float | None:
    """Of such as 30m, 24h or 7d; None for any other text."""
    found = _AGO.fullmatch(text.strip())
    return float(found[1]) * _UNIT_SECONDS[found[2][0].lower()] if found else None


def _bound(name: str, value: Bound) -> tuple[Scale, float] | None:
    if isinstance(value, str) and (seconds := span_in_seconds(value)) is not None:
        return "date", datetime.now(UTC).timestamp() - seconds
    try:
        return None if value is None else to_seconds(normalise_time(value))
    except ValueError as error:
        raise ReplyGraphError(f"{name}: {error}, or how long ago, as in 7d or 24h") from None
