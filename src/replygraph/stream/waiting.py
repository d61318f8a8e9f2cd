"""Who is waiting: the questions of a live channel that have had no answer for some time."""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from numbers import Real
from typing import NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.messages import Message
from replygraph.questions.exchanges import Question
from replygraph.questions.finding import find_exchanges
from replygraph.readers.inputs import span_in_seconds
from replygraph.times import Moment, elapsed_between, moment_of, normalise_time, to_seconds

Span = float | str | timedelta
Now = float | str | datetime | None


class OpenQuestions(NamedTuple):
    """A channel's unanswered questions, with how long before its `latest` time each was asked."""

    questions: list[tuple[float | None, Question]]
    latest: Moment | None

    @classmethod
    def among(cls, messages: Sequence[Message]) -> "OpenQuestions":
        moments = [moment_of(message.time) for message in messages]
        timed = zip(messages, moments, elapsed_between(moments), strict=True)
        elapsed = {message.id: seconds for message, moment, seconds in timed if moment}
        end = next(reversed(elapsed.values()), 0)
        questions = [
            (end - elapsed[each.message.id] if each.message.id in elapsed else None, each)
            for each in find_exchanges((message, True) for message in messages)
            if each.status == "unanswered"
        ]
        latest = next(filter(None, reversed(moments)), None)
        return cls([(age, each.as_question()) for age, each in questions], latest)

    def waits(self, now: Moment | None) -> Iterator[tuple[float, Question]]:
        """Each with the seconds that it has waited, which are 0 if it has no time."""
        quiet = 0.0
        if self.latest and now and now[0] == self.latest[0]:
            quiet = elapsed_between([self.latest, now])[1]
        elif self.latest and self.latest[0] == "date":
            quiet = time.time() - self.latest[1]
        for age, question in self.questions:
            yield 0 if age is None else max(age + quiet, 0), question


def checked_span(span: object) -> float:
    """In seconds."""
    seconds = span.total_seconds() if isinstance(span, timedelta) else span
    seconds = span_in_seconds(seconds) if isinstance(seconds, str) else seconds
    if not isinstance(seconds, Real) or isinstance(seconds, bool) or not float(seconds) >= 0:
        raise ReplyGraphError(f"{span!r:.40} is no time to wait; write seconds, or such as 30m")
    return float(seconds)


def checked_now(now: Now) -> Moment | None:
    try:
        return None if now is None else to_seconds(normalise_time(now))
    except ValueError as error:
        raise ReplyGraphError(f"now: {error}") from None
