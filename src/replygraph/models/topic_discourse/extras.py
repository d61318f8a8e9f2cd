"""What a ranker knows of a candidate beyond topics and roles."""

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
from replygraph.encoders import Encoder
from replygraph.instances import Instance
from replygraph.models.topic_discourse.features import Layout, Lexicon, Passage, lay_out
from replygraph.text.segment import UNSPACED, tidy
from replygraph.text.tokenize import PADDING, UNKNOWN

_NEAR = 3  # sentences
_MOST_RIVALS = 30  # lines, either side of the response
_TINY = 1e-9

View = Sequence[str]

# Which view of the response is compared with which of a candidate.
PAIRS = (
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


_STEM = 5  # letters
_MOST_WORDS = 120
_UNSPACED = re.compile(f"[{UNSPACED}]")
_IN_QUOTES = re.compile('["\u201c\u300c*]([^"\u201c\u201d\u300d*]{2,80})["\u201d\u300d*]')

Terms = Mapping[str, float]


# Where negatives are the newest turns, a lone far candidate is always the answer. That is a fact
# about how instances are made and not about conversation, so longer distances are not told apart.
_FARTHEST = 5


HEAD, TAIL = 20, 2
WORD_SLOTS = HEAD + TAIL
SIDES = ("text", "line_before", "line_after")


_REMEMBERED = 2000  # sentences; each takes about 40 KB
_CLOSE = 0.5
_ALIGNED_PAIRS = (("text", "text"), ("with_tail", "text"), ("with_tail", "with_lead"))
_ALIGNMENTS = ("response_aligned", "candidate_aligned", "best_aligned", "closely_aligned")

MEANING_FEATURES = (
    *(f"cosine:{ours}:{theirs}" for ours, theirs in PAIRS),
    *(f"{name}:{ours}:{theirs}" for ours, theirs in _ALIGNED_PAIRS for name in _ALIGNMENTS),
    "has_meaning",
)


MEANING, WORDING = "meaning", "wording"
EXTRAS = ("position", "overlap", MEANING, WORDING)


class Surroundings:
    """`lead` and `tail` are the sentences before and after a text, on its own line."""

    def __init__(self, instance: Instance) -> None:
        self.layout = layout = lay_out(instance)
        self.response = _views(instance.response, layout.response_passage, layout.response_place)
        self.candidates = [
            _views(text, layout.candidate_passage, place)
            for text, place in zip(instance.candidates, layout.candidate_places, strict=True)
        ]
        if layout.is_dialogue:  # the line next to one may be the other, which it would echo
            ours = layout.response_place
            for views, place in zip(self.candidates, layout.candidate_places, strict=True):
                if place and _lines_apart(layout.response_passage, place, ours) == 1:
                    views["line_after"] = ()

    def texts(self) -> list[str]:
        views = (view for own in (self.response, *self.candidates) for view in own.values())
        return list(dict.fromkeys(text for view in views for text in view))

    def rivals(self) -> list[View]:
        """The other lines of a post, which may be the ones that answer a candidate."""
        passage, place = self.layout.response_passage, self.layout.response_place
        if not place or self.layout.is_dialogue:
            return []
        own = passage.line_of[place.start]
        lines = (passage.line(n) for n in range(own - _MOST_RIVALS, own + _MOST_RIVALS) if n != own)
        return [[passage.sentences[at] for at in line[: _NEAR + 1]] for line in lines if line]


class Space:
    """Texts as vectors. A view's vector is the sum of its sentences', at unit length."""

    def __init__(self, texts: Sequence[str], vectors: Floats) -> None:
        self._rows = {text: row for row, text in enumerate(texts)}
        self._vectors = vectors

    def cosines(self, ours: Sequence[View], theirs: Sequence[View]) -> Floats:
        return self._of(ours) @ self._of(theirs).T

    def compare(self, around: Surroundings, prefix: str) -> dict[str, Floats]:
        """The cosine of each of PAIRS, for each candidate."""
        names = list(around.response)
        theirs = [views[name] for views in around.candidates for name in names]
        table = self.cosines(list(around.response.values()), theirs)
        table = table.reshape(len(names), -1, len(names))
        return {
            f"{prefix}:{ours}:{other}": table[names.index(ours), :, names.index(other)]
            for ours, other in PAIRS
        }

    def _of(self, views: Sequence[View]) -> Floats:
        rows = np.array([self._rows[text] for view in views for text in view], np.int64)
        entries = np.ones(len(rows), np.float32), rows, np.cumsum([0, *map(len, views)])
        sums = csr_array(entries, shape=(len(views), len(self._rows))) @ self._vectors
        return np.asarray(sums / (np.linalg.norm(sums, axis=1, keepdims=True) + _TINY))


def columns(rows: Iterable[Mapping[str, float]]) -> dict[str, Floats]:
    """From the features of each candidate to the candidates' values of each feature."""
    listed = list(rows)
    table = np.array([list(row.values()) for row in listed], np.float32)
    return dict(zip(listed[0], table.T, strict=True))


def _lines_apart(passage: Passage, earlier: range, later: range) -> int:
    return passage.line_of[later.start] - passage.line_of[earlier[-1]]


def _views(text: str, passage: Passage, place: range) -> dict[str, View]:
    near = dict.fromkeys(("lead", "tail", "line_before", "line_after"), range(0))
    if place:
        first, last = passage.line_of[place.start], passage.line_of[place[-1]]
        near = {
            "lead": range(passage.line(first).start, place.start)[1 - _NEAR :],
            "tail": range(place.stop, passage.line(last).stop)[:_NEAR],
            "line_before": passage.line(first - 1)[1 - _NEAR :],
            "line_after": passage.line(last + 1)[: _NEAR - 1],
        }
    views: dict[str, View] = {
        name: [passage.sentences[at] for at in stretch] for name, stretch in near.items()
    }
    own = [tidy(text)]
    return {
        "text": own,
        "with_lead": [*views["lead"], *own],
        "with_tail": [*own, *views["tail"]],
        **views,
    }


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


def position_features(around: Surroundings) -> dict[str, Floats]:
    layout = around.layout
    count = len(layout.candidate_places)
    ours = _in_passage("response", layout, layout.response_passage, layout.response_place)
    lines = layout.candidate_passage.line_of
    held = {lines[at] for place in layout.candidate_places for at in place}
    rows = []
    for index, place in enumerate(layout.candidate_places):
        theirs = _in_passage("candidate", layout, layout.candidate_passage, place)
        gap = ours["response_depth"] - theirs["candidate_depth"]
        aligned = bool(place and layout.response_place) and not layout.is_dialogue
        rows.append(
            {
                "newest": index == count - 1,
                "second_newest": index == count - 2,
                "recency": 1 / (count - index),
                "is_dialogue": layout.is_dialogue,
                "depth_gap": gap * aligned,
                "depth_distance": abs(gap) * aligned,
                **ours,
                **theirs,
                **_in_dialogue(layout, place, held),
            }
        )
    return columns(rows)


def _in_passage(prefix: str, layout: Layout, passage: Passage, place: range) -> dict[str, float]:
    first, last = (passage.line_of[place.start], passage.line_of[place[-1]]) if place else (0, 0)
    is_post = not layout.is_dialogue  # in a dialogue, depth would give the distance away
    features = {
        "found": 1,
        "depth": is_post * place.start / max(len(passage.sentences), 1),
        "first_line": is_post and first == 0,
        "last_line": is_post and last == passage.line_count - 1,
        "opens_line": place.start == passage.line(first).start,
        "ends_line": place.stop == passage.line(last).stop,
        "lead": math.log1p(max(place.start - passage.line(first).start, 0)),
        "tail": math.log1p(max(passage.line(last).stop - place.stop, 0)),
    }
    return {f"{prefix}_{name}": value if place else 0 for name, value in features.items()}


def _in_dialogue(layout: Layout, place: range, held: set[int]) -> dict[str, float]:
    """`held` are the candidates' lines. The rest are mostly the responder's own turns."""
    known = bool(place) and layout.is_dialogue
    lines = layout.candidate_passage.line_of
    own, response = (lines[place[-1]], lines[layout.response_place.start]) if known else (0, 0)
    between = range(own + 1, response)
    others = sum(line not in held for line in between[-_FARTHEST:])
    features = {
        **{f"lines_between_{n}": len(between) == n for n in range(_FARTHEST - 1)},
        "nearness": 1 / min(len(between) + 1, _FARTHEST),
        "nothing_but_candidates_between": others == 0,
        "one_other_between": others == 1,
        "other_follows": 0 < len(between) < _FARTHEST and own + 1 not in held,
        "other_precedes_response": response - 1 not in held,
    }
    return {name: value if known else 0 for name, value in features.items()}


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


class _Encoded(NamedTuple):
    """All at unit length. A subword's weight is its pull on the sentence's vector."""

    whole: Floats
    subwords: Floats
    weights: Floats


class Meaning:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._encoded: OrderedDict[str, _Encoded] = OrderedDict()

    def features(self, around: Surroundings) -> dict[str, Floats]:
        texts = around.texts()
        encoded = self._encode(texts)
        space = Space(texts, np.array([encoded[text].whole for text in texts]))
        features = space.compare(around, "cosine")

        def gathered(view: View) -> tuple[Floats, Floats]:
            parts = [encoded[text] for text in view]
            return np.vstack([p.subwords for p in parts]), np.hstack([p.weights for p in parts])

        for ours, theirs in _ALIGNED_PAIRS:
            response = gathered(around.response[ours])
            rows = (_aligned(*response, *gathered(views[theirs])) for views in around.candidates)
            features |= {f"{name}:{ours}:{theirs}": row for name, row in columns(rows).items()}
        return features | {"has_meaning": np.ones(len(around.candidates), np.float32)}

    def _encode(self, texts: Sequence[str]) -> dict[str, _Encoded]:
        new = [text for text in dict.fromkeys(texts) if text not in self._encoded]
        for text, states in zip(new, self._encoder.subword_vectors(new), strict=True):
            whole = _unit(states.mean(axis=0))
            inner = states[1:-1] if len(states) > 2 else states  # less the special tokens
            self._encoded[text] = _Encoded(whole, _unit(inner), (inner @ whole).clip(0.01) ** 2)
        wanted = {text: self._encoded[text] for text in texts}
        for text in wanted:
            self._encoded.move_to_end(text)
        while len(self._encoded) > _REMEMBERED:
            self._encoded.popitem(last=False)
        return wanted


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _aligned(
    ours: Floats, our_weights: Floats, theirs: Floats, weights: Floats
) -> dict[str, float]:
    """Each subword with its nearest on the other side."""
    cosines = ours @ theirs.T
    forward, backward = cosines.max(axis=1), cosines.max(axis=0)
    return {
        "response_aligned": float(forward @ our_weights / our_weights.sum()),
        "candidate_aligned": float(backward @ weights / weights.sum()),
        "best_aligned": float(np.sort(backward)[-3:].mean()),
        "closely_aligned": float(np.log1p((backward - _CLOSE).clip(0).sum())),
    }


Describe = Callable[[Surroundings], dict[str, Floats]]


@dataclass(frozen=True, kw_only=True)
class ExtrasSpec:
    """`features` are named EXTRA/FEATURE. `known_words` have a learned vector."""

    features: tuple[str, ...]
    known_words: int

    @property
    def extras(self) -> list[str]:
        return list(dict.fromkeys(name.partition("/")[0] for name in self.features))

    def columns(self, extra: str) -> list[int]:
        return [at for at, name in enumerate(self.features) if name.startswith(f"{extra}/")]


class Evidence(NamedTuple):
    """Each has a row for the response, whose features are 0, and then one for each candidate."""

    features: Floats
    words: Indices


class Extras:
    """With no encoder, the features of `meaning` are 0, as they are now and then in training."""

    def __init__(self, lexicon: Lexicon, spec: ExtrasSpec, encoder: Encoder | None) -> None:
        self.spec = spec
        self._wording = Wording(lexicon, spec.known_words)
        describers = _describers(lexicon, self._wording)
        if encoder:
            describers[MEANING] = Meaning(encoder).features
        self._describers = {name: describers[name] for name in spec.extras if name in describers}

    def describe(self, instance: Instance) -> Evidence:
        around = Surroundings(instance)
        features = np.zeros((1 + len(instance.candidates), len(self.spec.features)), np.float32)
        named = {
            f"{extra}/{name}": values
            for extra, describe in self._describers.items()
            for name, values in describe(around).items()
        }
        for column, name in enumerate(self.spec.features):
            features[1:, column] = named.get(name, 0)
        return Evidence(features, self._wording.word_ids(around))


def feature_names(extras: Sequence[str] = EXTRAS) -> tuple[str, ...]:
    lexicon = Lexicon(["a"], [1.0])
    around = Surroundings(Instance(response="a", candidates=("a",)))
    describers = _describers(lexicon, Wording(lexicon, 0))
    return tuple(
        f"{extra}/{name}"
        for extra in EXTRAS
        if extra in extras
        for name in (MEANING_FEATURES if extra == MEANING else describers[extra](around))
    )


def _describers(lexicon: Lexicon, wording: Wording) -> dict[str, Describe]:
    overlap = Overlap(lexicon)
    return {"position": position_features, "overlap": overlap.features, WORDING: wording.features}
