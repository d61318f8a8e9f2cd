"""Telegram Desktop's HTML export: messages.html, messages2.html and so on for each chat.

Each message is turned into the record that the JSON export would have, which `telegram` reads.
"""

import re
from collections.abc import Iterator
from html.parser import HTMLParser

from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.dates import Located
from replygraph.readers.formats.telegram import Chat, Piece, Record

_PAGE = re.compile(r"\s*(?i:<!DOCTYPE html|<html)")
_SIGN = re.compile(r'class="(?:page_body chat_page|message (?:default|service))')
_PART = re.compile(r"messages\d*")
_DATE = re.compile(r"(\d\d)\.(\d\d)\.(\d{4}) (\d\d:\d\d:\d\d)(?: UTC([+-]\d\d:\d\d))?")
_ID = re.compile(r"message(-?\d+)")
_DAY_ID = re.compile(r"-\d{1,6}")  # the line that begins a day
_TARGET = re.compile(r"#go_to_message(-?\d+)$")
_NEW_TOPIC = re.compile(r" created topic «(.*)»$")
_VIA_BOT = re.compile(r"\s+via @\w+$")
# The parts of a message, by the class of their element.
_PARTS = ("from_name", "text", "reply_to", "media_wrap", "signature", "forwarded", "question")
_WORDED = ("from_name", "forwarded_from", "text", "signature", "question", "title", "service")
_SAMPLE = 1 << 16


def recognises(content: Content) -> bool:
    return bool(_PAGE.match(content.head[0]) and _SIGN.search(content.peek(_SAMPLE)))


def read(content: Content) -> Iterator[Located]:
    page, chat = _Page(content), None
    for piece in content.pieces():
        page.take(piece)
        for number, record in page.records:
            chat = chat or _chat(content, page.title)
            if message := chat.message(record):
                yield number, message
        page.records.clear()
    if not page.is_whole:
        content.line = page.getpos()[0]
        raise ValueError("the page does not end as Telegram's do; the file is cut off or damaged")


def _chat(content: Content, title: str) -> Chat:
    """The page has no id for its chat, but a chat's pages lie in a folder of their own."""
    source, context = content.source, content.context
    is_part = _PART.fullmatch(source.place.stem)
    place = source.place.parent if is_part else source.place
    channel = context.channel(("telegram", place, title), title or source.channel, place.name)
    return context.shared(("telegram", channel), lambda: Chat(channel))


