"""IRC logs, in the styles of four kinds of client.

    [21:04] <ann> hi                 bracketed: ZNC, irclogs.ubuntu.com and the research corpora
    21:04 <@ann> hi                  irssi
    Jan 31 21:04:05 <ann>  hi        HexChat, with a tab after the nick
    2024-01-31 21:04:05  @ann  hi    WeeChat, with tabs

Each style says how to parse one line, and `_read_log` does the rest.
"""

import re
from calendar import monthrange
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from typing import Any

from replygraph.errors import logger
from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, month_number, parse_time, with_month_name
from replygraph.readers.formats.irc_events import is_certain_event, is_hexchat_event
from replygraph.times import DAY, HOUR, Time, normalise_time, to_seconds

_Fields = dict[str, Any]  # of a message; a line of no known shape has `strange` for its text

_CLOCK = r"(?P<clock>\d{1,2}:\d\d(?::\d\d(?:\.\d{1,9})?)?(?:\s?[AaPp][Mm]|Z)?)"
_RANK = r"[~&@%+ ]?"
_NOON = DAY // 2

# What follows the time, in most styles.
_SPEECH = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"<{_RANK}(?P<nick>[^>]+)>(?P<text>.*)",
        # A notice, perhaps with the host, or with the channel that it went to.
        rf"-(?![!-]-){_RANK}(?P<nick>[^\s:>(]{{1,100}}?)(?:\([^\s)]*\))?(?::\S+|/{_RANK}[#&]\S*|/Wallops)?-"
        r"(?P<text>\s.*|$)",
        r"\*(?P<nick>[^\s*]+)\*\t(?P<text>.*)",  # a private message in HexChat
        r"\((?P<nick>[^\s/]+)/#\S+\)(?P<text>.*)",
    )
]
_ACTION = re.compile(rf"\*(?!\*)\s*{_RANK}(?P<nick>\S+)(?P<text>.*)", re.DOTALL)
_EVENT = re.compile(r"(?:===|\*\*\*|-!-)(?:\s+(?P<text>.*)|$)", re.DOTALL)
_SUBJECT = re.compile(r"(?:(?:Joins|Parts|Quits): )?(?!Topic )(?P<nick>[\w\[\]\\`^{}|-]+)\s")
_FORMATTING = re.compile(
    r"\x1b\[[\d;]*m|\x03(?:\d{1,2}(?:,\d{1,2})?)?|[\x02\x0f\x11\x16\x1d\x1e\x1f]"
)

_BRACKETED_STAMP = re.compile(
    r"(?:(?:\S+ )?(?P<day>\d{4}-\d\d-\d\d) )?"
    rf"\[(?:(?P<inner_day>\d{{4}}-\d\d-\d\d)[ T])?{_CLOCK}\]\s*"
)
_UNSTAMPED = re.compile(r"=== \S(?!.*===$)|<[^\s>]+> (?!.*</)")  # but no heading, and no HTML

_IRSSI_STAMP = re.compile(rf"\[?(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{_CLOCK}\]? *")
_IRSSI_DATE_LINE = re.compile(r"--- (?P<what>Log opened|Log closed|Day changed) (?P<when>.*)")
_IRSSI_CHANNEL_AFTER_NICK = re.compile(r"^(<[^>:]+):[~@%+]?[#&][^\s>]*>")

_HEXCHAT_BANNER = re.compile(  # its words are translated, but not its date
    r"\*\*\*\* (?:(?:BEGIN|ENDING) LOGGING AT |\D{1,60}(?=\b\w{3} \w{3} [ \d]\d \d\d:))(?P<when>.*)"
)
_HEXCHAT_STAMP = re.compile(rf" ?(?:(?P<month>\S{{1,12}}) +(?P<day>\d\d?) )?\[?{_CLOCK}\]? ")
_XCHAT_EVENT = re.compile(r"(?:-->|<--|---|[-<>]{0,3})\t|(?=(?:->|>)[^\s<]+[<-]\t)")

_WEECHAT_LINE = re.compile(
    rf"(?:(?P<day>\d{{4}}-\d\d-\d\d)[ T])?{_CLOCK}"
    r"\t *+(?P<prefix>[^\s:]*+) *+\t(?P<text>.*)",
    re.DOTALL,
)
_WEECHAT_NICK = re.compile(rf"<?{_RANK}(.+?)>?")
_WEECHAT_EVENT_PREFIXES = ("-->", "<--", "--", "=!=", "")  # their words are translated


