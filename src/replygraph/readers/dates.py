"""A time in any of its usual spellings."""

import re
from datetime import datetime, timedelta

from replygraph.readers.half_days import FILLERS
from replygraph.readers.months import ENGLISH, month_number
from replygraph.readers.stamps import ZONE_HOURS, parse_stamp
from replygraph.times import HOUR, Time, normalise_time

_WORD = re.compile(r"[^\W\d_]{3,}\.?")
_ZONE_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$|(?<=[+-]\d{4}) [A-Z]+$")
_FINE_EPOCH = re.compile(r"(1\d{12})(?:\d{3}|\d{6})")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_LONGEST = 80


def parse_time(value: object) -> Time:
    """May be an `OpenDate`, for `date_order.settled` to close. Raises ValueError."""
    try:
        return normalise_time(value)
    except ValueError:
        if isinstance(value, timedelta):
            return normalise_time(value.total_seconds())
        text = str(value).strip() if isinstance(value, str | int) else ""
        if not 0 < len(text) < _LONGEST or (time := _respelled(text)) is None:
            raise
        return time


def _respelled(text: str) -> Time | None:
    if _DECIMAL_COMMA.fullmatch(text):
        return normalise_time(text.replace(",", "."))
    if epoch := _FINE_EPOCH.fullmatch(text):  # microseconds or nanoseconds
        return normalise_time(epoch[1])
    # JavaScript's GMT+0200 is east of Greenwich; dateutil takes it, as POSIX does, for west.
    text = _ZONE_NOISE.sub("", text)
    if (stamp := parse_stamp(text)) and stamp.words in FILLERS:
        return stamp.time
    return with_month_name(text)


def with_month_name(text: str) -> Time | None:
    """Such as 14-May-19 09:48 PM."""
    # A weekday comes first, and may look like a month, as mardi does.
    months = [(word, n) for word in _WORD.finditer(text[:_LONGEST]) if (n := month_number(word[0]))]
    if not months:
        return None
    from dateutil import parser

    word, number = months[-1]
    before = text[: word.start()]
    before = before[found.start() :] if (found := re.search(r"\d", before)) else ""
    text = f"{before}{ENGLISH[number - 1]}{text[word.end() : _LONGEST]}".replace(" de ", " ")
    try:
        # What the text leaves out comes from the default, and then the two differ.
        first, second = (
            parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)
            for n in (0, 1)
        )
        return normalise_time(first) if first == second else None
    except (ValueError, ArithmeticError, KeyError):
        return None


def seconds_of(clock: str) -> float:
    """Minutes and seconds into a recording, with hours before them or without."""
    parts = map(float, reversed(clock.replace(",", ".").split(":")))
    return round(sum(part * 60.0**power for power, part in enumerate(parts)), 6)


def _zone(name: str | None, offset: int | None) -> int | None:
    """Given to dateutil so that it never falls back on this computer's zone."""
    return ZONE_HOURS[name] * HOUR if name and offset is None else offset
