"""The systems that read an utterance word by word."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...systems.choices import Batch
from ...systems.parts import BothWays, Head, Scorer, compared, embed, mean_and_max
from ...systems.words import Words
from .co_attention import CoAttender

_DROPOUT = 0.2


class _Reading(Scorer):
    def __init__(self, words: Words, limit: int) -> None:
        super().__init__()
        self._words, self._limit = words, limit

    def embedded(self, batch: Batch) -> tuple[Tensor, Tensor]:
        vectors, real = embed(self._words, batch.texts, self._limit)
        return functional.dropout(vectors, _DROPOUT, self.training), real


class MaLSTM(_Reading):
    """Mueller and Thyagarajan 2016. The score is the logarithm of their similarity."""

    def __init__(self, words: Words, _: int, limit: int, width: int = 50) -> None:
        super().__init__(words, limit)
        self.reader = nn.LSTM(words.width, width, batch_first=True)
        with torch.no_grad():
            self.reader.bias_hh_l0[width : 2 * width] = 2.5  # their forget gate's

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        last = self.reader(vectors)[0][torch.arange(len(real)), real.sum(1) - 1]
        return -(last[batch.responses] - last[batch.candidates]).abs().sum(-1)


class MatchRNN(_Reading):
    def __init__(self, words: Words, _: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.reader, self.head = BothWays(nn.LSTM, words.width, width), Head(16 * width, 0, width)

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        texts = mean_and_max(self.reader(vectors, real), real)
        return self.head(compared(texts[batch.candidates], texts[batch.responses]), batch.features)


class CoAttention(_Reading):
    """Ji et al. 2018, with words where the persuasion model has sentences."""

    def __init__(self, words: Words, _: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.word = nn.Sequential(nn.Linear(words.width, width), nn.Tanh())
        self.attender, self.output = CoAttender(width), nn.Linear(width, 1)
        nn.init.eye_(self.attender.affinity.weight)  # so that like words are aligned from the start

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        states, sides = self.word(vectors), (batch.responses, batch.candidates)
        read = self.attender(*(states.index_select(0, s) for s in sides), *(real[s] for s in sides))
        return self.output(read)[:, 0]


class RPN(_Reading):
    """After He et al. 2019: one RNN reads each utterance, a second reads the candidates in their
    order and then the response, and the response points at a candidate."""

    def __init__(self, words: Words, _: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.reader = BothWays(nn.LSTM, words.width, width)
        self.dialogue = nn.GRUCell(4 * width, width)
        self.pointer = nn.Sequential(
            nn.Linear(18 * width, width), nn.Tanh(), nn.Linear(width, 1, bias=False)
        )

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        texts = mean_and_max(self.reader(vectors, real), real)
        candidates, responses = texts[batch.candidates], texts[batch.responses]
        state, states = texts.new_zeros(len(batch.real), self.dialogue.hidden_size), []
        for turn, there in zip(batch.spread(candidates).unbind(1), batch.real.T, strict=True):
            state = torch.where(there[:, None], self.dialogue(turn, state), state)
            states.append(state)
        query = self.dialogue(responses, state[batch.real.nonzero()[:, 0]])
        keys = torch.stack(states, 1)[batch.real]
        return self.pointer(torch.cat([keys, query, compared(candidates, responses)], -1))[:, 0]
