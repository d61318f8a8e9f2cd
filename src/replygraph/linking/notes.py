"""What a model has to say beyond the fields of the messages. The page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from replygraph.messages import Alternative, Message
from replygraph.models.base import Model
from replygraph.models.ranking import LEANS, SURE, TopicModel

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

    def note_choices(self, channel: str | None, name: str, choices: Sequence[Alternative]) -> None:
        self.choices[channel, name] = choices

    def note_words(self, channel: Sequence[Message], model: Model) -> None:
        self.model = model.name
        if not isinstance(model, TopicModel):
            return
        if not self.topics:
            self.topics = model.topic_words(_LISTED_WORDS)
            self.roles = model.role_words(_LISTED_WORDS)
        written = [message for message in channel if message.kind != "system"]
        texts = zip((message.text for message in written), model.contexts(written), strict=True)
        for message, (topic, role, words) in zip(written, model.read(texts), strict=True):
            shades = [
                (span.start, span.stop, (1 + (abs(leaning) >= SURE)) * (1 if leaning > 0 else -1))
                for span, leaning in words
                if leaning is not None and abs(leaning) >= LEANS
            ]
            self.colourings[message.channel, message.id] = Colouring(topic, role, shades)
