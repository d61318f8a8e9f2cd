"""What the topic and role encoders read: bags of words, and each text's context."""

import json
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.arrays import Floats, Indices
from replygraph.instances import Instance, as_context
from replygraph.messages import Message, speaker
from replygraph.text.caches import holds_text
from replygraph.text.segment import find_words, is_syllable, split_sentences, tidy

_MOST_OCCURRENCES = 50  # of a response in its context; only the latest are tried
_NEAR_SENTENCES = 3  # on either side of a text, in its views
_NEAR_LINES = 30  # on either side of a response, that may answer a candidate in its stead

# A message's context is the few most related of the messages around it.
_REACH, _MOST_RELATED = 20, 6
_SAME_PEOPLE_BONUS = 0.12  # added to the cosine of two messages' topic words
_DISTANCE_PENALTY = 0.001  # for each message between them; it only breaks ties

View = Sequence[str]  # some sentences at or near a text


@dataclass(frozen=True, kw_only=True)
class BagSpec:
    """Roles read the `function_words` most frequent words and the marks, and topics the rest."""

    idf_weighting: bool
    function_words: int


class Lexicon:
    """The words, the most frequent first, each with the share of utterances that it is in."""

    def __init__(self, words: Sequence[str], shares: Sequence[float]) -> None:
        self.words, self.shares = list(words), list(shares)
        self.ids = {word: index for index, word in enumerate(words)}
        self.idf = -np.log(np.array(shares, np.float32) / 1.1)
        self._unknown_idf = float(self.idf.max()) + 0.5

    @classmethod
    def from_utterances(cls, words: Sequence[str], utterances: Sequence[str]) -> Self:
        known = set(words)
        holders: Counter[str] = Counter()
        for text in utterances:
            holders.update({span.word for span in find_words(text, known)})
        shares = [(holders[word] + 1) / (len(utterances) + 1) for word in words]
        return cls(words, [float(f"{share:.3g}") for share in shares])

    @classmethod
    def from_json(cls, content: bytes) -> Self:
        stored = json.loads(content)
        return cls(stored["words"], stored["shares"])

    def to_json(self) -> bytes:
        return json.dumps({"words": self.words, "shares": self.shares}).encode()

    def __len__(self) -> int:
        return len(self.words)

    def split(self, text: str) -> list[str]:
        return [span.word for span in find_words(text, self.ids)]

    def rarity(self, word: str) -> float:
        """The IDF of any word."""
        if word in self.ids:
            return float(self.idf[self.ids[word]])
        return 1.0 if is_syllable(word) else self._unknown_idf


class Bags:
    """Makes sparse bags of words. `topic_words` and `role_words` are masks over the lexicon."""

    def __init__(self, lexicon: Lexicon, spec: BagSpec) -> None:
        self.lexicon, self.spec = lexicon, spec
        frequent = np.arange(len(lexicon)) < spec.function_words
        marks = np.array([not word[0].isalnum() for word in lexicon.words])
        everything = np.ones(len(lexicon), bool)
        self.role_words = frequent | marks if spec.function_words else everything
        self.topic_words = ~self.role_words if spec.function_words else everything
        # Neighbouring contexts share most lines.
        self._line_ids = holds_text(lru_cache(16384)(self._ids))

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
        """What the topic encoder reads."""
        return self._weighted(self.topic_counts(counts), self.lexicon.idf)

    def for_roles(self, counts: csr_array) -> csr_array:
        """What the role encoder reads."""
        return self._weighted(_only(counts, self.role_words), np.ones_like(self.lexicon.idf))

    def _weighted(self, bags: csr_array, weights: Floats) -> csr_array:
        """Each row at unit length: the raw counts of a long context would make training diverge."""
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
        # Searching ignores spaces, which Chinese may or may not have.
        keys = [sentence.replace(" ", "") for sentence in self.sentences]
        self._offsets = [0, *accumulate(map(len, keys))]
        self._key = "".join(keys)

    def line(self, number: int) -> range:
        """The sentences of a line; none outside the passage."""
        if not 0 <= number < self.line_count:
            return range(0)
        return range(self._line_starts[number], self._line_starts[number + 1])

    def find(self, text: str) -> list[range]:
        """The sentences of each occurrence of a text.

        Whole lines are preferred to whole sentences, and those to parts of sentences.
        """
        key = tidy(text).replace(" ", "")
        as_lines, as_sentences, as_parts = [], [], []
        at = self._key.find(key) if key else -1
        while at >= 0:
            first = bisect_right(self._offsets, at) - 1
            last = bisect_right(self._offsets, at + len(key) - 1) - 1
            place = range(first, last + 1)
            lines = range(self.line(self.line_of[first]).start, self.line(self.line_of[last]).stop)
            if self._offsets[last + 1] - self._offsets[first] != len(key):
                as_parts.append(place)
            elif place == lines:
                as_lines.append(place)
            else:
                as_sentences.append(place)
            at = self._key.find(key, max(at + 1, self._offsets[first + 1]))
        return as_lines or as_sentences or as_parts


