"""Who asks and who helps: a row for each person."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from statistics import median

from replygraph.messages import Identity, Marked, Message, display_name, is_by_bot
from replygraph.questions.exchanges import Exchange
from replygraph.questions.finding import RunFor, find_exchanges, warning_of_no_authors

# As in help-bot, HelpBot and github[bot], but not Talbot.
_BOT_NAME = re.compile(r"(?:(?:^|[\W\d_])(?i:bot)|[a-z](?:Bot|BOT)|^(?i:slackbot))[\W\d_]*$")
_LEAST_COMMANDS = 5  # a bot of any name mostly speaks right after a command, such as !paste


@dataclass(frozen=True, kw_only=True)
class Person:
    """What one person wrote, asked and answered. The fields are the keys of `--to people`.

    Only others' questions count as answered, each once. `answers_solved` are those that were
    solved with this person's answer as the best one.
    """

    person: str
    person_id: str | None
    bot: bool
    messages: int
    questions_asked: int
    answers_given: int
    answers_solved: int
    people_helped: int
    median_answer_seconds: float | None


@dataclass(slots=True)
class _Tally:
    name: str
    identifier: str | None = None
    is_marked_bot: bool = False
    messages: int = 0
    after_commands: int = 0
    questions: int = 0
    answers: int = 0
    solved: int = 0
    helped: set[Identity] = field(default_factory=set)
    waits: list[float] = field(default_factory=list)

    def as_person(self) -> Person:
        obeys = self.after_commands >= max(_LEAST_COMMANDS, 0.7 * self.messages)
        return Person(
            person=self.name,
            person_id=self.identifier,
            bot=self.is_marked_bot or obeys or _BOT_NAME.search(self.name) is not None,
            messages=self.messages,
            questions_asked=self.questions,
            answers_given=self.answers,
            answers_solved=self.solved,
            people_helped=len(self.helped),
            median_answer_seconds=round(median(self.waits), 3) if self.waits else None,
        )


class _Tallies:
    """By person. As in `identify`, a name without an id is the first person who had that name."""

    def __init__(self) -> None:
        self.by_person: dict[Identity, _Tally] = {}
        self._by_name: dict[str, Identity] = {}
        self._by_id: dict[str, Identity] = {}
        self._claimed: set[Identity] = set()  # names that turned out to have an id

    def identity(self, message: Message) -> Identity | None:
        name, identifier = (message.author or "").casefold(), message.author_id
        if not identifier:
            return self._by_name.setdefault(name, ("name", name)) if name else None
        if identifier not in self._by_id:
            known = self._by_name.setdefault(name, ("id", identifier))
            is_unclaimed = known[0] == "name" and known not in self._claimed
            self._claimed.add(known)
            self._by_id[identifier] = known if is_unclaimed else ("id", identifier)
        return self._by_id[identifier]

    def of(self, message: Message) -> _Tally:
        """A message with no author counts for nobody."""
        if not (identity := self.identity(message)):
            return _Tally("")
        if not (tally := self.by_person.get(identity)):
            tally = self.by_person[identity] = _Tally(str(display_name(message)))
        tally.identifier = tally.identifier or message.author_id
        tally.is_marked_bot |= is_by_bot(message)
        return tally

    def counting(self, messages: Iterable[Marked]) -> Iterator[Marked]:
        commander = None
        for message, is_chosen in messages:
            if is_chosen and message.kind != "system":
                tally = self.of(message)
                tally.messages += 1
                tally.after_commands += commander is not None and commander is not tally
                commander = tally if message.text.startswith("!") else None
            yield message, is_chosen

    def add(self, exchange: Exchange) -> None:
        asker = self.identity(exchange.message)
        self.of(exchange.message).questions += 1
        best = exchange.best and self.identity(exchange.best)
        first_answers = {self.identity(each.message): each for each in reversed(exchange.answers)}
        for helper, (message, wait, _) in first_answers.items():
            if helper != asker:
                tally = self.of(message)
                tally.answers += 1
                tally.solved += exchange.status == "solved" and helper == best
                tally.helped.update([asker] if asker else [])
                tally.waits += [] if wait is None else [wait]


def find_people(
    messages: Iterable[Marked], min_confidence: float | None = None, run_for: RunFor | None = None
) -> list[Person]:
    """Over all channels, those who answered most first. A period chooses the questions."""
    tallies = _Tallies()
    for exchange in find_exchanges(
        tallies.counting(warning_of_no_authors(messages)), run_for=run_for
    ):
        if exchange.reaches(min_confidence):
            tallies.add(exchange)
    people = [tally.as_person() for tally in tallies.by_person.values()]
    return sorted(
        people, key=lambda each: (-each.answers_given, -each.answers_solved, -each.messages)
    )
