"""From texts to the subword ids that an encoder reads."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import msgspec
import numpy as np

from replygraph.features.events import Indices

_BATCH_SUBWORDS = 768


@lru_cache(maxsize=4)  # the shipped models share one, which is slow to build and to free
def _tokenizer(content: bytes, limit: int) -> Any:
    from tokenizers import Tokenizer

    # The file's layout is the same in tokenizers 0.x and 1.x; the setters are not.
    settings: dict[str, Any] = msgspec.json.decode(content, type=dict[str, msgspec.Raw])
    settings["padding"] = None
    settings["truncation"] = {
        "direction": "Right",
        "max_length": limit,
        "strategy": "LongestFirst",
        "stride": 0,
    }
    tokenizer: Any = Tokenizer.from_str(msgspec.json.encode(settings).decode())
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


class Subwords:
    """A Hugging Face `tokenizer.json`. `limit` counts the special tokens too."""

    def __init__(self, content: bytes, limit: int) -> None:
        self._tokenizer = _tokenizer(content, limit)

    def ids(self, texts: Sequence[str]) -> list[list[int]]:
        """Never an empty list, which no encoder can read."""
        whole = [text.encode(errors="replace").decode() for text in texts]
        return [list(encoding.ids) or [0] for encoding in self._tokenizer.encode_batch(whole)]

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
