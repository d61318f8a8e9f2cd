"""Bags of words, and the contexts that the topic encoder reads beside them."""

import json
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.arrays import Floats, Indices
from replygraph.instances import Instance, as_context
from replygraph.messages import Message, speaker
from replygraph.text.segment import find_words, is_syllable, split_sentences, tidy

_MOST_OCCURRENCES = 50


_REACH, _KEPT = 20, 6  # messages
_SAME_PEOPLE = 0.12  # beside the cosine of their topic words
_NEARER = 0.001


class Lexicon:
    """The words, the most frequent first, each with the share of utterances that it is in."""

    def __init__(self, words: Sequence[str], shares: Sequence[float]) -> None:
        self.words, self.shares = list(words), list(shares)
        self.ids = {word: index for index, word in enumerate(words)}
        self.idf = -np.log(np.array(shares, np.float32) / 1.1)
        self._unknown_idf = float(self.idf.max()) + 0.5

    def __len__(self) -> int:
        return len(self.words)

    def split(self, text: str) -> list[str]:
        return [span.word for span in find_words(text, self.ids)]

    def rarity(self, word: str) -> float:
        """The IDF of any word."""
        if word in self.ids:
            return float(self.idf[self.ids[word]])
        return 1.0 if is_syllable(word) else self._unknown_idf

    def to_json(self) -> bytes:
        return json.dumps({"words": self.words, "shares": self.shares}).encode()

    @classmethod
    def from_json(cls, content: bytes) -> "Lexicon":
        stored = json.loads(content)
        return cls(stored["words"], stored["shares"])


@dataclass(frozen=True, kw_only=True)
class BagSpec:
    """`function_words` are the most frequent ones: roles read those, and topics all others."""

    idf_weighting: bool
    function_words: int


class Bags:
    def __init__(self, lexicon: Lexicon, spec: BagSpec) -> None:
        self.lexicon, self.spec = lexicon, spec
        frequent = np.arange(len(lexicon)) < spec.function_words
        marks = np.array([not word[0].isalnum() for word in lexicon.words])
        everything = np.ones(len(lexicon), bool)
        self.role_words = frequent | marks if spec.function_words else everything
        self.topic_words = ~self.role_words if spec.function_words else everything
        self._line_ids = lru_cache(16384)(self._ids)

    def counts(self, texts: Sequence[str]) -> csr_array:
        """Shape (texts, words). Unknown words are left out."""
        ids = [np.concatenate([self._line_ids(line) for line in t.split("\n")]) for t in texts]
        offsets = np.cumsum([0, *map(len, ids)])
        entries = np.ones(offsets[-1], np.float32), np.concatenate(ids), offsets
        counts = csr_array(entries, shape=(len(texts), len(self.lexicon)))
        counts.sum_duplicates()
        return counts

    def topic_counts(self, counts: csr_array) -> csr_array:
        return _only(counts, self.topic_words)

    def for_topics(self, counts: csr_array) -> csr_array:
        return self._weighted(self.topic_counts(counts), self.lexicon.idf)

    def for_roles(self, counts: csr_array) -> csr_array:
        return self._weighted(_only(counts, self.role_words), np.ones_like(self.lexicon.idf))

    def _weighted(self, bags: csr_array, weights: Floats) -> csr_array:
        """At unit length: the raw counts of a long context would make training diverge."""
        if self.spec.idf_weighting:
            bags.data = np.log1p(bags.data) * weights[bags.indices]
        rows = np.repeat(np.arange(bags.shape[0]), np.diff(bags.indptr))
        bags.data /= np.sqrt(np.bincount(rows, bags.data**2))[rows].astype(np.float32)
        return bags

    def _ids(self, line: str) -> Indices:
        known = self.lexicon.ids
        return np.array([known[w] for w in self.lexicon.split(line) if w in known], np.int64)


def _only(counts: csr_array, kept: NDArray[np.bool_]) -> csr_array:
    part = counts.copy()
    part.data *= kept[part.indices]
    part.eliminate_zeros()
    return part


