"""The report of `evaluate`: scores, their intervals, and a record of what produced them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from replygraph.arrays import NEVER
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import instance_fingerprints, recognised
from replygraph.evaluation.labels import LabelledChannel, is_export, read_channels, require_replies
from replygraph.evaluation.metrics import Counts, count, rank_counts, wilcoxon_test
from replygraph.evaluation.predictions import from_file, predict
from replygraph.evaluation.rules import baseline_scores
from replygraph.evaluation.significance import Units, comparison, rule_summary, summary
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

_LEAST_REPLIES = 20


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
        name, counts = loaded.name, _score_ranker(gold, loaded, progress)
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
        theirs = _score_ranker(gold, rival, progress)
        report["against"] = comparison(Units([counts]), Units([theirs]), rival.name) | {
            "test": "wilcoxon",
            "p_values": {
                key: float(f"{p:.4g}") for key, p in wilcoxon_test(counts, theirs).items()
            },
        }
    return report


def _score_ranker(gold: Sequence[Instance], model: Model, progress: Progress) -> Counts:
    if not model.fingerprints.isdisjoint(instance_fingerprints(gold)):
        logger.warning(
            "the model '%s' was trained on some of these instances, so its scores are too good",
            model.name,
        )
    return _counts([scores for scores, _ in rank_instances(gold, model, progress)], gold)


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


def evaluate_messages(
    inputs: Inputs,
    selection: Selection,
    model: ModelChoice | None,
    predictions: Input | None,
    against: ModelChoice | None,
    progress: Progress,
) -> dict[str, Any]:
    channels = _read_gold(inputs, selection, any_size=predictions is not None)
    gold = [each for each in channels if len(each.scored)]
    rival = None if against is None else load_model(against)
    rules = None
    if predictions is None:
        loaded = load_model("default" if model is None else model)
        name, units = loaded.name, _score_model(gold, loaded, progress)
        rules = None if loaded.is_rule else baseline_scores(gold)
    else:
        file = Inputs(predictions)
        name, units = file.name, _score_file(gold, file)
    report = {
        "version": VERSION,
        "data": inputs.name,
        "channels": len(channels),
        "messages": sum(len(each.messages) for each in channels),
        "labelled": sum(len(each.scored) for each in gold),
        "gold_links": sum(len(each.parents[p]) for each in gold for p in each.scored),
        "with_known_thread": sum(int(np.sum(each.threads[each.scored] != NEVER)) for each in gold),
        **summary(name, units),
    }
    if rules is not None:
        report["rules"] = rule_summary(rules)
    if rival is not None:
        theirs = _score_model(gold, rival, progress)
        report["against"] = comparison(units, theirs, rival.name)
    return report


def _read_gold(inputs: Inputs, selection: Selection, *, any_size: bool) -> list[LabelledChannel]:
    read = list(read_channels(inputs, selection))
    channels = [each.labelled for each in read]
    if not any(len(each.scored) for each in channels) or (not any_size and is_export(read)):
        require_replies(
            channels, inputs.name, least=_LEAST_REPLIES, purpose="an evaluation", corrections=1
        )
    return channels


def _score_model(gold: Sequence[LabelledChannel], model: Model, progress: Progress) -> Units:
    seen = [each.name for each in recognised(gold, model.fingerprints)]
    if seen:
        logger.warning(
            "the model '%s' was trained on %d of these %d channels, such as %r, "
            "so its scores are too good",
            *(model.name, len(seen), len(gold), seen[0]),
        )
    total = sum(len(each.messages) for each in gold)
    with progress.task(f"Linking with {model.name}", total, least=LONG_INPUT) as advance:
        return Units([count(each, predict(each, model, advance)) for each in gold])


def _score_file(gold: Sequence[LabelledChannel], file: Inputs) -> Units:
    messages = [entry.message for entry in assemble(file.entries())]
    channels = positions_by_channel(messages)
    if len(gold) == len(channels) == 1:  # a channel is often named after its file
        channels = {gold[0].name: next(iter(channels.values()))}
    counts = []
    for each in gold:
        linked = [messages[position] for position in channels.get(each.name, ())]
        counts.append(count(each, from_file(each, linked, file.name)))
    return Units(counts)
