"""From texts to the padded batches of subword ids that an encoder reads."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from replygraph.arrays import Indices
from replygraph.text.caches import holds_text
from replygraph.text.unigram import WORD_START, Unigram

_BATCH_SUBWORDS = 768
_MOST_OTHER_CHARACTERS = 30_000
_AT_SPACES = {
    "type": "Sequence",
    "pretokenizers": [
        {"type": "WhitespaceSplit"},
        {"type": "Metaspace", "replacement": WORD_START, "add_prefix_space": True},
    ],
}


class Batch(NamedTuple):
    """Texts that are encoded together. `ids` and `real` have the shape (texts, subwords)."""

    members: Indices  # the position of each among all the texts
    ids: Indices
    real: Indices  # 1 for a subword, 0 for padding


class Subwords:
    """A Hugging Face `tokenizer.json`. It cuts a text to `limit` subwords, special tokens included.

    The token table's kind is served by `Unigram`, which gives the same ids in far less memory. The
    library is quicker only for much text that is not ASCII, and is built when that first comes.
    """

    def __init__(self, content: bytes, limit: int) -> None:
        # The tokenizer itself is not kept here, so that a module that holds this can be copied.
        self._content, self._limit = content, limit
        self._is_unigram = _is_plain_unigram(_tokenizer_settings(content, limit))
        if not self._is_unigram:
            _library_tokenizer(content, limit)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids. Never an empty list, which no encoder can read."""
        texts = [text.encode(errors="replace").decode() for text in texts]  # no lone surrogates
        other_characters = sum(len(text) for text in texts if not text.isascii())
        if self._is_unigram and other_characters < _MOST_OTHER_CHARACTERS:
            unigram = _unigram(self._content)
            found = [unigram.ids(text)[: self._limit] for text in texts]
        else:
            found = _library_tokenizer(self._content, self._limit)(texts)
        return [each or [0] for each in found]

    def batches(
        self,
        texts: Sequence[str],
        groups: Sequence[range] | None = None,
        most_padding: int | None = None,
    ) -> list[Batch]:
        """Padded batches of texts of about one length.

        A batch has the texts of one of the `groups`, and depends on that group alone; texts in no
        group are left out. Texts of different lengths are joined only while that takes at most
        `most_padding` subwords of padding, if there is such a limit.
        """
        groups = [range(len(texts))] if groups is None else groups
        wanted = list(chain.from_iterable(groups))
        ids = dict(zip(wanted, self.ids([texts[at] for at in wanted]), strict=True))
        batches = []
        for group in groups:
            lengths = {at: len(ids[at]) for at in group}
            if most_padding is None:
                planned = _full_batches(lengths)
            else:
                planned = _tight_batches(lengths, most_padding)
            batches += [_padded(members, ids) for members in planned]
        return batches


def _full_batches(lengths: Mapping[int, int]) -> Iterator[Indices]:
    """The keys from the shortest text to the longest, cut wherever a batch is full."""
    keys = np.array(sorted(lengths, key=lengths.__getitem__), np.int64)
    numbers = np.cumsum(sorted(lengths.values())) // _BATCH_SUBWORDS
    for number in np.unique(numbers):
        yield keys[numbers == number]


def _tight_batches(lengths: Mapping[int, int], most_padding: int) -> Iterator[Indices]:
    """The keys by length. Shorter texts join longer ones while that takes little padding."""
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
        yield from np.array_split(members, math.ceil(len(members) * length / _BATCH_SUBWORDS))


def _padded(members: Indices, ids: Mapping[int, list[int]]) -> Batch:
    own = [ids[member] for member in members.tolist()]
    lengths = np.array([len(each) for each in own])
    is_real = np.arange(lengths.max()) < lengths[:, None]
    padded = np.zeros(is_real.shape, np.int64)
    padded[is_real] = list(chain.from_iterable(own))
    return Batch(members, padded, is_real.astype(np.int64))


class _TokenizerModel(msgspec.Struct):
    """The `model` of a `tokenizer.json`, with its large vocabulary left unparsed."""

    type: str = ""
    unk_id: int | None = None
    byte_fallback: bool = False
    vocab: msgspec.Raw = msgspec.Raw()


class _Piece(msgspec.Struct, array_like=True, gc=False):
    text: str
    score: float


def _tokenizer_settings(content: bytes, limit: int) -> dict[str, Any]:
    # The file's layout is the same in tokenizers 0.x and 1.x; the setters are not.
    truncation = {
        "direction": "Right",
        "max_length": limit,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    stored = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    return {**stored, "padding": None, "truncation": truncation}


class _LibraryTokenizer:
    def __init__(self, settings: Mapping[str, Any]) -> None:
        from tokenizers import Tokenizer

        built: Any = Tokenizer.from_str(msgspec.json.encode(settings).decode())
        self._tokenizer = built.compile() if hasattr(built, "compile") else built
        holds_text(self)

    def __call__(self, texts: Sequence[str]) -> list[list[int]]:
        if len(texts) == 1:  # a batch would first wake the tokenizer's threads
            return [list(self._tokenizer.encode(texts[0]).ids)]
        encode = getattr(self._tokenizer, "encode_batch_fast", self._tokenizer.encode_batch)
        return [list(encoding.ids) for encoding in encode(texts)]

    def cache_clear(self) -> None:
        """Some kinds remember how they cut each word."""
        if clear := getattr(getattr(self._tokenizer, "model", None), "_clear_cache", None):
            clear()


@lru_cache(maxsize=4)  # the shipped models share one
def _library_tokenizer(content: bytes, limit: int) -> _LibraryTokenizer:
    return _LibraryTokenizer(_tokenizer_settings(content, limit))


def _is_plain_unigram(settings: Mapping[str, Any]) -> bool:
    """Whether it is of the kind that the token table has, which adds no tokens of its own."""
    model = msgspec.json.decode(settings["model"], type=_TokenizerModel)
    if model.type != "Unigram" or model.unk_id is None or model.byte_fallback:
        return False
    added, after, splitting, normalizer = (
        msgspec.json.decode(settings[key]) if key in settings else None
        for key in ("added_tokens", "post_processor", "pre_tokenizer", "normalizer")
    )
    is_by_letter = normalizer is None or normalizer["type"] == "Precompiled"
    return not (added or after) and splitting == _AT_SPACES and is_by_letter


@lru_cache(maxsize=4)
def _unigram(content: bytes) -> Unigram:
    settings: dict[str, Any] = _tokenizer_settings(content, 0) | {"truncation": None}
    model = msgspec.json.decode(settings["model"], type=_TokenizerModel)
    # A tokenizer that knows only ASCII's letters, and bytes for the rest, spells a text in its
    # normal form: each id is a byte. No word has a space, so that is the unknown piece.
    known = [
        _Piece(chr(byte), -1.0) if byte < 128 else _Piece(f"<0x{byte:02X}>", -100.0)
        for byte in range(256)
    ]
    of_bytes = {"type": "Unigram", "unk_id": ord(" "), "vocab": known, "byte_fallback": True}
    speller = _LibraryTokenizer({**settings, "model": of_bytes})
    vocabulary = msgspec.json.decode(model.vocab, type=list[_Piece])
    return Unigram(
        [piece.text for piece in vocabulary],
        [piece.score for piece in vocabulary],
        model.unk_id or 0,
        lambda text: bytes(speller([text])[0]).decode(),
    )
