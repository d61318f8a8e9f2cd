"""Sentence vectors kept on disk, since a frozen encoder gives the same ones to every run."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.training.cache import cached_array


class CachedEncoder(Encoder):
    def encode(self, texts: Sequence[str]) -> Floats:
        afresh = super().encode
        vectors = cached_array([asdict(self.spec), texts], lambda: afresh(texts).astype(np.float16))
        return vectors.astype(np.float32)
