"""The spool: the input in a scratch database, from which it can be taken channel by channel.

It is stored in segments, each a few consecutive messages of one channel. Those of a plain JSON
Lines file stay where they lie, and the spool only notes their place.
"""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, islice, pairwise
from operator import attrgetter
from typing import Any, BinaryIO, NamedTuple, TypeVar

from replygraph.archive.spill import DiskStorage, as_key
from replygraph.errors import ReplyGraphError
from replygraph.linking.known import MEMORY, Storage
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
from replygraph.readers.dates import OpenDate
from replygraph.readers.inputs import Origin
from replygraph.readers.values import parse

HELD_MESSAGES = 50_000  # what is known of a longer channel goes to disk
_TABLES = """
    PRAGMA journal_mode = OFF;
    PRAGMA temp_store = FILE;
    PRAGMA cache_size = -16000;
    CREATE TABLE segments (place INTEGER PRIMARY KEY, channel, length, origin, offset, stubs, body);
    CREATE INDEX by_channel ON segments (channel, place, length);
    CREATE TABLE channels (is_table, rank, name, length, PRIMARY KEY (is_table, rank));
    CREATE TABLE placed (place INTEGER PRIMARY KEY, items);
    BEGIN;
"""

Item = TypeVar("Item")


class Stub(NamedTuple):
    """The fields of a message that a channel's order and known links depend on."""

    id: str | None
    kind: str
    time: str | float | None
    reply_to: tuple[str, ...] | None
    thread: str | None
    confidence: float | None
    inferred: tuple[str, ...] | None
    alternatives: tuple[Alternative, ...] | None
    reviewed: Review | None


_STUB_FIELDS = attrgetter(*Stub._fields)


class FileSpan(NamedTuple):
    """Whole lines of a JSON Lines file. `channel` is the file's default."""

    file: str
    start: int
    stop: int
    channel: str
    checksum: bytes


Body = bytes | FileSpan  # a segment's messages: pickled, or where they lie


class Segment(NamedTuple):
    """On its way into the spool. `packed_stubs` also has each message's line or record number."""

    channel: str
    length: int
    packed_stubs: bytes
    body: Body
    has_guesses: bool

    @classmethod
    def of(
        cls, messages: Sequence[Message], numbers: Sequence[int], span: FileSpan | None = None
    ) -> "Segment":
        stubs = pickle.dumps((list(map(_STUB_FIELDS, messages)), numbers))
        body = span or pickle.dumps(list(map(packed, messages)))
        has_guesses = any(map(has_inferred_link, messages))
        return cls(str(messages[0].channel), len(messages), stubs, body, has_guesses)


class StoredSegment(NamedTuple):
    """`place` counts the input's messages, and `origin` is an index into the spool's origins."""

    place: int
    length: int
    origin: int
    offset: int
    packed_stubs: bytes
    packed_body: bytes

    @property
    def stubs(self) -> Iterator[Stub]:
        return map(Stub._make, pickle.loads(self.packed_stubs)[0])

    @property
    def numbers(self) -> list[int]:
        """Each message's line or record in its file."""
        return [self.offset + number for number in pickle.loads(self.packed_stubs)[1]]

    @property
    def body(self) -> Body:
        body = pickle.loads(self.packed_body)
        return body if isinstance(body, bytes) else FileSpan(*body)


