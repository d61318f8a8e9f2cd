"""Dates and times in any usual spelling, and the order of day and month in a whole file.

A reader calls `parse_time`. A date such as 03/04/24 comes back as an `OpenDate`, and `settled`
then chooses one order for all such dates of the file.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, timedelta
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message, fill_in
from replygraph.readers.options import DATE_ORDERS
from replygraph.times import HOUR, Time, normalise_time

Located = tuple[int, Message]  # a message with the number of its line, row or record

# The middle hour of the part of the day that each word names. Spaces and dots do not count.
_DAY_PERIODS = {
    5.5: "am 上午 午前 오전 凌晨 清晨 早上 ص صباحًا πμ vorm morgens vormittags dop fm "
    "ap de öö sa pg قظ قبلازظهر לפנה״צ ก่อนเที่ยง पूर्वाह्न सुबह дп "
    "inthemorning damanhã damadrugada delamañana delamadrugada dumatin",
    12.5: "中午 mittags noon दोपहर meiodia delmediodía",
    17.5: "pm 下午 午後 오후 م مساءً μμ nachm nachmittags odp em ip du ös ch ptg بظ بعدازظهر "
    "אחה״צ หลังเที่ยง अपराह्न пп intheafternoon datarde delatarde",
    20.5: "晚上 傍晚 abends शाम intheevening danoite delanoche dusoir",
    0.5: "nachts रात atnight midnight meianoite",
}
_MIDDLE_OF = {word: hour for hour, words in _DAY_PERIODS.items() for word in words.split()}
# Words beside a time of day that say nothing, such as "at" and "o'clock".
FILLERS = frozenset(
    {"", "t", "at", "klo", "kl", "à", "às", "alas", "um", "om", "uhr", "umuhr", "h", "hs", "น"}
    | {"г", "ч", "гч", "р", "в"}
)
_IGNORED = re.compile(r"[\s.,،_\u200c-]+")

_ENGLISH_MONTHS = [
    "jan",
    "feb",
    "mar",
    "apr",
    "may",
    "jun",
    "jul",
    "aug",
    "sep",
    "oct",
    "nov",
    "dec",
]
# How each month's name begins in other languages.
_MONTH_PREFIXES = (
    "jan jän ene gen tammi sty янв ocak січ",
    "feb fév fev helmi lut фев şub лют",
    "mar mär mrz mrt maa мар már бер",
    "apr avr abr huhti kwi апр ápr nisan кві",
    "may mai mag mei maj touko мая май máj трав",
    "jun juin giu kesä cze июн jún hazir черв lipnj",
    "jul juil lug heinä lip июл júl temmuz лип",
    "aug aoû ago elo sie авг agu ağu серп",
    "sep set syys wrz сен szep eyl вер",
    "oct okt ott out loka paź окт ekim жов",
    "nov marras lis ноя kasım лист",
    "dec déc dez dic des joulu gru дек aralık груд",
)
_MONTH_OF = {
    start: n for n, starts in enumerate(_MONTH_PREFIXES, start=1) for start in starts.split()
}
_MONTH_IN_FIGURES = re.compile(r"(1[0-2]|0?[1-9])[月월]")
_WORD = re.compile(r"[^\W\d_]{3,}\.?")

_ZONE_HOURS = {
    "Z": 0, "UTC": 0, "GMT": 0, "CET": 1, "CEST": 2, "JST": 9,
    "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7,
}  # fmt: skip
_ZONE_NAME = re.compile(rf"(?<![A-Z])(?:{'|'.join(_ZONE_HOURS)})\s*$")
_ZONE_NOISE = re.compile(r"(?:GMT|UTC)(?=[+-])|\(.*\)$|(?<=[+-]\d{4}) [A-Z]+$")
_OFFSET = re.compile(r"([+-])(\d\d?):?(\d\d)?$")

_DATE = r"(?P<date>\d{1,4}\s?[./年년-]\s?\d{1,2}\s?[./月월-]\s?\d{1,4})(?!\d)[.日일]?"
_CLOCK = r"(?P<hour>\d\d?)(?::|\.|\sh\s)(?P<rest>\d\d(?:[:.]\d\d(?:[.,]\d{1,9})?)?)"
_ZONE = r"(?P<zone>[+-]\d\d?(?::?\d\d)?)?"
_DATE_FIRST = re.compile(
    rf"{_DATE}(?:(?P<before>\D{{1,25}}+){_CLOCK}(?P<after>[^\d+-]{{0,25}}+){_ZONE})?"
)
_CLOCK_FIRST = re.compile(
    rf"(?P<before>\D{{0,9}}){_CLOCK}(?P<after>\D{{0,25}}?)(?:(?<=[\s,]){_DATE})?(?P<zone>)"
)
_PARTS = ("date", "before", "hour", "rest", "after", "zone")
_FIGURES = re.compile(r"\d+")
_DIRECTION_MARKS = dict.fromkeys(map(ord, "\u200e\u200f\u061c\u202a\u202b\u202c\u2066\u2067\u2069"))
_FINE_EPOCH = re.compile(r"(1\d{12})(?:\d{3}|\d{6})")
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_LONGEST = 80

_ORDER_NAMES = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}


class OpenDate(str):
    """Such as 03/04/24T10:02:00: a time whose order of day, month and year the file must settle."""

    __slots__ = ()


class Stamp(NamedTuple):
    """A date or a time of day that is written in figures, and how it was written."""

    time: str  # normalised, or an `OpenDate`
    words: str  # those around the time of day, except for AM, PM and the like
    has_date_and_clock: bool
    is_clock_first: bool


class _Occurrence(NamedTuple):
    """An open date where it stands in a file."""

    written: str
    number: int
    message: Message


class _Fit(NamedTuple):
    """How well an order of day and month suits a file. Less is better."""

    disorder: int
    steps_back: int
    days_spanned: int


def parse_time(value: object) -> Time:
    """A time in any usual spelling, which may be an `OpenDate`. Raises ValueError."""
    try:
        return normalise_time(value)
    except ValueError:
        if isinstance(value, timedelta):
            return normalise_time(value.total_seconds())
        text = str(value).strip() if isinstance(value, str | int) else ""
        if not 0 < len(text) < _LONGEST or (time := _other_spelling(text)) is None:
            raise
        return time


def _other_spelling(text: str) -> Time | None:
    if _DECIMAL_COMMA.fullmatch(text):
        return normalise_time(text.replace(",", "."))
    if epoch := _FINE_EPOCH.fullmatch(text):  # microseconds or nanoseconds
        return normalise_time(epoch[1])
    # JavaScript's GMT+0200 is east of Greenwich; dateutil takes it, as POSIX does, for west.
    text = _ZONE_NOISE.sub("", text)
    if (stamp := parse_stamp(text)) and stamp.words in FILLERS:
        return stamp.time
    return with_month_name(text)


def seconds_of(clock: str) -> float:
    """The seconds into a recording, from MM:SS or HH:MM:SS."""
    parts = map(float, reversed(clock.replace(",", ".").split(":")))
    return round(sum(part * 60.0**power for power, part in enumerate(parts)), 6)


def parse_stamp(text: str) -> Stamp | None:
    """A date, a time of day or both in figures, such as 21.9.24, 4:05 nachm."""
    if not (found := _DATE_FIRST.fullmatch(text) or _CLOCK_FIRST.fullmatch(text)):
        visible = text.translate(_DIRECTION_MARKS)
        return None if visible == text else parse_stamp(visible)
    figures, before, hour, rest, after, zone = found.group(*_PARTS)
    hours, words, named_zone = hours_of(before, hour, after) if hour else ("00", "", "")
    minutes = _minutes(rest) if hour else "00:00"
    day = day_of_figures(figures, "오" in text) if figures else ""
    if hours is None or minutes is None or day is None:
        return None
    if day:
        # The time is an OpenDate where the day is one.
        time = type(day)(f"{day}T{hours}:{minutes}{offset_of(zone) if zone else named_zone}")
    else:
        time = f"{hours}:{minutes}"
    # Twice as quick as Stamp(...), and WhatsApp has one on each line.
    return tuple.__new__(Stamp, (time, words, bool(day and hour), found.re is _CLOCK_FIRST))


@lru_cache(maxsize=4096)
def hours_of(before: str, hour: str, after: str) -> tuple[str | None, str, str]:
    """On a 24-hour clock, with the other words, and the offset of a zone that they name."""
    zone = _ZONE_NAME.search(after)
    after = _ZONE_NAME.sub("", after)
    words = [
        _IGNORED.sub("", side.translate(_DIRECTION_MARKS)).casefold() for side in (before, after)
    ]
    hours = int(hour)
    middle = next((_MIDDLE_OF[word] for word in words if word in _MIDDLE_OF), None)
    if middle is not None and hours <= 12:  # of its two readings, the nearer to that middle
        hours = min(hours % 12, hours % 12 + 12, key=lambda h: abs((h - middle + 12) % 24 - 12))
    other_words = "".join(word for word in words if word not in _MIDDLE_OF)
    offset = offset_of(f"{_ZONE_HOURS[zone[0].strip()]:+}") if zone else ""
    return f"{hours % 24:02}" if hours <= 24 else None, other_words, offset


@lru_cache(maxsize=4096)
def _minutes(text: str) -> str | None:
    minutes, seconds, fraction, *_ = *_FIGURES.findall(text), "0", "0"
    if int(minutes) > 59 or int(seconds) > 59:
        return None
    micro = int(fraction.ljust(6, "0")[:6])
    whole = f"{int(minutes):02}:{int(seconds):02}"
    return f"{whole}.{micro:06}" if micro else whole


def offset_of(zone: str) -> str:
    """Such as +02:00 or Z, from any spelling of an offset in figures."""
    sign, hours, minutes = _OFFSET.findall(zone)[0]
    offset = f"{sign}{int(hours) % 24:02}:{int(minutes or 0) % 60:02}"
    return "Z" if offset[1:] == "00:00" else offset


@lru_cache(maxsize=4096)
def day_of_figures(text: str, is_korean: bool) -> str | None:
    """The day that three numbers give, which may be an `OpenDate`."""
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
        if year < 52:
            year += 2000
        elif year < 76:  # in Thailand
            year += 2500
        else:
            year += 1900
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


def with_month_name(text: str) -> Time | None:
    """A date with its month in words, such as 14-May-19 09:48 PM."""
    # A weekday comes first, and may look like a month, as mardi does.
    months = [(word, n) for word in _WORD.finditer(text[:_LONGEST]) if (n := month_number(word[0]))]
    if not months:
        return None
    from dateutil import parser

    word, number = months[-1]
    before = text[: word.start()]
    before = before[found.start() :] if (found := re.search(r"\d", before)) else ""
    text = f"{before}{_ENGLISH_MONTHS[number - 1]}{text[word.end() : _LONGEST]}".replace(
        " de ", " "
    )
    try:
        # What the text leaves out comes from the default, and then the two differ.
        first, second = (
            parser.parse(text, default=datetime(2000 + 4 * n, 1 + 2 * n, 1 + n), tzinfos=_zone)
            for n in (0, 1)
        )
        return normalise_time(first) if first == second else None
    except (ValueError, ArithmeticError, KeyError):
        return None


def month_number(word: str) -> int | None:
    """The month, from 1, that a word names in one of about fifteen languages."""
    if figures := _MONTH_IN_FIGURES.fullmatch(word):
        return int(figures[1])
    starts = (word[:length].casefold() for length in (6, 5, 4, 3))
    return next((_MONTH_OF[start] for start in starts if start in _MONTH_OF), None)


def _zone(name: str | None, offset: int | None) -> int | None:
    """Given to dateutil so that it never falls back on this computer's zone."""
    return _ZONE_HOURS[name] * HOUR if name and offset is None else offset


