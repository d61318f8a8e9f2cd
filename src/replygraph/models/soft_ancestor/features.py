"""The soft-ancestor network's named features: of each message, and of each candidate link.

To add a feature, write `yield "its_name", values` in the function of its group, or write a new
group and call it from `message_features` or `pair_features`. Nothing else lists the names: a new
model trains on all of them, in the order in which they are yielded, and its folder stores them.

- A folder asks for its features by name, so a feature whose values change needs a new name.
- Values should lie mostly between 0 and 1.
- Look at other messages only through `Transcript` (`back`, `stop`, `soon`, `of_next` and the like),
  which keeps a feature inside its channel, and out of the future in a live one.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Feature, Floats, Indices, nearness
from replygraph.models.base import LOOK_AHEAD, LOOK_BACK
from replygraph.models.transcript import Transcript
from replygraph.text.mentions import MAX_CHARACTERS, Naming
from replygraph.text.overlap import Sparse

_PACE_GAPS = 60  # the pace at a message is that of this many gaps before it, and of those ahead
_BREAK = np.log1p(np.float32(3 * 3600))  # a longer gap is a break in the conversation
_CHANNEL_MESSAGES = 80  # likewise for the channel features
_QUOTED_CHARACTERS, _QUOTED_PIECE = 120, 15  # a quotation's start is looked for, piece by piece


class Pace:
    """The gaps between messages, and those around each one.

    A gap is log(1 + seconds), or 0 where a time is unknown. `before` is the gap before each
    message, `around` has the shape (messages, gaps), and `usual` is its mean.
    """

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        rows, seconds = transcript.rows, transcript.seconds
        is_known = ~np.isnan(seconds + seconds[rows - 1]) & (rows > transcript.first)
        counted = self.sliding(is_known)
        if len(transcript.channels) > 1:
            first = transcript.first
            counted = counted * (self.sliding(first, np.int64) == first[:, None])
        self._weights = counted / np.maximum(counted.sum(axis=1, keepdims=True), 1)
        self.before = self.gaps(transcript.back(rows, 1), rows)
        self.around = self.sliding(self.before)
        self.usual = self.mean(self.around)

    def sliding(self, values: NDArray[Any], dtype: type = np.float32) -> NDArray[Any]:
        """Shaped as `around`, as a view. NumPy's own function takes longer to check its input."""
        ahead = 0 if self._transcript.live else LOOK_AHEAD
        padded: NDArray[Any] = np.zeros(_PACE_GAPS + len(values) + ahead, dtype)
        padded[_PACE_GAPS : _PACE_GAPS + len(values)] = values
        shape = len(values), _PACE_GAPS + 1 + ahead
        return np.ndarray(shape, dtype, padded, strides=padded.strides * 2)

    def gaps(self, earlier: Indices, later: Indices) -> Floats:
        return np.asarray(np.log1p(np.minimum(self._transcript.elapsed(earlier, later), 1e8)))

    def mean(self, values: NDArray[Any]) -> Floats:
        """For each message, over the known gaps of its channel. `values` are shaped as `around`."""
        return np.asarray(np.vecdot(values, self._weights))


class Pairs:
    """Consecutive targets, of shape (rows, 1), against their candidates, of shape (rows, count).

    A target stands in for each candidate that it lacks.
    """

    def __init__(self, transcript: Transcript, rows: Indices, candidates: Indices) -> None:
        self.transcript = transcript
        self.target = rows[:, None]
        self.candidate = np.where(candidates == NEVER, self.target, candidates)
        self.target_author = transcript.authors[self.target]
        self.candidate_author = transcript.authors[self.candidate]
        # Shape (2, rows, count): the two authors' key, with the target's first, and then last.
        self.keys = np.array(
            [
                transcript.pair_key(self.target_author, self.candidate_author),
                transcript.pair_key(self.candidate_author, self.target_author),
            ]
        )
        # A distant opener counts as lying at the end of the reach.
        self.since = np.maximum(self.candidate, self.target - LOOK_BACK)
        # Texts are compared from the targets and their authors' neighbouring messages...
        neighbours = [rows, transcript.own_previous[rows], transcript.own_next[rows]]
        self._left, self._left_places = _places(np.concatenate(neighbours), len(transcript))
        # ...to the candidates and their authors' messages before.
        right = np.concatenate([self.candidate, transcript.own_previous[self.candidate]])
        self._right, self._right_places = _places(right, len(transcript))

    def similarities(self, vectors: Mapping[str, Sparse | Floats]) -> dict[str, Floats]:
        """For each kind of vector, a matrix of dot products, to be read through `cells`."""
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
        """Where these messages' similarities are, for `take`. With itself or NEVER, it is 0."""
        return self._left_places[left] * (len(self._right) + 1) + self._right_places[right]


