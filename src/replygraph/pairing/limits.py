"""What both kinds of instance share: how many negatives, and which lengths."""

import re
from dataclasses import dataclass

from replygraph.features.lexicon import UNSPACED

NEGATIVES = 4

# Two characters count as a word where no spaces show the words.
_WORD = re.compile(rf"(?<!\S)[{UNSPACED}]{{1,4}}(?!\S)|[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")


@dataclass(frozen=True)
class Limits:
    """The words that an utterance may have."""

    least: int
    most: int | None = None

    def allow(self, text: str) -> bool:
        words = sum(any(map(str.isalnum, word)) for word in _WORD.findall(text))
        return bool(text.strip()) and self.least <= words <= (self.most or words)
