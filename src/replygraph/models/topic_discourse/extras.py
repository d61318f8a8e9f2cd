"""The extras: what `ranker` knows of a candidate beyond its topics and role.

There are four: `position`, `overlap`, `meaning` and `wording`. Each has one section below, whose
`features` gives named values for an instance's candidates. A feature is stored as EXTRA/NAME.

To add a feature, add an entry to what its extra's `features` returns. The next training finds it
by itself, and a trained model goes on reading only those that its config names. For that reason,
a feature whose values change needs a new name. To add a whole extra, list it in `EXTRAS` and in
`_extras`.
"""

import math
import re
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from replygraph.arrays import Floats, Indices
from replygraph.encoders import Encoder, unit_length
from replygraph.instances import Instance
from replygraph.models.topic_discourse.features import Layout, Lexicon, Passage, Surroundings, View
from replygraph.text.caches import holds_text
from replygraph.text.segment import UNSPACED
from replygraph.text.tokenize import PADDING, UNKNOWN

POSITION, OVERLAP, MEANING, WORDING = "position", "overlap", "meaning", "wording"
EXTRAS = (POSITION, OVERLAP, MEANING, WORDING)

# With `wording`, the network also reads the first and the last words of these views of each text.
WORD_VIEWS = ("text", "line_before", "line_after")
FIRST_WORDS, _LAST_WORDS = 20, 2
WORD_SLOTS = FIRST_WORDS + _LAST_WORDS

# Which view of the response is compared with which of a candidate.
_VIEW_PAIRS = (
    ("text", "text"),
    ("text", "lead"),
    ("text", "tail"),
    ("text", "with_lead"),
    ("text", "line_before"),
    ("text", "line_after"),
    ("tail", "text"),
    ("tail", "with_lead"),
    ("with_tail", "text"),
    ("with_tail", "lead"),
    ("with_tail", "with_lead"),
    ("with_tail", "tail"),
    ("with_tail", "line_before"),
    ("with_tail", "line_after"),
    ("line_before", "text"),
    ("line_before", "with_lead"),
    ("line_after", "text"),
    ("line_after", "with_lead"),
)
# The pairs of views that `meaning` also compares subword by subword.
_ALIGNED_PAIRS = (("text", "text"), ("with_tail", "text"), ("with_tail", "with_lead"))
_CLOSE_COSINE = 0.5
_CACHED_SENTENCES = 2000  # each takes about 40 KB

# Where negatives are the newest turns, a lone far candidate is always the answer. That is a fact
# about how instances are made and not about conversation, so longer distances are not told apart.
_FARTHEST_LINES = 5

_STEM_LETTERS = 5
_MOST_OVERLAP_WORDS = 120  # of a text
_UNSPACED = re.compile(f"[{UNSPACED}]")
_IN_QUOTES = re.compile('["\u201c\u300c*]([^"\u201c\u201d\u300d*]{2,80})["\u201d\u300d*]')

_Features = dict[str, Floats]  # by name, with a value for each candidate
_Terms = Mapping[str, float]  # the weight of each stem, or of each run of letters
_EmbedSubwords = Callable[[Sequence[str]], Iterable[Floats]]  # (subwords, width) for each text


@dataclass(frozen=True, kw_only=True)
class ExtrasSpec:
    """What a model reads: its `features`, and how many `known_words` have a learned vector."""

    features: tuple[str, ...]
    known_words: int

    @property
    def extras(self) -> list[str]:
        return list(dict.fromkeys(name.partition("/")[0] for name in self.features))

    def columns(self, extra: str) -> list[int]:
        return [at for at, name in enumerate(self.features) if name.startswith(f"{extra}/")]


class ExtrasInput(NamedTuple):
    """What the network reads of one instance: a row for the response, then one for each candidate.

    The response's features are 0. `words` has the shape (rows, WORD_VIEWS, WORD_SLOTS).
    """

    features: Floats
    words: Indices


class Featurizer:
    """Computes the features of a spec.

    With no encoder, those of `meaning` are 0, as they are now and then in training.
    """

    def __init__(self, lexicon: Lexicon, spec: ExtrasSpec, encoder: Encoder | None) -> None:
        self._spec = spec
        self._wording = _Wording(lexicon, spec.known_words)
        available = _extras(lexicon, self._wording, encoder.subword_vectors if encoder else None)
        self._extras = {name: available[name] for name in spec.extras if name in available}

    def featurize(self, instance: Instance) -> ExtrasInput:
        around = Surroundings(instance)
        named = {
            f"{extra}/{name}": values
            for extra, features in self._extras.items()
            for name, values in features(around).items()
        }
        table = np.zeros((1 + len(instance.candidates), len(self._spec.features)), np.float32)
        for column, name in enumerate(self._spec.features):
            table[1:, column] = named.get(name, 0)
        return ExtrasInput(table, self._wording.word_ids(around))


