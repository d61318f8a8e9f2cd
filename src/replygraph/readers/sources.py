"""Opening a file on disk, in a zip or in a pipe, unpacking it, and decoding it to text."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import posixpath
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Any

from replygraph.errors import ReplyGraphError, logger
from replygraph.readers import limits

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
# With the other methods, `zipfile` cannot bound what one read unpacks.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_OFFICE_PARTS = ("[Content_Types].xml", "META-INF/manifest.xml")


BLOCK = 1 << 16


SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# Reddit's dumps declare a window of 2 GiB.
_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_OPENERS: dict[re.Pattern[bytes], Callable[[Any], io.BufferedIOBase]] = {
    re.compile(rb"\x1f\x8b"): lambda stream: gzip.GzipFile(fileobj=stream),
    re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"): bz2.BZ2File,
    re.compile(rb"\xfd7zXZ\x00"): lzma.LZMAFile,
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): lambda stream: zstd.ZstdFile(
        stream, options=_WINDOW
    ),
}
_STREAM_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)


_WIDE_ENCODINGS = {
    re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"): "utf-32",  # it begins with UTF-16's mark
    re.compile(rb"\xff\xfe|\xfe\xff"): "utf-16",
    re.compile(rb"(?:[\t-~]\0){4}"): "utf-16-le",
    re.compile(rb"(?:\0[\t-~]){4}"): "utf-16-be",
}
# Western languages have no run of four letters outside ASCII.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_CP1252 = "".join(bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256))


def is_zip(start: bytes) -> bool:
    return start.startswith(_SIGNATURES)


class Archive:
    """`files` has each file by its path inside the zip."""

    def __init__(self, name: str, file: Path | IO[bytes]) -> None:
        self.name = name
        try:
            self._zip = zipfile.ZipFile(file)
            self._size = file.stat().st_size if isinstance(file, Path) else file.seek(0, 2)
        except _ZIP_DAMAGE as error:
            cause = (
                "the list of files at its end is missing" if "not a zip" in str(error) else error
            )
            raise ReplyGraphError(f"{name}: the zip is cut off or damaged: {cause}") from None
        entries = self._zip.infolist()
        if len(entries) > limits.ARCHIVE_FILES:
            raise ReplyGraphError(f"{name}: the zip has over {limits.ARCHIVE_FILES:,} files")
        paths = ((_path(entry), entry) for entry in entries)
        self.files = {path: e for path, e in paths if path and e.filename[-1] not in "/\\"}

    @property
    def is_document(self) -> bool:
        """Word's, Excel's and LibreOffice's files are zips too."""
        return any(part in self.files for part in _OFFICE_PARTS)

    def check_size(self, paths: Iterable[str]) -> None:
        """By the sizes that the zip states. No file is read past its stated size."""
        if limits.expands_too_far(self._size, sum(self.files[path].file_size for path in paths)):
            raise ReplyGraphError(f"{self.name}: the zip {limits.EXPANDS}")

    def blocks(self, path: str, size: int) -> Iterator[bytes]:
        entry, name = self.files[path], f"{self.name}/{path}"
        if entry.flag_bits & _ENCRYPTED:
            raise ReplyGraphError(f"{name}: it has a password; unpack the zip and name the folder")
        if entry.compress_type not in _METHODS:
            raise ReplyGraphError(
                f"{name}: packed by another method than Deflate; unpack the zip and name the folder"
            )
        if limits.expands_too_far(entry.compress_size, entry.file_size):
            raise ReplyGraphError(f"{name}: it {limits.EXPANDS}")
        try:
            with self._zip.open(entry) as stream:
                while block := stream.read(size):
                    yield block
        except _ZIP_DAMAGE as error:
            raise ReplyGraphError(f"{name}: damaged in the zip ({error})") from None


