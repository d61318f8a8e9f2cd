"""Zoom's chat, from a recording or saved from the client, and its saved captions."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import count, islice, pairwise
from typing import Any, NamedTuple

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Roster, as_mentions
from replygraph.readers.formats.zoom_languages import REACTED, REPLYING_TO, Labels
from replygraph.times import normalise_time

_TIME = r"(?P<time>(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d)"
_SAVED = re.compile(rf"{_TIME}(?P<gap>\s++)(?P<label>.{{1,400}}?)(?P<end>\s?[:\uff1a])(?:\s|$)")
_RECORDED = re.compile(
    rf"{_TIME}(?:\t(?P<name>[^\t]{{1,200}}?):(?:\t|\s*$)| (?P<spaced>[^\t]{{1,200}}?):\t)"
)
_CAPTION = re.compile(rf"\[(?P<name>.{{1,200}})\] {_TIME}\s*$")
_REACTION = re.compile(
    r'Reacted to (?:["“].{1,2000}["”] with \S{1,20}|.{1,2000} with ["“]\S{1,20}["”])'
    r'|Removed an? \S{1,20} (?:reaction )?from ["“].{1,2000}["”]',
    re.DOTALL,
)
_REACTIONS_LINE = re.compile(r"[^:]{1,500}:[^\w\x00-\x7f]{1,40}")
_OPENING_QUOTE = re.compile('["“„«「]')
_OTHER_REACTION = re.compile(
    rf"(?=.*(?:{REACTED}))(?=.*[\u2600-\u27bf\U0001f000-\U0001faff])"
    r'[^"“„«「]{0,50}["“„«「].{1,200}["”“»」][^"”“»」]{0,40}',
    re.IGNORECASE,
)
_REPLY = re.compile(rf'(?:{REPLYING_TO})\s?["“„«「]\s?')
_QUOTE_END = re.compile(r'["”“»」][ \xa0]?:?[ \t]*(?:\n|$)|(?<=\.\.\.)["”]:?')
# In any other language: a line with a few words around a quotation that is cut short.
_OTHER_REPLY = re.compile(
    r'[^"“„«「\n]{0,30}["“„«「](.{5,60}(?:\.\.\.|…))\s?["”“»」][^"\n]{0,20}\n'
)
_CUT = ("...", "…")
_KEY_LENGTHS = (64, 32, 16, 8, 4, 2, 1)
_MOST_TRIES = 200


class _Header(NamedTuple):
    """The line that begins a post. The recipient is None for a message to everyone."""

    time: str
    author: str
    recipient: str | None
    rest: str
    indents: bool = False  # a tab stands before each further line
    is_caption: bool = False


def recognises(content: Content) -> bool:
    return _header(content.head[0], _labels(content.head)) is not None


def read(content: Content) -> Iterator[Located]:
    earlier, roster = _QuoteIndex(), Roster()
    ids = map(str, count())
    for number, header, lines in _posts(content):
        content.line = number
        author, recipient = header.author, header.recipient
        meta: dict[str, Any] = {} if recipient is None else {"to": recipient}
        if header.indents:
            lines[1:] = [line.removeprefix("\t") for line in lines[1:]]
            _take_reactions(lines, meta)
        text = "\n".join(lines).strip()
        if _REACTION.fullmatch(text) or (not text.isascii() and _is_other_reaction(text)):
            continue
        parent, text = earlier.split_reply(text, meta)
        name = next(ids)
        earlier.add(name, text)
        roster.add(author, author)
        message = new_message(
            id=name,
            author=author,
            time=normalise_time(header.time),
            text=text,
            mentions=as_mentions(roster.mentioned(text)),
            reply_to=None if parent is None else (parent,),
            meta=meta,
        )
        yield number, message


def _is_other_reaction(text: str) -> bool:
    return len(text) < 300 and bool(_OPENING_QUOTE.search(text) and _OTHER_REACTION.fullmatch(text))


def _labels(lines: list[str]) -> Labels:
    headers = ((_SAVED.match(line), below) for line, below in pairwise([*lines, ""]))
    return Labels(
        (found["label"], below[:1] == "\t" and not found.string[found.end() :].strip())
        for found, below in headers
        if found
    )


def _header(line: str, labels: Labels) -> _Header | None:
    if not line[:1].isdigit():
        found = _CAPTION.match(line) if line[:1] == "[" else None
        return found and _Header(found["time"], found["name"].strip(), None, "", is_caption=True)
    if (found := _RECORDED.match(line)) and not (found["name"] or found["spaced"]).startswith(
        (" ", "From ")
    ):
        name, is_spaced = found["name"] or found["spaced"], not found["name"]
        return _Header(found["time"], name.strip(), None, line[found.end() :], is_spaced)
    # A name can hold a colon, where the text stands on the next line.
    for find in (_SAVED.match, _SAVED.fullmatch):
        if (found := find(line)) and (names := _author_and_recipient(found, labels)):
            return _Header(found["time"], *names, line[found.end() :], indents=True)
    return None


def _author_and_recipient(header: re.Match[str], labels: Labels) -> tuple[str, str | None] | None:
    """None where the line is no header."""
    if names := labels.part(header["label"]):
        return names
    # Old files name no recipient. Their spacing tells "Van  Ann :" from "Van Morrison:".
    word, *name = header["label"].split(maxsplit=1)
    is_old = header["gap"] == "\t " or (labels.means_from(word) and len(header["end"]) > 1)
    return (name[0].strip(), None) if name and (is_old or word == "From") else None


def _posts(content: Content) -> Iterator[tuple[int, _Header, list[str]]]:
    """Each post's line number, its header and the lines of its text."""
    post: tuple[int, _Header, list[str]] | None = None
    labels = _labels(content.head)
    for number, line in enumerate(content.lines(), start=1):
        header = _header(line, labels)
        if header and (not post or header.is_caption == post[1].is_caption):
            if post:
                yield post
            post = number, header, [header.rest]
        elif post:
            post[2].append(line)
        elif line.strip():
            raise content.source.error(number, "expected a line such as 00:03:12, a tab and Name:")
    if post:
        yield post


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
        self._unindexed: list[tuple[str, str]] = []

    def add(self, name: str, text: str) -> None:
        self._unindexed.append((name, text))  # many chats have no reply at all

    def split_reply(self, text: str, meta: dict[str, Any]) -> tuple[str | None, str]:
        """The parent and the reply's own text. The quote can itself hold quotes and line breaks."""
        if not (opening := _REPLY.match(text)):
            other = _OTHER_REPLY.match(text) if "\n" in text else None
            parent = other and self._find(other[1])
            return (parent, text[other.end() :].strip()) if other and parent else (None, text)
        ends = list(islice(_QUOTE_END.finditer(text, opening.end(), 4000), 10))
        for end in reversed(ends):
            if (parent := self._find(text[opening.end() : end.start()])) is not None:
                return parent, text[end.end() :].strip()
        if not ends:
            return None, text
        meta["quote"] = text[opening.end() : ends[0].start()]  # its parent is not in the file
        return None, text[ends[0].end() :].strip()

    def _find(self, quote: str) -> str | None:
        for name, text in self._unindexed:
            start = " ".join(text[:4000].split())
            for length in _KEY_LENGTHS:
                if length <= len(start):
                    self._by_start[start[:length]].append((name, start))
        self._unindexed.clear()
        quote = quote.rstrip()
        for mark in _CUT:
            quote = quote.removesuffix(mark)
        quote = " ".join(quote.rstrip("\ufffd").split())  # a cut can halve an emoji
        length = next((length for length in _KEY_LENGTHS if length <= len(quote)), 0)
        latest = islice(reversed(self._by_start.get(quote[:length], ())), _MOST_TRIES)
        return next((name for name, start in latest if start.startswith(quote)), None)
