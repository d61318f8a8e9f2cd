"""The scores. Each is a function of counts that add up over parts of the data.

That lets the intervals and the paired test resample parts without scoring anything again.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_array, csr_array, eye_array, hstack
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from replygraph.arrays import NEVER, Indices
from replygraph.evaluation.labels import LabelledChannel, Parents
from replygraph.evaluation.predictions import Prediction
from replygraph.messages import written_positions

Values = NDArray[np.float64]
Counts = dict[str, Values]

TITLES = {
    "link_precision": "Link precision",
    "link_recall": "Link recall",
    "link_f": "Link F",
    "start_precision": "Start precision",
    "start_recall": "Start recall",
    "start_f": "Start F",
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
    "question_precision": "Question precision",
    "question_recall": "Question recall",
    "question_f": "Question F",
    "pair_precision": "Pair precision",
    "pair_recall": "Pair recall",
    "pair_f": "Pair F",
    "unanswered_precision": "Unanswered precision",
    "unanswered_recall": "Unanswered recall",
    "unanswered_f": "Unanswered F",
    "solved_precision": "Solved precision",
    "solved_recall": "Solved recall",
    "solved_f": "Solved F",
    "calibration_error": "Calibration error",
}
THRESHOLDS = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)  # of confidence, as for `--min-confidence`
_CONFIDENCE_BINS = 10
# Each ranking score, and the count whose mean it is.
_RANK_COUNTS = {"hits_at_1": "top_1", "hits_at_2": "top_2", "mrr": "reciprocal_ranks"}


def count(gold: LabelledChannel, prediction: Prediction) -> Counts:
    """Each scored message's share of each count, in arrays as long as `gold.scored`."""
    counts = _link_counts(gold, prediction) | _thread_counts(gold, prediction)
    return {name: np.asarray(values, np.float64) for name, values in counts.items()}


def rank_counts(scores: Iterable[ArrayLike], answers: Sequence[int]) -> Counts:
    """Each ranking instance's counts. An answer that ties gets the mean over the tied ranks."""
    rows = []
    for own, answer in zip(map(np.asarray, scores), answers, strict=True):
        ranks = np.arange(np.sum(own > own[answer]), np.sum(own >= own[answer])) + 1
        rows.append([1, np.mean(ranks <= 1), np.mean(ranks <= 2), np.mean(1 / ranks)])
    return dict(zip(("ranked", *_RANK_COUNTS.values()), np.array(rows).T, strict=True))


def scores(totals: Mapping[str, Any]) -> dict[str, Values]:
    """Each score from 0 to 100, from summed counts; NaN where the labels do not allow it."""
    # Ranking instances and questions have no counts of links or threads, which are then 0.
    total = defaultdict(
        lambda: np.zeros(np.shape(next(iter(totals.values())))),
        {name: np.asarray(value, np.float64) for name, value in totals.items()},
    )
    n = total["threaded"]
    bins = (total[f"overconfidence_{number}"] for number in range(_CONFIDENCE_BINS))
    miscalibration = sum(map(np.abs, bins))
    with np.errstate(divide="ignore", invalid="ignore"):
        chance = total["gold_pairs"] * total["predicted_pairs"] / (n * (n - 1) / 2)
        ceiling = (total["gold_pairs"] + total["predicted_pairs"]) / 2
        ari = (total["shared_pairs"] - chance) / (ceiling - chance)
        result = {
            **_precision_recall_f("link", total, "links"),
            **_precision_recall_f("start", total, "starts"),
            "vi": 1 - total["variation"] / n / np.log(n),
            "ari": np.where((n > 1) & np.isclose(ceiling, chance), 1, ari),
            "one_to_one": total["matched"] / n,
            **_precision_recall_f("conversation", total, "conversations"),
            "parent_accuracy": total["right_replies"] / total["replies"],
            "tree_accuracy": total["right_trees"] / total["trees"],
            "hits_at_1": total["top_1"] / total["ranked"],
            "hits_at_2": total["top_2"] / total["ranked"],
            "mrr": total["reciprocal_ranks"] / total["ranked"],
            **_precision_recall_f("question", total, "questions"),
            **_precision_recall_f("pair", total, "answers"),
            **_precision_recall_f("unanswered", total, "unanswered"),
            **_precision_recall_f("solved", total, "solved"),
            "calibration_error": miscalibration / total["with_confidence"],
        }
    return {name: 100 * result[name] for name in TITLES}


def at_threshold(totals: Mapping[str, Any], threshold: float) -> tuple[Values, Values]:
    """The share of the links that are at least this confident, and their precision, to 100.

    Both are NaN where there is nothing to divide by. `threshold` is one of THRESHOLDS.
    """
    kept, right = np.asarray(totals[f"kept_{threshold}"]), totals[f"right_kept_{threshold}"]
    with np.errstate(divide="ignore", invalid="ignore"):
        return 100 * kept / totals["judged"], 100 * right / kept


def allowed_scores(totals: Mapping[str, float]) -> dict[str, float]:
    """The scores that the labels allow, from summed counts."""
    return {name: float(value) for name, value in scores(totals).items() if np.isfinite(value)}


def pooled_scores(channels: Iterable[Counts]) -> dict[str, float]:
    """The scores that the labels allow, over all channels together."""
    totals: defaultdict[str, float] = defaultdict(float)
    for counts in channels:
        for name, values in counts.items():
            totals[name] += values.sum()
    return allowed_scores(totals)


def rank_scores(scores: Iterable[ArrayLike], answers: Sequence[int]) -> dict[str, float]:
    """Hits@1, Hits@2 and MRR, from the scores of each instance's candidates."""
    return pooled_scores([rank_counts(scores, answers)])


