"""The input as runs in a scratch database, where they can be taken channel by channel."""

import hashlib
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice, pairwise
from typing import Any, NamedTuple, TypeVar

from replygraph.errors import ReplyGraphError
from replygraph.parts.runs import Body, Run, Span, Stub, checksum, stubs_in
from replygraph.readers.entries import Origin
from replygraph.storage import MEMORY, DiskStorage, Storage, as_key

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
        for (packed,) in self._database.execute("SELECT items FROM placed ORDER BY place"):
            yield from pickle.loads(packed)

    def _places(self) -> Iterator[Any]:
        """A log's messages keep their places. Those of all tables fill the rest, in turn."""
        query = "SELECT place, runs.length FROM channels CROSS JOIN runs ON channel = name WHERE"
        yield from self._database.execute(f"{query} is_table = 0 ORDER BY rank, place")
        yield from self._database.execute(f"{query} is_table = 1 ORDER BY place")
