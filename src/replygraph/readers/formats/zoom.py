"""Zoom's chat, from a recording or saved from the client."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice
from typing import Any

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Roster, as_mentions
from replygraph.times import normalise_time

_TIME = r"(?P<time>(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)"
_SAVED_HEADER = re.compile(
    rf"{_TIME}\s++From\s++(?P<name>.{{1,200}}?)(?:\s{{1,3}}+[Tt]o\s++(?P<to>.{{1,200}}?))?\s?:(?:\s|$)"
)
_RECORDED_HEADER = re.compile(rf"{_TIME}\t(?P<name>[^\t]{{1,200}}?):(?:\t|\s*$)")
_TO_EVERYONE = re.compile(r"(?P<name>.*)\s[Tt]o\s+(?P<to>Everyone)")
_REACTION = re.compile(
    r'Reacted to (?:["“].{1,2000}["”] with \S{1,20}|.{1,2000} with ["“]\S{1,20}["”])'
    r'|Removed an? \S{1,20} (?:reaction )?from ["“].{1,2000}["”]',
    re.DOTALL,
)
_REACTIONS_LINE = re.compile(r"[^:]{1,500}:[^\w\x00-\x7f]{1,40}")
_REPLY = re.compile(r'Replying to ["“]')
_QUOTE_END = re.compile(r'["”]:?[ \t]*(?:\n|$)|(?<=\.\.\.)["”]:?')
_CUT = ("...", "…")
_KEY_LENGTHS = (64, 32, 16, 8, 4, 2, 1)
_MOST_TRIES = 200


def recognises(content: Content) -> bool:
    return _header(content.head[0]) is not None


def read(content: Content) -> Iterator[Located]:
    earlier, roster = _QuoteIndex(), Roster()
    ids = map(str, count())
    for number, header, lines in _posts(content):
        content.line = number
        author, recipient = _author_and_recipient(header)
        meta: dict[str, Any] = {} if recipient is None else {"to": recipient}
        if header.re is _SAVED_HEADER:
            lines[1:] = [line.removeprefix("\t") for line in lines[1:]]
            _take_reactions(lines, meta)
        text = "\n".join(lines).strip()
        if _REACTION.fullmatch(text):
            continue
        parent, text = earlier.split_reply(text, meta)
        name = next(ids)
        earlier.add(name, text)
        roster.add(author, author)
        message = new_message(
            id=name,
            author=author,
            time=normalise_time(header["time"]),
            text=text,
            mentions=as_mentions(roster.mentioned(text)),
            reply_to=None if parent is None else (parent,),
            meta=meta,
        )
        yield number, message


def _header(line: str) -> re.Match[str] | None:
    return (
        (_SAVED_HEADER.match(line) or _RECORDED_HEADER.match(line)) if line[:1].isdigit() else None
    )


def _posts(content: Content) -> Iterator[tuple[int, re.Match[str], list[str]]]:
    """Each post's line number, its header and the lines of its text."""
    post = None
    for number, line in enumerate(content.lines(), start=1):
        if header := _header(line):
            if post:
                yield post
            post = number, header, [line[header.end() :]]
        elif post:
            post[2].append(line)
        elif line.strip():
            raise content.source.error(number, "expected a line such as 00:03:12, a tab and Name:")
    if post:
        yield post


def _author_and_recipient(header: re.Match[str]) -> tuple[str, str | None]:
    """The recipient is None for a message to everyone."""
    name, to = header["name"], header.groupdict().get("to")
    if not to:
        return name.strip(), None
    # The name itself may hold a "to".
    if public := _TO_EVERYONE.fullmatch(header.string[header.start("name") : header.end("to")]):
        return public["name"].strip(), None
    return name.strip(), to.strip()


def _take_reactions(lines: list[str], meta: dict[str, Any]) -> None:
    """Move reactions from `lines` to `meta`. Newer files list them under the text, as Name:👍."""
    while lines and not lines[-1].strip():
        lines.pop()
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    if lines and _REPLY.match(lines[first]):
        first += 1
    end = len(lines)
    while end > first + 1 and _REACTIONS_LINE.fullmatch(lines[end - 1].strip()):
        end -= 1
    if end < len(lines):
        meta["reactions"] = [line.strip() for line in lines[end:]]
        del lines[end:]


class _QuoteIndex:
    """The messages so far, by how they begin. A reply names its parent only by that."""

    def __init__(self) -> None:
        self._by_start: defaultdict[str, list[tuple[str, str]]] = defaultdict(list)

    def add(self, name: str, text: str) -> None:
        start = " ".join(text[:4000].split())
        for length in _KEY_LENGTHS:
            if length <= len(start):
                self._by_start[start[:length]].append((name, start))

    def split_reply(self, text: str, meta: dict[str, Any]) -> tuple[str | None, str]:
        """The parent and the reply's own text. The quote can itself hold quotes and line breaks."""
        if not (opening := _REPLY.match(text)):
            return None, text
        ends = list(islice(_QUOTE_END.finditer(text, opening.end(), 4000), 10))
        for end in reversed(ends):
            if (parent := self._find(text[opening.end() : end.start()])) is not None:
                return parent, text[end.end() :].strip()
        if not ends:
            return None, text
        meta["quote"] = text[opening.end() : ends[0].start()]  # its parent is not in the file
        return None, text[ends[0].end() :].strip()

    def _find(self, quote: str) -> str | None:
        for mark in _CUT:
            quote = quote.removesuffix(mark)
        quote = " ".join(quote.rstrip("\ufffd").split())  # a cut can halve an emoji
        length = next((length for length in _KEY_LENGTHS if length <= len(quote)), 0)
        latest = islice(reversed(self._by_start.get(quote[:length], ())), _MOST_TRIES)
        return next((name for name, start in latest if start.startswith(quote)), None)
