"""Settling, once for a whole file, whether its dates begin with the day, the month or the year."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date
from itertools import groupby, pairwise
from typing import NamedTuple

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message, fill_in
from replygraph.readers.options import DATE_ORDERS
from replygraph.readers.stamps import OpenDate, in_order

Located = tuple[int, Message]
_WORDS = {"dmy": "day/month/year", "mdy": "month/day/year", "ymd": "year/month/day"}
_OPTION = "--date-order (dmy, mdy or ymd)"


class _Use(NamedTuple):
    written: str
    number: int
    message: Message


def settled(
    items: Iterable[Located], place: str, order: str | None, *, is_log: bool
) -> Iterator[Located]:
    """Messages wait from the first open date on. `place` and an item's number name it in errors.

    A log's times run forwards; a table's may run either way.
    """
    waiting: list[Located] = []
    for item in items:
        if waiting or type(item[1].time) is OpenDate:
            waiting.append(item)
        else:
            yield item
    by_separator: dict[str, list[_Use]] = {}
    for number, message in waiting:
        if isinstance(message.time, OpenDate):
            written = message.time.partition("T")[0]
            separator = written.lstrip("0123456789")[0]
            by_separator.setdefault(separator, []).append(_Use(written, number, message))
    for uses in by_separator.values():
        days = {text: day.isoformat() for text, day in _days(uses, place, order, is_log).items()}
        for written, _, message in uses:
            fill_in(message, "time", days[written] + str(message.time)[len(written) :])
    yield from waiting


def _days(uses: Sequence[_Use], place: str, order: str | None, is_log: bool) -> dict[str, date]:
    first = {use.written: use.number for use in reversed(uses)}
    readings = {
        each: {written: day for written in first if (day := in_order(written, each))}
        for each in ([order] if order else DATE_ORDERS)
    }
    if fitting := {each: days for each, days in readings.items() if len(days) == len(first)}:
        return fitting[_choose(uses, fitting, place, is_log)]
    # Year first, being rare, is no way out of a conflict between the other two.
    best = max(list(readings)[:2], key=lambda each: len(readings[each]))
    odd = min(
        (written for written in first if written not in readings[best]), key=first.__getitem__
    )
    fault = f"{place} {first[odd]}: the date {odd} is not {_WORDS[best]}"
    if order or not is_log:
        raise ReplyGraphError(fault + ("" if order else ", as other dates in the file are"))
    logger.warning("%s, as other dates in the file are; it is read in the order that fits", fault)
    return readings["ymd"] | readings["mdy"] | readings["dmy"] | readings[best]


def _choose(
    uses: Sequence[_Use], readings: Mapping[str, Mapping[str, date]], place: str, is_log: bool
) -> str:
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
            "but may be %s. Settle it with %s",
            *(place, use.number, use.written, readings[best][use.written], _WORDS[best]),
            *(readings[rivals[0]][use.written], _OPTION),
        )
    return best


class _Fit(NamedTuple):
    """Less is better."""

    disorder: int
    steps_back: int
    days_spanned: int


def _fit(changes: Sequence[tuple[str | None, str]], days: Mapping[str, date], is_log: bool) -> _Fit:
    steps = [(days[b[1]] - days[a[1]]).days for a, b in pairwise(changes) if a[0] == b[0]]
    back, forth = sum(step < -1 for step in steps), sum(step > 1 for step in steps)
    span = (max(days.values()) - min(days.values())).days
    return _Fit(back if is_log else min(back, forth), back, span)
