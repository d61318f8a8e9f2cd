"""Fitting the few weights that turn a ranking into links."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby, islice

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import Floats
from replygraph.instances import Instance
from replygraph.models.topic_discourse.links import LinkWeights, Rank, link_options

_EXAMPLES = 500
_PULL = 0.2  # towards the default weights
_DEFAULTS = asdict(LinkWeights())

# The options' values, of shape (options, weights), and which options are right.
Example = tuple[Floats, list[bool]]


def fit_link_weights(
    channels: Sequence[LabelledChannel], instances: Sequence[Instance], rank: Rank
) -> LinkWeights:
    """Instances alone tell only how far to trust the score."""
    examples = list(_from_links(channels, rank)) or list(_from_instances(instances, rank))
    if not examples:
        return LinkWeights()
    defaults = np.array(list(_DEFAULTS.values()))
    values = np.zeros((len(examples), max(len(right) for _, right in examples), len(defaults)))
    offered, correct = np.full((2, *values.shape[:2]), -np.inf)
    for row, (own, right) in enumerate(examples):
        values[row, : len(own)], offered[row, : len(own)] = own, 0
        correct[row, np.flatnonzero(right)] = 0

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, drift = values @ weights, weights - defaults
        loss = np.sum(logsumexp(logits + offered, 1) - logsumexp(logits + correct, 1))
        errors = softmax(logits + offered, 1) - softmax(logits + correct, 1)
        gradient = np.einsum("eo,eow->w", errors, values)
        return float(loss + _PULL * drift @ drift), gradient + 2 * _PULL * drift

    fitted = minimize(loss_and_gradient, defaults, jac=True, method="L-BFGS-B").x
    return LinkWeights(**dict(zip(_DEFAULTS, fitted.round(3).tolist(), strict=True)))


def _from_links(channels: Sequence[LabelledChannel], rank: Rank) -> Iterator[Example]:
    linked = [
        (channel, position)
        for channel in channels
        for position in channel.scored.tolist()
        if channel.parents[position] and channel.messages[position].kind != "system"
    ]
    sample = linked[:: len(linked) // _EXAMPLES + 1]
    for _, group in groupby(sample, key=lambda each: id(each[0])):
        (channel, *_), targets = zip(*group, strict=True)
        # Where only replies are labelled, nothing is known of how often a thread starts.
        has_starts = any(own == (at,) for at, own in enumerate(channel.parents))
        kept = slice(None if has_starts else -1)
        options = link_options(channel.messages, targets, rank)
        for target, (positions, values) in zip(targets, options, strict=True):
            right = [position in channel.parents[target] for position in positions[kept]]
            if any(right):
                yield np.column_stack([values[name] for name in _DEFAULTS])[kept], right


def _from_instances(instances: Sequence[Instance], rank: Rank) -> Iterator[Example]:
    is_score = np.array([name == "score" for name in _DEFAULTS])
    for instance in islice(instances, _EXAMPLES):
        right = [index == instance.answer for index in range(len(instance.candidates))]
        yield np.outer(rank(instance), is_score), right
