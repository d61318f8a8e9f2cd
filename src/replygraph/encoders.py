"""Pretrained encoders: fetching them, and turning texts into embeddings.

`Encoder` runs an ONNX transformer, and `TokenTable` looks up a fixed vector for each subword. Both
tokenize with `text.subwords`, as does the torch module that fine-tunes an encoder.
"""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import Floats, Indices
from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.runtime import on_all_cores, open_session, side_thread
from replygraph.text.subwords import Batch, Subwords

_HUB_TIMEOUT_SECONDS = 4

_TABLE_CHARACTERS, TABLE_SUBWORDS = 500, 128  # the token table reads this much of a text
_TABLE_TEXTS_AT_ONCE = 32
_OPENING_SUBWORDS = 3
_MIDDLE_LEVEL = 7.5  # of the sixteen levels that half a byte holds
# Arabic and Hebrew are mostly written without these, and so are the table's subwords.
_VOWEL_MARKS = re.compile("[\u064b-\u0652\u05b0-\u05bc]")


class EncoderUnavailableError(ReplyGraphError):
    """The encoder is not cached and cannot be downloaded, or is not the expected file."""


@dataclass(frozen=True, kw_only=True)
class EncoderSpec:
    """Which files on Hugging Face make the encoder."""

    repository: str
    revision: str
    network_file: str
    network_sha256: str
    tokenizer_file: str
    tokenizer_sha256: str
    width: int
    max_tokens: int


ENCODERS = {
    "minilm": EncoderSpec(
        repository="Xenova/all-MiniLM-L6-v2",
        revision="751bff37182d3f1213fa05d7196b954e230abad9",
        network_file="onnx/model_quantized.onnx",
        network_sha256="afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
        tokenizer_file="tokenizer.json",
        tokenizer_sha256="da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
        width=384,
        max_tokens=48,
    )
}


class Encoder:
    """An ONNX text encoder with its tokenizer.

    One from Hugging Face has a `spec`. Its network gives a state for each subword, and a text's
    embedding is their mean, at unit length. One from a model folder was exported by training, and
    its network gives the embedding itself.
    """

    def __init__(
        self, session: Any, subwords: Subwords, width: int, spec: EncoderSpec | None = None
    ) -> None:
        self.width, self.spec = width, spec
        self._session, self._subwords = session, subwords

    @classmethod
    def from_hub(cls, spec: EncoderSpec) -> Self:
        """Open the encoder, and download it first if it is not cached."""
        tokenizer = _fetch(spec, spec.tokenizer_file, spec.tokenizer_sha256)
        session = open_session(_fetch(spec, spec.network_file, spec.network_sha256))
        return cls(session, Subwords(tokenizer, spec.max_tokens), spec.width, spec)

    def encode(
        self,
        texts: Sequence[str],
        groups: Sequence[range] | None = None,
        most_padding: int | None = 0,
    ) -> Floats:
        """The embeddings, of shape (texts, width). A text in none of the `groups` gets zeros.

        An int8 encoder's output depends a little on the rest of its batch. So a text's embedding
        is the same only with the same group and `most_padding`; see `Subwords.batches`.
        """
        batches = self._subwords.batches(texts, groups, most_padding)
        embeddings = np.zeros((len(texts), self.width), np.float32)

        def encode_batch(batch: Batch) -> None:
            output = self._run(batch.ids, batch.real)
            if self.spec:
                output = output.mean(axis=1, where=batch.real[..., None].astype(bool))
            embeddings[batch.members] = output

        on_all_cores(encode_batch, batches)  # faster than all cores for each batch
        return unit_length(embeddings) if self.spec else embeddings

    def start_encoding(self, text: str, most_subwords: int) -> Callable[[], Floats]:
        """Start on one text, and give the function that waits for its embedding. Needs a `spec`.

        Only the network runs on the side thread, which would otherwise vie for Python's lock.
        """
        *opening, closing_mark = self._subwords.ids([text])[0]
        ids = np.array([[*opening[: most_subwords - 1], closing_mark]], np.int64)
        inputs = self._inputs(ids, np.ones_like(ids))
        outputs = side_thread().submit(self._session.run, None, inputs)
        return lambda: unit_length(outputs.result()[0][0].mean(axis=0))

    def subword_vectors(self, texts: Sequence[str]) -> list[Floats]:
        """Each text's states, of shape (subwords, width). Needs a `spec`.

        Each text is encoded alone, so that no other one sways it.
        """
        alone = [np.array([ids], np.int64) for ids in self._subwords.ids(texts)]
        return on_all_cores(lambda ids: self._run(ids, np.ones_like(ids))[0], alone)

    def _run(self, ids: Indices, real: Indices) -> Any:
        return self._session.run(None, self._inputs(ids, real))[0]

    def _inputs(self, ids: Indices, real: Indices) -> dict[str, Indices]:
        if self.spec:
            return {"input_ids": ids, "attention_mask": real, "token_type_ids": np.zeros_like(ids)}
        return {"ids": ids, "real": real}


