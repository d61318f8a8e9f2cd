"""Pretrained encoders: from texts to subword ids, and from those to embeddings."""

import hashlib
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, compress, count
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import Floats, Indices, Sample
from replygraph.errors import ReplyGraphError, is_out_of_memory, logger
from replygraph.runtime import beside, on_all_cores, open_session, side_thread

_BATCH_SUBWORDS = 768
_FEW_CHARACTERS = 30_000
_WORD_START = "\u2581"


_MOST_CHARACTERS, _MOST_TOKENS = 500, 128
_OPENING_TOKENS = 3
_TEXTS_AT_ONCE = 32
# Arabic and Hebrew are mostly written without these, and so are the tokens.
_VOWEL_MARKS = re.compile("[\u064b-\u0652\u05b0-\u05bc]")
_MIDDLE = 7.5  # of the sixteen levels that half a byte holds


_BATCH_TOKENS = 768
_HUB_SECONDS = 4


class _Model(msgspec.Struct):
    type: str = ""
    unk_id: int | None = None
    byte_fallback: bool = False
    vocab: msgspec.Raw = msgspec.Raw()


class _Piece(msgspec.Struct, array_like=True, gc=False):
    text: str
    score: float


class Subwords:
    """A Hugging Face `tokenizer.json`. `limit` counts the special tokens too.

    A large unigram tokenizer takes longer to build than a short log takes to link. So the first
    few texts get one with only the pieces that they hold, which gives the same ids.
    """

    def __init__(self, content: bytes, limit: int) -> None:
        self._content, self._limit = content, limit
        self._is_first = _can_be_pruned(_settings(content, limit))
        if not self._is_first:
            _whole_tokenizer(content, limit)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Never an empty list, which no encoder can read."""
        whole = [text.encode(errors="replace").decode() for text in texts]
        is_few, self._is_first = self._is_first and sum(map(len, whole)) < _FEW_CHARACTERS, False
        found = _pruned_ids(_settings(self._content, self._limit), whole) if is_few else None
        if found is None:
            found = _encoded(_whole_tokenizer(self._content, self._limit), whole)
        return [each or [0] for each in found]

    def batches(self, texts: Sequence[str]) -> Iterator[tuple[Indices, Indices, Indices]]:
        """Texts of like length: which they are, their padded ids, and 1 where an id is real."""
        ids = self.ids(texts)
        lengths = np.array([len(each) for each in ids], np.int64)
        order = np.argsort(lengths, kind="stable")
        batch_numbers = np.cumsum(lengths[order]) // _BATCH_SUBWORDS
        for number in np.unique(batch_numbers):
            members = order[batch_numbers == number]
            real = np.arange(lengths[members[-1]]) < lengths[members, None]
            padded = np.zeros(real.shape, np.int64)
            padded[real] = np.concatenate([ids[member] for member in members])
            yield members, padded, real.astype(np.int64)


def _settings(content: bytes, limit: int) -> dict[str, Any]:
    # The file's layout is the same in tokenizers 0.x and 1.x; the setters are not.
    truncation = {
        "direction": "Right",
        "max_length": limit,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    stored = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    return {**stored, "padding": None, "truncation": truncation}


@lru_cache(maxsize=4)  # the shipped models share one
def _whole_tokenizer(content: bytes, limit: int) -> Any:
    return _built(_settings(content, limit))


def _built(settings: Mapping[str, Any]) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(msgspec.json.encode(settings).decode())
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _encoded(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    if len(texts) == 1:  # a batch would first wake the tokenizer's threads
        return [list(tokenizer.encode(texts[0]).ids)]
    encode = getattr(tokenizer, "encode_batch_fast", tokenizer.encode_batch)
    return [list(encoding.ids) for encoding in encode(texts)]


def _can_be_pruned(settings: Mapping[str, Any]) -> bool:
    model = msgspec.json.decode(settings["model"], type=_Model)
    adds = any(
        msgspec.json.decode(settings[key])
        for key in ("added_tokens", "post_processor")
        if key in settings
    )
    return (
        model.type == "Unigram" and model.unk_id is not None and not (model.byte_fallback or adds)
    )


def _pruned_ids(settings: Mapping[str, Any], texts: Sequence[str]) -> list[list[int]] | None:
    """None where the tokenizer's own normal form of the texts cannot be had."""

    def tokenizer(pieces: Sequence[_Piece], **changes: Any) -> Any:
        return _built(
            {**settings, "model": {"type": "Unigram", "unk_id": 0, "vocab": pieces}, **changes}
        )

    joined = " ".join(texts)
    letters = ["<unknown>", *sorted({*joined, *unicodedata.normalize("NFKC", joined), _WORD_START})]
    speller = tokenizer([_Piece(letter, -1.0) for letter in letters], truncation=None)
    spelled = [number for each in _encoded(speller, texts) for number in each]
    if 0 in spelled:
        return None
    model = msgspec.json.decode(settings["model"], type=_Model)
    vocabulary = msgspec.json.decode(model.vocab, type=list[_Piece])
    pieces, scores = (list(map(attrgetter(name), vocabulary)) for name in ("text", "score"))
    longest = max(map(len, pieces))
    words = {
        _WORD_START + word for word in "".join(map(letters.__getitem__, spelled)).split(_WORD_START)
    }
    held = {
        word[start:stop]
        for word in words
        for start in range(len(word))
        for stop in range(start + 1, min(start + longest, len(word)) + 1)
    }
    # An unknown letter's score follows from the rarest piece's.
    rarest = scores.index(min(scores))
    found = compress(count(), map(held.__contains__, pieces))
    kept = list(dict.fromkeys([model.unk_id or 0, rarest, *found]))
    pruned = tokenizer([vocabulary[number] for number in kept])
    return [[kept[number] for number in each] for each in _encoded(pruned, texts)]


