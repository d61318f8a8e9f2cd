"""A topic-discourse model's view of each word, for the notes."""

from collections.abc import Sequence

from replygraph.features.related import related_contexts
from replygraph.linking.notes import Colouring, Notes
from replygraph.messages import Message
from replygraph.models.base import Model
from replygraph.models.topic_discourse import LEANS, SURE
from replygraph.models.topic_discourse.model import TopicDiscourseModel
from replygraph.models.topic_discourse.readings import Reading, readings

_LISTED_WORDS = 5


def note_colours(notes: Notes, channel: Sequence[Message], model: Model) -> None:
    assert isinstance(model, TopicDiscourseModel)
    if not notes.topics:
        lists = model.word_lists
        notes.topics = [lists.of_topic(topic, _LISTED_WORDS) for topic in range(lists.topics)]
        notes.roles = [lists.of_role(role, _LISTED_WORDS) for role in range(lists.roles)]
    written = [message for message in channel if message.kind != "system"]
    texts = zip((m.text for m in written), related_contexts(written, model.bags), strict=True)
    for message, reading in zip(written, readings(texts, model), strict=True):
        notes.colourings[message.channel, message.id] = _colouring(reading)


def _colouring(reading: Reading) -> Colouring:
    words = [
        (span.start, span.stop, (1 + (abs(leaning) >= SURE)) * (1 if leaning > 0 else -1))
        for span, leaning in reading.words
        if leaning is not None and abs(leaning) >= LEANS
    ]
    return Colouring(reading.topic, reading.role, words)