def feature_names(extras: Sequence[str] = EXTRAS) -> tuple[str, ...]:
    """Every feature of these extras, found by computing them for a dummy instance."""
    lexicon = Lexicon(["a"], [1.0])
    around = Surroundings(Instance(response="a", candidates=("a",)))
    available = _extras(
        lexicon, _Wording(lexicon, 0), lambda texts: np.ones((len(texts), 1, 1), np.float32)
    )
    chosen = [extra for extra in EXTRAS if extra in extras]
    return tuple(f"{extra}/{name}" for extra in chosen for name in available[extra](around))


def _extras(
    lexicon: Lexicon, wording: "_Wording", embed: _EmbedSubwords | None
) -> dict[str, Callable[[Surroundings], _Features]]:
    """The function that computes each extra's features."""
    extras: dict[str, Callable[[Surroundings], _Features]] = {
        POSITION: _position_features,
        OVERLAP: _Overlap(lexicon).features,
        WORDING: wording.features,
    }
    if embed is not None:
        extras[MEANING] = _Meaning(embed).features
    return extras


# position: where the texts stand in a post or a dialogue


def _position_features(around: Surroundings) -> _Features:
    layout = around.layout
    count = len(layout.candidate_places)
    ours = _in_passage("response", layout, layout.response_passage, layout.response_place)
    lines = layout.candidate_passage.line_of
    candidate_lines = {lines[at] for place in layout.candidate_places for at in place}
    rows = []
    for index, place in enumerate(layout.candidate_places):
        theirs = _in_passage("candidate", layout, layout.candidate_passage, place)
        gap = ours["response_depth"] - theirs["candidate_depth"]
        comparable = bool(place and layout.response_place) and not layout.is_dialogue
        rows.append(
            {
                "newest": index == count - 1,
                "second_newest": index == count - 2,
                "recency": 1 / (count - index),
                "is_dialogue": layout.is_dialogue,
                "depth_gap": gap if comparable else 0,
                "depth_distance": abs(gap) if comparable else 0,
                **ours,
                **theirs,
                **_in_dialogue(layout, place, candidate_lines),
            }
        )
    return _by_feature(rows)


def _in_passage(prefix: str, layout: Layout, passage: Passage, place: range) -> dict[str, float]:
    first, last = (passage.line_of[place.start], passage.line_of[place[-1]]) if place else (0, 0)
    is_post = not layout.is_dialogue  # in a dialogue, depth would give the distance away
    features = {
        "found": 1,
        "depth": place.start / max(len(passage.sentences), 1) if is_post else 0,
        "first_line": is_post and first == 0,
        "last_line": is_post and last == passage.line_count - 1,
        "opens_line": place.start == passage.line(first).start,
        "ends_line": place.stop == passage.line(last).stop,
        "lead": math.log1p(max(place.start - passage.line(first).start, 0)),
        "tail": math.log1p(max(passage.line(last).stop - place.stop, 0)),
    }
    return {f"{prefix}_{name}": value if place else 0 for name, value in features.items()}


def _in_dialogue(layout: Layout, place: range, candidate_lines: set[int]) -> dict[str, float]:
    """The lines that are no candidate's are mostly the responder's own turns."""
    known = bool(place) and layout.is_dialogue
    lines = layout.candidate_passage.line_of
    own, response = (lines[place[-1]], lines[layout.response_place.start]) if known else (0, 0)
    between = range(own + 1, response)
    others = sum(line not in candidate_lines for line in between[-_FARTHEST_LINES:])
    features = {
        **{f"lines_between_{n}": len(between) == n for n in range(_FARTHEST_LINES - 1)},
        "nearness": 1 / min(len(between) + 1, _FARTHEST_LINES),
        "nothing_but_candidates_between": others == 0,
        "one_other_between": others == 1,
        "other_follows": 0 < len(between) < _FARTHEST_LINES and own + 1 not in candidate_lines,
        "other_precedes_response": response - 1 not in candidate_lines,
    }
    return {name: value if known else 0 for name, value in features.items()}


# overlap: the words and spellings that the texts share