def _places(rows: Indices, size: int) -> tuple[Indices, Indices]:
    """The distinct rows, and each row's place among them. Others, and NEVER, come after those."""
    present = np.zeros(size + 1, bool)
    present[rows] = True
    distinct = np.flatnonzero(present[:-1])
    places = np.full(size + 1, len(distinct))
    places[distinct] = np.arange(len(distinct))
    return distinct, places


def message_features(transcript: Transcript, pace: Pace) -> Iterator[Feature]:
    """Each feature of a message, of shape (messages,)."""
    words = np.minimum(np.log1p(list(map(len, transcript.words))), 5) / 4
    yield from _form(transcript, words)
    yield from _message_naming(transcript)
    yield from _author(transcript)
    yield from _author_habits(transcript, words)
    yield from _place_in_channel(transcript)
    yield from _channel(transcript)
    yield from _message_pace(transcript, pace)


def pair_features(pairs: Pairs, pace: Pace) -> Iterator[Feature]:
    """Each feature of a pair but its similarities, of shape (rows, count) or (rows, 1)."""
    yield from _distance(pairs)
    yield from _turns(pairs)
    yield from _pair_naming(pairs)
    yield from _history_of_naming(pairs)
    yield from _place_among_turns(pairs)
    yield from _pair_pace(pairs, pace)
    yield from _quotation(pairs)


def similarity_features(pairs: Pairs, similarities: Mapping[str, Floats]) -> Iterator[Feature]:
    """The other features of a pair: six for each kind of vector, such as `trigrams_best_match`.

    `similarities` come from `Pairs.similarities`, so a new kind of vector needs no code here.
    """
    target, candidate = pairs.target, pairs.candidate
    previous, following = pairs.transcript.own_previous, pairs.transcript.own_next
    compared = {
        "match": pairs.cells(target, candidate),
        # Here the message of the same author before or after stands in for one of the two.
        "match_before_candidate": pairs.cells(target, previous[candidate]),
        "match_before_target": pairs.cells(previous[target], candidate),
        "match_after_target": pairs.cells(following[target], candidate),
    }
    # All kinds of vector at once: each array has the shape (kinds, rows, count).
    matrices = np.array(list(similarities.values())).reshape(len(similarities), -1)
    matches = {suffix: matrices.take(cells, axis=1) for suffix, cells in compared.items()}
    if "rare_words" in similarities:  # a count, where the others are cosines
        counted = list(similarities).index("rare_words")
        for values in matches.values():
            values[counted] = np.log1p(values[counted]) / 2

    # The lead is how far a candidate's match is above the mean of the target's candidates.
    match, is_other = matches.pop("match"), candidate != target
    others = np.maximum(is_other.sum(axis=1, keepdims=True, dtype=np.float32), 1)
    lead = (match - match.sum(axis=2, keepdims=True) / others) * is_other
    spread = np.sqrt((lead * lead).sum(axis=2, keepdims=True) / others)
    by_suffix = {
        "match": match,
        "best_match": match.max(axis=2, keepdims=True),
        "lead": lead / (3 * (spread + 0.03)),
        **matches,
    }
    for index, kind in enumerate(similarities):
        for suffix, values in by_suffix.items():
            yield f"{kind}_{suffix}", values[index]


# The groups of message features


def _form(transcript: Transcript, words: NDArray[Any]) -> Iterator[Feature]:
    """What the text looks like. The flags are named in `transcript.FORMS`."""
    yield from transcript.forms.items()
    characters = [len(text.plain) for text in transcript.texts]
    yield "characters", np.minimum(np.log1p(characters), 7) / 5
    yield "words", words


def _message_naming(transcript: Transcript) -> Iterator[Feature]:
    """Whether and how it names others."""
    rows, _, strengths = transcript.namings
    strongest = np.zeros(len(transcript), np.int8)
    np.maximum.at(strongest, rows, strengths)
    for naming in Naming:
        yield f"names_{naming.name.lower()}", strongest == naming.value
    yield "names_several", np.bincount(rows, minlength=len(transcript)) > 1
    seen = transcript.spoke.before(transcript.addressees, transcript.rows)
    yield "addressee_spoke_lately", nearness(seen, transcript.rows, LOOK_BACK)


