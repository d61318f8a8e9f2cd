"""What the model learns from: instances, utterances in their contexts, and their lexicon."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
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
from replygraph.text.segment import LOANWORD, LONGEST_UNSPACED_WORD, find_words, unspaced_runs
from replygraph.training.splits import hold_back_at_random

_LEAST = 4  # utterances; and instances, to learn to rank
_RUN, _INSTANCE_RUN = 100, 30  # so many in a row are held back together
_FORUM = 0.05  # of the messages; where fewer quote, they are a chat


_SHORT_RUN = 4  # characters; one that stands alone is taken for a word
_MERGING_ROUNDS = 4
_LEAST_ASSOCIATION = 0.45  # normalised pointwise mutual information
_LEAST_MERGED = 3
_SAID = 3  # times for each message of its owner


_BARE_ONE_IN, _MIXED_ONE_IN = 6, 5
_TELLING = 4.5  # IDF: a word of about one utterance in a hundred
_STRIDE = 41  # instances, which is mostly another conversation of the same source


class Utterance(NamedTuple):
    text: str
    context: str


@dataclass(frozen=True)
class Part:
    """The utterances are those that are `placed` in a context, and the messages of the `chats`.

    `documents` hold the text once each, for counting. `channels` are the chats with their labels.
    Instances of the same `origins` share text, so they are held back together.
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
    train = _read(inputs, selection, config.seed)
    dev = Part() if dev_inputs is None else _read(dev_inputs, Selection(), config.seed)
    if (count := len(train.texts)) < _LEAST:
        raise ReplyGraphError(
            f"{inputs.name}: too small for a vocabulary: it has {count} utterances, "
            f"and training needs at least {_LEAST}"
        )
    if len(train.instances) < _LEAST:
        train, dev = replace(train, instances=[], origins=[]), replace(dev, instances=[])
    if dev_inputs and not (dev.instances if train.instances else dev.texts):
        lack = "no instance with an answer and a second candidate" if train.instances else "no text"
        raise ReplyGraphError(f"{dev_inputs.name}: it has {lack}, so it cannot choose the epoch")
    return Corpus(*((train, dev) if dev_inputs else _hold_back(train, config)), inputs.name)


