"""The output formats, and where the output goes."""

import codecs
import gzip
import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from itertools import islice, product
from pathlib import Path
from typing import IO, Any, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.files import complete_or_nothing
from replygraph.writers import chunks, convokit, csv, jsonl

Writer = Callable[[Any, TextIO], None]
PAGE = "html"
_CORPUS = "convokit"  # the one format that is a folder


def _lazy(module: str, function: str = "write") -> Writer:
    """Imported on use. Together these would be a tenth of the time for a short log."""

    def write(*arguments: Any, **options: Any) -> None:
        getattr(import_module(f"replygraph.writers.{module}"), function)(*arguments, **options)

    return write


_THREADS_AS_CSV = _lazy("threads", "write_csv")


@dataclass(frozen=True)
class Formats:
    """How one kind of result is written. A pipe gets the first format, a terminal the last."""

    writers: Mapping[str, Writer]
    suffixes: Mapping[str, str]
    has_corpus: bool = False

    @property
    def names(self) -> list[str]:
        return [*self.writers, *[_CORPUS] * self.has_corpus]


MESSAGES = Formats(
    {
        "jsonl": jsonl.write,
        "csv": csv.write,
        "markdown": _lazy("markdown"),
        "graphml": _lazy("graphml"),
        PAGE: _lazy("page"),
        "irc-links": _lazy("irc_links"),
        "threads": _lazy("threads"),
        "chunks": chunks.write,
        "tree": _lazy("tree"),
    },
    {
        ".jsonl": "jsonl",
        ".ndjson": "jsonl",
        ".txt": "tree",
        ".csv": "csv",
        ".md": "markdown",
        ".markdown": "markdown",
        ".graphml": "graphml",
        ".html": PAGE,
        ".htm": PAGE,
    },
    has_corpus=True,
)
INSTANCES = Formats(
    {"jsonl": jsonl.write_objects, "text": _lazy("rankings")},
    {".jsonl": "jsonl", ".ndjson": "jsonl", ".txt": "text"},
)
TOPICS = Formats(
    {"json": lambda report, stream: jsonl.write_objects([report], stream), "text": _lazy("topics")},
    {".json": "json", ".txt": "text"},
)


class Output:
    """A destination that is checked before any work is done for it. `-` is standard output."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        to: str | None,
        formats: Formats = MESSAGES,
        *,
        chunk_size: int | None = None,
    ) -> None:
        self.path = None if path == "-" else Path(path)
        self._writers, self._chunk_size = formats.writers, chunk_size
        if to is not None and to not in formats.names:
            raise ReplyGraphError(
                f"unknown output format '{to}'; choose from: {', '.join(formats.names)}"
            )
        _check_place(path, is_corpus=to == _CORPUS)
        if self.path is None:
            self.format = to or list(formats.writers)[-1 if sys.stdout.isatty() else 0]
        else:
            self.format = to or _format_of(self.path, formats)
        if chunk_size is not None:
            if self.format != "chunks":
                raise ReplyGraphError(f"a chunk size goes with --to chunks, not {self.format}")
            chunks.check_size(chunk_size)

    def refuse_to_replace(self, inputs: Iterable[Path | None]) -> None:
        """None stands for standard input, which may be redirected from a file."""
        if self.path is None or not os.path.exists(self.path):
            return
        if self.format != _CORPUS:
            if os.path.isfile(self.path) and _any_is_input([self.path], inputs):
                raise ReplyGraphError(f"{self.path}: this is an input; write to another file")
            return
        paths, folder = list(inputs), os.path.realpath(self.path)
        inside = any(path and Path(os.path.realpath(path)).is_relative_to(folder) for path in paths)
        if inside or _any_is_input([self.path / name for name in convokit.FILES], paths):
            raise ReplyGraphError(f"{self.path}: this holds an input; write to another folder")

    def write(self, result: Any, **for_page: Any) -> None:
        """`for_page` is what the page shows beside the messages."""
        if self.path is None:
            _write_standard_output(self._writer(for_page), result)
        elif self.format == _CORPUS:
            convokit.write(result, self.path)
        else:
            _write_file(self._writer(for_page), result, self.path)

    def write_lines(self, lines: Iterable[bytes]) -> None:
        """For JSON Lines that are written already."""
        if self.path is None:
            _write_standard_output(_copy_lines, lines)
        else:
            _write_file(_copy_lines, lines, self.path)

    def _writer(self, for_page: Mapping[str, Any]) -> Writer:
        if self.format == PAGE:
            return partial(self._writers[PAGE], **for_page)
        if self._chunk_size is not None:
            return partial(chunks.write, size=self._chunk_size)
        if self.format == "threads" and self.path and _suffix(self.path) == ".csv":
            return _THREADS_AS_CSV
        return self._writers[self.format]


def _copy_lines(lines: Iterable[bytes], stream: TextIO) -> None:
    lines = iter(lines)
    while some := b"".join(islice(lines, 1000)):
        stream.write(some.decode())


def _write_file(writer: Writer, result: Any, path: Path) -> None:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(complete_or_nothing(path))
        on_disk = stream.seekable()
        if path.suffix.lower() == ".gz":
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
        if on_disk and writer in (csv.write, _THREADS_AS_CSV):
            stream.write(codecs.BOM_UTF8)  # or Excel reads it in the machine's code page
        _write_bytes(writer, result, stream)


def _write_standard_output(writer: Writer, result: Any) -> None:
    sys.stdout.flush()
    if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
        _write_bytes(writer, result, sys.stdout.buffer)  # UTF-8, whatever the locale
    else:
        writer(result, sys.stdout)


def _write_bytes(writer: Writer, result: Any, stream: IO[bytes]) -> None:
    writer(result, codecs.getwriter("utf-8")(stream))  # type: ignore[arg-type]
    stream.flush()


def _check_place(path: str | os.PathLike[str], *, is_corpus: bool) -> None:
    if path == "-":
        if is_corpus:
            raise ReplyGraphError("a ConvoKit corpus is a folder; name one with -o")
        return
    if is_corpus:
        convokit.check_folder(Path(path))
    elif os.path.isdir(Path(path)):
        raise ReplyGraphError(f"{path}: cannot write: it is a folder")
    if not os.path.isdir(parent := Path(path).parent):
        raise ReplyGraphError(f"{path}: cannot write: there is no folder {parent}")


def _any_is_input(files: Iterable[Path], inputs: Iterable[Path | None]) -> bool:
    for file, path in product(files, inputs):
        with suppress(OSError):
            if os.path.samestat(os.stat(0 if path is None else path), file.stat()):
                return True
    return False


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _format_of(path: Path, formats: Formats) -> str:
    suffix = _suffix(path)
    if not suffix:
        return next(iter(formats.writers))
    if suffix not in formats.suffixes:
        raise ReplyGraphError(
            f"{path}: no output format has the suffix {suffix}; end the name in one of "
            f"{', '.join(formats.suffixes)}, or name the format with --to "
            f"({', '.join(formats.names)})"
        )
    return formats.suffixes[suffix]
