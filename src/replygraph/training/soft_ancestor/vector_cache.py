"""Sentence vectors kept on disk, since a frozen encoder gives the same ones to every run."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.training.cache import cached_array


class CachedEncoder:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder

    def encode(self, texts: Sequence[str]) -> Floats:
        key = [asdict(self._encoder.spec), texts]
        vectors = cached_array(key, lambda: self._encoder.encode(texts).astype(np.float16))
        return vectors.astype(np.float32)
