"""The report of `evaluate`: scores, their intervals, and a record of what produced them.

Labelled messages and ranking instances are counted in different ways, and reported in the same.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from replygraph.arrays import NEVER
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import instance_fingerprints, recognised
from replygraph.evaluation.labels import LabelledChannel, is_export, read_channels, require_replies
from replygraph.evaluation.metrics import Counts, count, rank_counts, wilcoxon_test
from replygraph.evaluation.predictions import from_file, predict
from replygraph.evaluation.rules import baseline_scores
from replygraph.evaluation.significance import Estimate, Units, intervals, paired_test
from replygraph.instances import Instance
from replygraph.messages import is_gap, positions_by_channel
from replygraph.models.base import Model
from replygraph.models.ranking import rank_instances
from replygraph.models.registry import ModelChoice, load_model, shipped_ranker
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.inputs import Input, Inputs, Selection
from replygraph.readers.instances import read_instances
from replygraph.readers.order import assemble
from replygraph.readers.values import plain
from replygraph.version import VERSION

_LEAST_REPLIES = 20  # in an export; fewer give scores that mean little


class _System(NamedTuple):
    """A model or a file of predictions, with its counts against the labels."""

    name: str
    units: Units


def evaluate_messages(
    inputs: Inputs,
    selection: Selection,
    model: ModelChoice | None,
    predictions: Input | None,
    against: ModelChoice | None,
    progress: Progress,
) -> dict[str, Any]:
    """Score a model's links, or those in a file of `predictions`, against the labels."""
    read = list(read_channels(inputs, selection))
    channels = [each.labelled for each in read]
    gold = [each for each in channels if len(each.scored)]
    if not gold or (predictions is None and is_export(read)):
        require_replies(
            channels, inputs.name, least=_LEAST_REPLIES, purpose="an evaluation", corrections=1
        )
    sizes = {
        "channels": len(channels),
        "messages": sum(len(each.messages) for each in channels),
        "labelled": sum(len(each.scored) for each in gold),
        "gold_links": sum(len(each.parents[p]) for each in gold for p in each.scored),
        "with_known_thread": sum(int(np.sum(each.gold_threads != NEVER)) for each in gold),
    }
    rival = None if against is None else load_model(against)
    if predictions is None:
        loaded = load_model("default" if model is None else model)
        ours = _count_model_links(gold, loaded, progress)
        report = _report(inputs, sizes, ours)
        if not loaded.is_rule:
            report["rules"] = {
                rule: {key: _round(value) for key, value in scores.items()}
                for rule, scores in baseline_scores(gold).items()
            }
    else:
        ours = _count_file_links(gold, Inputs(predictions))
        report = _report(inputs, sizes, ours)
    if rival is not None:
        report["against"] = _comparison(ours, _count_model_links(gold, rival, progress))
    return report


def evaluate_instances(
    inputs: Inputs,
    model: ModelChoice | None,
    predictions: Input | None,
    against: ModelChoice | None,
    progress: Progress,
) -> dict[str, Any]:
    """Score a model's rankings, or those in a file of `predictions`, against the answers."""
    instances = list(read_instances(inputs))
    gold = [each for each in instances if each.answer is not None]
    if not gold:
        raise ReplyGraphError(
            f"{inputs.name}: none of its {len(instances):,} instances has an 'answer'"
        )
    rival = None if against is None else load_model(against)
    if predictions is None:
        loaded = shipped_ranker() if model is None else load_model(model)
        name, counts = loaded.name, _count_model_ranks(gold, loaded, progress)
    else:
        file = Inputs(predictions)
        name, counts = file.name, _count_file_ranks(instances, file)
    ours = _System(name, Units([counts]))
    report = _report(inputs, {"instances": len(instances), "labelled": len(gold)}, ours)
    if rival is not None:
        their_counts = _count_model_ranks(gold, rival, progress)
        p_values = wilcoxon_test(counts, their_counts)  # the test that Ji et al. use
        report["against"] = _comparison(ours, _System(rival.name, Units([their_counts]))) | {
            "test": "wilcoxon",
            "p_values": {key: float(f"{p:.4g}") for key, p in p_values.items()},
        }
    return report


