"""The question network: it reads each message, and then each beside the later ones that may answer.

Shapes: N messages, K candidates, L subwords of a message, U distinct subwords, W width.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, normalize, pad

from replygraph.arrays import NEVER
from replygraph.models.questions.features import NEIGHBOURS

_WIDTH, _SUBWORD_WIDTH, _TEXT_WIDTH, _PAIR_WIDTH = 96, 48, 96, 48
_DROPOUT, _SUBWORD_DROPOUT = 0.15, 0.1
_UNLIKELY = -3.0  # with a lower logit of asking, a message's candidates are not looked at in use
_RULED_OUT = -30.0  # the logit of a candidate that is absent


class Logits(NamedTuple):
    """As `QuestionScores`, with `solves` and `roles`, which only teach."""

    question: Tensor  # (N,)
    answered: Tensor
    solved: Tensor
    answers: Tensor  # (N, K)
    solves: Tensor
    roles: Tensor  # (N, 3), before any candidate is seen: it asks, it answers, it solves
    best: Tensor  # (N, K)


class _Reader(nn.Module):
    def __init__(self, table_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.subword = nn.Linear(table_width + 1, _SUBWORD_WIDTH, bias=False)
        self.trigram = nn.Linear(3 * _SUBWORD_WIDTH, _TEXT_WIDTH)

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Each text's trigrams of subwords, pooled, and its gist, in which rare subwords count."""
        subwords, vectors = inputs["subwords"], inputs["vectors"]
        if self.training:
            vectors = vectors * (torch.rand(len(vectors), 1) > _SUBWORD_DROPOUT)
        real = (subwords > 0).float()[..., None]
        own = self.dropout(embedding(subwords, self.subword(vectors)))
        padded = pad(own, (0, 0, 1, 1))
        trigrams = self.trigram(torch.cat([padded[:, :-2], own, padded[:, 2:]], dim=2))
        trigrams = torch.relu(trigrams) * real
        pooled = [trigrams.amax(1), trigrams.sum(1) / (real.sum(1) + 2), trigrams[:, 0]]
        gists = embedding(subwords, vectors[:, :-1] * vectors[:, -1:]).sum(1)
        return torch.cat(pooled, dim=1), normalize(gists)


