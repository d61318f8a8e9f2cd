"""A frozen encoder's vectors, kept on disk by text, so that all runs and splits share them."""

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress

import numpy as np
import torch

from replygraph.features.events import Floats
from replygraph.progress import Progress
from replygraph.training.cache import vector_folder
from replygraph.training.masked.encoder import UtteranceEncoder

_CHUNK = 2048  # texts between two writes, so an interruption loses little


def frozen_vectors(encoder: UtteranceEncoder, texts: Sequence[str], progress: Progress) -> Floats:
    """Shape (texts, width)."""
    store = _Store(encoder.checksum())
    distinct = list(dict.fromkeys(texts))
    known = store.read(distinct)
    missing = sorted((text for text in distinct if text not in known), key=len)
    if len(missing) > _CHUNK:
        progress.say(f"Encoding {len(missing):,} messages, once.")
    with progress.task("Encoding messages", len(missing)) as advance, torch.no_grad():
        for start in range(0, len(missing), _CHUNK):
            chunk = missing[start : start + _CHUNK]
            vectors = encoder.eval().encode(chunk).cpu().numpy()
            made = {text: vector.tobytes() for text, vector in zip(chunk, vectors, strict=True)}
            store.write(made)
            known.update(made)
            advance(len(chunk))
    content = bytearray().join(known[text] for text in texts)
    return np.frombuffer(content, np.float32).reshape(len(texts), encoder.width)


class _Store:
    """Holds hashes of the texts, not the texts. If it fails, training is only slower."""

    def __init__(self, name: str) -> None:
        self._file = vector_folder() / f"{name}.sqlite"

    def read(self, texts: Sequence[str]) -> dict[str, bytes]:
        with suppress(OSError, sqlite3.Error), closing(self._open()) as database:
            query = "SELECT vector FROM vectors WHERE text = ?"
            rows = ((text, database.execute(query, [_key(text)]).fetchone()) for text in texts)
            return {text: row[0] for text, row in rows if row}
        return {}

    def write(self, vectors: dict[str, bytes]) -> None:
        with suppress(OSError, sqlite3.Error), closing(self._open()) as database, database:
            rows = ((_key(text), vector) for text, vector in vectors.items())
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def _open(self) -> sqlite3.Connection:
        self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        database = sqlite3.connect(self._file, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (text BLOB PRIMARY KEY, vector BLOB)")
        return database


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]
