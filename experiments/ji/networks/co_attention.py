"""The co-attention of Ji et al. 2018, for ranking and for persuasion."""

import torch
from torch import Tensor, nn

from ...systems.parts import FAR_BELOW, BothWays


class CoAttender(nn.Module):
    """Aligns a text with another, and reads the result with a BiGRU."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.affinity = nn.Linear(width, width, bias=False)
        self.reader = BothWays(nn.GRU, 5 * width, width // 2)
        self.pool = nn.Linear(width, 1)

    def forward(self, other: Tensor, text: Tensor, in_other: Tensor, in_text: Tensor) -> Tensor:
        """From two sequences (N, L, width), and where they are real, to (N, width)."""
        real = in_text[:, :, None] & in_other[:, None]
        affinity = (self.affinity(text) @ other.mT).masked_fill(~real, FAR_BELOW)
        aligned = affinity.softmax(-1) @ other
        answered = affinity.amax(1).softmax(-1)[:, None] @ other
        joined = [text, aligned, text * aligned, text * answered, answered.expand_as(aligned)]
        states = self.reader(torch.cat(joined, -1), in_text)
        weights = self.pool(states).masked_fill(~in_text[..., None], FAR_BELOW).softmax(1)
        return (weights * states).sum(1)
