"""Ranking instances with any model, and what a model with topics and roles adds to that."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from replygraph.arrays import Floats
from replygraph.errors import ReplyGraphError
from replygraph.instances import Instance
from replygraph.messages import Message
from replygraph.models.base import Model
from replygraph.progress import Progress
from replygraph.text.segment import Span

# A word is shown as belonging to the topic or the role from this leaning on, weakly and strongly.
LEANS, SURE = 0.2, 0.8
_LONG_INPUT = 50  # instances

Reasons = list[dict[str, Any]]  # one for each candidate


class TextReading(NamedTuple):
    """A text's topic and role, and each of its words with its leaning.

    A leaning runs from -1, for a word of the role, to 1, for one of the topic. It is None for an
    unknown word, as the topic is for a text with too few known ones.
    """

    topic: int | None
    role: int
    words: list[tuple[Span, float | None]]


class TopicModel(Model):
    """A model that gives each text a topic and a discourse role, and can explain its rankings.

    This is all that the rest of the library sees of the topic-discourse architecture.
    """

    @abstractmethod
    def explain(self, instance: Instance) -> tuple[Floats, Reasons]:
        """The scores that `rank` gives, and a reason for each."""

    @abstractmethod
    def topic_words(self, count: int) -> list[list[str]]:
        """The most telling words of each topic."""

    @abstractmethod
    def role_words(self, count: int) -> list[list[str]]:
        """The most telling words of each role."""

    @abstractmethod
    def contexts(self, messages: Sequence[Message]) -> Iterable[str]:
        """For each written message of a channel, the text that its topic is judged by."""

    @abstractmethod
    def read(self, texts_in_context: Iterable[tuple[str, str]]) -> Iterator[TextReading]:
        """The topic and role of each text, and which way its words lean."""

    @abstractmethod
    def open_encoder_if_available(self) -> None:
        """Warn, and rank without the sentence encoder, where that cannot be had."""


def with_topics(model: Model, purpose: str) -> TopicModel:
    """The model, if it has topics. `purpose` completes the error: "so it cannot ..."."""
    if not isinstance(model, TopicModel):
        raise ReplyGraphError(
            f"the model '{model.name}' has no topics or roles, so it cannot {purpose}; "
            "use 'ranker', or one trained with --architecture topic-discourse"
        )
    return model


def rank_instances(
    instances: Sequence[Instance], model: Model, progress: Progress, *, explain: bool = False
) -> Iterator[tuple[list[float], Reasons | None]]:
    """The scores of each instance's candidates, rounded as `rank` writes them."""
    with progress.task(f"Ranking with {model.name}", len(instances), least=_LONG_INPUT) as advance:
        for instance in instances:
            reasons = None
            if explain:
                scores, reasons = with_topics(model, "explain a ranking").explain(instance)
            else:
                scores = model.rank(instance)
            yield [round(score, 6) + 0.0 for score in scores.tolist()], reasons  # never -0.0
            advance(1)