def _path(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME and not name.isascii():
        with suppress(UnicodeError):  # Slack writes UTF-8 and does not say so
            name = name.encode("cp437").decode("utf-8")
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


@dataclass(kw_only=True, eq=False)
class Source:
    """Where messages come from. `path` is None for standard input, and the zip for its `member`.

    `channel` is the default for its messages. `day` is set where its name or path gives the date.
    """

    path: Path | None
    archive: Archive | None = None
    member: str = ""
    found_in_folder: bool = False
    channel: str = "default"
    day: str | None = None
    id_prefix: str = ""
    given: str = ""  # the file or folder that the user named

    @cached_property
    def name(self) -> str:
        outer = "standard input" if self.path is None else str(self.path)
        return f"{outer}/{self.member}" if self.member else outer

    @cached_property
    def place(self) -> PurePosixPath:
        """Its whole path, with a zip as one more folder."""
        outer = "/default" if self.path is None else os.path.abspath(self.path)
        return PurePosixPath("/" + outer.replace(os.sep, "/").lstrip("/"), self.member)

    def error(self, line: int, cause: object) -> ReplyGraphError:
        return ReplyGraphError(f"{self.name}, line {line}: {cause}")

    def beside(self, relative: str) -> "Source | None":
        """Another file of the same export, by its path from this one's folder."""
        if self.archive:
            member = posixpath.normpath(posixpath.join(posixpath.dirname(self.member), relative))
            found = member in self.archive.files
            return Source(path=self.path, archive=self.archive, member=member) if found else None
        if self.path is None:
            return None
        path = Path(os.path.normpath(self.path.parent / relative))
        return Source(path=path) if os.path.isfile(path) else None

    def blocks(self, *, again: bool = False) -> Iterator[bytes]:
        """Its bytes from the start. `again` says that it will be read once more."""
        try:
            if self.archive:
                yield from self.archive.blocks(self.member, BLOCK)
            elif self._pipe:
                yield from self._pipe.blocks(again=again)
            elif self.path:
                with self.path.open("rb", buffering=0) as stream:
                    while block := stream.read(BLOCK):
                        yield block
        except OSError as error:
            raise ReplyGraphError(f"{self.name}: {error.strerror or error}") from None

    @property
    def file(self) -> Path | None:
        """The path, where it is a plain file of its own."""
        return None if self.archive or self._pipe else self.path

    def held(self, blocks: Iterable[bytes]) -> bytes:
        """All of it, for the formats that are read from their end."""
        data = bytearray()
        for block in blocks:
            data += block
            if len(data) > limits.HELD_BYTES:
                raise ReplyGraphError(f"{self.name}: over 2 GiB; save it as a file, and name that")
        return bytes(data)

    @cached_property
    def _pipe(self) -> "_Pipe | None":
        if self.path is None:
            return _Pipe(sys.stdin.buffer)
        return None if self.path.is_file() else _Pipe(self.path.open("rb"))


class _Pipe:
    """What can be read only once, with a memory of the part that was looked at."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._read = getattr(stream, "read1", stream.read)
        self._seen: list[bytes] = []
        self._ended = False  # a terminal would wait for more after its end

    def blocks(self, *, again: bool) -> Iterator[bytes]:
        yield from tuple(self._seen)
        while not self._ended:
            block = self._read(BLOCK)
            self._ended = not block
            if again:
                self._seen.append(block)
            yield block


def first_bytes(blocks: Iterator[bytes], least: int = 12) -> bytes:
    """Whole blocks, enough to tell a signature. A pipe may give a byte at a time."""
    start = b""
    while len(start) < least and (block := next(blocks, b"")):
        start += block
    return start


def unpacked(blocks: Iterator[bytes], packed_size: int | None = None) -> Iterator[bytes]:
    """Raises ValueError. `packed_size` is the size on disk, where the blocks come out of a zip."""
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    opener = next((opener for mark, opener in _OPENERS.items() if mark.match(start)), None)
    if opener is None:
        yield from blocks
        return
    packed, size, held = _Stream(blocks), 0, []
    try:
        with opener(io.BufferedReader(packed)) as stream:
            while block := stream.read1(BLOCK):
                size += len(block)
                if limits.expands_too_far(packed_size or packed.size, size):
                    raise ValueError(f"the compressed data {limits.EXPANDS}")
                # What may yet be refused is not parsed meanwhile, so that the refusal is quick.
                held.append(block)
                if size <= limits.EXPANSION * (packed_size or packed.size):
                    yield from held
                    held.clear()
        yield from held
    except _STREAM_DAMAGE as error:
        raise ValueError(f"the compressed data is cut off or damaged ({error})") from None


class _Stream(io.RawIOBase):
    """Blocks as a file. `size` counts what was read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest, self.size = blocks, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        self.size += count
        return count


def decoded(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[str]:
    """Pieces of the text, with no mark at its start. Raises ValueError."""
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    wide = (wide for mark, wide in _WIDE_ENCODINGS.items() if mark.match(start))
    encoding = next(wide, "utf-8" if encoding and start.startswith(codecs.BOM_UTF8) else encoding)
    pieces = codecs.iterdecode(blocks, encoding) if encoding else _mixed(blocks, name)
    try:
        first = ""
        while not _is_enough(first) and (piece := next(pieces, None)):
            first += piece
        # On old Macs a carriage return ends a line, and a line feed stands only inside a cell.
        returns = first.count("\r") if "\r" in first and "\r\n" not in first else 0
        is_mac = returns and returns > 2 * first.count("\n")
        for piece in chain([first.removeprefix("\ufeff")], pieces):
            yield piece.replace("\r", "\n") if is_mac else piece
    except UnicodeError as error:
        raise ValueError(f"the text is damaged here or below ({error})") from None


def _is_enough(start: str) -> bool:
    """To tell how lines end. One line is, unless it has carriage returns inside."""
    end = start.find("\n")
    return len(start) >= BLOCK or (end >= 0 and "\r" not in start[: max(end - 1, 0)])


def _mixed(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    """One log can mix encodings, so each line that is not UTF-8 is taken for cp1252."""
    is_quiet = False
    for piece in _whole_characters(blocks):
        is_quiet = is_quiet or b"\0" in piece  # a binary file gets its own error
        try:
            text = piece.decode()
        except UnicodeDecodeError:
            lines = [(line, _as_utf8(line)) for line in piece.split(b"\n")]
            odd = (_OTHER_SCRIPT.search(line) for line, text in lines if text is None)
            if not is_quiet and (is_quiet := any(odd)):
                logger.warning(
                    "%s: not UTF-8, so it is read as cp1252, which seems wrong for it; "
                    "name its encoding, as in --encoding cp1251",
                    name,
                )
            text = "\n".join(line_as_text(line) if text is None else text for line, text in lines)
        yield text


def line_as_text(line: bytes) -> str:
    text = _as_utf8(line)
    return codecs.charmap_decode(line, "strict", _CP1252)[0] if text is None else text


def _as_utf8(line: bytes) -> str | None:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return None


def _whole_characters(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Cut after a line feed, or within a long line before the start of a character."""
    rest = b""
    for block in blocks:
        rest += block
        cut = rest.rfind(b"\n") + 1
        if not cut and len(rest) >= BLOCK:
            cut = len(rest) - 1
            while rest[cut] & 0xC0 == 0x80 and len(rest) - cut < 4:
                cut -= 1
        if cut:
            yield rest[:cut]
            rest = rest[cut:]
    if rest:
        yield rest