def recognises_bracketed(content: Content) -> bool:
    return _are_typical(content.head, _is_bracketed_line)


def _is_bracketed_line(line: str) -> object:
    stamp = _BRACKETED_STAMP.match(line)
    return "strange" not in _parse_body(line[stamp.end() :]) if stamp else _UNSTAMPED.match(line)


def read_bracketed(content: Content) -> Iterator[Located]:
    calendar = _Calendar(content.source.day)

    def parse(line: str) -> _Fields:
        if not (stamp := _BRACKETED_STAMP.match(line)):
            return _parse_body(line)
        time = calendar.time(stamp["clock"], stamp["day"] or stamp["inner_day"])
        body = line[stamp.end() :]
        # Ubuntu's logs indent an action, which no client does to an event.
        is_starred = body.startswith(("* ", "*\t")) and not stamp[0].endswith("  ")
        if is_starred and (
            is_hexchat_event(body[2:], ()) if body[1] == "\t" else is_certain_event(body[2:])
        ):
            return {"time": time, **_system_line(body[1:])}
        return {"time": time, **_parse_body(body)}

    return _read_log(content, parse)


def recognises_irssi(content: Content) -> bool:
    return bool(_IRSSI_DATE_LINE.match(content.head[0])) or _are_typical(
        content.head, _is_irssi_line
    )


def _is_irssi_line(line: str) -> bool:
    stamp = _IRSSI_STAMP.match(line)
    return bool(stamp and line[0] != "[" and line.startswith(("<", "* ", "-!- "), stamp.end()))


def read_irssi(content: Content) -> Iterator[Located]:
    calendar = _Calendar(content.source.day)

    def parse(line: str) -> _Fields:
        if found := _IRSSI_DATE_LINE.match(line):
            if when := with_month_name(found["when"].strip()):
                calendar.set_day(str(when)[:10])
            elif found["what"] == "Day changed":  # with the month in an unknown language
                calendar.next_day()
            elif found["what"] == "Log opened":
                calendar.set_day(None)
            return {"kind": "system", "text": line[4:].strip()}
        if not (stamp := _IRSSI_STAMP.match(line)):
            return _parse_body(line)
        fields = _parse_body(_IRSSI_CHANNEL_AFTER_NICK.sub(r"\1>", line[stamp.end() :]))
        return {"time": calendar.time(stamp["clock"], stamp["day"]), **fields}

    return _read_log(content, parse)


def recognises_hexchat(content: Content) -> bool:
    return bool(_HEXCHAT_BANNER.match(content.head[0])) or _are_typical(
        content.head, _is_hexchat_line
    )


def _is_hexchat_line(line: str) -> bool:
    stamp = _HEXCHAT_STAMP.match(line)
    return bool(stamp and stamp["month"] and line.startswith(("<", "*\t"), stamp.end()))


def read_hexchat(content: Content) -> Iterator[Located]:
    calendar = _Calendar(content.source.day)
    dates, speakers = _HexChatDates(), set[str]()

    def parse(line: str) -> _Fields:
        if banner := _HEXCHAT_BANNER.match(line):
            if when := with_month_name(banner["when"].strip()):
                calendar.set_day(str(when)[:10])
                dates.begin(date.fromisoformat(str(when)[:10]))
            return {"kind": "system", "text": line[5:].strip()}
        if not (stamp := _HEXCHAT_STAMP.match(line)):
            return _hexchat_fields(line, speakers)
        day = stamp["month"] and dates.day(stamp["month"], int(stamp["day"]))
        fields = _hexchat_fields(line[stamp.end() :], speakers)
        return {"time": calendar.time(stamp["clock"], day), **fields}

    return _read_log(content, parse)


def _hexchat_fields(body: str, speakers: set[str]) -> _Fields:
    if old := _XCHAT_EVENT.match(body):
        return _system_line(body[old.end() :])
    if body.startswith(("*\t", "* ")) and is_hexchat_event(body[1:].strip(), speakers):
        return _system_line(body[1:])
    fields = _parse_body(body)
    speakers.add(fields.get("author") or "")
    return fields


def recognises_weechat(content: Content) -> bool:
    return _are_typical(content.head, _WEECHAT_LINE.match)


def read_weechat(content: Content) -> Iterator[Located]:
    calendar = _Calendar(content.source.day)

    def parse(line: str) -> _Fields:
        if not (found := _WEECHAT_LINE.match(line)):
            return {"strange": line}
        fields = _weechat_fields(found["prefix"], found["text"].strip())
        return {"time": calendar.time(found["clock"], found["day"]), **fields}

    return _read_log(content, parse)


