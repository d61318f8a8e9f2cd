"""The systems' losses. Each is a mean over a batch; all arguments are (items, candidates)."""

import torch
from torch import Tensor
from torch.nn import functional

from replygraph.models.topic_discourse.train import task as loss

_MARGIN = 1.0


def softmax(scores: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Any of several parents counts as right."""
    chances = scores.masked_fill(~real, -torch.inf).log_softmax(1)
    return -chances.masked_fill(~gold, -torch.inf).logsumexp(1).mean()


def binary(scores: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Each pair is judged alone."""
    return functional.binary_cross_entropy_with_logits(scores[real], gold[real].float())


def hinge(scores: Tensor, gold: Tensor, real: Tensor) -> Tensor:
    """Equation 12 of Ji et al."""
    return loss.hinge(scores, real, gold.int().argmax(1), _MARGIN)
