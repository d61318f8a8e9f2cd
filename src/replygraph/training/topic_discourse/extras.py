"""The network that turns the extras into one more term of a candidate's score."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from replygraph.features.evidence.extras import MEANING, WORDING, ExtrasSpec
from replygraph.features.evidence.wording import HEAD, SIDES
from replygraph.features.words import PADDING, UNKNOWN
from replygraph.training.topic_discourse.config import HEADS, TopicConfig

_FAR_BELOW = -1e4
_WITHOUT_MEANING = 0.1  # of the instances, so that the model also works without its encoder
_POOLS = 4


class Wording(nn.Module):
    """Learned word vectors, pooled over each text and over the lines on either side of it."""

    def __init__(self, config: TopicConfig, known_words: int) -> None:
        super().__init__()
        self.dropout = config.extras_dropout
        self.vectors = nn.Embedding(known_words + UNKNOWN + 1, config.word_width, PADDING)
        self.vectors.weight.data *= 0.3
        pooled, width = _POOLS * config.word_width, config.extras_width
        self.response, self.candidate = (nn.Linear(len(SIDES) * pooled, width) for _ in range(2))
        self.answers, self.asks = (nn.Linear(pooled, width) for _ in range(2))

    def forward(self, words: Tensor) -> Tensor:
        """From (instances, texts, sides, slots) to (instances, texts, width)."""
        if self.training:
            hidden = (torch.rand(words.shape) < self.dropout) & (words != PADDING)
            words = words.masked_fill(hidden, UNKNOWN)
        vectors = self.vectors(words)
        head = vectors[..., :HEAD, :]
        length = (words[..., :HEAD] != PADDING).sum(-1, keepdim=True).clamp(min=1)
        ending = vectors[..., HEAD, :] + vectors[..., HEAD + 1, :] / 2
        pools = [head.sum(-2) / length.float().sqrt(), head.amax(-2), head[..., 0, :], ending]
        pooled = functional.dropout(torch.cat(pools, -1), self.dropout, self.training)
        fit = self.answers(pooled[:, :1, 0]) * self.asks(pooled[:, :, 0])
        states: Tensor = self.response(pooled[:, :1].flatten(2)) + self.candidate(pooled.flatten(2))
        return states + fit  # type: ignore[no-any-return]


class AcrossCandidates(nn.Module):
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
        return self.output((weights @ values).transpose(1, 2).flatten(2))  # type: ignore[no-any-return]


class ExtrasNetwork(nn.Module):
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
        self.wording = Wording(config, spec.known_words) if WORDING in spec.extras else None
        self.across = AcrossCandidates(width)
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
        return (self.output(states) + self.direct(features))[..., 0]  # type: ignore[no-any-return]