class QuestionNetwork(nn.Module):
    """Its `reader` is exported by itself. What that gives is then among the inputs of the rest."""

    def __init__(self, table_width: int, message_features: int, pair_features: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(_DROPOUT)
        self.reader = _Reader(table_width)
        self.own = nn.Linear(message_features + 3 * _TEXT_WIDTH, _WIDTH)
        self.for_neighbours = nn.Linear(_WIDTH, _WIDTH // 3)
        self.in_context = nn.Linear(_WIDTH + len(NEIGHBOURS) * (_WIDTH // 3 + 1), _WIDTH)
        self.norm = nn.LayerNorm(_WIDTH)
        self.roles = nn.Linear(_WIDTH, 3)
        self.as_question = nn.Linear(_WIDTH, 2 * _PAIR_WIDTH)
        self.as_answer = nn.Linear(_WIDTH, 2 * _PAIR_WIDTH)
        self.pair = nn.Linear(pair_features + 1, _PAIR_WIDTH)
        self.claim = nn.Linear(_PAIR_WIDTH, 1)
        self.rivals = nn.Linear(_PAIR_WIDTH + 3, _PAIR_WIDTH)
        self.among = nn.Linear(_PAIR_WIDTH, _PAIR_WIDTH, bias=False)
        self.of_pair = nn.Linear(_PAIR_WIDTH, 3)
        self.whole = nn.Linear(_WIDTH + _PAIR_WIDTH + 4, _WIDTH)
        self.of_message = nn.Linear(_WIDTH, 3)
        # A factor and a shift for each of the first four logits. They are fitted last, on dev.
        self.calibration = nn.Parameter(torch.tensor([[1.0, 0.0]] * 4), requires_grad=False)

    def forward(self, inputs: dict[str, Tensor]) -> Logits:
        messages, gists = self.encode(inputs)
        return self.judge(inputs, messages, gists, torch.arange(len(messages)))

    def judge(
        self, inputs: dict[str, Tensor], messages: Tensor, gists: Tensor, rows: Tensor
    ) -> Logits:
        """Of these rows alone. `messages` and `gists` are what `encode` gives."""
        own, gist, candidates, of_pairs = (
            each.index_select(0, rows)
            for each in (messages, gists, inputs["candidates"], inputs["pair_features"])
        )
        roles = self.roles(own)
        present = (candidates != NEVER).float()[..., None]
        likeness = _looked_up(gists, candidates) @ gist[..., None]
        asks, asks_about = self.as_question(own)[:, None].chunk(2, dim=2)
        says, says_about = _looked_up(self.as_answer(messages), candidates).chunk(2, dim=2)
        features = self.pair(2 * torch.cat([of_pairs, 2 * likeness], dim=2))
        pairs = torch.relu(features + (asks + says) / 2 + asks_about * says_about / 2) * present

        # A message seldom answers two questions, and an answer that comes late is seldom the best.
        claims = self.claim(pairs).sigmoid() * present
        weighed = claims * roles[:, None, :1].sigmoid()
        places = candidates.clamp(min=0).flatten()
        claimed = torch.zeros(messages.shape[0]).scatter_add(0, places, weighed.flatten())
        others = _looked_up(claimed[:, None], candidates) - weighed
        rivals = torch.cat([pairs, others, claims.cumsum(1) - claims, claims], dim=2)
        pairs = pairs + torch.relu(self.rivals(rivals) + self.among(pairs.amax(1, keepdim=True)))
        of_pairs = self.of_pair(pairs) * present + _RULED_OUT * (1 - present)

        chances = of_pairs[..., ::2].sigmoid()
        pooled = [own, (pairs * present).amax(1) / 2, chances.amax(1), chances.sum(1) / 2]
        whole = torch.relu(self.whole(self.dropout(torch.cat(pooled, dim=1))))
        question, answered, solved = self.of_message(whole).unbind(1)
        # The likeliest pair says most of whether it was answered, or solved.
        likeliest = of_pairs.amax(1).clamp(min=-8) / 2
        answered, solved = answered + likeliest[:, 0], solved + likeliest[:, 2]
        answers, best, solves = of_pairs.unbind(2)
        return Logits(question + roles[:, 0], answered, solved, answers, solves, roles, best)

    def encode(self, inputs: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Each message's vector, of shape (N, W), and its gist.

        A text like its author's one before may be a question asked again.
        """
        text, gists = (
            (inputs["texts"], inputs["gists"]) if "texts" in inputs else self.reader(inputs)
        )
        features, neighbours = inputs["message_features"], inputs["neighbours"]
        own = torch.relu(self.own(torch.cat([2 * features, self.dropout(text)], dim=1)))
        likeness = _looked_up(gists, neighbours) @ gists[..., None]
        around = torch.cat([_looked_up(self.for_neighbours(own), neighbours), 2 * likeness], dim=2)
        context = self.in_context(self.dropout(torch.cat([own, around.flatten(1)], dim=1)))
        return self.dropout(self.norm(own + torch.relu(context))), gists


class Probabilities(nn.Module):
    """The network as it is exported. It gives those of `QuestionScores`, in their order.

    Most messages plainly ask nothing. To save time, all their probabilities are 0.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        assert isinstance(network, QuestionNetwork)
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        messages, gists = self.network.encode(inputs)
        is_first = torch.arange(messages.shape[0]) == 0  # so that there is always a row
        is_judged = (self.network.roles(messages)[:, 0] > _UNLIKELY) | is_first
        rows = is_judged.nonzero()[:, 0]
        torch._check(rows.shape[0] > 0)
        found = self.network.judge(inputs, messages, gists, rows)
        binary = zip(found[:4], self.network.calibration, strict=True)
        judged = (
            *((logits * by[0] + by[1]).sigmoid() for logits, by in binary),
            found.best.softmax(1),
        )
        places = is_judged.cumsum(0) * is_judged
        return tuple(
            torch.cat([torch.zeros_like(each[:1]), each]).index_select(0, places) for each in judged
        )


def _looked_up(values: Tensor, rows: Tensor) -> Tensor:
    """With zeros for NEVER."""
    return embedding(rows + 1, pad(values, (0, 0, 1, 0)))
