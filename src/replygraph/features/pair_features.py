"""What can be said of a message (the target) and one of its candidate parents."""

from collections.abc import Iterator, Mapping

import numpy as np
from scipy.sparse import csr_array

from replygraph.features.events import NEVER, Feature, Floats, Indices, nearness
from replygraph.features.mentions import MAX_CHARACTERS
from replygraph.features.pace import Pace
from replygraph.features.roster import Naming
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript

_NAME_PREFIX = 5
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
        # Every message that a feature of these pairs may look at.
        stop = min(int(rows[-1]) + LOOK_AHEAD + 1, len(transcript))
        reach = np.arange(max(int(rows[0]) - LOOK_BACK, 0), stop)
        self.span = np.append(0, reach) if self.candidate.min() < reach[0] else reach
        self.places = np.full(len(transcript) + 1, NEVER)
        self.places[self.span] = np.arange(len(self.span))

    def similarities(self, vectors: csr_array | Floats) -> Floats:
        """Shape (span, span): the dot product of each two messages' vectors."""
        part = vectors[self.span]
        product = part @ part.T
        return np.asarray(product if isinstance(product, np.ndarray) else product.toarray())

    def pick(self, matrix: Floats, left: Indices, right: Indices) -> Floats:
        """Entries of a (span, span) matrix; 0 for a message outside the span, or NEVER."""
        left, right = self.places[left], self.places[right]
        flat = np.maximum(left, 0) * len(matrix) + np.maximum(right, 0)
        return np.asarray(matrix.ravel()[flat] * ((left >= 0) & (right >= 0)), np.float32)


def pair_features(
    pairs: Pairs, vectors: Mapping[str, csr_array | Floats], pace: Pace
) -> Iterator[Feature]:
    """Each feature with its name, of shape (rows, count) and mostly between 0 and 1."""
    yield from _distance(pairs)
    yield from _turns(pairs)
    yield from _naming(pairs)
    yield from _history_of_naming(pairs)
    yield from _standing(pairs)
    yield from pace.pair_features(pairs.target, pairs.candidate)
    yield "quotes_candidate", _quoted_share(pairs)
    for name, matrix in vectors.items():
        yield from _similarity(pairs, name, pairs.similarities(matrix))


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
    prefixes = [name[:_NAME_PREFIX] or f" {n}" for n, name in enumerate(transcript.author_names)]
    prefix = np.unique(prefixes, return_inverse=True)[1]
    yield "similar_author_names", prefix[pairs.target_author] == prefix[pairs.candidate_author]

    for side, author in (("target", pairs.target_author), ("candidate", pairs.candidate_author)):
        between = transcript.spoke.count(author, pairs.since + 1, target)
        yield f"{side}_author_silent_between", between == 0
        yield f"{side}_author_once_between", between == 1
        yield f"{side}_author_between", np.log1p(between.astype(np.float32)) / 2
        named = transcript.was_named.count(author, pairs.since + 1, target)
        yield f"{side}_author_named_between", np.log1p(named.astype(np.float32)) / 2
    following = transcript.spoke.after(pairs.candidate_author, target)
    yield "candidate_author_speaks_soon", nearness(following, target, LOOK_AHEAD)

    # How often the two take turns: the only sign of a dialogue where nobody uses names.
    for name, keys in (
        ("target_author_follows", (pairs.target_author, pairs.candidate_author)),
        ("candidate_author_follows", (pairs.candidate_author, pairs.target_author)),
    ):
        turns = transcript.followed.count(
            transcript.pair_key(*keys), target - 60, target + LOOK_AHEAD
        )
        yield name, np.log1p(turns.astype(np.float32)) / 2


