"""What a training step computes: its batch, and the objectives of section 3.3.

`LatentTask` learns topics and roles from any text, and `RankingTask` learns from instances.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from replygraph.arrays import Floats, Indices
from replygraph.evaluation.metrics import TITLES, rank_scores
from replygraph.instances import Instance
from replygraph.models.topic_discourse.extras import ExtrasInput
from replygraph.models.topic_discourse.features import Bags
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import Utterance
from replygraph.models.topic_discourse.train.network import (
    Latents,
    Posterior,
    TopicDiscourseNetwork,
)

_LEAST_STEPS = 40  # an epoch goes over a small corpus several times
_UTTERANCES_PER_INSTANCE = 4  # so that both tasks' batches hold about as many texts
_SCORING_BATCH = 256


class _Texts(NamedTuple):
    """What `Latents` reads, and the counts that it should reconstruct."""

    inputs: dict[str, Tensor]
    targets: dict[str, Tensor]


class UtteranceTable:
    """Utterances by number. Each distinct text is counted once."""

    def __init__(self, utterances: Sequence[Utterance], bags: Bags) -> None:
        rows: dict[str, int] = {}
        self._rows = np.array([[rows.setdefault(t, len(rows)) for t in u] for u in utterances])
        self._counts = bags.counts(list(rows))
        self._topic_bags = bags.for_topics(self._counts)
        self._role_bags = bags.for_roles(self._counts)
        self._topic_counts = bags.topic_counts(self._counts)

    def __len__(self) -> int:
        return len(self._rows)

    def texts(self, numbers: Indices) -> _Texts:
        own = self._rows[numbers, 0]
        contexts, places = np.unique(self._rows[numbers, 1], return_inverse=True)
        context_of = torch.from_numpy(places)
        inputs = {
            "topic_bags": sparse_tensor(self._topic_bags[own]),
            "role_bags": sparse_tensor(self._role_bags[own]),
            "contexts": sparse_tensor(self._topic_bags[contexts]),
            "context_of": context_of,
        }
        targets = {
            "counts": sparse_tensor(self._counts[own]),
            "context_counts": sparse_tensor(self._topic_counts[contexts]),
            "context_of": context_of,
        }
        return _Texts(inputs, targets)


class _Batch(NamedTuple):
    """`slots` (instances, 1 + candidates) has each text's row in `texts`."""

    texts: _Texts
    slots: Tensor
    inputs: dict[str, Tensor]
    answers: Tensor


class InstanceTable:
    """Instances by number, with the input of the extras for each if the model has any."""

    def __init__(
        self, instances: Sequence[Instance], bags: Bags, extras: Sequence[ExtrasInput] | None
    ) -> None:
        self.extras = extras
        self.answers = torch.tensor([each.answer for each in instances])
        self._sizes = np.array([1 + len(each.candidates) for each in instances])
        self._starts = np.cumsum(self._sizes) - self._sizes
        utterances = [Utterance(*own) for each in instances for own in each.in_context()]
        self._utterances = UtteranceTable(utterances, bags)

    def __len__(self) -> int:
        return len(self._sizes)

    def batch(self, numbers: Indices) -> _Batch:
        sizes = self._sizes[numbers]
        places = np.arange(sizes.max())
        filled = places < sizes[:, None]
        slots = (np.cumsum(filled) - 1).reshape(filled.shape)
        inputs = {"real": (filled & (places > 0)).astype(np.float32)}
        if self.extras is not None:
            chosen = [self.extras[number] for number in numbers]
            inputs["features"] = np.concatenate([each.features for each in chosen])[slots]
            inputs["words"] = np.concatenate([each.words for each in chosen])[slots]
        return _Batch(
            self._utterances.texts((self._starts[numbers, None] + places)[filled]),
            torch.from_numpy(slots),
            {name: torch.from_numpy(array) for name, array in inputs.items()},
            self.answers[numbers],
        )


class LatentTask:
    """Learns topics and roles from the variational bounds alone, which need no labels."""

    def __init__(self, train: UtteranceTable, dev: UtteranceTable, config: TopicConfig) -> None:
        self._train, self._dev = train, dev
        self._batch = config.batch * _UTTERANCES_PER_INSTANCE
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
        z, d = network.latents.draw(posterior)
        losses = latent_losses(network.latents, posterior, z, d, **texts.targets)
        return torch.stack(list(losses.values())).sum()


class RankingTask:
    """Learns to rank: Eq. 13, with the signs put right.

    Unless the config says `joint`, topics and roles stay as they are.
    """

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
                ranking = _softmax_loss(scores, real, batch.answers)
            yield torch.stack([ranking * config.ranking_weight, *bounds]).sum()

    def validate(self, network: Any) -> dict[str, float]:
        scores = rank_scores(candidate_scores(network, self._dev), self._dev.answers.tolist())
        return {TITLES[name]: score for name, score in scores.items()}


