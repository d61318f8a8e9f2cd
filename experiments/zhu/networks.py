"""The networks that Zhu et al. compare with.

Linear and FeedForward are those of Kummerfeld et al. 2019. Decomposable Attention and ESIM align
the words of a pair, and BERT reads a pair as one sequence.
"""

import tempfile
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from replygraph.models.masked_transformer.train.encoder import load_encoder
from replygraph.runtime import open_session
from replygraph.training.export import ByName, to_onnx

from ..systems.choices import Batch
from ..systems.parts import BothWays, Head, Scorer, align, embed, in_groups, mean_and_max
from ..systems.words import Words

_FEED_FORWARD_WORDS = 50  # of each text
_FEED_FORWARD_TEXT_GAIN = 0.2  # word vectors have a unit variance, and most features are 0
_ALIGNED_TOGETHER = 64  # pairs
_BERT_BATCH = 8  # pairs
_BERT_HEAD_WIDTH, _BERT_HEAD_GAIN = 128, 4.0


class Linear(Scorer):
    """A weight for each feature. It does not read the text."""

    def __init__(self, _: Words, features: int) -> None:
        super().__init__()
        self.output = nn.Linear(features, 1)

    def forward(self, batch: Batch) -> Tensor:
        scores: Tensor = self.output(batch.features)[:, 0]
        return scores


class FeedForward(Scorer):
    """The first layer is a sum of three, so that each text is projected once for all its pairs."""

    def __init__(self, words: Words, features: int, width: int = 512) -> None:
        super().__init__()
        self._words = words
        self.features = nn.Linear(features, width)
        self.response, self.candidate = (nn.Linear(2 * words.width, width) for _ in range(2))
        hidden, output = nn.Linear(width, width), nn.Linear(width, 1)
        self.rest = nn.Sequential(nn.Softsign(), hidden, nn.Softsign(), output)
        for layer in (self.features, hidden, output):
            nn.init.kaiming_normal_(layer.weight)

    def forward(self, batch: Batch) -> Tensor:
        texts = torch.stack([_pooled(self._words, text) for text in batch.texts])
        response = self.response(texts).index_select(0, batch.responses)
        candidate = self.candidate(texts).index_select(0, batch.candidates)
        scores: Tensor = self.rest(self.features(batch.features) + response + candidate)[:, 0]
        return scores


@lru_cache(maxsize=200_000)  # a message is a candidate a hundred times in each epoch
def _pooled(words: Words, text: str) -> Tensor:
    return _FEED_FORWARD_TEXT_GAIN * mean_and_max(*embed(words, [text], _FEED_FORWARD_WORDS))[0]


class _Aligning(Scorer):
    """Aligns the words of a pair, compares what was aligned, and sums that up."""

    head: Head

    def __init__(self, words: Words, limit: int) -> None:
        super().__init__()
        self._words, self._limit = words, limit

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        """Each word's state, and the key by which it is aligned."""
        raise NotImplementedError

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        """One vector for each text."""
        raise NotImplementedError

    def forward(self, batch: Batch) -> Tensor:
        vectors, real = embed(self._words, batch.texts, self._limit)
        (states, keys), lengths = self.encode(vectors, real), real.sum(1)

        def side(texts: Tensor) -> list[Tensor]:
            longest = int(lengths[texts].max())
            return [each[:, :longest].index_select(0, texts) for each in (states, keys, real)]

        def match(pairs: Tensor) -> Tensor:
            left, left_keys, in_left = side(batch.candidates[pairs])
            right, right_keys, in_right = side(batch.responses[pairs])
            affinity = left_keys @ right_keys.mT
            return torch.cat(
                [
                    self.aggregate(left, align(affinity, right, in_right), in_left),
                    self.aggregate(right, align(affinity.mT, left, in_left), in_right),
                ],
                -1,
            )

        likeness = lengths[batch.responses] // 16 * self._limit + lengths[batch.candidates]
        scores: Tensor = self.head(in_groups(match, likeness, _ALIGNED_TOGETHER), batch.features)
        return scores


class DecomposableAttention(_Aligning):
    """Parikh et al. 2016, without attention inside a sentence."""

    def __init__(self, words: Words, features: int, limit: int, width: int = 100) -> None:
        super().__init__(words, limit)
        self.project = nn.Linear(words.width, width, bias=False)
        self.attend, self.compare = _two_layers(width, width), _two_layers(2 * width, width)
        self.head = Head(2 * width, features, width)

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        states = self.project(vectors)
        return states, self.attend(states)

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        comparisons: Tensor = self.compare(torch.cat([states, aligned], -1))
        return (comparisons * real[..., None]).sum(1) / self._limit


