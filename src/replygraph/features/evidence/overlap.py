"""The words and spellings that a response shares with a candidate."""

import math
import re
from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

import numpy as np

from replygraph.features.events import Floats
from replygraph.features.evidence.views import Space, Surroundings, columns
from replygraph.features.lexicon import UNSPACED, Lexicon

_STEM = 5  # letters
_MOST_WORDS = 120
_UNSPACED = re.compile(f"[{UNSPACED}]")
_IN_QUOTES = re.compile('["\u201c\u300c*]([^"\u201c\u201d\u300d*]{2,80})["\u201d\u300d*]')

Terms = Mapping[str, float]


class Overlap:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._words = lru_cache(8192)(self._content_words)
        self._terms = lru_cache(8192)(self._stems_and_spellings)

    def features(self, around: Surroundings) -> dict[str, Floats]:
        rivals = around.rivals()
        texts = list(dict.fromkeys([*around.texts(), *(t for view in rivals for t in view)]))
        features: dict[str, Floats] = {}
        for kind, name in enumerate(("stems", "spellings")):
            space = Space(texts, _vectors([self._terms(text)[kind] for text in texts]))
            features |= space.compare(around, name)
            for view in ("text", "with_lead"):
                cosines = space.cosines(rivals, [views[view] for views in around.candidates])
                features[f"{name}:best_rival:{view}"] = cosines.max(axis=0, initial=0)
        (response,) = around.response["text"]
        return features | columns(self._echo(response, c["text"][0]) for c in around.candidates)

    def _echo(self, response: str, candidate: str) -> dict[str, float]:
        ours, theirs = self._terms(response)[0], self._terms(candidate)[0]
        shared = [weight for stem, weight in ours.items() if stem in theirs]
        quoted = self._terms(" ".join(_IN_QUOTES.findall(response)))[0]
        words = self._words(response), self._words(candidate)
        run = SequenceMatcher(None, *words, autojunk=False).find_longest_match()
        run_rarity = sum(map(self._lexicon.rarity, words[0][run.a : run.a + run.size]))
        return {
            "rarest_shared": max(shared, default=0) / 5,
            "shared_weight": math.log1p(sum(shared) / 5),
            "response_covered": sum(shared) / (sum(ours.values()) + 1),
            "candidate_covered": sum(shared) / (sum(theirs.values()) + 1),
            "quoted_covered": sum(weight for stem, weight in quoted.items() if stem in theirs)
            / (sum(quoted.values()) + 1),
            "shared_pairs": math.log1p(len(set(pairwise(words[0])) & set(pairwise(words[1])))),
            "longest_run": math.log1p(run_rarity / 5),
            "same_opening": bool(words[0]) and words[0][:1] == words[1][:1],
        }

    def _content_words(self, text: str) -> list[str]:
        return [word for word in self._lexicon.split(text) if word[0].isalnum()][:_MOST_WORDS]

    def _stems_and_spellings(self, text: str) -> tuple[Terms, Terms]:
        stems: dict[str, float] = {}
        spellings: dict[str, float] = {}
        for word in self._words(text):
            stems[word[:_STEM]] = rarity = self._lexicon.rarity(word)
            padded = f" {word} "
            trigrams = [padded[at : at + 3] for at in range(len(word))]
            parts = word if _UNSPACED.match(word) else trigrams
            spellings |= dict.fromkeys(parts, rarity / math.sqrt(len(parts)))
        return stems, spellings


def _vectors(texts: Sequence[Terms]) -> Floats:
    """A term that is all over this conversation counts for less than its rarity elsewhere."""
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(term, len(numbers)) for terms in texts for term in terms]
    vectors = np.zeros((len(texts), len(numbers)), np.float32)
    rows = np.repeat(np.arange(len(texts)), [len(terms) for terms in texts])
    vectors[rows, places] = [weight for terms in texts for weight in terms.values()]
    holders = np.count_nonzero(vectors, axis=0)
    return np.asarray(vectors / (1 + holders / 4) ** 0.5, np.float32)
