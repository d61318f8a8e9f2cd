"""What the logs of all IRC clients share."""

import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from replygraph.errors import logger
from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import parse_time
from replygraph.times import DAY, HOUR, Time, normalise_time, to_seconds

Fields = dict[str, Any]

CLOCK = r"(?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:\s?[AaPp][Mm]|Z)?)"
RANK = r"[~&@%+ ]?"
_NOON = DAY // 2
_SPEECH = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"<{RANK}(?P<nick>[^>]+)>(?P<text>.*)",
        r"-(?![!-]-)(?P<nick>[^\s:>]+?)(?::\S+)?-(?P<text>\s.*|$)",  # a notice
        r"\((?P<nick>[^\s/]+)/#\S+\)(?P<text>.*)",
    )
]
_ACTION = re.compile(rf"\*(?!\*)\s*{RANK}(?P<nick>\S+)(?P<text>.*)", re.DOTALL)
_EVENT = re.compile(r"(?:===|\*\*\*|-!-)(?:\s+(?P<text>.*)|$)", re.DOTALL)
_SUBJECT = re.compile(r"(?:(?:Joins|Parts|Quits): )?(?!Topic )(?P<nick>[\w\[\]\\`^{}|-]+)\s")
_FORMATTING = re.compile(
    r"\x1b\[[\d;]*m|\x03(?:\d{1,2}(?:,\d{1,2})?)?|[\x02\x0f\x11\x16\x1d\x1e\x1f]"
)


def plain(line: str) -> str:
    return _FORMATTING.sub("", line)


def are_typical(head: Sequence[str], is_typical: Callable[[str], object]) -> bool:
    return 3 * sum(bool(is_typical(plain(line))) for line in head) >= len(head)


def read_log(content: Content, parse: Callable[[str], Fields]) -> Iterator[Located]:
    """A message's id is its line number, from 0, as in the corpora's annotation files.

    `parse` gives a line of no known shape as `strange`.
    """
    strange, prefix = [], content.source.id_prefix
    for number, line in content.numbered_lines():
        if line.strip():
            fields = parse(plain(line))
            if "strange" in fields:
                strange.append(number)
                fields.update(kind="system", text=fields.pop("strange"))
            yield number, new_message(id=f"{prefix}{number - 1}", **fields)
    if strange:
        logger.warning(
            "%s, line %d: not an IRC message; kept as a system line (%d in this file)",
            *(content.source.name, strange[0], len(strange)),
        )


def parse_body(body: str) -> Fields:
    """A line without its time."""
    for pattern in _SPEECH:
        if speech := pattern.match(body):
            return {"author": speech["nick"].strip() or None, "text": speech["text"].strip()}
    if found := _EVENT.match(body):
        # Early Ubuntu logs put /me lines under === too, and nothing tells them from events.
        return event(found["text"] or "")
    if action := _ACTION.match(body):
        return {"author": action["nick"], "text": f"/me {action['text'].strip()}".rstrip()}
    return {"strange": body}


def event(text: str) -> Fields:
    subject = _SUBJECT.match(text := text.strip())
    return {"kind": "system", "author": subject["nick"] if subject else None, "text": text}


class Calendar:
    """Adds the date, where one is known, to lines that have only a time of day."""

    def __init__(self, day: str | None) -> None:
        self.turn_to(day)

    def turn_to(self, day: str | None) -> None:
        self.day, self._latest, self._is_past_noon = day, 0.0, False

    def turn_over(self) -> None:
        if self.day and self.day < date.max.isoformat():
            self.turn_to((date.fromisoformat(self.day) + timedelta(1)).isoformat())

    def time(self, clock: str, day: str | None = None) -> Time:
        time = str(parse_time(clock.removesuffix("Z")))
        if self.day and not day:
            time = self._going_on(time)
        day = day or self.day
        return normalise_time(f"{day}T{time}{'Z' * clock.endswith('Z')}") if day else time

    def _going_on(self, time: str) -> str:
        """A step back by over an hour, which winter time explains, has passed noon or midnight."""
        shown = to_seconds(time)[1]
        seconds = shown + _NOON * (self._is_past_noon and shown < _NOON)
        if seconds < self._latest - HOUR:
            if HOUR <= shown < _NOON <= self._latest < _NOON + HOUR:  # a 12-hour clock
                self._is_past_noon, seconds = True, shown + _NOON
            else:
                self.turn_over()
                seconds = shown
        self._latest = seconds
        return f"{int(seconds // HOUR):02}{time[2:]}"
