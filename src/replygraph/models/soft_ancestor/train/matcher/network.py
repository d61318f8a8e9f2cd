"""The matcher's networks: the layers of a pretrained BERT, and a head that aligns two messages.

The head follows Parikh et al. 2016: attend, compare, aggregate.

Shapes: T subwords of several texts in a row, B texts of L subwords, P pairs, H the encoder's width.
"""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, normalize, scaled_dot_product_attention

from replygraph.models.soft_ancestor.matcher import CUES, MOST_SUBWORDS

SUBWORD_WIDTH, SUMMARY_WIDTH = 96, 256
_COMPARISON_WIDTH, _ROLE_WIDTH, _PAIR_WIDTH = 32, 96, 192
_SHARPNESS = 8.0  # of the attention between two messages, whose logits are cosines
_DROPOUT = 0.15

Shapes = Sequence[tuple[int, int]]  # (B, L) of each batch in a row of subwords


class Input(nn.Module):
    """BERT's first step, less the lookup: it adds the positions, and normalises."""

    def __init__(self, embeddings: Any) -> None:
        super().__init__()
        places = embeddings.position_embeddings.weight[:MOST_SUBWORDS]
        self.places = nn.Parameter(places + embeddings.token_type_embeddings.weight[0])
        self.norm: nn.Module = embeddings.LayerNorm

    def forward(self, vectors: Tensor) -> Tensor:
        """(B, L, H) to (T, H)."""
        states: Tensor = self.norm(vectors + self.places[: vectors.shape[1]])
        return states.flatten(0, 1)


class Layer(nn.Module):
    """One layer of BERT, for texts with no padding, which would take half of the time."""

    def __init__(self, pretrained: Any, heads: int) -> None:
        super().__init__()
        own = pretrained.attention.self
        parts = (own.query, own.key, own.value)
        self.heads = heads
        self.attention_in = nn.Linear(own.query.in_features, 3 * own.query.out_features)
        self.attention_in.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.attention_in.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
        self.attention_out: nn.Module = pretrained.attention.output.dense
        self.attention_norm: nn.Module = pretrained.attention.output.LayerNorm
        self.widen: nn.Module = pretrained.intermediate.dense
        self.narrow: nn.Module = pretrained.output.dense
        self.norm: nn.Module = pretrained.output.LayerNorm

    def forward(self, states: Tensor, shapes: Shapes) -> Tensor:
        """(T, H) to the same."""
        attended = []
        for batch in in_batches(self.attention_in(states), shapes):
            heads = batch.unflatten(2, (3 * self.heads, -1)).transpose(1, 2).chunk(3, dim=1)
            attended.append(scaled_dot_product_attention(*heads).transpose(1, 2).flatten(0, 1))
        states = self.attention_norm(states + self.attention_out(torch.cat(attended).flatten(1)))
        widened = gelu(self.widen(states))
        normed: Tensor = self.norm(states + self.narrow(widened))
        return normed


def in_batches(states: Tensor, shapes: Shapes) -> list[Tensor]:
    """(T, width) as a (B, L, width) for each of the shapes."""
    parts = states.split([texts * length for texts, length in shapes]) if shapes[1:] else [states]
    return [part.unflatten(0, shape) for part, shape in zip(parts, shapes, strict=True)]


class LowerEncoder(nn.Module):
    """The layers that stay as they were pretrained."""

    def __init__(self, bert: Any, layers: int) -> None:
        super().__init__()
        self.input = Input(bert.embeddings)
        heads = bert.config.num_attention_heads
        self.layers = nn.ModuleList(Layer(each, heads) for each in bert.encoder.layer[:layers])

    def forward(self, vectors: Tensor) -> Tensor:
        """(B, L, H) to the same."""
        states: Tensor = self.input(vectors)
        for layer in self.layers:
            states = layer(states, [vectors.shape[:2]])
        return states.view_as(vectors)


class UpperEncoder(nn.Module):
    """The layers that are fine-tuned, and the projections to what the head reads."""

    def __init__(self, bert: Any, layers: slice) -> None:
        super().__init__()
        width, heads = bert.config.hidden_size, bert.config.num_attention_heads
        own = copy.deepcopy(bert.encoder.layer[layers])
        self.layers = nn.ModuleList(Layer(each, heads) for each in own)
        self.subword = nn.Linear(width, SUBWORD_WIDTH)
        self.summary = nn.Linear(2 * width, SUMMARY_WIDTH)

    def forward(self, states: Tensor, shapes: Shapes) -> tuple[Tensor, Tensor]:
        """(T, H) to each subword's vector, and each text's summary."""
        states, pooled = self._states(states, shapes)
        return self.subword(states), self.summary(pooled)

    def _states(self, states: Tensor, shapes: Shapes) -> tuple[Tensor, Tensor]:
        for layer in self.layers:
            states = layer(states, shapes)
        # A text's first word tells much of whether it answers something.
        # onnxruntime's own mean rounds differently for a batch of one; a running sum does not.
        pooled = [
            torch.cat([batch.cumsum(1)[:, -1] / batch.shape[1], batch[:, 1] / 3], dim=1)
            for batch in in_batches(states, shapes)
        ]
        return states, torch.cat(pooled)

    @torch.no_grad()
    def whiten(self, states: Tensor, shapes: Shapes) -> None:
        """Start the projections as the principal axes of a sample, so that cosines mean much."""
        layers = (self.subword, self.summary)
        for layer, sample in zip(layers, self._states(states, shapes), strict=True):
            variances, axes = torch.linalg.eigh(sample.T.cov())
            count = min(layer.out_features, layer.in_features)
            kept = variances[-count:].clamp(min=0)
            layer.weight[:count] = (axes[:, -count:] / (kept + kept.mean() + 1e-6).sqrt()).T
            layer.bias.copy_(-layer.weight @ sample.mean(0))


