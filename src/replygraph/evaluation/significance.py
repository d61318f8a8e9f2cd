"""Bootstrap intervals and a paired test, from per-message counts.

Messages near each other are not independent, so the unit that is resampled is a channel, or a run
of consecutive labelled messages in a long one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from replygraph.evaluation.metrics import (
    THRESHOLDS,
    Counts,
    Values,
    allowed_scores,
    at_threshold,
    scores,
)

SIGNIFICANCE = 0.05  # a difference with a higher p may be chance

_RESAMPLES = 1000
_BATCH = 50  # resamples drawn at once, which bounds the memory
_UNIT_MESSAGES = 100
_LEAST_UNITS = 20  # a small set is cut finer, so that there is something to resample


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


class Kept(NamedTuple):
    """The links that reach a threshold of confidence. Where none does, they have no precision."""

    threshold: float
    links: int
    share: float
    precision: Estimate | None


class Units:
    """One system's counts, summed by unit: `table` is (units, counts)."""

    def __init__(self, channels: Sequence[Counts]) -> None:
        self.names = list(channels[0])
        tables = [np.column_stack([counts[name] for name in self.names]) for counts in channels]
        length = int(np.clip(sum(map(len, tables)) // _LEAST_UNITS, 1, _UNIT_MESSAGES))
        parts = (np.array_split(table, max(len(table) // length, 1)) for table in tables)
        self.table = np.array([part.sum(axis=0) for each in parts for part in each])

    def scores(self, totals: Values) -> dict[str, Values]:
        """The scores of (samples, counts) totals."""
        return scores(self.named(totals))

    def named(self, totals: Values) -> dict[str, Values]:
        return dict(zip(self.names, totals.T, strict=True))

    def observed(self) -> dict[str, float]:
        """The scores that the labels allow."""
        return allowed_scores(dict(zip(self.names, self.table.sum(axis=0), strict=True)))

    def resampled(self) -> dict[str, Values]:
        """The scores of each bootstrap sample."""
        return self.scores(self.resampled_totals())

    def resampled_totals(self) -> Values:
        """The (samples, counts) totals of the bootstrap samples.

        The draws depend only on the number of units, so two systems get the same ones.
        """
        random, units = np.random.default_rng(0), len(self.table)
        chances = np.full(units, 1 / units)
        totals = [
            random.multinomial(units, chances, _BATCH) @ self.table
            for _ in range(_RESAMPLES // _BATCH)
        ]
        return np.concatenate(totals)


def intervals(units: Units) -> dict[str, Estimate]:
    """Each score with its bootstrap interval."""
    samples = units.resampled()
    return {name: _estimate(value, samples[name]) for name, value in units.observed().items()}


def by_confidence(units: Units) -> list[Kept]:
    """What each threshold keeps. Empty for a system that gives no confidences."""
    totals = units.named(units.table.sum(axis=0))
    if not totals.get("with_confidence"):
        return []
    samples = units.named(units.resampled_totals())
    rows = []
    for threshold in THRESHOLDS:
        links = int(totals[f"kept_{threshold}"])
        share, precision = map(float, at_threshold(totals, threshold))
        estimate = _estimate(precision, at_threshold(samples, threshold)[1]) if links else None
        rows.append(Kept(threshold, links, share, estimate))
    return rows


def paired_test(ours: Units, theirs: Units) -> dict[str, tuple[Estimate, float]]:
    """Each difference with its interval, and its two-sided p by approximate randomisation.

    If the two systems were alike, swapping their results on any units would change nothing.
    """
    random = np.random.default_rng(1)
    change = theirs.table - ours.table
    batches = [
        random.integers(2, size=(_BATCH, len(change))) @ change for _ in range(_RESAMPLES // _BATCH)
    ]
    swaps = np.concatenate(batches)
    left = ours.scores(ours.table.sum(axis=0) + swaps)
    right = theirs.scores(theirs.table.sum(axis=0) - swaps)
    our_samples, their_samples = ours.resampled(), theirs.resampled()
    our_scores, their_scores = ours.observed(), theirs.observed()
    results = {}
    for name in our_scores:
        if name not in their_scores:
            continue
        difference = our_scores[name] - their_scores[name]
        as_large = np.abs(left[name] - right[name]) >= abs(difference) - 1e-9
        estimate = _estimate(difference, our_samples[name] - their_samples[name])
        results[name] = estimate, float(as_large.sum() + 1) / (_RESAMPLES + 1)
    return results


def _estimate(value: float, samples: Values) -> Estimate:
    low, high = np.percentile(np.append(samples[np.isfinite(samples)], value), [2.5, 97.5])
    # Resampling only adds to a small calibration error, so the samples can all lie above it.
    return Estimate(value, min(float(low), value), max(float(high), value))
