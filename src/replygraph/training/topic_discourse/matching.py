"""Scoring initiation-response pairs (section 3.2), with the extras where there are any."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from replygraph.training.topic_discourse.config import TopicConfig
from replygraph.training.topic_discourse.extras import ExtrasNetwork
from replygraph.training.topic_discourse.latents import Latents


class Matched(NamedTuple):
    """Each of shape (instances, candidates). The two parts are weighted as in `scores`."""

    scores: Tensor
    topic_scores: Tensor
    role_scores: Tensor


class Matching(nn.Module):
    def __init__(self, config: TopicConfig, extras: ExtrasNetwork | None) -> None:
        super().__init__()
        self.config, self.extras = config, extras
        # Before any label, like topics match and roles say nothing.
        self.topic_matrix = nn.Parameter(torch.eye(config.topics))
        self.role_matrix = nn.Parameter(torch.zeros(config.roles, config.roles))

    def forward(
        self,
        z: Tensor,
        d: Tensor,
        real: Tensor,
        features: Tensor | None = None,
        words: Tensor | None = None,
    ) -> Matched:
        """All are (instances, 1 + candidates, ...), the response first. `real` marks candidates."""
        scale, gamma = self.config.score_scale, self.config.gamma
        topic = (z[:, :1] @ self.topic_matrix * z).sum(-1) * scale * gamma  # Eq. 4
        role = (d[:, :1] @ self.role_matrix * d).sum(-1) * scale * (1 - gamma)  # Eq. 5
        scores = topic + role  # Eq. 6
        if self.extras is not None:
            scores = scores + self.extras(features, words, real)
        return Matched(scores[:, 1:], topic[:, 1:], role[:, 1:])


class TopicDiscourseNetwork(nn.Module):
    def __init__(self, latents: Latents, matching: Matching) -> None:
        super().__init__()
        self.latents, self.matching = latents, matching
