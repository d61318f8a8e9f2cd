"""`evaluate` for ranking instances."""

from collections.abc import Sequence
from typing import Any

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import instance_fingerprints
from replygraph.evaluation.metrics import Counts
from replygraph.evaluation.ranks import rank_counts, wilcoxon_test
from replygraph.evaluation.significance import Units
from replygraph.evaluation.summary import comparison, summary
from replygraph.instances import Instance
from replygraph.messages import is_gap
from replygraph.models.base import Model
from replygraph.models.loading import ModelChoice, load_model, shipped_ranker
from replygraph.progress import Progress
from replygraph.ranking import scores_of
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.instances import read_instances
from replygraph.readers.values import plain
from replygraph.version import VERSION


def evaluate_instances(
    inputs: Inputs,
    model: ModelChoice | None,
    predictions: Input | None,
    against: ModelChoice | None,
    progress: Progress,
) -> dict[str, Any]:
    instances = list(read_instances(inputs))
    gold = [each for each in instances if each.answer is not None]
    if not gold:
        raise ReplyGraphError(
            f"{inputs.name}: none of its {len(instances):,} instances has an 'answer'"
        )
    rival = None if against is None else load_model(against)
    if predictions is None:
        loaded = shipped_ranker() if model is None else load_model(model)
        name, counts = loaded.name, _score_model(gold, loaded, progress)
    else:
        file = Inputs(predictions)
        name, counts = file.name, _counts(_stored_scores(instances, file), gold)
    report = {
        "version": VERSION,
        "data": inputs.name,
        "instances": len(instances),
        "labelled": len(gold),
        **summary(name, Units([counts])),
    }
    if rival is not None:
        theirs = _score_model(gold, rival, progress)
        report["against"] = comparison(Units([counts]), Units([theirs]), rival.name) | {
            "test": "wilcoxon",
            "p_values": {
                key: float(f"{p:.4g}") for key, p in wilcoxon_test(counts, theirs).items()
            },
        }
    return report


def _score_model(gold: Sequence[Instance], model: Model, progress: Progress) -> Counts:
    if not model.fingerprints.isdisjoint(instance_fingerprints(gold)):
        logger.warning(
            "the model '%s' was trained on some of these instances, so its scores are too good",
            model.name,
        )
    return _counts(scores_of(gold, model, progress), gold)


def _counts(scores: Sequence[Sequence[float]], gold: Sequence[Instance]) -> Counts:
    return rank_counts(scores, [each.answer or 0 for each in gold])


def _stored_scores(instances: Sequence[Instance], file: Inputs) -> list[list[float]]:
    """Those of the answered instances, from what `rank` wrote for the same ones in order."""
    ranked = list(read_instances(file))
    if len(ranked) != len(instances):
        raise ReplyGraphError(
            f"{file.name}: it has {len(ranked):,} instances, the labelled data {len(instances):,}"
        )
    chosen = []
    for number, (ours, theirs) in enumerate(zip(instances, ranked, strict=True), start=1):
        place, scores = f"{file.name}, instance {number}", plain(theirs.to_record().get("scores"))
        if (ours.response, ours.candidates) != (theirs.response, theirs.candidates):
            raise ReplyGraphError(f"{place}: its texts are not those of the labelled instance")
        if ours.answer is None:
            continue
        if not (isinstance(scores, list) and len(scores) == len(ours.candidates)) or any(
            not isinstance(score, int | float) or is_gap(score) for score in scores
        ):
            raise ReplyGraphError(f"{place}: 'scores' must list a number for each candidate")
        chosen.append(scores)
    return chosen