class StoredChannel(NamedTuple):
    key: bytes
    length: int

    @property
    def name(self) -> str:
        return self.key.decode(errors="surrogatepass")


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
    """Add all segments, and then list each channel. They come back logs first, tables by name.

    `digest` changes with any message, and `disk` is a storage in the same database.
    """

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.disk = database, DiskStorage(database)
        self.clear()

    def clear(self) -> None:
        self._database.execute("DELETE FROM segments")
        self.origins: list[Origin] = []
        self.digest = hashlib.sha256()
        self.has_guesses = False
        self._next_place = 0

    def add(self, segment: Segment, origin: Origin, offset: int = 0) -> None:
        """`offset` is added to the segment's line numbers."""
        if not self.origins or self.origins[-1] is not origin:
            self.origins.append(origin)
        body = segment.body
        content = checksum(body) if isinstance(body, bytes) else body.checksum
        self.digest.update(content + as_key(f"{origin.layout} {segment.channel}\n"))
        self._insert(self._next_place, segment, len(self.origins) - 1, offset)
        self._next_place += segment.length
        self.has_guesses |= segment.has_guesses

    def replace(
        self, channel: StoredChannel, segments: Iterable[tuple[int, Segment]], origin: int
    ) -> None:
        """Other segments, each at its place, for all those of a channel."""
        self._database.execute("DELETE FROM segments WHERE channel = ?", [channel.key])
        for place, segment in segments:
            self._insert(place, segment, origin, 0)

    def found_channels(self) -> Iterator[tuple[StoredChannel, int]]:
        """Each with its first place, in the order of those."""
        self._database.execute(
            "CREATE TABLE found AS SELECT channel, sum(length) AS length, min(place) AS place "
            "FROM segments GROUP BY channel ORDER BY 3"
        )
        for key, length, place in self._database.execute("SELECT * FROM found"):
            yield StoredChannel(key, length), place

    def list_channel(self, channel: StoredChannel, place: int, *, is_log: bool) -> None:
        rank = place if is_log else channel.key
        row = not is_log, rank, channel.key, channel.length
        self._database.execute("INSERT INTO channels VALUES (?, ?, ?, ?)", row)

    def channels(self, *, only_tables: bool = False) -> Iterator[StoredChannel]:
        query = "SELECT name, length FROM channels WHERE is_table >= ? ORDER BY is_table, rank"
        return map(StoredChannel._make, self._database.execute(query, [only_tables]))

    def __len__(self) -> int:
        return int(self._database.execute("SELECT total(length) FROM channels").fetchone()[0])

    def segments(self, channel: StoredChannel) -> Iterator[StoredSegment]:
        query = (
            "SELECT place, length, origin, offset, stubs, body FROM segments "
            "WHERE channel = ? ORDER BY place"
        )
        return map(StoredSegment._make, self._database.execute(query, [channel.key]))

    def stubs(self, channel: StoredChannel) -> Iterator[Stub]:
        return chain.from_iterable(segment.stubs for segment in self.segments(channel))

    def storage_for(self, channel: StoredChannel) -> Storage:
        return self.disk if channel.length > HELD_MESSAGES else MEMORY

    def in_output_order(self, items: Iterable[Item]) -> Iterator[Item]:
        """One item for each message, from channel by channel to the order of `assemble`."""
        items = iter(items)
        if all(one[0] < other[0] for one, other in pairwise(self._places())):
            yield from items
            return
        for place, length in self._places():
            row = place, pickle.dumps(list(islice(items, length)))
            self._database.execute("INSERT INTO placed VALUES (?, ?)", row)
        for (pickled,) in self._database.execute("SELECT items FROM placed ORDER BY place"):
            yield from pickle.loads(pickled)

    def _insert(self, place: int, segment: Segment, origin: int, offset: int) -> None:
        channel, length, stubs, body, _ = segment
        packed_body = pickle.dumps(body if isinstance(body, bytes) else tuple(body))
        row = place, as_key(channel), length, origin, offset, stubs, packed_body
        self._database.execute("INSERT INTO segments VALUES (?, ?, ?, ?, ?, ?, ?)", row)

    def _places(self) -> Iterator[Any]:
        """A log's messages keep their places. Those of all tables fill the rest, in turn."""
        query = "SELECT place, segments.length FROM channels CROSS JOIN segments ON channel = name"
        yield from self._database.execute(f"{query} WHERE is_table = 0 ORDER BY rank, place")
        yield from self._database.execute(f"{query} WHERE is_table = 1 ORDER BY place")


class SegmentReader(ExitStack):
    """Reads the messages of segments, in any process. It keeps the latest file open meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self._records = RecordReader()
        self._file: BinaryIO | None = None

    def messages(self, bodies: Iterable[Body], first: int | None = None) -> list[Message]:
        """`first` is their position in the channel, for those that have no id."""
        messages = [message for body in bodies for message in self._read(body)]
        if first is not None and messages and messages[0].id is None:
            for position, message in enumerate(messages, first):
                fill_in(message, "id", str(position))
        return messages

    def line(self, line: bytes, channel: str) -> Message | None:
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

    def _read(self, body: Body) -> Iterable[Message]:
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
        return filter(None, (self.line(line, body.channel) for line in content.split(b"\n")))


def checksum(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()
