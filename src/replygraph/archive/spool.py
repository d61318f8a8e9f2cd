"""The input in a scratch database, from which it can be taken channel by channel."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import chain, groupby, islice, pairwise
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple, TypeVar

from replygraph.archive.workers import WorkerPool
from replygraph.errors import ReplyGraphError
from replygraph.linking.storage import MEMORY, DiskStorage, Storage, as_key
from replygraph.messages import (
    Alternative,
    Message,
    Review,
    fill_in,
    has_inferred_link,
    packed,
    unpacked,
)
from replygraph.readers import limits
from replygraph.readers.columns import RecordReader
from replygraph.readers.content import Content
from replygraph.readers.dates import OpenDate
from replygraph.readers.formats import tables
from replygraph.readers.inputs import Entry, Inputs, Origin
from replygraph.readers.options import Context, Layout
from replygraph.readers.recognition import recognise
from replygraph.readers.sources import Source
from replygraph.readers.values import parse

SLICE_BYTES = 2 << 20


RUN_LENGTH = 256


HELD_MESSAGES = 50_000  # what is known of a longer channel goes to disk
_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = FILE;
    PRAGMA cache_size = -16000;
    CREATE TABLE runs (place INTEGER PRIMARY KEY, channel, length, origin, offset, outline, body);
    CREATE INDEX by_channel ON runs (channel, place, length);
    CREATE TABLE channels (is_table, rank, name, length, PRIMARY KEY (is_table, rank));
    CREATE TABLE placed (place INTEGER PRIMARY KEY, items);
    BEGIN;
"""

Item = TypeVar("Item")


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
    return found is not None and found.read is tables.read_jsonl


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


class Stub(NamedTuple):
    """What the order and the links of a channel depend on."""

    id: str | None
    kind: str
    time: str | float | None
    reply_to: tuple[str, ...] | None
    thread: str | None
    confidence: float | None
    inferred: tuple[str, ...] | None
    alternatives: tuple[Alternative, ...] | None
    reviewed: Review | None


_STUB = attrgetter(*Stub._fields)


class Span(NamedTuple):
    """Whole lines of a JSON Lines file. `channel` is the file's default."""

    file: str
    start: int
    stop: int
    channel: str
    checksum: bytes


Body = bytes | Span


class Run(NamedTuple):
    """`outline` holds the stubs, and each message's line or record counted from some start."""

    channel: str
    length: int
    outline: bytes
    body: Body
    has_guesses: bool

    @classmethod
    def of(cls, messages: Sequence[Message], numbers: Sequence[int], span: Span | None) -> "Run":
        outline = pickle.dumps((list(map(_STUB, messages)), numbers))
        body = span or pickle.dumps(list(map(packed, messages)))
        has_guesses = any(map(has_inferred_link, messages))
        return cls(str(messages[0].channel), len(messages), outline, body, has_guesses)


def stubs_in(outline: bytes) -> Iterator[Stub]:
    return map(Stub._make, pickle.loads(outline)[0])


def numbers_in(outline: bytes) -> Sequence[int]:
    numbers: Sequence[int] = pickle.loads(outline)[1]
    return numbers


