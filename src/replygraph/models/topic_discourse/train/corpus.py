"""What the model learns from: ranking instances, and utterances in their contexts."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel, read_channels
from replygraph.evaluation.pairs import (
    LIMITS,
    QUOTATIONS,
    channel_instances,
    kinds_of,
    without_quotations,
)
from replygraph.instances import Instance, as_context
from replygraph.messages import Message, to_record
from replygraph.models.topic_discourse.features import Bags, Lexicon, passage, related_contexts
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.readers.inputs import Inputs, Selection
from replygraph.readers.instances import read_instances, separate
from replygraph.text.segment import count_words, find_words
from replygraph.training.splits import hold_back_at_random

_LEAST_UTTERANCES = 4
_LEAST_INSTANCES = 4  # with fewer, the corpus counts as unlabelled
_LEAST_WORDS = 10
_LEAST_QUOTING = 0.05  # of a forum's messages; where fewer quote, they are a chat
_UTTERANCE_RUN, _INSTANCE_RUN = 100, 30  # so many in a row are held back together
_NAME_USES = 3  # for each message of its owner; a name that is said more often is a word too

# Varied copies of the instances.
_BARE_ONE_IN, _MIXED_ONE_IN = 6, 5
_RARE_IDF = 4.5  # a word of about one utterance in a hundred
_MIXING_STRIDE = 41  # instances, which is mostly another conversation of the same source


class Utterance(NamedTuple):
    text: str
    context: str


@dataclass(frozen=True)
class Part:
    """The training or the dev data.

    Its utterances are those that are `placed` in a context, and the messages of the `chats`,
    whose contexts are chosen later. `documents` hold all the text once, for counting words.
    `channels` are the chats with their labels. Instances of the same `origins` share text, so
    they are held back together.
    """

    instances: list[Instance] = field(default_factory=list)
    placed: list[Utterance] = field(default_factory=list)
    chats: list[list[Message]] = field(default_factory=list)
    documents: list[str] = field(default_factory=list)
    channels: list[LabelledChannel] = field(default_factory=list)
    authors: Counter[str] = field(default_factory=Counter)
    origins: list[object] = field(default_factory=list)
    has_messages: bool = False

    @property
    def texts(self) -> list[str]:
        said = (message.text for chat in self.chats for message in chat)
        return [*(each.text for each in self.placed), *said]

    def utterances(self, bags: Bags) -> list[Utterance]:
        contexts = (context for chat in self.chats for context in related_contexts(chat, bags))
        messages = chain.from_iterable(self.chats)
        return [*self.placed, *map(Utterance, (each.text for each in messages), contexts)]

    def size(self) -> str:
        if self.instances:
            return f"{len(self.instances):,} instances"
        return f"{len(self.texts):,} unlabelled utterances"


@dataclass(frozen=True)
class Corpus:
    train: Part
    dev: Part
    name: str

    @property
    def has_sparse_labels(self) -> bool:
        """Are most of the messages in no instance?"""
        if not (self.train.instances and self.train.has_messages):
            return False
        covered = {text for each in self.train.instances for text, _ in each.in_context()}
        return 2 * len(covered) < len(set(self.train.texts))

    def sizes(self) -> tuple[str, str]:
        return self.train.size(), self.dev.size()

    def digest(self) -> str:
        """A hash of the data, so that a checkpoint is only resumed on the same."""
        digest = hashlib.sha256()
        for part in (self.train, self.dev):
            instances = ((each.in_context(), each.answer) for each in part.instances)
            messages = (to_record(m) | {"meta": None} for m in chain.from_iterable(part.chats))
            for each in chain(instances, part.placed, messages):
                digest.update(json.dumps(each).encode())
        return digest.hexdigest()


def read_corpus(
    inputs: Inputs, dev_inputs: Inputs | None, selection: Selection, config: TopicConfig
) -> Corpus:
    """Read instances, messages or both. With no `dev_inputs`, a sample is held back."""
    train = _read(inputs, selection, config.seed)
    dev = Part() if dev_inputs is None else _read(dev_inputs, Selection(), config.seed)
    count = len(train.texts)
    if count < _LEAST_UTTERANCES:
        raise ReplyGraphError(
            f"{inputs.name}: too small for a vocabulary: it has {count} utterances, "
            f"and training needs at least {_LEAST_UTTERANCES}"
        )
    if len(train.instances) < _LEAST_INSTANCES:
        train, dev = replace(train, instances=[], origins=[]), replace(dev, instances=[])
    if dev_inputs and not (dev.instances if train.instances else dev.texts):
        lack = "no instance with an answer and a second candidate" if train.instances else "no text"
        raise ReplyGraphError(f"{dev_inputs.name}: it has {lack}, so it cannot choose the epoch")
    if not dev_inputs:
        train, dev = _hold_back(train, config)
    return Corpus(train, dev, inputs.name)


def choose_vocabulary(corpus: Corpus, config: TopicConfig) -> dict[str, int]:
    """The words that the model will know, the most frequent first, with their counts."""
    counts = without_names(
        count_words(corpus.train.documents, config.min_count), corpus.train.authors
    )
    kept = {w: n for w, n in counts.most_common(config.vocabulary) if n >= config.min_count}
    if len(kept) < _LEAST_WORDS:
        raise ReplyGraphError(
            f"{corpus.name}: too small for the vocabulary threshold: {len(kept)} of its "
            f"{len(counts):,} words occur {config.min_count} times or more, and training needs "
            f"{_LEAST_WORDS}. Give more text, or lower 'min_count' in the config"
        )
    return kept


def without_names(counts: Counter[str], authors: Mapping[str, int]) -> Counter[str]:
    """People are no topic. A name that is said far more often than its owner writes does stay."""
    written: Counter[str] = Counter()
    for author, messages in authors.items():
        written.update({span.word: messages for span in find_words(author, counts)})
    names = {
        word for word in written if len(word) > 2 and counts[word] <= _NAME_USES * written[word]
    }
    return Counter({word: count for word, count in counts.items() if word not in names})


def with_variations(instances: Sequence[Instance], lexicon: Lexicon) -> list[Instance]:
    """The instances, some again without their contexts, and some with unrelated negatives.

    Users need not give contexts, and their candidates need not come from one conversation.
    """
    some = [i for i in instances[::_BARE_ONE_IN] if i.response_context or i.candidate_context]
    bare = (replace(each, response_context="", candidate_context="") for each in some)
    return [*instances, *bare, *_mixed(instances, lexicon)]


def _read(inputs: Inputs, selection: Selection, seed: int) -> Part:
    of_instances, of_messages = separate(inputs, selection)
    part = Part(has_messages=of_messages is not None)
    if of_instances:
        instances = list(read_instances(of_instances))
        part.instances.extend(i for i in instances if i.answer is not None and i.candidates[1:])
        part.origins.extend(each.candidate_context or id(each) for each in part.instances)
        _add_instance_text(part, instances)
    channels = list(read_channels(of_messages, selection)) if of_messages else []
    for channel, kind in zip(channels, kinds_of(channels, least_share=_LEAST_QUOTING), strict=True):
        own = list(channel_instances(channel, kind, LIMITS[kind], seed=seed, whole=False))
        part.instances.extend(own)
        part.origins.extend((channel.labelled.name, n // _INSTANCE_RUN) for n in range(len(own)))
        chosen = (channel.labelled.messages[position] for position in channel.chosen)
        messages = [message for message in chosen if message.kind != "system"]
        part.authors.update(message.author for message in messages if message.author)
        if kind == QUOTATIONS:
            for post in (without_quotations(message.text) for message in messages):
                part.documents.append(post)
                part.placed.extend(_sentences(post))
        else:
            part.documents.append(as_context(message.text for message in messages))
            part.chats.append(messages)
            part.channels.append(channel.labelled)
    return part


def _add_instance_text(part: Part, instances: Sequence[Instance]) -> None:
    """The sentences of the contexts, and each text that is not in its context."""
    placed = dict.fromkeys(Utterance(*own) for each in instances for own in each.in_context())
    loose = [each for each in placed if not passage(each.context).find(each.text)]
    contexts = list(dict.fromkeys(each.context for each in placed if each.context))
    part.documents.extend([*contexts, *dict.fromkeys(each.text for each in loose)])
    part.placed.extend([*(own for each in contexts for own in _sentences(each)), *loose])


def _sentences(context: str) -> Iterator[Utterance]:
    return (Utterance(sentence, context) for sentence in passage(context).sentences)


def _hold_back(part: Part, config: TopicConfig) -> tuple[Part, Part]:
    """The validation sample. The instances of one post or dialogue stay together if they can."""
    length = min(_UTTERANCE_RUN, max(len(part.texts) // 10, 1))
    wholes: list[Sequence[Any]] = [part.placed, *part.chats]
    runs = [whole[at : at + length] for whole in wholes for at in range(0, len(whole), length)]
    share, seed = config.validation, config.seed
    kept, held = map(_of_runs, hold_back_at_random(runs, range(len(runs)), share, seed))
    too_few = len(set(part.origins)) * share < 1
    groups = range(len(part.origins)) if too_few else part.origins
    kept_instances, held_instances = hold_back_at_random(part.instances, groups, share, seed)
    return (
        replace(part, instances=kept_instances, placed=kept.placed, chats=kept.chats),
        replace(held, instances=held_instances),
    )


def _of_runs(runs: Sequence[Any]) -> Part:
    return Part(
        placed=[each for run in runs if isinstance(run[0], Utterance) for each in run],
        chats=[run for run in runs if isinstance(run[0], Message)],
    )


def _mixed(instances: Sequence[Instance], lexicon: Lexicon) -> Iterator[Instance]:
    """Answers that share a rare word with their response, put among other instances' answers."""
    answers = [each.candidates[each.answer or 0] for each in instances]
    for number in range(0, len(instances), _MIXED_ONE_IN):
        response, answer = instances[number].response, answers[number]
        shared = set(lexicon.split(response)) & set(lexicon.split(answer))
        negatives = 1 + number // _MIXED_ONE_IN % 3
        others = answers[number + _MIXING_STRIDE :: _MIXING_STRIDE][:negatives]
        if others and any(word.isalnum() and lexicon.rarity(word) > _RARE_IDF for word in shared):
            place = len(response) % (len(others) + 1)
            candidates = (*others[:place], answer, *others[place:])
            yield Instance(response=response, candidates=candidates, answer=place)
