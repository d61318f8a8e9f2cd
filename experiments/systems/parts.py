"""The parts of the networks. Sequences are (N, L, W), padded at the end; `real` is (N, L)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from replygraph.text.tokenize import PADDING

from .choices import Batch
from .words import Words

FAR_BELOW = -1e4


class Scorer(nn.Module):
    """A system's network. It is made from the word vectors and the number of pair features."""

    def forward(self, batch: Batch) -> Tensor:
        """Shape (P,): higher for a likelier parent."""
        raise NotImplementedError

    def own_loss(self, batch: Batch) -> Tensor | float:
        """What it minimises beside the ranking's loss."""
        return 0.0

    def finished(self) -> Callable[[Batch], Tensor]:
        """What scores a test set, where a trained network has a quicker form."""
        return self


def embed(words: Words, texts: list[str], limit: int) -> tuple[Tensor, Tensor]:
    """The vectors of each text's first words, and `real`."""
    ids = words.ids(texts, limit)
    return words.vectors[ids], ids != PADDING


def mean(states: Tensor, real: Tensor) -> Tensor:
    return (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)


def mean_and_max(states: Tensor, real: Tensor) -> Tensor:
    largest = states.masked_fill(~real[..., None], FAR_BELOW).max(1).values
    return torch.cat([mean(states, real), largest], -1)


def align(affinity: Tensor, others: Tensor, real: Tensor) -> Tensor:
    """For each row of `affinity` (N, L, M), the mean of `others` (N, M, W) by attention."""
    return affinity.masked_fill(~real[:, None], FAR_BELOW).softmax(-1) @ others


def compared(left: Tensor, right: Tensor) -> Tensor:
    """Four times as wide."""
    return torch.cat([left, right, left * right, (left - right).abs()], -1)


class BothWays(nn.Module):
    """A bidirectional RNN that padding does not reach. Packing is far slower on a CPU."""

    def __init__(self, kind: type[nn.LSTM | nn.GRU], inputs: int, width: int) -> None:
        super().__init__()
        self.ahead, self.back = (kind(inputs, width, batch_first=True) for _ in range(2))

    def forward(self, inputs: Tensor, real: Tensor) -> Tensor:
        """Shape (N, L, 2 * width)."""
        rows = torch.arange(len(inputs))[:, None]
        turned = (real.sum(1, keepdim=True) - 1 - torch.arange(real.shape[1])) % real.shape[1]
        back = self.back(inputs[rows, turned])[0][rows, turned]
        return torch.cat([self.ahead(inputs)[0], back], -1)


class Head(nn.Module):
    """Fully connected layers from a pair's vector to its score. "+F" joins the features to it.

    `gain` lets it learn faster than an encoder that needs a low rate.
    """

    def __init__(self, inputs: int, features: int, width: int, gain: float = 1.0) -> None:
        super().__init__()
        self._gain = gain
        self.hidden, self.output = nn.Linear(inputs + features, width), nn.Linear(width, 1)
        nn.init.zeros_(self.output.weight)

    def forward(self, pairs: Tensor, features: Tensor) -> Tensor:
        # Beside hundreds of dense inputs, a few features of 0 or 1 would go unheard.
        joined = torch.cat([pairs, 3 * self._gain * features], -1)
        scores: Tensor = self._gain * self.output(self.hidden(joined).relu())[:, 0]
        return scores


def in_groups(work: Callable[[Tensor], Tensor], keys: Tensor, size: int) -> Tensor:
    """`work` gets the indices of pairs with like keys, so that it can cut off their padding."""
    order = keys.argsort(stable=True)
    return torch.cat([work(group) for group in order.split(size)])[order.argsort()]