class _Page(HTMLParser):
    """Gathers `records` from the text that it is given."""

    def __init__(self, content: Content) -> None:
        super().__init__()
        self.records: list[tuple[int, Record]] = []
        self.title = ""
        self.is_whole = False
        self._content = content
        self._open: list[str] = [""]  # for each open <div>, the part that it is or lies in
        self._depth = 0  # that of the current message's <div>; 0 between messages
        self._record = Record()
        self._words: dict[str, list[str]] = {}
        self._length = 0
        self._pieces: list[Piece] = []
        self._link: tuple[dict[str, str | None], int] | None = None  # and where its label begins
        self._sender: str | None = None

    def take(self, text: str) -> None:
        for start in range(0, len(text), _SAMPLE):
            try:
                self.feed(text[start : start + _SAMPLE])
            except AssertionError:  # the parser's answer to a broken <![
                raise ValueError("broken HTML") from None
            if len(self.rawdata) > limits.HTML_TAG:  # it would be searched anew with every piece
                self._content.line = self.getpos()[0]
                raise ValueError("broken HTML: a tag begins here and never ends")

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        part = self._open[-1]
        if tag == "div":
            self._open_div(dict(attrs), part)
        elif tag == "br":
            self.handle_data("\n")
        elif tag == "a":
            self._open_link(dict(attrs), part)
        elif tag == "span" and part in ("from_name", "forwarded_from"):
            self._open[-1] = "details"  # the date of the original, after the name

    def _open_div(self, attributes: dict[str, str | None], outer: str) -> None:
        classes = (attributes.get("class") or "").split()
        part = next((name for name in _PARTS if name in classes), outer)
        if "message" in classes:
            self._begin_message(attributes.get("id") or "", classes)
            part = "service" if "service" in classes else ""
        elif not self._depth:
            part = "title" if classes == ["text", "bold"] and not self.title else ""
        elif outer == "forwarded" and part == "from_name":
            part = "forwarded_from"
        elif outer == "media_wrap" and "media_call" in classes:
            self._record.type, self._record.action = "service", "phone_call"
        elif "date" in classes and not outer:
            self._record.date = _time(attributes.get("title") or "")
        elif part == "media_wrap" and outer != part:
            self._record.file = "(not exported)"
        self._open.append(part)
        if len(self._open) > limits.NESTING:
            raise ValueError(f"the HTML is nested more than {limits.NESTING} deep")

    def _begin_message(self, name: str, classes: list[str]) -> None:
        if self._depth:
            raise ValueError("broken HTML: the message never ends")
        self._content.line = self.getpos()[0]
        if not (found := _ID.fullmatch(name)):
            raise ValueError(f"not a Telegram message: its id is {name!r:.40}")
        self._depth, self._words, self._pieces, self._length = len(self._open), {}, [], 0
        self._record = Record(id=found[1], type="service" if "service" in classes else "message")
        if "joined" in classes:  # the name stands only above the first of a person's run
            self._record.sender = self._sender

    def _open_link(self, attributes: dict[str, str | None], part: str) -> None:
        target = attributes.get("href") or ""
        if part == "reply_to" and (found := _TARGET.search(target)):
            self._record.reply_to_message_id = found[1]
        elif part == "media_wrap" and target:
            self._record.file = target
        elif part == "text":
            self._link = attributes, len(self._words.get("text", ()))

    def handle_data(self, data: str) -> None:
        if (part := self._open[-1]) in _WORDED:
            self._words.setdefault(part, []).append(data)
            self._length += len(data)
            if self._length > limits.MESSAGE:
                raise ValueError(f"the message {limits.TOO_LONG}")

    def handle_endtag(self, tag: str) -> None:
        if tag == "a" and self._link:
            (attributes, start), self._link = self._link, None
            self._pieces.append(
                _piece(attributes, "".join(self._words.get("text", ())[start:]).strip())
            )
        elif tag == "div" and len(self._open) > 1:
            if self._open.pop() == "title":
                self.title = "".join(self._words.pop("title", ())).strip()
            if len(self._open) == self._depth:
                self._end_message()
        elif tag == "html":
            self.is_whole = not self._depth

    def _end_message(self) -> None:
        record, self._depth = self._record, 0
        words = {part: "".join(pieces).strip() for part, pieces in self._words.items()}
        if "service" in words:
            record.text = words["service"]
            if topic := _NEW_TOPIC.search(record.text):
                record.action, record.title = "topic_created", topic[1]
            if _DAY_ID.fullmatch(str(record.id)):
                return
        elif record.date is None and record.type == "message":
            raise ValueError("not a Telegram message: it has no date")
        else:
            self._sender = _VIA_BOT.sub("", words.get("from_name", "")) or record.sender
            record.sender, record.author = self._sender, words.get("signature")
            record.forwarded_from = _VIA_BOT.sub("", words.get("forwarded_from", ""))
            text = words.get("text", "")
            record.text = _in_pieces(text, self._pieces) if self._pieces else text
            if "question" in words:
                record.poll, record.file = {"question": words["question"]}, None
        self.records.append((self._content.line, record))


def _time(title: str) -> str:
    if not (found := _DATE.fullmatch(title.strip())):
        raise ValueError(f"{title!r:.60} is not a time such as 18.03.2025 14:05:00")
    day, month, year, clock, zone = found.groups("")
    return f"{year}-{month}-{day}T{clock}{'Z' if zone[1:] == '00:00' else zone}"


def _in_pieces(text: str, marked: list[Piece]) -> list[str | Piece]:
    """The text as the JSON export has it, with its marked parts in their places."""
    pieces: list[str | Piece] = []
    at = 0
    for piece in marked:
        if (start := text.find(piece.text, at)) >= 0:
            pieces += [text[at:start], piece]
            at = start + len(piece.text)
    return [*pieces, text[at:]]


def _piece(attributes: dict[str, str | None], label: str) -> Piece:
    """What a link in the text is: a mention by handle or by name, or a link with a label."""
    target, action = attributes.get("href") or "", attributes.get("onclick") or ""
    if "ShowMentionName" in action or (label.startswith("@") and target.endswith(label[1:])):
        return Piece("mention", label)
    return Piece("text_link", label, href=None if target.endswith(label) else target)
