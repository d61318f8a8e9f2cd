"""The paper's model alone: its full size, its masks' depth, its future work, speed and settings."""

import time
from collections.abc import Sequence
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import replygraph
from replygraph import Message
from replygraph.models.masked_transformer.inference import MaskedTransformerModel, Passage
from replygraph.models.masked_transformer.windows import Conversation

from ..command import save_figure
from ..tables import beside, markdown, mean_and_deviation
from . import data
from .runs import Runs
from .systems import small
from .tables import LINK_SCORES, TABLE_4, TABLE_5, TABLE_6, TABLE_7, THREAD_SCORES, TREE_SCORES

_SEEDS = range(5)

# Of figure 4.
_DEPTHS = {"1": 1, "2": 2, "4": 4, "8": 8, "all": None}
_MASKS = {"ancestor": "Ancestor depth d", "temporal": "Temporal depth t"}
_POSITIONS = {True: "positions", False: "no positions"}

# Of the speed table.
_TIMED_MESSAGES = 1000
_STRETCHES_IN_STEP = 25


def full_size(runs: Runs) -> str:
    reddit, name = runs.model("reddit", data.reddit), "Masked transformer"
    trees = [
        [title, *beside(runs.outcome(reddit, part).scores, TREE_SCORES, paper[name])]
        for title, part, paper in (
            ("`reddit/college` (Reddit-small)", data.reddit, TABLE_4),
            ("Its deep threads (Reddit-large)", data.reddit_deep, TABLE_5),
        )
    ]
    chats = []
    for title, recipe, row in (
        ("Text alone", "ubuntu-text", name),
        ("+ F", "ubuntu-features", f"{name} + F"),
    ):
        scores = runs.outcome(runs.model(recipe, data.ubuntu), data.ubuntu).scores
        links = beside(scores, LINK_SCORES, TABLE_6[row])
        chats.append([title, *links, *beside(scores, THREAD_SCORES, TABLE_7[row])])
    titles = ["Ubuntu dev", *LINK_SCORES.values(), *THREAD_SCORES.values()]
    return f"{markdown(['Test set', *TREE_SCORES.values()], trees)}\n\n{markdown(titles, chats)}"


def figure_4(runs: Runs) -> str:
    """Draws graph accuracy by the depth of each mask, and gives the values as a table."""
    figure = Figure(figsize=(8, 3), layout="constrained")
    panels = figure.subplots(1, len(_MASKS), sharey=True)
    first = runs.outcome("first", data.reddit).scores["parent_accuracy"]
    rows = []
    for panel, (mask, title) in zip(panels, _MASKS.items(), strict=True):
        for positions, way in _POSITIONS.items():
            masked = (small(mask=mask, mask_depth=d, positions=positions) for d in _DEPTHS.values())
            accuracies = [
                runs.outcome(each, data.reddit).scores["parent_accuracy"] for each in masked
            ]
            panel.plot(list(_DEPTHS), accuracies, "o-" if positions else "s--", label=way)
            rows.append([f"{title}, {way}", *(f"{each:.1f}" for each in accuracies)])
        panel.axhline(first, color="grey", linestyle=":", label="predict first")
        panel.set_xlabel(title)
    panels[0].set_ylabel("Graph accuracy")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    save_figure(figure, "masked-transformer-depths.svg")
    return markdown(["Graph accuracy", *_DEPTHS], rows)


def future_work(runs: Runs) -> str:
    options: dict[str, dict[str, Any]] = {
        "The small setting": {},
        "`scheduled_sampling = 1.0`": {"scheduled_sampling": 1.0},
        "`beam = 4`": {"beam": 4},
        "`siamese = true`": {"siamese": True},
        "The gold mask at test time": {"gold_mask": True},
    }
    rows = [[title, *_over_seeds(runs, changes)] for title, changes in options.items()]
    return markdown(["Five seeds each", *TREE_SCORES.values()], rows)


def _over_seeds(runs: Runs, changes: dict[str, Any]) -> list[str]:
    results = [runs.outcome(small(seed=seed, **changes), data.reddit).scores for seed in _SEEDS]
    return [mean_and_deviation([each[name] for each in results]) for name in TREE_SCORES]


def speed(runs: Runs) -> str:
    """What the siamese variant gains in speed, at the paper's size and as `link` runs it."""
    rows = []
    for title, part, source in (
        ("Reddit", data.reddit_slice, data.reddit),
        ("Ubuntu + F", data.ubuntu_slice, data.ubuntu),
    ):
        for siamese in (False, True):
            name = f"{title}, siamese" if siamese else title
            rates = runs.kept(
                f"speed of {name}", partial(_measure_rates, runs, part, source, siamese)
            )
            rows.append([name, *(f"{rate:,.0f}" for rate in rates)])
    return markdown(
        ["Messages a second", "`link`", "Without the encoder", "And 25 stretches in step"], rows
    )


def _measure_rates(runs: Runs, part: data.Data, source: data.Data, siamese: bool) -> list[float]:
    """The weights do not bear on the speed, so one epoch on a slice makes the model."""
    config = runs.folder / "speed.toml"
    config.write_text(f"siamese = {str(siamese).lower()}\n")
    splits = part(runs.data)
    model = replygraph.train(
        splits.train,
        dev=splits.dev,
        architecture="masked-transformer",
        config=config,
        epochs=1,
        freeze_encoder=True,
        output=runs.folder / "speed",
    )
    assert isinstance(model, MaskedTransformerModel)
    lines = replygraph.read(source(runs.data).dev)
    messages = list(islice((each for each in lines if each.kind == "message"), _TIMED_MESSAGES))
    remembered = cache(model.encode)  # so the second pass encodes nothing
    model.encode = lambda texts: remembered(tuple(texts))
    return [_rate(messages, model), _rate(messages, model), _rate_in_step(messages, model)]


def _rate(messages: Sequence[Message], model: MaskedTransformerModel) -> float:
    started = time.perf_counter()
    replygraph.link(messages, model=model, ignore_known=True)
    return len(messages) / (time.perf_counter() - started)


def _rate_in_step(messages: Sequence[Message], model: MaskedTransformerModel) -> float:
    """Copies of one stretch as a batch, for which the weights are fetched from memory once."""
    size = model.spec.window * (1 if model.spec.is_tree else 2)
    conversation = Conversation(messages[:size], model.spec)
    rows = np.arange(size)
    embeddings = model.encode(conversation.texts(rows))
    started = time.perf_counter()
    model.search(
        [Passage(conversation, range(size), [()] * size, rows, embeddings)] * _STRETCHES_IN_STEP
    )
    return _STRETCHES_IN_STEP * size / (time.perf_counter() - started)


def paper_settings(runs: Runs) -> str:
    """A slice is too small for its scores to mean anything: this shows that the recipes run."""
    rows = []
    for recipe, part in (
        ("paper-reddit", data.reddit_slice),
        ("paper-ubuntu", data.ubuntu_slice),
        ("paper-ubuntu-features", data.ubuntu_slice),
    ):
        outcome = runs.outcome(runs.model(recipe, part, epochs=1), part)
        rows.append([recipe, str(len(outcome.items["ranked"])), f"{outcome.scores['link_f']:.1f}"])
    return markdown(["Recipe", "Messages scored", "Link F"], rows)
