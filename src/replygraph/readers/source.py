"""One file, or standard input, as lines of text, however it was packed and encoded."""

import bz2
import codecs
import gzip
import io
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

from replygraph.errors import ReplyGraphError

_MAX_LINE = 16 << 20
_GZIP = b"\x1f\x8b"
_BZIP2 = re.compile(rb"BZh[1-9]1AY&SY")
_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32",  # it begins with UTF-16's mark, so it comes first
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


@dataclass(frozen=True, kw_only=True)
class Source:
    """Where messages come from. `day` is set where a file is named by its date alone."""

    path: Path | None
    channel: str
    day: str | None = None
    id_prefix: str = ""
    found_in_folder: bool = False
    begun: Iterator[str] | None = field(default=None, compare=False)

    @property
    def name(self) -> str:
        return "standard input" if self.path is None else str(self.path)

    def error(self, line: int, cause: object) -> ReplyGraphError:
        return ReplyGraphError(f"{self.name}, line {line}: {cause}")

    def peek(self) -> "tuple[str, Source]":
        """The first line that is not blank, and the source to read from then on."""
        lines, head = self.lines(), []
        for line in lines:
            head.append(line)
            if line.strip():
                break
        only_once = self.path is None or not self.path.is_file()
        return "".join(head[-1:]), replace(self, begun=chain(head, lines)) if only_once else self

    def lines(self) -> Iterator[str]:
        """The lines without their ends. Ids count on it that only a line feed ends one.

        A carriage return does so only in a file with no line feed at all, as old Macs wrote them.
        """
        if self.begun is not None:
            yield from self.begun
            return
        number = 0
        try:
            with ExitStack() as stack:
                for number, line in enumerate(_decoded_lines(self._open(stack)), start=1):
                    if len(line) > _MAX_LINE:
                        raise self.error(
                            number, "the line is too long (over 16 million characters)"
                        )
                    text = line.rstrip("\r\n").removeprefix("\ufeff")
                    has_no_line_feed = number == 1 and not line.endswith("\n")
                    yield from text.split("\r") if has_no_line_feed else [text]
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            cause = f"the compressed data is cut off or damaged ({error})"
            raise self.error(number + 1, cause) from None
        except UnicodeError as error:
            raise self.error(number + 1, f"the text is damaged here or below ({error})") from None
        except OSError as error:
            raise ReplyGraphError(f"{self.name}: {error.strerror or error}") from None

    def _open(self, stack: ExitStack) -> "io.BufferedReader[_Borrowed]":
        raw = sys.stdin.buffer if self.path is None else stack.enter_context(self.path.open("rb"))
        stream = io.BufferedReader(_Borrowed(raw))
        if stream.peek(2).startswith(_GZIP):
            return io.BufferedReader(_Borrowed(stack.enter_context(gzip.open(stream))))
        if _BZIP2.match(stream.peek(10)):
            return io.BufferedReader(_Borrowed(stack.enter_context(bz2.open(stream))))
        return stream


class _Borrowed(io.RawIOBase):
    """A stream that stays open when its wrapper is closed."""

    def __init__(self, stream: IO[bytes] | io.BufferedIOBase) -> None:
        self._read = getattr(stream, "read1", stream.read)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def _decoded_lines(stream: "io.BufferedReader[_Borrowed]") -> Iterator[str]:
    head = stream.peek(4)
    for mark, encoding in _WIDE_ENCODINGS.items():
        if head.startswith(mark):
            text = io.TextIOWrapper(stream, encoding, newline="\n")
            return iter(partial(text.readline, _MAX_LINE + 1), "")
    return map(_decode, iter(partial(stream.readline, 4 * (_MAX_LINE + 1)), b""))


def _decode(line: bytes) -> str:
    """One log can mix encodings, so each line is tried on its own."""
    for encoding in ("utf-8", "cp1252"):
        try:
            return line.decode(encoding)
        except UnicodeDecodeError:
            continue
    return line.decode("latin-1")
