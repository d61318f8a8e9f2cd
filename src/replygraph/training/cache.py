"""The cache of embeddings on disk, which spares a later training run the encoding.

It holds hashes of the texts, not the texts. If it fails, training is only slower.
"""

import hashlib
import io
import json
import os
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from replygraph.arrays import Floats
from replygraph.encoders import Encoder
from replygraph.progress import Progress

_TEXTS_BETWEEN_WRITES = 2048  # so that an interruption loses little
_LOCK_SECONDS = 60  # how long to wait for another run that is writing


def cached_embeddings(
    name: str,
    texts: Sequence[str],
    encode: Callable[[list[str]], Floats],
    width: int,
    progress: Progress,
) -> Floats:
    """Shape (texts, width). Only the texts that the cache lacks are encoded.

    This is for an encoder whose output does not depend on the batch. `name` is a checksum of all
    that it does depend on.
    """
    store = _Store(name)
    distinct = list(dict.fromkeys(texts))
    known = store.read(distinct)
    missing = sorted((text for text in distinct if text not in known), key=len)
    if len(missing) > _TEXTS_BETWEEN_WRITES:
        progress.say(f"Encoding {len(missing):,} messages, once.")
    with progress.task("Encoding messages", len(missing)) as advance:
        for start in range(0, len(missing), _TEXTS_BETWEEN_WRITES):
            chunk = missing[start : start + _TEXTS_BETWEEN_WRITES]
            made = {text: row.tobytes() for text, row in zip(chunk, encode(chunk), strict=True)}
            store.write(made)
            known.update(made)
            advance(len(chunk))
    content = bytearray().join(known[text] for text in texts)
    return np.frombuffer(content, np.float32).reshape(len(texts), width)


def cached_array(key: object, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """The array that `compute` gives. `key` is JSON that holds all that it depends on."""
    store, text = _Store("arrays"), json.dumps(key)
    if found := store.read([text]):
        return np.asarray(np.load(io.BytesIO(found[text])))
    array = compute()
    content = io.BytesIO()
    np.save(content, array)
    store.write({text: content.getvalue()})
    return array


class CachedEncoder(Encoder):
    """An encoder from Hugging Face whose embeddings are cached, and so rounded to 16 bits.

    Each call is cached whole, since an int8 encoder's output depends on the rest of its batch.
    """

    def encode(
        self,
        texts: Sequence[str],
        groups: Sequence[range] | None = None,
        most_padding: int | None = 0,
    ) -> Floats:
        afresh = partial(super().encode, texts, groups, most_padding)
        key = [repr(self.spec), texts, repr(groups), most_padding]
        return cached_array(key, lambda: afresh().astype(np.float16)).astype(np.float32)


class _Store:
    """An SQLite file of bytes, each under the hash of a text.

    A write does not wait for the disk, which would take longer than a short channel takes to
    encode. So each row has a checksum, and one that a power cut has spoiled counts as missing.
    """

    def __init__(self, name: str) -> None:
        # platformdirs heeds this variable only on some systems, and we document it for all.
        if root := os.environ.get("XDG_CACHE_HOME"):
            folder = Path(root, "replygraph")
        else:
            folder = platformdirs.user_cache_path("replygraph", appauthor=False)
        self._file = folder / "vectors" / f"{name}.sqlite"

    def read(self, texts: Iterable[str]) -> dict[str, bytes]:
        """Those that it has."""
        with suppress(OSError, TypeError, sqlite3.Error), self._open() as database:
            query = "SELECT content, crc FROM entries WHERE key = ?"
            rows = ((text, database.execute(query, [_hash(text)]).fetchone()) for text in texts)
            return {text: row[0] for text, row in rows if row and zlib.crc32(row[0]) == row[1]}
        return {}

    def write(self, contents: Mapping[str, bytes]) -> None:
        # SQLite refuses more than a gigabyte in one row, and Python more than two.
        with suppress(OSError, OverflowError, sqlite3.Error), self._open() as database:
            rows = ((_hash(text), each, zlib.crc32(each)) for text, each in contents.items())
            database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """One transaction. A damaged file is deleted, so that the next one starts anew."""
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._file, timeout=_LOCK_SECONDS)) as database, database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute(
                    "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, content, crc)"
                )
                yield database
        except sqlite3.DatabaseError as error:
            if type(error) is sqlite3.DatabaseError:  # its subclasses have other causes
                self._file.unlink()
            raise


def _hash(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]