def _read(inputs: Inputs, selection: Selection, seed: int) -> Part:
    of_instances, of_messages = separate(inputs, selection)
    part = Part(has_messages=of_messages is not None)
    if of_instances:
        instances = list(read_instances(of_instances))
        part.instances.extend(i for i in instances if i.answer is not None and i.candidates[1:])
        part.origins.extend(each.candidate_context or id(each) for each in part.instances)
        _add_instance_text(part, instances)
    channels = list(read_channels(of_messages, selection)) if of_messages else []
    for channel, kind in zip(channels, kinds_of(channels, least_share=_FORUM), strict=True):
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
    run = min(_RUN, max(len(part.texts) // 10, 1))
    wholes: list[Sequence[Any]] = [part.placed, *part.chats]
    runs = [whole[start : start + run] for whole in wholes for start in range(0, len(whole), run)]
    kept, held = map(
        _of_runs, hold_back_at_random(runs, range(len(runs)), config.validation, config.seed)
    )
    too_few = len(set(part.origins)) * config.validation < 1
    groups = range(len(part.origins)) if too_few else part.origins
    instances = hold_back_at_random(part.instances, groups, config.validation, config.seed)
    return (
        replace(part, instances=instances[0], placed=kept.placed, chats=kept.chats),
        replace(held, instances=instances[1]),
    )


def _of_runs(runs: Sequence[Any]) -> Part:
    return Part(
        placed=[each for run in runs if isinstance(run[0], Utterance) for each in run],
        chats=[run for run in runs if isinstance(run[0], Message)],
    )


def count_words(texts: Sequence[str], least_count: int) -> Counter[str]:
    runs = Counter(run for text in texts for run in unspaced_runs(text))
    found = _unspaced_words(runs)
    known = {word for word, count in found.items() if count >= least_count}
    counts = Counter(span.word for text in texts for span in find_words(text, known))
    # A longer match can starve a word. Its characters then go to the others.
    known = {word for word in known if counts[word] >= least_count}
    if runs:
        counts = Counter(span.word for text in texts for span in find_words(text, known))
    return counts


def without_names(counts: Counter[str], authors: Mapping[str, int]) -> Counter[str]:
    """People are no topic. A name that is said far more often than it writes is also a word."""
    written: Counter[str] = Counter()
    for author, messages in authors.items():
        written.update({span.word: messages for span in find_words(author, counts)})
    names = {word for word in written if len(word) > 2 and counts[word] <= _SAID * written[word]}
    return Counter({word: count for word, count in counts.items() if word not in names})


def make_lexicon(words: Sequence[str], utterances: Sequence[str]) -> Lexicon:
    known = set(words)
    holders = Counter(
        word for text in utterances for word in {span.word for span in find_words(text, known)}
    )
    shares = [(holders[word] + 1) / (len(utterances) + 1) for word in words]
    return Lexicon(words, [float(f"{share:.3g}") for share in shares])


def _unspaced_words(runs: Mapping[str, int]) -> Counter[str]:
    """Short runs and katakana are words. In the rest, neighbours that go together are joined."""
    words = Counter(
        {run: n for run, n in runs.items() if len(run) <= _SHORT_RUN or LOANWORD.fullmatch(run)}
    )
    long = [(list(run), count) for run, count in runs.items() if run not in words]
    for _ in range(_MERGING_ROUNDS):
        ties = _associations(long)
        long = [(_merged(parts, ties), count) for parts, count in long]
    for parts, count in long:
        for part in parts:
            words[part] += count
    return words


def _associations(runs: Iterable[tuple[list[str], int]]) -> dict[tuple[str, str], float]:
    singles: Counter[str] = Counter()
    pairs: Counter[tuple[str, str]] = Counter()
    for parts, count in runs:
        singles.update(parts * count)
        pairs.update(list(pairwise(parts)) * count)
    total = singles.total()
    return {
        (left, right): math.log(count * total / singles[left] / singles[right])
        / math.log(total / count)
        for (left, right), count in pairs.items()
        if count >= _LEAST_MERGED and len(left + right) <= LONGEST_UNSPACED_WORD
    }


def _merged(parts: list[str], ties: Mapping[tuple[str, str], float]) -> list[str]:
    strengths = [*(ties.get(pair, 0.0) for pair in pairwise(parts)), 0.0]
    merged, at = [], 0
    while at < len(parts):
        joins = strengths[at] >= _LEAST_ASSOCIATION and strengths[at] >= strengths[at + 1]
        merged.append("".join(parts[at : at + 1 + joins]))
        at += 1 + joins
    return merged


def with_variations(instances: Sequence[Instance], lexicon: Lexicon) -> list[Instance]:
    """Users need not give contexts, and their candidates need not come from one conversation."""
    some = [i for i in instances[::_BARE_ONE_IN] if i.response_context or i.candidate_context]
    bare = (replace(each, response_context="", candidate_context="") for each in some)
    return [*instances, *bare, *_among_strangers(instances, lexicon)]


def _among_strangers(instances: Sequence[Instance], lexicon: Lexicon) -> Iterator[Instance]:
    """Answers that the response echoes, in any place among those of other instances."""
    answers = [each.candidates[each.answer or 0] for each in instances]
    for number in range(0, len(instances), _MIXED_ONE_IN):
        response, answer = instances[number].response, answers[number]
        shared = set(lexicon.split(response)) & set(lexicon.split(answer))
        others = answers[number + _STRIDE :: _STRIDE][: 1 + number // _MIXED_ONE_IN % 3]
        if others and any(word.isalnum() and lexicon.rarity(word) > _TELLING for word in shared):
            place = len(response) % (len(others) + 1)
            candidates = (*others[:place], answer, *others[place:])
            yield Instance(response=response, candidates=candidates, answer=place)
