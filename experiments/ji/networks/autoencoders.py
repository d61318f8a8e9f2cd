"""Match_AE, Match_VAE and Match_DVAE: a code that must give back an utterance's bag of words,
and fully connected layers that score two codes."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...systems.choices import Batch
from ...systems.parts import Head, Scorer, compared
from ...systems.words import Words

_HEAD_WIDTH, _DECODED_WORDS = 64, 3000
_TEMPERATURE = 0.5


class MatchAE(Scorer):
    """The encoder's first layer is the frozen word vectors, weighted by IDF.

    `weight` is that of the autoencoder's loss for each word, beside the ranking's.
    """

    def __init__(self, words: Words, _: int, limit: int, width: int = 100, weight: float = 1.0):
        super().__init__()
        self._words, self._limit, self._weight = words, limit, weight
        self.encoder = nn.Linear(words.width, width)
        nn.init.orthogonal_(self.encoder.weight)
        self.decoder = nn.Linear(width, min(len(words.lexicon), _DECODED_WORDS))
        with torch.no_grad():
            self.decoder.bias.copy_(-torch.from_numpy(words.lexicon.idf[:_DECODED_WORDS]))
        self.head = Head(4 * width, 0, _HEAD_WIDTH)

    def code(self, bags: Tensor) -> Tensor:
        """What is matched."""
        return self.encoder(bags).tanh()

    def sample(self, bags: Tensor) -> tuple[Tensor, Tensor | float]:
        """What is decoded, and the divergence from the prior, summed over the texts."""
        return self.code(bags), 0.0

    def forward(self, batch: Batch) -> Tensor:
        codes = self.code(self._bags(self._words.ids(batch.texts, self._limit)))
        return self.head(compared(codes[batch.candidates], codes[batch.responses]), batch.features)

    def own_loss(self, batch: Batch) -> Tensor:
        ids = self._words.ids(batch.texts, self._limit)
        codes, divergence = self.sample(self._bags(ids))
        decoded = (ids > 0) & (ids <= self.decoder.out_features)
        chances = self.decoder(codes).log_softmax(-1).gather(1, (ids - 1) * decoded)
        return self._weight * (divergence - chances[decoded].sum()) / decoded.sum().clamp(min=1)

    def _bags(self, ids: Tensor) -> Tensor:
        words = self._words
        sums = functional.embedding_bag(
            ids, words.vectors, mode="sum", per_sample_weights=words.idf[ids]
        )
        return functional.normalize(sums) * math.sqrt(words.width)


class MatchVAE(MatchAE):
    def __init__(self, words: Words, _: int, limit: int, width: int = 100, weight: float = 1.0):
        super().__init__(words, _, limit, width, weight)
        self.log_sigma = nn.Linear(words.width, width)

    def code(self, bags: Tensor) -> Tensor:
        return self.encoder(bags)

    def sample(self, bags: Tensor) -> tuple[Tensor, Tensor]:
        mean, log_sigma = self.code(bags), self.log_sigma(bags).clamp(-4, 2)
        divergence = (mean**2 + (2 * log_sigma).exp() - 1) / 2 - log_sigma
        return mean + torch.randn_like(mean) * log_sigma.exp(), divergence.sum()


class MatchDVAE(MatchAE):
    """Zhao et al. 2018: K (`topics`) discrete variables of D (`roles`) values each."""

    def __init__(
        self, words: Words, _: int, limit: int, topics: int, roles: int, weight: float = 1.0
    ):
        super().__init__(words, _, limit, topics * roles, weight)
        self._shape = (topics, roles)

    def code(self, bags: Tensor) -> Tensor:
        """The probabilities, centred."""
        return (self._logits(bags).softmax(-1).flatten(1) - 1 / self._shape[1]) * 2

    def sample(self, bags: Tensor) -> tuple[Tensor, Tensor]:
        logits = self._logits(bags)
        # Their batch prior regularisation: the batch's mean is held to the prior, not each text.
        mean = logits.softmax(-1).mean(0) + 1e-9
        divergence = (mean * (mean * self._shape[1]).log()).sum() * len(bags)
        return functional.gumbel_softmax(logits, _TEMPERATURE).flatten(1), divergence

    def _logits(self, bags: Tensor) -> Tensor:
        return 2 * self.encoder(bags).unflatten(1, self._shape)
