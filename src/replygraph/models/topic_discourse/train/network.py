"""The network in torch, and its export to ONNX.

`Latents` infers topics and roles (section 3.1). `Matching` scores candidates by those (section
3.2), and adds the scores of an `ExtrasNetwork` if the model has extras.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from replygraph.models.topic_discourse.extras import (
    FIRST_WORDS,
    MEANING,
    WORD_SLOTS,
    WORD_VIEWS,
    WORDING,
    ExtrasSpec,
)
from replygraph.models.topic_discourse.train.config import HEADS, TopicConfig
from replygraph.text.tokenize import PADDING, UNKNOWN
from replygraph.training.export import ByName, to_onnx

# Weights are kept small and multiplied by a gain, which makes them learn faster at one rate.
_WORD_GAIN, _ROLE_GAIN = 3.0, 4.0
_WORD_SPREAD = 0.1
_LOG_SIGMA_RANGE = (-5.0, 2.0)
_LEFT_OUT = 8.0  # how far below its frequency a function word starts in a topic, in nats
_UTTERANCE_DROPOUT = 0.2  # of `dropout`: an utterance has few words to lose

_FAR_BELOW = -1e4  # hides padding from a softmax or a maximum
_WITHOUT_MEANING = 0.1  # of the instances, so that the model also works without its encoder
_POOLS = 4  # of a text's word vectors: sum, maximum, first word and ending


class Posterior(NamedTuple):
    """Shapes (utterances, K), and (utterances, D). `own` is the utterance's share of `mean`."""

    own: Tensor
    mean: Tensor
    log_sigma: Tensor
    role_logits: Tensor


class Matched(NamedTuple):
    """Each of shape (instances, candidates). The two parts are weighted as in `scores`."""

    scores: Tensor
    topic_scores: Tensor
    role_scores: Tensor


class TopicDiscourseNetwork(nn.Module):
    def __init__(self, latents: "Latents", matching: "Matching") -> None:
        super().__init__()
        self.latents, self.matching = latents, matching


class Latents(nn.Module):
    """The encoders of the topic z and the discourse role d, and their decoders into words."""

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
            self.log_sigma(own + context).clamp(*_LOG_SIGMA_RANGE),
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


class Matching(nn.Module):
    """Scores each candidate against the response."""

    def __init__(self, config: TopicConfig, extras: "ExtrasNetwork | None") -> None:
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


class ExtrasNetwork(nn.Module):
    """Scores candidates by the extras' features and words, each beside the other candidates."""

    centre: Tensor
    spread: Tensor
    is_meaning: Tensor

    def __init__(self, config: TopicConfig, spec: ExtrasSpec, sample: Tensor) -> None:
        """`sample` has the features of the training candidates, which set the scale."""
        super().__init__()
        count, width = len(spec.features), config.extras_width
        self.register_buffer("centre", sample.mean(0))
        self.register_buffer("spread", sample.std(0) + 0.05)
        self.register_buffer("is_meaning", torch.zeros(count, dtype=torch.bool), persistent=False)
        self.is_meaning[spec.columns(MEANING)] = True
        self.spread[self.is_meaning] = self.spread[self.is_meaning].clamp(min=0.15)
        self.dropout = nn.Dropout(config.extras_dropout)
        self.feature_dropout = nn.Dropout(config.extras_dropout / 2)
        self.features = nn.Linear(2 * count, width)
        self.direct = nn.Linear(count, 1, bias=False)
        nn.init.zeros_(self.direct.weight)
        self.wording = _Wording(config, spec.known_words) if WORDING in spec.extras else None
        self.across = _AcrossCandidates(width)
        self.output = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, width),
            nn.GELU(),
            self.dropout,
            nn.Linear(width, 1),
        )

    def forward(self, features: Tensor, words: Tensor, real: Tensor) -> Tensor:
        """Shape (instances, 1 + candidates). In the response's place, `real` is 0."""
        if self.training:
            hidden = torch.rand(len(features), 1, 1) < _WITHOUT_MEANING
            features = features.masked_fill(hidden & self.is_meaning, 0)
        features = (features - self.centre) / self.spread
        best = (features + _FAR_BELOW * (1 - real[..., None])).amax(1, keepdim=True)
        states = self.features(self.feature_dropout(torch.cat([features, features - best], -1)))
        if self.wording is not None:
            states = states + self.wording(words)
        states = self.dropout(functional.gelu(states))
        states = states + self.dropout(self.across(states, real))
        scores: Tensor = self.output(states) + self.direct(features)
        return scores[..., 0]


