"""From texts to the padded batches of subword ids that an encoder reads."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain
from typing import Any, NamedTuple

import msgspec
import numpy as np

from replygraph.arrays import Indices
from replygraph.text.unigram import as_sentencepiece, is_plain_unigram

_BATCH_SUBWORDS = 768


class Batch(NamedTuple):
    """Texts that are encoded together. `ids` and `real` have the shape (texts, subwords)."""

    members: Indices  # the position of each among all the texts
    ids: Indices
    real: Indices  # 1 for a subword, 0 for padding


class Subwords:
    """A Hugging Face `tokenizer.json`. It cuts a text to `limit` subwords, special ones too."""

    def __init__(self, content: bytes, limit: int) -> None:
        # The tokenizer itself is not kept here, so that a module that holds this can be copied.
        self._content, self._limit = content, limit
        if not is_plain_unigram(content):  # ours can wait until a text comes
            _tokenizer(content, limit)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids. Never an empty list, which no encoder can read."""
        texts = [text.encode(errors="replace").decode() for text in texts]  # no lone surrogates
        return [each or [0] for each in _tokenizer(self._content, self._limit)(texts)]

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


def ids_of_ends(
    ids_of: Callable[[list[str]], list[list[int]]],
    texts: Sequence[str],
    characters: tuple[int, int],
    subwords: tuple[int, int],
) -> list[list[int]]:
    """Of so many first and last characters and subwords, since a question often comes last."""
    first, last = characters
    cut = [f"{t[:first]} {t[-last:]}" if len(t) > first + last else t for t in texts]
    first, last = subwords
    return [ids[:first] + ids[-last:] if len(ids) > first + last else ids for ids in ids_of(cut)]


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


@lru_cache(maxsize=4)  # the shipped models share one
def _tokenizer(content: bytes, limit: int) -> Callable[[list[str]], list[list[int]]]:
    if is_plain_unigram(content):
        return partial(_unigram_ids, as_sentencepiece(content), limit)

    from tokenizers import Tokenizer

    # The file's layout is the same in tokenizers 0.x and 1.x; the setters are not.
    truncation = {
        "direction": "Right",
        "max_length": limit,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    stored = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    settings = msgspec.json.encode({**stored, "padding": None, "truncation": truncation})
    tokenizer: Any = Tokenizer.from_str(settings.decode())
    return partial(_tokenize, tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer)


def _unigram_ids(processor: Any, limit: int, texts: list[str]) -> list[list[int]]:
    if len(texts) == 1:  # a batch would first start a thread
        return [processor.encode(texts[0])[:limit]]
    return [ids[:limit] for ids in processor.encode(texts, num_threads=1)]


def _tokenize(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    if len(texts) == 1:  # a batch would first wake the tokenizer's threads
        return [list(tokenizer.encode(texts[0]).ids)]
    encode = getattr(tokenizer, "encode_batch_fast", tokenizer.encode_batch)
    return [list(encoding.ids) for encoding in encode(texts)]
