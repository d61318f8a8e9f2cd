"""What the network is trained for: its losses and its dev scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy

from replygraph.arrays import Floats
from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import TITLES, count, pooled_scores
from replygraph.evaluation.predictions import predict
from replygraph.models.base import Model
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.inference import SoftAncestorModel
from replygraph.models.soft_ancestor.matcher import Matcher
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Example
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.training.loop import to_tensors
from replygraph.training.splits import by_community, labelled_parts, latest

_CHOOSING_SCORES = ("link_f", "one_to_one")  # they choose the epoch
_CHOOSING_MESSAGES = 5000  # of each community, since they are linked after every epoch
_MOST_COMMUNITIES = 12  # more inputs than these are the files of one collection


class SoftAncestorTask:
    """The losses and the dev scores, for the training loop.

    No reply click starts a thread, so clicks alone would teach that nothing does. On the messages
    between them, the network is held to the starts of the `teacher` that it began as.
    """

    def __init__(
        self,
        examples: Examples,
        dev: Sequence[LabelledChannel],
        featurizer: Featurizer,
        config: Config,
        teacher: nn.Module | None = None,
        matcher: Matcher | None = None,
    ) -> None:
        self.steps, self.featurizer = examples.steps, featurizer
        self._examples, self._config, self._teacher = examples, config, teacher
        self._dev_parts, self._matcher = dev_parts(dev), matcher

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        for example in self._examples.epoch(random):
            inputs = to_tensors(example.inputs)
            if self._matcher:
                inputs["readings"] = torch.from_numpy(self._matcher.read(example.texts.tolist()))
            rounds = network(inputs)
            total = link_loss(rounds, example, self._config.thread_loss)
            unlabelled = ~(example.gold_parents | example.gold_thread).any(axis=1)
            between = torch.from_numpy(unlabelled & (example.visibility[:, 0] < 0))
            if self._teacher and between.any():
                with torch.no_grad():
                    reference = self._teacher(inputs)[-1]
                total = total + _start_drift(rounds[-1][between], reference[between])
            yield total / self._config.window

    def validate(self, network: nn.Module) -> dict[str, float]:
        """The scores that choose the epoch. Each community counts the same."""
        model = as_model(network, self.featurizer, self._matcher)
        scores = scores_by_community(model, self._dev_parts).values()
        found = {name: [own[name] for own in scores if name in own] for name in _CHOOSING_SCORES}
        return {TITLES[name]: float(np.mean(values)) for name, values in found.items() if values}


def dev_parts(
    dev: Sequence[LabelledChannel], most: int = _CHOOSING_MESSAGES
) -> list[LabelledChannel]:
    """As much of each community as it is quick to link."""
    return [
        part
        for channels in by_community(dev).values()
        for part in latest(list(labelled_parts(channels)), most)
    ]


def scores_by_community(
    model: Model, channels: Sequence[LabelledChannel]
) -> dict[str, dict[str, float]]:
    """All are under "" where there is no use in telling them apart."""
    groups = by_community(channels)
    if not 1 < len(groups) <= _MOST_COMMUNITIES:
        groups = {"": list(channels)}
    return {
        name: pooled_scores(count(channel, predict(channel, model)) for channel in own)
        for name, own in groups.items()
    }


def as_model(
    network: nn.Module, featurizer: Featurizer, matcher: Matcher | None = None
) -> SoftAncestorModel:
    """A model that links with the torch network as it stands."""

    @torch.no_grad()
    def run(inputs: dict[str, NDArray[Any]]) -> Floats:
        return np.asarray(network(to_tensors(inputs))[-1].exp().numpy())

    return SoftAncestorModel("training", featurizer, run, matcher=matcher)


def link_loss(rounds: Sequence[Tensor], example: Example, thread_weight: float) -> Tensor:
    labels = example.gold_parents, example.gold_thread, example.visibility
    parents, thread, visibility = map(torch.from_numpy, labels)
    return partial_label_loss(rounds, parents, thread, thread_weight, visibility)


def partial_label_loss(
    rounds: Sequence[Tensor],
    gold_parents: Tensor,
    gold_thread: Tensor,
    thread_weight: float,
    visibility: Tensor | float = 0.0,
) -> Tensor:
    """-log P(a gold parent) - weight * log P(a candidate in the gold thread), summed over rows.

    All of shape (rows, candidates). A row with no True in a mask has no label of that kind, and
    adds nothing for it. The last round, which is the one in use, counts as much as the rest.

    A parent's probability is that given that the link has a label, by Bayes' rule with the log
    odds in `visibility`. So the network itself learns what holds for all messages.
    """
    losses = [
        negative_log_likelihood((each + visibility).log_softmax(1), gold_parents)
        + thread_weight * negative_log_likelihood(each, gold_thread)
        for each in rounds
    ]
    return losses[-1] + sum(losses[:-1]) / max(len(losses) - 1, 1)


def _start_drift(log_probabilities: Tensor, reference: Tensor) -> Tensor:
    """The cross-entropy of "starts a thread" against a reference's, summed over rows."""
    ours, theirs = (
        each[:, 0].exp().clamp(1e-6, 1 - 1e-6) for each in (log_probabilities, reference)
    )
    return binary_cross_entropy(ours, theirs, reduction="sum")


def negative_log_likelihood(log_probabilities: Tensor, gold: Tensor) -> Tensor:
    labelled = gold.any(dim=1)
    return -log_probabilities[labelled].masked_fill(~gold[labelled], -torch.inf).logsumexp(1).sum()
