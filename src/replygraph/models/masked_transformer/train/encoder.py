"""The shared utterance encoder: any Hugging Face text encoder, pooled to one embedding."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from replygraph.arrays import Floats
from replygraph.errors import ReplyGraphError
from replygraph.progress import Progress
from replygraph.text.subwords import Subwords
from replygraph.training.cache import cached_embeddings
from replygraph.training.pretrained import error_summary, load_pretrained, quiet

_MOST_BYTES = 2**31 - 2**24  # what one ONNX file can hold


class UtteranceEncoder(nn.Module):
    """`tokenizer` is the content of a tokenizer.json. A text is cut to so many `subwords`."""

    def __init__(self, model: Any, tokenizer: bytes, pooling: str, subwords: int) -> None:
        super().__init__()
        self.model, self.tokenizer = model, tokenizer
        self.subwords = Subwords(tokenizer, subwords)
        self._pooling, self._limit = pooling, subwords
        self.eval()
        self.width = int(self(*self.sample_inputs()).shape[1])

    def forward(self, ids: Tensor, real: Tensor) -> Tensor:
        """From (texts, subwords) to (texts, width). `real` is 0 at padding."""
        states: Tensor = self.model(input_ids=ids, attention_mask=real)[0]
        if self._pooling == "cls":
            return states[:, 0].clone()  # a view would keep every subword's state alive
        weights = real[:, :, None].to(states.dtype)
        return (states * weights).sum(1) / weights.sum(1)

    def encode(self, texts: Sequence[str]) -> Tensor:
        """Shape (texts, width), with gradients."""
        order, embeddings = [], []
        for members, ids, real in self.subwords.batches(texts):
            order.append(members)
            embeddings.append(self(self._tensor(ids), self._tensor(real)))
        return torch.cat(embeddings)[self._tensor(np.argsort(np.concatenate(order)))]

    def encode_cached(self, texts: Sequence[str], progress: Progress) -> Tensor:
        """The same without gradients, and from the cache where it has them."""

        @torch.no_grad()
        def encode(new: Sequence[str]) -> Floats:
            return self.eval().encode(new).cpu().numpy()

        embeddings = cached_embeddings(self.checksum(), texts, encode, self.width, progress)
        return torch.from_numpy(embeddings)

    def sample_inputs(self) -> tuple[Tensor, Tensor]:
        """A batch with the longest text allowed, and with padding."""
        _, ids, real = self.subwords.batches(["a " * self._limit])[0]
        ids, real = np.repeat(ids, 3, axis=0), np.repeat(real, 3, axis=0)
        real[0, -1] = 0
        return self._tensor(ids), self._tensor(real)

    def checksum(self) -> str:
        """Of all that its embeddings depend on."""
        digest = hashlib.sha256(f"{self._pooling} {self._limit} ".encode() + self.tokenizer)
        for tensor in self.state_dict().values():
            digest.update(tensor.cpu().contiguous().numpy().tobytes())
        return digest.hexdigest()

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(next(self.parameters()).device)


def load_encoder(name: str, pooling: str, subwords: int) -> UtteranceEncoder:
    """`name` is a model on Hugging Face, or a folder."""
    model, tokenizer = load_pretrained(name)
    with quiet():
        try:
            if model.config.is_encoder_decoder:
                model = model.get_encoder()
            content = tokenizer.backend_tokenizer.to_str().encode()
            encoder = UtteranceEncoder(model.float(), content, pooling, subwords)
        except Exception as error:  # each kind of model fails in its own way
            cause = error_summary(error)
            raise ReplyGraphError(
                f"the encoder '{name}' cannot encode a text of {subwords} subwords ({cause})"
            ) from error
    if sum(each.nbytes for each in encoder.parameters()) > _MOST_BYTES:
        raise ReplyGraphError(f"the encoder '{name}' is too large: a model folder holds 2 GB")
    return encoder
