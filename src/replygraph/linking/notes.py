"""What a model has to say beyond the fields of the messages. The page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from replygraph.features.related import related_contexts
from replygraph.messages import Alternative, Message
from replygraph.models.base import Model
from replygraph.models.topic_discourse.model import TopicDiscourseModel
from replygraph.models.topic_discourse.readings import LEANS, SURE, Reading, readings

RUNNERS_UP = 3
_LISTED_WORDS = 5

Key = tuple[str | None, str | None]  # a channel and an id


class Colouring(NamedTuple):
    """A word has a start, a stop and a shade from -2, surely the role, to 2, surely the topic."""

    topic: int | None
    role: int
    words: list[tuple[int, int, int]]


@dataclass
class Notes:
    """`choices` are an inferred link and its runners-up. Colours need a topic-discourse model."""

    model: str | None = None
    choices: dict[Key, Sequence[Alternative]] = field(default_factory=dict)
    colourings: dict[Key, Colouring] = field(default_factory=dict)
    topics: list[list[str]] = field(default_factory=list)
    roles: list[list[str]] = field(default_factory=list)

    def note_choices(self, message: Message, choices: Sequence[Alternative]) -> None:
        self.choices[message.channel, message.id] = choices

    def note_words(self, channel: Sequence[Message], model: Model) -> None:
        self.model = model.name
        if not isinstance(model, TopicDiscourseModel):
            return
        if not self.topics:
            lists = model.word_lists
            self.topics = [lists.of_topic(topic, _LISTED_WORDS) for topic in range(lists.topics)]
            self.roles = [lists.of_role(role, _LISTED_WORDS) for role in range(lists.roles)]
        written = [message for message in channel if message.kind != "system"]
        texts = zip((m.text for m in written), related_contexts(written, model.bags), strict=True)
        for message, reading in zip(written, readings(texts, model), strict=True):
            self.colourings[message.channel, message.id] = _colouring(reading)


def _colouring(reading: Reading) -> Colouring:
    words = [
        (span.start, span.stop, (1 + (abs(leaning) >= SURE)) * (1 if leaning > 0 else -1))
        for span, leaning in reading.words
        if leaning is not None and abs(leaning) >= LEANS
    ]
    return Colouring(reading.topic, reading.role, words)
