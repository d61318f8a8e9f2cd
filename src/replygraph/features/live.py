"""Reading a channel as it arrives: each line once, with a roster that does not grow."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from replygraph.features.mentions import Mentions, names_in, new_roster
from replygraph.features.roster import Naming, Roster
from replygraph.features.transcript import Reading
from replygraph.features.wording import Wording, read_wording
from replygraph.messages import Message
from replygraph.times import Moment, moment_of

# The roster is made anew from the latest lines at fixed positions. So a reading depends on those
# lines alone, and comes out the same after a restart.
RENEWAL = 128


class Line(NamedTuple):
    """People are known by their identities. A system line has no wording."""

    message: Message
    author: str | int
    name: str
    named: dict[str | int, Naming]
    wording: Wording | None
    moment: Moment | None


class LiveReader:
    """It knows the people of about the latest `reach` lines."""

    def __init__(self, reach: int, *, any_script: bool) -> None:
        self._any_script = any_script
        self._latest: deque[tuple[int, Message]] = deque(maxlen=reach)
        self._roster: Roster | None = None

    def pass_over(self, position: int, message: Message) -> None:
        self._latest.append((position, message))
        self._roster = None

    def read(self, position: int, message: Message) -> Line:
        if self._roster is None or position % RENEWAL == 0:
            self._roster = new_roster(any_script=self._any_script)
            for at, earlier in self._latest:
                self._roster.note_activity(self._roster.enrol(earlier, at), at)
        roster = self._roster
        self._latest.append((position, message))
        author = roster.enrol(message, position)
        named, masked = names_in(message, position, author, roster)
        is_written = message.kind != "system"
        return Line(
            message,
            roster.identities[author],
            roster.plain_names[author],
            {roster.identities[other]: naming for other, naming in named.items()},
            read_wording(message.text, masked, any_script=self._any_script) if is_written else None,
            moment_of(message.time),
        )


def as_reading(lines: Sequence[Line]) -> Reading:
    names = {line.author: line.name for line in lines}
    numbers = {author: number for number, author in enumerate(names)}

    named: list[dict[int, Naming]] = [{} for _ in lines]
    for line, own in zip(lines, named, strict=True):
        for other, naming in line.named.items():
            own[numbers.setdefault(other, len(numbers))] = naming
    authors = [numbers[line.author] for line in lines]
    mentions = Mentions(authors, named, [], [names.get(each, "") for each in numbers])
    wordings = [line.wording for line in lines if line.wording]
    moments = [line.moment for line in lines if line.wording]
    return Reading([line.message for line in lines], mentions, wordings, moments)
