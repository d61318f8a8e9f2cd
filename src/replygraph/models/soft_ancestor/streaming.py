"""Scoring each message of a channel as it arrives."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from replygraph.arrays import NEVER, Floats
from replygraph.messages import Message
from replygraph.models.base import LIVE_LINES, Block, Links, Model, Scores, StreamingScorer
from replygraph.models.soft_ancestor.featurizer import (
    Embeddings,
    Featurized,
    Featurizer,
    Network,
    allowed_candidates,
)
from replygraph.models.transcript import Reading, Transcript, Wording, read_wording
from replygraph.text.mentions import Mentions, Naming, Roster, names_in, new_roster
from replygraph.times import Moment, moment_of

# The roster is made anew from the latest lines at fixed positions. So a reading depends on those
# lines alone, and comes out the same after a restart.
RENEWAL = 128


_ROWS = 12  # the latest messages, whose threads the network works out anew each time
_LANGUAGE_LINES = 64
_MOST_TOKENS = 24  # so that the encoder is done by the time that the features are


class Line(NamedTuple):
    """People are known by their identities. A system line has no wording."""

    message: Message
    author: str | int
    name: str
    named: dict[str | int, Naming]
    wording: Wording | None
    moment: Moment | None


class LiveReader:
    """It knows the people of about the latest `reach` lines."""

    def __init__(self, reach: int, *, any_script: bool) -> None:
        self._any_script = any_script
        self._latest: deque[tuple[int, Message]] = deque(maxlen=reach)
        self._roster: Roster | None = None

    def pass_over(self, position: int, message: Message) -> None:
        self._latest.append((position, message))
        self._roster = None

    def read(self, position: int, message: Message) -> Line:
        if self._roster is None or position % RENEWAL == 0:
            self._roster = new_roster(any_script=self._any_script)
            for at, earlier in self._latest:
                self._roster.note_activity(self._roster.enrol(earlier, at), at)
        roster = self._roster
        self._latest.append((position, message))
        author = roster.enrol(message, position)
        named, masked = names_in(message, position, author, roster)
        is_written = message.kind != "system"
        return Line(
            message,
            roster.identities[author],
            roster.plain_names[author],
            {roster.identities[other]: naming for other, naming in named.items()},
            read_wording(message.text, masked, any_script=self._any_script) if is_written else None,
            moment_of(message.time),
        )


def as_reading(lines: Sequence[Line]) -> Reading:
    names = {line.author: line.name for line in lines}
    numbers = {author: number for number, author in enumerate(names)}

    named: list[dict[int, Naming]] = [{} for _ in lines]
    for line, own in zip(lines, named, strict=True):
        for other, naming in line.named.items():
            own[numbers.setdefault(other, len(numbers))] = naming
    authors = [numbers[line.author] for line in lines]
    mentions = Mentions(authors, named, [], [names.get(each, "") for each in numbers])
    wordings = [line.wording for line in lines if line.wording]
    moments = [line.moment for line in lines if line.wording]
    return Reading([line.message for line in lines], mentions, wordings, moments)


class SoftAncestorStreamingScorer(StreamingScorer):
    """It keeps each line's reading and vectors, so that only the latest line's are new."""

    def __init__(self, model: Model, describer: Featurizer, network: Network) -> None:
        super().__init__(model)
        self._describer, self._network = describer, network
        self._reader = LiveReader(LIVE_LINES, any_script=describer.spec.any_script)
        self._lines: dict[int, Line] = {}
        self._tokens: dict[int, bytes] = {}
        self._meanings: dict[int, bytes] = {}
        self._opener: int | None = None

    def note(self, position: int, message: Message) -> None:
        self._lines[position] = self._reader.read(position, message)
        if self._opener is None and message.kind != "system":
            # It outlasts the lines before it, so its reading must not rest on them.
            alone = LiveReader(1, any_script=self._describer.spec.any_script)
            self._opener, self._lines[position] = position, alone.read(position, message)
        for vectors in (self._tokens, self._meanings):
            vectors.pop(position, None)  # those of a message that was interrupted
        if position - LIVE_LINES != self._opener:
            for kept in (self._lines, self._tokens, self._meanings):
                kept.pop(position - LIVE_LINES, None)

    def score(self, block: Block, positions: Sequence[int], links: Links) -> Scores:
        describer, lines = self._describer, [self._lines[position] for position in positions]
        written = [at for at, line in zip(positions, lines, strict=True) if line.wording]
        begun = self._begin_meanings(written)
        self._note_tokens(written)

        def sense() -> Embeddings:
            for position, vector in begun.items():
                self._meanings[position] = _widened(_as_saved(vector()))
            meaning = _stacked(self._meanings, written) if describer.encoder else None
            tokens = _stacked(self._tokens, written) if describer.table else None
            return Embeddings(
                meaning, None if tokens is None else tokens.reshape(len(written), 2, -1)
            )

        any_script = describer.spec.any_script
        transcript = Transcript([as_reading(lines)], any_script=any_script, live=describer.live)
        description = Featurized(transcript, describer.spec, describer.vocabulary, sense)
        rows = transcript.rows[-_ROWS:]
        parents = transcript.rows_of(block.known_parents[transcript.lines[rows]])
        candidates = description.candidates(rows, parents)
        threads = block.known_threads[transcript.lines]
        allowed = allowed_candidates(rows, candidates, parents, threads)
        probabilities = self._network(description.inputs(rows, candidates, allowed))
        found = np.where(allowed[-1:], transcript.lines[candidates[-1:]], NEVER)
        return Scores(found, probabilities[-1:])

    def memory(self) -> Mapping[int, bytes]:
        return {at: _as_saved(np.frombuffer(own, np.float32)) for at, own in self._meanings.items()}

    def restore(self, lines: Sequence[tuple[int, Message]], memory: Mapping[int, bytes]) -> None:
        oldest = lines[-1][0] + 1 - LIVE_LINES
        for position, message in lines:
            if position >= oldest - oldest % RENEWAL or self._opener is None:
                self.note(position, message)
            else:
                self._reader.pass_over(position, message)
        if encoder := self._describer.encoder:  # a damaged vector is worked out again
            size = len(_as_saved(np.zeros(encoder.width, np.float32)))
            self._meanings = {at: _widened(own) for at, own in memory.items() if len(own) == size}
        self._note_tokens([position for position, line in self._lines.items() if line.wording])

    def _note_tokens(self, written: Sequence[int]) -> None:
        if table := self._describer.table:
            for position in written:
                if position not in self._tokens:
                    text = self._wording(position).for_encoder
                    self._tokens[position] = table.encode([text]).tobytes()

    def _begin_meanings(self, written: Sequence[int]) -> dict[int, Callable[[], Floats]]:
        """Each text alone, since an int8 encoder's output depends on the rest of its batch."""
        if not (encoder := self._describer.encoder):
            return {}
        missing = [position for position in written if position not in self._meanings]
        latest = [self._wording(position).words for position in written[-_LANGUAGE_LINES:]]
        if not self._describer.encodes(latest):
            return dict.fromkeys(missing, lambda: np.zeros(encoder.width, np.float32))
        return {
            at: encoder.start_encoding(self._wording(at).for_encoder, _MOST_TOKENS)
            for at in missing
        }

    def _wording(self, position: int) -> Wording:
        wording = self._lines[position].wording
        assert wording
        return wording


def _as_saved(vector: Floats) -> bytes:
    return vector.astype(np.float16).tobytes()


def _widened(saved: bytes) -> bytes:
    return np.frombuffer(saved, np.float16).astype(np.float32).tobytes()


def _stacked(vectors: Mapping[int, bytes], positions: Sequence[int]) -> Floats:
    joined = b"".join(map(vectors.__getitem__, positions))
    return np.frombuffer(joined, np.float32).reshape(len(positions), -1)
