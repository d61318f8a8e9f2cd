"""Choosing a part of the input by channel and time."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message
from replygraph.readers.entries import Entry
from replygraph.times import DAY, Scale, normalise_time, to_seconds

Bound = str | float | date | None
Channels = str | Sequence[str] | None

_DATE_ALONE = re.compile(r"\d{4}-\d\d-\d\d")
_EXAMPLES = {
    "date": "dates, such as 2024-01-31 or 2024-01-31T21:04",
    "clock": "times of day with no date, such as 21:04",
    "recording": "seconds into a recording, such as 90",
}


class Selection:
    """Both bounds are included, and `until` a date alone includes that whole day."""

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
        for message in messages:
            if message.time is not None:
                chosen[message.channel] = self._includes(message, *to_seconds(message.time))
                timed.add(message.channel)
            yield message, chosen.setdefault(message.channel, self._since is None)
        if untimed := [channel for channel in chosen if channel not in timed]:
            logger.warning(
                "channel %r has no times, so all of it is %s (%d such channels)",
                *(untimed[0], "left out" if self._since else "kept", len(untimed)),
            )

    def _includes(self, message: Message, scale: Scale, seconds: float) -> bool:
        if any(bound and bound[0] != scale for bound in (self._since, self._until)):
            raise ReplyGraphError(
                f"channel {message.channel!r} has {_EXAMPLES[scale]}; "
                "write 'since' and 'until' in the same way"
            )
        early = self._since is not None and seconds < self._since[1]
        return not early and (self._until is None or seconds <= self._until[1])


def _fits(name: str, channel: str) -> bool:
    """A * at the end of a name stands for anything, as in r/bread/*."""
    return channel.startswith(name[:-1]) if name.endswith("*") else channel == name


def _bound(name: str, value: Bound) -> tuple[Scale, float] | None:
    try:
        return None if value is None else to_seconds(normalise_time(value))
    except ValueError as error:
        raise ReplyGraphError(f"{name}: {error}") from None
