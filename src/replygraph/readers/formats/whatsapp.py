"""WhatsApp's text export, from iOS and Android, in any locale."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from replygraph.errors import logger
from replygraph.messages import Message, new_message
from replygraph.readers.content import Content
from replygraph.readers.dates import FILLERS, Located, Stamp, parse_stamp
from replygraph.readers.exports import Roster, as_mentions
from replygraph.readers.formats.whatsapp_notices import (
    DIRECTION_MARKS,
    DIRECTIONS,
    is_android_notice,
    is_ios_notice,
)

_HEADER = re.compile(
    rf"(?P<mark>[{DIRECTIONS}]*)(?:\[(?P<ios>[^\]]{{10,60}})\]\s?"
    r"|(?P<other>\d.{9,59}?)(?:(?P<dash>\s[-\u2013](?:\s|$))|:\s))"
)
_AUTHOR = re.compile(r"(?P<name>[^:]{1,100}+(?=: )|.{1,100}?)\s?:(?:\s|$)")
_GLUED_AUTHOR = re.compile(r"(?P<name>[^:]{1,100}):")
_DOUBLE_QUOTES = re.compile('["“”„«»「」]')
_SINGLE_QUOTED = re.compile(r"(?<!\w)['\u2018][^'\u2019]*$")
_NO_CONTACT = re.compile(r"^~\s")
_MENTION_BY_NAME = re.compile(r"@\u2068([^\u2068\u2069]{1,100})\u2069")
_MENTION_BY_NUMBER = re.compile(r"@(\d{7,20})\b")
_PHONE = re.compile(r"\+[\d\s()\u2011-]{7,}")
# iOS marks it with U+200E in any language; Android leaves only the words.
_EDITED = re.compile(
    r" ?(?:\u200e<[^<>:\uff1a\n]{5,60}>|<(?:This message was edited"
    r"|Diese Nachricht wurde bearbeitet|Se editó este mensaje|Ce message a été modifié"
    r"|Mensagem editada|Questo messaggio è stato modificato|Dit bericht is bewerkt)\.?>)$"
)
_NOTICE_AUTHOR = re.compile(r"(?P<name>[^\u200e]{1,100}?):\s(?=\u200e[^<])")
_IRC_LINE = re.compile(r"<[^\s>]+>(?:\s|$)|\*+\s")
_LOG_LEVELS = {"TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL"}
_TITLE_LINES = 3


class _Post(NamedTuple):
    """A header line, which has the time, and the `lines` that continue it."""

    line: int
    time: str
    header: re.Match[str]
    lines: list[str]


def recognises(content: Content) -> bool:
    """By its first line, whatever people pasted below. IRC logs can have such times too."""
    first = _header(content.head[0].replace("\ufeff", ""), None)
    if not first or first[1].words not in FILLERS:
        return False
    headers = filter(None, (_header(line, None) for line in content.head))
    is_irc = any(_IRC_LINE.match(found.string, found.end()) for found, _ in headers)
    return not is_irc and recognises_loosely(content)


def recognises_loosely(content: Content) -> bool:
    """A program's log has such times too, but with seconds, and with levels for authors."""
    headers = [_header(line.replace("\ufeff", ""), None) for line in content.head]
    found = list(filter(None, headers))
    authors = (_AUTHOR.match(header.string, header.end()) for header, _ in found)
    if names := {author["name"] for author in authors if author}:
        is_chat = bool(names - _LOG_LEVELS)
    else:  # only Android's notices have no name
        is_chat = any(header["dash"] and stamp.time.endswith(":00") for header, stamp in found)
    return is_chat and any(headers[:_TITLE_LINES])


