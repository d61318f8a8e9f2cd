"""Running a soft-ancestor network on each message of a channel as it arrives."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from os import getpid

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


@cache
def _beside(_process: int) -> ThreadPoolExecutor:
    """The encoder runs there while the features are made. A forked process needs its own."""
    return ThreadPoolExecutor(1)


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
        encoding = _beside(getpid()).submit(self._note_meanings, written)
        self._note_tokens(written)

        def sense() -> Sense:
            encoding.result()
            meaning = _stacked(self._meanings, written, np.float16) if describer.encode else None
            tokens = _stacked(self._tokens, written, np.float32) if describer.table else None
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
        return self._meanings

    def restore(self, lines: Sequence[tuple[int, Message]], memory: Mapping[int, bytes]) -> None:
        oldest = lines[-1][0] + 1 - LIVE_LINES
        for position, message in lines:
            if position >= oldest - oldest % RENEWAL or self._opener is None:
                self.note(position, message)
            else:
                self._reader.pass_over(position, message)
        self._meanings.update(memory)
        self._note_tokens([position for position, line in self._lines.items() if line.wording])

    def _note_tokens(self, written: Sequence[int]) -> None:
        if table := self._describer.table:
            for position in written:
                if position not in self._tokens:
                    text = self._wording(position).for_encoder
                    self._tokens[position] = table.encode([text]).tobytes()

    def _note_meanings(self, written: Sequence[int]) -> None:
        """Each text alone, since an int8 encoder's output depends on the rest of its batch."""
        if not (encode := self._describer.encode):
            return
        latest = [self._wording(position).words for position in written[-_LANGUAGE_LINES:]]
        is_read = self._describer.encodes(latest)
        for position in written:
            if position not in self._meanings:
                vector = encode([self._wording(position).for_encoder if is_read else ""])
                self._meanings[position] = (vector * is_read).astype(np.float16).tobytes()

    def _wording(self, position: int) -> Wording:
        wording = self._lines[position].wording
        assert wording
        return wording


def _stacked(vectors: Mapping[int, bytes], positions: Sequence[int], kind: type) -> Floats:
    flat: Floats = np.frombuffer(b"".join([vectors[position] for position in positions]), kind)
    return flat.astype(np.float32).reshape(len(positions), -1)
