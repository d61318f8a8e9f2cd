"""The repairs that need a whole channel in view: overlap, reversed order and impossible links."""

import math
from collections.abc import Iterable
from itertools import pairwise

from replygraph.errors import logger
from replygraph.messages import Message, positions_by_channel
from replygraph.readers.entries import Entry, with_ids
from replygraph.times import DAY, elapsed_seconds, to_seconds

SET_ASIDE = "unusable_reply_to"
_MOST_WARNINGS = 5


def assemble(entries: Iterable[Entry]) -> list[Entry]:
    """All messages, with unique ids, and each link pointing to an earlier or an absent message."""
    given = list(entries)
    result = _later_wins(with_ids(given, stated=given))
    for positions in positions_by_channel(entry.message for entry in result).values():
        channel = _without_forward_links(_in_order([result[position] for position in positions]))
        for position, entry in zip(positions, channel, strict=True):
            result[position] = entry
    return result


def _later_wins(entries: Iterable[Entry]) -> list[Entry]:
    merged: dict[tuple[str | None, str | None], Entry] = {}
    replaced = []
    for entry in entries:
        key = entry.message.channel, entry.message.id
        if key in merged and _content(merged[key].message) != _content(entry.message):
            replaced.append((merged[key], entry))
        merged[key] = entry
    if replaced:
        old, new = replaced[0]
        logger.warning(
            "%s: replaces a different message of the same channel and id, at %s (%d in all). "
            "If these are two chats, give each a 'channel' of its own",
            *(new.place, old.place, len(replaced)),
        )
    return list(merged.values())


def _content(message: Message) -> tuple[object, ...]:
    return message.text, message.author, message.time


def _runs_backwards(channel: list[Entry], seconds: list[float], *, clock: bool) -> bool:
    steps = [after - before for before, after in pairwise(seconds)]
    if clock:  # a long step back is a step on, past midnight or round a 12-hour dial
        steps = [
            step if step > -DAY / 4 else -step for step in (math.remainder(s, DAY) for s in steps)
        ]
    back = sum(step < 0 for step in steps)
    # One step back among equal times is a clock's jitter.
    if back <= sum(step > 0 for step in steps) or back < min(2, len(steps)):
        return False
    position = {entry.message.id: index for index, entry in enumerate(channel)}
    agreeing = [
        position[name] < index
        for index, entry in enumerate(channel)
        for name in entry.message.reply_to or ()
        if name in position
    ]
    return 2 * sum(agreeing) <= len(agreeing)  # given links outrank the clock


def _in_order(channel: list[Entry]) -> list[Entry]:
    times = [None if e.message.time is None else to_seconds(e.message.time) for e in channel]
    known = [time for time in times if time is not None]
    scales = {scale for scale, _ in known}
    if len(scales) != 1:
        return channel
    backwards = _runs_backwards(channel, [s for _, s in known], clock=scales == {"clock"})
    files_overlap = scales == {"date"} and any(
        before[0].source is not after[0].source and after[1] < before[1]
        for before, after in pairwise((e, t) for e, t in zip(channel, times, strict=True) if t)
    )
    if not backwards and not files_overlap:
        return channel
    if backwards:
        logger.warning(
            "%s: the times of channel %r mostly run backwards, so it was sorted by time",
            *(channel[0].place, channel[0].message.channel),
        )
        channel = channel[::-1]  # so that messages of the same time are turned round too
    keys = elapsed_seconds(entry.message.time for entry in channel)
    for index, key in enumerate(keys):
        if math.isnan(key):  # a message with no time stays behind its neighbour
            keys[index] = keys[index - 1] if index else -math.inf
    return [channel[index] for index in sorted(range(len(channel)), key=keys.__getitem__)]


def _without_forward_links(channel: list[Entry]) -> list[Entry]:
    """Move pointers to the message itself or a later one to `meta`. Each cycle has one of them."""
    position = {entry.message.id: index for index, entry in enumerate(channel)}
    faults = []
    for index, entry in enumerate(channel):
        message = entry.message
        bad = [name for name in message.reply_to or () if position.get(name, -1) >= index]
        if bad:
            kept = tuple(name for name in message.reply_to or () if name not in bad)
            meta = {**message.meta, SET_ASIDE: bad}
            channel[index] = entry.changed(reply_to=kept or None, confidence=None, meta=meta)
            whom = "itself" if bad[0] == message.id else f"a later message, {bad[0]!r}"
            faults.append(f"{entry.place}: message {message.id!r} replies to {whom}")
    for fault in faults[:_MOST_WARNINGS]:
        logger.warning("%s; that link is moved to meta.%s", fault, SET_ASIDE)
    if len(faults) > _MOST_WARNINGS:
        logger.warning("the same for %d more links of that channel", len(faults) - _MOST_WARNINGS)
    return channel