def settled(
    items: Iterable[Located], place: str, order: str | None, *, is_log: bool
) -> Iterator[Located]:
    """The messages, with each `OpenDate` read in the `order` given, or else the one that fits.

    Messages wait from the first open date on. `place` and an item's number name it in errors.
    A log's times run forwards; a table's may run either way.
    """
    waiting: list[Located] = []
    for item in items:
        if waiting or type(item[1].time) is OpenDate:
            waiting.append(item)
        else:
            yield item
    by_separator: dict[str, list[_Occurrence]] = {}
    for number, message in waiting:
        if isinstance(message.time, OpenDate):
            written = message.time.partition("T")[0]
            separator = written.lstrip("0123456789")[0]
            by_separator.setdefault(separator, []).append(_Occurrence(written, number, message))
    for uses in by_separator.values():
        days = {text: day.isoformat() for text, day in _days(uses, place, order, is_log).items()}
        for written, _, message in uses:
            fill_in(message, "time", days[written] + str(message.time)[len(written) :])
    yield from waiting


def _days(
    uses: Sequence[_Occurrence], place: str, order: str | None, is_log: bool
) -> dict[str, date]:
    """The day that each written date stands for."""
    first = {use.written: use.number for use in reversed(uses)}
    readings = {
        each: {written: day for written in first if (day := in_order(written, each))}
        for each in ([order] if order else DATE_ORDERS)
    }
    if fitting := {each: days for each, days in readings.items() if len(days) == len(first)}:
        return fitting[_choose_order(uses, fitting, place, is_log)]
    # Year first, being rare, is no way out of a conflict between the other two.
    best = max(list(readings)[:2], key=lambda each: len(readings[each]))
    odd = min(
        (written for written in first if written not in readings[best]), key=first.__getitem__
    )
    fault = f"{place} {first[odd]}: the date {odd} is not {_ORDER_NAMES[best]}"
    if order or not is_log:
        raise ReplyGraphError(fault + ("" if order else ", as other dates in the file are"))
    logger.warning("%s, as other dates in the file are; it is read in the order that fits", fault)
    return readings["ymd"] | readings["mdy"] | readings["dmy"] | readings[best]


