"""The records of a JSON document of any size, one in memory at a time.

Not ijson: that cannot say on which line a record or a fault stands, and refuses NaN.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import islice, repeat
from operator import itemgetter
from typing import Any

from msgspec import DecodeError

from replygraph.errors import ReplyGraphError
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.exports import Schema
from replygraph.readers.sources import BLOCK
from replygraph.readers.values import DECODER, broken, check_depth, parse, too_deep

_TOKEN = re.compile(r"[^ \t\r\n\ufeff]")
_OPENING = re.compile(r'\{\s*"\w*"')
_BATCH_TRIES = 8
_LONGEST_TOKEN = 16  # a fault this near the end of the buffer may be a token that goes on

Header = dict[str, Any]  # values of the object that holds a list of records


def lines(content: Content) -> Iterator[Any]:
    """The values of a JSON Lines file."""
    for number, line in enumerate(content.lines(), start=1):
        content.line = number
        if line and not line.isspace():
            yield parse(line)


def records(content: Content, schema: Schema[Any] | None = None) -> Iterator[Any]:
    """The records of a file, wherever its outline shows them. Documents may be joined."""
    return map(itemgetter(1), with_header(content, (), schema=schema))


def with_header(
    content: Content,
    wanted: Collection[str],
    usual_key: str | None = None,
    *,
    schema: Schema[Any] | None = None,
    cursor: "Cursor | None" = None,
) -> Iterator[tuple[Header, Any]]:
    """Each record, with the `wanted` values of the object around it.

    `usual_key` names the list in a file whose start did not show it. With a `schema`, records come
    as its structs, and most of them in batches, whose lines are not known.
    """
    key = None if content.start.startswith(b"[") else content.json.key or usual_key
    cursor = cursor or Cursor(content)
    no_header: Header = {}
    while opener := cursor.peek():
        if opener == "[":
            yield from zip(repeat(no_header), _records_in_list(content, cursor, schema))
        elif key is None:
            content.record += bool(schema)  # such formats count records, not lines
            yield no_header, schema.check(cursor.value()) if schema else cursor.value()
        else:
            yield from records_in_object(content, cursor, key, wanted, schema)


def records_in_object(
    content: Content,
    cursor: "Cursor",
    key: str,
    wanted: Collection[str],
    schema: Schema[Any] | None,
) -> Iterator[tuple[Header, Any]]:
    """The records under `key` in the object at the cursor, each with that object's header.

    Records wait only where the header comes after them, as in a file with sorted keys.
    """
    header: Header = {}
    waiting = []
    for name in cursor.names():
        if name == key and cursor.peek() == "[":
            found = _records_in_list(content, cursor, schema)
            if all(each in header for each in wanted):
                yield from zip(repeat(header), found)
            else:
                waiting += [(content.line, content.record, record) for record in found]
        elif name in wanted:
            header[name] = cursor.value()
        else:
            cursor.skip()
    for content.line, content.record, record in waiting:
        yield header, record
    content.record = 0


def _records_in_list(
    content: Content, cursor: "Cursor", schema: Schema[Any] | None
) -> Iterator[Any]:
    content.record = 0
    for _ in cursor.items():
        if schema and (batch := cursor.batch(schema.decode_list)):
            content.line = 0
            for record in batch:
                content.record += 1
                yield record
        else:
            content.record += 1
            yield schema.check(cursor.value()) if schema else cursor.value()
    content.record = 0


class Cursor:
    """A place in a JSON text, of which only a small part is in memory.

    `items` steps through a list and `names` through an object. After each step, take the value
    with `value` or `skip`, or step into it in turn. `pieces` stands in for the content's text,
    where that must be mended first.
    """

    def __init__(self, content: Content, pieces: Iterator[str] | None = None) -> None:
        self._content = content
        self._pieces = pieces or content.pieces()
        self._text = ""  # the buffer, to which all positions refer
        self._at = 0
        self._no_batch_before = 0
        self._line = 1  # that of the position `_counted`
        self._counted = 0
        self._line_start = 0  # negative where the buffer begins inside a line

    def peek(self) -> str:
        """The next character that is not a space; nothing at the end."""
        while not (token := _TOKEN.search(self._text, self._at)):
            self._at = len(self._text)
            if not self._fill():
                return ""
        self._at = token.start()
        return token[0]

    def value(self, nesting: int = limits.NESTING) -> Any:
        """Parse the next value, and note its line in the content."""
        self.peek()
        self._content.line = self._line_at(self._at)
        while (found := self._decode(nesting)) is None:
            if len(self._text) - self._at > limits.JSON_VALUE:
                raise self._content.error("the record is too long (over 64 million characters)")
        (value, end), text = found, self._text
        if end - self._at > 2 * nesting:
            brackets = text.count("{", self._at, end) + text.count("[", self._at, end)
            check_depth(value, brackets, nesting)
        self._at = end
        return value

    def batch(self, decode: Callable[[str], list[Any]]) -> list[Any]:
        """From an item of a list, as many items as the buffer holds, in one call; or else none.

        Where the last of them ends is a guess. A wrong one cannot parse, and neither can a fault,
        which `value` then meets in its turn.
        """
        if self.peek() != "{" or self._at < self._no_batch_before:
            return []
        text, start = self._text, self._at
        for end in islice(_item_starts(text, start), _BATCH_TRIES):
            cut = text.rfind("}", start, end) + 1
            with suppress(ValueError, DecodeError, RecursionError):
                if cut > start and (items := decode(f"[{text[start:cut]}]")):
                    self._at = cut
                    return items
        self._no_batch_before = len(text)
        return []

    def skip(self, depth: int = 0) -> None:
        """Pass over the next value, which may be megabytes of images, a part at a time."""
        if depth > limits.NESTING:
            raise too_deep(limits.NESTING)
        opener = self.peek()
        if opener not in ("[", "{"):
            self.value()
            return
        try:
            self._at = DECODER.raw_decode(self._text, self._at)[1]
        except (ValueError, RecursionError):
            for _ in self.items() if opener == "[" else self.names():
                self.skip(depth + 1)

    def items(self) -> Iterator[None]:
        return self._members("[", "]")

    def names(self) -> Iterator[str]:
        for _ in self._members("{", "}"):
            if self.peek() != '"':
                raise self._fault("Expecting a name in double quotes", self._at)
            key = self.value()
            self._take(":")
            yield key

    def _members(self, opener: str, closer: str) -> Iterator[None]:
        self._take(opener)
        if self.peek() == closer:
            self._at += 1
            return
        yield
        while self._take("," + closer) == ",":
            yield

    def _take(self, allowed: str) -> str:
        found = self.peek()
        if not found or found not in allowed:
            raise self._fault("Expecting " + " or ".join(map(repr, allowed)), self._at)
        self._at += 1
        return found

    def _decode(self, nesting: int) -> tuple[Any, int] | None:
        """None where more text was needed, and has been fetched."""
        try:
            value, end = DECODER.raw_decode(self._text, self._at)
        except json.JSONDecodeError as error:
            is_open = error.msg.startswith("Unterminated") or self._is_near_end(error.pos)
            if is_open and self._fill():
                return None
            raise self._fault(error.msg, error.pos, is_cut=is_open) from None
        except RecursionError:
            raise too_deep(nesting) from None
        is_number = isinstance(value, int | float)
        return None if is_number and self._is_near_end(end) and self._fill() else (value, end)

    def _is_near_end(self, position: int) -> bool:
        return len(self._text) - position < _LONGEST_TOKEN

    def _fill(self) -> bool:
        """At least double what is left, so that a long value is parsed only a few times."""
        pieces, wanted = [], max(len(self._text) - self._at, BLOCK // 2)
        while wanted > 0 and (piece := next(self._pieces, None)) is not None:
            pieces.append(piece)
            wanted -= len(piece)
        if not any(pieces):
            return False
        self._line_at(self._at)
        self._no_batch_before = 0
        self._line_start = self._start_of_line(self._at) - self._at
        self._text, self._at, self._counted = "".join([self._text[self._at :], *pieces]), 0, 0
        return True

    def _line_at(self, position: int) -> int:
        self._line += self._text.count("\n", self._counted, position)
        self._counted = position
        return self._line

    def _start_of_line(self, position: int) -> int:
        return self._text.rfind("\n", 0, position) + 1 or self._line_start

    def _fault(self, cause: str, position: int, *, is_cut: bool = False) -> ReplyGraphError:
        is_cut = is_cut and not self._text.rstrip().endswith(("}", "]"))
        cause = broken(cause, position - self._start_of_line(position) + 1)
        if is_cut or position >= len(self._text):
            cause += "; the file is cut off"
        return self._content.source.error(self._line_at(position), cause)


def _item_starts(text: str, start: int) -> Iterator[int]:
    """Where the list may end, or further items like the one at `start` may begin, from the back."""
    end = len(text)
    if text[-9:].rstrip().endswith("]"):
        yield end
    opening = _OPENING.match(text, start)
    space = text[text.rfind("\n", max(start - 99, 0), start) : start]
    # They have the same indentation, or in a file of one line the same first name.
    mark = opening[0] if opening else "{"
    if space.isspace():
        mark = space + "{"
    while (end := text.rfind(mark, start + 1, end)) >= 0:
        yield end
