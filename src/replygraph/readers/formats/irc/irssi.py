"""irssi's logs, whose dates stand on lines of their own."""

import re
from collections.abc import Iterator

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import with_month_name
from replygraph.readers.formats.irc.lines import (
    CLOCK,
    Calendar,
    Fields,
    are_typical,
    parse_body,
    read_log,
)

_STAMP = re.compile(rf"\[?(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}\]? *")
_DATE_LINE = re.compile(r"--- (?P<what>Log opened|Log closed|Day changed) (?P<when>.*)")
_AFTER_NICK = re.compile(
    r"^(<[^>:]+):[#&][^\s>]*(>)|^(-[^\s(]+)\([^\s)]*\)(-)"
)  # a channel, a host


def recognises(content: Content) -> bool:
    return bool(_DATE_LINE.match(content.head[0])) or are_typical(content.head, _is_typical)


def _is_typical(line: str) -> bool:
    stamp = _STAMP.match(line)
    return bool(stamp and line[0] != "[" and line.startswith(("<", "* ", "-!- "), stamp.end()))


def read(content: Content) -> Iterator[Located]:
    calendar = Calendar(content.source.day)

    def parse(line: str) -> Fields:
        if found := _DATE_LINE.match(line):
            if when := with_month_name(found["when"].strip()):
                calendar.turn_to(str(when)[:10])
            elif found["what"] == "Day changed":  # with the month in an unknown language
                calendar.turn_over()
            elif found["what"] == "Log opened":
                calendar.turn_to(None)
            return {"kind": "system", "text": line[4:].strip()}
        if not (stamp := _STAMP.match(line)):
            return parse_body(line)
        fields = parse_body(_AFTER_NICK.sub(r"\1\2\3\4", line[stamp.end() :]))
        return {"time": calendar.time(stamp["clock"], stamp["day"]), **fields}

    return read_log(content, parse)
