"""Sentence vectors kept on disk, since a frozen encoder gives the same ones to every run."""

import hashlib
import io
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

import numpy as np

from replygraph.errors import ReplyGraphError
from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.files import write_file
from replygraph.training.cache import vector_folder


class CachedEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._folder = vector_folder()

    def encode(self, texts: Sequence[str]) -> Floats:
        key = hashlib.sha256(json.dumps([asdict(self._encoder.spec), texts]).encode()).hexdigest()
        file = self._folder / f"{key}.npy"
        with suppress(OSError, ValueError, EOFError):
            return np.asarray(np.load(file), np.float32)
        vectors = self._encoder.encode(texts).astype(np.float16)
        with suppress(OSError, ReplyGraphError):  # without a cache, training is only slower
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            np.save(content := io.BytesIO(), vectors)
            write_file(file, content.getvalue())
        return vectors.astype(np.float32)
