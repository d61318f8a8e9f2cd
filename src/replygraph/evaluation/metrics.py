"""The scores. Each is a function of counts that add up over parts of the data.

That lets the intervals and the paired test resample parts without scoring anything again.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from replygraph.arrays import NEVER, Indices
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.predictions import Prediction
from replygraph.messages import written_positions

Values = NDArray[np.float64]
Counts = dict[str, Values]

TITLES = {
    "link_precision": "Link precision",
    "link_recall": "Link recall",
    "link_f": "Link F",
    "vi": "VI",
    "ari": "ARI",
    "one_to_one": "One-to-one",
    "conversation_precision": "Conversation precision",
    "conversation_recall": "Conversation recall",
    "conversation_f": "Conversation F",
    "parent_accuracy": "Parent accuracy",
    "tree_accuracy": "Whole-tree accuracy",
    "hits_at_1": "Hits@1",
    "hits_at_2": "Hits@2",
    "mrr": "MRR",
    "calibration_error": "Calibration error",
}
_BINS = 10


_COUNTS = {"hits_at_1": "top_1", "hits_at_2": "top_2", "mrr": "reciprocal_ranks"}


def count(gold: LabelledChannel, prediction: Prediction) -> Counts:
    """Each scored message's share of each count, in arrays as long as `gold.scored`."""
    return {
        name: np.asarray(values, np.float64)
        for name, values in (*_link_counts(gold, prediction), *_thread_counts(gold, prediction))
    }


def _link_counts(gold: LabelledChannel, prediction: Prediction) -> Iterator[tuple[str, Any]]:
    positions = gold.scored.tolist()
    # A system that predicts only threads has no link scores.
    labels = gold.parents if any(prediction.parents) else prediction.parents
    pairs = [(labels[p], prediction.parents[p] if labels[p] else ()) for p in positions]
    yield "gold_links", [len(true) for true, _ in pairs]
    yield "predicted_links", [len(guess) for _, guess in pairs]
    yield "right_links", [len(set(true) & set(guess)) for true, guess in pairs]

    replies = np.array([labels[p] not in ((), (p,)) for p in positions], bool)
    right = np.array([not set(guess[:1]).isdisjoint(true) for true, guess in pairs], bool)
    yield "replies", replies
    yield "right_replies", replies & right
    yield from _calibration_counts(gold, prediction, right)

    # A tree is whole where each message after the first has its label.
    written = written_positions(gold.messages)
    whole = len(written) > 1 and all(labels[position] for position in written[1:])
    first = np.arange(len(positions)) == 0
    yield "trees", first & whole
    yield "right_trees", first & (whole and right[np.isin(gold.scored, written[1:])].all())

    ranked = replies & (prediction.ranks is not None)
    ranks = ranked * (0 if prediction.ranks is None else prediction.ranks[gold.scored])
    yield "ranked", ranked
    yield "top_1", ranks == 1
    yield "top_2", (ranks == 1) | (ranks == 2)
    yield "reciprocal_ranks", (ranks > 0) / np.maximum(ranks, 1)


def _calibration_counts(
    gold: LabelledChannel, prediction: Prediction, right: NDArray[np.bool_]
) -> Iterator[tuple[str, Any]]:
    """For each bin of confidence, by how much it exceeds the number of right links."""
    stated = np.full(len(right), np.nan)
    if prediction.confidences is not None:
        stated = prediction.confidences[gold.scored]
    judged = [bool(gold.parents[p]) and gold.messages[p].kind != "system" for p in gold.scored]
    counted = np.array(judged, bool) & ~np.isnan(stated)
    yield "with_confidence", counted
    bins = np.minimum(np.floor(stated * _BINS), _BINS - 1)
    for number in range(_BINS):
        yield f"overconfidence_{number}", np.where(counted & (bins == number), stated - right, 0)


