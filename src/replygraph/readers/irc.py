"""IRC logs with the time in brackets: irclogs.ubuntu.com, ZNC, and the research corpora."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from replygraph.errors import logger
from replygraph.messages import Message
from replygraph.readers.source import Source
from replygraph.times import Time, normalise_time

_STAMP = re.compile(
    r"(?:(?:\S+ )?(?P<day>\d{4}-\d\d-\d\d) )?"
    r"\[(?:(?P<inner_day>\d{4}-\d\d-\d\d)[ T])?(?P<clock>\d{1,2}:\d\d(?::\d\d)?)\]\s*"
)
_RANK = r"[~&@%+ ]?"
_SPEECH = [
    re.compile(pattern, re.DOTALL)
    for pattern in (
        rf"<{_RANK}(?P<nick>[^>]+)>(?P<text>.*)",
        r"-(?![!-]-)(?P<nick>[^\s:>]+?)(?::\S+)?-(?P<text>\s.*|$)",  # a notice
        r"\((?P<nick>[^\s/]+)/#\S+\)(?P<text>.*)",
    )
]
_ACTION = re.compile(rf"\*(?!\*)\s*{_RANK}(?P<nick>\S+)(?P<text>.*)", re.DOTALL)
_EVENT = re.compile(r"(?:===|\*\*\*|-!-)(?:\s+(?P<text>.*)|$)", re.DOTALL)
_UNSTAMPED = re.compile(r"=== \S(?!.*===$)|<[^\s>]+> (?!.*</)")  # but no heading, and no HTML
_SUBJECT = re.compile(r"(?:(?:Joins|Parts|Quits): )?(?!Topic )(?P<nick>[\w\[\]\\`^{}|-]+)\s")
_FORMATTING = re.compile(
    r"\x1b\[[\d;]*m|\x03(?:\d{1,2}(?:,\d{1,2})?)?|[\x02\x0f\x11\x16\x1d\x1e\x1f]"
)


def recognises(head: Sequence[str]) -> bool:
    return 3 * sum(map(_is_typical, head)) >= len(head)


def _is_typical(line: str) -> bool:
    stamp, body = _split_stamp(_FORMATTING.sub("", line))
    return _parse_body(body) is not None if stamp else _UNSTAMPED.match(line) is not None


def read(lines: Iterable[str], source: Source) -> Iterator[tuple[int, Message]]:
    """A message's id is its line number, from 0, as in the corpora's annotation files."""
    strange = []
    for index, line in enumerate(lines):
        if not line.strip():
            continue
        stamp, body = _split_stamp(_FORMATTING.sub("", line))
        fields = _parse_body(body)
        if fields is None:
            strange.append(index + 1)
            fields = {"kind": "system", "text": body}
        try:
            time = _time(stamp, source.day) if stamp else None
        except ValueError as error:
            raise source.error(index + 1, error) from None
        yield index + 1, Message(id=f"{source.id_prefix}{index}", time=time, **fields)
    if strange:
        logger.warning(
            "%s, line %d: not an IRC message; kept as a system line (%d in this file)",
            *(source.name, strange[0], len(strange)),
        )


def _split_stamp(line: str) -> tuple[re.Match[str] | None, str]:
    stamp = _STAMP.match(line)
    return stamp, line[stamp.end() :] if stamp else line


def _time(stamp: re.Match[str], file_day: str | None) -> Time:
    clock = normalise_time(stamp["clock"])
    day = stamp["day"] or stamp["inner_day"] or file_day
    return normalise_time(f"{day}T{clock}") if day else clock


def _parse_body(body: str) -> dict[str, Any] | None:
    for pattern in _SPEECH:
        if speech := pattern.match(body):
            return {"author": speech["nick"].strip() or None, "text": speech["text"].strip()}
    if event := _EVENT.match(body):
        # Early Ubuntu logs put /me lines under === too, and nothing tells them from events.
        text = (event["text"] or "").strip()
        subject = _SUBJECT.match(text)
        return {"kind": "system", "author": subject["nick"] if subject else None, "text": text}
    if action := _ACTION.match(body):
        return {"author": action["nick"], "text": f"/me {action['text'].strip()}".rstrip()}
    return None
