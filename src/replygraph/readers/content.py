"""An opened source: its start, by which formats know it, and then all of its text."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, islice
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.readers import limits
from replygraph.readers.columns import text_column
from replygraph.readers.options import Context
from replygraph.readers.sources import Source, decoded, first_bytes, unpacked
from replygraph.readers.values import DECODER

_USUAL_LISTS = ("messages", "chunk", "comments", "segments", "utterances", "events", "data")
_SIZES = (1 << 11, 1 << 15, 1 << 22)
_SAMPLE, _DEEPEST = 10, 8
_GAP = re.compile(r"[\s,:]*")
_BEGINS = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))')


_REST_OF_LINE = re.compile(r"\S[^\n]*")
_HEAD_LINES, HEAD_CHARACTERS = 20, 1 << 20


class Outline(NamedTuple):
    """`top` is the outer object, if there is one, and `key` names its list of records.

    `records` are the first few objects of that list or of an outer list, or else `top` itself.
    Where the file is longer than its sample, `top` and the last record are incomplete.
    """

    top: Mapping[str, Any] = {}
    key: str | None = None
    records: Sequence[Mapping[str, Any]] = ()
    is_list: bool = False

    def has(self, *keys: str) -> bool:
        """Has one of the records all of these keys?"""
        return any(all(key in record for key in keys) for record in self.records)


def outline(
    head: Sequence[str], peek: Callable[[int], str], columns: Mapping[str, str] | None
) -> Outline:
    if not head or not _BEGINS.match(head[0]):
        return Outline()
    top, end = _sketch(head[0], 0, 0) if len(head[0]) < _SIZES[1] else (None, None)
    if end is not None:
        return _outline(top, columns, is_alone=len(head) == 1)
    for size in _SIZES:
        text = peek(size)
        top, end = _sketch(text, 0, 0)
        found = _outline(top, columns, is_alone=end is None or not text[end:].strip())
        if end is not None or len(text) < size or (found.is_list and len(found.records) > 1):
            break
    return found


def _outline(top: Any, columns: Mapping[str, str] | None, *, is_alone: bool) -> Outline:
    if isinstance(top, list):
        return Outline(records=_objects(top), is_list=True)
    if not isinstance(top, dict):
        return Outline()
    lists = {key: _objects(value) for key, value in top.items() if isinstance(value, list)}
    with_text = [k for k, found in lists.items() if any(text_column(r, columns) for r in found)]
    if "text" in top:
        # It is a message itself, unless it is Whisper's, with the whole text before the segments.
        is_whisper = is_alone and any("end" in segment for segment in lists.get("segments", ()))
        keys = ["segments"] if is_whisper else []
    elif text_column(top, columns) is not None:  # or an API's "message": "ok"
        keys = [key for key in ("messages", "data") if key in with_text and is_alone]
    else:
        keys = [key for key in _USUAL_LISTS if key in lists] + with_text
        keys.sort(key=lambda key: not lists[key])
    return Outline(top, keys[0], lists[keys[0]], True) if keys else Outline(top, None, [top])


def _objects(items: list[Any]) -> list[Mapping[str, Any]]:
    return [item for item in items[:_SAMPLE] if isinstance(item, dict)]


def _sketch(text: str, at: int, depth: int) -> tuple[Any, int | None]:
    """The value at `at`, as far as the text goes, and where it ends if it does."""
    at = _after_gap(text, at)
    opener = text[at : at + 1]
    try:
        return DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        if opener not in ("[", "{") or depth == _DEEPEST:
            return None, None
    parts: list[Any] = []
    end: int | None = at + 1
    while end is not None and (opener == "{" or len(parts) < _SAMPLE):
        part, end = _sketch(text, end, depth + 1)
        parts.append(part)
    if opener == "[":
        return parts, None
    pairs = zip(parts[::2], parts[1::2], strict=False)
    return {key: value for key, value in pairs if isinstance(key, str)}, None


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at


class Content:
    """Look at `start`, `head` and `json` at will; then call one of the ways to read it, once.

    Within `placing_errors`, a ValueError becomes an error at `line` and `record` (0 is unknown).
    """

    def __init__(self, source: Source, context: Context | None = None, *, again: bool = False):
        self.source, self.context = source, context or Context()
        self.line, self.record = 1, 0
        packed = source.archive.files[source.member].compress_size if source.archive else None
        self._blocks = unpacked(source.blocks(again=again), packed)
        self._peeked = ""
        try:
            self.start = first_bytes(self._blocks)
        except ValueError as error:
            raise source.error(1, error) from None
        encoding = self.context.options.encoding
        self._pieces = _located(decoded(self.blocks(), encoding, source.name), source)

    def error(self, cause: object) -> ReplyGraphError:
        places = (("line", self.line), ("record", self.record))
        place = "".join(f", {unit} {number}" for unit, number in places if number)
        return ReplyGraphError(f"{self.source.name}{place}: {cause}")

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise self.error(error) from None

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
        """The first lines that are not blank. It waits for no more than those from a pipe."""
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
        return outline(self.head, self.peek, self.context.options.columns)

    def blocks(self) -> Iterator[bytes]:
        return chain([self.start], self._blocks)

    def pieces(self) -> Iterator[str]:
        peeked, self._peeked = self._peeked, ""
        return chain([peeked], self._pieces)

    def lines(self, *, raw: bool = False) -> Iterator[str]:
        """Ids count on it that only a line feed ends a line. Raw lines keep a carriage return."""
        begun: list[str] = []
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
            yield last if raw else _trimmed(last)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        for self.line, line in enumerate(self.lines(), start=1):  # noqa: B020
            yield self.line, line


def _located(pieces: Iterator[str], source: Source) -> Iterator[str]:
    number, last = 1, ""  # counted one piece behind, so that a small file is never counted
    try:
        for piece in pieces:
            number, last = number + last.count("\n"), piece
            yield piece
    except ValueError as error:
        raise source.error(number + last.count("\n"), error) from None


def _filled_lines(text: str) -> Iterator[str]:
    for found in _REST_OF_LINE.finditer(text):
        yield text[text.rfind("\n", 0, found.start()) + 1 : found.end()]


def _trimmed(line: str) -> str:
    return line.rstrip("\r").removeprefix("\ufeff")  # files that were joined keep their marks
