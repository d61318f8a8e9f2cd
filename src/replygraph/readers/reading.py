"""`read`, the public way in."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import TypedDict, Unpack

from replygraph.messages import Message
from replygraph.readers.ids import with_ids
from replygraph.readers.inputs import Bound, Channels, Entry, Input, Inputs, Selection
from replygraph.readers.options import Layout, Options
from replygraph.readers.order import assemble, without_collection
from replygraph.times import to_seconds

_SAMPLE = 10_000
_JITTER = 60  # seconds; a dump goes by id, which follows time only nearly


class ReadOptions(TypedDict, total=False):
    """The options of `read`, which every function that reads messages takes."""

    input_format: str | None
    columns: Mapping[str, str] | None
    date_order: str | None
    encoding: str | None
    channel: Channels
    since: Bound
    until: Bound


def open_input(source: Input, **reading: Unpack[ReadOptions]) -> tuple[Inputs, Selection]:
    if unknown := reading.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"got an unexpected keyword argument {unknown.pop()!r}")
    options = Options(
        input_format=reading.get("input_format"),
        columns=reading.get("columns"),
        date_order=reading.get("date_order"),
        encoding=reading.get("encoding"),
    )
    part = reading.get("channel"), reading.get("since"), reading.get("until")
    return Inputs(source, options), Selection(*part)


def read(
    source: Input,
    *,
    input_format: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    channel: Channels = None,
    since: Bound = None,
    until: Bound = None,
) -> Iterator[Message]:
    """The messages of files, zips, folders or `-`, or of dicts, Messages or a DataFrame.

    `columns` names a table's columns, as in `{"text": "Comment"}`. `date_order` is "dmy", "mdy" or
    "ymd". Lazy: a single file of JSON Lines or IRC, or a large export that is in order of time,
    is read as you iterate. Other input is read whole, to be merged and put in order.
    """
    inputs, selection = open_input(
        source,
        input_format=input_format,
        columns=columns,
        date_order=date_order,
        encoding=encoding,
        channel=channel,
        since=since,
        until=until,
    )
    return _Reading(_chosen_messages(inputs, selection), inputs)


def read_with_channel_ids(
    source: Input, **reading: Unpack[ReadOptions]
) -> tuple[Iterator[Message], Mapping[str, str]]:
    """As `read`, with the platform's id of each channel. Those are known once all is read."""
    inputs, selection = open_input(source, **reading)
    return _chosen_messages(inputs, selection), inputs.channel_ids


def _chosen_messages(inputs: Inputs, selection: Selection) -> Iterator[Message]:
    messages = (entry.message for entry in _entries(inputs, selection))
    return (each for each, chosen in selection.in_period(messages) if chosen)


def _entries(inputs: Inputs, selection: Selection) -> Iterator[Entry]:
    entries = selection.in_channels(inputs.entries())
    with without_collection():  # some readers take in the whole file first
        sample = list(islice(entries, 1))
    if len(inputs.sources) > 1:
        streams = False
    elif not (streams := not sample or sample[0].origin.layout is Layout.LOG):
        sample += islice(entries, _SAMPLE)
        streams = len(sample) > _SAMPLE and _runs_forwards(sample)
    entries = chain(sample, entries)
    yield from with_ids(entries) if streams else assemble(entries)


def _runs_forwards(entries: Sequence[Entry]) -> bool:
    latest: dict[str | None, float] = {}
    for message, _, _ in entries:
        if message.time is not None:
            seconds = to_seconds(message.time)[1]
            if seconds < latest.get(message.channel, seconds) - _JITTER:
                return False
            latest[message.channel] = seconds
    return True


class _Reading(Iterator[Message]):
    """Remembers its files, so that a graph that is linked from it does not overwrite them."""

    def __init__(self, messages: Iterator[Message], inputs: Inputs) -> None:
        self._messages = messages
        self._input_paths, self._periods = inputs.paths, inputs.periods

    def __next__(self) -> Message:
        return next(self._messages)
