"""What a model makes of a text: its topic, its role, and which way each word leans (Figure 7)."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from replygraph.features.lexicon import Span, find_words
from replygraph.models.topic_discourse.model import TopicDiscourseModel

_BATCH = 128


class Reading(NamedTuple):
    """A leaning runs from -1 for a word of the role to 1 for one of the topic. None if unknown."""

    topic: int | None
    role: int
    words: list[tuple[Span, float | None]]


def readings(
    texts_in_context: Iterable[tuple[str, str]], model: TopicDiscourseModel
) -> Iterator[Reading]:
    remaining, lists = iter(texts_in_context), model.word_lists
    while batch := list(islice(remaining, _BATCH)):
        latent = model.describe(batch)
        for (text, _), theta, roles in zip(batch, latent.theta, latent.d, strict=True):
            spans = list(find_words(text, model.lexicon.ids))
            words, role = [span.word for span in spans], int(roles.argmax())
            leanings = lists.leanings(words, theta, role)
            yield Reading(
                lists.topic_of(words, theta), role, list(zip(spans, leanings, strict=True))
            )
