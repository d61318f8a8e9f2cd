"""Who wrote each message, and whom it names, also in a shortened or mistyped form."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat

from replygraph.features.any_script_roster import AnyScriptRoster
from replygraph.features.roster import Naming, Roster
from replygraph.messages import Message

MAX_CHARACTERS = 2000  # the rest of a message is not looked at


@dataclass(frozen=True)
class Mentions:
    """For each message: its author's number, whom it names, and its text with names masked."""

    authors: list[int]
    named: list[dict[int, Naming]]
    masked_texts: list[str]
    author_names: list[str]

    @classmethod
    def joined(cls, channels: Sequence["Mentions"]) -> "Mentions":
        """With numbers that no two channels share."""
        if len(channels) == 1:
            return channels[0]
        result = cls([], [], [], [])
        for each in channels:
            first = len(result.author_names)
            result.authors.extend([first + author for author in each.authors])
            result.named.extend([{first + k: v for k, v in own.items()} for own in each.named])
            result.masked_texts.extend(each.masked_texts)
            result.author_names.extend(each.author_names)
        return result


def new_roster(*, any_script: bool) -> Roster:
    return AnyScriptRoster() if any_script else Roster()


def find_mentions(
    messages: Sequence[Message], *, any_script: bool = False, sight: Iterable[int] | None = None
) -> Mentions:
    """Number the authors and resolve the names. A message with no author gets a number alone.

    With `sight`, each message can name only those who appear in that many first lines.
    """
    roster = new_roster(any_script=any_script)
    result = Mentions([], [], [], roster.plain_names)
    authors = result.authors
    for position, (message, stop) in enumerate(
        zip(messages, sight or repeat(len(messages)), strict=False)
    ):
        for later in range(len(authors), min(stop, len(messages))):
            authors.append(roster.enrol(messages[later], later))
        found, masked = names_in(message, position, authors[position], roster)
        result.named.append(found)
        result.masked_texts.append(masked)
    return result


def names_in(
    message: Message, position: int, author: int, roster: Roster
) -> tuple[dict[int, Naming], str]:
    """Whom the roster's next message names, and its masked text."""
    found, masked = roster.resolve(message.text[:MAX_CHARACTERS], position, author)
    for identity in message.mentions or ():
        if (other := roster.find(identity)) not in (None, author):
            found[other] = Naming.ADDRESS
    roster.note_activity(author, position)
    return found, masked