def read(content: Content) -> Iterator[Located]:
    """It is read whole: dates and mentions can depend on later lines."""
    title, posts = _posts(content)
    if title:
        yield content.first_line, new_message(kind="system", text=title)
    bodies = _bodies(posts)
    people = _People({name for name, _ in bodies if name})
    groups = _group_names(posts, bodies)
    is_opening = True
    for post, (written, rest) in zip(posts, bodies, strict=True):
        name, body = people.glued(rest) if written is None else (written, rest)
        text = "\n".join([body, *post.lines]).rstrip() if post.lines else body.rstrip()
        is_event = name is None
        if name and (is_opening or text[:1] in DIRECTIONS) and not post.header["dash"]:
            is_event = is_ios_notice(
                text,
                people.author(name)[0] or "",
                is_opening=is_opening,
                is_of_group=name in groups,
                is_line_marked=bool(post.header["mark"]),
            )
        is_opening = is_opening and is_event
        yield post.line, _message(post, name, text, people, is_event)


def _bodies(posts: list[_Post]) -> list[tuple[str | None, str]]:
    """Each post's author as written, and the first line of its text."""
    bodies = [_split(post) for post in posts]
    header, name = posts[0].header, bodies[0][0]
    line = header.string[header.end() :]
    may_be_notice = header["dash"] and name and is_android_notice(line, name)
    if may_be_notice and sum(each == name for each, _ in bodies) == 1:
        bodies[0] = None, line
    return bodies


def _group_names(posts: list[_Post], bodies: list[tuple[str | None, str]]) -> set[str | None]:
    """iOS writes most notices under the group's name, from which nothing else ever comes.

    That is the first post's, or else one whose notices name a member.
    """
    marked = [(name, text) for name, text in bodies if text[:1] == "\u200e"]
    if not marked:
        return set()
    pairs = zip(posts[1:], bodies[1:], strict=True)
    members = {name for post, (name, text) in pairs if text[:1] != "\u200e" or post.header["mark"]}
    subjects = tuple(f"\u200e{name} " for name in members if name)
    found = {name for name, text in marked if text.startswith(subjects)}
    return (found | {bodies[0][0]} if bodies[0] == marked[0] else found) - members


def _header(
    line: str, first: tuple[re.Match[str], Stamp] | None
) -> tuple[re.Match[str], Stamp] | None:
    """The match and the time, if the line begins a post. `first` is the file's first such.

    The rarer shapes count only in a file that begins with one: people type them too.
    """
    if not (found := _HEADER.match(line)):
        return None
    stamp = parse_stamp(found["ios"] or found["other"])
    if not (stamp and stamp.has_date_and_clock):
        return None
    if stamp.words not in FILLERS and _is_old(found):  # the word is someone's name
        return None
    if first and (
        (stamp.words and not first[1].words)
        or (stamp.is_clock_first and not first[1].is_clock_first)
        or (_is_old(found) and not _is_old(first[0]))
    ):
        return None
    return found, stamp


def _is_old(header: re.Match[str]) -> bool:
    """Whether it has the shape of old iOS: 21.09.14 16:05:33: Name: text."""
    return not (header["ios"] or header["dash"])


def _posts(content: Content) -> tuple[str, list[_Post]]:
    """The text before the first post, and the posts."""
    title: list[str] = []
    posts: list[_Post] = []
    lines = title  # where a line without a header goes
    first = strange = None
    for number, line in _lines(content):
        if not (header := _header(line, first)):
            lines.append(line)
            continue
        first, lines = first or header, []
        # Twice as quick as _Post(...).
        posts.append(tuple.__new__(_Post, (number, header[1].time, header[0], lines)))
        if header[1].words not in FILLERS:
            strange = strange or (number, header[1].words)
    if not posts:
        raise ValueError("no line begins as WhatsApp's do, such as 21/09/2024, 16:05 - Name: text")
    if strange:
        logger.warning(
            "%s, line %d: %r beside the time is unknown; if it means PM, times are 12 hours off",
            content.source.name,
            *strange,
        )
    return "\n".join(title).strip(), _without_pasted(posts)


def _lines(content: Content) -> Iterator[tuple[int, str]]:
    """Without byte order marks. Where files were joined, one may stand for the line's end."""
    for number, line in enumerate(content.lines(), start=1):
        if "\ufeff" not in line:
            yield number, line
            continue
        begun: list[str] = []
        for part in line.split("\ufeff"):
            if any(each.strip(DIRECTIONS) for each in begun[-2:]) and _header(part, None):
                yield number, "".join(begun)
                begun = []
            begun.append(part)
        yield number, "".join(begun)


