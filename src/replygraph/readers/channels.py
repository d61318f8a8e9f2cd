"""The repairs that need a whole channel in view: overlap, order, impossible links and reviews."""

from collections.abc import Iterable
from dataclasses import replace

from replygraph.errors import logger
from replygraph.linking.links import head_of
from replygraph.linking.reviews import follow_reviews
from replygraph.messages import positions_by_channel, without_guesses
from replygraph.readers.collection import without_collection
from replygraph.readers.entries import Entry
from replygraph.readers.ids import Replacements, give_ids, later_wins
from replygraph.readers.layout import Layout
from replygraph.readers.order import is_log, log_in_order, table_in_order
from replygraph.readers.recognition import SET_ASIDE

_MOST_WARNINGS, _SEVERAL = 5, 3


@without_collection()
def assemble(entries: Iterable[Entry]) -> list[Entry]:
    """All messages, with unique ids, and each link pointing to an earlier or an absent message.

    The channels of logs keep their places. Those of tables and exports go by name.
    """
    result = list(later_wins(entries, replaced := Replacements()).values())
    replaced.warn()
    tables: dict[str, list[Entry]] = {}
    table_places: list[int] = []
    for name, positions in positions_by_channel(entry.message for entry in result).items():
        channel, keeps_places = put_in_order([result[position] for position in positions])
        if keeps_places:
            _put(result, positions, channel)
        else:
            tables[name] = channel
            table_places += positions
    _put(result, sorted(table_places), (each for name in sorted(tables) for each in tables[name]))
    warn_if_no_parent_is_there(tables.values())
    return result


def put_in_order(channel: list[Entry]) -> tuple[list[Entry], bool]:
    """One channel with no repeated id, and whether it is a log."""
    if keeps_places := is_log(channel):
        give_ids(channel)
        channel = log_in_order(channel)
    else:
        give_ids(channel := table_in_order(channel))
    channel = _without_forward_links(channel)
    if any(entry.message.reviewed for entry in channel):
        heads = [head_of(entry.message) for entry in channel]
        for index, (before, after) in enumerate(zip(heads, follow_reviews(heads), strict=True)):
            if after.thread != before.thread:
                channel[index] = _in_thread(channel[index], after.thread)
    return channel, keeps_places


def _in_thread(entry: Entry, thread: str | None) -> Entry:
    """A link that was guessed in its old thread does not hold in the new one."""
    return entry._replace(
        message=replace(without_guesses(entry.message), thread=thread, inferred=None)
    )


def warn_if_no_parent_is_there(channels: Iterable[list[Entry]]) -> None:
    """Then a table's two columns do not hold the same kind of id."""
    first, replies = None, 0
    for channel in channels:
        if channel[0].origin.layout is Layout.TABLE:
            ids = {entry.message.id for entry in channel}
            for entry in channel:
                if not ids.isdisjoint(entry.message.reply_to or ()):
                    return
                if entry.message.reply_to:
                    first, replies = first or entry, replies + 1
    if first and replies >= _SEVERAL:
        logger.warning(
            "%s: no reply of %d finds its parent, such as %r; --column can name the columns "
            "of id and reply_to",
            *(first.place, replies, (first.message.reply_to or "?")[0]),
        )


def _put(result: list[Entry], positions: Iterable[int], entries: Iterable[Entry]) -> None:
    for position, entry in zip(positions, entries, strict=True):
        result[position] = entry


def _without_forward_links(channel: list[Entry]) -> list[Entry]:
    """Move pointers to the message itself or a later one to `meta`. Each cycle has one of them."""
    later, faults = set(), []
    for index in reversed(range(len(channel))):
        entry = channel[index]
        message = entry.message
        later.add(message.id)
        if message.reply_to and not later.isdisjoint(message.reply_to):
            bad = [name for name in message.reply_to if name in later]
            kept = tuple(name for name in message.reply_to if name not in later)
            meta = {**message.meta, SET_ASIDE: bad}
            channel[index] = entry.changed(
                reply_to=kept or None, confidence=None, meta=meta, reviewed=None
            )
            whom = "itself" if bad[0] == message.id else f"a later message, {bad[0]!r}"
            faults.append(f"{entry.place}: message {message.id!r} replies to {whom}")
    for fault in faults[::-1][:_MOST_WARNINGS]:
        logger.warning("%s; that link is moved to meta.%s", fault, SET_ASIDE)
    if len(faults) > _MOST_WARNINGS:
        logger.warning("the same for %d more links of that channel", len(faults) - _MOST_WARNINGS)
    return channel