class HalfBytes(NamedTuple):
    """Vectors with two numbers to a byte. Each row has its own step between the levels."""

    levels: NDArray[np.uint8]
    steps: NDArray[np.float16]

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        steps = vectors.std(axis=1) / 3
        levels = np.rint(vectors / steps.clip(1e-9)[:, None] + _MIDDLE_LEVEL)
        left, right = np.hsplit(levels.clip(0, 15).astype(np.uint8), 2)
        return cls(np.ascontiguousarray(left << 4 | right), steps.astype(np.float16))

    def vectors(self, rows: Indices) -> Floats:
        """Shape (rows, width)."""
        levels = self.levels[rows]
        vectors = np.concatenate([levels >> 4, levels & 15], axis=1, dtype=np.float32)
        vectors -= _MIDDLE_LEVEL
        vectors *= self.steps[rows, None].astype(np.float32)
        return vectors


class TokenTable:
    """Static embeddings: a vector for each subword. It takes the contents of its two files."""

    def __init__(self, tokenizer: bytes, table: bytes) -> None:
        from safetensors.numpy import load

        self.tokenizer, self.table = tokenizer, table
        self._subwords = Subwords(tokenizer, TABLE_SUBWORDS)
        arrays = load(table)
        self.vectors = HalfBytes(arrays["levels"], arrays["steps"]).vectors
        self.weights = arrays["weights"].astype(np.float32)
        self.width = 2 * arrays["levels"].shape[1]

    @staticmethod
    def quantize(vectors: Floats, weights: Floats) -> dict[str, NDArray[Any]]:
        """The arrays of a table's file."""
        return {**HalfBytes.of(vectors)._asdict(), "weights": weights.astype(np.float16)}

    def encode(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, 2, width), at unit length or 0: embeddings of each text and of its opening.

        Frequent subwords count little in the first. A greeting or a "yes" shows in the second.
        """
        ids = self.ids(texts)
        sums = np.empty((len(ids), 2, self.width), np.float32)
        for start in range(0, len(ids), _TABLE_TEXTS_AT_ONCE):
            some = slice(start, start + _TABLE_TEXTS_AT_ONCE)
            sums[some] = self._sums(ids[some])
        return unit_length(sums)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        cut = (text[:_TABLE_CHARACTERS] for text in texts)
        return self._subwords.ids([t if t.isascii() else _VOWEL_MARKS.sub("", t) for t in cut])

    def _sums(self, ids: Sequence[Sequence[int]]) -> Floats:
        """One product: each text's counts of the subwords in use, times those subwords' vectors."""
        lengths = np.array([len(each) for each in ids], np.int64)
        flat = list(chain(*ids))
        used = np.array(sorted(set(flat)))
        vectors = self.vectors(used)

        rows = np.arange(len(ids)).repeat(lengths)
        places = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        # Each text has two rows of counts: of the subwords after its opening, and of those in it.
        cells = (2 * rows + (places < _OPENING_SUBWORDS)) * len(used) + used.searchsorted(flat)
        counts = np.bincount(cells, minlength=2 * len(ids) * len(used)).astype(np.float32)
        shares = counts.reshape(len(ids), 2, len(used))
        shares[:, 0] = np.sqrt(shares.sum(axis=1)) * self.weights[used]
        return np.asarray(shares.reshape(-1, len(used)) @ vectors).reshape(len(ids), 2, -1)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)


# Getting an encoder from Hugging Face


def require_hub(repository: str, file: str, revision: str | None = None) -> None:
    """Raise unless the file's server answers soon. A download would wait for minutes, and retry."""
    from huggingface_hub import get_session, hf_hub_url

    address = hf_hub_url(repository, file, revision=revision)
    with get_session().stream("GET", address, timeout=_HUB_TIMEOUT_SECONDS) as response:
        if response.is_server_error:
            response.raise_for_status()


def _fetch(spec: EncoderSpec, file: str, sha256: str) -> bytes:
    """The file's content, from the cache if it is there, with no request at all."""
    path = _cache_path(spec, file)
    try:
        if not path.is_file():
            path = _download(spec, file)
        content = path.read_bytes()
    except Exception as error:  # the hub client's errors change with its HTTP library
        if is_out_of_memory(error):
            raise
        raise EncoderUnavailableError(
            f"the sentence encoder {spec.repository} is not cached and could not be "
            f"downloaded from Hugging Face ({type(error).__name__})"
        ) from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise EncoderUnavailableError(
            f"{path}: not the encoder that the model was trained with (its checksum differs); "
            f"delete {path.resolve()} to download it again"
        )
    return content


def _cache_path(spec: EncoderSpec, file: str) -> Path:
    """By the cache's documented layout: `hf_hub_download` takes 0.3 seconds to import."""
    from huggingface_hub import constants

    folder = "--".join(["models", *spec.repository.split("/")])
    return Path(constants.HF_HUB_CACHE, folder, "snapshots", spec.revision, file)


def _download(spec: EncoderSpec, file: str) -> Path:
    import huggingface_hub

    path = huggingface_hub.try_to_load_from_cache(spec.repository, file, revision=spec.revision)
    if not isinstance(path, str):
        require_hub(spec.repository, file, spec.revision)
        logger.info("downloading %s of %s, once", file, spec.repository)
        path = huggingface_hub.hf_hub_download(spec.repository, file, revision=spec.revision)
    return Path(path)
