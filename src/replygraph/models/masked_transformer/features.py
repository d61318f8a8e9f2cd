"""The 77 features of Kummerfeld et al. 2019, which Zhu et al. call "+F".

The original features look at a whole log. These look a fixed number of lines back and ahead, so
that a line has the same features in whichever block it is scored. System lines have no place in a
window, so the network always sees 0 for the two features that mark them.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from replygraph.arrays import NEVER, Events, Feature, Indices
from replygraph.messages import Message
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK
from replygraph.models.transcript import transcribe
from replygraph.text.mentions import MAX_CHARACTERS, Naming
from replygraph.text.overlap import word_bags, word_vectors
from replygraph.text.tokenize import Vocabulary, split_words
from replygraph.times import year_and_hour

_LINES_AHEAD = 2 * LOOK_AHEAD
_YEARS = range(2004, 2018)
_DATE = re.compile(r"(\d{4})-\d\d-\d\d")


class KummerfeldFeatures:
    """Featurizes pairs of one channel's lines, system lines included. `bots` names its bots."""

    def __init__(self, lines: Sequence[Message], bots: Collection[str] = ()) -> None:
        transcript = transcribe([replace(line, kind="message") for line in lines])
        self._rows, self._authors = transcript.rows, transcript.authors
        self._pair_key = transcript.pair_key
        system = np.array([line.kind == "system" for line in lines], bool)
        self._spoke = Events(self._authors[~system], self._rows[~system])
        self._minutes = _forward_filled(transcript.seconds) / 60

        rows, others, strengths = transcript.namings
        exact = np.isin(strengths, (Naming.IN_TEXT, Naming.ADDRESS))
        rows, others = rows[exact], others[exact]
        self._addresses = _incidence(rows, others, len(lines))
        self._addressed = Events(self._pair_key(self._authors[rows], others), rows)

        words = (split_words(line.text[:MAX_CHARACTERS]) for line in lines)
        terms = [list(filter(str.isalnum, own)) for own in words]
        no_words = Vocabulary([])
        vectors = word_vectors(word_bags(terms, no_words), transcript.sample, no_words)["words"]
        self._words = _incidence(vectors.rows, vectors.columns, len(lines))

        years, hours = np.array([year_and_hour(line.time) for line in lines], float).T
        if np.isnan(years).all() and (date := _DATE.search(lines[0].channel or "")):
            years[:] = int(date[1])  # the corpus's logs have their date only in their names
        bot_names = {name.casefold() for name in bots}
        is_bot = [(line.author or "").casefold() in bot_names for line in lines]
        self._of_log = dict(self._log_features(_forward_filled(years)))
        self._of_line = {
            "is_system": system,
            "hour": np.nan_to_num(_forward_filled(hours)) / 24,
            "is_bot": np.array(is_bot, bool),
            **dict(self._author_features()),
        }

    def of_pairs(self, targets: Indices, candidates: Indices) -> dict[str, NDArray[Any]]:
        """Each feature by name. `targets` is (count,); the rest are (count, candidates)."""
        target = np.broadcast_to(targets[:, None], candidates.shape)
        return {
            **{name: values[target] for name, values in self._of_log.items()},
            **{f"target_{name}": values[target] for name, values in self._of_line.items()},
            **{f"candidate_{name}": values[candidates] for name, values in self._of_line.items()},
            **dict(self._distance(target, candidates)),
            **dict(self._turns(target, candidates)),
            **dict(self._addressing(target, candidates)),
            **dict(self._shared_words(target, candidates)),
        }

    def _log_features(self, years: NDArray[Any]) -> Iterator[Feature]:
        for year in _YEARS:
            yield f"year_{year}", years == year
        start = np.maximum(self._rows - LOOK_BACK, 0)
        pace = (self._rows - start) / np.maximum(self._minutes - self._minutes[start], 1)
        yield from _one_hot_ranges("messages_a_minute", pace, (1, 3, 10))

    def _author_features(self) -> Iterator[Feature]:
        addresses = np.diff(self._addresses.indptr) > 0
        previous = self._spoke.before(self._authors, self._rows)
        wrote = (previous != NEVER) & (self._rows - previous <= LOOK_BACK)
        yield "addresses_someone", addresses
        yield "author_wrote_before", wrote
        yield "author_addressed_someone", wrote & addresses[previous]
        for unit, clock, edges in (
            ("messages", self._rows, (2, 5, 20)),
            ("minutes", self._minutes, (2, 10)),
        ):
            since = np.where(wrote, clock - clock[previous], np.nan)
            yield f"{unit}_since_author_unknown", np.isnan(since)
            yield from _one_hot_ranges(f"{unit}_since_author", since, edges)

    def _distance(self, target: Indices, candidate: Indices) -> Iterator[Feature]:
        distance = target - candidate
        yield "is_itself", distance == 0
        yield "messages_apart", np.minimum(distance, 100) / 100
        yield "messages_apart_over_1", distance > 1
        minutes = self._minutes[target] - self._minutes[candidate]
        yield "minutes_apart", np.nan_to_num(minutes).clip(0, 100) / 100
        yield "minutes_apart_unknown", np.isnan(minutes)
        yield from _one_hot_ranges("minutes_apart", minutes, (1, 5, 60))

    def _turns(self, target: Indices, candidate: Indices) -> Iterator[Feature]:
        authors, other = self._authors, target != candidate
        same_as_next = np.append(authors[1:] == authors[:-1], False)
        yield "candidate_author_wrote_line_before", other & np.roll(same_as_next, 1)[candidate]
        yield "candidate_author_wrote_line_after", other & same_as_next[candidate]
        yield "same_author", authors[target] == authors[candidate]
        for side, line in (("target", target), ("candidate", candidate)):
            between = self._spoke.count(authors[line], candidate + 1, target)
            yield f"{side}_author_silent_between", other & (between == 0)

    def _addressing(self, target: Indices, candidate: Indices) -> Iterator[Feature]:
        periods = {
            "before": (target - LOOK_BACK, candidate),
            "between": (candidate + 1, target),
            "after": (target + 1, target + 1 + _LINES_AHEAD),
        }
        for side, line, other in (("target", target, candidate), ("candidate", candidate, target)):
            key = self._pair_key(self._authors[line], self._authors[other])
            yield f"{side}_addresses_other", self._addressed.count(key, line, line + 1) > 0
            for period, (start, stop) in periods.items():
                found = self._addressed.count(key, start, stop) > 0
                yield f"{side}_author_addresses_other_{period}", found
        yield "both_address_one_person", _in_common(self._addresses, target, candidate) > 0

    def _shared_words(self, target: Indices, candidate: Indices) -> Iterator[Feature]:
        shared = _in_common(self._words, target, candidate)
        sizes = np.maximum(np.diff(self._words.indptr), 1)
        yield "target_share_of_words", shared / sizes[target]
        yield "candidate_share_of_words", shared / sizes[candidate]
        yield "no_shared_word", (shared == 0) & (target != candidate)
        yield "one_shared_word", shared == 1
        yield "over_1_shared_word", shared > 1
        yield "over_5_shared_words", shared > 5


