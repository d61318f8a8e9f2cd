"""Finding the questions among linked messages, a block at a time, so that memory stays bounded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from replygraph.errors import logger
from replygraph.messages import FIELDS, Marked, Message, unpacked
from replygraph.models.base import QuestionModel, QuestionScores
from replygraph.models.registry import question_model
from replygraph.questions.exchanges import REACH, Exchange, Question, decode

_BLOCK, _MARGIN = 3000, 80
_LATE_IN_THREAD = 30  # beyond the margin, so many more messages of each thread are read

_packed = attrgetter(*FIELDS[: FIELDS.index("meta")])  # all that a worker is sent

# As `archive.workers` has it: each item, in order, with the result of the task that is made of it.
RunFor = Callable[[Iterable[Any], Callable[[Any], Callable[[], Any]]], Iterator[tuple[Any, Any]]]


class _Block(NamedTuple):
    """Some messages with what lies around them, and the places of the chosen ones among them."""

    messages: list[Message]
    chosen: list[int]
    held: list[Marked]  # all from the first of those to the end of their reach


def find_exchanges(
    messages: Iterable[Marked], model: QuestionModel | None = None, run_for: RunFor | None = None
) -> Iterator[Exchange]:
    """Those of the chosen period, in order. The messages have ids, and come channel by channel.

    With `run_for`, other processes score the blocks, with the shipped model.
    """
    written = (each for each in messages if each[0].kind != "system")
    blocks = (block for block in _blocks(written) if block.chosen)
    if run_for:
        scored = run_for(blocks, lambda block: partial(_score, list(map(_packed, block.messages))))
    else:
        scored = ((block, (model or question_model())(block.messages)) for block in blocks)
    for block, scores in scored:
        yield from decode(block.messages, block.chosen, block.held, scores)


def _score(messages: Iterable[tuple[Any, ...]]) -> QuestionScores:
    return question_model()(list(map(unpacked, messages)))


def find_questions(
    messages: Iterable[Marked], min_confidence: float | None, run_for: RunFor | None = None
) -> Iterator[Question]:
    found = find_exchanges(warning_of_no_authors(messages), run_for=run_for)
    exchanges = _warning_of_lacking_answers(found)
    return (each.as_question() for each in exchanges if each.reaches(min_confidence))


def _warning_of_lacking_answers(exchanges: Iterable[Exchange]) -> Iterator[Exchange]:
    lacking = []
    for exchange in exchanges:
        review = exchange.message.question_review
        if review and review.answer_id is not None and not exchange.best:
            lacking.append((exchange.message.id, review.answer_id))
        yield exchange
    if lacking:
        logger.warning(
            "the review of question %r names the answer %r, which is not among the next %s "
            "messages of its channel%s",
            *lacking[0],
            f"{REACH:,}",
            f" ({len(lacking):,} such reviews)" if lacking[1:] else "",
        )


def warning_of_no_authors(messages: Iterable[Marked]) -> Iterator[Marked]:
    has_authors: dict[str | None, bool] = {}
    for message, is_chosen in messages:
        if is_chosen and message.kind != "system" and not has_authors.get(message.channel):
            has_authors[message.channel] = bool(message.author or message.author_id)
        yield message, is_chosen
    if without := [channel for channel, has_any in has_authors.items() if not has_any]:
        logger.warning(
            "channel %r has no authors, so answers cannot be told from the asker's own words%s",
            without[0] or "default",
            f" ({len(without):,} such channels)" if without[1:] else "",
        )


def _blocks(messages: Iterator[Marked]) -> Iterator[_Block]:
    held: list[Marked] = []
    first = 0
    while held := held + list(islice(messages, first + _BLOCK + REACH - len(held))):
        stop = first + _BLOCK
        block = [message for message, _ in held[: stop + _MARGIN]]
        chosen = [at for at in range(first, min(stop, len(held))) if held[at][1]]
        if chosen:
            block += _late_replies(block, (message for message, _ in held[stop + _MARGIN :]))
        yield _Block(block, chosen, held)
        held, first = held[stop - _MARGIN :] if len(held) > stop else [], _MARGIN


def _late_replies(block: Sequence[Message], later: Iterable[Message]) -> list[Message]:
    """Of the later messages, those that answer one of the block, or go on in one of its threads."""
    channel = block[-1].channel
    ids = {message.id for message in block if message.channel == channel}
    threads = {message.thread for message in block if message.channel == channel} - {None}
    taken: Counter[str | None] = Counter()
    late = []
    for message in later:
        if message.channel != channel:
            break
        has_room = message.thread in threads and taken[message.thread] < _LATE_IN_THREAD
        if has_room or (message.reply_to and message.reply_to[0] in ids):
            taken[message.thread] += 1
            late.append(message)
    return late
