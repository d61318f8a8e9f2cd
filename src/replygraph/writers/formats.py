"""The output formats, and where the output goes."""

import codecs
import gzip
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, Any, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.files import complete_or_nothing
from replygraph.messages import Message
from replygraph.writers import jsonl, tree

FORMATS: dict[str, Callable[[Sequence[Message], TextIO], None]] = {
    "jsonl": jsonl.write,
    "tree": tree.write,
}
_SUFFIXES = {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "tree"}


class Output:
    """A destination that is checked before any work is done for it. `-` is standard output."""

    def __init__(self, path: str | os.PathLike[str], to: str | None) -> None:
        self._path = None if path == "-" else Path(path)
        if to is not None and to not in FORMATS:
            raise ReplyGraphError(
                f"unknown output format '{to}'; choose from: {', '.join(FORMATS)}"
            )
        if self._path is None:
            self._format = to or ("tree" if sys.stdout.isatty() else "jsonl")
            return
        if os.path.isdir(self._path):
            raise ReplyGraphError(f"{path}: cannot write: it is a folder")
        if not os.path.isdir(self._path.parent):
            raise ReplyGraphError(f"{path}: cannot write: there is no folder {self._path.parent}")
        self._format = to or _format_of(self._path)

    def refuse_to_replace(self, inputs: Iterable[Path | None]) -> None:
        """None stands for standard input, which may be redirected from a file."""
        if self._path is None or not os.path.isfile(self._path):
            return
        for path in inputs:
            try:
                same = os.path.samestat(os.stat(0 if path is None else path), self._path.stat())
            except OSError:
                continue
            if same:
                raise ReplyGraphError(f"{self._path}: this is an input; write to another file")

    def write(self, messages: Sequence[Message]) -> None:
        if self._path is None:
            self._write_standard_output(messages)
            return
        with ExitStack() as stack:
            stream: Any = stack.enter_context(complete_or_nothing(self._path))
            if self._path.suffix.lower() == ".gz":
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            self._write_bytes(messages, stream)

    def _write_standard_output(self, messages: Sequence[Message]) -> None:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
            self._write_bytes(messages, sys.stdout.buffer)  # UTF-8, whatever the locale
        else:
            FORMATS[self._format](messages, sys.stdout)

    def _write_bytes(self, messages: Sequence[Message], stream: IO[bytes]) -> None:
        FORMATS[self._format](messages, codecs.getwriter("utf-8")(stream))  # type: ignore[arg-type]
        stream.flush()


def _format_of(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not suffix:
        return "jsonl"
    if suffix not in _SUFFIXES:
        raise ReplyGraphError(
            f"{path}: no output format has the suffix {suffix}; end the name in one of "
            f"{', '.join(_SUFFIXES)}, or name the format with --to ({', '.join(FORMATS)})"
        )
    return _SUFFIXES[suffix]
