"""The report of `evaluate`: scores, their intervals, and a record of what produced them.

Labelled messages and ranking instances are counted in different ways, and reported in the same.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from replygraph.arrays import NEVER
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import instance_fingerprints, recognised
from replygraph.evaluation.labels import (
    LabelledChannel,
    ReadChannel,
    is_export,
    known_replies,
    read_channels,
    require_replies,
)
from replygraph.evaluation.link_lists import annotation_files, is_link_list, read_link_lists
from replygraph.evaluation.metrics import Counts, count, rank_counts, wilcoxon_test
from replygraph.evaluation.predictions import from_file, from_link_list, predict
from replygraph.evaluation.questions import as_exported, count_questions, read_question_labels
from replygraph.evaluation.rules import baseline_scores
from replygraph.evaluation.significance import (
    SIGNIFICANCE,
    Estimate,
    Kept,
    Units,
    by_confidence,
    intervals,
    paired_test,
)
from replygraph.instances import Instance
from replygraph.linking.channel import Linker
from replygraph.messages import is_gap, positions_by_channel, written_positions
from replygraph.models.base import Model
from replygraph.models.folder import CONFIG
from replygraph.models.ranking import rank_instances
from replygraph.models.registry import SHIPPED, ModelChoice, load_model, shipped_ranker
from replygraph.models.rules import RULES
from replygraph.progress import Progress
from replygraph.questions.finding import find_exchanges
from replygraph.readers.inputs import Input, Inputs, Selection
from replygraph.readers.instances import read_instances
from replygraph.readers.options import Options
from replygraph.readers.order import assemble
from replygraph.readers.sources import Source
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
    against: ModelChoice | Input | None,
    progress: Progress,
) -> dict[str, Any]:
    """Score a model's links, or those in a file of `predictions`, against the labels."""
    read = list(read_channels(inputs, selection))
    channels = [each.labelled for each in read]
    gold = [each for each in channels if len(each.scored)]
    chosen = "default" if model is None else model
    asked = [each for each in read if predictions is None and _labelled_for_questions(each)]
    if asked and against is None and known_replies(channels) < _LEAST_REPLIES:
        loaded = load_model(chosen)
        return {
            "version": VERSION,
            "data": inputs.name,
            "model": loaded.name,
            "questions": _question_report(asked, loaded, progress),
        }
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
    telling = _telling_scores(gold)
    # The second system is opened first, so that a fault in it shows before any slow linking.
    rival: Model | _System | None = None
    if against is not None:
        opened = _open_rival(against)
        rival = opened if isinstance(opened, Model) else _count_file_links(read, opened)
    if predictions is None:
        loaded = load_model(chosen)
        ours = _count_model_links(gold, loaded, progress)
        report = _report(inputs, sizes, ours, telling)
        if not loaded.is_rule:
            report["rules"] = {
                rule: {key: _round(value) for key, value in scores.items()}
                for rule, scores in baseline_scores(gold).items()
            }
        if asked:
            report["questions"] = _question_report(asked, loaded, progress)
    else:
        ours = _count_file_links(read, predictions)
        report = _report(inputs, sizes, ours, telling)
    if rival is not None:
        theirs = _count_model_links(gold, rival, progress) if isinstance(rival, Model) else rival
        report["against"] = _with_verdict(_comparison(ours, theirs), telling)
    return report


def evaluate_instances(
    inputs: Inputs,
    model: ModelChoice | None,
    predictions: Input | None,
    against: ModelChoice | Input | None,
    progress: Progress,
) -> dict[str, Any]:
    """Score a model's rankings, or those in a file of `predictions`, against the answers."""
    instances = list(read_instances(inputs))
    gold = [each for each in instances if each.answer is not None]
    if not gold:
        raise ReplyGraphError(
            f"{inputs.name}: none of its {len(instances):,} instances has an 'answer'"
        )
    rival = None if against is None else _open_rival(against)
    if predictions is None:
        loaded = shipped_ranker() if model is None else load_model(model)
        name, counts = loaded.name, _count_model_ranks(gold, loaded, progress)
    else:
        file = Inputs(predictions)
        name, counts = file.name, _count_file_ranks(instances, file)
    ours = _System(name, Units([counts]))
    telling = ["hits_at_1"]
    report = _report(inputs, {"instances": len(instances), "labelled": len(gold)}, ours, telling)
    if rival is not None:
        if isinstance(rival, Model):
            name, their_counts = rival.name, _count_model_ranks(gold, rival, progress)
        else:
            file = Inputs(rival)
            name, their_counts = file.name, _count_file_ranks(instances, file)
        p_values = wilcoxon_test(counts, their_counts)  # the test that Ji et al. use
        comparison = _comparison(ours, _System(name, Units([their_counts]))) | {
            "test": "wilcoxon",
            "p_values": {key: float(f"{p:.4g}") for key, p in p_values.items()},
        }
        report["against"] = _with_verdict(comparison, telling)
    return report


def _open_rival(against: ModelChoice | Input) -> Model | Input:
    """The model that is meant, or else the predictions. A model's name wins over a file's."""
    if isinstance(against, Model):
        return against
    if not isinstance(against, str | os.PathLike) or against == "-":
        return against
    names, path = [*SHIPPED, *RULES], Path(against)
    # A model folder that has lost its config is still told what it lacks.
    if against in names or os.path.isfile(path / CONFIG) or any(path.glob("*.safetensors")):
        return load_model(against)
    if not os.path.exists(against):
        raise ReplyGraphError(
            f"{os.fspath(against)}: no such model folder or file of predictions, "
            f"and not one of: {', '.join(names)}"
        )
    return against


