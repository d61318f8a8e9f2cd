"""What a model, or a file, says of a labelled channel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Indices
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.labels import (
    LabelledChannel,
    Parents,
    components,
    parent_positions,
    scored_components,
)
from replygraph.linking.channel import link_channel
from replygraph.linking.decoding import Candidate
from replygraph.linking.known import find_known
from replygraph.messages import Message, is_left_unknown
from replygraph.models.base import Model


@dataclass(frozen=True)
class Prediction:
    """The predicted links and threads, by position in the labelled channel.

    `ranks` has the best rank of a gold parent, or 0. `confidences` are NaN where there is none.
    """

    parents: list[Parents]
    threads: Indices
    ranks: Indices | None
    confidences: NDArray[np.float64] | None = None


def predict(
    gold: LabelledChannel, model: Model, advance: Callable[[int], None] | None = None
) -> Prediction:
    """Link the channel with its labels hidden."""
    ranks = np.zeros(len(gold.messages), np.int64)

    def note_rank(position: int, options: Sequence[Candidate]) -> None:
        if gold.parents[position]:
            ranked = sorted(options, key=lambda option: -(option[1] or 0))
            hits = (n for n, (p, _) in enumerate(ranked, start=1) if p in gold.parents[position])
            ranks[position] = next(hits, 0)

    linked = link_channel(gold.messages, model, advance=advance, observe=note_rank)
    return _prediction(gold, linked, ranks)


def from_file(gold: LabelledChannel, linked: Sequence[Message], file: str) -> Prediction:
    """Match a file's messages to the labelled ones by id."""
    by_id = {message.id: message for message in linked}
    differing = []
    for position in gold.scored:
        name = gold.messages[position].id
        if name not in by_id or (by_id[name].reply_to is None and by_id[name].thread is None):
            raise _missing(gold, position, file)
        if by_id[name].text not in ("", gold.messages[position].text):
            differing.append(name)
    if differing:
        logger.warning(
            "%s: %d messages of channel %r, such as %r, have another text than the labelled ones",
            file,
            len(differing),
            gold.name,
            differing[0],
        )
    return _prediction(gold, [by_id.get(message.id, message) for message in gold.messages], None)


def from_link_list(gold: LabelledChannel, parents: list[Parents], file: str) -> Prediction:
    """The links that a file in the IRC corpus's format gives this channel."""
    for position in gold.scored:
        if not parents[position]:
            raise _missing(gold, position, file)
    return from_parents(gold, parents)


def _missing(gold: LabelledChannel, position: int, file: str) -> ReplyGraphError:
    name = gold.messages[position].id
    return ReplyGraphError(f"{file}: no prediction for message {name!r} of channel {gold.name!r}")


def from_parents(
    gold: LabelledChannel, parents: list[Parents], ranks: Indices | None = None
) -> Prediction:
    """For a system that gives only links, whose threads follow from them."""
    threads = scored_components(gold, parents) if gold.links_make_threads else components(parents)
    return Prediction(parents, threads, ranks)


def _prediction(
    gold: LabelledChannel, linked: Sequence[Message], ranks: Indices | None
) -> Prediction:
    parents = parent_positions(linked)
    if gold.links_make_threads and _predicts_links([linked[at] for at in gold.scored]):
        threads = scored_components(gold, parents)
    else:
        stated = find_known(linked).threads
        threads = np.where(stated == NEVER, len(linked) + components(parents), stated)
    # A link to a message that does not exist is a wrong link, not none.
    claimed = []
    for message, found in zip(linked, parents, strict=True):
        absent = max(len(message.reply_to or ()) - len(found), 0)
        claimed.append(found + (NEVER,) * absent)
    confidences = np.array([None if m.reply_to is None else m.confidence for m in linked], float)
    return Prediction(claimed, threads, ranks, confidences)


def _predicts_links(linked: Sequence[Message]) -> bool:
    """Do these messages state links, and not only threads?"""
    unknown = [message for message in linked if message.reply_to is None]
    return not unknown or (len(unknown) < len(linked) and all(map(is_left_unknown, unknown)))
