"""Array types, and asking of whole arrays when something last happened and when it next will."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.int64]
Floats = NDArray[np.float32]
Feature = tuple[str, NDArray[Any]]  # its name, and its values

NEVER = -1  # in the place of a position or a number, where there is none
_STRIDE = 1 << 24  # far more than any position; key and position share one sortable integer
_LIMITS = np.array([-1 << 62, 1 << 62])  # around all events, so that a search always finds one


class Sample(NamedTuple):
    """For each message, the rows from `start` up to `stop` show what is usual in its channel."""

    start: Indices
    stop: Indices

    @property
    def is_whole(self) -> bool:
        """Whether that is all rows for every message, as in a stream or in one short channel."""
        return len(self.stop) > 0 and self.start[-1] == 0 and self.stop[0] == len(self.stop)


class Events:
    """Things that happen at positions, each under a key, such as "author 3 spoke at 17"."""

    def __init__(self, keys: Indices, positions: Indices) -> None:
        self._codes = np.concatenate([keys * _STRIDE + positions, _LIMITS])
        self._codes.sort()

    def before(self, keys: Indices, positions: Indices, nth: int | Indices = 1) -> Indices:
        """The nth latest position under each key that is less than the given one, or NEVER."""
        base = keys * _STRIDE
        return self._position(self._codes.searchsorted(base + positions) - nth, base)

    def after(self, keys: Indices, positions: Indices) -> Indices:
        """The earliest position under each key that is greater than the given one, or NEVER."""
        base = keys * _STRIDE
        return self._position(self._codes.searchsorted(base + positions, "right"), base)

    def count(self, keys: Indices, start: Indices, stop: Indices) -> Indices:
        """How many events lie from start, which may be negative, up to but not at stop."""
        base, rank = keys * _STRIDE, self._codes.searchsorted
        counts: Indices = rank(base + stop) - rank(base + start)
        return np.maximum(counts, 0)

    def sums(self, values: NDArray[Any], keys: Indices, start: Indices, stop: Indices) -> Indices:
        """As `count`, where an event adds the values, of shape (kinds, positions), at its place."""
        base, rank = keys * _STRIDE, self._codes.searchsorted
        # The two limits read the values at 0, but no range holds them.
        totals = values[:, self._codes % _STRIDE].cumsum(axis=1)
        return np.asarray(totals[:, rank(base + stop) - 1] - totals[:, rank(base + start) - 1])

    def _position(self, ranks: Indices, base: Indices) -> Indices:
        position = self._codes.take(ranks, mode="clip") - base
        is_of_key = position.view(np.uint64) < _STRIDE  # unsigned, so that none is below 0
        return np.where(is_of_key, position, NEVER)


def nearness(found: Indices, positions: Indices, horizon: int) -> Floats:
    """1 for a neighbour, falling with the log of the distance to 0 past the horizon or at NEVER."""
    distance = np.where(found == NEVER, horizon + 1, abs(found - positions))
    return _nearness_by_distance(horizon).take(distance, mode="clip")


@cache
def _nearness_by_distance(horizon: int) -> Floats:
    near = 1 - np.log(np.arange(1, horizon + 1)) / np.log(horizon + 1)
    return np.array([1, *near, 0], np.float32)
