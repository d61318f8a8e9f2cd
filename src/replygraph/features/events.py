"""Asking, for whole arrays at once, when something last happened and when it next will."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
Feature = tuple[str, NDArray[Any]]  # its name, and its values

NEVER = -1
_STRIDE = 1 << 24  # more than any position; key and position share one sortable integer
_LIMITS = np.array([-1 << 62, 1 << 62])


class Events:
    """Things that happen at positions, each under a key, such as "author 3 spoke at 17"."""

    def __init__(self, keys: Indices, positions: Indices) -> None:
        self._codes = np.concatenate([keys * _STRIDE + positions, _LIMITS])
        self._codes.sort()

    def before(self, keys: Indices, positions: Indices, nth: int | Indices = 1) -> Indices:
        """The nth latest position under each key that is less than the given one, or NEVER."""
        return self._position(self._rank(keys, positions) - nth, keys)

    def after(self, keys: Indices, positions: Indices) -> Indices:
        """The earliest position under each key that is greater than the given one, or NEVER."""
        return self._position(self._rank(keys, positions + 1), keys)

    def count(self, keys: Indices, start: Indices, stop: Indices) -> Indices:
        """How many events lie from start up to, but not at, stop."""
        counts: Indices = self._rank(keys, stop) - self._rank(keys, np.maximum(start, 0))
        return np.maximum(counts, 0)

    def _rank(self, keys: Indices, positions: Indices) -> Indices:
        return self._codes.searchsorted(keys * _STRIDE + positions)

    def _position(self, ranks: Indices, keys: Indices) -> Indices:
        position = self._codes.take(ranks, mode="clip") - keys * _STRIDE
        return np.where((position >= 0) & (position < _STRIDE), position, NEVER)


def nearness(found: Indices, positions: Indices, horizon: int) -> Floats:
    """1 for a neighbour, falling with the log of the distance to 0 past the horizon or at NEVER."""
    distance = np.where(found == NEVER, horizon + 1, np.abs(found - positions))
    return _nearness_by_distance(horizon).take(distance, mode="clip")


@cache
def _nearness_by_distance(horizon: int) -> Floats:
    near = 1 - np.log(np.arange(1, horizon + 1)) / np.log(horizon + 1)
    return np.array([1, *near, 0], np.float32)