def wilcoxon_test(ours: Counts, theirs: Counts) -> dict[str, float]:
    """The two-sided p of the signed-rank test over the instances, for each ranking score."""
    from scipy.stats import wilcoxon  # slow to import

    p_values = {}
    for name, key in _RANK_COUNTS.items():
        # Rounded, so that differences which are equal tie in floating point too.
        differences = (ours[key] - theirs[key]).round(9)
        differences = differences[differences != 0]
        p_values[name] = float(wilcoxon(differences).pvalue) if len(differences) else 1.0
    return p_values


def _link_counts(gold: LabelledChannel, prediction: Prediction) -> dict[str, ArrayLike]:
    positions = gold.scored.tolist()
    # A system that predicts only threads has no link scores, so it is given no labels either.
    labels = gold.parents if any(prediction.parents) else prediction.parents
    pairs = [(labels[p], prediction.parents[p] if labels[p] else ()) for p in positions]
    replies = np.array([labels[p] not in ((), (p,)) for p in positions], bool)
    right = np.array([not set(guess[:1]).isdisjoint(true) for true, guess in pairs], bool)

    # A tree counts where each message after the first has a label. It counts once, at the start.
    written = written_positions(gold.messages)
    is_tree = len(written) > 1 and all(labels[position] for position in written[1:])
    is_right_tree = is_tree and right[np.isin(gold.scored, written[1:])].all()
    first = np.arange(len(positions)) == 0

    ranked = np.zeros(len(positions), bool)
    ranks = np.zeros(len(positions), np.int64)
    if prediction.ranks is not None:
        ranked = replies
        ranks = np.where(replies, prediction.ranks[gold.scored], 0)
    return {
        "gold_links": [len(true) for true, _ in pairs],
        "predicted_links": [len(guess) for _, guess in pairs],
        "right_links": [len(set(true) & set(guess)) for true, guess in pairs],
        "replies": replies,
        "right_replies": replies & right,
        **_start_counts(gold, pairs),
        **_confidence_counts(gold, prediction, right),
        "trees": first & is_tree,
        "right_trees": first & is_right_tree,
        "ranked": ranked,
        "top_1": ranks == 1,
        "top_2": (ranks == 1) | (ranks == 2),
        "reciprocal_ranks": np.where(ranks > 0, 1 / np.maximum(ranks, 1), 0),
    }


def _start_counts(
    gold: LabelledChannel, pairs: Sequence[tuple[Parents, Parents]]
) -> dict[str, ArrayLike]:
    """`pairs` has each scored message's gold and predicted parents.

    System lines are left out, since each is a start by rule. So are channels of reply clicks, in
    which no predicted start could be right.
    """
    written = written_positions(gold.messages)
    has_starts = gold.links_make_threads or any(gold.parents[at] == (at,) for at in written)
    counted = np.isin(gold.scored, written) & has_starts
    rows = list(zip(gold.scored.tolist(), pairs, strict=True))
    true = counted & np.array([own == (at,) for at, (own, _) in rows], bool)
    guess = counted & np.array([own == (at,) for at, (_, own) in rows], bool)
    return {"gold_starts": true, "predicted_starts": guess, "right_starts": true & guess}


def _confidence_counts(
    gold: LabelledChannel, prediction: Prediction, right: NDArray[np.bool_]
) -> dict[str, ArrayLike]:
    stated = np.full(len(right), np.nan)
    if prediction.confidences is not None:
        stated = prediction.confidences[gold.scored]
    judged = [bool(gold.parents[p]) and gold.messages[p].kind != "system" for p in gold.scored]
    return confidence_counts(stated, np.array(judged, bool), right)


def confidence_counts(
    stated: Values, judged: NDArray[np.bool_], right: NDArray[np.bool_]
) -> dict[str, ArrayLike]:
    """By how much each bin's confidence exceeds what is right, and what each threshold keeps."""
    counted = judged & ~np.isnan(stated)
    bins = np.minimum(np.floor(stated * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
    counts: dict[str, ArrayLike] = {"judged": judged, "with_confidence": counted}
    for number in range(_CONFIDENCE_BINS):
        counts[f"overconfidence_{number}"] = np.where(counted & (bins == number), stated - right, 0)
    for threshold in THRESHOLDS:
        kept = counted & (stated >= threshold)
        counts |= {f"kept_{threshold}": kept, f"right_kept_{threshold}": kept & right}
    return counts


def _thread_counts(gold: LabelledChannel, prediction: Prediction) -> dict[str, ArrayLike]:
    known = gold.gold_threads != NEVER
    positions = gold.scored[known]
    true, true_size = _groups(gold.gold_threads[known])
    guess, guess_size = _groups(prediction.threads[positions])
    _, shared = _groups(true * len(positions) + guess)  # messages that are in both of its threads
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
    _, openers = np.unique(true, return_index=True)
    first = np.flatnonzero(known)[openers][true]
    return {name: np.bincount(first, own, minlength=len(known)) for name, own in counts.items()}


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


def _precision_recall_f(prefix: str, totals: Counts, unit: str) -> Counts:
    right, gold, predicted = (totals[f"{side}_{unit}"] for side in ("right", "gold", "predicted"))
    allowed = np.where(gold > 0, 1, np.nan)
    return {
        f"{prefix}_precision": allowed * np.where(predicted > 0, right / predicted, 0),
        f"{prefix}_recall": right / gold,
        f"{prefix}_f": allowed * 2 * right / (gold + predicted),
    }
