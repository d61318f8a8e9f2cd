"""The parts of a report that hold scores."""

from collections.abc import Mapping
from typing import Any

from replygraph.evaluation.significance import Estimate, Units, intervals, paired_test


def summary(name: str, units: Units) -> dict[str, Any]:
    estimates = intervals(units)
    return {
        "model": name,
        "scores": {key: _rounded(estimate.value) for key, estimate in estimates.items()},
        "intervals": {key: _bounds(estimate) for key, estimate in estimates.items()},
    }


def rule_summary(rules: Mapping[str, Mapping[str, float]]) -> dict[str, dict[str, float]]:
    return {
        name: {key: _rounded(value) for key, value in scores.items()}
        for name, scores in rules.items()
    }


def comparison(ours: Units, theirs: Units, their_name: str) -> dict[str, Any]:
    test = paired_test(ours, theirs)
    return {
        **summary(their_name, theirs),
        "differences": {key: _rounded(estimate.value) for key, (estimate, _) in test.items()},
        "difference_intervals": {key: _bounds(estimate) for key, (estimate, _) in test.items()},
        "p_values": {key: _rounded(p) for key, (_, p) in test.items()},
    }


def _bounds(estimate: Estimate) -> list[float]:
    return [_rounded(estimate.low), _rounded(estimate.high)]


def _rounded(value: float) -> float:
    return round(value, 4) + 0.0  # and never -0.0
