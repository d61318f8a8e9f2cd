"""Two networks that align the words of a pair, compare what was aligned, and sum that up."""

import torch
from torch import Tensor, nn

from ...systems.choices import Batch
from ...systems.parts import BothWays, Head, Scorer, align, embed, in_groups, mean_and_max
from ...systems.words import Words

_GROUP = 64  # pairs


class _Aligning(Scorer):
    head: Head

    def __init__(self, words: Words, limit: int) -> None:
        super().__init__()
        self._words, self._limit = words, limit

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state, and the key by which it is aligned."""
        raise NotImplementedError

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        """One vector for each text."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = embed(self._words, batch.texts, self._limit)
        (states, keys), lengths = self.encode(vectors, real), real.sum(1)

        def side(texts: Tensor) -> list[Tensor]:
            longest = int(lengths[texts].max())
            return [each[:, :longest].index_select(0, texts) for each in (states, keys, real)]

        def match(pairs: Tensor) -> Tensor:
            left, left_keys, in_left = side(batch.candidates[pairs])
            right, right_keys, in_right = side(batch.responses[pairs])
            affinity = left_keys @ right_keys.mT
            return torch.cat(
                [
                    self.aggregate(left, align(affinity, right, in_right), in_left),
                    self.aggregate(right, align(affinity.mT, left, in_left), in_right),
                ],
                -1,
            )

        likeness = lengths[batch.responses] // 16 * self._limit + lengths[batch.candidates]
        return self.head(in_groups(match, likeness, _GROUP), batch.features)


class DecomposableAttention(_Aligning):
    """Parikh et al. 2016, without attention inside a sentence."""

    def __init__(self, words: Words, features: int, limit: int, width: int = 100) -> None:
        super().__init__(words, limit)
        self.project = nn.Linear(words.width, width, bias=False)
        self.attend, self.compare = _two_layers(width, width), _two_layers(2 * width, width)
        self.head = Head(2 * width, features, width)

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        states = self.project(vectors)
        return states, self.attend(states)

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        comparisons = self.compare(torch.cat([states, aligned], -1))
        return (comparisons * real[..., None]).sum(1) / self._limit


class ESIM(_Aligning):
    """Chen et al. 2017: an LSTM before the alignment, and one after it."""

    def __init__(self, words: Words, features: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.before = BothWays(nn.LSTM, words.width, width)
        self.project = nn.Sequential(nn.Linear(8 * width, width), nn.ReLU())
        self.after = BothWays(nn.LSTM, width, width)
        self.head = Head(8 * width, features, 2 * width)

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        states = self.before(vectors, real)
        return states, states

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        enhanced = torch.cat([states, aligned, states - aligned, states * aligned], -1)
        return mean_and_max(self.after(self.project(enhanced), real), real)


def _two_layers(inputs: int, width: int) -> nn.Module:
    layers = nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())
    for layer in layers[::2]:
        nn.init.kaiming_normal_(layer.weight)
    return layers
