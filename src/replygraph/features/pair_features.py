"""What can be said of a message (the target) and one of its candidate parents."""

from collections.abc import Iterator, Mapping

import numpy as np

from replygraph.features.events import NEVER, Feature, Floats, Indices, nearness
from replygraph.features.mentions import MAX_CHARACTERS
from replygraph.features.overlap import Sparse
from replygraph.features.pace import Pace
from replygraph.features.roster import Naming
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript

_QUOTED_CHARACTERS, _PIECE = 120, 15


class Pairs:
    """Consecutive targets, of shape (rows, 1), against their candidates, of shape (rows, count)."""

    def __init__(self, transcript: Transcript, rows: Indices, candidates: Indices) -> None:
        self.transcript = transcript
        self.target = rows[:, None]
        self.candidate = np.where(candidates == NEVER, self.target, candidates)
        self.target_author = transcript.authors[self.target]
        self.candidate_author = transcript.authors[self.candidate]
        # A distant opener counts as lying at the end of the reach.
        self.since = np.maximum(self.candidate, self.target - LOOK_BACK)
        # Texts are compared from the targets and their authors' neighbouring messages...
        neighbours = [rows, transcript.own_previous[rows], transcript.own_next[rows]]
        self._left, self._left_places = _places(np.concatenate(neighbours), len(transcript))
        # ...to the candidates and their authors' messages before.
        right = np.concatenate([self.candidate, transcript.own_previous[self.candidate]])
        self._right, self._right_places = _places(right, len(transcript))

    def similarities(self, vectors: Mapping[str, Sparse | Floats]) -> dict[str, Floats]:
        """The dot products that `cells` points to. The last row and column are 0."""
        return {name: self._products(own) for name, own in vectors.items()}

    def _products(self, vectors: Sparse | Floats) -> Floats:
        matrix = np.zeros((len(self._left) + 1, len(self._right) + 1), np.float32)
        if isinstance(vectors, Sparse):
            matrix[:-1, :-1] = vectors.products(self._left, self._right)
        else:
            matrix[:-1, :-1] = vectors[self._left] @ vectors[self._right].T
        matrix[np.arange(len(self._left)), self._right_places[self._left]] = 0
        return matrix

    def cells(self, left: Indices, right: Indices) -> Indices:
        """For `take`. A message against itself, or against NEVER, has a similarity of 0."""
        return self._left_places[left] * (len(self._right) + 1) + self._right_places[right]


def _places(rows: Indices, size: int) -> tuple[Indices, Indices]:
    """The distinct rows, and each row's place among them. Others, and NEVER, come after those."""
    present = np.zeros(size + 1, bool)
    present[rows] = True
    distinct = np.flatnonzero(present[:-1])
    places = np.full(size + 1, len(distinct))
    places[distinct] = np.arange(len(distinct))
    return distinct, places


def pair_features(pairs: Pairs, pace: Pace) -> Iterator[Feature]:
    """Each with its name, of shape (rows, count) or (rows, 1), and mostly between 0 and 1."""
    yield from _distance(pairs)
    yield from _turns(pairs)
    yield from _naming(pairs)
    yield from _history_of_naming(pairs)
    yield from _standing(pairs)
    yield from pace.pair_features(pairs.target, pairs.candidate)
    yield "quotes_candidate", _quoted_share(pairs)


def _distance(pairs: Pairs) -> Iterator[Feature]:
    distance = (pairs.target - pairs.since).astype(np.float32)
    yield "is_itself", distance == 0
    yield "is_previous", distance == 1
    yield "distance", np.log1p(distance) / 4
    yield "inverse_distance", (distance > 0) / np.maximum(distance, 1)
    minutes = pairs.transcript.log_minutes(pairs.candidate, pairs.target)
    yield "minutes", minutes
    yield "within_moments", np.exp(-6 * minutes)


def _turns(pairs: Pairs) -> Iterator[Feature]:
    transcript, target = pairs.transcript, pairs.target
    yield "same_author", pairs.target_author == pairs.candidate_author
    prefix = transcript.name_prefixes
    yield "similar_author_names", prefix[pairs.target_author] == prefix[pairs.candidate_author]

    start = pairs.since + 1
    for side, author in (("target", pairs.target_author), ("candidate", pairs.candidate_author)):
        between = transcript.spoke.count(author, start, target)
        yield f"{side}_author_silent_between", between == 0
        yield f"{side}_author_once_between", between == 1
        yield f"{side}_author_between", np.log1p(between.astype(np.float32)) / 2
        named = transcript.was_named.count(author, start, target)
        yield f"{side}_author_named_between", np.log1p(named.astype(np.float32)) / 2
    soon = transcript.soon(transcript.spoke, pairs.candidate_author, target)
    yield "candidate_author_speaks_soon", soon

    # How often the two take turns: the only sign of a dialogue where nobody uses names.
    stop = transcript.stop(target, LOOK_AHEAD - 1)
    for name, keys in (
        ("target_author_follows", (pairs.target_author, pairs.candidate_author)),
        ("candidate_author_follows", (pairs.candidate_author, pairs.target_author)),
    ):
        turns = transcript.followed.count(transcript.pair_key(*keys), target - 60, stop)
        yield name, np.log1p(turns.astype(np.float32)) / 2


