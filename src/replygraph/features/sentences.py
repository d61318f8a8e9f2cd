"""Cutting a line of text into sentences."""

import re

from replygraph.features.lexicon import UNSPACED

_CLOSERS = "\"')\\]*_\u2019\u201d\u300d\u300f\uff09"
_END = re.compile(
    rf"(?<![.?!])[.?!]+[{_CLOSERS}]*(?:\s+|(?=[{UNSPACED}]))"
    rf"|[\u3002\uff01\uff1f\u0964\u061f]+[{_CLOSERS}]*\s*"
)
_ABBREVIATION = re.compile(
    r"(?:\b(?:mr|mrs|ms|dr|prof|st|vs|cf|approx|e\.g|i\.e)|(?<!\w)[a-z]\.[a-z]|^\d+)$", re.I
)
_LOOK_BEHIND = 8


def split_sentences(line: str) -> list[str]:
    sentences, start = [], 0
    for end in _END.finditer(line):
        before = line[max(start, end.start() - _LOOK_BEHIND) : end.start()]
        goes_on = end[0].startswith("..") and line[end.end() : end.end() + 1].islower()
        if not (goes_on or (end[0].rstrip() == "." and _ABBREVIATION.search(before))):
            sentences.append(line[start : end.end()].strip())
            start = end.end()
    return [each for each in (*sentences, line[start:].strip()) if each]
