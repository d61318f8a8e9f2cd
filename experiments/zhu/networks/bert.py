"""Sentence-pair BERT: one encoder reads `[CLS] candidate [SEP] response [SEP]`."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence

from replygraph.encoders import Subwords
from replygraph.models.masked_transformer.train.encoder import load_encoder
from replygraph.runtime import open_session
from replygraph.training.export import ByName, to_onnx

from ...systems.choices import Batch
from ...systems.parts import Head, Scorer, in_groups
from ...systems.words import Words

_GROUP = 8  # pairs
_HEAD_WIDTH, _HEAD_GAIN = 128, 4.0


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
        return self.last.output(self.last.intermediate(mixed), mixed)[:, 0]


class PairBert(Scorer):
    """`limit` is the subwords of each text. It keeps the encoder's first `layers`."""

    def __init__(self, _: Words, features: int, limit: int, encoder: str, layers: int) -> None:
        super().__init__()
        loaded = load_encoder(encoder, "cls", limit)
        del loaded.model.encoder.layer[layers:]
        loaded.model.get_input_embeddings().requires_grad_(False)  # half of MiniLM's weights
        self._tokenizer, self._limit = loaded.tokenizer, limit
        self.encoder = FirstToken(loaded.model)
        self.head = Head(loaded.width, features, _HEAD_WIDTH, _HEAD_GAIN)

    def forward(self, batch: Batch) -> Tensor:
        return self._score(self.encoder, batch)

    def finished(self) -> Callable[[Batch], Tensor]:
        """In 8 bits, since a test set has several times as many pairs as the training saw."""
        sample = _inputs([([1, 2, 3], [2, 3]), ([1, 3], [2, 3]), ([1, 3], [3])])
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
        ids = _subwords(self._tokenizer, self._limit).ids(batch.texts)
        sides = zip(batch.candidates.tolist(), batch.responses.tolist(), strict=True)
        pairs = [(ids[candidate], ids[response][1:]) for candidate, response in sides]
        lengths = torch.tensor([len(left) + len(right) for left, right in pairs])
        vectors = in_groups(
            lambda group: encode(**_inputs([pairs[at] for at in group.tolist()])), lengths, _GROUP
        )
        return self.head(vectors, batch.features)


def _inputs(pairs: list[tuple[list[int], list[int]]]) -> dict[str, Tensor]:
    ids = pad_sequence([torch.tensor(left + right) for left, right in pairs], batch_first=True)
    first, second = torch.tensor([[len(left), len(right)] for left, right in pairs]).T[..., None]
    places = torch.arange(ids.shape[1])
    return {"ids": ids, "real": (places < first + second).long(), "sides": (places >= first).long()}


@cache
def _subwords(tokenizer: bytes, limit: int) -> Subwords:
    """Kept outside the module, which the training loop copies."""
    return Subwords(tokenizer, limit)
