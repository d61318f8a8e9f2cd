"""What `assemble` does in memory, for a spool. Only a channel that needs mending is held whole."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from replygraph.archive.spool import (
    HELD_MESSAGES,
    RUN_LENGTH,
    Channel,
    Run,
    Spool,
    Unpacker,
    numbers_in,
    stubs_in,
)
from replygraph.errors import logger
from replygraph.readers.ids import Replacements, later_wins
from replygraph.readers.inputs import Entry
from replygraph.readers.options import Layout
from replygraph.readers.order import Steps, put_in_order, warn_if_no_parent_is_there

_WORTH_A_WARNING = 500_000  # messages, at about a kilobyte each


def put_channels_in_order(spool: Spool) -> None:
    replaced = Replacements()
    for channel, place in spool.found_channels():
        is_log, length = _is_log_if_in_order(spool, channel), channel.length
        if is_log is None:
            is_log, length = _mend(spool, channel, replaced)
        spool.list_channel(Channel(channel.name, length), place, is_log=is_log)
    replaced.warn()
    has_table = any(origin.layout is Layout.TABLE for origin in spool.origins)
    if has_table and all(each.length <= HELD_MESSAGES for each in spool.channels(only_tables=True)):
        tables = spool.channels(only_tables=True)
        warn_if_no_parent_is_there(_entries(spool, each, first=0) for each in tables)


def _is_log_if_in_order(spool: Spool, channel: Channel) -> bool | None:
    """None where its ids, its links or its order may need mending."""
    storage = spool.storage_for(channel)
    seen, absent = storage.new_dict(), storage.new_dict()
    steps, layouts, position, stated = Steps(), set(), 0, 0
    for run in spool.runs(channel):
        layouts.add(spool.origins[run.origin].layout)
        for stub in stubs_in(run.outline):
            if stub.time is not None:
                steps.note(stub.time, run.origin)
            for parent in stub.reply_to or ():
                if parent not in seen and (stated or not _is_position(parent, before=position)):
                    absent[parent] = 1
            if (stub.id or str(position)) in absent:  # an earlier message answers this one
                return None
            if stub.id is not None:
                if stub.id in seen:
                    return None
                seen[stub.id] = 1
                stated += 1
            position += 1
    if 0 < stated < position:
        return None
    is_log = layouts <= {Layout.LOG, Layout.OWN_TABLE}
    return is_log if steps.are_in_order(is_log=is_log) else None


def _is_position(name: str, *, before: int) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 20 and int(name) < before


def _mend(spool: Spool, channel: Channel, replaced: Replacements) -> tuple[bool, int]:
    """Whether it is a log, and how many messages it has now."""
    if channel.length > _WORTH_A_WARNING:
        logger.warning(
            "channel %r needs its order or its ids mended, so its %d messages are held in memory",
            *(channel.name.decode(errors="replace"), channel.length),
        )
    runs = [(run.place, run.length, run.origin) for run in spool.runs(channel)]
    places = [place for first, length, _ in runs for place in range(first, first + length)]
    kept = later_wins(_entries(spool, channel), replaced)
    ordered, is_log = put_in_order(list(kept.values()))
    spool.replace(channel, _placed_runs([places[at] for at in kept], ordered), origin=runs[0][2])
    return is_log, len(ordered)


def _entries(spool: Spool, channel: Channel, first: int | None = None) -> list[Entry]:
    runs = list(spool.runs(channel))
    with Unpacker() as unpacker:
        messages = iter(unpacker.messages((run.body for run in runs), first))
    return [
        Entry(next(messages), spool.origins[run.origin], run.offset + number)
        for run in runs
        for number in numbers_in(run.outline)
    ]


def _placed_runs(places: Sequence[int], entries: Sequence[Entry]) -> Iterator[tuple[int, Run]]:
    for _, neighbours in groupby(range(len(places)), lambda index: places[index] - index):
        while some := list(islice(neighbours, RUN_LENGTH)):
            messages, numbers = (
                [entries[i].message for i in some],
                [entries[i].number for i in some],
            )
            yield places[some[0]], Run.of(messages, numbers, None)
