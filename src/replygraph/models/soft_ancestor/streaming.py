"""Scoring each message of a channel as it arrives."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import compress, count, filterfalse, repeat
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.messages import Message
from replygraph.models.base import LIVE_LINES, Block, Links, Model, Scores, StreamingScorer
from replygraph.models.soft_ancestor.calibration import Calibration, Evidence, click_odds
from replygraph.models.soft_ancestor.featurizer import (
    Embeddings,
    Featurized,
    Featurizer,
    Network,
    allowed_candidates,
)
from replygraph.models.soft_ancestor.matcher import Matcher
from replygraph.models.transcript import ParsedChannel, ParsedText, Transcript, bags_of, parse_text
from replygraph.text.mentions import Mentions, Naming, Roster, names_in, new_roster
from replygraph.text.overlap import Bags
from replygraph.times import Moment, moment_of

# The roster is made anew from the latest lines at each multiple of this position. So the names in a
# line depend on those lines alone, and come out the same after a restart.
RENEWAL = 128

_LANGUAGE_LINES = 64  # this many latest messages tell whether the channel is in English
_MOST_SUBWORDS = 24  # so that the encoder is done by the time that the features are


class _Line(NamedTuple):
    """A parsed line. People are known by their identities. A system line has no `text`."""

    message: Message
    author: str | int
    name: str
    named: dict[str | int, Naming]
    text: ParsedText | None
    moment: Moment | None


class SoftAncestorStreamingScorer(StreamingScorer):
    """Keeps each line parsed and embedded, so that only the latest line is new work.

    Embeddings are kept as the bytes of float32 arrays, which are quicker to join than arrays.
    """

    def __init__(
        self,
        model: Model,
        featurizer: Featurizer,
        network: Network,
        calibration: Calibration,
        matcher: Matcher | None,
    ) -> None:
        super().__init__(model)
        self.context = featurizer.spec.live_context
        self._featurizer, self._network = featurizer, network
        self._calibration, self._matcher = calibration, matcher
        self._parser = LiveParser(LIVE_LINES, any_script=featurizer.spec.any_script)
        # All five by position.
        self._lines: dict[int, _Line] = {}
        self._codes: dict[int, list[bytes]] = {}  # its words' ids, and the codes of its `Bags`
        self._token_embeddings: dict[int, bytes] = {}
        self._sentence_embeddings: dict[int, bytes] = {}
        self._readings: dict[int, bytes] = {}
        self._opener: int | None = None

    def note(self, position: int, message: Message) -> None:
        self._lines[position] = self._parser.parse(position, message)
        if self._opener is None and message.kind != "system":
            # The opener outlasts the lines before it, so its names must not rest on them.
            alone = LiveParser(1, any_script=self._featurizer.spec.any_script)
            self._opener, self._lines[position] = position, alone.parse(position, message)
        caches = self._codes, self._token_embeddings, self._sentence_embeddings, self._readings
        for cache in caches:
            cache.pop(position, None)  # those of a message that was interrupted
        if position - LIVE_LINES != self._opener:
            for kept in (self._lines, *caches):
                kept.pop(position - LIVE_LINES, None)

    def score(self, block: Block, positions: Sequence[int], links: Links) -> Scores:
        featurizer, spec = self._featurizer, self._featurizer.spec
        lines = list(map(self._lines.__getitem__, positions))
        written = list(compress(positions, map(attrgetter("text"), lines)))
        pending = self._start_encoding(written)
        latest = self._text(written[-1]).for_encoder
        wait_for_reading = self._matcher and self._matcher.start_reading(latest)
        self._embed_tokens(written)
        channel = as_parsed_channel(lines)
        transcript = Transcript([channel], any_script=spec.any_script, live=featurizer.live)
        get_embeddings = partial(self._embeddings, written, pending)
        bags, word_ids = self._coded(written)
        vocabulary = featurizer.vocabulary
        featurized = Featurized(transcript, spec, vocabulary, get_embeddings, bags, word_ids)

        rows = transcript.rows[-spec.live_rows :]
        given = block.known_parents[transcript.lines]
        parents = transcript.rows_of(given[rows])
        candidates = featurized.candidates(rows, parents)
        threads = block.known_threads[transcript.lines]
        allowed = allowed_candidates(rows, candidates, parents, threads)
        inputs = featurized.inputs(rows, candidates, allowed)
        if self._matcher and wait_for_reading:
            self._readings[written[-1]] = wait_for_reading().tobytes()
            nodes = [written[row] for row in inputs["nodes"].tolist()]
            inputs["readings"] = self._readings_of(self._matcher, nodes)
        found = np.where(allowed[-1:], transcript.lines[candidates[-1:]], NEVER)
        odds = click_odds(transcript, rows[-1:], candidates[-1:], given)
        evidence = Evidence(found, self._network(inputs)[-1:], odds)
        return Scores(found, self._calibration.probabilities(evidence))

    def _coded(self, written: Sequence[int]) -> tuple[list[Bags], Indices]:
        vocabulary, overlaps = self._featurizer.vocabulary, self._featurizer.spec.overlaps
        for position in filterfalse(self._codes.__contains__, written):
            text = self._text(position)
            codes = [bag.codes.tobytes() for bag in bags_of([text], vocabulary, overlaps)]
            self._codes[position] = [vocabulary.encode([text.words]).tobytes(), *codes]
        ids, *bags = zip(*map(self._codes.__getitem__, written), strict=True)
        word_ids = np.frombuffer(b"".join(ids), np.int64).reshape(len(written), -1)
        return list(map(_joined_bags, bags)), word_ids

    def _readings_of(self, matcher: Matcher, positions: Sequence[int]) -> Floats:
        """A reading is not saved: it comes out the same whenever it is made."""
        if missing := [position for position in positions if position not in self._readings]:
            found = matcher.read([self._text(position).for_encoder for position in missing])
            self._readings.update(zip(missing, map(np.ndarray.tobytes, found), strict=True))
        return _stacked(self._readings, positions)

    def memory(self) -> Mapping[int, bytes]:
        embeddings = self._sentence_embeddings.items()
        return {at: _as_float16(np.frombuffer(own, np.float32)) for at, own in embeddings}

    def restore(self, lines: Sequence[tuple[int, Message]], memory: Mapping[int, bytes]) -> None:
        self._parse_anew(lines)
        if encoder := self._featurizer.encoder:
            size = encoder.width * np.dtype(np.float16).itemsize
            self._sentence_embeddings = {  # a damaged one is worked out again
                at: _as_float32(saved) for at, saved in memory.items() if len(saved) == size
            }

    def revise(self, lines: Sequence[tuple[int, Message]]) -> None:
        """All are parsed anew, since a deleted line's author may be named in those after it."""
        before = {at: line.text.for_encoder for at, line in self._lines.items() if line.text}
        kept = self._token_embeddings, self._sentence_embeddings, self._readings
        self._token_embeddings, self._sentence_embeddings, self._readings = {}, {}, {}
        self._parse_anew(lines)
        same = {
            at
            for at, line in self._lines.items()
            if line.text and line.text.for_encoder == before.get(at)
        }
        self._token_embeddings, self._sentence_embeddings, self._readings = (
            {at: vector for at, vector in cache.items() if at in same} for cache in kept
        )

    def _parse_anew(self, lines: Sequence[tuple[int, Message]]) -> None:
        self._parser = LiveParser(LIVE_LINES, any_script=self._featurizer.spec.any_script)
        self._lines, self._codes, self._opener = {}, {}, None
        oldest = lines[-1][0] + 1 - LIVE_LINES
        for position, message in lines:
            is_opener = self._opener is None and message.kind != "system"
            if position >= oldest - oldest % RENEWAL or is_opener:
                self.note(position, message)
            else:
                self._parser.skip(position, message)

    def _embed_tokens(self, written: Sequence[int]) -> None:
        if table := self._featurizer.table:
            for position in filterfalse(self._token_embeddings.__contains__, written):
                text = self._text(position).for_encoder
                self._token_embeddings[position] = table.encode([text]).tobytes()

    def _start_encoding(self, written: Sequence[int]) -> dict[int, Callable[[], Floats]]:
        """For each line that lacks a sentence embedding, the function that waits for it.

        Each text is encoded alone, since an int8 encoder's output depends on the rest of its batch.
        """
        encoder = self._featurizer.encoder
        if not encoder:
            return {}
        missing = [position for position in written if position not in self._sentence_embeddings]
        latest = [self._text(position).words for position in written[-_LANGUAGE_LINES:]]
        if not self._featurizer.encodes(latest):
            return dict.fromkeys(missing, lambda: np.zeros(encoder.width, np.float32))
        return {
            position: encoder.start_encoding(self._text(position).for_encoder, _MOST_SUBWORDS)
            for position in missing
        }

    def _embeddings(
        self, written: Sequence[int], pending: Mapping[int, Callable[[], Floats]]
    ) -> Embeddings:
        for position, wait in pending.items():
            # Rounded as it would be saved, so that a restart changes no score.
            self._sentence_embeddings[position] = _as_float32(_as_float16(wait()))
        sentence = tokens = None
        if self._featurizer.encoder:
            sentence = _stacked(self._sentence_embeddings, written)
        if self._featurizer.table:
            tokens = _stacked(self._token_embeddings, written).reshape(len(written), 2, -1)
        return Embeddings(sentence, tokens)

    def _text(self, position: int) -> ParsedText:
        text = self._lines[position].text
        assert text
        return text