def _thread_counts(gold: LabelledChannel, prediction: Prediction) -> Iterator[tuple[str, Any]]:
    known = gold.threads[gold.scored] != NEVER
    positions = gold.scored[known]
    true, true_size = _groups(gold.threads[positions])
    guess, guess_size = _groups(prediction.threads[positions])
    shared = _groups(true * len(positions) + guess)[1]
    exact = (shared == true_size) & (shared == guess_size) & (shared > 1)
    counts = {
        "threaded": np.ones(len(positions)),
        "variation": np.log(true_size * guess_size / shared**2),
        "shared_pairs": (shared - 1) / 2,
        "gold_pairs": (true_size - 1) / 2,
        "predicted_pairs": (guess_size - 1) / 2,
        "matched": _best_matching(true, guess)[true] == guess,
        "gold_conversations": (true_size > 1) / true_size,
        "predicted_conversations": (guess_size > 1) / guess_size,
        "right_conversations": exact / shared,
    }
    # A thread is one observation, so all of its counts stand at its first message.
    first = np.flatnonzero(known)[np.unique(true, return_index=True)[1]][true]
    for name, values in counts.items():
        yield name, np.bincount(first, values, minlength=len(known))


def _groups(labels: Indices) -> tuple[Indices, Indices]:
    """For each item, its group's number from 0 and that group's size."""
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return numbers, sizes[numbers]


def _best_matching(true: Indices, guess: Indices) -> Indices:
    """For each gold thread, the predicted one that it gets when the total overlap is greatest."""
    if not len(true):
        return true
    overlap = csr_array(coo_array((np.ones(len(true)), (true, guess))))
    overlap.data += 1  # so that each thread can also stay alone, on an edge of weight 1
    graph = csr_array(hstack([overlap, eye_array(overlap.shape[0])]))
    graph.indices, graph.indptr = graph.indices.astype(np.int32), graph.indptr.astype(np.int32)
    return np.asarray(min_weight_full_bipartite_matching(graph, maximize=True)[1], np.int64)


def scores(totals: Mapping[str, Any]) -> dict[str, Values]:
    """Each score from 0 to 100, from summed counts; NaN where the labels do not allow it."""
    t = defaultdict(
        lambda: np.zeros(np.shape(totals["ranked"])),
        {name: np.asarray(total, np.float64) for name, total in totals.items()},
    )
    n = t["threaded"]
    miscalibration = sum(np.abs(t[f"overconfidence_{number}"]) for number in range(_BINS))
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = t["gold_pairs"] * t["predicted_pairs"] / (n * (n - 1) / 2)
        ceiling = (t["gold_pairs"] + t["predicted_pairs"]) / 2
        ari = (t["shared_pairs"] - chance) / (ceiling - chance)
        result = {
            **_precision_recall_f("link", t, "links"),
            "vi": 1 - t["variation"] / n / np.log(n),
            "ari": np.where((n > 1) & np.isclose(ceiling, chance), 1, ari),
            "one_to_one": t["matched"] / n,
            **_precision_recall_f("conversation", t, "conversations"),
            "parent_accuracy": t["right_replies"] / t["replies"],
            "tree_accuracy": t["right_trees"] / t["trees"],
            "hits_at_1": t["top_1"] / t["ranked"],
            "hits_at_2": t["top_2"] / t["ranked"],
            "mrr": t["reciprocal_ranks"] / t["ranked"],
            "calibration_error": miscalibration / t["with_confidence"],
        }
    return {name: 100 * result[name] for name in TITLES}


def _precision_recall_f(prefix: str, totals: Counts, unit: str) -> Counts:
    right, gold, predicted = (totals[f"{side}_{unit}"] for side in ("right", "gold", "predicted"))
    allowed = np.where(gold > 0, 1, np.nan)
    return {
        f"{prefix}_precision": allowed * np.where(predicted > 0, right / predicted, 0),
        f"{prefix}_recall": right / gold,
        f"{prefix}_f": allowed * 2 * right / (gold + predicted),
    }


def pooled_scores(channels: Iterable[Counts]) -> dict[str, float]:
    """The scores that the labels allow, over all channels together."""
    totals: defaultdict[str, float] = defaultdict(float)
    for counts in channels:
        for name, values in counts.items():
            totals[name] += values.sum()
    return {name: float(value) for name, value in scores(totals).items() if np.isfinite(value)}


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
