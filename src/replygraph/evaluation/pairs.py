"""Making ranking instances from quotations or known replies, as Ji et al. do (section 2.2)."""

import html
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import NamedTuple, Unpack

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.labels import LabelledChannel, ReadChannel, read_channels
from replygraph.instances import Instance, as_context, context_near
from replygraph.messages import speaker, written_positions
from replygraph.models.base import LOOK_BACK
from replygraph.readers.inputs import Input
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.sources import Source
from replygraph.text.segment import UNSPACED, find_words, split_sentences

QUOTATIONS, REPLIES = "quotations", "replies"  # the kinds of instance

_NEGATIVES = 4  # wrong candidates of an instance, at most
_LONGEST_DIALOGUE = 300  # messages; a longer channel is no single dialogue
_QUOTING_PER_REPLY = 0.1  # a file with more quoting messages for each known reply is a forum
_SEARCHED = 50  # earlier messages that may be the quoted one, where the parent is not known
_LEAST_PART = 0.5  # of a sentence, for a quotation of a part to stand for it

# Two characters count as a word where no spaces show the words.
_WORD = re.compile(rf"(?<!\S)[{UNSPACED}]{{1,4}}(?!\S)|[{UNSPACED}]{{1,2}}|[^\s{UNSPACED}]+")
_QUOTE_MARK = re.compile(r"\s*(?:(?:>|&gt;)\s*)+")
_LINK_TARGET = re.compile(r"(?<=\])\(\S+\)")  # in Markdown


@dataclass(frozen=True)
class Limits:
    """The fewest and the most words that an utterance may have."""

    least: int
    most: int | None = None

    def allow(self, text: str) -> bool:
        words = sum(any(map(str.isalnum, word)) for word in _WORD.findall(text))
        return bool(text.strip()) and self.least <= words <= (self.most or words)


LIMITS = {QUOTATIONS: Limits(7, 45), REPLIES: Limits(0)}


class _Post(NamedTuple):
    """A message without its quoted lines, and the `_key` of each of its sentences."""

    text: str
    sentences: list[str]
    keys: list[str]


