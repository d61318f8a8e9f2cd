"""Quotation-reply instances: which sentence of a post does a reply answer?"""

import html
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.lexicon import find_words
from replygraph.features.sentences import split_sentences
from replygraph.instances import Instance
from replygraph.messages import Message, speaker
from replygraph.pairing.limits import NEGATIVES, Limits

_QUOTED = re.compile(r"\s*(?:(?:>|&gt;)\s*)+")
_LINK_TARGET = re.compile(r"(?<=\])\(\S+\)")
_SEARCHED = 50  # earlier messages, where the parent is not known
_LEAST_PART = 0.5  # of a sentence, for a quotation of a part to stand for it


class Quotation(NamedTuple):
    quoted: list[str]
    reply: str


class _Post(NamedTuple):
    """A message without its quoted lines. A key is a sentence's words, however it is marked up."""

    text: str
    sentences: list[str]
    keys: list[str]


def quotations(text: str) -> Iterator[Quotation]:
    """Each run of quoted lines as sentences, with the sentence right after it."""
    quoted: list[str] = []
    for line in text.split("\n"):
        if mark := _QUOTED.match(line):
            quoted += split_sentences(line[mark.end() :])
        elif quoted and _key(line):
            yield Quotation(quoted, split_sentences(line)[0])
            quoted = []


def without_quotations(text: str) -> str:
    return "\n".join(line for line in text.split("\n") if not _QUOTED.match(line))


def quotation_instances(
    channel: LabelledChannel, chosen: Iterable[int], limits: Limits, seed: int
) -> Iterator[Instance]:
    """The answer is the last quoted sentence. No other quoted one is a negative."""
    for position in chosen:
        text = _with_continued_quotations(channel, position)
        for quoted, reply in quotations(text):
            keys = [key for key in map(_key, quoted) if key]
            found = _source(channel, position, keys[-1]) if keys and limits.allow(reply) else None
            if found is None:
                continue
            post, answer = found
            others = {
                key: index
                for index, key in enumerate(post.keys)
                if limits.allow(post.sentences[index])
                and key != post.keys[answer]
                and not any(_stands_for(each, key) for each in keys)
            }
            if others and limits.allow(post.sentences[answer]) and _key(reply) not in post.keys:
                # Seeded by the text, so that the rest of the input does not change an instance.
                draw = random.Random(f"{seed} {keys[-1]} {_key(reply)}")
                negatives = draw.sample(list(others.values()), min(NEGATIVES, len(others)))
                indices = sorted([answer, *negatives])
                yield Instance(
                    response=reply,
                    candidates=tuple(post.sentences[index] for index in indices),
                    answer=indices.index(answer),
                    response_context=_post(text).text,
                    candidate_context=post.text,
                )


def _with_continued_quotations(channel: LabelledChannel, position: int) -> str:
    """In Markdown a quotation may run on with no mark; in chat, that line is the reply."""
    lines = channel.messages[position].text.split("\n")
    for number in range(1, len(lines)):
        if _QUOTED.match(lines[number - 1]) and not _QUOTED.match(lines[number]):
            key = _key("".join(split_sentences(lines[number])[:1]))
            if key and _source(channel, position, key):
                lines[number] = f"> {lines[number]}"
    return "\n".join(lines)


def _source(channel: LabelledChannel, position: int, key: str) -> tuple[_Post, int] | None:
    """The earlier message of another author that has the sentence, and where."""
    messages: Sequence[Message] = channel.messages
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
    plain = _LINK_TARGET.sub("", html.unescape(sentence))
    words = [span.word for span in find_words(plain, ()) if span.word[0].isalnum()]
    return f" {' '.join(words)} " if words else ""
