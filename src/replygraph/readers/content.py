"""What a format is given to recognise and read: `Content`, an opened file, and its `Outline`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.readers import limits
from replygraph.readers.charsets import decode
from replygraph.readers.columns import text_column
from replygraph.readers.options import Context
from replygraph.readers.sources import Source, decompress, first_bytes
from replygraph.readers.values import DECODER

HEAD_CHARACTERS = 1 << 20
_HEAD_LINES = 20
_REST_OF_LINE = re.compile(r"\S[^\n]*")

_JSON_START = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))')
_JSON_SEPARATORS = re.compile(r"[\s,:]*")
_USUAL_LIST_KEYS = (
    "messages", "chunk", "comments", "segments", "utterances", "events", "data", "latest_posts",
)  # fmt: skip
_OUTLINE_SIZES = (1 << 11, 1 << 15, 1 << 22)  # characters to look at, until they show enough
_OUTLINE_RECORDS = 10
_SEARCHED_RECORDS = 200
_OUTLINE_DEPTH = 8


class Outline(NamedTuple):
    """How a JSON file begins, for recognising it. For any other file, all fields are empty.

    Where the file is longer than the part that was looked at, `top` and the last record are
    incomplete.
    """

    top: Mapping[str, Any] = {}  # the outer object; in JSON Lines, the first line's
    key: str | None = None  # the key of `top` that holds the list of records
    records: Sequence[Mapping[str, Any]] = ()  # the first few, or `top` where there is no list
    is_list: bool = False  # the records stand in a list, whether at the top or under `key`

    def has(self, *keys: str) -> bool:
        """Has one of the records all of these keys?"""
        return any(all(key in record for key in keys) for record in self.records)


class Content:
    """An opened file, already unzipped, decompressed and decoded.

    A format's `recognises` may look at `start`, `head`, `json` and `peek` at will: they use
    nothing up. Its `read` then goes through the file once, by one of `numbered_lines`, `lines`,
    `pieces` and `blocks`, or by `json_documents.records` or `csv_rows.rows`.

    For bad input, `read` raises a plain ValueError. The user sees it with the file's name, `line`
    and `record`, which `numbered_lines`, `records` and `rows` keep up to date.
    """

    def __init__(self, source: Source, context: Context | None = None, *, again: bool = False):
        """`again` says that the source will be opened once more, which a pipe must know."""
        self.source = source
        self.context = context or Context()
        self.line = 1  # where the reading stands; 0 is unknown
        self.record = 0  # the same within a JSON list
        self.ends_inside_line = False  # known once `lines` has given the last
        packed = source.archive.files[source.member].compress_size if source.archive else None
        self._blocks = decompress(source.blocks(again=again), packed)
        self._peeked = ""
        try:
            self.start = first_bytes(self._blocks)  # a dozen or more, unless the file is shorter
        except ValueError as error:
            raise source.error(1, error) from None
        pieces = decode(self.blocks(), self.context.options.encoding, source.warn_of_guess)
        self._pieces = _with_line_in_errors(pieces, source)

    def peek(self, size: int) -> str:
        """The first `size` characters."""
        pieces, length = [self._peeked], len(self._peeked)
        while length < size and (piece := next(self._pieces, None)) is not None:
            pieces.append(piece)
            length += len(piece)
        self._peeked = "".join(pieces)
        return self._peeked[:size]

    @cached_property
    def head(self) -> list[str]:
        """The first 20 lines that are not blank. It waits for no more than those from a pipe."""
        while True:
            text = self._peeked[:HEAD_CHARACTERS]
            lines = list(islice(_filled_lines(text), _HEAD_LINES))
            is_enough = len(lines) == _HEAD_LINES or len(text) == HEAD_CHARACTERS
            if is_enough or len(self.peek(len(text) + 1)) == len(text):
                return [_trimmed(line) for line in lines]

    @property
    def first_line(self) -> int:
        """The number of the first line that is not blank."""
        text = self._peeked
        return text.count("\n", 0, len(text) - len(text.lstrip())) + 1

    @cached_property
    def json(self) -> Outline:
        """The outline of the file as JSON."""
        head, columns = self.head, self.context.options.columns
        if not head or not _JSON_START.match(head[0]):
            return Outline()
        if len(head[0]) < _OUTLINE_SIZES[1]:
            top, end = _parse_partial(head[0])
            if end is not None:  # the first line is a whole value
                return _outline(top, columns, is_alone=len(head) == 1)
        for size in _OUTLINE_SIZES:
            text = self.peek(size)
            top, end = _parse_partial(text)
            found = _outline(top, columns, is_alone=end is None or not text[end:].strip())
            has_text = size > _OUTLINE_SIZES[0] or _has_text(found.records, columns)
            is_enough = found.is_list and len(found.records) > 1 and has_text
            if end is not None or len(text) < size or is_enough:
                break
        return found

    def blocks(self) -> Iterator[bytes]:
        """All its bytes, for a format that is not text."""
        return chain([self.start], self._blocks)

    def pieces(self) -> Iterator[str]:
        """All its text, in pieces of any length."""
        peeked, self._peeked = self._peeked, ""
        return chain([peeked], self._pieces)

    def lines(self, *, raw: bool = False) -> Iterator[str]:
        """All its lines, without their ends. `raw` lines keep a carriage return.

        Only a line feed ends a line: ids that are line numbers count on that.
        """
        begun: list[str] = []  # the parts of a line that spans several pieces
        length, number = 0, 1
        for piece in self.pieces():
            *lines, rest = piece.split("\n")
            length += len(lines[0] if lines else rest)
            if length > limits.MESSAGE:
                raise self.source.error(number, f"the line {limits.TOO_LONG}")
            if lines:
                lines[0] = "".join([*begun, lines[0]])
                begun, length, number = [], len(rest), number + len(lines)
                needs_trimming = not raw and ("\r" in piece or "\ufeff" in piece)
                lines[0] = lines[0] if raw else _trimmed(lines[0])
                yield from map(_trimmed, lines) if needs_trimming else lines
            begun.append(rest)
        if last := "".join(begun):
            self.ends_inside_line = not last.endswith("\r")
            yield last if raw else _trimmed(last)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        """Each line with its number, from 1."""
        for self.line, line in enumerate(self.lines(), start=1):  # noqa: B020
            yield self.line, line

    def error(self, cause: object) -> ReplyGraphError:
        """An error to raise, which names the file and where the reading stands."""
        places = (("line", self.line), ("record", self.record))
        place = "".join(f", {unit} {number}" for unit, number in places if number)
        return ReplyGraphError(f"{self.source.name}{place}: {cause}")

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Turn a ValueError into such an error."""
        try:
            yield
        except ValueError as error:
            raise self.error(error) from None