def _without_pasted(posts: list[_Post]) -> list[_Post]:
    """A few headers in the other phone's style, amid the file's own, are part of a message."""
    is_android = not posts[0].header["ios"]
    is_own = [(not post.header["ios"]) is is_android for post in posts]
    if all(is_own) or 2 * sum(is_own) <= len(posts):
        return posts
    last_own, kept = len(posts) - 1 - is_own[::-1].index(True), []
    for index, post in enumerate(posts):
        if is_own[index] or index > last_own:
            kept.append(post)
        else:
            kept[-1].lines.extend([post.header.string, *post.lines])
    return kept


def _split(post: _Post) -> tuple[str | None, str]:
    rest = post.header.string[post.header.end() :]
    # iOS writes notices under the group's name, which may hold a colon.
    may_be_notice = "\u200e" in rest and post.header["ios"] and not post.header["mark"]
    found = (may_be_notice and _NOTICE_AUTHOR.match(rest)) or _AUTHOR.match(rest)
    # Android's notices have no author, but may quote a group's title with a colon in it.
    if not found or (post.header["dash"] and _ends_inside_quotes(found["name"])):
        return None, rest
    return found["name"], rest[found.end() :]


@lru_cache(maxsize=1024)
def _ends_inside_quotes(name: str) -> bool:
    """After a lone apostrophe, it takes a few words too."""
    if len(_DOUBLE_QUOTES.findall(name)) % 2 and not name.endswith('"'):
        return True
    quote = _SINGLE_QUOTED.search(name)
    return quote is not None and name.count(" ", 0, quote.start()) > 1


def _message(
    post: _Post, name: str | None, text: str, people: "_People", is_event: bool
) -> Message:
    meta: dict[str, Any] = {}
    if text.endswith(">") and (edited := _EDITED.search(text, max(len(text) - 70, 1))):
        text, meta = text[: edited.start()], {"edited": True}
    author, identity = people.author(name)
    return new_message(
        author=author,
        author_id=identity,
        time=post.time,
        kind="system" if is_event else "message",
        text=text if text.isprintable() else DIRECTION_MARKS.sub("", text),
        mentions=people.mentioned(text) if "@" in text else None,
        meta=meta,
    )


class _People:
    """A chat's authors, by the names that it writes for them."""

    def __init__(self, written: set[str]) -> None:
        plain = {
            name: DIRECTION_MARKS.sub("", name).replace("\xa0", " ").strip() for name in written
        }
        contacts = set(plain.values())
        self._known: dict[str, tuple[str, str | None]] = {}
        self._roster = Roster()
        for name, full in sorted(plain.items()):
            shown = _NO_CONTACT.sub("", full)
            # Someone who is not a contact can have a contact's name.
            identity = f"~{shown}" if shown != full and shown in contacts else None
            self._known[name] = shown, identity
            number = re.sub(r"\D", "", full) if _PHONE.fullmatch(full) else None
            marked = f"~{shown}" if shown != full else None
            self._roster.add(identity or shown, identity or shown, marked, number)

    def author(self, name: str | None) -> tuple[str | None, str | None]:
        """The name to show, and an id where that name is not enough."""
        return (None, None) if name is None else self._known[name]

    def glued(self, rest: str) -> tuple[str | None, str]:
        """A known author's line that lacks the space after the colon."""
        found = _GLUED_AUTHOR.match(rest)
        is_known = found and found["name"] in self._known
        return (found["name"], rest[found.end() :]) if found and is_known else (None, rest)

    def mentioned(self, text: str) -> tuple[str, ...] | None:
        names = [
            _NO_CONTACT.sub("~", DIRECTION_MARKS.sub("", name))
            for name in _MENTION_BY_NAME.findall(text)
        ]
        found = [self._roster.find(name) or name.removeprefix("~") for name in names]
        found += [
            self._roster.find(number) or number for number in _MENTION_BY_NUMBER.findall(text)
        ]
        return as_mentions(found or self._roster.mentioned(text))