def _naming(pairs: Pairs) -> Iterator[Feature]:
    transcript, places = pairs.transcript, pairs.places
    table = transcript.naming[pairs.span].toarray()
    forward = table[places[pairs.target], pairs.candidate_author]
    backward = table[places[pairs.candidate], pairs.target_author]
    for side, naming in (("target", forward), ("candidate", backward)):
        yield f"{side}_addresses_other", naming >= Naming.ROUGH_ADDRESS
        yield f"{side}_names_other", naming >= Naming.IN_TEXT
        yield f"{side}_roughly_names_other", np.isin(naming, (Naming.ROUGHLY, Naming.ROUGH_ADDRESS))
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
        after = transcript.named_by.after(key, target)
        yield f"{side}_author_names_other_soon", nearness(after, target, LOOK_AHEAD)
    latest = transcript.was_named.before(pairs.target_author, target)
    yield "candidate_last_to_name_target", latest == candidate


def _standing(pairs: Pairs) -> Iterator[Feature]:
    """Where the candidate stands among the turns, each of which may take several messages."""
    authors = pairs.transcript.authors
    turns = np.cumsum(authors != np.roll(authors, 1))
    between = (turns[pairs.target] - turns[pairs.since]).astype(np.float32)
    yield "in_same_turn", between == 0
    yield "in_turn_before", between == 1
    yield "turns_between", np.log1p(between) / 4
    # Lines without authors would look like a post's comments, each by someone new.
    has_author, distance = pairs.transcript.has_author, pairs.target - pairs.since
    yield "candidate_is_opener", (pairs.candidate == 0) & has_author[0]
    anonymous = ~has_author[pairs.target]
    yield "anonymous", np.broadcast_to(anonymous, distance.shape)
    yield "anonymous_is_previous", anonymous & (distance == 1)
    yield "anonymous_distance", anonymous * np.log1p(distance.astype(np.float32)) / 2


def _quoted_share(pairs: Pairs) -> Floats:
    """How much of what the target quotes stands in the candidate, in pieces."""
    transcript = pairs.transcript
    shares = np.zeros(pairs.candidate.shape, np.float32)
    for row, target in enumerate(pairs.target[:, 0].tolist()):
        if quoted := transcript.quotations[target][:_QUOTED_CHARACTERS]:
            starts = range(0, max(len(quoted) - _PIECE, 0) + 1, _PIECE)
            pieces = [quoted[start : start + _PIECE] for start in starts]
            for column, candidate in enumerate(pairs.candidate[row].tolist()):
                text = transcript.messages[candidate].text[: 5 * MAX_CHARACTERS]
                also = transcript.quotations[candidate]
                shares[row, column] = sum(p in text and p not in also for p in pieces) / len(pieces)
    return shares


def _similarity(pairs: Pairs, name: str, matrix: Floats) -> Iterator[Feature]:
    """The two texts' likeness, and that of their authors' neighbouring messages to them."""
    transcript, target, candidate = pairs.transcript, pairs.target, pairs.candidate
    if name == "rare_words":  # counts, where the others are cosines
        matrix = np.asarray(np.log1p(matrix) / 2, np.float32)
    np.fill_diagonal(matrix, 0)
    direct = pairs.pick(matrix, target, candidate)
    previous, following = transcript.own_previous, transcript.own_next
    yield f"{name}_match", direct
    yield f"{name}_best_match", np.broadcast_to(direct.max(axis=1, keepdims=True), direct.shape)
    others = np.maximum((candidate != target).sum(axis=1, keepdims=True), 1)
    usual = direct.sum(axis=1, keepdims=True) / others.astype(np.float32)
    spread = np.sqrt(((direct - usual) ** 2 * (candidate != target)).sum(1, keepdims=True) / others)
    yield f"{name}_lead", (candidate != target) * (direct - usual) / (spread + 0.03) / 3
    yield f"{name}_match_before_candidate", pairs.pick(matrix, target, previous[candidate])
    yield f"{name}_match_before_target", pairs.pick(matrix, previous[target], candidate)
    yield f"{name}_match_after_target", pairs.pick(matrix, following[target], candidate)
