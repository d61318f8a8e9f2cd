"""HexChat's and XChat's logs, whose lines have a month and a day but no year."""

import re
from calendar import monthrange
from collections.abc import Iterator
from datetime import date

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import with_month_name
from replygraph.readers.formats.irc.lines import (
    CLOCK,
    Calendar,
    Fields,
    are_typical,
    event,
    parse_body,
    read_log,
)
from replygraph.readers.months import month_number

_BANNER = re.compile(r"\*\*\*\* (?:BEGIN|ENDING) LOGGING AT (?P<when>.*)")
_STAMP = re.compile(rf" ?(?:(?P<month>\S{{1,12}}) +(?P<day>\d\d?) )?\[?{CLOCK}\]? ")
_OLD_EVENT = re.compile(r"(?:-->|<--|---|[-<>]{0,3})\t")
# Only their wording tells these from /me lines. They end as the client's do, and a person's don't.
_EVENT = re.compile(
    r"\*\s+(?:\S+ (?:\(\S+\) )?(?:has (?:joined|left|quit)(?: [#&]\S*)?(?: \(.*\))?$"
    r"|has kicked \S+ from [#&]|is now known as \S+$|has changed the topic to:"
    r"|sets (?:mode|ban|quiet|exempt|channel \w+|invite exempt) "
    r"|removes (?:ban|quiet|exempt|user limit|channel keyword)"
    r"|(?:gives|removes) (?:voice|channel (?:half-)?operator status) (?:to|from) )"
    r"|Now talking on [#&]|Topic for [#&]|You (?:are now|have been|have left)|Channel [#&]"
    r"|Disconnected \(|Looking up \S+$|Connect(?:ing to|ed\.)|Loaded log from)"
)


def recognises(content: Content) -> bool:
    return bool(_BANNER.match(content.head[0])) or are_typical(content.head, _is_typical)


def _is_typical(line: str) -> bool:
    stamp = _STAMP.match(line)
    return bool(stamp and stamp["month"] and line.startswith(("<", "*\t"), stamp.end()))


def read(content: Content) -> Iterator[Located]:
    calendar, months = Calendar(content.source.day), _Months()

    def parse(line: str) -> Fields:
        if banner := _BANNER.match(line):
            if when := with_month_name(banner["when"].strip()):
                calendar.turn_to(str(when)[:10])
                months.begin(date.fromisoformat(str(when)[:10]))
            return {"kind": "system", "text": line[5:].strip()}
        if not (stamp := _STAMP.match(line)):
            return _fields(line)
        day = stamp["month"] and months.day(stamp["month"], int(stamp["day"]))
        return {"time": calendar.time(stamp["clock"], day), **_fields(line[stamp.end() :])}

    return read_log(content, parse)


def _fields(body: str) -> Fields:
    if old := _OLD_EVENT.match(body):
        return event(body[old.end() :])
    return event(body[1:]) if _EVENT.match(body) else parse_body(body)


class _Months:
    """Counts on from the date at which logging began, for the year, and for an unknown month."""

    def __init__(self) -> None:
        self._date: date | None = None
        self._name: str | None = None

    def begin(self, day: date) -> None:
        self._date, self._name = day, None

    def day(self, name: str, number: int) -> str | None:
        if self._date is None:
            return None
        if known := month_number(name):
            ahead = (known - self._date.month + 1) % 12 - 1  # a bouncer can replay last month
        else:
            ahead = number < self._date.day if self._name is None else name != self._name
        year, month = divmod(12 * self._date.year + self._date.month - 1 + ahead, 12)
        skipped = not known and number > monthrange(year, month + 1)[1]
        self._date = date(year, month + 1 + skipped, number)
        self._name = name
        return self._date.isoformat()
