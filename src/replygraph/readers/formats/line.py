"""LINE's chat history, as its phone apps save it in any language.

[LINE] Chat history in Boats
Saved on: 03/20/2025, 09:12

Tue, 03/18/2025
14:05   Ann   hello         with tabs
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from replygraph.messages import new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.exports import Roster, as_mentions
from replygraph.readers.long_dates import long_day, long_time

_TITLE = re.compile(
    r"(?:\[LINE\] ?|(?=Chat history (?:with|in) ))"
    r"(?:Chat (?:history )?(?:with|in) |[与與在]|ประวัติการแชท(?:กับ|ใน) ?)?"
    r"[「\"“]?(?P<name>.*?)[」\"”]?"
    r"(?:と?のトーク履歴|的聊天(?:记录|記錄|紀錄)?|\s?(?:님과의?|의)? 대화)?\s*"
)
_POST = re.compile(r"(?P<clock>[^\d\t]{0,6}\d\d?[:.]\d\d[^\d\t]{0,6})\t(?:(?P<name>[^\t]*)\t)?")
_DAY = re.compile(r"\D{0,24}\d[^\t:]{5,40}")
_LINES_OF_TITLE = 4
_MOST_QUOTED_LINES = 1000


def recognises(content: Content) -> bool:
    """By its title, or else by a day with a post below it."""
    head = content.head
    if _TITLE.fullmatch(head[0][:300]) and (len(head) < 3 or any(map(_POST.match, head))):
        return head[0].startswith("[LINE]") or len(head) > 2
    at = next((at for at, line in enumerate(head[:_LINES_OF_TITLE]) if _POST.match(line)), 0)
    return at > 0 and head[at].count("\t") > 1 and _day_at(head[at - 1 :], 0) is not None


def read(content: Content) -> Iterator[Located]:
    lines = list(content.lines())
    first = next((line for line in lines if line.strip()), "")
    title = _TITLE.fullmatch(first[:300])
    name = title["name"] if title else ""
    channel = (
        content.context.channel(content.source, name, content.source.channel) if name else None
    )
    roster = Roster()
    for number, time, author, text in _posts(content, lines):
        if author:
            roster.add(author, author)
        message = new_message(
            channel=channel,
            author=author or None,
            time=time,
            kind="message" if author else "system",
            text=text,
            mentions=as_mentions(roster.mentioned(text)) if "@" in text else None,
        )
        yield number, message


def _posts(content: Content, lines: Sequence[str]) -> Iterator[tuple[int, str, str | None, str]]:
    """Each post's line number, time, author and text."""
    day, at, above = None, 0, 0
    while at < len(lines):
        content.line = at + 1
        if not (post := _POST.match(lines[at])):
            if found := _day_at(lines, at):
                day = found
            elif lines[at].strip() and (day or (above := above + 1) > _LINES_OF_TITLE):
                raise ValueError("expected a day, or a time, a name and a text with tabs between")
            at += 1
            continue
        if not (time := long_time(post["clock"], day)):
            cause = f"{post['clock']!r} is not a time" if day else "no date above it can be read"
            raise ValueError(f"{cause}; set LINE's language to English and export again")
        first = lines[at][post.end() :]
        end = _end_of_quoted(first, lines, at + 1) or _end_of_plain(lines, at + 1)
        text = "\n".join([first, *lines[at + 1 : end]]).rstrip()
        if "\n" in text and text[0] == text[-1] == '"':
            text = text[1:-1].replace('""', '"')
        yield at + 1, time, post["name"], text
        at = end


def _day_at(lines: Sequence[str], at: int) -> str | None:
    """People type dates too, so a day's line must follow an empty one and have a post below."""
    if not _DAY.fullmatch(lines[at]) or (at and lines[at - 1].strip()):
        return None
    below = next(filter(str.strip, lines[at + 1 : at + 4]), None)
    return long_day(lines[at]) if below is None or _POST.match(below) else None


def _end_of_quoted(first: str, lines: Sequence[str], start: int) -> int | None:
    """A text of several lines stands in quotes, and may hold what looks like a post."""
    if not first.startswith('"') or '"' in first[1:].replace('""', ""):
        return None
    for at in islice(range(start, len(lines)), _MOST_QUOTED_LINES):
        if '"' in (bare := lines[at].replace('""', "")):
            closes = bare.index('"') == len(bare) - 1 and not _POST.match(bare)
            return at + 1 if closes else None
    return None


def _end_of_plain(lines: Sequence[str], at: int) -> int:
    while at < len(lines) and not _POST.match(lines[at]):
        if _day_at(lines, at):
            break
        # A day in an unknown language must not pass for text, and leave its posts a day early.
        is_set_off = (
            not lines[at - 1].strip() and at + 1 < len(lines) and _POST.match(lines[at + 1])
        )
        if is_set_off and _DAY.fullmatch(lines[at]) and re.search(r"\d{4}|\d/\d+/\d", lines[at]):
            break
        at += 1
    return at
