"""From linked messages to the arrays that the question network reads.

It must cost far less than linking with `fast`. So it parses no text but for its subwords, and
leaves names and quotations to the links. A folder lists its features by name, in order.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, count, repeat
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Events, Feature, Floats, Indices
from replygraph.encoders import TokenTable
from replygraph.messages import Message, identify
from replygraph.text.small_talk import gives_no_help
from replygraph.text.subwords import ids_of_ends
from replygraph.times import elapsed_seconds

CANDIDATES = 14  # later messages that may answer one
NEIGHBOURS = ("parent", "previous", "next", "own_previous", "own_next")  # that input's columns
HABIT = 60  # messages; an author's habits, and their own neighbouring messages, lie within these

_DEPTH, _FOLLOWING, _IN_THREAD = 6, 6, 6  # how many candidates of each kind, at most
_CHARACTERS, _SUBWORDS = (110, 50), (20, 10)  # a long text is cut to its first and last ones
_REPEATED = 40  # characters; a message that begins as an earlier one does repeats it
_GUESS_BY_RULE = 0.5  # in the place of its confidence

_URL = re.compile(r"(?:https?://|www\.)[^\s>)]+")
_AT_NAME = re.compile(r"@\S+")
_QUESTION_MARK = re.compile("[?\uff1f\u061f\u00bf]")

_FIELDS = attrgetter("channel", "id", "time", "reply_to", "thread", "confidence", "inferred")

Inputs = dict[str, NDArray[Any]]


class Chat:
    """Written messages of one or more channels, each channel in one run, as arrays by row."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self.messages, self.rows = messages, np.arange(len(messages))
        channels, ids, times, links, threads, stated, inferred = zip(
            *map(_FIELDS, messages), strict=True
        )
        self.channels = _numbered(channels)
        self.first = self.channels.searchsorted(self.channels)
        self.stop = self.channels.searchsorted(self.channels, "right")
        # A message with no author, or with no thread, shares it with no other.
        people = identify(messages)
        self.has_author = np.array([person is not None for person in people], bool)
        self.authors = self._within_channels(people)
        self.threads = self._within_channels(threads)
        self.seconds = np.array(elapsed_seconds(times))

        row_of = dict(zip(zip(channels, ids, strict=True), count()))
        named = zip(channels, [link[0] if link else () for link in links], strict=True)
        parents = np.fromiter(map(row_of.get, named, repeat(NEVER)), np.int64, len(links))
        self.parents: Indices = np.where(parents < self.rows, parents, NEVER)
        self.starts = np.array([link == () for link in links], bool)
        self.is_linked = np.array([link is not None for link in links], bool)
        is_guess = np.array([bool(fields) and "reply_to" in fields for fields in inferred], bool)
        self.is_given = self.is_linked & ~is_guess
        guessed = np.nan_to_num(np.array(stated, np.float32), nan=_GUESS_BY_RULE) * self.is_linked
        self.confidences: Floats = np.where(self.is_given, np.float32(1), guessed)

        self.spoke = Events(self.authors, self.rows)
        self.in_thread = Events(self.threads, self.rows)
        self.own_previous = self._near(self.spoke.before(self.authors, self.rows))
        self.own_next = self._near(self.spoke.after(self.authors, self.rows))
        self.parent_authors = self.of(self.authors, self.parents)
        self.continues = self.parent_authors == self.authors

    def _within_channels(self, keys: Sequence[object]) -> Indices:
        """For each key, where it first stands in its channel. An empty one is like no other."""
        numbers = np.where(list(map(bool, keys)), _numbered(keys), self.rows)
        codes = self.channels * len(keys) + numbers
        _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
        return np.asarray(firsts[places])

    def _near(self, found: Indices) -> Indices:
        return np.where(abs(found - self.rows) <= HABIT, found, NEVER)

    @staticmethod
    def of(values: NDArray[Any], rows: Indices, absent: int = NEVER) -> NDArray[Any]:
        return np.where(rows == NEVER, absent, values[rows])

    def gaps(self, earlier: Indices, later: Indices) -> Floats:
        """On a log scale, where 1 is about an hour; 0 if a time or a row is unknown."""
        seconds = np.fmax(self.seconds[later] - self.seconds[earlier], 0)
        known = (earlier != NEVER) & (later != NEVER)
        return np.asarray(np.log1p(seconds.clip(max=1e6) * known) / 8, np.float32)


def _numbered(keys: Sequence[object]) -> Indices:
    """For each key, where it first stands."""
    firsts: dict[object, int] = {}
    return np.fromiter(map(firsts.setdefault, keys, count()), np.int64, len(keys))


class Featurized(NamedTuple):
    """`names` are those of the columns of the two arrays of features among the `inputs`."""

    inputs: Inputs
    names: dict[str, list[str]]
    subword_ids: list[list[int]]