class _Wording(nn.Module):
    """Learned word vectors, pooled over each text and over the lines on either side of it."""

    def __init__(self, config: TopicConfig, known_words: int) -> None:
        super().__init__()
        self.dropout = config.extras_dropout
        self.vectors = nn.Embedding(known_words + UNKNOWN + 1, config.word_width, PADDING)
        self.vectors.weight.data *= 0.3
        pooled, width = _POOLS * config.word_width, config.extras_width
        self.response = nn.Linear(len(WORD_VIEWS) * pooled, width)
        self.candidate = nn.Linear(len(WORD_VIEWS) * pooled, width)
        self.answers, self.asks = nn.Linear(pooled, width), nn.Linear(pooled, width)

    def forward(self, words: Tensor) -> Tensor:
        """From (instances, texts, views, slots) to (instances, texts, width)."""
        if self.training:
            hidden = (torch.rand(words.shape) < self.dropout) & (words != PADDING)
            words = words.masked_fill(hidden, UNKNOWN)
        vectors = self.vectors(words)
        head = vectors[..., :FIRST_WORDS, :]
        length = (words[..., :FIRST_WORDS] != PADDING).sum(-1, keepdim=True).clamp(min=1)
        ending = vectors[..., FIRST_WORDS, :] + vectors[..., FIRST_WORDS + 1, :] / 2
        pools = [head.sum(-2) / length.float().sqrt(), head.amax(-2), head[..., 0, :], ending]
        pooled = functional.dropout(torch.cat(pools, -1), self.dropout, self.training)
        fit: Tensor = self.answers(pooled[:, :1, 0]) * self.asks(pooled[:, :, 0])
        states: Tensor = self.response(pooled[:, :1].flatten(2)) + self.candidate(pooled.flatten(2))
        return states + fit


class _AcrossCandidates(nn.Module):
    """Attention that knows only whether another candidate is earlier or later."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm, self.project = nn.LayerNorm(width), nn.Linear(width, 3 * width)
        self.order_bias = nn.Parameter(torch.randn(2, HEADS, 1, 1))
        self.output = nn.Linear(width, width)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        projected = self.project(self.norm(states)).unflatten(-1, (3, HEADS, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        places = torch.ones_like(states[0, :, 0]).cumsum(0)
        order = (places - places[:, None]).clamp(-1, 1)
        bias = self.order_bias[0] * order + self.order_bias[1] * order.abs()
        logits = queries @ keys.transpose(-1, -2) / keys.shape[-1] ** 0.5 + bias
        weights = (logits + _FAR_BELOW * (1 - real[:, None, None])).softmax(-1)
        attended: Tensor = self.output((weights @ values).transpose(1, 2).flatten(2))
        return attended


def export_latents(latents: Latents) -> bytes:
    words = len(latents.role_background)
    inputs = {
        "topic_bags": torch.zeros(3, words),
        "role_bags": torch.zeros(3, words),
        "contexts": torch.zeros(2, words),
        "context_of": torch.tensor([0, 1, 1]),
    }
    outputs = ["z", "d", "theta", "topic_log_probabilities", "role_log_probabilities"]
    return to_onnx(_Readout(latents), inputs, dict.fromkeys(inputs, 1), outputs)


def export_matching(matching: Matching, spec: ExtrasSpec) -> bytes:
    shape, config = (2, 3), matching.config
    inputs = {
        "z": torch.zeros(*shape, config.topics),
        "d": torch.zeros(*shape, config.roles),
        "real": torch.ones(shape),
    }
    if matching.extras is not None:
        inputs["features"] = torch.zeros(*shape, len(spec.features))
        inputs["words"] = torch.zeros(*shape, len(WORD_VIEWS), WORD_SLOTS, dtype=torch.int64)
    return to_onnx(ByName(matching), inputs, dict.fromkeys(inputs, 2), list(Matched._fields))


class _Readout(nn.Module):
    """What inference needs of `Latents`, as the outputs of one graph."""

    def __init__(self, latents: Latents) -> None:
        super().__init__()
        self.latents = latents
        self.register_buffer("topic_words", latents.topic_logits().log_softmax(-1).detach())
        self.register_buffer("role_words", latents.role_log_probabilities().detach())

    def forward(self, inputs: dict[str, Tensor]) -> tuple[object, ...]:
        posterior = self.latents(**inputs)
        z, d = self.latents.draw(posterior)
        matched, _ = self.latents.to_match(posterior, z, d)
        return matched, d, self.latents.theta(z), self.topic_words, self.role_words
