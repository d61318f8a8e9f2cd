"""`topics`: a model's topics and roles, and those of each message and word."""

import os
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Unpack

from replygraph.evaluation.labels import read_channels
from replygraph.messages import written_positions
from replygraph.models.ranking import TextReading, TopicModel, with_topics
from replygraph.models.registry import RANKER, ModelChoice, load_model, model_path, shipped_ranker
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.inputs import Input, Inputs, Selection
from replygraph.readers.instances import read_instances, separate
from replygraph.readers.reading import ReadOptions, open_input

_FOLDER = "my-topics"


class _Text(NamedTuple):
    """A text to read. `keys` say in the report which one it is."""

    keys: dict[str, Any]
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
    texts: list[_Text] = []
    if source is not None:
        inputs, selection = open_input(source, **reading)
        of_instances, of_messages = separate(inputs, selection)
        if of_instances:
            texts += _instance_texts(of_instances)
        if of_messages:
            texts += _message_texts(of_messages, selection, loaded)
    messages = []
    with Progress(progress).task("Reading", len(texts), least=LONG_INPUT) as advance:
        readings = loaded.read((each.text, each.context) for each in texts)
        for text, own in zip(texts, readings, strict=True):
            messages.append(_record(text, own))
            advance(1)
    report: dict[str, Any] = {
        "model": loaded.name,
        "topics": [{"topic": n, "words": own} for n, own in enumerate(loaded.topic_words(words))],
        "roles": [{"role": n, "words": own} for n, own in enumerate(loaded.role_words(words))],
        "messages": messages,
    }
    if source is not None:
        for kind in ("topic", "role"):
            counts = Counter(message[kind] for message in messages)
            for entry in report[f"{kind}s"]:
                entry["messages"] = counts[entry[kind]]
    return report


def training_advice(
    names: Sequence[str], model: str | None, **reading: Unpack[ReadOptions]
) -> list[str]:
    """Where the shipped model was used, lines that say how these inputs get their own topics."""
    if model is not None and (model != RANKER or model_path(model) == Path(RANKER)):
        return []
    words = list(names) if names and "-" not in names else ["YOUR-CHAT"]
    words += _reading_flags(reading)
    given, folder = shlex.join(words), _FOLDER
    while os.path.lexists(folder):
        folder += "-new"
    return [
        f"these are the topics of the text that '{RANKER}' was trained on, so they say little "
        "about another chat. Train a model on yours, which needs the 'train' extra and no labels:",
        f"  $ replygraph train {given} --architecture topic-discourse -o {folder}",
        f"  $ replygraph topics {given} --model {folder}",
    ]


def _reading_flags(reading: Mapping[str, Any]) -> Iterator[str]:
    for name, given in reading.items():
        if name == "columns":
            for field, column in (given or {}).items():
                yield from ("--column", f"{field}={column}")
        elif given is not None:
            for value in given if isinstance(given, list) else [given]:
                yield from (f"--{name.replace('_', '-')}", str(value))


def _instance_texts(inputs: Inputs) -> Iterator[_Text]:
    for number, instance in enumerate(read_instances(inputs)):
        keys = {"instance": number, "candidate": None}
        yield _Text(keys, instance.response, instance.response_context)
        for index, candidate in enumerate(instance.candidates):
            yield _Text(keys | {"candidate": index}, candidate, instance.candidate_context)


def _message_texts(inputs: Inputs, selection: Selection, model: TopicModel) -> Iterator[_Text]:
    """The written messages of the selected period. Those outside it can still be context."""
    for channel, chosen, *_ in read_channels(inputs, selection):
        written, wanted = written_positions(channel.messages), set(chosen.tolist())
        contexts = model.contexts([channel.messages[position] for position in written])
        for position, context in zip(written, contexts, strict=True):
            if position in wanted:
                message = channel.messages[position]
                keys = {"channel": message.channel, "id": message.id, "author": message.author}
                yield _Text(keys, message.text, context)


def _record(text: _Text, reading: TextReading) -> dict[str, Any]:
    words = []
    for span, leaning in reading.words:
        rounded = None if leaning is None else round(leaning, 3) + 0.0  # never -0.0
        words.append({"word": span.word, "start": span.start, "end": span.stop, "leaning": rounded})
    return {
        **text.keys,
        "text": text.text,
        "topic": reading.topic,
        "role": reading.role,
        "words": words,
    }
