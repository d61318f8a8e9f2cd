"""Linear and FeedForward, of Kummerfeld et al. 2019."""

from functools import lru_cache

import torch
from torch import Tensor, nn

from ...systems.choices import Batch
from ...systems.parts import Scorer, embed, mean_and_max
from ...systems.words import Words

_WORDS = 50
_TEXT_GAIN = 0.2  # word vectors have a unit variance, and most features are 0


class Linear(Scorer):
    def __init__(self, _: Words, features: int) -> None:
        super().__init__()
        self.output = nn.Linear(features, 1)

    def forward(self, batch: Batch) -> Tensor:
        return self.output(batch.features)[:, 0]


class FeedForward(Scorer):
    """The first layer is a sum of three, so that each text is projected once for all its pairs."""

    def __init__(self, words: Words, features: int, width: int = 512) -> None:
        super().__init__()
        self._words = words
        self.features = nn.Linear(features, width)
        self.response, self.candidate = (nn.Linear(2 * words.width, width) for _ in range(2))
        self.rest = nn.Sequential(
            nn.Softsign(), nn.Linear(width, width), nn.Softsign(), nn.Linear(width, 1)
        )
        for layer in (self.features, self.rest[1], self.rest[3]):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, batch: Batch) -> Tensor:
        texts = torch.stack([_pooled(self._words, text) for text in batch.texts])
        response = self.response(texts).index_select(0, batch.responses)
        candidate = self.candidate(texts).index_select(0, batch.candidates)
        return self.rest(self.features(batch.features) + response + candidate)[:, 0]


@lru_cache(maxsize=200_000)  # a message is a candidate a hundred times in each epoch
def _pooled(words: Words, text: str) -> Tensor:
    return _TEXT_GAIN * mean_and_max(*embed(words, [text], _WORDS))[0]
