"""How an utterance is put: its length, its marks, and the ids of its words."""

import math
from functools import lru_cache

import numpy as np

from replygraph.features.events import Floats, Indices
from replygraph.features.evidence.views import Surroundings, View, columns
from replygraph.features.lexicon import Lexicon
from replygraph.features.words import PADDING, UNKNOWN

HEAD, TAIL = 20, 2
WORD_SLOTS = HEAD + TAIL
SIDES = ("text", "line_before", "line_after")


class Wording:
    def __init__(self, lexicon: Lexicon, known: int) -> None:
        self._ids = {word: at for at, word in enumerate(lexicon.words[:known], UNKNOWN + 1)}
        self._split = lru_cache(8192)(lexicon.split)

    def features(self, around: Surroundings) -> dict[str, Floats]:
        ours = self._shape("response", around.response)
        return columns(ours | self._shape("candidate", views) for views in around.candidates)

    def word_ids(self, around: Surroundings) -> Indices:
        """Shape (1 + candidates, 3, WORD_SLOTS): each text, the line before, the line after."""
        owners = (around.response, *around.candidates)
        return np.array([[self._encode(views[side]) for side in SIDES] for views in owners])

    def _encode(self, view: View) -> list[int]:
        ids = [self._ids.get(word, UNKNOWN) for text in view for word in self._split(text)]
        head, tail = ids[:HEAD], ids[: -TAIL - 1 : -1]
        return head + [PADDING] * (HEAD - len(head)) + tail + [PADDING] * (TAIL - len(tail))

    def _shape(self, prefix: str, views: dict[str, View]) -> dict[str, float]:
        words = self._split(views["text"][0])
        features = {
            "length": math.log1p(len(words)) / 2,
            "questions": math.log1p(words.count("?")),
            "ends_in_question": words[-1:] == ["?"],
            "has_number": any(word[0].isdigit() for word in words),
            "has_quotes": '"' in words or "\u201c" in words,
            "question_before": any("?" in text for text in views["line_before"]),
            "question_after": any("?" in text for text in views["line_after"]),
        }
        return {f"{prefix}_{name}": value for name, value in features.items()}
