"""The two things to learn: topics and roles from any text, and ranking from instances."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.ranks import rank_scores
from replygraph.features.events import Floats, Indices
from replygraph.training.topic_discourse.batches import Batch, InstanceTable, UtteranceTable
from replygraph.training.topic_discourse.config import TopicConfig
from replygraph.training.topic_discourse.loss import hinge, latent_losses, softmax_loss
from replygraph.training.topic_discourse.matching import TopicDiscourseNetwork

_LEAST_STEPS = 40  # an epoch goes over a small corpus several times
_UTTERANCES_AN_INSTANCE = 4
_SCORING_BATCH = 256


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