def _with_line_in_errors(pieces: Iterator[str], source: Source) -> Iterator[str]:
    number, length = 1, 0
    uncounted: list[str] = []  # counting takes time, and an export has thousands of small files
    try:
        for piece in pieces:
            if length > HEAD_CHARACTERS:
                number += sum(each.count("\n") for each in uncounted)
                uncounted, length = [], 0
            uncounted.append(piece)
            length += len(piece)
            yield piece
    except ValueError as error:
        number += sum(each.count("\n") for each in uncounted)
        raise source.error(number, error) from None


def _filled_lines(text: str) -> Iterator[str]:
    for found in _REST_OF_LINE.finditer(text):
        yield text[text.rfind("\n", 0, found.start()) + 1 : found.end()]


def _trimmed(line: str) -> str:
    return line.rstrip("\r").removeprefix("\ufeff")  # files that were joined keep their marks


def _outline(top: Any, columns: Mapping[str, str] | None, *, is_alone: bool) -> Outline:
    """Find the records in a file's first value. `is_alone` says that no other value follows."""
    if isinstance(top, list):
        return Outline(records=_first_objects(top, columns), is_list=True)
    if not isinstance(top, dict):
        return Outline()
    lists = {
        k: _first_objects(value, columns) for k, value in top.items() if isinstance(value, list)
    }
    with_text = [k for k, found in lists.items() if _has_text(found, columns)]
    if "text" in top:
        # It is a message itself, unless it is Whisper's, with the whole text before the segments.
        is_whisper = is_alone and any("end" in segment for segment in lists.get("segments", ()))
        keys = ["segments"] if is_whisper else []
    elif text_column(top, columns) is not None:  # or an API's "message": "ok"
        keys = [key for key in ("messages", "data") if key in with_text and is_alone]
    else:
        keys = [key for key in _USUAL_LIST_KEYS if key in lists] + with_text
        keys.sort(key=lambda key: not lists[key])  # empty lists last
    if not keys:
        return Outline(top, records=[top])
    return Outline(top, keys[0], lists[keys[0]], is_list=True)


def _first_objects(items: list[Any], columns: Mapping[str, str] | None) -> list[Mapping[str, Any]]:
    """Where the first are all photos and the like, the first with a text is added."""
    objects: list[Mapping[str, Any]] = [i for i in items[:_SEARCHED_RECORDS] if isinstance(i, dict)]
    first, further = objects[:_OUTLINE_RECORDS], objects[_OUTLINE_RECORDS:]
    if further and not _has_text(first, columns):
        first += islice((each for each in further if text_column(each, columns)), 1)
    return first


def _has_text(records: Sequence[Mapping[str, Any]], columns: Mapping[str, str] | None) -> bool:
    return any(text_column(record, columns) for record in records)


def _parse_partial(text: str, at: int = 0, depth: int = 0) -> tuple[Any, int | None]:
    """The JSON value at `at`, as far as the text goes, and where it ends if it does."""
    if separators := _JSON_SEPARATORS.match(text, at):
        at = separators.end()
    opener = text[at : at + 1]
    try:
        return DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        if opener not in ("[", "{") or depth == _OUTLINE_DEPTH:
            return None, None
    parts: list[Any] = []  # a list's items, or an object's keys and values in turn
    end: int | None = at + 1
    while end is not None and (opener == "{" or len(parts) < _SEARCHED_RECORDS):
        part, end = _parse_partial(text, end, depth + 1)
        parts.append(part)
    if opener == "[":
        return parts, None
    pairs = zip(parts[::2], parts[1::2], strict=False)
    return {key: value for key, value in pairs if isinstance(key, str)}, None
