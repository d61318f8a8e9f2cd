"""What every model takes and gives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from replygraph.features.events import NEVER, Floats, Indices
from replygraph.instances import Instance
from replygraph.messages import Message

Encode = Callable[[Sequence[str]], Floats]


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


class Model(ABC):
    """Scores candidate parents. Get one from `load_model`, to load it once for many calls."""

    name = ""
    is_rule = False
    fingerprints: frozenset[str] = frozenset()  # of its training data

    @abstractmethod
    def score(self, block: Block) -> Scores:
        """The candidates of each target. Targets are never system lines."""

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