def _count_model_links(
    gold: Sequence[LabelledChannel], model: Model, progress: Progress
) -> _System:
    seen = recognised(gold, model.fingerprints)
    if seen:
        logger.warning(
            "the model '%s' was trained on %d of these %d channels, such as %r, "
            "so its scores are too good",
            model.name,
            len(seen),
            len(gold),
            seen[0].name,
        )
    total = sum(len(each.messages) for each in gold)
    with progress.task(f"Linking with {model.name}", total, least=LONG_INPUT) as advance:
        units = Units([count(each, predict(each, model, advance)) for each in gold])
    return _System(model.name, units)


def _count_file_links(gold: Sequence[LabelledChannel], file: Inputs) -> _System:
    messages = [entry.message for entry in assemble(file.entries())]
    channels = positions_by_channel(messages)
    if len(gold) == len(channels) == 1:  # a channel is often named after its file
        channels = {gold[0].name: next(iter(channels.values()))}
    counts = []
    for each in gold:
        linked = [messages[position] for position in channels.get(each.name, ())]
        counts.append(count(each, from_file(each, linked, file.name)))
    return _System(file.name, Units(counts))


def _count_model_ranks(gold: Sequence[Instance], model: Model, progress: Progress) -> Counts:
    if not model.fingerprints.isdisjoint(instance_fingerprints(gold)):
        logger.warning(
            "the model '%s' was trained on some of these instances, so its scores are too good",
            model.name,
        )
    scores = [own for own, _ in rank_instances(gold, model, progress)]
    return rank_counts(scores, [each.answer or 0 for each in gold])


def _count_file_ranks(instances: Sequence[Instance], file: Inputs) -> Counts:
    """`file` is what `rank` wrote for the same instances, in the same order."""
    ranked = list(read_instances(file))
    if len(ranked) != len(instances):
        raise ReplyGraphError(
            f"{file.name}: it has {len(ranked):,} instances, the labelled data {len(instances):,}"
        )
    rows, answers = [], []
    for number, (gold, predicted) in enumerate(zip(instances, ranked, strict=True), start=1):
        place = f"{file.name}, instance {number}"
        if (gold.response, gold.candidates) != (predicted.response, predicted.candidates):
            raise ReplyGraphError(f"{place}: its texts are not those of the labelled instance")
        if gold.answer is None:
            continue
        scores = plain(predicted.to_record().get("scores"))
        if not (
            isinstance(scores, list)
            and len(scores) == len(gold.candidates)
            and all(isinstance(score, int | float) and not is_gap(score) for score in scores)
        ):
            raise ReplyGraphError(f"{place}: 'scores' must list a number for each candidate")
        rows.append(scores)
        answers.append(gold.answer)
    return rank_counts(rows, answers)


def _report(inputs: Inputs, sizes: Mapping[str, int], system: _System) -> dict[str, Any]:
    return {"version": VERSION, "data": inputs.name, **sizes, **_summary(system)}


def _summary(system: _System) -> dict[str, Any]:
    estimates = intervals(system.units)
    return {"model": system.name, "scores": _values(estimates), "intervals": _bounds(estimates)}


def _comparison(ours: _System, theirs: _System) -> dict[str, Any]:
    """The other system's scores, and by how much ours are higher."""
    test = paired_test(ours.units, theirs.units)
    differences = {key: estimate for key, (estimate, _) in test.items()}
    return {
        **_summary(theirs),
        "differences": _values(differences),
        "difference_intervals": _bounds(differences),
        "p_values": {key: _round(p) for key, (_, p) in test.items()},
    }


def _values(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    return {key: _round(each.value) for key, each in estimates.items()}


def _bounds(estimates: Mapping[str, Estimate]) -> dict[str, list[float]]:
    return {key: [_round(each.low), _round(each.high)] for key, each in estimates.items()}


def _round(value: float) -> float:
    return round(value, 4) + 0.0  # adding 0.0 turns -0.0 into 0.0
