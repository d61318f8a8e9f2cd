"""What the model learns from: instances with answers, and utterances in their contexts."""

import hashlib
import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple, TypeVar

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.corpora import read_channels
from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.passages import as_context, context_near, passage
from replygraph.instances import Instance
from replygraph.pairing.entry import LIMITS, QUOTATIONS, channel_instances, kinds_of
from replygraph.pairing.quotations import without_quotations
from replygraph.readers.entries import Inputs
from replygraph.readers.instances import read_instances, separate
from replygraph.readers.selection import Selection
from replygraph.training.topic_discourse.config import TopicConfig

_LEAST_INSTANCES = 4
_RUN = 20  # utterances that are held back together

Item = TypeVar("Item")


class Utterance(NamedTuple):
    text: str
    context: str


@dataclass(frozen=True)
class Part:
    """`documents` hold the text once each, for counting. `channels` are the dialogues."""

    instances: list[Instance] = field(default_factory=list)
    utterances: list[Utterance] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    channels: list[LabelledChannel] = field(default_factory=list)

    def size(self) -> str:
        if self.instances:
            return f"{len(self.instances):,} instances"
        return f"{len(self.utterances):,} unlabelled utterances"


@dataclass(frozen=True)
class Corpus:
    train: Part
    dev: Part
    name: str

    def sizes(self) -> tuple[str, str]:
        return self.train.size(), self.dev.size()

    def digest(self) -> str:
        digest = hashlib.sha256()
        for part in (self.train, self.dev):
            instances = ((each.in_context(), each.answer) for each in part.instances)
            for each in chain(instances, part.utterances):
                digest.update(json.dumps(each).encode())
        return digest.hexdigest()


def read_corpus(
    inputs: Inputs, dev_inputs: Inputs | None, selection: Selection, config: TopicConfig
) -> Corpus:
    train = _read(inputs, selection, config.seed)
    dev = Part() if dev_inputs is None else _read(dev_inputs, Selection(), config.seed)
    if len(train.utterances) < 2:
        raise ReplyGraphError(f"{inputs.name}: {len(train.utterances)} utterances are too few")
    if len(train.instances) < _LEAST_INSTANCES:
        train, dev = replace(train, instances=[]), replace(dev, instances=[])
    if dev_inputs and not (dev.instances if train.instances else dev.utterances):
        lack = "no instance with an answer and a second candidate" if train.instances else "no text"
        raise ReplyGraphError(f"{dev_inputs.name}: it has {lack}, so it cannot choose the epoch")
    return Corpus(*((train, dev) if dev_inputs else _hold_back(train, config)), inputs.name)


def _read(inputs: Inputs, selection: Selection, seed: int) -> Part:
    of_instances, of_messages = separate(inputs, selection)
    part = Part()
    if of_instances:
        instances = list(read_instances(of_instances))
        part.instances.extend(i for i in instances if i.answer is not None and i.candidates[1:])
        _add_instance_text(part, instances)
    channels = list(read_channels(of_messages, selection)) if of_messages else []
    for channel, kind in zip(channels, kinds_of(channels), strict=True):
        part.instances.extend(
            channel_instances(channel, kind, LIMITS[kind], seed=seed, whole=False)
        )
        messages = (channel.labelled.messages[position] for position in channel.chosen)
        turns = [message.text for message in messages if message.kind != "system"]
        if kind == QUOTATIONS:
            for post in map(without_quotations, turns):
                part.documents.append(post)
                part.utterances.extend(_sentences(post))
        else:
            part.documents.append(as_context(turns))
            part.utterances.extend(
                Utterance(t, context_near(turns, n)) for n, t in enumerate(turns)
            )
            part.channels.append(channel.labelled)
    return part


def _add_instance_text(part: Part, instances: Sequence[Instance]) -> None:
    """The sentences of the contexts, and each text that is not in its context."""
    placed = dict.fromkeys(Utterance(*own) for each in instances for own in each.in_context())
    loose = [each for each in placed if not passage(each.context).find(each.text)]
    contexts = list(dict.fromkeys(each.context for each in placed if each.context))
    part.documents.extend([*contexts, *dict.fromkeys(each.text for each in loose)])
    part.utterances.extend([*(own for each in contexts for own in _sentences(each)), *loose])


def _sentences(context: str) -> Iterator[Utterance]:
    return (Utterance(sentence, context) for sentence in passage(context).sentences)


def _hold_back(part: Part, config: TopicConfig) -> tuple[Part, Part]:
    """The validation sample. The instances of one post or dialogue stay together if they can."""
    run = min(_RUN, max(len(part.utterances) // 10, 1))
    runs = [number // run for number in range(len(part.utterances))]
    utterances = _sample(part.utterances, runs, config)
    contexts: Sequence[object] = [each.candidate_context or id(each) for each in part.instances]
    if len(set(contexts)) * config.validation < 2:
        contexts = range(len(contexts))
    instances = _sample(part.instances, contexts, config)
    return (
        replace(part, instances=instances[0], utterances=utterances[0]),
        Part(instances[1], utterances[1]),
    )


def _sample(
    items: Sequence[Item], groups: Sequence[object], config: TopicConfig
) -> tuple[list[Item], list[Item]]:
    distinct = list(dict.fromkeys(groups))
    count = min(max(round(len(distinct) * config.validation), 1), len(distinct) - 1)
    held = set(random.Random(config.seed).sample(distinct, max(count, 0)))
    parts: tuple[list[Item], list[Item]] = [], []
    for item, group in zip(items, groups, strict=True):
        parts[group in held].append(item)
    return parts
