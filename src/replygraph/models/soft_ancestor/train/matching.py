"""The layers of a soft-ancestor network that match the readings of messages; see `..matcher`.

All that they add to the rest starts at 0, so that they can join a network that is trained already.

Shapes are those of `network`.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, gelu, normalize

from replygraph.models.soft_ancestor.matcher import READING_WIDTH

_ROLE_WIDTH, _PAIR_WIDTH = 64, 128
_MEASURES = 5  # of each pair; see `Match`
_DROPOUT = 0.15


class Match(NamedTuple):
    """What the texts alone say."""

    roles: Tensor  # (N, _ROLE_WIDTH): what kind of message each is
    answers: Tensor  # (R, N), cosines: how well a row would answer a node
    alike: Tensor  # (R, N), cosines
    starts: Tensor  # (R, 1), the logit of standing by itself
    measures: Tensor  # (R, K, _MEASURES): those three, and the cosines' lead over other candidates


class Matching(nn.Module):
    """Adds to each message, to each pair, to the shortlisted pairs, and in each round."""

    def __init__(self, width: int, rounds: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.role = nn.Linear(READING_WIDTH, _ROLE_WIDTH)
        # These two move a reading toward those of the texts that it answers, or that answer it.
        self.toward_parent = _zeros(READING_WIDTH, READING_WIDTH)
        self.toward_reply = _zeros(READING_WIDTH, READING_WIDTH)
        self.of_start = nn.Linear(READING_WIDTH, 1)
        self.to_message = _zeros(_ROLE_WIDTH, width)
        self.to_pair, self.to_logit = _zeros(_MEASURES, width), _zeros(_MEASURES, 1)
        self.as_reply = nn.Linear(_ROLE_WIDTH, _ROLE_WIDTH)
        self.as_parent = nn.Linear(_ROLE_WIDTH, _ROLE_WIDTH)
        self.pair = nn.Linear(3 * _ROLE_WIDTH + _MEASURES, _PAIR_WIDTH)
        self.gate = nn.Linear(width, 2 * _PAIR_WIDTH)
        self.to_shortlisted = _zeros(_PAIR_WIDTH, width + 1)
        self.to_round = nn.ModuleList(_zeros(4, width) for _ in range(rounds))

    def forward(self, readings: Tensor, candidates: Tensor, allowed: Tensor) -> Match:
        rows = candidates.shape[0]
        own, replies = normalize(readings), readings[:rows]
        keys = normalize(readings + self.toward_reply(readings))
        answers = normalize(replies + self.toward_parent(replies)) @ keys.T
        alike, starts = own[:rows] @ own.T, self.of_start(replies)
        is_itself = candidates == candidates[:, :1]
        is_other = (allowed & ~is_itself).float()[..., None]
        cosines = torch.stack([each.gather(1, candidates) for each in (answers, alike)], dim=2)
        cosines = cosines * is_other
        lead = (cosines - cosines.sum(1, True) / is_other.sum(1, True).clamp(min=1)) * is_other
        measures = [4 * cosines, 6 * lead, (starts * is_itself)[..., None] / 2]
        roles = gelu(self.role(self.dropout(readings)))
        return Match(roles, answers, alike, starts, torch.cat(measures, dim=2))

    def of_shortlist(
        self, match: Match, candidates: Tensor, best: Tensor, pairs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """What to add to the (R * S, W) `pairs` in the columns `best`, and to their logits.

        A start is read beside the message before. What is known of a pair gates its texts, since
        one goes on from one's own message in other words than one answers another's.
        """
        parents = embedding(candidates.gather(1, best.clamp(min=1)), self.as_parent(match.roles))
        replies = self.as_reply(match.roles[: best.shape[0]])[:, None].expand_as(parents)
        measures = match.measures.gather(1, best[..., None].expand(-1, -1, _MEASURES))
        texts = self.dropout(torch.cat([replies, parents, replies * parents, measures], dim=2))
        gate, shift = self.gate(pairs).chunk(2, dim=1)
        added = self.to_shortlisted(gelu(self.pair(texts.flatten(0, 1)) * (1 + gate) + shift))
        return added[:, 1:], added[:, 0].view_as(best)

    def of_threads(
        self, match: Match, step: int, shortlist: Tensor, earlier: Tensor, groups: list[Tensor]
    ) -> Tensor:
        """What to add to the pairs in a round: a row's mean cosines with two groups of rows.

        `earlier` (R, R) masks what comes before a row. Each of `groups` is (R, N): how far a row
        belongs to a node's thread, or to its ancestors.
        """
        rows = shortlist.shape[0]
        means = [
            ((cosines[:, :rows] * earlier) @ group / (earlier @ group + 0.5)).gather(1, shortlist)
            for group in groups
            for cosines in (match.answers, match.alike)
        ]
        added: Tensor = self.to_round[step](4 * torch.stack(means, dim=2).flatten(0, 1))
        return added


def _zeros(inputs: int, outputs: int) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.zeros_(layer.weight)
    return layer