class LiveParser:
    """Parses one line at a time. It knows the people of about the latest `reach` lines."""

    def __init__(self, reach: int, *, any_script: bool) -> None:
        self._any_script = any_script
        self._latest: deque[tuple[int, Message]] = deque(maxlen=reach)
        self._roster: Roster | None = None

    def skip(self, position: int, message: Message) -> None:
        """Take in a line for its author alone."""
        self._latest.append((position, message))
        self._roster = None

    def parse(self, position: int, message: Message) -> _Line:
        if self._roster is None or position % RENEWAL == 0:
            self._roster = new_roster(any_script=self._any_script)
            for at, earlier in self._latest:
                self._roster.note_activity(self._roster.enrol(earlier, at), at)
        roster = self._roster
        self._latest.append((position, message))
        author = roster.enrol(message, position)
        named, masked = names_in(message, position, author, roster)
        is_written = message.kind != "system"
        return _Line(
            message,
            roster.identities[author],
            roster.plain_names[author],
            {roster.identities[other]: naming for other, naming in named.items()},
            parse_text(message.text, masked, any_script=self._any_script) if is_written else None,
            moment_of(message.time),
        )


def as_parsed_channel(lines: Sequence[_Line]) -> ParsedChannel:
    """With a number in the place of each identity, as a `Transcript` takes it."""
    messages, authors, names, named, texts, moments = zip(*lines, strict=True)
    name_of = dict(zip(authors, names, strict=True))
    numbers = dict(zip(name_of, count()))
    by_number = [
        own and {numbers.setdefault(other, len(numbers)): how for other, how in own.items()}
        for own in named
    ]
    people = list(map(name_of.get, numbers, repeat("")))
    mentions = Mentions(list(map(numbers.__getitem__, authors)), by_number, [], people)
    written = list(filter(None, texts))
    return ParsedChannel(messages, mentions, written, list(compress(moments, texts)))


def _as_float16(vector: Floats) -> bytes:
    return vector.astype(np.float16).tobytes()


def _as_float32(saved: bytes) -> bytes:
    return np.frombuffer(saved, np.float16).astype(np.float32).tobytes()


def _joined_bags(codes: Sequence[bytes]) -> Bags:
    joined = np.frombuffer(b"".join(codes), np.int64)
    return Bags(joined, np.fromiter(map(len, codes), np.int64, len(codes)) // joined.itemsize)


def _stacked(vectors: Mapping[int, bytes], positions: Sequence[int]) -> Floats:
    joined = b"".join(map(vectors.__getitem__, positions))
    return np.frombuffer(joined, np.float32).reshape(len(positions), -1)
