"""Ways to make a labelled window look like another chat, without making its labels wrong."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Indices
from replygraph.features.transcript import Transcript
from replygraph.messages import Message

# The share of varied windows to which each change is made.
_NO_TIMES, _NO_AUTHORS, _FEWER_NAMES, _SOME_LINKS = 0.25, 0.12, 0.6, 0.2


def some_threads(threads: Indices, random: np.random.Generator) -> NDArray[np.bool_]:
    """Which messages stay when whole threads are taken out, to leave a quieter channel."""
    numbers = np.unique(threads)
    staying = numbers[random.random(len(numbers)) < random.uniform(0.1, 0.9)]
    return np.isin(threads, [*staying, NEVER, random.choice(threads)])


def with_less_evidence(
    transcript: Transcript, rows: Indices, random: np.random.Generator
) -> list[Message]:
    """The messages, perhaps without times, without authors, or with fewer names in their texts."""
    hidden: dict[str, Any] = {}
    if random.random() < _NO_TIMES:
        hidden.update(time=None)
    if random.random() < _NO_AUTHORS:
        hidden.update(author=None, author_id=None, mentions=None)
    share = random.uniform(0.3, 1) * (random.random() < _FEWER_NAMES)
    messages = []
    for row in rows:
        message = replace(transcript.messages[row], **hidden)
        if transcript.addressees[row] != NEVER and random.random() < share:
            message = replace(message, text=transcript.unaddressed_texts[row], mentions=None)
        messages.append(message)
    return messages


def some_links(count: int, random: np.random.Generator) -> NDArray[np.bool_]:
    """Which messages come with their link, as in an export with reply clicks."""
    share = random.uniform(0, 0.6) * (random.random() < _SOME_LINKS)
    return random.random(count) < share