def checksum(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


class Unpacker(ExitStack):
    """Reads the messages of bodies, and keeps the latest file open meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self._lines = LineReader()
        self._file: BinaryIO | None = None

    def messages(self, bodies: Iterable[Body], first: int | None = None) -> list[Message]:
        """`first` is their position in the channel, for those that have no id."""
        messages = [message for body in bodies for message in self._of(body)]
        if first is not None and messages and messages[0].id is None:
            for position, message in enumerate(messages, first):
                fill_in(message, "id", str(position))
        return messages

    def _of(self, body: Body) -> Iterable[Message]:
        if isinstance(body, bytes):
            return map(unpacked, pickle.loads(body))
        try:
            if self._file is None or self._file.name != body.file:
                self.close()
                self._file = self.enter_context(open(body.file, "rb"))  # noqa: SIM115
            self._file.seek(body.start)
            content = self._file.read(body.stop - body.start)
        except OSError as error:
            raise ReplyGraphError(f"{body.file}: {error.strerror or error}") from None
        if checksum(content) != body.checksum:
            raise ReplyGraphError(f"{body.file}: it changed while it was being linked")
        return filter(
            None, (self._lines.message(line, body.channel) for line in content.split(b"\n"))
        )


class Channel(NamedTuple):
    name: bytes
    length: int


class Stored(NamedTuple):
    """A run. `place` counts the input's messages, and `offset` adds to its outline's numbers."""

    place: int
    length: int
    origin: int
    offset: int
    outline: bytes
    packed_body: bytes

    @property
    def body(self) -> Body:
        body = pickle.loads(self.packed_body)
        return body if isinstance(body, bytes) else Span(*body)


@contextmanager
def new_spool() -> Iterator["Spool"]:
    """SQLite removes a database with no name, however the process ends."""
    try:
        with closing(sqlite3.connect("", isolation_level=None)) as database:
            database.executescript(_TABLES)
            yield Spool(database)
    except sqlite3.OperationalError as error:
        raise ReplyGraphError(
            f"cannot write a temporary file: {error}; TMPDIR names another folder for it"
        ) from None


class Spool:
    """Add all runs, then list each channel. They come back as logs first, and tables by name."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.disk = database, DiskStorage(database)
        self.clear()

    def clear(self) -> None:
        self._database.execute("DELETE FROM runs")
        self.origins: list[Origin] = []
        self.digest = hashlib.sha256()
        self.has_guesses = False
        self._next_place = 0

    def add(self, run: Run, origin: Origin, offset: int = 0) -> None:
        if not self.origins or self.origins[-1] is not origin:
            self.origins.append(origin)
        content = checksum(run.body) if isinstance(run.body, bytes) else run.body.checksum
        self.digest.update(content + as_key(f"{origin.layout} {run.channel}\n"))
        self._insert(self._next_place, run, len(self.origins) - 1, offset)
        self._next_place += run.length
        self.has_guesses |= run.has_guesses

    def replace(self, channel: Channel, runs: Iterable[tuple[int, Run]], origin: int) -> None:
        """Other runs, each at its place, for all those of a channel."""
        self._database.execute("DELETE FROM runs WHERE channel = ?", [channel.name])
        for place, run in runs:
            self._insert(place, run, origin, 0)

    def _insert(self, place: int, run: Run, origin: int, offset: int) -> None:
        body = pickle.dumps(run.body if isinstance(run.body, bytes) else tuple(run.body))
        row = place, as_key(run.channel), run.length, origin, offset, run.outline, body
        self._database.execute("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def found_channels(self) -> Iterator[tuple[Channel, int]]:
        """Each with its first place, in the order of those."""
        self._database.execute(
            "CREATE TABLE found AS SELECT channel, sum(length) AS length, min(place) AS place "
            "FROM runs GROUP BY channel ORDER BY 3"
        )
        for name, length, place in self._database.execute("SELECT * FROM found"):
            yield Channel(name, length), place

    def list_channel(self, channel: Channel, place: int, *, is_log: bool) -> None:
        row = not is_log, place if is_log else channel.name, *channel
        self._database.execute("INSERT INTO channels VALUES (?, ?, ?, ?)", row)

    def channels(self, *, only_tables: bool = False) -> Iterator[Channel]:
        query = "SELECT name, length FROM channels WHERE is_table >= ? ORDER BY is_table, rank"
        return map(Channel._make, self._database.execute(query, [only_tables]))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT total(length) FROM channels").fetchone()[0])

    def runs(self, channel: Channel) -> Iterator[Stored]:
        query = "SELECT place, length, origin, offset, outline, body FROM runs WHERE channel = ?"
        return map(Stored._make, self._database.execute(f"{query} ORDER BY place", [channel.name]))

    def stubs(self, channel: Channel) -> Iterator[Stub]:
        return chain.from_iterable(stubs_in(run.outline) for run in self.runs(channel))

    def storage_for(self, channel: Channel) -> Storage:
        return self.disk if channel.length > HELD_MESSAGES else MEMORY

    def in_output_order(self, items: Iterable[Item]) -> Iterator[Item]:
        """One item for each message, from channel by channel to the order of `assemble`."""
        items = iter(items)
        if all(one[0] < other[0] for one, other in pairwise(self._places())):
            yield from items
            return
        rows = ((place, pickle.dumps(list(islice(items, n)))) for place, n in self._places())
        for row in rows:
            self._database.execute("INSERT INTO placed VALUES (?, ?)", row)
        for (pickled,) in self._database.execute("SELECT items FROM placed ORDER BY place"):
            yield from pickle.loads(pickled)

    def _places(self) -> Iterator[Any]:
        """A log's messages keep their places. Those of all tables fill the rest, in turn."""
        query = "SELECT place, runs.length FROM channels CROSS JOIN runs ON channel = name WHERE"
        yield from self._database.execute(f"{query} is_table = 0 ORDER BY rank, place")
        yield from self._database.execute(f"{query} is_table = 1 ORDER BY place")


class _Line(NamedTuple):
    number: int
    offset: int
    content: bytes
    message: Message


def spool_entries(spool: Spool, entries: Iterable[Entry]) -> None:
    for (origin, _), group in groupby(entries, lambda each: (each.origin, each.message.channel)):
        while some := list(islice(group, RUN_LENGTH)):
            messages, numbers = [each.message for each in some], [each.number for each in some]
            spool.add(Run.of(messages, numbers, None), origin)


def spool_slices(spool: Spool, inputs: Inputs, workers: WorkerPool) -> bool:
    """False, with the spool empty, where the input has to be read from its start to its end.

    That is also so where it has a fault, which the usual reader then names.
    """
    files = [source.file for source in inputs.sources if source.file]
    if not (files and can_be_sliced(inputs) and workers.can_read(files)):
        return False
    origins = [Origin(source, Layout.LOG, "line") for source in inputs.sources]
    pieces = (
        (origin, each)
        for origin, source in zip(origins, inputs.sources, strict=True)
        for each in slices(source)
    )
    lines = 0
    for (origin, piece), found in workers.run_for(pieces, lambda at: partial(survey_slice, at[1])):
        if found is None:
            spool.clear()
            return False
        lines = lines if piece.start else 0
        for run in found[0]:
            spool.add(run, origin, lines)
        lines += found[1]
    return True


def survey_slice(piece: Slice) -> tuple[list[Run], int] | None:
    """Its runs, and how many lines it has."""
    reader, lines, number = LineReader(), [], 0
    try:
        for number, (offset, content) in enumerate(piece.lines(), start=1):
            if message := reader.message(content, piece.channel):
                lines.append(_Line(number, offset, content, message))
    except (ValueError, OSError):
        return None
    return list(_runs(lines, piece)), number


def _runs(lines: list[_Line], piece: Slice) -> Iterator[Run]:
    # A blank line ends a run too, so that a run's bytes are its messages' lines and no others.
    keyed = groupby(enumerate(lines), lambda at: (at[1].message.channel, at[1].number - at[0]))
    for _, group in keyed:
        while some := [line for _, line in islice(group, RUN_LENGTH)]:
            content, start = b"".join([line.content for line in some]), some[0].offset
            span = Span(piece.file, start, start + len(content), piece.channel, checksum(content))
            yield Run.of([line.message for line in some], [line.number for line in some], span)
