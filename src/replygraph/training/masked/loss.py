"""The paper's two losses, each a mean over windows. All arguments have the shape (windows, L)."""

import torch
from torch import Tensor
from torch.nn import functional


def rank_loss(logits: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Equation 1, for trees: a softmax over the messages before the target."""
    log_probabilities = logits[:, :-1].masked_fill(~real[:, :-1], -torch.inf).log_softmax(1)
    return -log_probabilities[gold[:, :-1]].sum() / len(logits)


def link_loss(logits: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Equation 2, for chat: binary cross-entropy for each message, the target included."""
    each = functional.binary_cross_entropy_with_logits(logits, gold.float(), reduction="none")
    return each[real].sum() / len(logits)