# Instances in a row mostly share their contexts.
passage = holds_text(lru_cache(maxsize=64)(Passage))


class Layout(NamedTuple):
    """Where an instance's texts stand in their contexts.

    A place is a range of sentences, and empty for a text that is not in its context.
    """

    response_passage: Passage
    response_place: range
    candidate_passage: Passage
    candidate_places: list[range]

    @property
    def is_dialogue(self) -> bool:
        return self.response_passage is self.candidate_passage and bool(self.response_place)


class Surroundings:
    """The views of an instance's response and of each candidate, by name.

    `text` is the text itself. `lead` and `tail` are the sentences before and after it on its own
    line, and `with_lead` and `with_tail` add the text to those. `line_before` and `line_after`
    are the nearest sentences of the lines on either side.
    """

    def __init__(self, instance: Instance) -> None:
        self.layout = layout = lay_out(instance)
        self.response = _views(instance.response, layout.response_passage, layout.response_place)
        self.candidates = [
            _views(text, layout.candidate_passage, place)
            for text, place in zip(instance.candidates, layout.candidate_places, strict=True)
        ]
        if layout.is_dialogue:
            # The line after a candidate may be the response, which would match itself.
            line_of = layout.response_passage.line_of
            for views, place in zip(self.candidates, layout.candidate_places, strict=True):
                if place and line_of[place[-1]] + 1 == line_of[layout.response_place.start]:
                    views["line_after"] = ()

    def texts(self) -> list[str]:
        """Each text that is in any view, once."""
        views = (view for own in (self.response, *self.candidates) for view in own.values())
        return list(dict.fromkeys(text for view in views for text in view))

    def rivals(self) -> list[View]:
        """The other lines of the response's post, which may be the ones that answer a candidate."""
        post, place = self.layout.response_passage, self.layout.response_place
        if not place or self.layout.is_dialogue:
            return []
        own = post.line_of[place.start]
        lines = (post.line(n) for n in range(own - _NEAR_LINES, own + _NEAR_LINES) if n != own)
        openings = (line[: _NEAR_SENTENCES + 1] for line in lines if line)
        return [[post.sentences[at] for at in opening] for opening in openings]


def lay_out(instance: Instance) -> Layout:
    """Find the texts in their contexts, with the candidates in order wherever they can be."""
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


def related_contexts(messages: Sequence[Message], bags: Bags) -> Iterator[str]:
    """A context for each message: itself, and the near ones that share topic words or people."""
    texts = [message.text for message in messages]
    if not texts:
        return
    vectors = bags.for_topics(bags.counts(texts))
    people = [_people(message) for message in messages]
    for at in range(len(texts)):
        near = range(max(at - _REACH, 0), min(at + _REACH + 1, len(texts)))
        ties = vectors[near.start : near.stop] @ vectors[[at]].toarray()[0]
        ties += [0.0 if people[at].isdisjoint(people[n]) else _SAME_PEOPLE_BONUS for n in near]
        order = np.argsort(_DISTANCE_PENALTY * np.abs(np.array(near) - at) - ties, kind="stable")
        related = [near[index] for index in order[:_MOST_RELATED] if ties[index] > 0]
        yield as_context(texts[other] for other in sorted({at, *related}))


@holds_text
@lru_cache(maxsize=4096)
def _sentences(line: str) -> tuple[str, ...]:
    return tuple(split_sentences(tidy(line)))


def _in_order(occurrences: Sequence[Sequence[range]], before: int) -> list[range]:
    """For each text, its latest occurrence before that of the next one."""
    places = []
    for own in reversed(occurrences):
        place = next((each for each in reversed(own) if each.stop <= before), range(0))
        before = place.start if place else before
        places.append(place)
    return places[::-1]


def _views(text: str, context: Passage, place: range) -> dict[str, View]:
    near = dict.fromkeys(("lead", "tail", "line_before", "line_after"), range(0))
    if place:
        first, last = context.line_of[place.start], context.line_of[place[-1]]
        near = {
            "lead": range(context.line(first).start, place.start)[1 - _NEAR_SENTENCES :],
            "tail": range(place.stop, context.line(last).stop)[:_NEAR_SENTENCES],
            "line_before": context.line(first - 1)[1 - _NEAR_SENTENCES :],
            "line_after": context.line(last + 1)[: _NEAR_SENTENCES - 1],
        }
    views: dict[str, View] = {
        name: [context.sentences[at] for at in stretch] for name, stretch in near.items()
    }
    own = [tidy(text)]
    return {
        "text": own,
        "with_lead": [*views["lead"], *own],
        "with_tail": [*own, *views["tail"]],
        **views,
    }


def _people(message: Message) -> set[str | None]:
    """Who wrote the message, and whom it mentions or addresses."""
    people = {speaker(message), message.author and message.author.lower()}
    people.update(message.mentions or ())
    first_word = "".join(message.text.split()[:1]).lower()
    if first_word.startswith("@") or first_word.endswith((":", ",")):
        people.add(first_word.strip("@:,"))
    return people - {None}
