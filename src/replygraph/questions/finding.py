"""Finding the questions among linked messages, a block at a time, so that memory stays bounded."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, cast

import numpy as np

from replygraph.arrays import NEVER
from replygraph.errors import logger
from replygraph.messages import (
    COLUMNS,
    WEBHOOK,
    Marked,
    Message,
    QuestionReview,
    Status,
    display_name,
    identify,
    is_by_bot,
    new_message,
)
from replygraph.models.base import QuestionModel, QuestionScores
from replygraph.models.registry import question_model
from replygraph.times import elapsed_seconds, to_seconds

REACH = 10_000  # messages; an answer is looked for at least this far after its question
_BLOCK, _MARGIN = 4000, 80
_LATE_IN_THREAD = 30  # beyond the margin, so many more messages of each thread are read

# The least probabilities. They were chosen on dev, for the F of each kind of row.
_QUESTION, _ANSWERED, _ANSWERS, _SOLVED = 0.4, 0.6, 0.5, 0.27
_MOST_CONTINUATIONS, _CONTINUES_WITHIN = 5, 30  # messages

_READ_FIELDS = tuple(name for name in COLUMNS if name != "meta")  # all that a worker is sent
_read_fields = attrgetter(*_READ_FIELDS)

# As `archive.workers` has it: each item, in order, with the result of the task that is made of it.
RunFor = Callable[[Iterable[Any], Callable[[Any], Callable[[], Any]]], Iterator[tuple[Any, Any]]]


@dataclass(frozen=True, kw_only=True)
class Question:
    """A question and its best answer. The fields are the keys of `--to qa`.

    `question_confidence` is the probability that it is a real question, and `answer_confidence`
    that it is one and that `answer` answers it.
    """

    channel: str
    thread: str | None
    question_id: str
    question: str
    asker: str | None
    asker_id: str | None
    asked: str | float | None
    status: Status
    answer_id: str | None
    answer: str | None
    answerer: str | None
    answerer_id: str | None
    answer_ids: tuple[str, ...]
    wait_seconds: float | None
    question_confidence: float
    answer_confidence: float | None


class Answer(NamedTuple):
    """`confidence` is the probability that there is a real question, and that this answers it."""

    message: Message
    wait_seconds: float | None
    confidence: float


class Exchange(NamedTuple):
    """A question with the messages that belong to it.

    `status_confidence` is the probability of its status, if it is a real question.
    """

    message: Message
    continuations: list[Message]
    answers: list[Answer]
    best: Message | None
    status: Status
    question_confidence: float
    answer_confidence: float | None
    status_confidence: float

    def reaches(self, min_confidence: float | None) -> bool:
        """A doubtful answer takes its question along, which is not known to be unanswered."""
        stated = self.answer_confidence if self.best else self.question_confidence
        return (stated or 0) >= (min_confidence or 0)

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in (self.message, *self.continuations))

    def as_question(self) -> Question:
        message, best = self.message, self.best
        return Question(
            channel=message.channel or "default",
            thread=message.thread,
            question_id=str(message.id),
            question=self.text,
            asker=display_name(message),
            asker_id=message.author_id,
            asked=message.time,
            status=self.status,
            answer_id=best.id if best else None,
            answer=best.text if best else None,
            answerer=display_name(best) if best else None,
            answerer_id=best.author_id if best else None,
            answer_ids=tuple(str(answer.message.id) for answer in self.answers),
            wait_seconds=self.answers[0].wait_seconds if self.answers else None,
            question_confidence=self.question_confidence,
            answer_confidence=self.answer_confidence,
        )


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
        scored = run_for(
            blocks, lambda block: partial(_score, list(map(_read_fields, block.messages)))
        )
    else:
        scored = ((block, (model or question_model())(block.messages)) for block in blocks)
    for block, scores in scored:
        yield from _decode(*block, scores)


def _score(packed: Iterable[tuple[Any, ...]]) -> QuestionScores:
    fields = (dict(zip(_READ_FIELDS, values, strict=True)) for values in packed)
    return question_model()([new_message(**each) for each in fields])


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


def _decode(
    block: Sequence[Message], chosen: Sequence[int], held: Sequence[Marked], scores: QuestionScores
) -> Iterator[Exchange]:
    """A review takes the place of the scores. The model never sees it, so it changes no others."""
    asks = scores.question >= _QUESTION
    for row, message in enumerate(block):
        if message.question_review:
            asks[row] = message.question_review.verdict != "not_a_question"
    for row in chosen:
        message = block[row]
        if not asks[row]:
            continue
        if message.question_review:
            exchange = _as_reviewed(message.question_review, held, row)
        elif is_by_bot(message) and WEBHOOK not in message.meta:
            continue  # bots prompt, and ask nothing. But behind a webhook there may be people
        else:
            exchange = _as_scored(block, row, scores)
        near = range(row + 1, min(row + _CONTINUES_WITHIN, len(block)))
        ends = [at for at in near if exchange.answers and block[at] is exchange.answers[0].message]
        following = [block[at] for at in range(row + 1, min([near.stop, *ends])) if not asks[at]]
        yield exchange._replace(continuations=_continuations(message, following))


def _as_scored(block: Sequence[Message], row: int, scores: QuestionScores) -> Exchange:
    candidates, chances = scores.candidates[row], scores.answers[row]
    best = (chances * np.sqrt(scores.best[row])).argmax()  # it should first of all be an answer
    status: Status = "unanswered"
    chance, answers = 1 - scores.answered[row], {}
    if scores.answered[row] >= _ANSWERED and candidates[best] != NEVER:
        status, chance = "answered", scores.answered[row]
        if scores.solved[row] >= _SOLVED:
            status, chance = "solved", min(chance, scores.solved[row])
        for column in (*np.flatnonzero(chances >= _ANSWERS), best):
            at, confidence = candidates[column], float(scores.question[row] * chances[column])
            answers[at] = Answer(block[at], _wait(block[row : at + 1]), round(confidence, 4))
    return Exchange(
        message=block[row],
        continuations=[],
        answers=[answers[at] for at in sorted(answers)],
        best=block[candidates[best]] if answers else None,
        status=status,
        question_confidence=round(float(scores.question[row]), 4),
        answer_confidence=answers[candidates[best]].confidence if answers else None,
        status_confidence=round(float(chance), 4),
    )


def _as_reviewed(review: QuestionReview, held: Sequence[Marked], row: int) -> Exchange:
    """Its only answer is the one that the review names, since the others would be guesses."""
    span, answers = [held[row][0]], []
    for message, _ in held[row + 1 : row + 1 + REACH] if review.answer_id is not None else ():
        if message.channel != span[0].channel:
            break
        span.append(message)
        if message.id == review.answer_id:
            answers.append(Answer(message, _wait(span), 1.0))
            break
    return Exchange(
        message=span[0],
        continuations=[],
        answers=answers,
        best=answers[0].message if answers else None,
        status=cast(Status, review.verdict),
        question_confidence=1.0,
        answer_confidence=1.0 if answers else None,
        status_confidence=1.0,
    )


def _continuations(question: Message, following: Sequence[Message]) -> list[Message]:
    """The asker's own replies to the question, and to those."""
    own = [question]
    for message in following:
        if message.reply_to and any(message.reply_to[0] == each.id for each in own):
            asker, writer = identify([question, message])
            if asker and asker == writer and message.channel == question.channel:
                own.append(message)
    return [message for message in own[1:] if message.text.strip()][:_MOST_CONTINUATIONS]


def _wait(span: Sequence[Message]) -> float | None:
    """From the first to the last. Those between show how often midnight passed."""
    start, end = span[0].time, span[-1].time
    if start is None or end is None or (scale := to_seconds(start)[0]) != to_seconds(end)[0]:
        return None
    times = [message.time for message in span] if scale == "clock" else [start, end]
    return round(max(elapsed_seconds(times)[-1], 0.0), 3)
