"""One file: on disk, in a zip, or coming through a pipe."""

import os
import posixpath
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from replygraph.errors import ReplyGraphError
from replygraph.readers import limits
from replygraph.readers.archives import Archive

BLOCK = 1 << 16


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
