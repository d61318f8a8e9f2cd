"""Transcripts of speech: `Speaker: text`, WebVTT, SRT, SBV, and the JSON of Whisper(X)."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, seconds_of
from replygraph.readers.field_tables import FieldTable, Rule
from replygraph.readers.json_documents import with_header
from replygraph.readers.near_misses import is_binary

# A label is what may be a speaker's name: `Ann:`, `[SPEAKER_00]:` or `**Ann:**`.
_LABEL = re.compile(
    r"(?:>> ?|- )?(?:\[(?P<bracketed>[^\[\]:]{1,60})\]:|\*\*(?P<bold>[^*:]{1,60})(?::\*\*|\*\*:)"
    r"|(?P<plain>[^\s:\uff1a\[][^:\uff1a]{0,59}?) ?(?::(?=\s|$)|\uff1a))\s*"
)
_ASIDE = re.compile(r"\([^()]*\)|\s[|@].*")
_NO_NAME = re.compile(r"[?!;\"=<>{}。，]|^[#*•(-]|^[\d\W]+$")  # noqa: RUF001
_NAME_PARTICLE = re.compile("al|bin|da|de|del|della|den|der|di|dos|du|el|la|le|ten|ter|van|von|y")
_MOST_WORDS = 6

# Plain text.
_CLOCK = r"(?P<clock>\d{1,3}:\d\d(?::\d\d)?(?:[.,]\d{1,6})?)"
_TIME_FIRST = re.compile(rf"[\[(]?{_CLOCK}[\])]?\s+(?:- )?")
_TIME_AFTER_NAME = re.compile(rf"(?P<name>[^:]{{1,60}}?) [\[(]{_CLOCK}[\])](?=:)")
# Words that head a transcript, an e-mail or a paragraph, and look like speakers.
_HEADING = re.compile(
    r"(?i)agenda|attendees|author|cc|copyright|date|description|duration|error|examples?|from"
    r"|licen[cs]e|location|meeting|notes?|participants|present|source|step \d+|subject|summary|time"
    r"|tip|title|to|todo|topic|transcript|usage|venue|version|warning"
    r"|attachments?|conversation|id|message|quote|reactions?|received|sender|sent|status|text|type"
    # And those of programs and their logs.
    r"|args|case .*|debug|default|else|except.*|fatal|finally|hint|info|name|raises"
    r"|returns|try|warn"
)
_LINES_OF_TITLE = 10
_MOST_CHANGES = 8  # of speaker, for each one who comes back
_MOST_STRANGERS = 20  # among more speakers than this, some must come back
_SAMPLE = 1 << 15  # characters that are looked at for evidence
_NOT_A_TRANSCRIPT = re.compile(  # the names of settings, programs and daily logs
    r"(?i)\d{4}-\d\d-\d\d\.log$|\.(?:ya?ml|toml|ini|cfg|conf|pyi?|[cm]?[jt]sx?|s?css|go|rs|java|kt|swift"
    r"|rb|php|[ch](?:pp)?|sh)$"
)
_CODE = re.compile(
    r"[;{]\s*$|^\s*[}\])]|^\s*(?://|/\*|#include|(?:import|export|const|let|def|class) \w)"
    r"| => |\w\(\)|^\s+\w+\??: \S+,$"
)
# A time at either end of a line, which is how other kinds of file begin a message.
_STAMPED = re.compile(r"^\W{0,2}(?:\d\d?:\d\d|\d{1,4}[./-]\d\d?[./-]\d)|\d:\d\d\W{0,2}$")
_VALUE = re.compile(
    r"(?:[A-Za-z]{3},? )?\S*\d.{0,20}\d:\d\d.{0,15}|\S*[/@=_]\S*"
)  # a date, an address

# Subtitles.
_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"\s*{_TIME}(?:\s*-->\s*|(?<=\.\d{{3}}),){_TIME}(?:\s|$)")  # SBV has a comma
_CUT_TIMING = re.compile(r"\s*\d+:\d[\d:.,]*\s*(?:--?>?[\s\d:.,]*)?")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_TAG = re.compile(
    r"</?(?:[biuvc]|ruby|rt|lang|font)(?:[. \t][^<>]*+)?>|<\d[\d:.]*+>|\{\\[^{}]*+\}", re.IGNORECASE
)
_MANY_CUES = 10
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)\b|WEBVTT")


class _Line(NamedTuple):
    """A line of a plain transcript."""

    label: str | None
    clock: str | None
    rest: str  # without those two
    whole: str


class _Cue(NamedTuple):
    """A subtitle, with its times in seconds."""

    line: int
    start: float
    end: float
    lines: list[str]


def recognises_speakers(content: Content) -> bool:
    """Settings, programs and other chats' logs have colons too, so it takes people who talk."""
    if is_binary(content) or _NOT_A_TRANSCRIPT.search(content.source.place.name):
        return False
    if not any(_parse_line(line).label for line in content.head):  # spares a pipe the wait
        return False
    sample = content.peek(_SAMPLE).split("\n")
    lines = _parse_lines(line.rstrip("\r") for line in sample if line.strip())
    speakers = _line_speakers(lines)
    first = next((at for at, line in enumerate(lines) if line.label in speakers), len(lines))
    if first >= min(len(lines), _LINES_OF_TITLE) or _is_something_else(lines[first:], speakers):
        return False
    turns = [line for line in lines if line.label in speakers]
    counts = Counter(line.label for line in turns)
    # A list of settings repeats a key too, but seldom after another has come between.
    changes = sum(1 for _ in groupby(line.label for line in turns))
    if _MOST_CHANGES * (changes - len(counts)) >= changes:
        return True
    # With nobody coming back, or nobody else, the labels must be names or the lines sentences.
    is_spoken = 2 * sum(" " in line.rest for line in turns) >= len(turns) == len(lines)
    are_names = all(map(_is_written_as_name, speakers)) and 2 * len(turns) >= len(lines)
    is_named = not content.source.found_in_folder or content.source.place.suffix == ".txt"
    is_few = len(counts) <= _MOST_STRANGERS
    return is_named and len(turns) > 1 and is_few and (is_spoken or are_names)