class ESIM(_Aligning):
    """Chen et al. 2017: an LSTM before the alignment, and one after it."""

    def __init__(self, words: Words, features: int, limit: int, width: int = 64) -> None:
        super().__init__(words, limit)
        self.before = BothWays(nn.LSTM, words.width, width)
        self.project = nn.Sequential(nn.Linear(8 * width, width), nn.ReLU())
        self.after = BothWays(nn.LSTM, width, width)
        self.head = Head(8 * width, features, 2 * width)

    def encode(self, vectors: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
        states = self.before(vectors, real)
        return states, states

    def aggregate(self, states: Tensor, aligned: Tensor, real: Tensor) -> Tensor:
        enhanced = torch.cat([states, aligned, states - aligned, states * aligned], -1)
        return mean_and_max(self.after(self.project(enhanced), real), real)


def _two_layers(inputs: int, width: int) -> nn.Module:
    first, second = nn.Linear(inputs, width), nn.Linear(width, width)
    for layer in (first, second):
        nn.init.kaiming_normal_(layer.weight)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())


class PairBert(Scorer):
    """One encoder reads `[CLS] candidate [SEP] response [SEP]`.

    `limit` is the subwords of each text. It keeps the encoder's first `layers`.
    """

    def __init__(self, _: Words, features: int, limit: int, encoder: str, layers: int) -> None:
        super().__init__()
        loaded = load_encoder(encoder, "cls", limit)
        del loaded.model.encoder.layer[layers:]
        loaded.model.get_input_embeddings().requires_grad_(False)  # half of MiniLM's weights
        self._subwords = loaded.subwords
        self.encoder = FirstToken(loaded.model)
        self.head = Head(loaded.width, features, _BERT_HEAD_WIDTH, _BERT_HEAD_GAIN)

    def forward(self, batch: Batch) -> Tensor:
        return self._score(self.encoder, batch)

    def finished(self) -> Callable[[Batch], Tensor]:
        """In 8 bits, since a test set has several times as many pairs as the training saw."""
        sample = _bert_inputs([([1, 2, 3], [2, 3]), ([1, 3], [2, 3]), ([1, 3], [3])])
        graph = to_onnx(ByName(self.encoder), sample, dict.fromkeys(sample, 2), ["vectors"])
        with tempfile.TemporaryDirectory() as folder:
            whole, small = Path(folder, "whole.onnx"), Path(folder, "small.onnx")
            whole.write_bytes(graph)
            quantize_dynamic(whole, small, ["MatMul"], per_channel=True, reduce_range=True)
            session = open_session(small.read_bytes())

        def encode(**inputs: Tensor) -> Tensor:
            arrays = {name: each.numpy() for name, each in inputs.items()}
            return torch.from_numpy(session.run(None, arrays)[0])

        return partial(self._score, encode)

    def _score(self, encode: Callable[..., Tensor], batch: Batch) -> Tensor:
        ids = self._subwords.ids(batch.texts)
        sides = zip(batch.candidates.tolist(), batch.responses.tolist(), strict=True)
        pairs = [(ids[candidate], ids[response][1:]) for candidate, response in sides]
        lengths = torch.tensor([len(left) + len(right) for left, right in pairs])
        vectors = in_groups(
            lambda group: encode(**_bert_inputs([pairs[at] for at in group.tolist()])),
            lengths,
            _BERT_BATCH,
        )
        scores: Tensor = self.head(vectors, batch.features)
        return scores


class FirstToken(nn.Module):
    """BERT's output at `[CLS]`. Its last layer is run for that token alone."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model, self.last = model, model.encoder.layer.pop(-1)

    def forward(self, ids: Tensor, real: Tensor, sides: Tensor) -> Tensor:
        states = self.model(input_ids=ids, attention_mask=real, token_type_ids=sides)[0]
        first, own = states[:, :1], self.last.attention.self
        query, key, value = (
            each.unflatten(-1, (own.num_attention_heads, -1)).transpose(1, 2)
            for each in (own.query(first), own.key(states), own.value(states))
        )
        attended = scaled_dot_product_attention(query, key, value, real[:, None, None] > 0)
        mixed = self.last.attention.output(attended.transpose(1, 2).flatten(2), first)
        vectors: Tensor = self.last.output(self.last.intermediate(mixed), mixed)[:, 0]
        return vectors


def _bert_inputs(pairs: list[tuple[list[int], list[int]]]) -> dict[str, Tensor]:
    ids = pad_sequence([torch.tensor(left + right) for left, right in pairs], batch_first=True)
    first, second = torch.tensor([[len(left), len(right)] for left, right in pairs]).T[..., None]
    places = torch.arange(ids.shape[1])
    return {"ids": ids, "real": (places < first + second).long(), "sides": (places >= first).long()}
