"""Sentence vectors from a frozen encoder that is downloaded once."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.features.events import Floats, Indices
from replygraph.features.runtime import beside, on_all_cores, open_session, side_thread
from replygraph.features.subwords import Subwords
from replygraph.features.token_table import unit_length

_BATCH_TOKENS = 768
_HUB_SECONDS = 4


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
    def __init__(self, spec: EncoderSpec) -> None:
        self.spec = spec
        tokenizer = _fetch(spec, spec.tokenizer_file, spec.tokenizer_sha256)
        self._session = open_session(_fetch(spec, spec.network_file, spec.network_sha256))
        self._subwords = Subwords(tokenizer, spec.max_tokens)

    def encode(
        self, texts: Sequence[str], groups: Sequence[range] | None = None, most_padding: int = 0
    ) -> Floats:
        """Unit vectors of shape (texts, width), or 0 for a text that is in none of the `groups`.

        An int8 encoder's output depends a little on the rest of its batch. So a batch has texts of
        one group, of about one length, and is a function of that group's texts alone.
        """
        groups = [range(len(texts))] if groups is None else groups
        wanted = list(chain.from_iterable(groups))
        tokens = dict(zip(wanted, self._subwords.ids([texts[at] for at in wanted]), strict=True))
        batches = [
            batch
            for group in groups
            for batch in _batches({at: len(tokens[at]) for at in group}, most_padding)
        ]
        vectors = np.zeros((len(texts), self.spec.width), np.float32)
        # A batch for each core is faster than all cores for each batch.
        inputs = [[tokens[index] for index in batch] for batch in batches]
        for batch, pooled in zip(batches, on_all_cores(self._mean_pooled, inputs), strict=True):
            vectors[batch] = pooled
        return unit_length(vectors)

    def begin(self, text: str, most_tokens: int) -> Callable[[], Floats]:
        """Start on one text, and give the function that waits for its vector.

        Only the network runs on the side thread, which would otherwise vie for Python's lock.
        """
        *opening, closing_mark = self._subwords.ids([text])[0]
        ids = np.array([[*opening[: most_tokens - 1], closing_mark]], np.int64)
        outputs = side_thread().submit(self._session.run, None, _inputs(ids))
        return lambda: unit_length(outputs.result()[0][0].mean(axis=0))

    def subword_vectors(self, texts: Sequence[str]) -> list[Floats]:
        """Shape (subwords, width) for each text, which is encoded alone: no other one sways it."""
        alone = [np.array([ids], np.int64) for ids in self._subwords.ids(texts)]
        return [states[0] for states in on_all_cores(self._states, alone)]

    def _mean_pooled(self, tokens: Sequence[list[int]]) -> Any:
        lengths = np.array(list(map(len, tokens)))
        is_real = np.arange(lengths.max()) < lengths[:, None]
        ids = np.zeros(is_real.shape, np.int64)
        ids[is_real] = list(chain.from_iterable(tokens))
        inputs = _inputs(ids) | {"attention_mask": is_real.astype(np.int64)}
        return self._session.run(None, inputs)[0].mean(axis=1, where=is_real[..., None])

    def _states(self, ids: Any) -> Any:
        return self._session.run(None, _inputs(ids))[0]


def _batches(lengths: Mapping[int, int], most_padding: int) -> Iterator[Indices]:
    """Of the keys. Shorter texts join longer ones while that takes little padding."""
    by_length: dict[int, list[int]] = {}
    for index, length in lengths.items():
        by_length.setdefault(length, []).append(index)
    joined: dict[int, list[int]] = {}
    longest = padding = 0
    for length, members in sorted(by_length.items(), reverse=True):
        padding += (longest - length) * len(members)
        if not joined or padding > most_padding:
            longest, padding = length, 0
        joined.setdefault(longest, []).extend(members)
    for length, members in joined.items():
        yield from np.array_split(members, -(-len(members) * length // _BATCH_TOKENS))


def _inputs(ids: Indices) -> dict[str, Indices]:
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


_opened_early: dict[EncoderSpec, Future[Encoder]] = {}


def open_early(spec: EncoderSpec) -> None:
    """For a command that is about to need it, and has imports to do first. It downloads nothing."""
    if all(_cached(spec, file).is_file() for file in (spec.tokenizer_file, spec.network_file)):
        import onnxruntime  # noqa: F401  # here, since a thread would vie with those imports

        _opened_early[spec] = beside(Encoder, spec)


def opening_encoder(spec: EncoderSpec) -> Future[Encoder]:
    return _opened_early.pop(spec, None) or beside(Encoder, spec)


def _cached(spec: EncoderSpec, file: str) -> Path:
    """By the cache's documented layout, since the hub's own client is slow to import."""
    from huggingface_hub import constants

    folder = "--".join(["models", *spec.repository.split("/")])
    return Path(constants.HF_HUB_CACHE, folder, "snapshots", spec.revision, file)


def _fetch(spec: EncoderSpec, file: str, sha256: str) -> bytes:
    """The file's content, from the cache if it is there, with no request at all."""
    path = _cached(spec, file)
    try:
        if not path.is_file():
            path = _downloaded(spec, file)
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


def require_hub(repository: str, file: str, revision: str | None = None) -> None:
    """Raise unless the file's server answers soon. A download would wait for minutes, and retry."""
    from huggingface_hub import get_session, hf_hub_url

    address = hf_hub_url(repository, file, revision=revision)
    with get_session().stream("GET", address, timeout=_HUB_SECONDS) as response:
        if response.is_server_error:
            response.raise_for_status()


def _downloaded(spec: EncoderSpec, file: str) -> Path:
    import huggingface_hub

    path = huggingface_hub.try_to_load_from_cache(spec.repository, file, revision=spec.revision)
    if not isinstance(path, str):
        require_hub(spec.repository, file, spec.revision)
        logger.info("downloading %s of %s, once", file, spec.repository)
        path = huggingface_hub.hf_hub_download(spec.repository, file, revision=spec.revision)
    return Path(path)