def _is_something_else(lines: list[_Line], speakers: set[str]) -> bool:
    """Whether the lines, from the first turn on, are code, records or a log of another layout."""
    turns = [line for line in lines if line.label in speakers]
    others = [line for line in lines if line.label not in speakers]
    if 6 * sum(bool(_CODE.search(line.whole[-300:])) for line in lines) > len(lines) + 3:
        return True
    if 2 * sum(bool(_STAMPED.search(line.whole[:300].strip())) for line in others) > len(turns):
        return True
    opening = {line.label for line in lines[:_LINES_OF_TITLE]} - speakers - {None}
    if sum(bool(_HEADING.fullmatch(str(label))) for label in opening) > 2:
        return True
    fields = Counter(line.label for line in others)
    del fields[None]
    values = Counter(line.label for line in turns if _VALUE.fullmatch(line.rest[:300]))
    counts = Counter(line.label for line in turns)
    fields.update({label: count for label, count in values.items() if count == counts[label]})
    if 4 * sum(count for count in fields.values() if count > 1) > len(turns) + 1:
        return True
    # Such as "From Ann to Everyone" in a language that no reader knows.
    words = [label.split() for label in speakers]
    is_framed = len(words) > 1 and all(len(each) > 2 for each in words) and turns[0].clock
    return bool(is_framed) and any(len({each[at] for each in words}) == 1 for at in (0, -1))


def read_speakers(content: Content) -> Iterator[Located]:
    lines = _parse_lines(content.lines())
    speakers = _line_speakers(lines)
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


def _parse_lines(texts: Iterable[str]) -> list[_Line]:
    """Where turns begin at the margin, an indented line continues one, whatever it begins with."""
    lines = [_parse_line(text) for text in texts]
    first = next((line.whole for line in lines if line.label), "")
    if first[:1].isspace():
        return lines
    is_inside = (line.label and line.whole.startswith(("\t", "  ")) for line in lines)
    return [
        line._replace(label=None) if inside else line
        for line, inside in zip(lines, is_inside, strict=True)
    ]


def _parse_line(whole: str) -> _Line:
    line, clock = whole.strip(), None
    if ":" not in line[:100] and "\uff1a" not in line[:100]:
        return _Line(None, None, line, whole)
    if found := _TIME_FIRST.match(line):
        line, clock = line[found.end() :], found["clock"]
    elif found := _TIME_AFTER_NAME.match(line):
        line, clock = found["name"] + line[found.end() :], found["clock"]
    label, rest = _split_label(line)
    return _Line(label, clock, rest, whole)


def _line_speakers(lines: list[_Line]) -> set[str]:
    labels = [line.label for line in lines if line.label]
    headings = set(filter(_HEADING.fullmatch, set(labels)))
    return _speakers_among(label for label in labels if label not in headings)


def recognises_cues(content: Content) -> bool:
    head = content.head
    return head[0].lstrip().startswith("WEBVTT") or any(map(_TIMING.match, head[:2]))


def read_cues(content: Content) -> Iterator[Located]:
    is_vtt = content.head[0].lstrip().startswith("WEBVTT")
    said = [(cue, *voice) for cue in _cues(content, is_vtt) for voice in _voices(cue.lines)]
    speakers = _cue_speakers([_split_label(text)[0] for _, voice, text in said if voice is None])
    for cue, voice, text in said:
        for author, words in [(voice, text)] if voice else _turns(text, speakers):
            if words:
                meta = {"end": cue.end}
                yield cue.line, new_message(author=author, time=cue.start, text=words, meta=meta)