class Passage:
    """A context as sentences. A line is a paragraph of a post, or a turn of a dialogue."""

    def __init__(self, context: str) -> None:
        lines = [own for line in context.split("\n") if (own := _sentences(line))]
        self.sentences = [sentence for own in lines for sentence in own]
        self.line_of = [number for number, own in enumerate(lines) for _ in own]
        self._line_starts = [0, *accumulate(map(len, lines))]
        self.line_count = len(lines)
        keys = [sentence.replace(" ", "") for sentence in self.sentences]
        self._offsets = [0, *accumulate(map(len, keys))]
        self._key = "".join(keys)

    def line(self, number: int) -> range:
        """The sentences of a line; none outside the passage."""
        if not 0 <= number < self.line_count:
            return range(0)
        return range(self._line_starts[number], self._line_starts[number + 1])

    def find(self, text: str) -> list[range]:
        """The sentences of each occurrence: those that are whole lines, if there are any."""
        key = tidy(text).replace(" ", "")
        found: dict[int, list[range]] = {}
        at = self._key.find(key) if key else -1
        while at >= 0:
            first, last = (bisect_right(self._offsets, end) - 1 for end in (at, at + len(key) - 1))
            whole = self._offsets[last + 1] - self._offsets[first] == len(key)
            lines = self.line(self.line_of[first]).start, self.line(self.line_of[last]).stop
            fit = whole + (whole and lines == (first, last + 1))
            found.setdefault(fit, []).append(range(first, last + 1))
            at = self._key.find(key, max(at + 1, self._offsets[first + 1]))
        return found[max(found)] if found else []


class Layout(NamedTuple):
    """A place is a range of sentences, and empty for a text that is not in its context."""

    response_passage: Passage
    response_place: range
    candidate_passage: Passage
    candidate_places: list[range]

    @property
    def is_dialogue(self) -> bool:
        return self.response_passage is self.candidate_passage and bool(self.response_place)


@lru_cache(maxsize=4096)
def _sentences(line: str) -> tuple[str, ...]:
    return tuple(split_sentences(tidy(line)))


passage = lru_cache(maxsize=64)(Passage)


def lay_out(instance: Instance) -> Layout:
    theirs = passage(instance.candidate_context)
    shared = instance.response_context == instance.candidate_context
    ours = theirs if shared else passage(instance.response_context)
    occurrences = [theirs.find(candidate) for candidate in instance.candidates]
    responses = ours.find(instance.response)[-_MOST_OCCURRENCES:]
    if not (shared and responses):
        places = _in_order(occurrences, len(theirs.sentences))
        places = [
            place or (own[0] if own else place)
            for place, own in zip(places, occurrences, strict=True)
        ]
        return Layout(ours, responses[0] if responses else range(0), theirs, places)

    # Short turns recur. The response is the one that its candidates stand closest before.
    def spread(response: range) -> tuple[int, int]:
        found = [place for place in _in_order(occurrences, response.start) if place]
        return -len(found), response.start - (found[-1].start if found else 0)

    response = min(responses, key=spread)
    return Layout(ours, response, theirs, _in_order(occurrences, response.start))


def _in_order(occurrences: Sequence[Sequence[range]], before: int) -> list[range]:
    """For each text, its latest occurrence before that of the next one."""
    places = []
    for own in reversed(occurrences):
        place = next((each for each in reversed(own) if each.stop <= before), range(0))
        before = place.start if place else before
        places.append(place)
    return places[::-1]


def related_contexts(messages: Sequence[Message], bags: Bags) -> Iterator[str]:
    """Each message with the near ones that share most with it: topic words, or people."""
    texts = [message.text for message in messages]
    if not texts:
        return
    vectors = bags.for_topics(bags.counts(texts))
    people = [
        {speaker(m), m.author and m.author.lower(), *(m.mentions or ()), _addressee(m.text)}
        - {None}
        for m in messages
    ]
    for at in range(len(texts)):
        near = range(max(at - _REACH, 0), min(at + _REACH + 1, len(texts)))
        ties = vectors[near.start : near.stop] @ vectors[[at]].toarray()[0]
        ties += [_SAME_PEOPLE * (not people[at].isdisjoint(people[other])) for other in near]
        order = np.argsort(_NEARER * np.abs(np.array(near) - at) - ties, kind="stable")[:_KEPT]
        chosen = {at, *(near[index] for index in order if ties[index] > 0)}
        yield as_context(texts[other] for other in sorted(chosen))


def _addressee(text: str) -> str | None:
    first = "".join(text.split()[:1]).lower()
    return first.strip("@:,") if first.startswith("@") or first.endswith((":", ",")) else None
