"""One loss for every kind of label: reply clicks, threads without links, and full annotation."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy


def partial_label_loss(
    rounds: Sequence[Tensor],
    gold_parents: Tensor,
    gold_thread: Tensor,
    thread_weight: float,
    visibility: Tensor | float = 0.0,
) -> Tensor:
    """-log P(a gold parent) - weight * log P(a candidate in the gold thread), summed over rows.

    All of shape (rows, candidates). A row with no True in a mask has no label of that kind, and
    adds nothing for it. The last round, which is the one in use, counts as much as the rest.

    A parent's probability is that given that the link has a label, by Bayes' rule with the log
    odds in `visibility`. So the network itself learns what holds for all messages.
    """
    losses = [
        _surprise((each + visibility).log_softmax(1), gold_parents)
        + thread_weight * _surprise(each, gold_thread)
        for each in rounds
    ]
    return losses[-1] + sum(losses[:-1]) / max(len(losses) - 1, 1)


def start_drift(log_probabilities: Tensor, reference: Tensor) -> Tensor:
    """The cross-entropy of "starts a thread" against a reference's, summed over rows."""
    ours, theirs = (
        each[:, 0].exp().clamp(1e-6, 1 - 1e-6) for each in (log_probabilities, reference)
    )
    return binary_cross_entropy(ours, theirs, reduction="sum")


def _surprise(log_probabilities: Tensor, gold: Tensor) -> Tensor:
    labelled = gold.any(dim=1)
    return -log_probabilities[labelled].masked_fill(~gold[labelled], -torch.inf).logsumexp(1).sum()
