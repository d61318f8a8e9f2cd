"""`rank`: which of its candidates does each response answer?"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.features.events import Floats
from replygraph.instances import Instance
from replygraph.models.base import Model
from replygraph.models.loading import ModelChoice, best_available_ranker, load_model
from replygraph.models.topic_discourse import reasons
from replygraph.models.topic_discourse.model import ARCHITECTURE, TopicDiscourseModel
from replygraph.progress import Progress
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.instances import read_instances

_LONG_INPUT = 50  # instances


def rank(
    source: Input,
    *,
    model: ModelChoice | None = None,
    explain: bool = False,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Each instance as it was given, with `scores`: one for each candidate, higher for likelier.

    `source` is a JSON Lines file, `-`, a dict, dicts or a DataFrame. An instance has `response`,
    `candidates` (oldest first) and, if you have them, `response_context` and `candidate_context`.
    `explain` adds `reasons`. With no `model`, `ranker` is used: with a warning and without its
    sentence encoder, where that cannot be had.
    """
    loaded = None if model is None else load_model(model)
    instances = list(read_instances(Inputs(source)))
    if not instances:
        return []
    ranker = loaded or best_available_ranker()
    records = []
    with _ranking(ranker, instances, Progress(progress)) as advance:
        for instance in instances:
            records.append(_ranked(instance, ranker, explain=explain))
            advance(1)
    return records


def scores_of(instances: Sequence[Instance], model: Model, progress: Progress) -> list[list[float]]:
    """As `rank` writes them."""
    scores = []
    with _ranking(model, instances, progress) as advance:
        for instance in instances:
            scores.append(_rounded(model.rank(instance)))
            advance(1)
    return scores


def can_explain(model: Model | None) -> bool:
    return model is None or isinstance(model, TopicDiscourseModel)


def with_topics(model: Model, purpose: str) -> TopicDiscourseModel:
    if not isinstance(model, TopicDiscourseModel):
        raise ReplyGraphError(
            f"the model '{model.name}' has no topics or roles, so it cannot {purpose}; "
            f"use 'ranker', or one trained with --architecture {ARCHITECTURE}"
        )
    return model


def _ranking(
    model: Model, instances: Sequence[Instance], progress: Progress
) -> AbstractContextManager[Callable[[int], None]]:
    return progress.task(f"Ranking with {model.name}", len(instances), least=_LONG_INPUT)


def _ranked(instance: Instance, model: Model, *, explain: bool) -> dict[str, Any]:
    record = instance.to_record()
    if "scores" in record:  # the reasons of an earlier ranking are not those of this one
        record.pop("reasons", None)
    if not explain:
        return record | {"scores": _rounded(model.rank(instance))}
    scores, why = reasons.explain(with_topics(model, "explain a ranking"), instance)
    return record | {"scores": _rounded(scores), "reasons": why}


def _rounded(scores: Floats) -> list[float]:
    return [round(score, 6) + 0.0 for score in scores.tolist()]
