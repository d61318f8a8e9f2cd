"""Carrying the links of an earlier run over to a new export of the same chat."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message, packed, speaker, unpacked, without_guesses
from replygraph.storage import MEMORY, Storage


def with_previous(
    new: Iterable[Message], previous: Iterable[Message], name: str, storage: Storage = MEMORY
) -> Iterator[Message]:
    """The earlier messages from before the new input begins, and then the new input.

    Afterwards each message that lists what is `inferred` has a link to keep.
    """
    old, places = storage.new_list(), storage.new_dict()
    for message in previous:
        if message.inferred is None or message.id is None or message.thread is None:
            raise ReplyGraphError(
                f"{name}: its message {len(old)} (counting from 0) is not linked; "
                "--previous takes what `link` wrote"
            )
        places[_key(message)] = len(old)
        old.append(packed(message))

    merged, overlaps, found = storage.new_list(), storage.new_dict(), 0
    for message in new:
        fresh = without_guesses(message)
        if fresh.inferred is not None:
            fresh = replace(fresh, inferred=None)
        if (place := places.get(_key(message))) is None:
            merged.append(packed(fresh))
            continue
        earlier, found = unpacked(old[place]), found + 1
        is_same = _is_same(message, earlier)
        first, votes = overlaps.get(str(message.channel), (place, 0))
        overlaps[str(message.channel)] = min(first, place), votes + (1 if is_same else -1)
        merged.append(packed(_with_earlier_link(fresh, earlier) if is_same else fresh))

    missing = -found
    for place, fields in enumerate(old):
        message = unpacked(fields)
        first, votes = overlaps.get(str(message.channel), (len(old), 0))
        if votes < 0:
            raise ReplyGraphError(
                f"{name}: in channel {message.channel!r}, its ids stand for other messages than "
                "in the input. Where ids are positions, the input must begin where that file does"
            )
        if place < first:
            yield message
        else:
            missing += 1
    if missing:
        logger.warning(
            "%s: %d of its messages are gone from the input, and left out", name, missing
        )
    yield from map(unpacked, merged)


def _key(message: Message) -> str:
    return f"{len(str(message.channel))} {message.channel}{message.id}"


def _is_same(new: Message, old: Message) -> bool:
    """A text can be edited, and a person renamed."""
    return (new.text == old.text) + (new.time == old.time) + (speaker(new) == speaker(old)) >= 2


def _with_earlier_link(new: Message, old: Message) -> Message:
    given = without_guesses(old)
    if new.reply_to not in (None, given.reply_to) or new.thread not in (None, given.thread):
        return new  # the input knows better now
    if new.text != old.text and given.reply_to is None:
        return new
    return replace(
        new,
        reply_to=old.reply_to,
        thread=old.thread,
        confidence=old.confidence,
        inferred=old.inferred,
        alternatives=old.alternatives,
    )
