"""The output formats, and where the output goes."""

import codecs
import gzip
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.files import complete_or_nothing
from replygraph.writers import jsonl, rankings, topics, tree


@dataclass(frozen=True)
class Formats:
    """How one kind of result is written. A pipe gets the first format, a terminal the last."""

    writers: Mapping[str, Callable[[Any, TextIO], None]]
    suffixes: Mapping[str, str]


MESSAGES = Formats(
    {"jsonl": jsonl.write, "tree": tree.write},
    {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "tree"},
)
INSTANCES = Formats(
    {"jsonl": jsonl.write_objects, "text": rankings.write},
    {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "text"},
)
TOPICS = Formats(
    {"json": lambda report, stream: jsonl.write_objects([report], stream), "text": topics.write},
    {".json": "json", ".txt": "text"},
)


class Output:
    """A destination that is checked before any work is done for it. `-` is standard output."""

    def __init__(
        self, path: str | os.PathLike[str], to: str | None, formats: Formats = MESSAGES
    ) -> None:
        self._path = None if path == "-" else Path(path)
        self._writers = formats.writers
        if to is not None and to not in formats.writers:
            raise ReplyGraphError(
                f"unknown output format '{to}'; choose from: {', '.join(formats.writers)}"
            )
        if self._path is None:
            self.format = to or list(formats.writers)[-1 if sys.stdout.isatty() else 0]
            return
        if os.path.isdir(self._path):
            raise ReplyGraphError(f"{path}: cannot write: it is a folder")
        if not os.path.isdir(self._path.parent):
            raise ReplyGraphError(f"{path}: cannot write: there is no folder {self._path.parent}")
        self.format = to or _format_of(self._path, formats)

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

    def write(self, result: Any) -> None:
        if self._path is None:
            self._write_standard_output(result)
            return
        with ExitStack() as stack:
            stream: Any = stack.enter_context(complete_or_nothing(self._path))
            if self._path.suffix.lower() == ".gz":
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            self._write_bytes(result, stream)

    def _write_standard_output(self, result: Any) -> None:
        sys.stdout.flush()
        if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
            self._write_bytes(result, sys.stdout.buffer)  # UTF-8, whatever the locale
        else:
            self._writers[self.format](result, sys.stdout)

    def _write_bytes(self, result: Any, stream: IO[bytes]) -> None:
        self._writers[self.format](result, codecs.getwriter("utf-8")(stream))  # type: ignore[arg-type]
        stream.flush()


def _format_of(path: Path, formats: Formats) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if not suffix:
        return next(iter(formats.writers))
    if suffix not in formats.suffixes:
        raise ReplyGraphError(
            f"{path}: no output format has the suffix {suffix}; end the name in one of "
            f"{', '.join(formats.suffixes)}, or name the format with --to "
            f"({', '.join(formats.writers)})"
        )
    return formats.suffixes[suffix]