def featurize(messages: Sequence[Message], table: TokenTable) -> Featurized:
    chat = Chat(messages)
    texts = [_without_addresses(message.text) for message in messages]
    candidates = choose_candidates(chat)
    rows = chat.rows
    neighbours = {
        "parent": chat.parents,
        "previous": np.where(rows > chat.first, rows - 1, NEVER),
        "next": np.where(rows + 1 < chat.stop, rows + 1, NEVER),
        "own_previous": chat.own_previous,
        "own_next": chat.own_next,
    }
    features = {
        "message_features": dict(chain(_form(texts), _place(chat))),
        "pair_features": dict(_pairs(chat, candidates)),
    }
    inputs: Inputs = {
        name: np.stack(list(columns.values()), axis=-1, dtype=np.float32)
        for name, columns in features.items()
    }
    inputs["neighbours"] = np.stack([neighbours[name] for name in NEIGHBOURS], axis=1)
    inputs["candidates"] = candidates
    names = {name: list(columns) for name, columns in features.items()}
    ids = ids_of_ends(
        lambda cut: table.ids([t.lower() for t in cut]), texts, _CHARACTERS, _SUBWORDS
    )
    return Featurized(inputs, names, ids)


def _without_addresses(text: str) -> str:
    if len(text) > 2000:
        text = f"{text[:1000]} {text[-1000:]}"
    if "://" in text or "www." in text:
        text = _URL.sub("http", text)
    return _AT_NAME.sub("@", text) if "@" in text else text


def text_inputs(ids: Sequence[Sequence[int]], table: TokenTable) -> Inputs:
    """`vectors` has each subword in use once, after the padding; `subwords` are places in it."""
    lengths = np.array(list(map(len, ids)))
    used, places = np.unique(np.fromiter(chain.from_iterable(ids), np.int64), return_inverse=True)
    subwords = np.zeros((len(ids), lengths.max()), np.int64)
    subwords[np.arange(subwords.shape[1]) < lengths[:, None]] = places + 1
    vectors = np.zeros((len(used) + 1, table.width + 1), np.float32)
    vectors[1:, :-1], vectors[1:, -1] = table.vectors(used), table.weights[used]
    return {"subwords": subwords, "vectors": vectors}


def choose_candidates(chat: Chat) -> Indices:
    """Shape (rows, CANDIDATES): each row's replies and theirs, and what follows it, in order."""
    rows, size = chat.rows, len(chat.rows)
    found = []  # an earlier row for each row, or NEVER, and the priority of that pair
    ancestors = chat.parents
    for depth in range(_DEPTH):
        found.append((ancestors, 2 * depth))
        ancestors = chat.of(chat.parents, ancestors)
    for nth in range(1, _FOLLOWING + 1):
        found.append((np.where(rows - nth >= chat.first, rows - nth, NEVER), 1 + 2 * nth))
    for nth in range(1, _IN_THREAD + 1):
        found.append((chat.in_thread.before(chat.threads, rows, nth), 1 + nth))
    # In a platform's thread, all that is said is said to its first message.
    openers = chat.in_thread.after(chat.threads, chat.first - 1)
    found.append((np.where(openers < rows, openers, NEVER), 2 * _DEPTH))

    earlier = np.concatenate([each for each, _ in found])
    priorities = np.repeat([priority for _, priority in found], size)
    order = np.argsort(priorities, kind="stable")
    codes = (earlier * size + np.tile(rows, len(found)))[order]
    codes, ranks = np.unique(codes[codes >= 0], return_index=True)
    earlier, later = np.divmod(codes, size)
    is_kept = np.zeros(len(codes), bool)
    is_kept[np.lexsort((ranks, earlier))] = _places_among(earlier) < CANDIDATES
    earlier, later = earlier[is_kept], later[is_kept]
    candidates = np.full((size, CANDIDATES), NEVER)
    candidates[earlier, _places_among(earlier)] = later
    return candidates


def _places_among(keys: Indices) -> Indices:
    """Of sorted keys: how many equal ones come before each."""
    return np.asarray(np.arange(len(keys)) - keys.searchsorted(keys))


def _form(texts: Sequence[str]) -> Iterator[Feature]:
    stripped = [text.strip() for text in texts]
    marks = np.array(list(map(len, map(_QUESTION_MARK.findall, stripped))))
    ends = [
        n and _QUESTION_MARK.search(t[-4:]) for n, t in zip(marks.tolist(), stripped, strict=True)
    ]
    yield "has_question_mark", marks > 0
    yield "has_question_marks", marks > 1
    yield "ends_in_question_mark", np.array(ends, bool)
    yield "is_empty", np.array([not text for text in stripped])
    yield "has_url", np.array(["http" in text for text in stripped])
    yield "has_code", np.array(["`" in text for text in stripped])
    yield "has_at_sign", np.array(["@" in text for text in stripped])
    yield "has_lines", np.array(["\n" in text for text in stripped])
    yield "is_command", np.array([text.startswith(("!", "/")) for text in stripped])
    yield "quotes", np.array([text.startswith(">") for text in stripped])
    yield "starts_upper_case", np.array([text[:1].isupper() for text in stripped])
    yield "gives_no_help", np.array(list(map(gives_no_help, stripped)))
    yield "characters", np.log1p(list(map(len, stripped))) / 5


