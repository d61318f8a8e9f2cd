"""The objectives of section 3.3: topics and roles from any text, and ranking from instances."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from replygraph.arrays import Floats, Indices
from replygraph.evaluation.metrics import TITLES, rank_scores
from replygraph.models.topic_discourse.train.batches import Batch, InstanceTable, UtteranceTable
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.network import (
    Latents,
    Posterior,
    TopicDiscourseNetwork,
)

_TINY = 1e-9


_LEAST_STEPS = 40  # an epoch goes over a small corpus several times
_UTTERANCES_AN_INSTANCE = 4
_SCORING_BATCH = 256


def latent_losses(
    latents: Latents,
    posterior: Posterior,
    z: Tensor,
    d: Tensor,
    *,
    counts: Tensor,
    context_counts: Tensor,
    context_of: Tensor,
) -> dict[str, Tensor]:
    """Over utterances. `counts` and `context_counts` are sparse, of shape (texts, words)."""
    theta, topics = latents.theta(z), latents.topic_logits()
    normaliser = (theta @ topics).logsumexp(-1)
    # The sum over a context's words of log p(w | z), without a table of utterances by words.
    context_logits = (context_counts @ topics.T)[context_of]
    lengths = (context_counts @ torch.ones(topics.shape[1], 1))[context_of, 0]
    context = (theta * context_logits).sum(-1) - lengths * normaliser

    (rows, words), repeats = counts.indices(), counts.values()
    by_topic = (theta[rows] * topics.T[words]).sum(-1) - normaliser[rows]
    by_role = (d[rows] * latents.role_log_probabilities().T[words]).sum(-1)
    by_either = torch.logaddexp(by_topic, by_role) - math.log(2)
    roles = posterior.role_logits.softmax(-1)
    return {
        "topics": gaussian_divergence(posterior) - context.mean(),  # Eq. 7
        "roles": role_divergence(posterior.role_logits) - by_role @ repeats / len(z),  # Eq. 8
        "reconstruction": -by_either @ repeats / len(z),  # Eq. 9
        "mutual_information": mutual_information(theta, roles) * latents.config.mi_weight,
    }


def gaussian_divergence(posterior: Posterior) -> Tensor:
    """KL(q(z) || N(0, I))."""
    variance = (2 * posterior.log_sigma).exp()
    return ((posterior.mean**2 + variance - 1) / 2 - posterior.log_sigma).sum(-1).mean()


def role_divergence(logits: Tensor) -> Tensor:
    """KL(q(d) || uniform)."""
    ratios = logits.log_softmax(-1) + math.log(logits.shape[-1])
    return (logits.softmax(-1) * ratios).sum(-1).mean()


def mutual_information(theta: Tensor, roles: Tensor) -> Tensor:
    """Eqs. 10 and 11, with p(topic, role) counted over the batch."""
    joint = theta.T @ roles / len(theta) + _TINY
    return (joint * (joint / joint.sum(0) / joint.sum(1, keepdim=True)).log()).sum()


def hinge(scores: Tensor, real: Tensor, answers: Tensor, margin: float) -> Tensor:
    """Eq. 12. `scores` and `real` are (instances, candidates)."""
    negatives = real * (torch.arange(scores.shape[1]) != answers[:, None])
    shortfall = functional.relu(margin - scores.gather(1, answers[:, None]) + scores)
    return (shortfall * negatives).sum(1).mean()


def softmax_loss(scores: Tensor, real: Tensor, answers: Tensor) -> Tensor:
    return functional.cross_entropy(scores.masked_fill(real == 0, -math.inf), answers)


def _steps(items: int, batch: int) -> int:
    return max(-(-items // batch), _LEAST_STEPS)


def _shuffled(items: int, batch: int, random: np.random.Generator) -> Iterator[Indices]:
    parts = -(-items // batch)
    for step in range(_steps(items, batch)):
        if step % parts == 0:
            batches = np.array_split(random.permutation(items), parts)
        yield batches[step % parts]


def _in_order(items: int) -> list[Indices]:
    return np.array_split(np.arange(items), -(-items // _SCORING_BATCH))


class LatentTask:
    """The bounds alone, which need no label."""

    def __init__(self, train: UtteranceTable, dev: UtteranceTable, config: TopicConfig) -> None:
        self._train, self._dev = train, dev
        self._batch = config.batch * _UTTERANCES_AN_INSTANCE
        self.steps = _steps(len(train), self._batch)

    def losses(self, network: Any, random: np.random.Generator, epoch: int) -> Iterator[Tensor]:
        for numbers in _shuffled(len(self._train), self._batch, random):
            yield self._loss(network, self._train, numbers)

    @torch.no_grad()
    def validate(self, network: Any) -> dict[str, float]:
        parts = _in_order(len(self._dev))
        total = sum(self._loss(network, self._dev, part).item() * len(part) for part in parts)
        return {"Bound": -total / len(self._dev)}

    @staticmethod
    def _loss(network: TopicDiscourseNetwork, table: UtteranceTable, numbers: Indices) -> Tensor:
        texts = table.texts(numbers)
        posterior = network.latents(**texts.inputs)
        drawn = network.latents.draw(posterior)
        losses = latent_losses(network.latents, posterior, *drawn, **texts.targets)
        return torch.stack(list(losses.values())).sum()


class RankingTask:
    """Eq. 13, with the signs put right. Unless `joint`, topics and roles stay as they are."""

    def __init__(self, train: InstanceTable, dev: InstanceTable, config: TopicConfig) -> None:
        self._train, self._dev, self._config = train, dev, config
        self.steps = _steps(len(train), config.batch)

    def losses(self, network: Any, random: np.random.Generator, epoch: int) -> Iterator[Tensor]:
        config = self._config
        joint = bool(config.joint)
        network.latents.train(joint)
        for numbers in _shuffled(len(self._train), config.batch, random):
            batch = self._train.batch(numbers)
            scores, bounds = _forward(network, batch, with_bounds=joint)
            real = batch.inputs["real"][:, 1:]
            if config.ranking_loss == "hinge":
                ranking = hinge(scores, real, batch.answers, config.margin)
            else:
                ranking = softmax_loss(scores, real, batch.answers)
            yield torch.stack([ranking * config.ranking_weight, *bounds]).sum()

    def validate(self, network: Any) -> dict[str, float]:
        scores = rank_scores(candidate_scores(network, self._dev), self._dev.answers.tolist())
        return {TITLES[name]: score for name, score in scores.items()}


@torch.no_grad()
def candidate_scores(network: TopicDiscourseNetwork, table: InstanceTable) -> list[Floats]:
    scores = []
    for numbers in _in_order(len(table)):
        batch = table.batch(numbers)
        padded = _forward(network, batch, with_bounds=False)[0].numpy()
        counts = batch.inputs["real"].sum(1).int().tolist()
        scores += [row[:count] for row, count in zip(padded, counts, strict=True)]
    return scores


def _forward(
    network: TopicDiscourseNetwork, batch: Batch, *, with_bounds: bool
) -> tuple[Tensor, list[Tensor]]:
    latents, texts = network.latents, batch.texts
    with torch.set_grad_enabled(with_bounds):
        posterior = latents(**texts.inputs)
        drawn = latents.draw(posterior)
        z, d = latents.to_match(posterior, *drawn)
    bounds = latent_losses(latents, posterior, *drawn, **texts.targets) if with_bounds else {}
    matched = network.matching(z[batch.slots], d[batch.slots], **batch.inputs)
    return matched.scores, list(bounds.values())
