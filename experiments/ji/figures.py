"""Figures 2, 4, 5 and 6. All but the first are of the model with our changes, on dev."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from replygraph.models.topic_discourse.features import lay_out
from replygraph.models.topic_discourse.inference import Latent

from ..command import save_figure
from ..tables import markdown
from .runs import Runs, load_topic_model
from .systems import CMV, SETS, DataSet, match_dvae

_SWEEPS = {"topics": ("K", (5, 10, 25, 50, 100)), "roles": ("D", (1, 2, 3, 5, 8))}
_KINDS = {True: "true pairs", False: "false pairs"}
_SHOWN_TRANSITIONS = 6


def figures(runs: Runs) -> str:
    """Draws all four into docs/research/, and gives the values of the sweeps."""
    for name, draw in (
        ("positions", _positions),
        ("similarity", _similarity),
        ("transitions", _transitions),
    ):
        figure, panels = _two_panels()
        for panel, data in zip(panels, SETS, strict=True):
            draw(panel, runs, data)
            panel.set_title(data.title)
        panels[0].set_ylabel("Share (%)")
        _finish(figure, name)
    return _sweeps(runs)


def _two_panels() -> tuple[Figure, Sequence[Axes]]:
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    return figure, figure.subplots(1, 2)


def _finish(figure: Figure, name: str) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    save_figure(figure, f"topic-discourse-{name}.svg")


def _bars(
    panel: Axes,
    labels: Sequence[str],
    values: Mapping[bool, Sequence[object]],
    bins: Sequence[object],
) -> None:
    """The share of true and of false pairs whose value is each of `bins`."""
    for offset, (kind, title) in zip((-0.2, 0.2), _KINDS.items(), strict=True):
        counts = Counter(values[kind])
        shares = [100 * counts[each] / len(values[kind]) for each in bins]
        panel.bar(np.arange(len(bins)) + offset, shares, 0.4, label=title)
    panel.set_xticks(range(len(bins)), labels)


def _positions(panel: Axes, runs: Runs, data: DataSet) -> None:
    places: dict[bool, list[int]] = {True: [], False: []}
    for instance in runs.instances(data, "train"):
        layout = lay_out(instance)
        for index, place in enumerate(layout.candidate_places):
            fifth = 5 * place.start // len(layout.candidate_passage.sentences)
            back = len(instance.candidates) - 1 - index
            places[index == instance.answer].append(fifth if data == CMV else back)
    _bars(panel, [*"1234", "5" if data == CMV else "5 or more"], places, range(5))
    panel.set_xlabel("Fifth of the quoted text" if data == CMV else "The other party's turns back")


def _pairs(runs: Runs, data: DataSet) -> Iterator[tuple[bool, Latent, int]]:
    """Whether a pair is true, the latents of its instance, and the candidate's row in them."""
    model = load_topic_model(runs.model(data))
    for instance in runs.instances(data, "dev"):
        latent = model.infer(instance.in_context())
        yield from ((row - 1 == instance.answer, latent, row) for row in range(1, len(latent.z)))


def _similarity(panel: Axes, runs: Runs, data: DataSet) -> None:
    edges = np.arange(-0.4, 0.9, 0.2)
    bins: dict[bool, list[int]] = {True: [], False: []}
    for true, latent, row in _pairs(runs, data):
        if latent.z[0].any() and latent.z[row].any():  # a text with no topic word has no angle
            bins[true].append(int(np.digitize(latent.z[0] @ latent.z[row], edges)))
    _bars(panel, [""] * (len(edges) + 1), bins, range(len(edges) + 1))
    panel.set_xticks(np.arange(len(edges)) + 0.5, [f"{round(edge, 1) + 0.0}" for edge in edges])
    panel.set_xlabel("Cosine of the two topic vectors")


def _transitions(panel: Axes, runs: Runs, data: DataSet) -> None:
    steps: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
    for true, latent, row in _pairs(runs, data):
        steps[true].append((int(latent.d[row].argmax()), int(latent.d[0].argmax())))
    commonest = [step for step, _ in Counter(steps[True]).most_common(_SHOWN_TRANSITIONS)]
    asks = load_topic_model(runs.model(data)).words.asks
    labels = ["→".join(f"{r}?" if asks(r) else str(r) for r in step) for step in commonest]
    _bars(panel, labels, steps, commonest)
    panel.set_xlabel("Initiation's role → response's (? asks)")


def _sweeps(runs: Runs) -> str:
    figure, panels = _two_panels()
    tables = []
    for panel, (key, (letter, values)) in zip(panels, _SWEEPS.items(), strict=True):
        changes: list[dict[str, Any]] = [{key: value} for value in values]
        rows = []
        for number, data in enumerate(SETS):
            for name, style, systems in (
                ("the model", "o-", [runs.model(data, **each) for each in changes]),
                ("Match_DVAE", "s--", [match_dvae(data, **each) for each in changes]),
            ):
                hits = [runs.outcome(each, data, "dev").scores["hits_at_1"] for each in systems]
                title = f"{data.title}, {name}"
                panel.plot(list(map(str, values)), hits, style, color=f"C{number}", label=title)
                rows.append([title, *(f"{each:.1f}" for each in hits)])
        panel.set_xlabel(f"{key.capitalize()}, {letter}")
        tables.append(markdown([f"Hits@1 by {letter}", *map(str, values)], rows))
    panels[0].set_ylabel("Hits@1")
    _finish(figure, "sweeps")
    return "\n\n".join(tables)
