"""Sentence vectors kept on disk, since a frozen encoder gives the same ones to every run."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.training.cache import cached_array


class CachedEncoder(Encoder):
    def encode(
        self, texts: Sequence[str], groups: Sequence[range] | None = None, most_padding: int = 0
    ) -> Floats:
        afresh = partial(super().encode, texts, groups, most_padding)
        key = [asdict(self.spec), texts, repr(groups), most_padding]
        return cached_array(key, lambda: afresh().astype(np.float16)).astype(np.float32)
