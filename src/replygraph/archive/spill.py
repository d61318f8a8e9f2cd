"""Lists and dicts that spill to SQLite, for a channel that is too long to hold in memory.

Linking reads them item by item, so each holds what was used last. A query for each item would
more than double the time that a long channel takes outside the model.
"""

import pickle
import sqlite3
import weakref
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import Any, cast

from replygraph.linking.known import Storage

_CHUNK, _CHUNKS_HELD = 1024, 12
_KEYS_HELD = 100_000
_FILTER_BITS = 1 << 27


class DiskStorage(Storage):
    """The database is scratch space that this process alone writes and reads."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._numbers = database, count()
        self._unused: list[str] = []

    def new_list(self, items: Iterable[Any] = (), *, chunk: int | None = None) -> list[Any]:
        made = _DiskList(self._table(), chunk or _CHUNK)
        made.fill(items)
        return cast(list[Any], made)

    def new_dict(self) -> dict[str, Any]:
        return cast(dict[str, Any], _DiskDict(self._table()))

    def _table(self) -> "_Table":
        # SQLite drops no table while another is being read, so they are emptied and used again.
        name = self._unused.pop() if self._unused else f"spilled{next(self._numbers)}"
        self._database.execute(f"CREATE TABLE IF NOT EXISTS {name} (key PRIMARY KEY, value)")
        self._database.execute(f"DELETE FROM {name}")
        table = _Table(self._database, name)
        weakref.finalize(table, self._unused.append, name)
        return table


class _Table:
    def __init__(self, database: sqlite3.Connection, name: str) -> None:
        self._database, self._name = database, name

    def put(self, items: Iterable[tuple[int | bytes, Any]]) -> None:
        rows = ((key, value if type(value) is int else pickle.dumps(value)) for key, value in items)
        self._database.executemany(f"INSERT OR REPLACE INTO {self._name} VALUES (?, ?)", rows)

    def get(self, key: int | bytes, default: Any = None) -> Any:
        query = f"SELECT value FROM {self._name} WHERE key = ?"
        for (value,) in self._database.execute(query, [key]):
            return value if type(value) is int else pickle.loads(value)
        return default


class _DiskList:
    def __init__(self, table: _Table, size: int) -> None:
        self._table, self._size, self._length = table, size, 0
        self._held: OrderedDict[int, list[Any]] = OrderedDict()
        self._changed: set[int] = set()
        self._latest: list[Any] = []
        self._latest_number = -1

    def __len__(self) -> int:
        return self._length

    def fill(self, items: Iterable[Any]) -> None:
        """For an empty list."""
        remaining = iter(items)
        while some := list(islice(remaining, self._size)):
            self._store(self._length // self._size, some)
            self._length += len(some)

    def append(self, item: Any) -> None:
        number = self._length // self._size
        (self._latest if number == self._latest_number else self._chunk(number)).append(item)
        self._changed.add(number)
        self._length += 1

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            start, stop, _ = index.indices(self._length)
            first = start // self._size
            items = list(
                chain.from_iterable(map(self._chunk, range(first, -(-stop // self._size))))
            )
            return items[start - first * self._size : stop - first * self._size]
        number, place = divmod(index, self._size)
        return (self._latest if number == self._latest_number else self._chunk(number))[place]

    def __setitem__(self, index: int, item: Any) -> None:
        self._chunk(index // self._size)[index % self._size] = item
        self._changed.add(index // self._size)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(map(self._chunk, range(-(-self._length // self._size))))

    def _chunk(self, number: int) -> list[Any]:
        if number not in self._held:
            if len(self._held) == _CHUNKS_HELD:
                oldest, items = self._held.popitem(last=False)
                if oldest in self._changed:
                    self._changed.remove(oldest)
                    self._store(oldest, items)
            kind, items = self._table.get(number, (None, []))
            self._held[number] = list(map(tuple.__new__, repeat(kind), items)) if kind else items
        self._held.move_to_end(number)
        self._latest, self._latest_number = self._held[number], number
        return self._latest

    def _store(self, number: int, items: list[Any]) -> None:
        # Named tuples are many times slower to pickle than plain ones.
        kind = type(items[0])
        is_named = hasattr(kind, "_fields") and set(map(type, items)) == {kind}
        self._table.put([(number, (kind, list(map(tuple, items))) if is_named else (None, items))])


class _DiskDict:
    """No value is None. A bit for each hash of a key on disk spares most misses the look there."""

    def __init__(self, table: _Table) -> None:
        self._table = table
        self._held: dict[str, Any] = {}
        self._on_disk = bytearray()

    def __bool__(self) -> bool:
        return bool(self._held or self._on_disk)

    def __contains__(self, key: str) -> bool:
        return self.get(key) is not None

    def get(self, key: str, default: Any = None) -> Any:
        if key in self._held or not self._on_disk:
            return self._held.get(key, default)
        bit = hash(key) % _FILTER_BITS
        may_be_there = self._on_disk[bit >> 3] >> (bit & 7) & 1
        return self._table.get(as_key(key), default) if may_be_there else default

    def __setitem__(self, key: str, value: Any) -> None:
        self._held[key] = value
        if len(self._held) >= _KEYS_HELD:
            self._on_disk = self._on_disk or bytearray(_FILTER_BITS // 8)
            for bit in (hash(each) % _FILTER_BITS for each in self._held):
                self._on_disk[bit >> 3] |= 1 << (bit & 7)
            self._table.put((as_key(each), self._held[each]) for each in sorted(self._held))
            self._held.clear()


def as_key(text: str) -> bytes:
    """For SQLite, which takes no text with half of an emoji. Keys sort as their texts do."""
    return text.encode(errors="surrogatepass")