def _cues(content: Content, is_vtt: bool) -> list[_Cue]:
    cues: list[_Cue] = []
    block: list[str] = []  # the lines since the last blank one, where they are in no cue yet
    in_cue = False
    for number, line in content.numbered_lines():
        if timing := _TIMING.match(line):
            if in_cue and cues[-1].lines and cues[-1].lines[-1].strip().isdigit():
                cues[-1].lines.pop()  # this cue's number, with no blank line before it
            parts = timing.groups()
            cues.append(_Cue(number, _seconds(*parts[:4]), _seconds(*parts[4:]), []))
            block, in_cue = [], True
        elif not in_cue and len(block) < 2 and _CUT_TIMING.fullmatch(line):
            raise ValueError(f"a cue's times are cut off or damaged: {line!r:.60}")
        elif line.strip():
            (cues[-1].lines if in_cue else block).append(line)
        elif not (is_vtt and line and in_cue and not cues[-1].lines):  # YouTube opens with a space
            _keep_stray(block, cues)
            block, in_cue = [], False
    _keep_stray(block, cues)
    if not cues and not is_vtt:
        content.line = content.first_line
        raise ValueError("no cue, such as 00:00:01,500 --> 00:00:04,000")
    return cues


def _keep_stray(block: list[str], cues: list[_Cue]) -> None:
    """Text after a blank line still belongs to the cue before it."""
    if cues and block and not _NOT_A_CUE.match(block[0]) and not "".join(block).strip().isdigit():
        cues[-1].lines.extend(block)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")


def _voices(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    """A cue's text without its tags, in parts by WebVTT's <v Name>."""
    parts = [None, *_VOICE.split("\n".join(line.strip() for line in lines))]
    for voice, marked in zip(parts[::2], parts[1::2], strict=True):
        if text := html.unescape(_TAG.sub("", marked or "")).strip():
            yield (voice and html.unescape(voice).strip()) or None, text


def _cue_speakers(labels: list[str | None]) -> set[str]:
    """In subtitles with no speakers, a line can still begin with "Note: "."""
    speakers = _speakers_among(labels)
    counts = Counter(label for label in labels if label in speakers)
    if 2 * counts.total() >= len(labels):
        if all(labels) and len(labels) >= _MANY_CUES:
            return set(filter(None, labels))
        return speakers | {each for each in labels if each and not each[1:].islower()}  # bo's iPad
    recurring = {label for label in speakers if counts[label] > 1}
    if len(recurring) > 1:
        return speakers
    return {label for label in speakers if label in recurring or label.isupper()}


def _turns(text: str, speakers: set[str]) -> list[tuple[str | None, str]]:
    """Two people can share a cue, each with a line that begins with a label."""
    turns: list[tuple[str | None, list[str]]] = []
    for line in text.split("\n"):
        label, rest = _split_label(line)
        is_name = label and _is_written_as_name(label) and not _HEADING.fullmatch(label)
        follows_a_turn = bool(turns and turns[-1][0] and is_name)
        if label in speakers or follows_a_turn:
            turns.append((label, [rest]))
        elif turns:
            turns[-1][1].append(line)
        else:
            turns.append((None, [line]))
    return [(label, "\n".join(lines).strip()) for label, lines in turns]


def recognises_whisper(content: Content) -> bool:
    outline = content.json
    return outline.key == "segments" and (outline.has("text") or not outline.records)


def _speaker(own: Any, of_words: list[Any] | None) -> Any:
    """The segment's own, or else whoever said most of its words."""
    return own if own is not None or not of_words else Counter(of_words).most_common(1)[0][0]


_SEGMENTS = FieldTable(
    "a Whisper segment",
    {
        "author": Rule(_speaker, "speaker", "words.*.speaker"),
        "time": "start",
        "text": Rule(str.strip, "text"),
        "meta.end": "end",
    },
)


def read_whisper(content: Content) -> Iterator[Located]:
    segments = _SEGMENTS.read(content, with_header(content, (), schema=_SEGMENTS.schema))
    return (item for item in segments if item[1].text)


def _split_label(line: str) -> tuple[str | None, str]:
    """What may be a label, and the rest of the line."""
    if not (found := _LABEL.match(line)):
        return None, line
    label = (found["bracketed"] or found["bold"] or found["plain"]).strip()
    name = _ASIDE.sub("", label)
    is_number = name.isdigit() and found["bracketed"]
    if (_NO_NAME.search(name) and not is_number) or not 0 < len(name.split()) <= _MOST_WORDS:
        return None, line
    return label, line[found.end() :]


def _is_written_as_name(label: str) -> bool:
    words = _ASIDE.sub("", label).split()
    return all(not word[0].islower() or _NAME_PARTICLE.fullmatch(word) for word in words)


def _speakers_among(labels: Iterable[str | None]) -> set[str]:
    """The labels that are speakers: they come again, or are written as the file writes names."""
    counts = Counter(filter(None, labels))
    proper = {label for label in counts if _is_written_as_name(label)}
    # Nicks and lower-case names are normal in some files, and a wrapped line's start in others.
    is_casual = 2 * sum(counts[label] for label in proper) <= counts.total()
    most_words = 2 if is_casual else 1
    short = {label for label in counts if len(label.split()) <= most_words}
    return proper | short | {label for label, count in counts.items() if count > 1}
