"""The objectives of section 3.3. Each is a mean that should fall, the bounds negated."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from replygraph.training.topic_discourse.latents import Latents, Posterior

_TINY = 1e-9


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