def _author(transcript: Transcript) -> Iterator[Feature]:
    """When its author wrote, and was named, before and after it."""
    rows, authors = transcript.rows, transcript.authors
    previous = transcript.own_previous
    yield "has_author", transcript.has_author
    yield "author_is_new", previous == NEVER
    yield "author_spoke_lately", nearness(previous, rows, LOOK_BACK)
    yield "author_silence", transcript.log_minutes(previous, rows) * (previous != NEVER)
    yield "author_speaks_soon", transcript.soon(transcript.spoke, authors, rows)
    for name, events in (("messages", transcript.spoke), ("named", transcript.was_named)):
        yield f"author_{name}_before", np.log1p(events.count(authors, rows - LOOK_BACK, rows)) / 3
        yield f"author_{name}_after", np.log1p(transcript.count_ahead(events)) / 2

    named = transcript.author_named
    yield "author_named_lately", nearness(named, rows, LOOK_BACK)
    yield "author_named_since_speaking", (named > previous) & (rows - named <= LOOK_BACK)
    yield "author_named_soon", transcript.soon(transcript.was_named, authors, rows)
    event = transcript.system_events.before(authors, rows + 1)
    yield "author_just_arrived", nearness(event, rows, LOOK_BACK) * (event > previous)


def _author_habits(transcript: Transcript, words: NDArray[Any]) -> Iterator[Feature]:
    """The share of the author's recent messages that have a trait: a helper's, or a bot's."""
    rows, forms = transcript.rows, transcript.forms
    traits = {
        "author_asks": forms["has_question_mark"],
        "author_addresses": transcript.addressees != NEVER,
        "author_follows_commands": forms["is_command"][rows - 1] & (rows > transcript.first),
        "author_writes_at_length": words > 0.8,
    }
    marks = np.array([np.ones(len(rows), bool), *traits.values()])
    sums = transcript.spoke.sums(marks, transcript.authors, rows - LOOK_BACK, rows + 1)
    messages, with_trait = sums[0], sums[1:]
    yield from zip(traits, with_trait / (messages + 1), strict=True)


def _place_in_channel(transcript: Transcript) -> Iterator[Feature]:
    """How much comes before and after it, how soon, and from how many people."""
    rows, last = transcript.rows, transcript.last
    yield "has_time", ~np.isnan(transcript.seconds)
    latest = transcript.back(rows[:, None], np.arange(21))
    silence, pace = transcript.log_minutes(latest.T[[1, 20]], rows)
    yield "silence_before", silence
    yield "silence_after", transcript.of_next(silence)
    yield "pace", pace
    yield "history", np.log1p(np.minimum(rows - transcript.first, 50)) / 4
    yield "look_ahead", np.log1p(np.minimum(last - rows, LOOK_AHEAD)) / 3
    recent = transcript.authors[latest[:, :20]]
    recent.sort(axis=1)
    yield "crowd", (recent[:, 1:] != recent[:, :-1]).sum(axis=1) / 12


def _channel(transcript: Transcript) -> Iterator[Feature]:
    """What is usual in the channel around it, and its author's part there."""
    rows, authors = transcript.rows, transcript.authors
    start, stop = transcript.back(rows, _CHANNEL_MESSAGES), transcript.stop(rows)

    previous = transcript.own_previous
    length = np.log1p([text.letters for text in transcript.texts]) / 5
    traits = {
        "channel_addresses": transcript.addressees != NEVER,
        "channel_continues": (previous != NEVER) & (previous == rows - 1),
        "channel_newcomers": transcript.has_author & ((previous == NEVER) | (rows - previous > 30)),
    }
    totals = np.zeros((len(traits) + 1, len(rows) + 1))
    np.array([*traits.values(), length]).cumsum(axis=1, out=totals[:, 1:])
    sizes = stop - start
    *shares, usual_length = (totals.take(stop, axis=1) - totals.take(start, axis=1)) / sizes
    yield from zip(traits, shares, strict=True)
    yield "length", length
    yield "channel_length", usual_length
    yield "length_for_channel", length - usual_length
    yield "author_share", transcript.spoke.count(authors, start, stop) / sizes
    yield "by_opener", transcript.has_author & (authors == authors[transcript.first])


