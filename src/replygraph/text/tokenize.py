"""Words: cutting text into them, and the vocabulary that a model knows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import chain, repeat

import numpy as np
from numpy.typing import NDArray

PADDING, UNKNOWN = 0, 1  # ids that no word has
NAME_WORD, URL_WORD = "<name>", "<url>"  # they stand in for a person's name and for a link
URL = re.compile(r"(?:https?://|www\.)\S+")
HEAD_WORDS, _TAIL_WORDS = 20, 4  # a network reads this many first and last words of a message

_PADDING = [PADDING] * HEAD_WORDS
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"  # Thai, kana, Han: a character is a word
_LETTER = rf"[^\W{_UNSPACED}]"
_WORD = re.compile(
    rf"{NAME_WORD}|{URL_WORD}|[:;=]-?[()dp/](?!\w)|{_LETTER}+(?:'{_LETTER}+)?|\.\.+|\?\?+|\S"
)
_ENGLISH = frozenset(
    re.findall(
        r"\S+",
        "the and you your that this with what how it it's i'm don't not have are can but if my "
        "there they from about would should does just thanks anyone know be yeah",
    )
)
_ENGLISH_SHARE, _ENOUGH_WORDS = 0.05, 30  # English chat has about 0.2


def split_words(text: str) -> list[str]:
    """Lower-case words, emoticons and punctuation marks."""
    return _WORD.findall(text.lower())


def is_english(texts: Iterable[Sequence[str]]) -> bool:
    """Whether these words are English, by the share of small ones that other languages lack.

    A short text is judged by its letters.
    """
    tokens = list(chain.from_iterable(texts))
    english = sum(map(_ENGLISH.__contains__, tokens))
    if english >= max(_ENGLISH_SHARE * len(tokens), _ENOUGH_WORDS):  # whichever tokens are words
        return True
    words = [token for token in tokens if token[0].isalpha()]
    if len(words) < _ENOUGH_WORDS:
        return all(word.isascii() for word in words)
    return english >= _ENGLISH_SHARE * len(words)


def _hashed(word: str) -> int:
    """In 40 bits, which leaves room for a row beside it in one integer."""
    return int.from_bytes(blake2b(word.encode(errors="surrogatepass"), digest_size=5).digest())


class Vocabulary:
    """The words that have a learned vector, the most frequent first."""

    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self._ids = {word: index for index, word in enumerate(words, start=UNKNOWN + 1)}

    @classmethod
    def from_communities(
        cls, communities: Iterable[Sequence[Sequence[str]]], size: int
    ) -> "Vocabulary":
        """From each community's texts. Words that they share go before one's own subjects."""
        weights: defaultdict[str, float] = defaultdict(float)
        for texts in communities:
            counts = Counter(word for words in texts for word in dict.fromkeys(words))
            for word, count in counts.items():
                if count > 1:
                    weights[word] += (count / len(texts)) ** 0.5
        return cls(sorted(weights, key=weights.__getitem__, reverse=True)[:size])

    def only_marks(self) -> "Vocabulary":
        """The same ids for punctuation and emoticons, and no word: as in another language."""
        return Vocabulary([" " if word[0].isalpha() else word for word in self.words])

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def codes(self, words: Sequence[str]) -> NDArray[np.int64]:
        """A number for each word, which rests on no other: its id, or else a hash above all ids."""
        unseen = self._unseen_rank
        distinct = {word: self._ids.get(word) or unseen + _hashed(word) for word in set(words)}
        return np.fromiter(map(distinct.__getitem__, words), np.int64, len(words))

    def rarities(self, codes: NDArray[np.int64]) -> NDArray[np.float32]:
        """From 0 to about 1. By Zipf's law, the log of a word's rank stands in for its IDF."""
        return (np.log(np.minimum(codes, self._unseen_rank)) / 10).astype(np.float32)

    @property
    def _unseen_rank(self) -> int:
        return 4 * len(self)

    def encode(self, texts: Sequence[Sequence[str]]) -> NDArray[np.int64]:
        """Shape (messages, HEAD_WORDS + _TAIL_WORDS): the first words, then the last, backwards."""
        rows = []
        for words in texts:
            ids = list(map(self._ids.get, words, repeat(UNKNOWN)))
            rows += (ids + _PADDING)[:HEAD_WORDS]
            rows += (ids[::-1] + _PADDING)[:_TAIL_WORDS]
        return np.array(rows, np.int64).reshape(-1, HEAD_WORDS + _TAIL_WORDS)
