"""The bytes of a file, whether it is on disk, in a zip or in a pipe, and compressed or not."""

import bz2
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
from dataclasses import dataclass, field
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


BLOCK = 1 << 16  # bytes that are read at a time
_LONGEST_SIGNATURE = 12

COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# Reddit's dumps declare a window of 2 GiB.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
# By the bytes that a compressed file begins with.
_DECOMPRESSORS: dict[re.Pattern[bytes], Callable[[Any], io.BufferedIOBase]] = {
    re.compile(rb"\x1f\x8b"): lambda stream: gzip.GzipFile(fileobj=stream),
    re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"): bz2.BZ2File,
    re.compile(rb"\xfd7zXZ\x00"): lzma.LZMAFile,
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): lambda stream: zstd.ZstdFile(
        stream, options=_ZSTD_OPTIONS
    ),
}
_DECOMPRESSION_ERRORS = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)

ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ZIP_FLAG_ENCRYPTED = 1
_ZIP_FLAG_UTF8_NAME = 1 << 11
# With the other methods, `zipfile` cannot bound what one read unpacks.
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_OFFICE_PARTS = ("[Content_Types].xml", "META-INF/manifest.xml")


@dataclass(kw_only=True, eq=False)
class Source:
    """One file of the input: where it lies, and what its path says about its messages."""

    path: Path | None  # None for standard input; for a file in a zip, that of the zip
    archive: "ZipArchive | None" = None
    member: str = ""  # its path inside `archive`
    found_in_folder: bool = False  # or in a zip, as opposed to named by the user
    channel: str = "default"  # for messages that state none
    day: str | None = None  # the date of a daily log, where its path gives one
    id_prefix: str = ""  # keeps ids apart where several files make up one channel
    given: str = ""  # the file or folder that the user named
    _guessed: set[str] = field(default_factory=set, init=False, repr=False)

    @cached_property
    def name(self) -> str:
        """What errors and warnings call it."""
        outer = "standard input" if self.path is None else str(self.path)
        return f"{outer}/{self.member}" if self.member else outer

    @cached_property
    def place(self) -> PurePosixPath:
        """Its whole path, with a zip as one more folder."""
        outer = "/default" if self.path is None else os.path.abspath(self.path)
        return PurePosixPath("/" + outer.replace(os.sep, "/").lstrip("/"), self.member)

    @property
    def file(self) -> Path | None:
        """The path, where it is a plain file of its own."""
        return None if self.archive or self._pipe else self.path

    def error(self, line: int, cause: object) -> ReplyGraphError:
        """An error to raise, which names this file and the line."""
        return ReplyGraphError(f"{self.name}, line {line}: {cause}")

    def warn_of_guess(self, encoding: str) -> None:
        """Say that its encoding was guessed: once, though the file may be opened again."""
        if encoding not in self._guessed:
            self._guessed.add(encoding)
            logger.warning(
                "%s: not UTF-8, so it is read as %s, which is a guess; "
                "if the text looks wrong, name the encoding with --encoding",
                self.name,
                encoding,
            )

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
        """Its bytes from the start. With `again`, a pipe keeps them for a later reading."""
        try:
            if self.archive:
                yield from self.archive.blocks(self.member)
            elif self._pipe:
                yield from self._pipe.blocks(again=again)
            elif self.path:
                with self.path.open("rb", buffering=0) as stream:
                    while block := stream.read(BLOCK):
                        yield block
        except OSError as error:
            raise ReplyGraphError(f"{self.name}: {error.strerror or error}") from None

    def read_whole(self, blocks: Iterable[bytes]) -> bytes:
        """The blocks joined, for formats that are read from their end: zip and Parquet."""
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


class ZipArchive:
    """An open zip. `files` has each of its files by its path inside."""

    def __init__(self, name: str, file: Path | IO[bytes]) -> None:
        self.name = name
        try:
            self._zip = zipfile.ZipFile(file)
            self._size = file.stat().st_size if isinstance(file, Path) else file.seek(0, 2)
        except _ZIP_ERRORS as error:
            cause = str(error)
            if "not a zip" in cause:
                cause = "the list of files at its end is missing"
            raise ReplyGraphError(f"{name}: the zip is cut off or damaged: {cause}") from None
        entries = self._zip.infolist()
        if len(entries) > limits.ARCHIVE_FILES:
            raise ReplyGraphError(f"{name}: the zip has over {limits.ARCHIVE_FILES:,} files")
        self.files: dict[str, zipfile.ZipInfo] = {}
        for entry in entries:
            path = _member_path(entry)
            if path and not entry.filename.endswith(("/", "\\")):
                self.files[path] = entry

    @property
    def is_document(self) -> bool:
        """Word's, Excel's and LibreOffice's files are zips too."""
        return any(part in self.files for part in _OFFICE_PARTS)

    def check_size(self, paths: Iterable[str]) -> None:
        """Refuse a zip bomb, by the sizes that it states. No file is read past its stated size."""
        if limits.expands_too_far(self._size, sum(self.files[path].file_size for path in paths)):
            raise ReplyGraphError(f"{self.name}: the zip {limits.EXPANDS}")

    def blocks(self, path: str) -> Iterator[bytes]:
        entry, name = self.files[path], f"{self.name}/{path}"
        if entry.flag_bits & _ZIP_FLAG_ENCRYPTED:
            raise ReplyGraphError(f"{name}: it has a password; unpack the zip and name the folder")
        if entry.compress_type not in _ZIP_METHODS:
            raise ReplyGraphError(
                f"{name}: packed by another method than Deflate; unpack the zip and name the folder"
            )
        if limits.expands_too_far(entry.compress_size, entry.file_size):
            raise ReplyGraphError(f"{name}: it {limits.EXPANDS}")
        try:
            with self._zip.open(entry) as stream:
                while block := stream.read(BLOCK):
                    yield block
        except _ZIP_ERRORS as error:
            raise ReplyGraphError(f"{name}: damaged in the zip ({error})") from None


def _member_path(entry: zipfile.ZipInfo) -> str:
    """The entry's name as a relative path that cannot lead out of the zip."""
    name = entry.filename
    if not entry.flag_bits & _ZIP_FLAG_UTF8_NAME and not name.isascii():
        with suppress(UnicodeError):  # Slack writes UTF-8 and does not say so
            name = name.encode("cp437").decode("utf-8")
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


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


def first_bytes(blocks: Iterator[bytes]) -> bytes:
    """Take whole blocks until they show a signature. A pipe may give a byte at a time."""
    start = b""
    while len(start) < _LONGEST_SIGNATURE and (block := next(blocks, b"")):
        start += block
    return start


def decompress(blocks: Iterator[bytes], packed_size: int | None = None) -> Iterator[bytes]:
    """The blocks of what is compressed in these, or else the same blocks. Raises ValueError.

    `packed_size` is the size on disk, where the blocks come out of a zip.
    """
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    opener = next((opener for mark, opener in _DECOMPRESSORS.items() if mark.match(start)), None)
    if opener is None:
        yield from blocks
        return
    packed = _BlockFile(blocks)
    size, held = 0, []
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
    except _DECOMPRESSION_ERRORS as error:
        raise ValueError(f"the compressed data is cut off or damaged ({error})") from None


class _BlockFile(io.RawIOBase):
    """Blocks as a file. `size` counts what was read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._rest = memoryview(b"")
        self.size = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        self.size += count
        return count
