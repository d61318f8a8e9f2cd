"""Who is who among the authors of a thread."""

from collections.abc import Sequence

from replygraph.messages import Message

Person = tuple[str, str]


def identify(messages: Sequence[Message]) -> list[Person | None]:
    """Each author by id, else by name in any letter case. None where a message has neither."""
    ids = {m.author.casefold(): m.author_id for m in reversed(messages) if m.author and m.author_id}
    people: list[Person | None] = []
    for message in messages:
        name = (message.author or "").casefold()
        if author_id := message.author_id or ids.get(name):
            people.append(("id", author_id))
        else:
            people.append(("name", name) if name else None)
    return people


def display_name(message: Message) -> str | None:
    return message.author or message.author_id


def participants(messages: Sequence[Message]) -> list[str]:
    """Each person once, by the name that they first wrote under."""
    names: dict[Person, str] = {}
    for person, message in zip(identify(messages), messages, strict=True):
        if person:
            names.setdefault(person, str(display_name(message)))
    return list(names.values())
