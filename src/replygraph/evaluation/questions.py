"""Scoring questions and their answers, against the labels in the messages' `meta`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import Counts, confidence_counts
from replygraph.messages import Message
from replygraph.questions.exchanges import Exchange


class QuestionLabels(NamedTuple):
    """Of one channel, by position. The dicts have the later messages of each question."""

    labelled: list[int]
    questions: set[int]
    answers: dict[int, list[int]]
    best_for: dict[int, list[int]]
    solves: dict[int, list[int]]


def read_question_labels(channel: Sequence[Message]) -> QuestionLabels:
    """A message is labelled if its `question` is true or false, also as a table spells that."""
    stated = [str(message.meta.get("question")).lower() for message in channel]
    labelled = [at for at, value in enumerate(stated) if value in ("true", "false")]
    questions = {channel[at].id: at for at in labelled if stated[at] == "true"}
    found: dict[str, dict[int, list[int]]] = {"answers": {}, "best_for": {}, "solves": {}}
    for at, message in enumerate(channel if questions else ()):
        named = {key: _ids(message.meta[key]) for key in found if key in message.meta}
        named["answers"] = named.get("answers", set()) | named.get("best_for", set())
        for key, names in named.items():
            for name in names & questions.keys():
                found[key].setdefault(questions[name], []).append(at)
    return QuestionLabels(labelled, set(questions.values()), **found)


def _ids(value: Any) -> set[str]:
    """A list of them, as such or in a table's cell, or a single one."""
    if isinstance(value, str):
        return {name.strip("\"' ") for name in value.strip("[]").split(",")}
    return set(map(str, np.ravel(value)))


def as_exported(gold: LabelledChannel) -> list[Message]:
    """The messages with the links that their writers clicked, and without all other labels."""
    messages = list(gold.messages)
    for at, parents in enumerate(gold.parents):
        is_click = messages[at].meta.get("link_by", "click") == "click" and not gold.annotated
        if parents and parents != (at,) and is_click:
            messages[at] = replace(
                messages[at], reply_to=tuple(str(messages[p].id) for p in parents)
            )
    return messages


def count_questions(
    channel: Sequence[Message], labels: QuestionLabels, exchanges: Iterable[Exchange]
) -> Counts:
    """Each labelled message's share of each count. The confidences are those of the pairs."""
    by_id = {exchange.message.id: exchange for exchange in exchanges}
    rows = []
    for at in labels.labelled:
        found, answers = by_id.get(channel[at].id), labels.answers.get(at, ())
        best, status = found and found.best, found and found.status
        is_right = bool(best and any(channel[each].id == best.id for each in answers))
        asks, solved = at in labels.questions, at in labels.solves
        kinds = {
            "questions": (asks, bool(found)),
            "answers": (bool(answers), bool(best)),
            "unanswered": (asks and not answers, status == "unanswered"),
            "solved": (solved, status == "solved"),
        }
        row: dict[str, float] = {}
        for kind, (true, guess) in kinds.items():
            row |= {f"gold_{kind}": true, f"predicted_{kind}": guess, f"right_{kind}": true & guess}
        stated = found.answer_confidence if found and best else None
        rows.append(
            row | {"right_answers": is_right, "stated": np.nan if stated is None else stated}
        )
    counts = {name: np.array([row[name] for row in rows], np.float64) for name in rows[0]}
    judged, right = counts["predicted_answers"] > 0, counts["right_answers"] > 0
    by_confidence = confidence_counts(counts.pop("stated"), judged, right)
    return counts | {name: np.asarray(each, np.float64) for name, each in by_confidence.items()}