@torch.no_grad()
def candidate_scores(network: TopicDiscourseNetwork, table: InstanceTable) -> list[Floats]:
    """For each instance of the table."""
    scores = []
    for numbers in _in_order(len(table)):
        batch = table.batch(numbers)
        padded = _forward(network, batch, with_bounds=False)[0].numpy()
        counts = batch.inputs["real"].sum(1).int().tolist()
        scores += [row[:count] for row, count in zip(padded, counts, strict=True)]
    return scores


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
    """The negative bounds as means over the utterances, and the mutual information.

    `counts` and `context_counts` are sparse, of shape (texts, words).
    """
    theta, topics = latents.theta(z), latents.topic_logits()
    normaliser = (theta @ topics).logsumexp(-1)
    # The sum over a context's words of log p(w | z), without a table of utterances by words.
    context_logits = (context_counts @ topics.T)[context_of]
    lengths = (context_counts @ torch.ones(topics.shape[1], 1))[context_of, 0]
    context = (theta * context_logits).sum(-1) - lengths * normaliser

    rows, words = counts.indices()
    repeats = counts.values()
    by_topic = (theta[rows] * topics.T[words]).sum(-1) - normaliser[rows]
    by_role = (d[rows] * latents.role_log_probabilities().T[words]).sum(-1)
    by_either = torch.logaddexp(by_topic, by_role) - math.log(2)
    roles = posterior.role_logits.softmax(-1)
    return {
        "topics": _gaussian_divergence(posterior) - context.mean(),  # Eq. 7
        "roles": _role_divergence(posterior.role_logits) - by_role @ repeats / len(z),  # Eq. 8
        "reconstruction": -by_either @ repeats / len(z),  # Eq. 9
        "mutual_information": mutual_information(theta, roles) * latents.config.mi_weight,
    }


def _gaussian_divergence(posterior: Posterior) -> Tensor:
    """KL(q(z) || N(0, I))."""
    variance = (2 * posterior.log_sigma).exp()
    return ((posterior.mean**2 + variance - 1) / 2 - posterior.log_sigma).sum(-1).mean()


def _role_divergence(logits: Tensor) -> Tensor:
    """KL(q(d) || uniform)."""
    ratios = logits.log_softmax(-1) + math.log(logits.shape[-1])
    return (logits.softmax(-1) * ratios).sum(-1).mean()


def mutual_information(theta: Tensor, roles: Tensor) -> Tensor:
    """Eqs. 10 and 11, with p(topic, role) counted over the batch."""
    joint = theta.T @ roles / len(theta) + 1e-9
    return (joint * (joint / joint.sum(0) / joint.sum(1, keepdim=True)).log()).sum()


def hinge(scores: Tensor, real: Tensor, answers: Tensor, margin: float) -> Tensor:
    """Eq. 12. `scores` and `real` are (instances, candidates)."""
    negatives = real * (torch.arange(scores.shape[1]) != answers[:, None])
    shortfall = functional.relu(margin - scores.gather(1, answers[:, None]) + scores)
    return (shortfall * negatives).sum(1).mean()


def _softmax_loss(scores: Tensor, real: Tensor, answers: Tensor) -> Tensor:
    return functional.cross_entropy(scores.masked_fill(real == 0, -math.inf), answers)


def sparse_tensor(matrix: csr_array) -> Tensor:
    entries = matrix.tocoo()
    places = torch.from_numpy(np.array([entries.row, entries.col], np.int64))
    values = torch.from_numpy(entries.data)
    return torch.sparse_coo_tensor(
        places, values, entries.shape, is_coalesced=True, check_invariants=False
    )


def _forward(
    network: TopicDiscourseNetwork, batch: _Batch, *, with_bounds: bool
) -> tuple[Tensor, list[Tensor]]:
    """The candidates' scores, and the latent losses if those are wanted."""
    latents, texts = network.latents, batch.texts
    with torch.set_grad_enabled(with_bounds):
        posterior = latents(**texts.inputs)
        z, d = latents.draw(posterior)
        topics, roles = latents.to_match(posterior, z, d)
    bounds = latent_losses(latents, posterior, z, d, **texts.targets) if with_bounds else {}
    matched = network.matching(topics[batch.slots], roles[batch.slots], **batch.inputs)
    return matched.scores, list(bounds.values())


def _steps(items: int, batch: int) -> int:
    return max(math.ceil(items / batch), _LEAST_STEPS)


def _shuffled(items: int, batch: int, random: np.random.Generator) -> Iterator[Indices]:
    """The batches of an epoch, shuffled anew for each pass over the items."""
    parts = math.ceil(items / batch)
    for step in range(_steps(items, batch)):
        if step % parts == 0:
            batches = np.array_split(random.permutation(items), parts)
        yield batches[step % parts]


def _in_order(items: int) -> list[Indices]:
    return np.array_split(np.arange(items), math.ceil(items / _SCORING_BATCH))