def _message_pace(transcript: Transcript, pace: Pace) -> Iterator[Feature]:
    """The gaps beside it, and the channel's usual ones."""
    rows, previous = transcript.rows, transcript.own_previous
    yield "usual_gap", pace.usual / 8
    yield "gap_spread", np.sqrt(pace.mean((pace.around - pace.usual[:, None]) ** 2)) / 3
    yield "share_of_breaks", pace.mean(pace.sliding(pace.before > _BREAK))
    yield "share_of_equal_times", pace.mean(pace.sliding(pace.before == 0))
    for side, gaps in (("before", pace.before), ("after", transcript.of_next(pace.before))):
        yield f"gap_{side}", gaps / 8
        yield f"gap_{side}_rank", pace.mean(pace.around < gaps[:, None])
    yield "author_gap", pace.gaps(previous, rows) * (previous != NEVER) / 8


# The groups of pair features


def _distance(pairs: Pairs) -> Iterator[Feature]:
    """How far apart the two are, in messages and in time."""
    distance = (pairs.target - pairs.since).astype(np.float32)
    yield "is_itself", distance == 0
    yield "is_previous", distance == 1
    yield "distance", np.log1p(distance) / 4
    yield "inverse_distance", (distance > 0) / np.maximum(distance, 1)
    minutes = pairs.transcript.log_minutes(pairs.candidate, pairs.target)
    yield "minutes", minutes
    yield "within_moments", np.exp(-6 * minutes)


def _turns(pairs: Pairs) -> Iterator[Feature]:
    """What the two authors wrote between the messages, and around them."""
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
    turns = transcript.followed.count(pairs.keys, target - 60, stop)
    names = "target_author_follows", "candidate_author_follows"
    yield from zip(names, np.log1p(turns.astype(np.float32)) / 2, strict=True)


def _pair_naming(pairs: Pairs) -> Iterator[Feature]:
    """Whether either message names the other's author, or someone else."""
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
    before = transcript.named_by.before(pairs.keys, target)
    lately, is_between = nearness(before, target, LOOK_BACK), before > candidate
    soon = transcript.soon(transcript.named_by, pairs.keys, target)
    speakers = {"target": pairs.target_author, "candidate": pairs.candidate_author}
    for at, (side, speaker) in enumerate(speakers.items()):
        yield f"{side}_author_named_other_lately", lately[at]
        yield f"{side}_author_named_other_between", is_between[at]
        is_last = before[at] == transcript.named.before(speaker, target)
        yield f"{side}_author_named_other_last", (lately[at] > 0) & is_last
        yield f"{side}_author_names_other_soon", soon[at]
    yield "candidate_last_to_name_target", transcript.author_named[target] == candidate


def _place_among_turns(pairs: Pairs) -> Iterator[Feature]:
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


def _pair_pace(pairs: Pairs, pace: Pace) -> Iterator[Feature]:
    """The gap between the two, and the silences in it, against the channel's usual gap."""
    target, candidate = pairs.target, pairs.candidate
    gap, usual = pace.gaps(candidate, target), pace.usual[target]
    yield "gap", gap / 8
    yield "gap_for_channel", (gap > 0) * (gap - usual) / 6
    yield "within_seconds", np.exp(-gap / 2)
    yield "within_days", 1 / (1 + np.exp(gap - np.log(2 * 86400), dtype=np.float32))

    silences = pace.before[np.maximum(target - np.arange(LOOK_BACK), 0)]
    distance = np.minimum(target - candidate, LOOK_BACK)
    running = np.maximum.accumulate(silences, axis=1)
    longest = running[np.arange(len(target))[:, None], distance - 1] * (distance > 0)
    yield "longest_silence", longest / 8
    yield "longest_silence_for_channel", np.maximum(longest - usual, 0) / 6
    breaks = np.cumsum(pace.before > _BREAK, dtype=np.float32)
    yield "breaks_between", np.log1p(breaks[target] - breaks[target - distance]) / 2


def _quotation(pairs: Pairs) -> Iterator[Feature]:
    """How much of what the target quotes stands in the candidate, outside its own quotations."""
    transcript = pairs.transcript
    shares = np.zeros(pairs.candidate.shape, np.float32)
    for row, target in enumerate(pairs.target[:, 0].tolist()):
        if quoted := transcript.texts[target].quotation[:_QUOTED_CHARACTERS]:
            starts = range(0, max(len(quoted) - _QUOTED_PIECE, 0) + 1, _QUOTED_PIECE)
            pieces = [quoted[start : start + _QUOTED_PIECE] for start in starts]
            for column, candidate in enumerate(pairs.candidate[row].tolist()):
                text = transcript.messages[candidate].text[: 5 * MAX_CHARACTERS]
                quotation = transcript.texts[candidate].quotation
                found = sum(piece in text and piece not in quotation for piece in pieces)
                shares[row, column] = found / len(pieces)
    yield "quotes_candidate", shares
