"""The seam between linking and the models: a block goes in, and candidates' scores come out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.instances import Instance
from replygraph.messages import Message

LOOK_BACK = 200  # no candidate, and no habit, lies further back than this many messages
LOOK_AHEAD = 25  # no feature looks further ahead than this many
SHORT_CHANNEL = 160  # messages; channels up to this length are scored many at a time
LIVE_LINES = 400  # the most that a live block has, besides the channel's first
LIVE_CONTEXT = 128  # the most written messages among them, before the latest

Links = Callable[[], Indices]


class ModelSource(NamedTuple):
    """Which model this is, in a form that can go to another process, or into a file.

    `place` is the name of a rule or a shipped model, or a folder's whole path.
    `checksum` changes with any file or setting of the model.
    """

    place: str
    checksum: str


@dataclass(frozen=True)
class Block:
    """Messages of one channel: the targets to link, with their context on both sides.

    Positions count in `messages`, whose first written message is always the channel's first.
    `known_parents` and `known_threads` are NEVER where unknown. A message that is known to start
    a thread, or to answer something outside the block, is its own known parent.
    """

    messages: list[Message]
    targets: Indices
    known_parents: Indices
    known_threads: Indices


@dataclass(frozen=True)
class Scores:
    """Each of shape (targets, candidates), padded with NEVER. A target itself means "no parent".

    A rule has no probabilities, and lists its candidates in order of preference. A model whose
    scores rest on its own earlier links states those, one for each target, as its `choices`.
    """

    candidates: Indices
    probabilities: Floats | None
    choices: Indices | None = None


class QuestionScores(NamedTuple):
    """What the question model says of each message, as probabilities.

    All but `question` hold on condition that the message is one. The last three have the shape
    (messages, candidates). The candidates are later messages, in order, padded with NEVER.
    """

    question: Floats
    answered: Floats
    solved: Floats
    candidates: Indices
    answers: Floats  # that the candidate answers it
    best: Floats  # that it is the best answer, if there is any


QuestionModel = Callable[[Sequence[Message]], QuestionScores]  # takes written, linked messages


class StreamingScorer:
    """Scores each message of one live channel as it arrives.

    This one keeps nothing, and scores each block afresh. A model may have its own, to be quicker.
    """

    context = LIVE_CONTEXT  # how many written messages it wants before the latest

    def __init__(self, model: "Model") -> None:
        self._model = model

    def note(self, position: int, message: Message) -> None:
        """Take in the channel's next line."""

    def score(self, block: Block, positions: Sequence[int], links: Links) -> Scores:
        """The one target is the latest line. `links` gives the parents that the others have."""
        return self._model.score(replace(block, known_parents=links()))

    def memory(self) -> Mapping[int, bytes]:
        """What a saved stream should hold for each position, since it is slow to work out again."""
        return {}

    def restore(self, lines: Sequence[tuple[int, Message]], memory: Mapping[int, bytes]) -> None:
        """Catch up with the channel's first written line and its latest lines."""

    def revise(self, lines: Sequence[tuple[int, Message]]) -> None:
        """Some of these lines have changed. Drop all that was derived from what they were."""


class Model(ABC):
    """Scores candidate parents. Get one from `load_model`, to load it once for many calls."""

    name = ""
    is_rule = False
    source: ModelSource | None = None  # None unless `load_model` made it
    fingerprints: frozenset[str] = frozenset()  # of its training data

    @abstractmethod
    def score(self, block: Block) -> Scores:
        """The candidates of each target. Targets are never system lines."""

    def score_all(self, blocks: Sequence[Block]) -> list[Scores]:
        """One block, or the blocks of several short channels, which a model may take together."""
        return [self.score(block) for block in blocks]

    def streaming_scorer(self) -> StreamingScorer:
        return StreamingScorer(self)

    def rank(self, instance: Instance) -> Floats:
        """A score for each candidate. A linker reads the texts as a chat, with no contexts."""
        texts, last = [*instance.candidates, instance.response], len(instance.candidates)
        messages = [Message(id=str(at), text=text) for at, text in enumerate(texts)]
        unknown = np.full(len(texts), NEVER)
        scores = self.score(Block(messages, np.array([last]), unknown, unknown))
        assert scores.probabilities is not None
        probabilities = np.zeros(len(texts), np.float32)
        listed = scores.candidates[0] != NEVER
        probabilities[scores.candidates[0, listed]] = scores.probabilities[0, listed]
        return probabilities[:last]