class _Overlap:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._words = holds_text(lru_cache(8192)(self._content_words))
        self._terms = holds_text(lru_cache(8192)(self._stems_and_spellings))

    def features(self, around: Surroundings) -> _Features:
        rivals = around.rivals()
        texts = list(dict.fromkeys([*around.texts(), *(t for view in rivals for t in view)]))
        features: _Features = {}
        for kind, name in enumerate(("stems", "spellings")):
            space = _VectorSpace(texts, _term_vectors([self._terms(text)[kind] for text in texts]))
            features |= space.compare(around, name)
            for view in ("text", "with_lead"):
                cosines = space.cosines(rivals, [views[view] for views in around.candidates])
                features[f"{name}:best_rival:{view}"] = cosines.max(axis=0, initial=0)
        (response,) = around.response["text"]
        rows = [self._shared_words(response, views["text"][0]) for views in around.candidates]
        return features | _by_feature(rows)

    def _shared_words(self, response: str, candidate: str) -> dict[str, float]:
        our_stems, _ = self._terms(response)
        their_stems, _ = self._terms(candidate)
        quoted_stems, _ = self._terms(" ".join(_IN_QUOTES.findall(response)))
        shared = [weight for stem, weight in our_stems.items() if stem in their_stems]
        shared_quoted = [weight for stem, weight in quoted_stems.items() if stem in their_stems]
        ours, theirs = self._words(response), self._words(candidate)
        run = SequenceMatcher(None, ours, theirs, autojunk=False).find_longest_match()
        run_rarity = sum(map(self._lexicon.rarity, ours[run.a : run.a + run.size]))
        return {
            "rarest_shared": max(shared, default=0) / 5,
            "shared_weight": math.log1p(sum(shared) / 5),
            "response_covered": sum(shared) / (sum(our_stems.values()) + 1),
            "candidate_covered": sum(shared) / (sum(their_stems.values()) + 1),
            "quoted_covered": sum(shared_quoted) / (sum(quoted_stems.values()) + 1),
            "shared_pairs": math.log1p(len(set(pairwise(ours)) & set(pairwise(theirs)))),
            "longest_run": math.log1p(run_rarity / 5),
            "same_opening": bool(ours) and ours[:1] == theirs[:1],
        }

    def _content_words(self, text: str) -> list[str]:
        return [word for word in self._lexicon.split(text) if word[0].isalnum()][
            :_MOST_OVERLAP_WORDS
        ]

    def _stems_and_spellings(self, text: str) -> tuple[_Terms, _Terms]:
        """Spellings are trigrams, or single characters in a script without spaces."""
        stems: dict[str, float] = {}
        spellings: dict[str, float] = {}
        for word in self._words(text):
            stems[word[:_STEM_LETTERS]] = rarity = self._lexicon.rarity(word)
            padded = f" {word} "
            trigrams = [padded[at : at + 3] for at in range(len(word))]
            parts = word if _UNSPACED.match(word) else trigrams
            spellings |= dict.fromkeys(parts, rarity / math.sqrt(len(parts)))
        return stems, spellings


def _term_vectors(texts: Sequence[_Terms]) -> Floats:
    """Shape (texts, terms). A term that many of these texts have counts for less."""
    numbers: dict[str, int] = {}
    places = [numbers.setdefault(term, len(numbers)) for terms in texts for term in terms]
    vectors = np.zeros((len(texts), len(numbers)), np.float32)
    rows = np.repeat(np.arange(len(texts)), [len(terms) for terms in texts])
    vectors[rows, places] = [weight for terms in texts for weight in terms.values()]
    holders = np.count_nonzero(vectors, axis=0)
    return np.asarray(vectors / (1 + holders / 4) ** 0.5, np.float32)


# meaning: how close the texts are for a sentence encoder


class _Embedded(NamedTuple):
    """A sentence's embedding and its subwords', at unit length.

    A subword weighs more the closer it is to the whole.
    """

    whole: Floats
    subwords: Floats
    weights: Floats


