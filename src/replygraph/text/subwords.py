"""From texts to the padded batches of subword ids that an encoder reads."""

import math
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, compress, count
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec
import numpy as np

from replygraph.arrays import Indices

_BATCH_SUBWORDS = 768
_MOST_CHARACTERS_TO_PRUNE = 30_000  # for more text than this, the whole tokenizer is quicker
_WORD_START = "\u2581"  # SentencePiece's mark


class Batch(NamedTuple):
    """Texts that are encoded together. `ids` and `real` have the shape (texts, subwords)."""

    members: Indices  # the position of each among all the texts
    ids: Indices
    real: Indices  # 1 for a subword, 0 for padding


class Subwords:
    """A Hugging Face `tokenizer.json`. It cuts a text to `limit` subwords, special tokens included.

    A large unigram tokenizer takes longer to build than a short log takes to link. So the first
    few texts get one with only the pieces that they hold, which gives the same ids.
    """

    def __init__(self, content: bytes, limit: int) -> None:
        # The tokenizer itself is not kept here, so that a module that holds this can be copied.
        self._content, self._limit = content, limit
        self._may_prune = _can_be_pruned(_tokenizer_settings(content, limit))
        if not self._may_prune:
            _whole_tokenizer(content, limit)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's ids. Never an empty list, which no encoder can read."""
        texts = [text.encode(errors="replace").decode() for text in texts]  # no lone surrogates
        may_prune, self._may_prune = self._may_prune, False
        found = None
        if may_prune and sum(map(len, texts)) < _MOST_CHARACTERS_TO_PRUNE:
            found = _pruned_ids(_tokenizer_settings(self._content, self._limit), texts)
        if found is None:
            found = _tokenize(_whole_tokenizer(self._content, self._limit), texts)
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
    return [ids[:first] + ids[first:][-last:] for ids in ids_of(cut)]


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


@lru_cache(maxsize=4)  # the shipped models share one
def _whole_tokenizer(content: bytes, limit: int) -> Any:
    return _build_tokenizer(_tokenizer_settings(content, limit))


def _build_tokenizer(settings: Mapping[str, Any]) -> Any:
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(msgspec.json.encode(settings).decode())
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _tokenize(tokenizer: Any, texts: Sequence[str]) -> list[list[int]]:
    if len(texts) == 1:  # a batch would first wake the tokenizer's threads
        return [list(tokenizer.encode(texts[0]).ids)]
    encode = getattr(tokenizer, "encode_batch_fast", tokenizer.encode_batch)
    return [list(encoding.ids) for encoding in encode(texts)]


def _can_be_pruned(settings: Mapping[str, Any]) -> bool:
    model = msgspec.json.decode(settings["model"], type=_TokenizerModel)
    if model.type != "Unigram" or model.unk_id is None or model.byte_fallback:
        return False
    # Tokens that are added have fixed ids, which pruning would shift.
    additions = (settings[key] for key in ("added_tokens", "post_processor") if key in settings)
    return not any(map(msgspec.json.decode, additions))


def _pruned_ids(settings: Mapping[str, Any], texts: Sequence[str]) -> list[list[int]] | None:
    """The ids, from a tokenizer with only the pieces that occur in the texts.

    None where the tokenizer's own normal form of the texts cannot be had.
    """

    def tokenizer_of(pieces: Sequence[_Piece], **changes: Any) -> Any:
        model = {"type": "Unigram", "unk_id": 0, "vocab": pieces}
        return _build_tokenizer({**settings, "model": model, **changes})

    # A tokenizer that knows only single letters spells the texts in their normal form.
    joined = " ".join(texts)
    letters = ["<unknown>", *sorted({*joined, *unicodedata.normalize("NFKC", joined), _WORD_START})]
    speller = tokenizer_of([_Piece(letter, -1.0) for letter in letters], truncation=None)
    spelled = list(chain.from_iterable(_tokenize(speller, texts)))
    if 0 in spelled:
        return None
    normal_form = "".join(map(letters.__getitem__, spelled))
    words = {_WORD_START + word for word in normal_form.split(_WORD_START)}

    model = msgspec.json.decode(settings["model"], type=_TokenizerModel)
    vocabulary = msgspec.json.decode(model.vocab, type=list[_Piece])
    pieces = list(map(attrgetter("text"), vocabulary))
    scores = list(map(attrgetter("score"), vocabulary))
    longest = max(map(len, pieces))
    substrings = {
        word[start:stop]
        for word in words
        for start in range(len(word))
        for stop in range(start + 1, min(start + longest, len(word)) + 1)
    }
    occurring = compress(count(), map(substrings.__contains__, pieces))
    rarest = scores.index(min(scores))  # an unknown letter's score follows from this piece's
    kept = list(dict.fromkeys([model.unk_id or 0, rarest, *occurring]))
    pruned = tokenizer_of([vocabulary[number] for number in kept])
    return [[kept[number] for number in each] for each in _tokenize(pruned, texts)]