def quantised(vectors: Floats, weights: Floats) -> dict[str, NDArray[Any]]:
    """The arrays of a table's file: two numbers to a byte, each row with its own step."""
    steps = vectors.std(axis=1) / 3
    levels = np.rint(vectors / steps.clip(1e-9)[:, None] + _MIDDLE).clip(0, 15).astype(np.uint8)
    left, right = np.hsplit(levels, 2)
    return {
        "levels": np.ascontiguousarray(left << 4 | right),
        "steps": steps.astype(np.float16),
        "weights": weights.astype(np.float16),
    }


class TokenTable:
    """`tokenizer` and `table` are the contents of its two files."""

    def __init__(self, tokenizer: bytes, table: bytes) -> None:
        from safetensors.numpy import load

        self.tokenizer, self.table = tokenizer, table
        self._subwords = Subwords(tokenizer, _MOST_TOKENS)
        arrays = load(table)
        self._levels, self._steps = arrays["levels"], arrays["steps"].astype(np.float32)
        self._weights = arrays["weights"].astype(np.float32)
        self.width = 2 * self._levels.shape[1]

    def encode(self, texts: Sequence[str]) -> Floats:
        """Shape (texts, 2, width), at unit length or 0: each text's gist, and its first tokens.

        Frequent tokens count little in the gist. A greeting, thanks or "yes" shows in the opening.
        """
        ids = self._subwords.ids([_VOWEL_MARKS.sub("", text[:_MOST_CHARACTERS]) for text in texts])
        result = np.empty((len(ids), 2, self.width), np.float32)
        for start in range(0, len(ids), _TEXTS_AT_ONCE):
            result[start : start + _TEXTS_AT_ONCE] = self._sums(ids[start : start + _TEXTS_AT_ONCE])
        return unit_length(result)

    def _sums(self, ids: Sequence[Sequence[int]]) -> Floats:
        lengths = np.array([len(each) for each in ids], np.int64)
        flat = list(chain(*ids))
        used = np.array(sorted(set(flat)))
        columns, levels = used.searchsorted(flat), self._levels[used]
        vectors = np.concatenate([levels >> 4, levels & 15], axis=1, dtype=np.float32) - _MIDDLE
        vectors *= self._steps[used, None]

        rows = np.arange(len(ids)).repeat(lengths)
        opens = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows] < _OPENING_TOKENS
        cells = (2 * rows + opens) * len(used) + columns
        counts = np.bincount(cells, minlength=2 * len(ids) * len(used)).astype(np.float32)
        shares = counts.reshape(len(ids), 2, len(used))
        shares[:, 0] = np.sqrt(shares.sum(axis=1)) * self._weights[used]
        return np.asarray(shares.reshape(-1, len(used)) @ vectors).reshape(len(ids), 2, -1)


def unit_length(vectors: Floats) -> Floats:
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-6), np.float32)


def against_channel(gists: Floats, sample: Sample) -> Floats:
    """Less what a channel's messages share, such as their language. A few are no sample of that."""
    totals = np.zeros((len(gists) + 1, gists.shape[1]))
    gists.cumsum(axis=0, dtype=np.float64, out=totals[1:])
    start, stop = sample
    common = ((totals[stop] - totals[start]) / (stop - start + 20)[:, None]).astype(np.float32)
    return unit_length((gists - common) * gists.any(axis=1, keepdims=True))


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
