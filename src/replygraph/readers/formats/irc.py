"""IRC logs: of irclogs.ubuntu.com, ZNC and the research corpora, irssi, HexChat and WeeChat."""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from replygraph.errors import logger
from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, month_number, parse_time, with_month_name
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


_BRACKETED_STAMP = re.compile(
    r"(?:(?:\S+ )?(?P<day>\d{4}-\d\d-\d\d) )?"
    rf"\[(?:(?P<inner_day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}\]\s*"
)
_UNSTAMPED = re.compile(r"=== \S(?!.*===$)|<[^\s>]+> (?!.*</)")  # but no heading, and no HTML


_IRSSI_STAMP = re.compile(rf"\[?(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}\]? *")
_DATE_LINE = re.compile(r"--- (?P<what>Log opened|Log closed|Day changed) (?P<when>.*)")
_AFTER_NICK = re.compile(
    r"^(<[^>:]+):[#&][^\s>]*(>)|^(-[^\s(]+)\([^\s)]*\)(-)"
)  # a channel, a host


_BANNER = re.compile(r"\*\*\*\* (?:BEGIN|ENDING) LOGGING AT (?P<when>.*)")
_HEXCHAT_STAMP = re.compile(rf" ?(?:(?P<month>\S{{1,12}}) +(?P<day>\d\d?) )?\[?{CLOCK}\]? ")
_OLD_EVENT = re.compile(r"(?:-->|<--|---|[-<>]{0,3})\t")
# Only their wording tells these from /me lines. They end as the client's do, and a person's don't.
_HEXCHAT_EVENT = re.compile(
    r"\*\s+(?:\S+ (?:\(\S+\) )?(?:has (?:joined|left|quit)(?: [#&]\S*)?(?: \(.*\))?$"
    r"|has kicked \S+ from [#&]|is now known as \S+$|has changed the topic to:"
    r"|sets (?:mode|ban|quiet|exempt|channel \w+|invite exempt) "
    r"|removes (?:ban|quiet|exempt|user limit|channel keyword)"
    r"|(?:gives|removes) (?:voice|channel (?:half-)?operator status) (?:to|from) )"
    r"|Now talking on [#&]|Topic for [#&]|You (?:are now|have been|have left)|Channel [#&]"
    r"|Disconnected \(|Looking up \S+$|Connect(?:ing to|ed\.)|Loaded log from)"
)


_LINE = re.compile(
    rf"(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{CLOCK}"
    r"\t *+(?P<prefix>[^\s:]*+) *+\t(?P<text>.*)",
    re.DOTALL,
)
_NICK = re.compile(rf"<?{RANK}(.+?)>?")
_EVENTS = ("-->", "<--", "--", "=!=", "")  # their words are translated, so only these tell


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


def recognises_bracketed(content: Content) -> bool:
    return are_typical(content.head, _is_bracketed_line)


def _is_bracketed_line(line: str) -> object:
    stamp = _BRACKETED_STAMP.match(line)
    return "strange" not in parse_body(line[stamp.end() :]) if stamp else _UNSTAMPED.match(line)


def read_bracketed(content: Content) -> Iterator[Located]:
    calendar = Calendar(content.source.day)

    def parse(line: str) -> Fields:
        if not (stamp := _BRACKETED_STAMP.match(line)):
            return parse_body(line)
        time = calendar.time(stamp["clock"], stamp["day"] or stamp["inner_day"])
        return {"time": time, **parse_body(line[stamp.end() :])}

    return read_log(content, parse)


def recognises_irssi(content: Content) -> bool:
    return bool(_DATE_LINE.match(content.head[0])) or are_typical(content.head, _is_irssi_line)


def _is_irssi_line(line: str) -> bool:
    stamp = _IRSSI_STAMP.match(line)
    return bool(stamp and line[0] != "[" and line.startswith(("<", "* ", "-!- "), stamp.end()))


def read_irssi(content: Content) -> Iterator[Located]:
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
        if not (stamp := _IRSSI_STAMP.match(line)):
            return parse_body(line)
        fields = parse_body(_AFTER_NICK.sub(r"\1\2\3\4", line[stamp.end() :]))
        return {"time": calendar.time(stamp["clock"], stamp["day"]), **fields}

    return read_log(content, parse)


def recognises_hexchat(content: Content) -> bool:
    return bool(_BANNER.match(content.head[0])) or are_typical(content.head, _is_hexchat_line)


def _is_hexchat_line(line: str) -> bool:
    stamp = _HEXCHAT_STAMP.match(line)
    return bool(stamp and stamp["month"] and line.startswith(("<", "*\t"), stamp.end()))


def read_hexchat(content: Content) -> Iterator[Located]:
    calendar, months = Calendar(content.source.day), _Months()

    def parse(line: str) -> Fields:
        if banner := _BANNER.match(line):
            if when := with_month_name(banner["when"].strip()):
                calendar.turn_to(str(when)[:10])
                months.begin(date.fromisoformat(str(when)[:10]))
            return {"kind": "system", "text": line[5:].strip()}
        if not (stamp := _HEXCHAT_STAMP.match(line)):
            return _hexchat_fields(line)
        day = stamp["month"] and months.day(stamp["month"], int(stamp["day"]))
        return {"time": calendar.time(stamp["clock"], day), **_hexchat_fields(line[stamp.end() :])}

    return read_log(content, parse)


def _hexchat_fields(body: str) -> Fields:
    if old := _OLD_EVENT.match(body):
        return event(body[old.end() :])
    return event(body[1:]) if _HEXCHAT_EVENT.match(body) else parse_body(body)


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


def recognises_weechat(content: Content) -> bool:
    return are_typical(content.head, _LINE.match)


def read_weechat(content: Content) -> Iterator[Located]:
    calendar = Calendar(content.source.day)

    def parse(line: str) -> Fields:
        if not (found := _LINE.match(line)):
            return {"strange": line}
        fields = _weechat_fields(found["prefix"], found["text"].strip())
        return {"time": calendar.time(found["clock"], found["day"]), **fields}

    return read_log(content, parse)


def _weechat_fields(prefix: str, text: str) -> Fields:
    if prefix in _EVENTS:
        return event(text) if ">" in prefix or "<" in prefix else {"kind": "system", "text": text}
    if prefix == "*":
        return parse_body(f"* {text}")
    nick = _NICK.fullmatch(prefix)
    return {"author": nick[1] if nick else prefix, "text": text}
