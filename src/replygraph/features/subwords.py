"""From texts to the subword ids that an encoder reads."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, count
from operator import attrgetter
from typing import Any

import msgspec
import numpy as np

from replygraph.features.events import Indices

_BATCH_SUBWORDS = 768
_FEW_CHARACTERS = 30_000
_WORD_START = "\u2581"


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
