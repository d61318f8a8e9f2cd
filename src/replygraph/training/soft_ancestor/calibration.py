"""The temperature at which a network's confidence is as often right as it says."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from replygraph.evaluation.labels import LabelledChannel
from replygraph.linking.channel import link_channel
from replygraph.linking.choosing import Option
from replygraph.models.base import Model
from replygraph.training.soft_ancestor.stretch import has_few_links

_LEAST_LINKS = 300
_BOUNDS = (0.5, 2.0)


def fit_temperature(model: Model, channels: Sequence[LabelledChannel]) -> float | None:
    """None with too few links. Labels here and there are no fair sample, and are left out."""
    cases = [
        case
        for channel in channels
        if any(channel.parents) and not has_few_links(channel)
        for case in _cases(model, channel)
    ]
    if len(cases) < _LEAST_LINKS:
        return None
    logits = np.full((len(cases), max(len(own) for own, _ in cases)), -np.inf)
    for row, (own, _) in zip(logits, cases, strict=True):
        row[: len(own)] = np.log(np.clip(own, 1e-12, None))
    right = np.array([is_right for _, is_right in cases])

    def surprise(temperature: float) -> float:
        confidence = softmax(logits / temperature, axis=1).max(axis=1)
        return float(-np.log(np.where(right, confidence, 1 - confidence).clip(1e-6)).mean())

    return round(float(minimize_scalar(surprise, bounds=_BOUNDS, method="bounded").x), 2)


def _cases(model: Model, channel: LabelledChannel) -> list[tuple[list[float], bool]]:
    """For each labelled link, the candidates' probabilities and whether the best one is right."""
    cases, scored = [], set(channel.scored.tolist())

    def note(position: int, options: Sequence[Option]) -> None:
        if position in scored and channel.parents[position]:
            probabilities = [probability or 0.0 for _, probability in options]
            best = options[int(np.argmax(probabilities))][0]
            cases.append((probabilities, best in channel.parents[position]))

    link_channel(channel.messages, model, observe=note)
    return cases
