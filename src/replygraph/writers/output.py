"""The list of output formats, and the file, folder or stream that a result is written to."""

import codecs
import gzip
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import partial
from importlib import import_module
from itertools import islice, product
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TextIO

from replygraph.errors import ReplyGraphError
from replygraph.files import atomic_file
from replygraph.messages import Marked

if TYPE_CHECKING:
    from replygraph.questions.finding import RunFor

PAGE, QUESTIONS, PEOPLE, THREADS = "html", "qa", "people", "threads"
_CORPUS = "convokit"  # the one format that is a folder
_LINES_AT_ONCE = 1000


class Format(NamedTuple):
    """An output format. `writer` names a function in this package, `write(result, stream)`.

    It is imported on use: all of them together would be a tenth of the time for a short log.
    `csv_writer` takes its place in a file whose name ends in .csv.
    """

    name: str
    writer: str
    suffixes: tuple[str, ...] = ()
    csv_writer: str | None = None


class Formats:
    """The formats for one kind of result. The first is the default, except on a terminal."""

    def __init__(self, *formats: Format, on_terminal: str) -> None:
        self.by_name = {each.name: each for each in formats}
        self.names = list(self.by_name)
        self.default, self.on_terminal = self.names[0], on_terminal
        defaults_first = (self.default, on_terminal, *self.names)
        self.suffixes = {
            suffix: name for name in defaults_first for suffix in self.by_name[name].suffixes
        }


MESSAGES = Formats(
    Format("jsonl", "jsonl.write", (".jsonl", ".ndjson")),
    Format("csv", "csv.write", (".csv",)),
    Format("markdown", "markdown.write", (".md", ".markdown")),
    Format("graphml", "graphml.write", (".graphml",)),
    Format(PAGE, "page.write", (".html", ".htm")),
    Format("irc-links", "irc_links.write"),
    Format(QUESTIONS, "questions.write", csv_writer="questions.write_csv"),
    Format(PEOPLE, "questions.write_people", csv_writer="questions.write_people_csv"),
    Format(THREADS, "threads.write", csv_writer="threads.write_csv"),
    Format("chunks", "chunks.write"),
    Format("tree", "tree.write", (".txt",)),
    Format(_CORPUS, "convokit.write"),
    on_terminal="tree",
)
INSTANCES = Formats(
    Format("jsonl", "jsonl.write_objects", (".jsonl", ".ndjson")),
    Format("text", "console.write_rankings", (".txt",)),
    on_terminal="text",
)
TOPICS = Formats(
    Format("json", "jsonl.write_object", (".json",)),
    Format("text", "console.write_topics", (".txt",)),
    on_terminal="text",
)


