"""`topics`: a model's topics and roles, and those of each message and word."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple, Unpack

from replygraph.errors import logger
from replygraph.evaluation.labels import read_channels
from replygraph.messages import written_positions
from replygraph.models.ranking import TextReading, TopicModel, with_topics
from replygraph.models.registry import ModelChoice, load_model, shipped_ranker
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.inputs import Input, Inputs, Selection
from replygraph.readers.instances import read_instances, separate
from replygraph.readers.reading import ReadOptions, open_input


class _Text(NamedTuple):
    """`names` say which text it is."""

    names: dict[str, Any]
    text: str
    context: str


def topics(
    source: Input | None = None,
    *,
    model: ModelChoice | None = None,
    words: int = 10,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> dict[str, Any]:
    """What `replygraph topics --json` prints. `source` holds messages or ranking instances."""
    loaded = with_topics(shipped_ranker() if model is None else load_model(model), "show them")
    if model is None:
        logger.info(
            "these are the topics of the text that 'ranker' was trained on; for your own, "
            "train with --architecture topic-discourse and name that folder with --model"
        )
    texts: list[_Text] = []
    if source is not None:
        texts += _texts(*open_input(source, **reading), loaded)
    messages: list[dict[str, Any]] = []
    with Progress(progress).task("Reading", len(texts), least=LONG_INPUT) as advance:
        read = loaded.read((each.text, each.context) for each in texts)
        for text, own in zip(texts, read, strict=True):
            messages.append(_described(text, own))
            advance(1)
    report: dict[str, Any] = {
        "model": loaded.name,
        "topics": [{"topic": n, "words": own} for n, own in enumerate(loaded.topic_words(words))],
        "roles": [{"role": n, "words": own} for n, own in enumerate(loaded.role_words(words))],
        "messages": messages,
    }
    for kind in ("topic", "role") if source is not None else ():
        counts = Counter(message[kind] for message in messages)
        for entry in report[f"{kind}s"]:
            entry["messages"] = counts[entry[kind]]
    return report


def _texts(inputs: Inputs, selection: Selection, model: TopicModel) -> Iterator[_Text]:
    of_instances, of_messages = separate(inputs, selection)
    for number, instance in enumerate(read_instances(of_instances) if of_instances else ()):
        for place, (text, context) in enumerate(instance.in_context()):
            yield _Text(
                {"instance": number, "candidate": place - 1 if place else None}, text, context
            )
    for channel, chosen, _ in read_channels(of_messages, selection) if of_messages else ():
        written, wanted = written_positions(channel.messages), set(chosen.tolist())
        contexts = model.contexts([channel.messages[position] for position in written])
        for position, context in zip(written, contexts, strict=True):
            if position in wanted:
                message = channel.messages[position]
                names = {"channel": message.channel, "id": message.id, "author": message.author}
                yield _Text(names, message.text, context)


def _described(text: _Text, reading: TextReading) -> dict[str, Any]:
    return {
        **text.names,
        "text": text.text,
        "topic": reading.topic,
        "role": reading.role,
        "words": [
            {"word": word, "start": start, "end": stop, "leaning": own and round(own, 3) + 0.0}
            for (word, start, stop), own in reading.words
        ],
    }
