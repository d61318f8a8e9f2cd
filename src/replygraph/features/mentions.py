"""Who wrote each message, and whom it names, also in a shortened or mistyped form."""

from collections.abc import Sequence
from dataclasses import dataclass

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


def find_mentions(messages: Sequence[Message], *, any_script: bool = False) -> Mentions:
    """Number the authors and resolve the names. A message with no author gets a number alone."""
    roster = AnyScriptRoster() if any_script else Roster()
    authors = [roster.enrol(message, position) for position, message in enumerate(messages)]
    named, masked_texts = [], []
    for position, (message, author) in enumerate(zip(messages, authors, strict=True)):
        found, masked = roster.resolve(message.text[:MAX_CHARACTERS], position, author)
        for identity in message.mentions or ():
            if (other := roster.find(identity)) not in (None, author):
                found[other] = Naming.ADDRESS
        named.append(found)
        masked_texts.append(masked)
        roster.note_activity(author, position)
    return Mentions(authors, named, masked_texts, roster.plain_names)