def kummerfeld_names() -> tuple[str, ...]:
    """The names of all the features, in the order of `of_pairs`."""
    first = np.zeros(1, np.int64)
    return tuple(KummerfeldFeatures([Message(text="")]).of_pairs(first, first[:, None]))


def _one_hot_ranges(name: str, values: NDArray[Any], edges: Sequence[int]) -> Iterator[Feature]:
    """One-hot, where each range includes its lower edge. NaN is in none."""
    yield f"{name}_under_{edges[0]}", values < edges[0]
    for low, high in pairwise([*edges, np.inf]):
        yield f"{name}_from_{low}", (values >= low) & (values < high)


def _forward_filled(values: NDArray[Any]) -> NDArray[Any]:
    """A line with no time, as system lines often are, takes the latest known one."""
    known_rows = np.where(np.isnan(values), 0, np.arange(len(values)))
    return values[np.maximum.accumulate(known_rows)]


def _incidence(rows: Indices, members: Indices, lines: int) -> csr_array:
    """Shape (lines, members): the set of people or words that each line has."""
    shape = (lines, members.max(initial=0) + 1)
    return csr_array((np.ones(len(rows), np.float32), (rows, members)), shape)


def _in_common(sets: csr_array, target: Indices, candidate: Indices) -> NDArray[Any]:
    """How many columns two lines share; 0 for a line with itself."""
    counts = sets[target.ravel()].multiply(sets[candidate.ravel()]).sum(axis=1)
    return np.asarray(counts.reshape(target.shape) * (target != candidate))
