"""A question with its answers, from the model's scores or from a person's review."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

from replygraph.arrays import NEVER
from replygraph.messages import (
    WEBHOOK,
    Marked,
    Message,
    QuestionReview,
    Status,
    display_name,
    identify,
    is_by_bot,
)
from replygraph.models.base import QuestionScores
from replygraph.times import elapsed_between, moment_of

REACH = 10_000  # messages; an answer is looked for at least this far after its question

# The least probabilities. They were chosen on dev, for the F of each kind of row.
_QUESTION, _ANSWERED, _ANSWERS, _SOLVED = 0.4, 0.6, 0.5, 0.27
_MOST_CONTINUATIONS, _CONTINUES_WITHIN = 5, 30  # messages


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


def decode(
    block: Sequence[Message], chosen: Sequence[int], held: Sequence[Marked], scores: QuestionScores
) -> Iterator[Exchange]:
    """A review takes the place of the scores. The model never sees it, so it changes no others."""
    asks = (scores.question >= _QUESTION).tolist()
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
        own = _continuations(exchange, block, asks, row)
        yield exchange._replace(continuations=own) if own else exchange


def _as_scored(block: Sequence[Message], row: int, scores: QuestionScores) -> Exchange:
    candidates, chances = scores.candidates[row].tolist(), scores.answers[row].tolist()
    question, answered = float(scores.question[row]), float(scores.answered[row])
    # It should first of all be an answer.
    best = int((scores.answers[row] ** 2 * scores.best[row]).argmax())
    status: Status = "unanswered"
    chance, answers = 1 - answered, {}
    if answered >= _ANSWERED and candidates[best] != NEVER:
        status, chance = "answered", answered
        if scores.solved[row] >= _SOLVED:
            status, chance = "solved", min(chance, float(scores.solved[row]))
        for column, (at, own) in enumerate(zip(candidates, chances, strict=True)):
            if own >= _ANSWERS or column == best:
                answers[at] = Answer(
                    block[at], _wait(block[row : at + 1]), round(question * own, 4)
                )
    return Exchange(
        message=block[row],
        continuations=[],
        answers=list(answers.values()),
        best=block[candidates[best]] if answers else None,
        status=status,
        question_confidence=round(question, 4),
        answer_confidence=answers[candidates[best]].confidence if answers else None,
        status_confidence=round(chance, 4),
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


def _continuations(
    exchange: Exchange, block: Sequence[Message], asks: Sequence[bool], row: int
) -> list[Message]:
    """The asker's own replies to the question, and to those, up to its first answer."""
    question, own = exchange.message, []
    ids, end = {question.id}, exchange.answers[0].message if exchange.answers else None
    for at, message in enumerate(block[row + 1 : row + _CONTINUES_WITHIN], row + 1):
        if message is end:
            break
        if message.reply_to and message.reply_to[0] in ids and not asks[at]:
            asker, writer = identify([question, message])
            if asker and asker == writer and message.channel == question.channel:
                own.append(message)
                ids.add(message.id)
    return [message for message in own if message.text.strip()][:_MOST_CONTINUATIONS]


def _wait(span: Sequence[Message]) -> float | None:
    """From the first to the last. Those between show how often midnight passed."""
    start, end = moment_of(span[0].time), moment_of(span[-1].time)
    if start is None or end is None or start[0] != end[0]:
        return None
    moments = [moment_of(each.time) for each in span] if start[0] == "clock" else [start, end]
    return round(max(elapsed_between(moments)[-1], 0.0), 3)
