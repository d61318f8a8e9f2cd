"""IRC logs with the time in brackets: irclogs.ubuntu.com, ZNC, and the research corpora."""

import re
from collections.abc import Iterator

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats.irc.lines import (
    CLOCK,
    Calendar,
    Fields,
    are_typical,
    parse_body,
    read_log,
)

_STAMP = re.compile(
    r"(?:(?:\S+ )?(?P<day>\d{4}-\d\d-\d\d) )?"
    rf"\[(?:(?P<inner_day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}\]\s*"
)
_UNSTAMPED = re.compile(r"=== \S(?!.*===$)|<[^\s>]+> (?!.*</)")  # but no heading, and no HTML


def recognises(content: Content) -> bool:
    return are_typical(content.head, _is_typical)


def _is_typical(line: str) -> object:
    stamp = _STAMP.match(line)
    return "strange" not in parse_body(line[stamp.end() :]) if stamp else _UNSTAMPED.match(line)


def read(content: Content) -> Iterator[Located]:
    calendar = Calendar(content.source.day)

    def parse(line: str) -> Fields:
        if not (stamp := _STAMP.match(line)):
            return parse_body(line)
        time = calendar.time(stamp["clock"], stamp["day"] or stamp["inner_day"])
        return {"time": time, **parse_body(line[stamp.end() :])}

    return read_log(content, parse)
