"""Dates and times of day in figures, as phones and spreadsheets write them in any locale."""

import re
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from replygraph.readers.half_days import to_24_hours

_DATE = r"(?P<date>\d{1,4}\s?[./年년-]\s?\d{1,2}\s?[./月월-]\s?\d{1,4})(?!\d)[.日일]?"
_CLOCK = r"(?P<hour>\d\d?)(?::|\.|\sh\s)(?P<rest>\d\d(?:[:.]\d\d(?:[.,]\d{1,9})?)?)"
_ZONE = r"(?P<zone>[+-]\d\d?(?::?\d\d)?)?"
_DATE_FIRST = re.compile(
    rf"{_DATE}(?:(?P<before>\D{{1,25}}+){_CLOCK}(?P<after>[^\d+-]{{0,25}}+){_ZONE})?"
)
_CLOCK_FIRST = re.compile(
    rf"(?P<before>\D{{0,9}}){_CLOCK}(?P<after>\D{{0,25}}?)(?:(?<=[\s,]){_DATE})?(?P<zone>)"
)
_FIGURES = re.compile(r"\d+")
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?$")
ZONE_HOURS = {"CET": 1, "CEST": 2, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6}
ZONE_HOURS |= {"PST": -8, "PDT": -7, "JST": 9, "UTC": 0, "GMT": 0, "Z": 0}
_UNSEEN = dict.fromkeys(map(ord, "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2069"))
_ZONE_NAME = re.compile(rf"(?<![A-Z])(?:{'|'.join(ZONE_HOURS)})\s*$")
_PARTS = ("date", "before", "hour", "rest", "after", "zone")


class OpenDate(str):
    """Such as 03/04/24T10:02:00: a time whose order of day, month and year the file must settle."""

    __slots__ = ()


class Stamp(NamedTuple):
    """`words` are those around the clock that are not about the half of the day."""

    time: str
    words: str
    has_date_and_clock: bool
    is_clock_first: bool


def parse_stamp(text: str) -> Stamp | None:
    if not (found := _DATE_FIRST.fullmatch(text) or _CLOCK_FIRST.fullmatch(text)):
        visible = text.translate(_UNSEEN)
        return None if visible == text else parse_stamp(visible)
    figures, before, hour, rest, after, zone = found.group(*_PARTS)
    hours, words, named_zone = _hours(before, hour, after) if hour else ("00", "", "")
    minutes = _minutes(rest) if hour else "00:00"
    day = _day(figures, "오" in text) if figures else ""
    if hours is None or minutes is None or day is None:
        return None
    if day:
        time = type(day)(f"{day}T{hours}:{minutes}{_offset(zone) if zone else named_zone}")
    else:
        time = f"{hours}:{minutes}"
    return tuple.__new__(Stamp, (time, words, bool(day and hour), found.re is _CLOCK_FIRST))


@lru_cache(maxsize=4096)
def _hours(before: str, hour: str, after: str) -> tuple[str | None, str, str]:
    """On a 24-hour clock, with the other words, and the offset of a zone that they name."""
    zone = _ZONE_NAME.search(after)
    after = _ZONE_NAME.sub("", after)
    hours, words = to_24_hours(int(hour), before.translate(_UNSEEN), after.translate(_UNSEEN))
    offset = _offset(f"{ZONE_HOURS[zone[0].strip()]:+}") if zone else ""
    return f"{hours % 24:02}" if hours <= 24 else None, words, offset


@lru_cache(maxsize=4096)
def _minutes(text: str) -> str | None:
    minutes, seconds, fraction, *_ = *_FIGURES.findall(text), "0", "0"
    if int(minutes) > 59 or int(seconds) > 59:
        return None
    micro = int(fraction.ljust(6, "0")[:6])
    return f"{int(minutes):02}:{int(seconds):02}" + f".{micro:06}" * bool(micro)


def _offset(zone: str) -> str:
    sign, hours, minutes = _OFFSET.findall(zone)[0]
    offset = f"{sign}{int(hours) % 24:02}:{int(minutes or 0) % 60:02}"
    return "Z" if offset[1:] == "00:00" else offset


@lru_cache(maxsize=4096)
def _day(text: str, is_korean: bool) -> str | None:
    figures = [f"{int(each):0{len(each)}}" for each in _FIGURES.findall(text)]
    if len(figures[0]) > 2 or is_korean or "年" in text or "년" in text:
        day = in_order("/".join(figures), "ymd")
        return day.isoformat() if day else None
    written = next(mark for mark in "./-" if mark in text).join(figures)
    return OpenDate(written) if any(in_order(written, o) for o in ("dmy", "mdy", "ymd")) else None


def in_order(written: str, order: str) -> date | None:
    """The date that three numbers give in this order, if they give one."""
    figures = dict(zip(order, _FIGURES.findall(written), strict=True))
    year, month, day = (int(figures[part]) for part in "ymd")
    if len(figures["y"]) not in (2, 4) or len(figures["d"]) > 2 or len(figures["m"]) > 2:
        return None
    if len(figures["y"]) == 2:
        year += 2000 if year < 52 else 2500 if year < 76 else 1900  # in between is Thailand
    if 1370 <= year <= 1470:
        return _from_solar_hijri(year, month, day)
    try:
        return date(year - 543 if 2500 <= year < 2700 else year, month, day)  # the Buddhist era
    except ValueError:
        return None


def _from_solar_hijri(year: int, month: int, day: int) -> date | None:
    """Iran's calendar, by its 33-year cycle. The year 1403 began on 20 March 2024."""
    if not (1 <= month <= 12 and 1 <= day <= 31 - (month > 6)):
        return None
    leap_days = (8 * year + 21) // 33 - (8 * 1403 + 21) // 33
    in_year = 30 * (month - 1) + min(month - 1, 6) + day - 1
    return date(2024, 3, 20) + timedelta(365 * (year - 1403) + leap_days + in_year)
