"""A time in any of its usual spellings."""

import re
from datetime import datetime, timedelta

from replygraph.readers.half_days import FILLERS
from replygraph.readers.stamps import ZONE_HOURS, parse_stamp
from replygraph.times import HOUR, Time, normalise_time

_MONTH_NAME = re.compile(r"(?i)(?<![a-z])(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_LONGEST = 80


def parse_time(value: object) -> Time:
    """May be an `OpenDate`, for `date_order.settled` to close. Raises ValueError."""
    try:
        return normalise_time(value)
    except ValueError:
        if isinstance(value, timedelta):
            return normalise_time(value.total_seconds())
        text = value.strip() if isinstance(value, str) else ""
        if not 0 < len(text) < _LONGEST or (time := _respelled(text)) is None:
            raise
        return time


def _respelled(text: str) -> Time | None:
    if _DECIMAL_COMMA.fullmatch(text):
        return normalise_time(text.replace(",", "."))
    if (stamp := parse_stamp(text)) and stamp.words in FILLERS:
        return stamp.time
    return with_month_name(text)


def with_month_name(text: str) -> Time | None:
    """Such as 14-May-19 09:48 PM, in English."""
    if not _MONTH_NAME.search(text) or len(text) > _LONGEST:
        return None
    from dateutil import parser

    # JavaScript's GMT+0200 is east of Greenwich; dateutil takes it, as POSIX does, for west.
    text = re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)$", "", text)
    try:
        # What the text leaves out comes from the default, and then the two differ.
        first, second = (
            parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)
            for n in (0, 1)
        )
        return normalise_time(first) if first == second else None
    except (ValueError, ArithmeticError, KeyError):
        return None


def _zone(name: str | None, offset: int | None) -> int | None:
    """Given to dateutil so that it never falls back on this computer's zone."""
    return ZONE_HOURS[name] * HOUR if name and offset is None else offset