class _Meaning:
    def __init__(self, embed: _EmbedSubwords) -> None:
        self._embed_subwords = embed
        self._cache: OrderedDict[str, _Embedded] = OrderedDict()
        holds_text(self)

    def cache_clear(self) -> None:
        self._cache = OrderedDict()

    def features(self, around: Surroundings) -> _Features:
        texts = around.texts()
        embedded = self._embed(texts)
        space = _VectorSpace(texts, np.array([embedded[text].whole for text in texts]))
        features = space.compare(around, "cosine")

        def subwords(view: View) -> tuple[Floats, Floats]:
            parts = [embedded[text] for text in view]
            return np.vstack([p.subwords for p in parts]), np.hstack([p.weights for p in parts])

        for ours, theirs in _ALIGNED_PAIRS:
            response = subwords(around.response[ours])
            rows = [_alignment(response, subwords(views[theirs])) for views in around.candidates]
            for name, values in _by_feature(rows).items():
                features[f"{name}:{ours}:{theirs}"] = values
        features["has_meaning"] = np.ones(len(around.candidates), np.float32)
        return features

    def _embed(self, texts: Sequence[str]) -> dict[str, _Embedded]:
        """The latest sentences are cached, since instances in a row share most of theirs."""
        cache = self._cache  # which another thread may replace
        new = [text for text in texts if text not in cache]
        for text, states in zip(new, self._embed_subwords(new), strict=True):
            whole = unit_length(states.mean(axis=0))
            inner = states[1:-1] if len(states) > 2 else states  # less the special tokens
            cache[text] = _Embedded(whole, unit_length(inner), (inner @ whole).clip(0.01) ** 2)
        wanted = {text: cache[text] for text in texts}
        for text in wanted:
            cache.move_to_end(text)
        while len(cache) > _CACHED_SENTENCES:
            cache.popitem(last=False)
        return wanted


def _alignment(
    response: tuple[Floats, Floats], candidate: tuple[Floats, Floats]
) -> dict[str, float]:
    """How close subwords are to their nearest on the other side. Each side has their weights."""
    ours, our_weights = response
    theirs, their_weights = candidate
    cosines = ours @ theirs.T
    forward, backward = cosines.max(axis=1), cosines.max(axis=0)
    return {
        "response_aligned": float(forward @ our_weights / our_weights.sum()),
        "candidate_aligned": float(backward @ their_weights / their_weights.sum()),
        "best_aligned": float(np.sort(backward)[-3:].mean()),
        "closely_aligned": float(np.log1p((backward - _CLOSE_COSINE).clip(0).sum())),
    }


# wording: the form of each text, such as its length and its question marks


class _Wording:
    def __init__(self, lexicon: Lexicon, known: int) -> None:
        self._ids = {word: at for at, word in enumerate(lexicon.words[:known], UNKNOWN + 1)}
        self._split = holds_text(lru_cache(8192)(lexicon.split))

    def features(self, around: Surroundings) -> _Features:
        ours = self._form("response", around.response)
        return _by_feature(ours | self._form("candidate", views) for views in around.candidates)

    def word_ids(self, around: Surroundings) -> Indices:
        """Shape (1 + candidates, WORD_VIEWS, WORD_SLOTS)."""
        owners = (around.response, *around.candidates)
        return np.array([[self._slots(views[name]) for name in WORD_VIEWS] for views in owners])

    def _slots(self, view: View) -> list[int]:
        """The ids of the first words, and then of the last ones backwards, each part padded."""
        ids = [self._ids.get(word, UNKNOWN) for text in view for word in self._split(text)]
        first, last = ids[:FIRST_WORDS], ids[: -_LAST_WORDS - 1 : -1]
        first += [PADDING] * (FIRST_WORDS - len(first))
        last += [PADDING] * (_LAST_WORDS - len(last))
        return first + last

    def _form(self, prefix: str, views: dict[str, View]) -> dict[str, float]:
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


# Shared by the extras


class _VectorSpace:
    """Texts as vectors. A view's vector is the sum of its sentences', at unit length."""

    def __init__(self, texts: Sequence[str], vectors: Floats) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = vectors

    def cosines(self, ours: Sequence[View], theirs: Sequence[View]) -> Floats:
        return self._view_vectors(ours) @ self._view_vectors(theirs).T

    def compare(self, around: Surroundings, prefix: str) -> _Features:
        """The cosine of each of _VIEW_PAIRS, for each candidate."""
        names = list(around.response)
        theirs = [views[name] for views in around.candidates for name in names]
        table = self.cosines(list(around.response.values()), theirs)
        table = table.reshape(len(names), -1, len(names))
        return {
            f"{prefix}:{ours}:{other}": table[names.index(ours), :, names.index(other)]
            for ours, other in _VIEW_PAIRS
        }

    def _view_vectors(self, views: Sequence[View]) -> Floats:
        rows = np.array([self._rows[text] for view in views for text in view], np.int64)
        entries = np.ones(len(rows), np.float32), rows, np.cumsum([0, *map(len, views)])
        sums = csr_array(entries, shape=(len(views), len(self._rows))) @ self._vectors
        return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9))


def _by_feature(rows: Iterable[Mapping[str, float]]) -> _Features:
    """From the features of each candidate to the candidates' values of each feature."""
    listed = list(rows)
    table = np.array([list(row.values()) for row in listed], np.float32)
    return dict(zip(listed[0], table.T, strict=True))