def _naming(pairs: Pairs) -> Iterator[Feature]:
    transcript = pairs.transcript
    forward = transcript.naming(pairs.target, pairs.candidate_author)
    backward = transcript.naming(pairs.candidate, pairs.target_author)
    for side, naming in (("target", forward), ("candidate", backward)):
        yield f"{side}_addresses_other", naming >= Naming.ROUGH_ADDRESS.value
        yield f"{side}_names_other", naming >= Naming.IN_TEXT.value
        roughly = (naming == Naming.ROUGHLY.value) | (naming == Naming.ROUGH_ADDRESS.value)
        yield f"{side}_roughly_names_other", roughly
    addressee = transcript.addressees[pairs.target]
    candidate_addressee = transcript.addressees[pairs.candidate]
    yield "same_addressee", (addressee == candidate_addressee) & (addressee != NEVER)
    yield "target_addresses_third", (addressee != NEVER) & (forward == 0)
    yield "candidate_addresses_third", (candidate_addressee != NEVER) & (backward == 0)


def _history_of_naming(pairs: Pairs) -> Iterator[Feature]:
    """Whether either author named the other before, between or after the two messages."""
    transcript, target, candidate = pairs.transcript, pairs.target, pairs.candidate
    for side, speaker, other in (
        ("target", pairs.target_author, pairs.candidate_author),
        ("candidate", pairs.candidate_author, pairs.target_author),
    ):
        key = transcript.pair_key(speaker, other)
        before = transcript.named_by.before(key, target)
        recent = (before != NEVER) & (target - before <= LOOK_BACK)
        yield f"{side}_author_named_other_lately", nearness(before, target, LOOK_BACK)
        yield f"{side}_author_named_other_between", before > candidate
        latest = transcript.named.before(speaker, target)
        yield f"{side}_author_named_other_last", recent & (before == latest)
        yield f"{side}_author_names_other_soon", transcript.soon(transcript.named_by, key, target)
    latest = transcript.was_named.before(pairs.target_author, target)
    yield "candidate_last_to_name_target", latest == candidate


def _standing(pairs: Pairs) -> Iterator[Feature]:
    """Where the candidate stands among the turns, each of which may take several messages."""
    authors = pairs.transcript.authors
    turns = np.cumsum(authors != authors[pairs.transcript.rows - 1])
    between = (turns[pairs.target] - turns[pairs.since]).astype(np.float32)
    yield "in_same_turn", between == 0
    yield "in_turn_before", between == 1
    yield "turns_between", np.log1p(between) / 4
    # Lines without authors would look like a post's comments, each by someone new.
    has_author, distance = pairs.transcript.has_author, pairs.target - pairs.since
    opener = pairs.transcript.first[pairs.target]
    yield "candidate_is_opener", (pairs.candidate == opener) & has_author[opener]
    anonymous = ~has_author[pairs.target]
    yield "anonymous", anonymous
    yield "anonymous_is_previous", anonymous & (distance == 1)
    yield "anonymous_distance", anonymous * np.log1p(distance.astype(np.float32)) / 2


def _quoted_share(pairs: Pairs) -> Floats:
    """How much of what the target quotes stands in the candidate, in pieces."""
    transcript = pairs.transcript
    shares = np.zeros(pairs.candidate.shape, np.float32)
    for row, target in enumerate(pairs.target[:, 0].tolist()):
        if quoted := transcript.wordings[target].quotation[:_QUOTED_CHARACTERS]:
            starts = range(0, max(len(quoted) - _PIECE, 0) + 1, _PIECE)
            pieces = [quoted[start : start + _PIECE] for start in starts]
            for column, candidate in enumerate(pairs.candidate[row].tolist()):
                text = transcript.messages[candidate].text[: 5 * MAX_CHARACTERS]
                also = transcript.wordings[candidate].quotation
                shares[row, column] = sum(p in text and p not in also for p in pieces) / len(pieces)
    return shares


def similarity_features(pairs: Pairs, similarities: Mapping[str, Floats]) -> Iterator[Feature]:
    """The two texts' likeness, and that of their authors' neighbouring messages to them."""
    target, candidate = pairs.target, pairs.candidate
    previous, following = pairs.transcript.own_previous, pairs.transcript.own_next
    compared = {
        "match": pairs.cells(target, candidate),
        "match_before_candidate": pairs.cells(target, previous[candidate]),
        "match_before_target": pairs.cells(previous[target], candidate),
        "match_after_target": pairs.cells(following[target], candidate),
    }
    # Each of shape (similarities, rows, count).
    matrices = np.array(list(similarities.values())).reshape(len(similarities), -1)
    found = {kind: matrices.take(cells, axis=1) for kind, cells in compared.items()}
    counted = list(similarities).index("rare_words")  # the others are cosines
    for values in found.values():
        values[counted] = np.log1p(values[counted]) / 2
    direct, is_other = found.pop("match"), candidate != target
    others = np.maximum(is_other.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    lead = (direct - direct.sum(axis=2, keepdims=True) / others) * is_other
    spread = np.sqrt((lead * lead).sum(axis=2, keepdims=True) / others)
    best, lead = direct.max(axis=2, keepdims=True), lead / (3 * (spread + 0.03))
    kinds = {"match": direct, "best_match": best, "lead": lead, **found}
    for index, name in enumerate(similarities):
        yield from ((f"{name}_{kind}", values[index]) for kind, values in kinds.items())
