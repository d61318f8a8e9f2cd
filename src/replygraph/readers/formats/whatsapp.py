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

_DIRECTIONS = "\u200e\u200f"
_HEADER = re.compile(
    rf"(?P<mark>[{_DIRECTIONS}]*)(?:\[(?P<ios>[^\]]{{10,60}})\]\s?"
    r"|(?P<other>\d.{9,59}?)(?:(?P<dash>\s[-\u2013](?:\s|$))|:\s))"
)
_AUTHOR = re.compile(r"(?P<name>[^:]{1,100}+(?=: )|.{1,100}?)\s?:(?:\s|$)")
_GLUED_AUTHOR = re.compile(r"(?P<name>[^:]{1,100}):")
_DOUBLE_QUOTES = re.compile('["“”„«»「」]')
_SINGLE_QUOTED = re.compile(r"(?<!\w)['\u2018][^'\u2019]*$")
_DIRECTION_MARKS = re.compile(r"[\u200e\u200f\u202a-\u202c\u2066-\u2069]")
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
# What iOS puts in place of something that a person posted, with the mark of a system line.
_POSTED = re.compile(
    r"<[^<>]+>$|[^\s:]{1,20}\s?[:\uff1a] ?https?://"  # an attachment, a location
    r"|.{1,300}[:\uff1a]\s?https?://\S+$"  # a place, by its name and address
    r"|[^\W\d_a-z]{2,20}\s?[:\uff1a] ?\n"  # POLL:
    r"|(?:image|video|audio|sticker|GIF|document|Contact card) omitted$"
    r"|This message was deleted|You deleted this message|Diese Nachricht wurde gelöscht"
    r"|Du hast diese Nachricht gelöscht|Se eliminó este mensaje|Eliminaste este mensaje"
    r"|Ce message a été supprimé|Vous avez supprimé ce message|Mensagem apagada"
    r"|Questo messaggio è stato eliminato|Dit bericht is verwijderd"
)
# Notices that do not name the person under whose name they stand.
_NAMELESS_NOTICE = re.compile(
    r"You(?:'re| are) (?:now|no longer) an admin|You (?:created|changed|added|removed|left|joined"
    r"|pinned|turned o|(?:un)?blocked|were added|started a|reset|updated the|deleted this group)"
    r"|(?:Missed |Silenced )?(?:group )?(?:[Vv]oice|[Vv]ideo) call\b|Disappearing messages"
    r"|This (?:chat is with|business|group has)|Your security code|The message timer"
    r"|Du hast .* (?:erstellt|geändert|hinzugefügt|entfernt|verlassen|fixiert|blockiert|aktiviert)"
    r"|(?:Verpasster )?(?:Sprach|Video)anruf|Vous avez (?:créé|ajouté|changé|modifié|retiré|quitté)"
    r"|Appel (?:vocal|vidéo)|Creaste|Cambiaste|Añadiste|Saliste|(?:Videol|L)lamada\b"
    r"|Você (?:criou|mudou|adicionou|removeu|saiu)|(?:Chamada|Ligação) de v"
    r"|Hai (?:creato|cambiato|aggiunto|rimosso|abbandonato)|(?:Videoc|C)hiamata\b"
    r"|(?:Je|U) he(?:bt|eft) .* (?:gemaakt|gewijzigd|toegevoegd|verwijderd|verlaten)"
)
_END_TO_END = re.compile(
    r"(?i)end-to-end|Ende-zu-Ende|de bout en bout|de extremo a extremo|de ponta a ponta"
    r"|ponto a ponto|uçtan uca|сквозным|наскрізним"
    r"|端到端|端對端|エンドツーエンド|종단간|종단 간|التام بين|מקצה לקצה"
)
_LEAST_NOTICE_BYTES = 80  # the one about encryption is longer, and no placeholder for media is
_NOTICE_AUTHOR = re.compile(r"(?P<name>[^\u200e]{1,100}?):\s(?=\u200e[^<])")
_IRC_LINE = re.compile(r"<[^\s>]+>(?:\s|$)|\*+\s")
_LOG_LEVELS = {"TRACE", "DEBUG", "INFO", "NOTICE", "WARN", "WARNING", "ERROR", "CRITICAL", "FATAL"}
_TITLE_LINES = 3
_MOST_WORDS = 5  # in a name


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
    found = [(_AUTHOR.match(h.string, h.end()), stamp) for h, stamp in filter(None, headers)]
    names = {author["name"] for author, _ in found if author}
    is_chat = names - _LOG_LEVELS if names else any(s.time.endswith(":00") for _, s in found)
    return bool(is_chat) and any(headers[:_TITLE_LINES])


