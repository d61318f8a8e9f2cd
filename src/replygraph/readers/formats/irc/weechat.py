"""WeeChat's logs: the time, a prefix and the text, with tabs between them."""

import re
from collections.abc import Iterator

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats.irc.lines import (
    CLOCK,
    RANK,
    Calendar,
    Fields,
    are_typical,
    event,
    parse_body,
    read_log,
)

_LINE = re.compile(
    rf"(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}"
    r"\t *+(?P<prefix>[^\s:]*+) *+\t(?P<text>.*)",
    re.DOTALL,
)
_NICK = re.compile(rf"<?{RANK}(.+?)>?")
_EVENTS = ("-->", "<--", "--", "=!=", "")  # their words are translated, so only these tell


def recognises(content: Content) -> bool:
    return are_typical(content.head, _LINE.match)


def read(content: Content) -> Iterator[Located]:
    calendar = Calendar(content.source.day)

    def parse(line: str) -> Fields:
        if not (found := _LINE.match(line)):
            return {"strange": line}
        fields = _fields(found["prefix"], found["text"].strip())
        return {"time": calendar.time(found["clock"], found["day"]), **fields}

    return read_log(content, parse)


def _fields(prefix: str, text: str) -> Fields:
    if prefix in _EVENTS:
        return event(text) if ">" in prefix or "<" in prefix else {"kind": "system", "text": text}
    if prefix == "*":
        return parse_body(f"* {text}")
    nick = _NICK.fullmatch(prefix)
    return {"author": nick[1] if nick else prefix, "text": text}