def _choose_order(
    uses: Sequence[_Occurrence],
    readings: Mapping[str, Mapping[str, date]],
    place: str,
    is_log: bool,
) -> str:
    """Of the orders that fit all dates, the one in which time runs most steadily."""
    changes = [key for key, _ in groupby((use.message.channel, use.written) for use in uses)]
    fits = {order: _fit(changes, days, is_log) for order, days in readings.items()}
    is_too_early = "ymd" in fits and len(fits) > 1 and min(readings["ymd"].values()).year < 2009
    if "ymd" in fits and (is_too_early or min(fits, key=fits.__getitem__) != "ymd"):
        del fits["ymd"]  # it fits most files that have no year above 31, but few are written so
    if "." in uses[0].written and "dmy" in fits and "mdy" in fits and not fits["dmy"].disorder:
        best = "ymd" if "ymd" in fits else "dmy"  # no locale puts the month first with dots
    else:
        best = min(fits, key=fits.__getitem__)
    rivals = [
        order
        for order, fit in fits.items()
        if readings[order] != readings[best] and (fits[best].disorder or not fit.disorder)
    ]
    if rivals:
        use = next(u for u in uses if readings[rivals[0]][u.written] != readings[best][u.written])
        logger.warning(
            "%s %d: the order of day and month is a guess: %s is read as %s (%s), "
            "but may be %s. Settle it with --date-order (dmy, mdy or ymd)",
            place,
            use.number,
            use.written,
            readings[best][use.written],
            _ORDER_NAMES[best],
            readings[rivals[0]][use.written],
        )
    return best


def _fit(changes: Sequence[tuple[str | None, str]], days: Mapping[str, date], is_log: bool) -> _Fit:
    steps = [(days[b[1]] - days[a[1]]).days for a, b in pairwise(changes) if a[0] == b[0]]
    back, forth = sum(step < -1 for step in steps), sum(step > 1 for step in steps)
    span = (max(days.values()) - min(days.values())).days
    return _Fit(back if is_log else min(back, forth), back, span)
