"""Transcripts of speech: `Speaker: text`, WebVTT, SRT, and the JSON of Whisper and WhisperX."""

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from msgspec import Struct

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located, parse_time, seconds_of
from replygraph.readers.exports import Scalar, filled_fields, id_of, to_struct
from replygraph.readers.json_documents import records
from replygraph.readers.near_misses import is_binary
from replygraph.readers.values import is_unknown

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
)
_LINES_OF_TITLE = 10

# WebVTT and SRT.
_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s|$)")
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


class _Word(Struct):
    speaker: Scalar = None


class _Segment(Struct):
    """A piece of Whisper's output."""

    text: str | None = None
    start: Scalar = None
    speaker: Scalar = None
    words: list[_Word] | None = None


def recognises_speakers(content: Content) -> bool:
    """Settings files and prose have colons too, so it takes two turns, and people who come back."""
    lines = [_parse_line(line) for line in content.head]
    speakers = _line_speakers(lines)
    counts = Counter(line.label for line in lines if line.label in speakers)
    if is_binary(content) or not any(line.label in speakers for line in lines[:_LINES_OF_TITLE]):
        return False
    if content.source.place.suffix.lower() in (".yaml", ".yml", ".py", ".toml", ".ini", ".cfg"):
        return False
    if len(counts) > 1 and counts.total() > len(counts):
        return True
    is_all_turns = counts.total() == len(lines)
    are_names = all(map(_is_written_as_name, speakers)) and 2 * counts.total() >= len(lines)
    is_named = not content.source.found_in_folder or content.source.place.suffix == ".txt"
    return is_named and counts.total() > 1 and (is_all_turns or are_names)


def read_speakers(content: Content) -> Iterator[Located]:
    lines = [_parse_line(line) for line in content.lines()]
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
    labels = (line.label for line in lines)
    return _speakers_among(label for label in labels if label and not _HEADING.fullmatch(label))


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
        follows_a_turn = bool(turns and turns[-1][0] and label and _is_written_as_name(label))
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


def read_whisper(content: Content) -> Iterator[Located]:
    for given in records(content):
        segment = to_struct(given, _Segment, "a Whisper segment")
        if text := (segment.text or "").strip():
            time = None if is_unknown(segment.start) else parse_time(segment.start)
            author, meta = _segment_speaker(segment), filled_fields(given, ("end",))
            yield content.line, new_message(author=author, time=time, text=text, meta=meta)


def _segment_speaker(segment: _Segment) -> str | None:
    """The segment's own, or else whoever said most of its words."""
    speakers = Counter(filter(None, (id_of(word.speaker) for word in segment.words or ())))
    return id_of(segment.speaker) or max(speakers, key=speakers.__getitem__, default=None)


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