class Side(NamedTuple):
    """One message of each pair."""

    subwords: Tensor  # (P, L, SUBWORD_WIDTH)
    real: Tensor  # (P, L), 0 for padding
    summary: Tensor  # (P, SUMMARY_WIDTH)


class Head(nn.Module):
    """Scores pairs. It starts at 0, and so with the soft-ancestor network's own choices."""

    def __init__(self) -> None:
        super().__init__()
        self.compare_reply, self.compare_other = _Comparison(), _Comparison()
        self.dropout = nn.Dropout(_DROPOUT)
        self.as_reply = nn.Linear(SUMMARY_WIDTH, _ROLE_WIDTH)
        self.as_other = nn.Linear(SUMMARY_WIDTH, _ROLE_WIDTH)
        # These two move a summary toward those of the texts that it answers, or that answer it.
        self.toward_parent = nn.Linear(SUMMARY_WIDTH, SUMMARY_WIDTH)
        self.toward_reply = nn.Linear(SUMMARY_WIDTH, SUMMARY_WIDTH)
        self.of_start = nn.Linear(SUMMARY_WIDTH, 1)
        self.cues = nn.Linear(len(CUES) + 1, 2 * _PAIR_WIDTH)
        self.text = nn.Linear(3 * _ROLE_WIDTH + 4 * _COMPARISON_WIDTH, _PAIR_WIDTH)
        self.measures = nn.Linear(7, _PAIR_WIDTH, bias=False)
        self.score = nn.Linear(_PAIR_WIDTH, 1)
        for layer in (self.toward_parent, self.toward_reply, self.score):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, reply: Side, other: Side, cues: Tensor) -> Tensor:
        """Shape (P,)."""
        cosines = normalize(reply.subwords, dim=2) @ normalize(other.subwords, dim=2).mT
        forward, forward_measures = self.compare_reply(reply, other, cosines)
        backward, backward_measures = self.compare_other(other, reply, cosines.mT)
        asks = self.as_reply(self.dropout(reply.summary))
        offers = self.as_other(self.dropout(other.summary))
        text = self.dropout(torch.cat([asks, offers, asks * offers, forward, backward], dim=1))
        measures = [
            (self.query(reply.summary) * self.key(other.summary)).sum(1, keepdim=True),
            (normalize(reply.summary) * normalize(other.summary)).sum(1, keepdim=True),
            self.of_start(reply.summary) / 8,
            forward_measures,
            backward_measures,
        ]
        gate, shift = self.cues(cues).chunk(2, dim=1)
        evidence = self.text(text) + 4 * self.measures(torch.cat(measures, dim=1))
        scores: Tensor = self.score(gelu(evidence * (1 + gate) + shift))
        return scores[:, 0]

    def query(self, summaries: Tensor) -> Tensor:
        """Its product with a text's `key` says how well it would answer that text."""
        return normalize(summaries + self.toward_parent(summaries))

    def key(self, summaries: Tensor) -> Tensor:
        return normalize(summaries + self.toward_reply(summaries))


class _Comparison(nn.Module):
    """Each subword of one message attends to those of the other, and is compared with them."""

    def __init__(self) -> None:
        super().__init__()
        self.own = nn.Linear(SUBWORD_WIDTH, _COMPARISON_WIDTH + 1)
        self.product = nn.Linear(SUBWORD_WIDTH, _COMPARISON_WIDTH, bias=False)
        self.best = nn.Parameter(2 * torch.randn(_COMPARISON_WIDTH))

    def forward(self, own: Side, other: Side, cosines: Tensor) -> tuple[Tensor, Tensor]:
        """The pooled comparisons, and two measures of how well its important subwords match."""
        cosines = cosines + 8 * (other.real[:, None] - 1)
        best, real = cosines.amax(2, keepdim=True), own.real[..., None]
        aligned = (_SHARPNESS * cosines).softmax(2) @ other.subwords
        itself, importance = self.own(own.subwords).split(_COMPARISON_WIDTH, dim=2)
        compared = torch.relu(itself + self.product(own.subwords * aligned) + best * self.best)
        compared, weights = compared * real, importance.sigmoid() * real
        pooled = [compared.sum(1) / real.sum(1), compared.amax(1)]
        measures = [(weights * best).sum(1) / (weights.sum(1) + 0.5), (weights * best).amax(1)]
        return torch.cat(pooled, dim=1), torch.cat(measures, dim=1)


class MatcherNetwork(nn.Module):
    """All that learns."""

    def __init__(self, upper: UpperEncoder) -> None:
        super().__init__()
        self.upper, self.head = upper, Head()
