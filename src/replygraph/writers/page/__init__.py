"""One HTML page that shows the threads and takes corrections. It needs no server or network."""

from collections.abc import Sequence
from typing import TextIO

from replygraph.errors import ReplyGraphError
from replygraph.linking.notes import Notes
from replygraph.messages import Message
from replygraph.writers.page import content, document

MOST_MESSAGES = 250_000
MOST_CHARACTERS = 200_000_000  # a browser's strings end at about 500 million
_CHOOSE = "choose a part with --channel, or with --since and --until"


def write(
    messages: Sequence[Message],
    stream: TextIO,
    *,
    notes: Notes | None = None,
    title: str | None = None,
) -> None:
    stream.write(render(messages, notes, title))


def render(messages: Sequence[Message], notes: Notes | None, title: str | None) -> str:
    check_size(len(messages))
    lines, facts = content.describe(messages, notes, title)
    if len(lines) + len(facts) > MOST_CHARACTERS:
        raise ReplyGraphError(
            f"these messages take {len(lines) + len(facts):,} characters, and a page holds "
            f"{MOST_CHARACTERS:,}; {_CHOOSE}"
        )
    return document.assemble(lines, facts)


def check_size(count: int) -> None:
    if count > MOST_MESSAGES:
        raise ReplyGraphError(
            f"there are {count:,} messages, and a page holds {MOST_MESSAGES:,}; {_CHOOSE}"
        )