def _telling_scores(gold: Sequence[LabelledChannel]) -> list[str]:
    """The scores by which to judge, the more telling first.

    Threads tell little if few labels have one, or if each channel is one, as a forum's post is.
    """
    threads = [
        each.gold_threads[np.isin(each.scored, written_positions(each.messages))] for each in gold
    ]
    has_several = any(len(np.unique(own[own != NEVER])) > 1 for own in threads)
    known = np.concatenate([each.gold_threads != NEVER for each in gold])
    order = ["one_to_one", "parent_accuracy"]
    return order if has_several and known.mean() >= 0.5 else order[::-1]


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
    with progress.linking(model.name, total) as advance:
        units = Units([count(each, predict(each, model, advance)) for each in gold])
    return _System(model.name, units)


def _labelled_for_questions(channel: ReadChannel) -> list[int]:
    labelled = read_question_labels(channel.labelled.messages).labelled
    return sorted(set(labelled).intersection(channel.chosen.tolist()))


def _question_report(
    channels: Sequence[ReadChannel], model: Model, progress: Progress
) -> dict[str, Any]:
    """The messages are linked anew with their clicks given, as they are in a user's export."""
    exported = [as_exported(each.labelled) for each in channels]
    counts = []
    with progress.linking(model.name, sum(map(len, exported))) as advance:
        found = Linker(model=model, advance=advance).link(exported)
        for channel, linked in zip(channels, found, strict=True):
            labels = read_question_labels(linked)._replace(
                labelled=_labelled_for_questions(channel)
            )
            exchanges = find_exchanges((message, True) for message in linked)
            counts.append(count_questions(linked, labels, exchanges))
    return {
        "labelled": sum(len(each["gold_questions"]) for each in counts),
        "gold_questions": int(sum(each["gold_questions"].sum() for each in counts)),
        **_summary(_System(model.name, Units(counts))),
    }


def _count_file_links(channels: Sequence[ReadChannel], given: Input) -> _System:
    """`given` holds linked messages, whose text is optional, or the IRC corpus's lists of links."""
    paths = [given] if isinstance(given, str | os.PathLike) else given
    if isinstance(paths, list | tuple) and all(isinstance(p, str | os.PathLike) for p in paths):
        named = [annotation_files(path) for path in paths]
        if named and all(named):
            name = os.fspath(paths[0]) + f" and {len(paths) - 1} more" * (len(paths) > 1)
            return _count_link_lists(channels, [file for each in named for file in each], name)
    file = Inputs(given, Options(needs_text=False))
    if file.sources and all(map(is_link_list, file.sources)):
        return _count_link_lists(channels, file.sources, file.name)
    return _count_messages([each.labelled for each in channels if len(each.labelled.scored)], file)


def _count_link_lists(
    channels: Sequence[ReadChannel], sources: Sequence[Source], name: str
) -> _System:
    parents = read_link_lists(sources, channels, name)
    gold = [each.labelled for each in channels if each.labelled.name in parents]
    counts = [count(each, from_link_list(each, parents[each.name], name)) for each in gold]
    return _System(name, Units(counts))


def _count_messages(gold: Sequence[LabelledChannel], file: Inputs) -> _System:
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


def _report(
    inputs: Inputs, sizes: Mapping[str, int], system: _System, telling: Sequence[str]
) -> dict[str, Any]:
    summary = _summary(system)
    headline = _first_among(telling, summary["scores"])
    return {"version": VERSION, "data": inputs.name, **sizes, **summary, "headline": headline}


def _summary(system: _System) -> dict[str, Any]:
    estimates = intervals(system.units)
    summary = {"model": system.name, "scores": _values(estimates), "intervals": _bounds(estimates)}
    rows = [_confidence_row(each) for each in by_confidence(system.units)]
    return {**summary, "by_confidence": rows} if rows else summary


def _confidence_row(kept: Kept) -> dict[str, Any]:
    precision = kept.precision
    return {
        "min_confidence": kept.threshold,
        "links": kept.links,
        "kept": _round(kept.share),
        "precision": precision and _round(precision.value),
        "interval": precision and [_round(precision.low), _round(precision.high)],
    }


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


def _with_verdict(comparison: Mapping[str, Any], telling: Sequence[str]) -> dict[str, Any]:
    """Whether ours is better, by the most telling score that both systems have."""
    headline, verdict = _first_among(telling, comparison["differences"]), "unclear"
    if headline and comparison["p_values"][headline] < SIGNIFICANCE:
        verdict = "better" if comparison["differences"][headline] > 0 else "worse"
    return {**comparison, "headline": headline, "verdict": verdict}


def _first_among(names: Sequence[str], allowed: Collection[str]) -> str | None:
    return next((name for name in names if name in allowed), None)


def _values(estimates: Mapping[str, Estimate]) -> dict[str, float]:
    return {key: _round(each.value) for key, each in estimates.items()}


def _bounds(estimates: Mapping[str, Estimate]) -> dict[str, list[float]]:
    return {key: [_round(each.low), _round(each.high)] for key, each in estimates.items()}


def _round(value: float) -> float:
    return round(value, 4) + 0.0  # adding 0.0 turns -0.0 into 0.0
