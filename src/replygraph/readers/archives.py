"""The files of a zip, read in memory. None is ever written to disk."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from replygraph.errors import ReplyGraphError
from replygraph.readers import limits

_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_ENCRYPTED, _UTF8_NAME = 1, 1 << 11
# With the other methods, `zipfile` cannot bound what one read unpacks.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)
_OFFICE_PARTS = ("[Content_Types].xml", "META-INF/manifest.xml")


def is_zip(start: bytes) -> bool:
    return start.startswith(_SIGNATURES)


class Archive:
    """`files` has each file by its path inside the zip."""

    def __init__(self, name: str, file: Path | IO[bytes]) -> None:
        self.name = name
        try:
            self._zip = zipfile.ZipFile(file)
            self._size = file.stat().st_size if isinstance(file, Path) else file.seek(0, 2)
        except _DAMAGE as error:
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
        except _DAMAGE as error:
            raise ReplyGraphError(f"{name}: damaged in the zip ({error})") from None


def _path(entry: zipfile.ZipInfo) -> str:
    name = entry.filename
    if not entry.flag_bits & _UTF8_NAME and not name.isascii():
        with suppress(UnicodeError):  # Slack writes UTF-8 and does not say so
            name = name.encode("cp437").decode("utf-8")
    parts = name.replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))
