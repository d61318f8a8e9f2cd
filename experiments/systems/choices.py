"""The one problem that every system solves: which of its candidates does a text answer?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from replygraph.arrays import NEVER, Indices


@dataclass(frozen=True)
class Batch:
    """P pairs, whose two sides are indices into `texts`. `features` is (P, F), where F can be 0.

    `real` is (items, candidates), and true at the P pairs, in their order.
    """

    texts: list[str]
    responses: Tensor
    candidates: Tensor
    features: Tensor
    real: Tensor

    def spread(self, values: Tensor, padding: float = 0.0) -> Tensor:
        """From (P, ...) to (items, candidates, ...)."""
        table = values.new_full((*self.real.shape, *values.shape[1:]), padding)
        return table.index_put((self.real,), values)


@dataclass(frozen=True)
class Choices:
    """`responses` (items,) and `candidates` (items, C) are indices into `texts`.

    Candidates are oldest first, with NEVER in front. `features` is (items, C, F).
    """

    texts: Sequence[str]
    responses: Indices
    candidates: Indices
    gold: NDArray[np.bool_]
    features: NDArray[np.float16]

    def __len__(self) -> int:
        return len(self.responses)

    @property
    def real(self) -> NDArray[np.bool_]:
        return np.not_equal(self.candidates, NEVER)

    def teaching_items(self) -> Indices:
        """Those with both a right and a wrong candidate."""
        return np.flatnonzero(self.gold.any(axis=1) & (self.real & ~self.gold).any(axis=1))

    def batch(self, items: Indices, kept: NDArray[np.bool_] | None = None) -> Batch:
        """Each text is in it once. `kept` (items, C) leaves candidates out."""
        real = self.candidates[items] != NEVER if kept is None else kept
        rows, columns = np.nonzero(real)
        sides = np.stack([self.responses[items[rows]], self.candidates[items[rows], columns]])
        distinct, places = np.unique(sides, return_inverse=True)
        responses, candidates = torch.from_numpy(places)
        features = torch.from_numpy(self.features[items[rows], columns]).float()
        texts = [self.texts[index] for index in distinct]
        return Batch(texts, responses, candidates, features, torch.from_numpy(real))
