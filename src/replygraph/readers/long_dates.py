"""Dates that an app writes out in its user's language, with a weekday and other words.

    Tuesday, March 18, 2025 at 2:05:00 PM UTC
    2025년 3월 18일 화요일 오후 2:05

dateutil knows only English, and takes longer for one of these than the rest of a message does.
"""

import re
from functools import lru_cache

from replygraph.readers.dates import (
    FILLERS,
    OpenDate,
    day_of_figures,
    hours_of,
    in_order,
    month_number,
    offset_of,
)

_CLOCK = re.compile(
    r"(?<![\d.+-])(\d\d?)(?:[:.時时]|시 ?|\sh\s)([0-5]?\d)(?:(?:[:.分]|분 ?|\smin\s)([0-5]?\d))?"
    r"(?![.:]?\d)[分분秒초]?"
)
_ZONE = re.compile(r"[\[(]?(?:UTC|GMT)([+-]\d\d?(?::?\d\d)?)?[\])]?")
_LAST_WORD = re.compile(r"(?:[^\W\d_]{1,12}\.?\s?)?\Z")
_TOKEN = re.compile(r"\d+|[^\W\d_]{3,}")
_FIGURES = re.compile(r"\d{1,4}\s?[./年년-]\s?\d\d?\s?[./月월-]\s?\d{1,4}(?!\d)")
_VIETNAMESE = re.compile(r"(\d\d?) (?:tháng|thg) (\d\d?)\D{1,6}(\d{4})")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_LONGEST = 100


def long_time(text: str, day: str | None = None) -> str | None:
    """A date with a time of day, or None. With `day`, the text may be a time of day alone."""
    if len(text) > _LONGEST or not (clock := _CLOCK.search(text)):
        return None
    hour, minute, second = clock.groups("00")
    stated, hours, zone = _around_clock(text[: clock.start()], hour, text[clock.end() :])
    if hours is None or not (day := day if stated is None else stated):
        return None
    time = f"{day}T{hours}:{minute:0>2}:{second:0>2}{zone}"
    return OpenDate(time) if type(day) is OpenDate else time


@lru_cache(maxsize=4096)
def _around_clock(before: str, hour: str, after: str) -> tuple[str | None, str | None, str]:
    """The day (None if there is none, and empty if it is no date), the hour and the zone."""
    utc = _ZONE.search(before + after)
    before, after = _ZONE.sub("", before), _ZONE.sub("", after)
    # Only a word beside the clock can name a half of the day: "de" does so in Hungarian.
    word = _LAST_WORD.findall(before)[0]
    hours, _, zone = hours_of(word, hour, after)
    if hours_of("", hour, after)[1] not in FILLERS | {"s"}:  # it might mean PM
        hours = None
    day = long_day(before) or "" if any(map(str.isdigit, before)) else None
    return day, hours, offset_of(utc[1] or "+0") if utc else zone


@lru_cache(maxsize=4096)
def long_day(text: str) -> str | None:
    """The day, which may be an `OpenDate`, or None. Words beside the date are passed over."""
    if len(text) > _LONGEST:
        return None
    tokens = _TOKEN.findall(text)
    numbers = [at for at, token in enumerate(tokens) if token.isdigit()]
    if len(numbers) == 2:
        return _with_month_in_words(tokens, *numbers)
    if found := _VIETNAMESE.search(text):
        return day_of_figures("/".join(reversed(found.groups())), False)
    if len(numbers) != 3 or not (found := _FIGURES.search(text)):
        return None
    day = day_of_figures(found[0], "오" in text)
    return _by_weekday(day, tokens) if isinstance(day, OpenDate) else day


def _with_month_in_words(tokens: list[str], first: int, second: int) -> str | None:
    """The month goes by its place, since a weekday can look like one, as mardi does."""
    year, day = (first, second) if len(tokens[first]) == 4 else (second, first)
    words = tokens[first + 1 : second] or tokens[:first][-1:]
    month = next(filter(None, map(month_number, words)), None)
    if not month or len(tokens[year]) != 4:
        return None
    return day_of_figures(f"{tokens[year]}/{month}/{tokens[day]}", False)


def _by_weekday(written: OpenDate, tokens: list[str]) -> str:
    """An English weekday tells 03/04 from 04/03, unless both fall on it."""
    named = {token[:3].lower() for token in tokens}
    days = filter(None, (in_order(written, order) for order in ("dmy", "mdy")))
    fitting = {day for day in days if _WEEKDAYS[day.weekday()] in named}
    return fitting.pop().isoformat() if len(fitting) == 1 else written
