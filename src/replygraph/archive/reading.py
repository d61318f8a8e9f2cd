"""The first pass over a large input: reading it into a spool, and putting each channel in order."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from replygraph.archive.spool import (
    HELD_MESSAGES,
    FileSpan,
    Segment,
    SegmentReader,
    Spool,
    StoredChannel,
    checksum,
)
from replygraph.archive.workers import WorkerPool
from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.formats import tables
from replygraph.readers.ids import Replacements, later_wins
from replygraph.readers.inputs import Entry, Inputs, Origin
from replygraph.readers.options import Context, Layout
from replygraph.readers.order import TimeSteps, put_in_order, warn_if_no_parent_is_there
from replygraph.readers.recognition import recognise
from replygraph.readers.sources import Source

SEGMENT_LENGTH = 256
SLICE_BYTES = 2 << 20
_WORTH_A_WARNING = 500_000  # messages in memory, at about a kilobyte each


class _Slice(NamedTuple):
    """The lines that begin from `start` and before `stop`. `channel` is the file's default."""

    file: str
    start: int
    stop: int
    channel: str


class _Line(NamedTuple):
    number: int
    offset: int
    content: bytes
    message: Message


def spool_entries(spool: Spool, entries: Iterable[Entry]) -> None:
    """For any input, as this process reads it."""
    for (origin, _), group in groupby(entries, lambda each: (each.origin, each.message.channel)):
        while some := list(islice(group, SEGMENT_LENGTH)):
            spool.add(_segment(some), origin)


def spool_slices(spool: Spool, inputs: Inputs, workers: WorkerPool) -> bool:
    """For plain JSON Lines, of which each worker can read a slice without the rest.

    False, with the spool empty, where the input has to be read from its start to its end. That is
    also so where it has a fault, which the usual reader then names.
    """
    options = inputs.options
    files = [source.file for source in inputs.sources if source.file]
    if not files or options.encoding or options.columns:
        return False
    if not all(_is_plain_jsonl(source, Context(options)) for source in inputs.sources):
        return False
    if not workers.can_read(files):
        return False

    def slices() -> Iterator[tuple[Origin, _Slice]]:
        for source, file in zip(inputs.sources, files, strict=True):
            origin, size = Origin(source, Layout.LOG, "line"), file.stat().st_size
            for start in range(0, size, SLICE_BYTES):
                stop = min(start + SLICE_BYTES, size)
                yield origin, _Slice(str(file.absolute()), start, stop, source.channel)

    lines_before = 0
    fields: dict[Source | None, set[str]] = {}
    for (origin, piece), found in workers.run_for(slices(), lambda at: partial(_read_slice, at[1])):
        if found is None:
            spool.clear()
            return False
        if piece.start == 0:
            lines_before = 0
        segments, line_count, filled = found
        fields.setdefault(origin.source, set()).update(filled)
        for segment in segments:
            spool.add(segment, origin, lines_before)
        lines_before += line_count
    for source in inputs.sources:
        tables.warn_of_lacking_in_jsonl(Content(source, Context(options)), fields[source])
    return True


def put_channels_in_order(spool: Spool) -> None:
    """Make the repairs of `readers.order`. Only a channel that may need one is held in memory."""
    replaced = Replacements()
    for channel, place in spool.found_channels():
        is_log, length = _is_log_if_in_order(spool, channel), channel.length
        if is_log is None:
            is_log, length = _repair(spool, channel, replaced)
        spool.list_channel(channel._replace(length=length), place, is_log=is_log)
    replaced.warn()
    has_table = any(origin.layout is Layout.TABLE for origin in spool.origins)
    if has_table and all(each.length <= HELD_MESSAGES for each in spool.channels(only_tables=True)):
        channels = spool.channels(only_tables=True)
        warn_if_no_parent_is_there(_entries(spool, each, first=0) for each in channels)


def _is_plain_jsonl(source: Source, context: Context) -> bool:
    try:
        if not source.file or not next(source.blocks(), b"").startswith((b"{", b"\xef\xbb\xbf{")):
            return False
        found = recognise(Content(source, context))
    except ReplyGraphError:
        return False
    return found is not None and found.read is tables.read_jsonl


