"""How long a silence is for its channel: an hour is long in a meeting and short on a forum."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Feature, Floats, Indices
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript

_GAPS_BEFORE = 60  # the pace at a message is that of these gaps, and of those ahead
_BREAK = np.log1p(np.float32(3 * 3600))


class Pace:
    """Gaps are log(1 + seconds), and 0 where a time is unknown."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        rows, seconds = transcript.rows, transcript.seconds
        self.before = self.gaps(transcript.back(rows, 1), rows)
        known = ~np.isnan(seconds + seconds[rows - 1]) & (rows > transcript.first)
        ahead = 0 if transcript.live else LOOK_AHEAD

        def around(values: NDArray[Any]) -> NDArray[Any]:
            """Shape (rows, gaps): a sliding window, as a view."""
            padded = np.zeros(_GAPS_BEFORE + len(rows) + ahead, values.dtype)
            padded[_GAPS_BEFORE : _GAPS_BEFORE + len(rows)] = values
            shape = len(rows), _GAPS_BEFORE + 1 + ahead
            return np.ndarray(shape, padded.dtype, padded, strides=padded.strides * 2)

        self._counted = around(known)
        if len(transcript.channels) > 1:
            self._counted = self._counted & (around(transcript.first) == transcript.first[:, None])
        self._counts = np.maximum(self._counted.sum(axis=1, dtype=np.float32), 1)
        self._around = around(self.before)
        self.usual = self._mean(self._around)

    def gaps(self, earlier: Indices, later: Indices) -> Floats:
        return np.asarray(np.log1p(np.minimum(self._transcript.elapsed(earlier, later), 1e8)))

    def _mean(self, values: NDArray[Any]) -> Floats:
        return np.asarray((values * self._counted).sum(axis=1, dtype=np.float32) / self._counts)

    def message_features(self) -> Iterator[Feature]:
        transcript, around = self._transcript, self._around
        rows, previous = transcript.rows, transcript.own_previous
        yield "usual_gap", self.usual / 8
        yield "gap_spread", np.sqrt(self._mean((around - self.usual[:, None]) ** 2)) / 3
        yield "share_of_breaks", self._mean(around > _BREAK)
        yield "share_of_equal_times", self._mean(around == 0)
        after = self.gaps(rows, transcript.stop(rows, 1) - 1)
        for side, gaps in (("before", self.before), ("after", after)):
            yield f"gap_{side}", gaps / 8
            yield f"gap_{side}_rank", self._mean(around < gaps[:, None])
        yield "author_gap", self.gaps(previous, rows) * (previous != NEVER) / 8

    def pair_features(self, target: Indices, candidate: Indices) -> Iterator[Feature]:
        """`target` has the shape (rows, 1), and `candidate` (rows, count)."""
        gap, usual = self.gaps(candidate, target), self.usual[target]
        yield "gap", gap / 8
        yield "gap_for_channel", (gap > 0) * (gap - usual) / 6
        yield "within_seconds", np.exp(-gap / 2)
        yield "within_days", 1 / (1 + np.exp(gap - np.log(2 * 86400), dtype=np.float32))

        silences = self.before[np.maximum(target - np.arange(LOOK_BACK), 0)]
        distance = np.minimum(target - candidate, LOOK_BACK)
        running = np.maximum.accumulate(silences, axis=1)
        longest = running[np.arange(len(target))[:, None], distance - 1] * (distance > 0)
        yield "longest_silence", longest / 8
        yield "longest_silence_for_channel", np.maximum(longest - usual, 0) / 6
        breaks = np.cumsum(self.before > _BREAK, dtype=np.float32)
        yield "breaks_between", np.log1p(breaks[target] - breaks[target - distance]) / 2
