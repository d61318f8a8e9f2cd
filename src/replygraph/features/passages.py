"""Where the response and the candidates of an instance stand in their contexts."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

from replygraph.features.lexicon import tidy
from replygraph.features.sentences import split_sentences
from replygraph.instances import Instance

_MOST_OCCURRENCES = 50
_NEAR_TURNS = 8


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


def as_context(turns: Iterable[str]) -> str:
    """A dialogue as a context: one line for each turn."""
    return "\n".join(" ".join(turn.split()) for turn in turns)


def context_near(turns: Sequence[str], position: int, also: Iterable[int] = ()) -> str:
    """The turns around one, and `also` others with their neighbours, as if nothing were cut."""
    near = range(position - _NEAR_TURNS, position + _NEAR_TURNS + 1)
    chosen = {*near, *(other + step for other in also for step in (-1, 0, 1))}
    return as_context(turns[at] for at in sorted(chosen) if 0 <= at < len(turns))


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
