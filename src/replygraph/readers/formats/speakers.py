"""A plain transcript: `Speaker: text`, where other lines continue the turn."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.dates import seconds_of
from replygraph.readers.labels import is_written_as_name, speakers_among, split_label
from replygraph.readers.near_misses import is_binary

_CLOCK = r"(?P<clock>\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?)"
_TIME_FIRST = re.compile(rf"[\[(]?{_CLOCK}[\])]?\s+(?:- )?")
_TIME_AFTER_NAME = re.compile(rf"(?P<name>[^:]{{1,60}}?) [\[(]{_CLOCK}[\])](?=:)")
# Words that head a transcript, an e-mail or a paragraph, and look like speakers.
_HEADING = re.compile(
    r"(?i)agenda|attendees|author|cc|copyright|date|description|duration|error|examples?|from"
    r"|licen[cs]e|location|meeting|notes?|participants|present|source|step \d+|subject|summary|time"
    r"|tip|title|to|todo|topic|transcript|usage|venue|version|warning"
)
_LINES_OF_TITLE = 10


class _Line(NamedTuple):
    label: str | None
    clock: str | None
    rest: str
    whole: str


def recognises(content: Content) -> bool:
    """Settings files and prose have colons too, so it takes two turns, and people who come back."""
    lines = [_parse(line) for line in content.head]
    speakers = _speakers(lines)
    counts = Counter(line.label for line in lines if line.label in speakers)
    if is_binary(content) or not any(line.label in speakers for line in lines[:_LINES_OF_TITLE]):
        return False
    if content.source.place.suffix.lower() in (".yaml", ".yml", ".py", ".toml", ".ini", ".cfg"):
        return False
    if len(counts) > 1 and counts.total() > len(counts):
        return True
    is_all_turns = counts.total() == len(lines)
    are_names = all(map(is_written_as_name, speakers)) and 2 * counts.total() >= len(lines)
    is_named = not content.source.found_in_folder or content.source.place.suffix == ".txt"
    return is_named and counts.total() > 1 and (is_all_turns or are_names)


def read(content: Content) -> Iterator[Located]:
    lines = [_parse(line) for line in content.lines()]
    speakers = _speakers(lines)
    starts = [index for index, line in enumerate(lines) if line.label in speakers]
    if not starts:
        raise ValueError("no line has the form 'Speaker: text'")
    if title := "\n".join(line.whole for line in lines[: starts[0]]).strip():
        yield content.first_line, new_message(kind="system", text=title)
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        first = lines[start]
        text = "\n".join([first.rest, *(line.whole for line in lines[start + 1 : end])]).strip()
        time = seconds_of(first.clock) if first.clock else None
        yield start + 1, new_message(author=first.label, time=time, text=text)


def _parse(whole: str) -> _Line:
    line, clock = whole.strip(), None
    if ":" not in line[:100] and "\uff1a" not in line[:100]:
        return _Line(None, None, line, whole)
    if found := _TIME_FIRST.match(line):
        line, clock = line[found.end() :], found["clock"]
    elif found := _TIME_AFTER_NAME.match(line):
        line, clock = found["name"] + line[found.end() :], found["clock"]
    label, rest = split_label(line)
    return _Line(label, clock, rest, whole)


def _speakers(lines: list[_Line]) -> set[str]:
    labels = (line.label for line in lines)
    return speakers_among(label for label in labels if label and not _HEADING.fullmatch(label))
