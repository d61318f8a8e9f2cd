"""How long a silence is for its channel: an hour is long in a meeting and short on a forum."""

from collections.abc import Iterator

import numpy as np

from replygraph.features.events import NEVER, Feature, Floats, Indices
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript

_GAPS_BEFORE = 60  # the pace at a message is that of these gaps, and of those ahead
_BREAK_SECONDS = 3 * 3600


class Pace:
    """Gaps are log(1 + seconds), and 0 where a time is unknown."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        rows, seconds = transcript.rows, transcript.seconds
        self.before = self.gaps(np.maximum(rows - 1, 0), rows)
        known = ~np.isnan(seconds + np.roll(seconds, 1)) & (rows > 0)
        around = rows[:, None] + np.arange(-_GAPS_BEFORE, LOOK_AHEAD + 1)
        self._counted = (around > 0) & (around < len(rows)) & known[around.clip(0, len(rows) - 1)]
        self._around = self.before[around.clip(0, len(rows) - 1)]
        self.usual = self._mean(self._around)

    def gaps(self, earlier: Indices, later: Indices) -> Floats:
        seconds = self._transcript.seconds
        elapsed = np.nan_to_num(seconds[later] - seconds[earlier]).clip(0, 1e8)
        return np.asarray(np.log1p(elapsed.astype(np.float32)))

    def _mean(self, values: Floats) -> Floats:
        total = (values * self._counted).sum(axis=1, dtype=np.float32)
        return np.asarray(total / np.maximum(self._counted.sum(axis=1), 1), np.float32)

    def message_features(self) -> Iterator[Feature]:
        transcript, around = self._transcript, self._around
        rows, previous = transcript.rows, transcript.own_previous
        yield "usual_gap", self.usual / 8
        yield "gap_spread", np.sqrt(self._mean((around - self.usual[:, None]) ** 2)) / 3
        yield "share_of_breaks", self._mean(around > np.log1p(_BREAK_SECONDS))
        yield "share_of_equal_times", self._mean(around == 0)
        for side, gaps in (("before", self.before), ("after", np.append(self.before[1:], 0))):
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

        def between(running: Floats) -> Floats:
            reached = np.take_along_axis(running, np.maximum(distance - 1, 0), axis=1)
            return np.asarray(reached * (distance > 0), np.float32)

        longest = between(np.maximum.accumulate(silences, axis=1))
        yield "longest_silence", longest / 8
        yield "longest_silence_for_channel", np.maximum(longest - usual, 0) / 6
        breaks = np.cumsum(silences > np.log1p(_BREAK_SECONDS), axis=1, dtype=np.float32)
        yield "breaks_between", np.log1p(between(breaks)) / 2
