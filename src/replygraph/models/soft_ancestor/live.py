"""Running a soft-ancestor network on each message of a channel as it arrives."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from replygraph.features.describing import Describer
from replygraph.features.events import NEVER, Floats
from replygraph.features.live import RENEWAL, Line, LiveReader, as_reading
from replygraph.features.network_inputs import Description, Sense
from replygraph.features.transcript import Transcript
from replygraph.features.wording import Wording
from replygraph.messages import Message
from replygraph.models.base import LIVE_LINES, Block, Follower, Links, Model, Scores
from replygraph.models.soft_ancestor.network import Network, allowed_candidates

_ROWS = 12  # the latest messages, whose threads the network works out anew each time
_LANGUAGE_LINES = 64
_MOST_TOKENS = 24  # so that the encoder is done by the time that the features are


class LiveFollower(Follower):
    """It keeps each line's reading and vectors, so that only the latest line's are new."""

    def __init__(self, model: Model, describer: Describer, network: Network) -> None:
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

        def sense() -> Sense:
            for position, vector in begun.items():
                self._meanings[position] = _widened(_as_saved(vector()))
            meaning = _stacked(self._meanings, written) if describer.encoder else None
            tokens = _stacked(self._tokens, written) if describer.table else None
            return Sense(meaning, None if tokens is None else tokens.reshape(len(written), 2, -1))

        any_script = describer.spec.any_script
        transcript = Transcript([as_reading(lines)], any_script=any_script, live=describer.live)
        description = Description(transcript, describer.spec, describer.vocabulary, sense)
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
            size = len(_as_saved(np.zeros(encoder.spec.width, np.float32)))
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
            return dict.fromkeys(missing, lambda: np.zeros(encoder.spec.width, np.float32))
        return {at: encoder.begin(self._wording(at).for_encoder, _MOST_TOKENS) for at in missing}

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
