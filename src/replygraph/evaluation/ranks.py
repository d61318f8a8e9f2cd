"""Hits@1, Hits@2 and MRR of scored candidates, and the Wilcoxon test between two rankers."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from replygraph.evaluation.metrics import Counts, pooled_scores

_COUNTS = {"hits_at_1": "top_1", "hits_at_2": "top_2", "mrr": "reciprocal_ranks"}


def rank_counts(scores: Iterable[ArrayLike], answers: Sequence[int]) -> Counts:
    """For each instance. An answer that ties with others gets the mean over the tied ranks."""
    rows = []
    for own, answer in zip(map(np.asarray, scores), answers, strict=True):
        ranks = np.arange(np.sum(own > own[answer]), np.sum(own >= own[answer])) + 1
        rows.append([1, np.mean(ranks <= 1), np.mean(ranks <= 2), np.mean(1 / ranks)])
    return dict(zip(("ranked", *_COUNTS.values()), np.array(rows).T, strict=True))


def rank_scores(scores: Iterable[ArrayLike], answers: Sequence[int]) -> dict[str, float]:
    return pooled_scores([rank_counts(scores, answers)])


def wilcoxon_test(ours: Counts, theirs: Counts) -> dict[str, float]:
    """The two-sided p of the signed-rank test over the instances, for each score."""
    from scipy.stats import wilcoxon

    # Rounded, so that differences which are equal tie in floating point too.
    differences = {name: (ours[key] - theirs[key]).round(9) for name, key in _COUNTS.items()}
    return {
        name: float(wilcoxon(each[each != 0]).pvalue) if each.any() else 1.0
        for name, each in differences.items()
    }