def read(content: Content) -> Iterator[Located]:
    """It is read whole: dates and mentions can depend on later lines."""
    title, posts = _posts(content)
    if title:
        yield content.first_line, new_message(kind="system", text=title)
    bodies = [_split(post) for post in posts]
    people = _People({name for name, _ in bodies if name})
    groups = _group_names(posts, bodies)
    for post, (written, rest) in zip(posts, bodies, strict=True):
        name, body = people.glued(rest) if written is None else (written, rest)
        text = "\n".join([body, *post.lines]).rstrip() if post.lines else body.rstrip()
        if post is posts[0] and _is_encryption_notice(post, name, text):
            is_event = True
            if post.header["dash"] and name and len(name.split()) > _MOST_WORDS:
                name, text = None, post.header.string[post.header.end() :]
        elif name and text[:1] == "\u200e":
            is_event = _is_ios_notice(post, people.author(name)[0], text, name in groups)
        else:
            is_event = name is None
        yield post.line, _message(post, name, text, people, is_event)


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


def _is_encryption_notice(post: _Post, name: str | None, text: str) -> bool:
    """For the first post. iOS marks the notice in any language, but editors drop the mark."""
    whole = post.header.string[post.header.end() :]
    if len(whole.encode(errors="replace")) < _LEAST_NOTICE_BYTES or any(map(str.strip, post.lines)):
        return False
    if post.header["dash"]:  # there it has no author, but may have a colon
        is_sentence = name is not None and len(name.split()) > _MOST_WORDS
        return is_sentence and ("WhatsApp" in whole or bool(_END_TO_END.search(whole)))
    if text[:1] in _DIRECTIONS and not _POSTED.match(text[1:]) and "<" not in text:
        return "WhatsApp" in text or bool(_END_TO_END.search(text)) or not post.header["mark"]
    return bool(_END_TO_END.search(text)) and "?" not in text and text.endswith((".", "\u3002"))


def _is_ios_notice(post: _Post, author: str | None, text: str, is_of_group: bool) -> bool:
    """For a text that begins with U+200E, as notices do, but also media and some typed text."""
    text = text.lstrip(_DIRECTIONS)
    if post.header["dash"] or _POSTED.match(text):
        return False
    is_long = len(text.encode(errors="replace")) >= _LEAST_NOTICE_BYTES
    if is_long and (_END_TO_END.search(text) or "WhatsApp" in text):
        return True
    if post.header["mark"]:  # media have a mark before the date too
        return False
    if is_of_group or _NAMELESS_NOTICE.match(text[:500]):
        return True
    words = _DIRECTION_MARKS.sub("", text).replace("\xa0", " ")
    # Scripts with no spaces between words have none around a name either.
    return bool(re.search(rf"(?<![A-Za-z]){re.escape(author or '')}(?![a-z])", words))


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
            if any(each.strip(_DIRECTIONS) for each in begun[-2:]) and _header(part, None):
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
    """The author as written, and the first line of the text."""
    rest = post.header.string[post.header.end() :]
    # iOS writes notices under the group's name, which may hold a colon.
    may_be_notice = "\u200e" in rest and post.header["ios"] and not post.header["mark"]
    found = (may_be_notice and _NOTICE_AUTHOR.match(rest)) or _AUTHOR.match(rest)
    # Android's notices have no author, but may quote a group's title with a colon in it.
    if not found or (post.header["dash"] and _is_notice(found["name"])):
        return None, rest
    return found["name"], rest[found.end() :]


@lru_cache(maxsize=1024)
def _is_notice(name: str) -> bool:
    """Does it end inside quotation marks? After a lone apostrophe, it takes a few words too."""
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
        text=text if text.isprintable() else _DIRECTION_MARKS.sub("", text),
        mentions=people.mentioned(text) if "@" in text else None,
        meta=meta,
    )


class _People:
    """A chat's authors, by the names that it writes for them."""

    def __init__(self, written: set[str]) -> None:
        plain = {
            name: _DIRECTION_MARKS.sub("", name).replace("\xa0", " ").strip() for name in written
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
            _NO_CONTACT.sub("~", _DIRECTION_MARKS.sub("", name))
            for name in _MENTION_BY_NAME.findall(text)
        ]
        found = [self._roster.find(name) or name.removeprefix("~") for name in names]
        found += [
            self._roster.find(number) or number for number in _MENTION_BY_NUMBER.findall(text)
        ]
        return as_mentions(found or self._roster.mentioned(text))