def _place(chat: Chat) -> Iterator[Feature]:
    """A message's link and replies, its place in its thread, and its author's part in the chat."""
    rows, authors, parents, sure = chat.rows, chat.authors, chat.parents, chat.confidences
    has_parent = parents != NEVER
    yield "has_author", chat.has_author
    yield "has_time", ~np.isnan(chat.seconds)
    yield "is_linked", chat.is_linked
    yield "link_is_given", chat.is_given
    yield "confidence", sure
    yield "starts", chat.starts * sure
    yield "continues", chat.continues * sure
    yield "replies_to_other", (has_parent & ~chat.continues) * sure
    yield "replies_to_reply", (chat.of(chat.parent_authors, parents) == authors) * sure
    yield "parent_distance", np.log1p((rows - parents) * has_parent) / 3
    yield "parent_gap", chat.gaps(parents, rows)
    for name, kind in (("own", chat.continues), ("other", has_parent & ~chat.continues)):
        yield f"{name}_replies", np.log1p(np.bincount(parents[kind], sure[kind], len(rows)))

    opener = chat.in_thread.after(chat.threads, chat.first - 1)
    yield "opens_thread", opener == rows
    yield "by_opener", authors[opener] == authors
    yield "thread_before", np.log1p(chat.in_thread.count(chat.threads, rows - HABIT, rows)) / 3
    yield "thread_after", np.log1p(chat.in_thread.count(chat.threads, rows + 1, rows + HABIT)) / 3

    said = _numbered(
        [(who, m.text[:_REPEATED]) for who, m in zip(authors.tolist(), chat.messages, strict=True)]
    )
    yield "repeats_own", Events(said, rows).count(said, rows - HABIT, rows) > 0
    yield "author_is_new", chat.own_previous == NEVER
    yield "author_leaves", chat.own_next == NEVER
    yield "author_gap_before", chat.gaps(chat.own_previous, rows)
    yield "author_gap_after", chat.gaps(rows, chat.own_next)
    traits = np.array([np.ones(len(rows)), chat.starts, has_parent & ~chat.continues])
    written, starts, replies = chat.spoke.sums(traits, authors, rows - HABIT, rows + HABIT)
    yield "author_messages", np.log1p(written) / 3
    yield "author_starts", starts / (written + 1)
    yield "author_replies", replies / (written + 1)
    yield "gap_before", chat.gaps(np.maximum(rows - 1, chat.first), rows)
    yield "gap_after", chat.gaps(rows, np.minimum(rows + 1, chat.stop - 1))
    yield "pace", chat.gaps(np.maximum(rows - 10, chat.first), rows)
    yield "messages_after", np.log1p(np.minimum(chat.stop - rows - 1, 10)) / 2


def _pairs(chat: Chat, candidates: Indices) -> Iterator[Feature]:
    """Each of shape (rows, CANDIDATES). The asker is the author of the row."""
    rows, authors = chat.rows[:, None], chat.authors
    later = np.where(candidates == NEVER, rows, candidates)
    askers, writers, parents = authors[rows], authors[later], chat.parents[later]
    yield "distance", np.log1p(np.minimum(later - rows, 200)) / 3
    yield "is_next", later == rows + 1
    yield "gap", chat.gaps(rows, later)
    yield "by_asker", writers == askers
    yield "by_addressee", writers == chat.parent_authors[rows]
    yield "same_thread", chat.threads[later] == chat.threads[rows]
    yield "is_reply", parents == rows
    yield "is_sure_reply", (parents == rows) * chat.confidences[later]
    yield "is_given_reply", (parents == rows) & chat.is_given[later]
    yield "is_sibling", (parents == chat.parents[rows]) & (parents != NEVER)
    yield "replies_to_asker", chat.parent_authors[later] == askers
    yield "replies_to_earlier", (parents < rows) & (parents != NEVER)
    yield "asker_wrote_between", np.log1p(chat.spoke.count(askers, rows + 1, later)) / 2
    yield "writer_wrote_between", np.log1p(chat.spoke.count(writers, rows + 1, later)) / 2
    is_other = (writers != askers) & (candidates != NEVER)
    yield "others_before", np.log1p(is_other.cumsum(axis=1) - is_other) / 2
    answered = Events(chat.parents, chat.rows)
    yield "asker_replies_to_it", chat.of(authors, answered.after(later, later)) == askers

    # The path up from a candidate: how sure it is to reach the row, and in how many turns.
    at, sure, turns = later, np.ones(later.shape, np.float32), np.zeros(later.shape, np.float32)
    for _ in range(_DEPTH):
        goes_on = at > rows
        sure = np.where(goes_on, sure * chat.confidences[at], sure)
        turns += goes_on & ~chat.continues[at]
        at = np.where(goes_on, chat.parents[at], at)
    descends = at == rows
    yield "descends", descends
    yield "surely_descends", descends * sure
    yield "descends_in_one_turn", (descends & (turns == 1)) * sure
    yield "turns", descends * turns / 3