def _read_slice(piece: _Slice) -> tuple[list[Segment], int, set[str]] | None:
    """A worker's task: the slice's segments, its number of lines, and the fields that it fills."""
    reader, lines, number = SegmentReader(), [], 0
    try:
        with open(piece.file, "rb") as stream:
            offset = 0
            if piece.start:  # the line that holds the byte before belongs to the slice before
                stream.seek(piece.start - 1)
                offset = piece.start - 1 + len(stream.readline(limits.MESSAGE))
            while offset < piece.stop and (content := stream.readline(limits.MESSAGE)):
                number += 1
                if message := reader.line(content, piece.channel):
                    lines.append(_Line(number, offset, content, message))
                offset += len(content)
    except (ValueError, OSError):
        return None
    segments = []
    # A blank line ends a segment too, so that its bytes are its messages' lines and no others.
    keyed = groupby(enumerate(lines), lambda at: (at[1].message.channel, at[1].number - at[0]))
    for _, group in keyed:
        while some := [line for _, line in islice(group, SEGMENT_LENGTH)]:
            content, start = b"".join([line.content for line in some]), some[0].offset
            stop = start + len(content)
            span = FileSpan(piece.file, start, stop, piece.channel, checksum(content))
            messages, numbers = [line.message for line in some], [line.number for line in some]
            segments.append(Segment.of(messages, numbers, span))
    filled = {
        field
        for field in ("author", "author_id", "time", "inferred")
        if any(getattr(line.message, field) is not None for line in lines)
    }
    return segments, number, filled


def _is_log_if_in_order(spool: Spool, channel: StoredChannel) -> bool | None:
    """Whether the channel is a log. None where its ids, its links or its order may need repair."""
    storage = spool.storage_for(channel)
    seen, awaited = storage.new_dict(), storage.new_dict()
    steps, layouts, position, with_id = TimeSteps(), set(), 0, 0
    for segment in spool.segments(channel):
        layouts.add(spool.origins[segment.origin].layout)
        stubs = list(segment.stubs)
        steps.add((stub.time for stub in stubs), file=segment.origin)
        for stub in stubs:
            for parent in stub.reply_to or ():
                if parent not in seen and (with_id or not _is_position(parent, before=position)):
                    awaited[parent] = 1
            if (stub.id or str(position)) in awaited:  # an earlier message answers this one
                return None
            if stub.id is not None:
                if stub.id in seen:
                    return None
                seen[stub.id] = 1
                with_id += 1
            position += 1
    if 0 < with_id < position:
        return None
    is_log = layouts <= {Layout.LOG, Layout.OWN_TABLE}
    return is_log if steps.are_in_order(is_log=is_log) else None


def _is_position(name: str, *, before: int) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 20 and int(name) < before


def _repair(spool: Spool, channel: StoredChannel, replaced: Replacements) -> tuple[bool, int]:
    """Whether it is a log, and how many messages it has now."""
    if channel.length > _WORTH_A_WARNING:
        logger.warning(
            "channel %r needs its order or its ids mended, so its %d messages are held in memory",
            channel.key.decode(errors="replace"),
            channel.length,
        )
    old = [(segment.place, segment.length, segment.origin) for segment in spool.segments(channel)]
    old_places = [place for first, length, _ in old for place in range(first, first + length)]
    kept = later_wins(_entries(spool, channel), replaced)
    places = [old_places[at] for at in kept]
    ordered, is_log = put_in_order(list(kept.values()))

    def segments() -> Iterator[tuple[int, Segment]]:
        for _, neighbours in groupby(range(len(places)), lambda index: places[index] - index):
            while some := list(islice(neighbours, SEGMENT_LENGTH)):
                yield places[some[0]], _segment([ordered[index] for index in some])

    spool.replace(channel, segments(), origin=old[0][2])
    return is_log, len(ordered)


def _entries(spool: Spool, channel: StoredChannel, first: int | None = None) -> list[Entry]:
    segments = list(spool.segments(channel))
    with SegmentReader() as reader:
        messages = iter(reader.messages((segment.body for segment in segments), first))
    return [
        Entry(next(messages), spool.origins[segment.origin], number)
        for segment in segments
        for number in segment.numbers
    ]


def _segment(entries: Sequence[Entry]) -> Segment:
    return Segment.of([entry.message for entry in entries], [entry.number for entry in entries])
