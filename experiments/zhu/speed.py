"""What the encode-once variant gains in speed, at the paper's size and as `link` runs it."""

import time
from collections.abc import Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

import replygraph
from replygraph import Message
from replygraph.models.masked_transformer.inference import Passage
from replygraph.models.masked_transformer.windows import Conversation

from ..tables import markdown
from . import data
from .data import Data
from .runs import Runs

_MESSAGES = 1000
_STRETCHES = 25


def speed(runs: Runs) -> str:
    rows = []
    for title, part, source in (
        ("Reddit", data.reddit_slice, data.reddit),
        ("Ubuntu + F", data.ubuntu_slice, data.ubuntu),
    ):
        for siamese in (False, True):
            name = title + ", siamese" * siamese
            rates = runs.kept(f"speed of {name}", partial(_measure, runs, part, source, siamese))
            rows.append([name, *(f"{rate:,.0f}" for rate in rates)])
    return markdown(
        ["Messages a second", "`link`", "Without the encoder", "And 25 stretches in step"], rows
    )


def _measure(runs: Runs, part: Data, source: Data, siamese: bool) -> list[float]:
    """The weights do not bear on the speed, so one epoch on a slice makes the model."""
    (config := runs.folder / "speed.toml").write_text(f"siamese = {str(siamese).lower()}\n")
    splits = part(runs.data)
    model: Any = replygraph.train(
        splits.train,
        dev=splits.dev,
        architecture="masked-transformer",
        config=config,
        epochs=1,
        freeze_encoder=True,
        output=runs.folder / "speed",
    )
    lines = replygraph.read(source(runs.data).dev)
    messages = list(islice((each for each in lines if each.kind == "message"), _MESSAGES))
    remembered = cache(model.encode)  # so the second pass encodes nothing
    model.encode = lambda texts: remembered(tuple(texts))
    return [_rate(messages, model), _rate(messages, model), _rate_in_step(messages, model)]


def _rate(messages: Sequence[Message], model: Any) -> float:
    started = time.perf_counter()
    replygraph.link(messages, model=model, ignore_known=True)
    return len(messages) / (time.perf_counter() - started)


def _rate_in_step(messages: Sequence[Message], model: Any) -> float:
    """Copies of one stretch as a batch, for which the weights are fetched from memory once."""
    size = model.spec.window * (1 if model.spec.is_tree else 2)
    conversation = Conversation(messages[:size], model.spec)
    rows = np.arange(size)
    vectors = model.encode(conversation.texts(rows))
    started = time.perf_counter()
    model.search([Passage(conversation, range(size), [()] * size, rows, vectors)] * _STRETCHES)
    return _STRETCHES * size / (time.perf_counter() - started)
