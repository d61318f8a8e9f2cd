"""JSON Lines files, of which any slice can be read without the rest."""

from collections.abc import Iterator
from typing import NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.messages import Message, fill_in
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.context import Context
from replygraph.readers.entries import Inputs
from replygraph.readers.formats import jsonl
from replygraph.readers.json_values import parse
from replygraph.readers.recognition import recognise
from replygraph.readers.records import RecordReader
from replygraph.readers.source import Source
from replygraph.readers.stamps import OpenDate

SLICE_BYTES = 2 << 20


class Slice(NamedTuple):
    """The lines that begin from `start` and before `stop`. `channel` is the file's default."""

    file: str
    start: int
    stop: int
    channel: str

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each with its offset."""
        with open(self.file, "rb") as stream:
            stream.seek(max(self.start - 1, 0))
            offset = self.start and self.start - 1 + len(stream.readline(limits.MESSAGE))
            while offset < self.stop and (line := stream.readline(limits.MESSAGE)):
                yield offset, line
                offset += len(line)


def can_be_sliced(inputs: Inputs) -> bool:
    options = inputs.options
    return not (options.encoding or options.columns) and all(
        _is_plain_jsonl(source, Context(options)) for source in inputs.sources
    )


def _is_plain_jsonl(source: Source, context: Context) -> bool:
    try:
        if not source.file or not next(source.blocks(), b"").startswith((b"{", b"\xef\xbb\xbf{")):
            return False
        found = recognise(Content(source, context))
    except ReplyGraphError:
        return False
    return found is not None and found.read is jsonl.read


def slices(source: Source) -> Iterator[Slice]:
    assert source.file
    file, size = str(source.file.absolute()), source.file.stat().st_size
    for start in range(0, size, SLICE_BYTES):
        yield Slice(file, start, min(start + SLICE_BYTES, size), source.channel)


class LineReader:
    def __init__(self) -> None:
        self._records = RecordReader()

    def message(self, line: bytes, channel: str) -> Message | None:
        """None for a blank line. Raises ValueError also where it takes the whole file to tell."""
        text = line.decode().removeprefix("\ufeff")
        if not text or text.isspace():
            return None
        message = self._records(parse(text))
        is_open = type(message.time) is OpenDate or self._records.remembers_ids
        if is_open or len(line) >= limits.MESSAGE:
            raise ValueError("the line cannot be read by itself")
        if not message.channel:
            fill_in(message, "channel", channel)
        return message
