"""The masked transformer over a window's embeddings, and its losses.

Shapes: B windows, each of L messages with the target last; D is the encoder's width and W ours.
The arguments of each network's `forward` are named as the inputs of its ONNX graph: `vectors` are
the messages' embeddings, and `places` their positions in the window.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from replygraph.models.masked_transformer.train.config import MaskedConfig

_COMPARING_LAYERS = 2  # the first layers, which start as a comparison of the messages
# Adam moves all weights alike, so hundreds of text inputs would drown the few features in use.
_TEXT_GAIN, _FEATURE_GAIN = 0.2, 4.0


def build_network(config: MaskedConfig, encoder_width: int) -> "WindowNetwork":
    kind = _SiameseTransformer if config.siamese else _MaskedTransformer
    return kind(config, encoder_width)


class WindowNetwork(nn.Module):
    """What the paper's network and its siamese variant have in common."""

    state_width = 0  # of what a siamese network keeps of each message that it has read

    def __init__(self, config: MaskedConfig, encoder_width: int) -> None:
        super().__init__()
        spec, width = config.window_spec(), config.width
        self.whitening = _Whitening(encoder_width)
        self.text = nn.Linear(encoder_width, width)
        self.features = None
        if spec.pair_features:
            self.features = nn.Linear(len(spec.pair_features), width, bias=False)
            nn.init.normal_(self.features.weight, std=0.05)
        # At first the text keeps its main directions.
        kept = nn.init.orthogonal_(torch.empty(width, min(width, encoder_width)))
        self.text.weight.data = functional.pad(kept, (0, max(encoder_width - width, 0)))
        self.positions = _Positions(spec.window, width) if config.positions else None
        self.dropout = nn.Dropout(config.dropout)
        layers = [_Layer(config) for _ in range(config.layers)]
        if not config.siamese:
            for layer in layers[:_COMPARING_LAYERS]:
                layer.start_as_comparison()
        self.layers = nn.ModuleList(layers)
        self.norm = nn.LayerNorm(width)
        self.output = nn.Linear(width, 1)
        nn.init.constant_(self.output.bias, -math.log(spec.window - 1))  # about one parent each

    def _project(self, embeddings: Tensor) -> Tensor:
        gain = 1.0 if self.features is None else _TEXT_GAIN
        projected: Tensor = self.dropout(self.text(gain * self.whitening(embeddings)))
        return projected

    def _relation(self, places: Tensor, features: Tensor | None) -> Tensor | float:
        """What is known of each message's relation to the target, of shape (B, L, W)."""
        relation: Tensor | float = 0.0 if self.positions is None else self.positions(places)
        if self.features is not None and features is not None:
            # The sum of two linear maps is one linear map of the joined vector, which is "+F".
            relation = relation + self.features(_FEATURE_GAIN * features)
        return relation


class _MaskedTransformer(WindowNetwork):
    """The paper's network, in which every candidate attends to the target."""

    def forward(
        self, vectors: Tensor, mask: Tensor, places: Tensor, features: Tensor | None = None
    ) -> tuple[Tensor]:
        """The logits t (B, L), from vectors (B, L, D), mask (B, L, L) and features (B, L, 77)."""
        states = self._project(vectors) + self._relation(places, features)
        for layer in self.layers:
            states, _ = layer(states, mask)
        return (self.output(self.norm(states))[..., 0],)


