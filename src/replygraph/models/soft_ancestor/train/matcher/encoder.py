"""The matcher's encoder in torch: the layers of a pretrained BERT, frozen below and tuned above.

Shapes: T subwords of several texts in a row, B texts of L subwords, H the encoder's width.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from replygraph.models.soft_ancestor.matcher import MOST_SUBWORDS, READING_WIDTH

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
        attended, projected = [], self.attention_in(states).float()
        # On a CPU, torch's own attention is several times slower on such small batches in 16 bits.
        with torch.autocast("cpu", enabled=False):
            for batch in in_batches(projected, shapes):
                heads = batch.unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
                query, key, value = heads.contiguous()
                weights = (query @ key.mT / query.shape[3] ** 0.5).softmax(3)
                attended.append((weights @ value).transpose(1, 2).flatten(0, 1))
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
    """The layers that are fine-tuned, and the projection to a reading."""

    def __init__(self, bert: Any, layers: slice) -> None:
        super().__init__()
        width, heads = bert.config.hidden_size, bert.config.num_attention_heads
        own = copy.deepcopy(bert.encoder.layer[layers])
        self.layers = nn.ModuleList(Layer(each, heads) for each in own)
        self.reading = nn.Linear(2 * width, READING_WIDTH)

    def forward(self, states: Tensor, shapes: Shapes) -> Tensor:
        """(T, H) to each text's reading."""
        readings: Tensor = self.reading(self._pooled(states, shapes))
        return readings

    def _pooled(self, states: Tensor, shapes: Shapes) -> Tensor:
        for layer in self.layers:
            states = layer(states, shapes)
        # A text's first word tells much of whether it answers something.
        # onnxruntime's own mean rounds differently for a batch of one; a running sum does not.
        pooled = [
            torch.cat([batch.cumsum(1)[:, -1] / batch.shape[1], batch[:, 1] / 3], dim=1)
            for batch in in_batches(states, shapes)
        ]
        return torch.cat(pooled)

    @torch.no_grad()
    def whiten(self, states: Tensor, shapes: Shapes) -> None:
        """Start the projection as the principal axes of a sample, so that cosines mean much."""
        layer, sample = self.reading, self._pooled(states, shapes)
        variances, axes = torch.linalg.eigh(sample.T.cov())
        count = min(layer.out_features, layer.in_features)
        kept = variances[-count:].clamp(min=0)
        layer.weight[:count] = (axes[:, -count:] / (kept + kept.mean() + 1e-6).sqrt()).T
        layer.bias.copy_(-layer.weight @ sample.mean(0))