def pairs(
    source: Input,
    *,
    kind: str | None = None,
    min_words: int | None = None,
    max_words: int | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> list[Instance]:
    """The instances that `replygraph pairs` writes.

    With no `kind`, a file that quotes often gives quotations, and any other its replies.
    """
    if kind is not None and kind not in LIMITS:
        raise ReplyGraphError(f"unknown kind '{kind}'; choose from: {', '.join(LIMITS)}")
    inputs, selection = open_input(source, **reading)
    channels = list(read_channels(inputs, selection))
    kinds = kinds_of(channels) if kind is None else [kind] * len(channels)
    instances: list[Instance] = []
    for each, own in zip(channels, kinds, strict=True):
        least = LIMITS[own].least if min_words is None else min_words
        most = LIMITS[own].most if max_words is None else max_words
        if most is not None and most < least:
            raise ReplyGraphError(f"no utterance has at least {least} and at most {most} words")
        instances += channel_instances(each, own, Limits(least, most), seed=seed, whole=True)
    if not instances:
        count = sum(len(each.labelled.messages) for each in channels)
        raise ReplyGraphError(
            f"{inputs.name}: its {count:,} messages give no instance. One needs a known reply to "
            "someone else, or a line that begins with > and quotes an earlier message; "
            "a second candidate; and utterances within --min-words and --max-words"
        )
    logger.info("%s instances, from %s", f"{len(instances):,}", " and ".join(sorted(set(kinds))))
    return instances


def kinds_of(channels: Sequence[ReadChannel], *, least_share: float = 0) -> list[str]:
    """The kind of instance that each channel gives, which is the same throughout a file.

    For quotations, more than `least_share` of the file's messages must quote.
    """
    counts: defaultdict[Source | None, Counter[str]] = defaultdict(Counter)
    for channel, _, source, _ in channels:
        counts[source].update(
            messages=len(channel.messages),
            quoting=sum(any(_quotations(message.text)) for message in channel.messages),
            replies=sum(own not in ((), (at,)) for at, own in enumerate(channel.parents)),
        )
    forums = {
        source
        for source, own in counts.items()
        if own["quoting"] > max(_QUOTING_PER_REPLY * own["replies"], least_share * own["messages"])
    }
    return [QUOTATIONS if each.source in forums else REPLIES for each in channels]


def channel_instances(
    channel: ReadChannel, kind: str, limits: Limits, *, seed: int, whole: bool
) -> Iterator[Instance]:
    """One channel's instances. With `whole`, a short dialogue is the context of all of its own."""
    if kind == QUOTATIONS:
        return _quotation_instances(channel.labelled, channel.chosen.tolist(), limits, seed)
    return _reply_instances(channel.labelled, limits, whole=whole)


def without_quotations(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _QUOTE_MARK.match(line))


def _reply_instances(
    channel: LabelledChannel, limits: Limits, *, whole: bool
) -> Iterator[Instance]:
    """One for each known link to someone else. The negatives are others' newest turns."""
    written = written_positions(channel.messages)
    row_of = {position: row for row, position in enumerate(written)}
    turns = [channel.messages[position].text for position in written]
    speakers = [speaker(channel.messages[position]) for position in written]
    allowed = [limits.allow(turn) for turn in turns]
    dialogue = as_context(turns) if whole and len(turns) <= _LONGEST_DIALOGUE else None

    def may_precede(other: int, row: int) -> bool:
        return allowed[other] and (speakers[row] is None or speakers[other] != speakers[row])

    for position in channel.scored.tolist():
        row = row_of.get(position)
        if row is None or not allowed[row]:
            continue
        parents = [row_of[p] for p in channel.parents[position] if p in row_of and p != position]
        earlier = range(row - 1, max(row - LOOK_BACK, 0) - 1, -1)
        others = (other for other in earlier if other not in parents and may_precede(other, row))
        negatives = list(islice(others, _NEGATIVES)) if parents else []
        for parent in parents:
            if negatives and may_precede(parent, row):
                rows = sorted([parent, *negatives])
                context = dialogue or context_near(turns, row, rows)
                yield Instance(
                    response=turns[row],
                    candidates=tuple(turns[each] for each in rows),
                    answer=rows.index(parent),
                    response_context=context,
                    candidate_context=context,
                )


def _quotation_instances(
    channel: LabelledChannel, chosen: Iterable[int], limits: Limits, seed: int
) -> Iterator[Instance]:
    """One for each quotation. The answer is its last sentence, and none of it is a negative."""
    for position in chosen:
        text = _with_continued_quotations(channel, position)
        for quoted, reply in _quotations(text):
            keys = [key for key in map(_key, quoted) if key]
            if not (keys and limits.allow(reply)):
                continue
            found = _find_quoted(channel, position, keys[-1])
            if found is None:
                continue
            post, answer = found
            if not limits.allow(post.sentences[answer]) or _key(reply) in post.keys:
                continue
            others = {
                key: index
                for index, key in enumerate(post.keys)
                if limits.allow(post.sentences[index])
                and key != post.keys[answer]
                and not any(_stands_for(each, key) for each in keys)
            }
            if not others:
                continue
            # Seeded by the text, so that the rest of the input does not change an instance.
            draw = random.Random(f"{seed} {keys[-1]} {_key(reply)}")
            negatives = draw.sample(list(others.values()), min(_NEGATIVES, len(others)))
            indices = sorted([answer, *negatives])
            yield Instance(
                response=reply,
                candidates=tuple(post.sentences[index] for index in indices),
                answer=indices.index(answer),
                response_context=_post(text).text,
                candidate_context=post.text,
            )


def _quotations(text: str) -> Iterator[tuple[list[str], str]]:
    """Each run of quoted lines as sentences, with the sentence right after it."""
    quoted: list[str] = []
    for line in text.split("\n"):
        if mark := _QUOTE_MARK.match(line):
            quoted += split_sentences(line[mark.end() :])
        elif quoted and _key(line):
            yield quoted, split_sentences(line)[0]
            quoted = []


def _with_continued_quotations(channel: LabelledChannel, position: int) -> str:
    """The message's text, with a mark on each line that continues a quotation.

    In Markdown a quotation may run on with no mark, but in chat that line is the reply. So it is
    marked only if an earlier message has it.
    """
    lines = channel.messages[position].text.split("\n")
    for number in range(1, len(lines)):
        if _QUOTE_MARK.match(lines[number - 1]) and not _QUOTE_MARK.match(lines[number]):
            key = _key("".join(split_sentences(lines[number])[:1]))
            if key and _find_quoted(channel, position, key):
                lines[number] = f"> {lines[number]}"
    return "\n".join(lines)


def _find_quoted(channel: LabelledChannel, position: int, key: str) -> tuple[_Post, int] | None:
    """The earlier message of another author that has the sentence, and the sentence's index."""
    messages = channel.messages
    parents = [parent for parent in channel.parents[position] if parent != position]
    earlier = range(position - 1, max(position - _SEARCHED, 1) - 1, -1)
    own = speaker(messages[position])
    for other in chain(parents, [0], () if parents else earlier):
        if other < position and (own is None or speaker(messages[other]) != own):
            post = _post(messages[other].text)
            for index, theirs in enumerate(post.keys):
                if _stands_for(key, theirs):
                    return post, index
    return None


def _stands_for(quoted: str, sentence: str) -> bool:
    return quoted in sentence and len(quoted) >= _LEAST_PART * len(sentence)


@lru_cache(maxsize=256)
def _post(text: str) -> _Post:
    own = without_quotations(text)
    sentences = [each for line in own.split("\n") for each in split_sentences(line)]
    return _Post(own, sentences, [_key(sentence) for sentence in sentences])


def _key(sentence: str) -> str:
    """A sentence's words, however it is marked up, with a space on either side of each."""
    plain = _LINK_TARGET.sub("", html.unescape(sentence))
    words = [span.word for span in find_words(plain, ()) if span.word[0].isalnum()]
    return f" {' '.join(words)} " if words else ""
