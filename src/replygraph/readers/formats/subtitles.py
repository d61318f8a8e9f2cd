"""WebVTT and SRT. A cue is a message, or one for each voice in it."""

import html
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.labels import is_written_as_name, speakers_among, split_label

_TIME = r"(?:(\d{1,4}):)?(\d{1,3}):(\d\d?)(?:[.,](\d{1,9}))?"
_TIMING = re.compile(rf"\s*{_TIME}\s*-->\s*{_TIME}(?:\s|$)")
_CUT_TIMING = re.compile(r"\s*\d+:\d[\d:.,]*\s*(?:--?>?[\s\d:.,]*)?")
_VOICE = re.compile(r"<v(?:\.[^\s<>]*+)?\s([^<>]*+)>")
_TAG = re.compile(
    r"</?(?:[biuvc]|ruby|rt|lang|font)(?:[. \t][^<>]*+)?>|<\d[\d:.]*+>|\{\\[^{}]*+\}", re.IGNORECASE
)
_MANY_CUES = 10
_NOT_A_CUE = re.compile(r"(?:NOTE|STYLE|REGION)\b|WEBVTT")


class _Cue(NamedTuple):
    line: int
    start: float
    end: float
    lines: list[str]


def recognises(content: Content) -> bool:
    head = content.head
    return head[0].lstrip().startswith("WEBVTT") or any(map(_TIMING.match, head[:2]))


def read(content: Content) -> Iterator[Located]:
    is_vtt = content.head[0].lstrip().startswith("WEBVTT")
    said = [(cue, *voice) for cue in _cues(content, is_vtt) for voice in _voices(cue.lines)]
    speakers = _speakers([split_label(text)[0] for _, voice, text in said if voice is None])
    for cue, voice, text in said:
        for author, words in [(voice, text)] if voice else _turns(text, speakers):
            if words:
                yield (
                    cue.line,
                    new_message(author=author, time=cue.start, text=words, meta={"end": cue.end}),
                )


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
    """Text after a blank line inside a cue."""
    if cues and block and not _NOT_A_CUE.match(block[0]) and not "".join(block).strip().isdigit():
        cues[-1].lines.extend(block)


def _seconds(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = (int(hours or 0) * 60 + int(minutes)) * 60 + int(seconds)
    return float(f"{whole}.{fraction or 0}")


def _voices(lines: list[str]) -> Iterator[tuple[str | None, str]]:
    parts = [None, *_VOICE.split("\n".join(line.strip() for line in lines))]
    for voice, marked in zip(parts[::2], parts[1::2], strict=True):
        if text := html.unescape(_TAG.sub("", marked or "")).strip():
            yield (voice and html.unescape(voice).strip()) or None, text


def _speakers(labels: list[str | None]) -> set[str]:
    """In subtitles with no speakers, a line can still begin with "Note: "."""
    speakers = speakers_among(labels)
    counts = Counter(label for label in labels if label in speakers)
    if 2 * counts.total() >= len(labels):
        if all(labels) and len(labels) >= _MANY_CUES:
            return set(filter(None, labels))
        return speakers | {each for each in labels if each and not each[1:].islower()}  # bo's iPad
    recurring = {label for label in speakers if counts[label] > 1}
    return (
        speakers if len(recurring) > 1 else {s for s in speakers if s in recurring or s.isupper()}
    )


def _turns(text: str, speakers: set[str]) -> list[tuple[str | None, str]]:
    """Two people can share a cue, each with a line that begins with a label."""
    turns: list[tuple[str | None, list[str]]] = []
    for line in text.split("\n"):
        label, rest = split_label(line)
        follows_a_turn = bool(turns and turns[-1][0] and label and is_written_as_name(label))
        if label in speakers or follows_a_turn:
            turns.append((label, [rest]))
        elif turns:
            turns[-1][1].append(line)
        else:
            turns.append((None, [line]))
    return [(label, "\n".join(lines).strip()) for label, lines in turns]