class Output:
    """A destination and its format, checked before any work is done. `-` is standard output."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        to: str | None,
        formats: Formats = MESSAGES,
        *,
        chunk_size: int | None = None,
    ) -> None:
        if to is not None and to not in formats.names:
            raise ReplyGraphError(
                f"unknown output format '{to}'; choose from: {', '.join(formats.names)}"
            )
        _check_path(path, is_corpus=to == _CORPUS)
        self.path = None if path == "-" else Path(path)
        self.format = to or _default_format(self.path, formats)
        self._formats, self._chunk_size = formats, chunk_size
        if chunk_size is not None:
            from replygraph.writers.chunks import check_size

            if self.format != "chunks":
                raise ReplyGraphError(f"a chunk size goes with --to chunks, not {self.format}")
            check_size(chunk_size)

    def refuse_to_replace(self, inputs: Iterable[Path | None]) -> None:
        """Raise if writing would destroy an input. None is standard input, which may be a file."""
        if self.path is None or not os.path.exists(self.path):
            return
        if self.format == _CORPUS:
            if _corpus_holds_input(self.path, list(inputs)):
                raise ReplyGraphError(f"{self.path}: this holds an input; write to another folder")
        elif os.path.isfile(self.path) and _any_is_input([self.path], inputs):
            raise ReplyGraphError(f"{self.path}: this is an input; write to another file")

    @property
    def is_of_questions(self) -> bool:
        return self.format in (QUESTIONS, PEOPLE)

    def write_questions(
        self,
        messages: Iterable[Marked],
        min_confidence: float | None,
        run_for: "RunFor | None" = None,
    ) -> None:
        """For a format that `is_of_questions`. It goes through the messages once, and holds few."""
        from replygraph.questions.finding import find_questions
        from replygraph.questions.people import find_people

        find = find_questions if self.format == QUESTIONS else find_people
        self.write(find(messages, min_confidence, run_for))

    def write(self, result: Any, around: Iterable[Marked] | None = None, **for_page: Any) -> None:
        """Write a result. `for_page` is what the HTML page shows beside the messages.

        Where they are those of a period, `around` has the whole of their channels.
        """
        chosen = self._formats.by_name[self.format]
        writer = chosen.writer
        if chosen.csv_writer and self.path and _suffix(self.path) == ".csv":
            writer = chosen.csv_writer
        module, function = writer.split(".")
        write = partial(getattr(import_module(f"replygraph.writers.{module}"), function), result)
        if self.format == PAGE:
            write = partial(write, **for_page)
        if self.format in (THREADS, PAGE) and around:
            write = partial(write, around=around)
        if self._chunk_size is not None:
            write = partial(write, size=self._chunk_size)
        if self.format == _CORPUS:
            write(self.path)
        else:
            self._write_text(write, is_csv=writer in ("csv.write", chosen.csv_writer))

    def write_lines(self, lines: Iterable[bytes]) -> None:
        """Write JSON Lines that are encoded already."""
        remaining = iter(lines)

        def copy(stream: TextIO) -> None:
            while batch := b"".join(islice(remaining, _LINES_AT_ONCE)):
                stream.write(batch.decode())

        self._write_text(copy)

    def _write_text(self, write: Callable[[TextIO], None], *, is_csv: bool = False) -> None:
        if self.path is None:
            sys.stdout.flush()
            if hasattr(sys.stdout, "buffer") and not sys.stdout.isatty():
                _write_utf8(write, sys.stdout.buffer)  # whatever the locale
            else:
                write(sys.stdout)
            return
        with ExitStack() as stack:
            stream: Any = stack.enter_context(atomic_file(self.path))
            on_disk = stream.seekable()
            if self.path.suffix.lower() == ".gz":
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, stream, mtime=0))
            if on_disk and is_csv:
                stream.write(codecs.BOM_UTF8)  # or Excel reads it in the machine's code page
            _write_utf8(write, stream)


def _write_utf8(write: Callable[[TextIO], None], stream: IO[bytes]) -> None:
    write(codecs.getwriter("utf-8")(stream))  # type: ignore[arg-type]
    stream.flush()


def _check_path(path: str | os.PathLike[str], *, is_corpus: bool) -> None:
    if path == "-":
        if is_corpus:
            raise ReplyGraphError("a ConvoKit corpus is a folder; name one with -o")
        return
    if is_corpus:
        from replygraph.writers.convokit import check_folder

        check_folder(Path(path))
    elif os.path.isdir(Path(path)):
        raise ReplyGraphError(f"{path}: cannot write: it is a folder")
    parent = Path(path).parent
    if not os.path.isdir(parent):
        raise ReplyGraphError(f"{path}: cannot write: there is no folder {parent}")


def _default_format(path: Path | None, formats: Formats) -> str:
    if path is None:
        return formats.on_terminal if sys.stdout.isatty() else formats.default
    suffix = _suffix(path)
    if not suffix:
        return formats.default
    if suffix not in formats.suffixes:
        raise ReplyGraphError(
            f"{path}: no output format has the suffix {suffix}; end the name in one of "
            f"{', '.join(formats.suffixes)}, or name the format with --to "
            f"({', '.join(formats.names)})"
        )
    return formats.suffixes[suffix]


def _suffix(path: Path) -> str:
    """In lower case, and the one before `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _corpus_holds_input(folder: Path, inputs: list[Path | None]) -> bool:
    from replygraph.writers.convokit import FILES

    resolved = os.path.realpath(folder)
    if any(path and Path(os.path.realpath(path)).is_relative_to(resolved) for path in inputs):
        return True
    return _any_is_input([folder / name for name in FILES], inputs)


def _any_is_input(files: Iterable[Path], inputs: Iterable[Path | None]) -> bool:
    """Also under another name, through a symbolic or a hard link."""
    for file, path in product(files, inputs):
        with suppress(OSError):
            if os.path.samestat(os.stat(0 if path is None else path), file.stat()):
                return True
    return False
