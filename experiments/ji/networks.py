"""The networks that Ji et al. compare with.

The first four read an utterance word by word. Match_AE, Match_VAE and Match_DVAE learn a code that
must give back its bag of words, and score two codes with fully connected layers.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..systems.choices import Batch
from ..systems.parts import FAR_BELOW, BothWays, Head, Scorer, compared, embed, mean_and_max
from ..systems.words import Words

_DROPOUT = 0.2  # of the word vectors that a recurrent network reads
_HEAD_WIDTH, _DECODED_WORDS = 64, 3000  # of the autoencoders
_GUMBEL_TEMPERATURE = 0.5


class _WordReader(Scorer):
    def __init__(self, words: Words, limit: int) -> None:
        super().__init__()
        self._words, self._limit = words, limit

    def embedded(self, batch: Batch) -> tuple[Tensor, Tensor]:
        vectors, real = embed(self._words, batch.texts, self._limit)
        return functional.dropout(vectors, _DROPOUT, self.training), real


class MaLSTM(_WordReader):
    """Mueller and Thyagarajan 2016. The score is the logarithm of their similarity."""

    def __init__(self, words: Words, _: int, limit: int, width: int = 50) -> None:
        super().__init__(words, limit)
        self.reader = nn.LSTM(words.width, width, batch_first=True)
        with torch.no_grad():
            self.reader.get_parameter("bias_hh_l0")[width : 2 * width] = 2.5  # their forget gate's

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        last = self.reader(vectors)[0][torch.arange(len(real)), real.sum(1) - 1]
        distances: Tensor = (last[batch.responses] - last[batch.candidates]).abs().sum(-1)
        return -distances


class MatchRNN(_WordReader):
    def __init__(self, words: Words, _: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.reader, self.head = BothWays(nn.LSTM, words.width, width), Head(16 * width, 0, width)

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        texts = mean_and_max(self.reader(vectors, real), real)
        pairs = compared(texts[batch.candidates], texts[batch.responses])
        scores: Tensor = self.head(pairs, batch.features)
        return scores


class CoAttention(_WordReader):
    """Ji et al. 2018, with words where the persuasion model has sentences."""

    def __init__(self, words: Words, _: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.word = nn.Sequential(nn.Linear(words.width, width), nn.Tanh())
        self.attender, self.output = CoAttender(width), nn.Linear(width, 1)
        nn.init.eye_(self.attender.affinity.weight)  # so that like words are aligned from the start

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = self.embedded(batch)
        states = self.word(vectors)
        responses = states.index_select(0, batch.responses)
        candidates = states.index_select(0, batch.candidates)
        read = self.attender(responses, candidates, real[batch.responses], real[batch.candidates])
        scores: Tensor = self.output(read)
        return scores[:, 0]


class CoAttender(nn.Module):
    """The co-attention of Ji et al. 2018: aligns a text with another, and reads it with a BiGRU."""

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
        return torch.sum(weights * states, 1)


class RPN(_WordReader):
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
        scores: Tensor = self.pointer(torch.cat([keys, query, compared(candidates, responses)], -1))
        return scores[:, 0]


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
        return torch.tanh(self.encoder(bags))

    def sample(self, bags: Tensor) -> tuple[Tensor, Tensor | float]:
        """What is decoded, and the divergence from the prior, summed over the texts."""
        return self.code(bags), 0.0

    def forward(self, batch: Batch) -> Tensor:
        codes = self.code(self._bags(self._words.ids(batch.texts, self._limit)))
        pairs = compared(codes[batch.candidates], codes[batch.responses])
        scores: Tensor = self.head(pairs, batch.features)
        return scores

    def own_loss(self, batch: Batch) -> Tensor:
        ids = self._words.ids(batch.texts, self._limit)
        codes, divergence = self.sample(self._bags(ids))
        decoded = (ids > 0) & (ids <= self.decoder.out_features)
        chances: Tensor = self.decoder(codes).log_softmax(-1).gather(1, (ids - 1) * decoded)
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
        mean: Tensor = self.encoder(bags)
        return mean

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
        return functional.gumbel_softmax(logits, _GUMBEL_TEMPERATURE).flatten(1), divergence

    def _logits(self, bags: Tensor) -> Tensor:
        return 2 * torch.unflatten(self.encoder(bags), 1, self._shape)
