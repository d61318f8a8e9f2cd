"""What a model has to say beyond the fields of the messages. The page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from replygraph.messages import Alternative, Message
from replygraph.models.base import Model

RUNNERS_UP = 3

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
        if hasattr(model, "word_lists"):
            from replygraph.linking.colouring import note_colours  # brings in SciPy

            note_colours(self, channel, model)
