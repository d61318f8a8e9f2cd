"""Linking one channel: blocks in, scores, linked messages out."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from replygraph.features.events import NEVER, Indices
from replygraph.linking.blocks import blocks
from replygraph.linking.decoding import Decoder, Option
from replygraph.linking.doubt import Doubt, without_weak_links
from replygraph.linking.known import find_known
from replygraph.linking.notes import Notes
from replygraph.messages import Message, without_guesses
from replygraph.models.base import Model, Scores


def link_channel(
    channel: Sequence[Message],
    model: Model,
    *,
    doubt: Doubt | None = None,
    notes: Notes | None = None,
    advance: Callable[[int], None] | None = None,
    observe: Callable[[int, Sequence[Option]], None] | None = None,
) -> list[Message]:
    """`advance` hears how many more messages are done; `observe`, each message's candidates."""
    channel = [without_guesses(message) for message in channel]
    known = find_known(channel)
    doubt = doubt or Doubt()
    decoder = Decoder(
        channel, known, by_rule=model.is_rule, alternatives=doubt.alternatives or 0, notes=notes
    )
    reported = 0
    for block, positions in blocks(channel, known):
        targets = positions[block.targets].tolist()
        answers = _options_and_choices(model.score(block), positions)
        for target, (options, choice) in zip(targets, answers, strict=True):
            decoder.link_up_to(target)
            decoder.link_next(options, choice)
            if observe:
                observe(target, options)
        if advance:
            advance(len(decoder.linked) - reported)
            reported = len(decoder.linked)
    decoder.link_up_to(len(channel))
    if notes:
        notes.note_words(channel, model)
    if advance:
        advance(len(channel) - reported)
    if doubt.min_confidence:
        return without_weak_links(decoder.linked, known, doubt)
    return decoder.linked


def _options_and_choices(scores: Scores, positions: Indices) -> Iterator[tuple[list[Option], int]]:
    candidates = np.where(scores.candidates == NEVER, NEVER, positions[scores.candidates])
    weights = (
        np.full(candidates.shape, None) if scores.probabilities is None else scores.probabilities
    )
    choices = np.full(len(candidates), NEVER) if scores.choices is None else scores.choices
    choices = np.where(choices == NEVER, NEVER, positions[choices])
    for parents, own, choice in zip(candidates.tolist(), weights.tolist(), choices, strict=True):
        options = [option for option in zip(parents, own, strict=True) if option[0] != NEVER]
        yield options, int(choice)