def _weechat_fields(prefix: str, text: str) -> _Fields:
    if prefix in _WEECHAT_EVENT_PREFIXES:
        return (
            _system_line(text)
            if ">" in prefix or "<" in prefix
            else {"kind": "system", "text": text}
        )
    if prefix == "*":
        return _parse_body(f"* {text}")
    nick = _WEECHAT_NICK.fullmatch(prefix)
    return {"author": nick[1] if nick else prefix, "text": text}


def _are_typical(head: Sequence[str], is_typical: Callable[[str], object]) -> bool:
    """Whether at least a third of a file's first lines are."""
    typical = [line for line in head if is_typical(_FORMATTING.sub("", line))]
    return 3 * len(typical) >= len(head)


def _read_log(content: Content, parse: Callable[[str], _Fields]) -> Iterator[Located]:
    """A message for each line. Its id is its line number, from 0, as in annotation files."""
    strange, prefix = [], content.source.id_prefix
    for number, line in content.numbered_lines():
        if line.strip():
            fields = parse(line if line.isprintable() else _FORMATTING.sub("", line))
            if "strange" in fields:
                strange.append(number)
                fields.update(kind="system", text=fields.pop("strange"))
            yield number, new_message(id=f"{prefix}{number - 1}", **fields)
    if strange:
        logger.warning(
            "%s, line %d: not an IRC message; kept as a system line (%d in this file)",
            content.source.name,
            strange[0],
            len(strange),
        )


def _parse_body(body: str) -> _Fields:
    """What follows the time: speech, an event or a /me action."""
    for pattern in _SPEECH:
        if speech := pattern.match(body):
            return {"author": speech["nick"].strip() or None, "text": speech["text"].strip()}
    if found := _EVENT.match(body):
        # Early Ubuntu logs put /me lines under === too, and nothing tells them from events.
        return _system_line(found["text"] or "")
    if action := _ACTION.match(body):
        return {"author": action["nick"], "text": f"/me {action['text'].strip()}".rstrip()}
    return {"strange": body}


def _system_line(text: str) -> _Fields:
    """A system line, such as a join, with the nick that it is about as its author."""
    text = text.strip()
    subject = _SUBJECT.match(text)
    return {"kind": "system", "author": subject["nick"] if subject else None, "text": text}


class _Calendar:
    """Adds the date, where one is known, to lines that have only a time of day."""

    def __init__(self, day: str | None) -> None:
        self.set_day(day)

    def set_day(self, day: str | None) -> None:
        self.day = day
        self._latest = 0.0  # seconds since midnight
        self._is_past_noon = False

    def next_day(self) -> None:
        if self.day and self.day < date.max.isoformat():
            self.set_day((date.fromisoformat(self.day) + timedelta(1)).isoformat())

    def time(self, clock: str, day: str | None = None) -> Time:
        """The time for a line's `clock`, on the `day` that it states, or else the current one."""
        time = str(parse_time(clock.removesuffix("Z")))
        if self.day and not day:
            time = self._advance(time)
        day = day or self.day
        if not day:
            return time
        zone = "Z" if clock.endswith("Z") else ""
        return normalise_time(f"{day}T{time}{zone}")

    def _advance(self, time: str) -> str:
        """A step back by over an hour, which winter time explains, has passed noon or midnight."""
        shown = to_seconds(time)[1]
        seconds = shown + _NOON if self._is_past_noon and shown < _NOON else shown
        if seconds < self._latest - HOUR:
            if HOUR <= shown < _NOON <= self._latest < _NOON + HOUR:  # a 12-hour clock
                self._is_past_noon, seconds = True, shown + _NOON
            else:
                self.next_day()
                seconds = shown
        self._latest = seconds
        return f"{int(seconds // HOUR):02}{time[2:]}"


class _HexChatDates:
    """Completes HexChat's month and day, which have no year and may be in any language.

    It counts on from the date at which logging began.
    """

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
        elif self._name is None:
            ahead = 1 if number < self._date.day else 0
        else:
            ahead = 1 if name != self._name else 0
        year, month = divmod(12 * self._date.year + self._date.month - 1 + ahead, 12)
        month += 1
        if not known and number > monthrange(year, month)[1]:
            month += 1  # the next one is too short for this day, so it was skipped
        self._date = date(year, month, number)
        self._name = name
        return self._date.isoformat()
