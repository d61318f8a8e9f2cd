"""Latent topics and discourse roles (section 3.1): their encoders and their word distributions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from replygraph.training.topic_discourse.config import TopicConfig

# Weights are kept small and multiplied by a gain, which makes them learn faster at one rate.
_WORD_GAIN, _ROLE_GAIN = 3.0, 4.0
_WORD_SPREAD = 0.1
_LOG_SIGMA = (-5.0, 2.0)
_LEFT_OUT = 8.0  # how far below its frequency a function word starts in a topic, in nats
_UTTERANCE_DROPOUT = 0.2  # of `dropout`: an utterance has few words to lose


class Posterior(NamedTuple):
    """Shapes (utterances, K), and (utterances, D). `own` is the utterance's share of `mean`."""

    own: Tensor
    mean: Tensor
    log_sigma: Tensor
    role_logits: Tensor


class Latents(nn.Module):
    word_vectors: Tensor
    topic_background: Tensor
    role_background: Tensor

    def __init__(
        self, config: TopicConfig, counts: Tensor, is_topic_word: Tensor, lsa: Tensor | None
    ) -> None:
        """`counts` are the words' in the corpus. `lsa` are fixed word vectors, at unit length."""
        super().__init__()
        words, width, topics = len(counts), config.width, config.topics
        self.config = config
        if lsa is None:
            self.word_vectors = nn.Parameter(torch.randn(words, width) * 3 * _WORD_SPREAD)
        else:
            self.register_buffer("word_vectors", lsa * width**0.5 * _WORD_SPREAD)
        self.context_layer = nn.Linear(width, width)
        self.own_mean = nn.Linear(width, topics, bias=False)
        self.context_mean = nn.Linear(width, topics)
        self.log_sigma = nn.Linear(width, topics)
        self.mixture = nn.Linear(topics, topics)
        self.role_weights = nn.Parameter(torch.randn(words, config.roles) * 0.1)
        self.role_bias = nn.Parameter(torch.zeros(config.roles))
        self.topic_words = nn.Parameter(torch.randn(topics, words) * 0.02)
        self.role_words = nn.Parameter(torch.randn(config.roles, words) * 0.02)
        background = (counts / counts.sum()).log()
        self.register_buffer("topic_background", background - _LEFT_OUT * ~is_topic_word)
        self.register_buffer("role_background", background)
        with torch.no_grad():
            nn.init.orthogonal_(self.own_mean.weight)  # so that like words start as like topics
            self.context_layer.weight.copy_(2 * torch.eye(width))
            self.mixture.weight.copy_(2 * torch.eye(topics))
            self.log_sigma.bias.sub_(1)

    def forward(
        self, topic_bags: Tensor, role_bags: Tensor, contexts: Tensor, context_of: Tensor
    ) -> Posterior:
        """Bags of shape (utterances or contexts, words), sparse or dense."""
        dropout = self.config.dropout
        own = torch.tanh(topic_bags @ self.word_vectors * _WORD_GAIN)
        own = functional.dropout(own, dropout * _UTTERANCE_DROPOUT, self.training)
        context = torch.tanh(self.context_layer(contexts @ self.word_vectors * _WORD_GAIN))
        context = functional.dropout(context, dropout, self.training)[context_of]
        own_mean = self.own_mean(own)
        return Posterior(
            own_mean,
            own_mean + self.context_mean(context),  # Eq. 1, from the utterance too
            self.log_sigma(own + context).clamp(*_LOG_SIGMA),
            role_bags @ self.role_weights * _ROLE_GAIN + self.role_bias,
        )

    def draw(self, posterior: Posterior) -> tuple[Tensor, Tensor]:
        """z and d: samples in training, and otherwise their expected values."""
        if not self.training:
            return posterior.mean, posterior.role_logits.softmax(-1)
        z = posterior.mean + torch.randn_like(posterior.mean) * posterior.log_sigma.exp()
        return z, functional.gumbel_softmax(posterior.role_logits, self.config.temperature)  # Eq. 2

    def to_match(self, posterior: Posterior, z: Tensor, d: Tensor) -> tuple[Tensor, Tensor]:
        """What Eqs. 4 and 5 compare. Normalised, it is free of noise and of the shared context."""
        if not self.config.normalise:
            return z, d
        return functional.normalize(posterior.own, dim=-1), posterior.role_logits.softmax(-1)

    def theta(self, z: Tensor) -> Tensor:
        mixture: Tensor = self.mixture(z)
        return mixture.softmax(-1)

    def topic_logits(self) -> Tensor:
        """Shape (K, words). The softmax of a row is a topic's word distribution."""
        return self.topic_words * self.config.decoder_gain + self.topic_background

    def role_log_probabilities(self) -> Tensor:
        """Shape (D, words). Eq. 3."""
        return (self.role_words * _ROLE_GAIN + self.role_background).log_softmax(-1)
