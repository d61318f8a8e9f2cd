"""Times: their one written form, and the seconds that pass between them."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from functools import lru_cache
from typing import Literal

Time = str | float  # ISO 8601, HH:MM:SS with no date, or seconds into a recording
Scale = Literal["date", "clock", "recording"]  # which of those three
Moment = tuple[Scale, float]  # a time in seconds, comparable with others on its scale

HOUR = 3600
DAY = 24 * HOUR

# A smaller number counts seconds into a recording.
_LEAST_UNIX_SECONDS = 1e8
_LEAST_UNIX_MILLISECONDS = 1e11
# A clock that steps back by less than this was adjusted; it has not gone round.
_CLOCK_SLACK = HOUR / 2
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_WALL_EPOCH = datetime(1970, 1, 1)
_FULL_ISO = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?")
_CLOCK = re.compile(r"(\d{1,2})(:\d\d)(:\d\d(?:\.\d+)?)?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_UNIX = re.compile(r"([1-7][0-9]{9})(?:\.000000|(\.[0-9]{6}))?")
# Written out once, for `from_unix`.
_SECONDS = [f"{second:02}" for second in range(60)]
_MINUTES = [f"{hour}:{minute}" for hour in _SECONDS[:24] for minute in _SECONDS]


def normalise_time(value: object) -> Time:
    """ISO 8601, HH:MM:SS or seconds into a recording. Raises ValueError for anything else."""
    try:
        if isinstance(value, str):
            return _from_text(value.strip())
        if isinstance(value, date | time):
            return _from_text(value.isoformat().replace("+00:00", "Z"))
        if isinstance(value, int | float) and not isinstance(value, bool):
            return _from_number(value)
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{value!r:.60} is not a time; write ISO 8601, HH:MM:SS or a number")


def _from_text(text: str) -> Time:
    if _FULL_ISO.fullmatch(text):
        datetime.fromisoformat(text)  # only to refuse such as 30 February
        return text
    if _NUMBER.fullmatch(text):
        return _from_number(float(text))
    if clock := _CLOCK.fullmatch(text):
        text = f"{clock[1]:0>2}{clock[2]}{clock[3] or ':00'}"
        time.fromisoformat(text)
        return text
    return datetime.fromisoformat(text).isoformat().replace("+00:00", "Z")


def _from_number(number: float) -> Time:
    if not -_LEAST_UNIX_SECONDS < number < math.inf:
        raise ValueError(number)
    if number < _LEAST_UNIX_SECONDS:
        return number
    if number < _LEAST_UNIX_MILLISECONDS:
        return (_WALL_EPOCH + timedelta(0, number)).isoformat() + "Z"
    return (_WALL_EPOCH + timedelta(milliseconds=number)).isoformat() + "Z"


def from_unix(value: str | float) -> Time:
    """`normalise_time`, made quick for Unix seconds as text, such as 1710433800.000100."""
    if not (type(value) is str and (found := _UNIX.fullmatch(value))):
        return normalise_time(value)
    whole, fraction = found.groups("")
    days, seconds = divmod(int(whole), DAY)
    return f"{_day(days)}T{_MINUTES[seconds // 60]}:{_SECONDS[seconds % 60]}{fraction}Z"


@lru_cache(maxsize=4096)
def _day(days: int) -> str:
    return (_EPOCH + timedelta(days)).date().isoformat()


def to_seconds(value: Time) -> Moment:
    """A normalised time as a number on its scale. A date with no zone counts as UTC."""
    if not isinstance(value, str):
        return "recording", value
    if value[2] == ":":
        return "clock", int(value[:2]) * HOUR + int(value[3:5]) * 60 + float(value[6:])
    moment = datetime.fromisoformat(value)
    return "date", (moment - (_EPOCH if moment.tzinfo else _WALL_EPOCH)).total_seconds()


def moment_of(value: Time | None) -> Moment | None:
    """`to_seconds` for a time that may be unknown."""
    return None if value is None else to_seconds(value)


def has_zone(value: Time | None) -> bool:
    return isinstance(value, str) and (value[-1] == "Z" or value[-6] in "+-")


def year_and_hour(value: Time | None) -> tuple[float, float]:
    """As the time states them, in its own zone; NaN where it does not."""
    if not isinstance(value, str):
        return math.nan, math.nan
    if value[2] == ":":
        return math.nan, int(value[:2])
    return int(value[:4]), int(value[11:13])


def elapsed_seconds(times: Iterable[Time | None]) -> list[float]:
    """Seconds since the first time of a channel; NaN where the time is unknown."""
    return elapsed_between(map(moment_of, times))


def elapsed_between(moments: Iterable[Moment | None]) -> list[float]:
    """`elapsed_seconds` for times that are moments already."""
    elapsed: list[float] = []
    latest: dict[Scale, float] = {}
    total = 0.0
    for moment in moments:
        if moment is None:
            elapsed.append(math.nan)
            continue
        scale, seconds = moment
        before = latest.get(scale, seconds)
        total += _clock_step(before, seconds) if scale == "clock" else seconds - before
        latest[scale] = seconds
        elapsed.append(total)
    return elapsed


def _clock_step(before: float, after: float) -> float:
    """The seconds between two times of day, between which the clock may have gone round."""
    step = after - before
    if step > DAY - _CLOCK_SLACK:
        return step - DAY
    if step > -_CLOCK_SLACK:
        return step
    # Some logs use a 12-hour clock with no marker, where 01:00 follows 12:59.
    twelve_hour_clock = after >= HOUR and before < 13 * HOUR
    return step + (DAY / 2 if twelve_hour_clock else DAY)
