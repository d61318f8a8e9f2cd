"""`evaluate`: scores, with their intervals and a record of what produced them."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.baselines import baseline_scores
from replygraph.evaluation.corpora import read_channels
from replygraph.evaluation.fingerprints import recognised
from replygraph.evaluation.instance_report import evaluate_instances
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import count
from replygraph.evaluation.predictions import from_file, predict
from replygraph.evaluation.significance import Units
from replygraph.evaluation.sufficiency import is_export, require_replies
from replygraph.evaluation.summary import comparison, rule_summary, summary
from replygraph.features.events import NEVER
from replygraph.messages import positions_by_channel
from replygraph.models.base import Model
from replygraph.models.loading import ModelChoice, load_model
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.channels import assemble
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.instances import separate
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.selection import Selection
from replygraph.version import VERSION

_LEAST_REPLIES = 20


def evaluate(
    source: Input,
    *,
    model: ModelChoice | None = None,
    predictions: Input | None = None,
    against: ModelChoice | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> dict[str, Any]:
    """Hide the labels, link the messages with `model` (or take `predictions`), and score that.

    The result is what `replygraph evaluate --json` prints. Scores run from 0 to 100, and those that
    the labels do not allow are left out. `against` adds a paired test with a second model.
    `rules` has the scores of simple rules on the same labels, unless the model is itself one.
    Ranking instances are ranked, by `ranker` unless a model is named, and the test is Wilcoxon's.
    """
    if model is not None and predictions is not None:
        raise ReplyGraphError("give a model or predictions, not both")
    given, selection = open_input(source, **reading)
    of_instances, inputs = separate(given, selection)
    if of_instances and inputs:
        raise ReplyGraphError(
            f"{of_instances.sources[0].name} holds ranking instances and {inputs.sources[0].name} "
            "messages; score one kind at a time"
        )
    if inputs is None:
        assert of_instances is not None
        return evaluate_instances(of_instances, model, predictions, against, Progress(progress))
    channels = _read_gold(inputs, selection, any_size=predictions is not None)
    gold = [each for each in channels if len(each.scored)]
    rival = None if against is None else load_model(against)
    rules = None
    if predictions is None:
        loaded = load_model("default" if model is None else model)
        name, units = loaded.name, _score_model(gold, loaded, Progress(progress))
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
        theirs = _score_model(gold, rival, Progress(progress))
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