class _SiameseTransformer(WindowNetwork):
    """The encode-once variant: no message attends to the target, so its state can be kept.

    The target goes through the same layers alone, and a scorer compares the two outputs.
    """

    def __init__(self, config: MaskedConfig, encoder_width: int) -> None:
        super().__init__(config, encoder_width)
        self._memory_widths = [2 * config.width] * config.layers + [config.width]
        self.state_width = sum(self._memory_widths)
        self.target = nn.Linear(config.width, config.width)
        self.pair = nn.Linear(3 * config.width, config.width)
        self.scorer = nn.Sequential(nn.GELU(), nn.Linear(config.width, config.width), nn.GELU())

    def forward(
        self,
        vectors: Tensor,
        mask: Tensor,
        places: Tensor,
        features: Tensor | None = None,
        memory: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """The logits (B, L), and the states (B, N, state_width) of the N messages in `vectors`.

        `memory` has the states of the L - N messages before those. `mask` is (B, N, L).
        """
        kept = (
            [None] * len(self._memory_widths)
            if memory is None
            else memory.split(self._memory_widths, -1)
        )
        states = self._project(vectors)
        new_memory = []
        for layer, earlier in zip(self.layers, kept, strict=False):
            states, keys_and_values = layer(states, mask, earlier)
            new_memory.append(keys_and_values)
        outputs = self.norm(states)
        candidates = outputs if kept[-1] is None else torch.cat([kept[-1], outputs], 1)
        target = outputs[:, -1:]
        pairs = torch.cat([candidates, candidates * target, (candidates - target).abs()], -1)
        compared = self.pair(pairs) + self.target(target) + self._relation(places, features)
        return self.output(self.scorer(compared))[..., 0], torch.cat([*new_memory, outputs], -1)


class _Whitening(nn.Module):
    """Centres and decorrelates the encoder's embeddings. It is fixed before training.

    Raw embeddings vary along a few directions, which drown the rare words and names that two
    messages share. As a linear map before a linear layer, it adds nothing that the paper's lacks.
    """

    centre: Tensor
    matrix: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("matrix", torch.eye(width))

    def fit(self, embeddings: Tensor) -> None:
        """Afterwards the directions stand in order of their variance, the greatest first."""
        self.centre.copy_(embeddings.mean(0))
        centred = embeddings - self.centre
        covariance = centred.T @ centred / len(embeddings)
        variances, directions = torch.linalg.eigh(covariance.double())
        floor = variances.mean() / 10 + 1e-12  # or a direction of mere noise would be blown up
        self.matrix.copy_((directions / (variances + floor).sqrt()).flip(1))

    def forward(self, embeddings: Tensor) -> Tensor:
        return (embeddings - self.centre) @ self.matrix


class _Layer(nn.Module):
    """A pre-norm transformer layer."""

    def __init__(self, config: MaskedConfig) -> None:
        super().__init__()
        width, self._heads = config.width, config.heads
        self.attention_norm, self.inner_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.mix = nn.Linear(width, width)
        self.inner = nn.Sequential(
            nn.Linear(width, config.inner_width), nn.GELU(), nn.Linear(config.inner_width, width)
        )
        self.dropout = nn.Dropout(config.dropout)

    @torch.no_grad()
    def start_as_comparison(self) -> None:
        """Attend to like messages, and subtract them: what is left shows how alike they are.

        From random weights, the network needs many more steps to find out that likeness matters.
        """
        query, key, value = self.query_key_value.weight.chunk(3)
        identity = torch.eye(len(query))
        for weight, share in ((query, 0.4), (key, 0.4), (value, 0.8), (self.mix.weight, -0.8)):
            weight.mul_(0.5).add_(share * identity)

    def forward(
        self, states: Tensor, mask: Tensor, earlier: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The new states (B, N, W), and their keys and values (B, N, 2W).

        `earlier` has the keys and values of the window's other L - N messages. `mask` is (B, N, L).
        """
        width = states.shape[-1]
        query, own = self.query_key_value(self.attention_norm(states)).split([width, 2 * width], -1)
        keys_and_values = own if earlier is None else torch.cat([earlier, own], 1)
        key, value = keys_and_values.chunk(2, -1)
        query, key, value = (
            each.unflatten(-1, (self._heads, -1)).transpose(1, 2) for each in (query, key, value)
        )
        attended = functional.scaled_dot_product_attention(query, key, value, mask[:, None])
        states = states + self.dropout(self.mix(attended.transpose(1, 2).flatten(2)))
        return states + self.dropout(self.inner(self.inner_norm(states))), own


class _Positions(nn.Module):
    """A message's place from the window's start, and its distance from the target."""

    def __init__(self, window: int, width: int) -> None:
        super().__init__()
        self.place, self.distance = nn.Embedding(window, width), nn.Embedding(window, width)
        nn.init.normal_(self.place.weight, std=0.1)
        # Near distances start alike, so that what is learned of one carries over.
        distance = torch.arange(window)
        curves = [
            distance == 0,
            distance == 1,
            distance.log1p() / 2,
            (distance > 0) / distance.clamp(1),
        ]
        self.distance.weight.data = torch.stack(curves, 1) @ torch.randn(len(curves), width) / 2

    def forward(self, places: Tensor) -> Tensor:
        """From (B, L) to (B, L, W)."""
        embedded: Tensor = self.place(places) + self.distance(places[:, -1:] - places)
        return embedded


def rank_loss(logits: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Equation 1, for trees: a softmax over the messages before the target.

    All three are (B, L). `gold` is True at the parents, and `real` is False at padding.
    """
    log_probabilities = logits[:, :-1].masked_fill(~real[:, :-1], -torch.inf).log_softmax(1)
    return -log_probabilities[gold[:, :-1]].sum() / len(logits)


def link_loss(logits: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Equation 2, for chat: binary cross-entropy for each message, the target included."""
    each = functional.binary_cross_entropy_with_logits(logits, gold.float(), reduction="none")
    return each[real].sum() / len(logits)
