"""Linking a spool in parts of about a block each, and giving the lines of the result.

A part is several short channels, which a worker reads, links and writes by itself, or a stretch of
a long channel. The workers score the blocks of a long channel, but this process decodes them, in
order, since a message's thread follows from the earlier ones. The parts depend on the input alone,
so any workers give the same lines.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from replygraph.archive.resume import ResumeDirectory
from replygraph.archive.spool import Body, SegmentReader, Spool, StoredChannel, StoredSegment
from replygraph.archive.workers import WorkerPool
from replygraph.files import write_file
from replygraph.linking import blocks
from replygraph.linking.blocks import BlockPlan
from replygraph.linking.channel import Linker, ReadLines
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.known import Header, Link, header_of, with_link
from replygraph.messages import Message, without_links
from replygraph.models.base import Model, ModelSource
from replygraph.models.registry import model_at
from replygraph.writers import jsonl

_Stretch = tuple[int, list[Body]]  # the position of its first message, and its segments


class _Part(NamedTuple):
    """`task` gives the linked messages. `fresh` counts those that are linked only by it."""

    task: Callable[[], Iterable[Message]]
    length: int
    fresh: int


def linked_lines(
    spool: Spool,
    linker: Linker,
    workers: WorkerPool,
    resume: ResumeDirectory | None,
    *,
    ignore_known: bool,
) -> Iterator[bytes]:
    """The JSON Lines of the linked messages, channel by channel.

    With a resume directory, all the work is done before the first line comes.
    """
    parts = _parts(spool, replace(linker, saved=resume), ignore_known)
    if resume:
        contents = _saved_parts(parts, workers, resume, linker.advance)
    else:
        contents = _returned_parts(parts, workers, linker.advance)
    return chain.from_iterable(content.splitlines(keepends=True) for content in contents)


def spooled_messages(spool: Spool) -> Iterator[Message]:
    """All of them, as `assemble` would give them."""

    def by_channel() -> Iterator[Message]:
        with SegmentReader() as reader:
            for channel in spool.channels():
                for first, segments in _stretches(spool, channel):
                    yield from reader.messages([each.body for each in segments], first)

    return spool.in_output_order(by_channel())


class _SpooledChannel:
    """A long channel, as `Linker` takes one. Only the segments around the latest block are held."""

    def __init__(self, spool: Spool, stored: StoredChannel, ignore_known: bool) -> None:
        self.stored, self.name, self.storage = stored, stored.name, spool.storage_for(stored)
        self._spool, self._ignore_known = spool, ignore_known
        self._coming = _positioned(spool, stored)
        self._held: list[tuple[range, StoredSegment]] = []
        self._opener: _Stretch | None = None

    def __len__(self) -> int:
        return self.stored.length

    def headers(self, *, keep_inferred: bool) -> Iterator[Header]:
        for position, stub in enumerate(self._spool.stubs(self.stored)):
            name = stub.id or str(position)
            if self._ignore_known or (stub.reply_to is None and stub.thread is None):
                yield Header(name, stub.kind, None, None)
            else:
                yield header_of(stub, keep_inferred=keep_inferred)._replace(id=name)  # type: ignore[arg-type]

    def reader(self, plan: BlockPlan) -> ReadLines:
        if self._opener is None:
            segments = _positioned(self._spool, self.stored)
            positions, segment = next(each for each in segments if plan.opener in each[0])
            self._opener = positions.start, [segment.body]
        start, stop = plan.context.start, plan.context.stop
        self._held = [each for each in self._held if each[0].stop > start]
        while not self._held or self._held[-1][0].stop < stop:
            positions, segment = next(self._coming)
            if positions.stop > start:
                self._held.append((positions, segment))
        bodies = [segment.body for positions, segment in self._held if positions.start < stop]
        context = self._held[0][0].start, bodies
        return partial(_read_block, plan.opener, self._opener, plan.context, context)


def _positioned(spool: Spool, channel: StoredChannel) -> Iterator[tuple[range, StoredSegment]]:
    """Each segment with the positions of its messages."""
    first = 0
    for segment in spool.segments(channel):
        yield range(first, first + segment.length), segment
        first += segment.length


def _stretches(spool: Spool, channel: StoredChannel) -> Iterator[tuple[int, list[StoredSegment]]]:
    """Segments that make about a block, with the position of their first message."""
    for batch in blocks.batches(_positioned(spool, channel), lambda each: len(each[0])):
        yield batch[0][0].start, [segment for _, segment in batch]


def _parts(spool: Spool, linker: Linker, ignore_known: bool) -> Iterator[_Part]:
    def is_long(channel: StoredChannel) -> bool:
        return channel.length > blocks.BLOCK_TARGETS

    def links_of_stretches() -> Iterator[bytes]:
        long = filter(is_long, spool.channels())
        spooled = (_SpooledChannel(spool, channel, ignore_known) for channel in long)
        for channel, found in linker.find_links(spooled):
            links = iter(found)
            for _, segments in _stretches(spool, channel.stored):
                own = islice(links, sum(segment.length for segment in segments))
                yield pickle.dumps(list(map(tuple, own)))  # named tuples are slow to pickle

    decoded = iter(spool.disk.new_list(links_of_stretches(), chunk=1))
    model = linker.model_for_tasks
    link_whole = partial(
        _link_channels, model, linker.confidence, linker.keep_inferred, ignore_known
    )
    for batch in blocks.batches(spool.channels(), lambda channel: channel.length):
        if is_long(batch[0]):
            for first, segments in _stretches(spool, batch[0]):
                stretch = first, [segment.body for segment in segments]
                length = sum(segment.length for segment in segments)
                yield _Part(partial(_attach_links, stretch, next(decoded), ignore_known), length, 0)
        else:
            bodies = [[segment.body for segment in spool.segments(channel)] for channel in batch]
            length = sum(channel.length for channel in batch)
            yield _Part(partial(link_whole, bodies), length, length)


def _returned_parts(
    parts: Iterable[_Part], workers: WorkerPool, advance: Callable[[int], None]
) -> Iterator[bytes]:
    for part, content in workers.run_for(parts, lambda part: partial(_write, part.task, None)):
        advance(part.fresh)
        yield content or b""


def _saved_parts(
    parts: Iterable[_Part],
    workers: WorkerPool,
    resume: ResumeDirectory,
    advance: Callable[[int], None],
) -> Iterator[bytes]:
    """Parts that an interrupted run had finished are not made again."""
    total = 0

    def unfinished() -> Iterator[tuple[Path, _Part]]:
        nonlocal total
        for total, part in enumerate(parts, start=1):
            if resume.has_lines(total, part.length):
                advance(part.fresh)
            else:
                yield resume.file(total), part

    def task(due: tuple[Path, _Part]) -> Callable[[], bytes | None]:
        file, part = due
        return partial(_write, part.task, file if workers_can_write else None)

    workers_can_write = workers.can_write(resume.folder)
    for (file, part), content in workers.run_for(unfinished(), task):
        if content is not None:
            write_file(file, content)
        advance(part.fresh)
    return (resume.file(number).read_bytes() for number in range(1, total + 1))


# The rest runs on the workers, which read their own messages.


def _read_block(
    opener: int, around_opener: _Stretch, context: range, around_context: _Stretch
) -> list[Message]:
    with SegmentReader() as reader:
        first, bodies = around_context
        lines = reader.messages(bodies)[context.start - first : context.stop - first]
        if opener < context.start:
            first, bodies = around_opener
            lines.insert(0, reader.messages(bodies)[opener - first])
    return lines


def _link_channels(
    model: Model | ModelSource,
    confidence: ConfidenceOptions,
    keep_inferred: bool,
    ignore_known: bool,
    channels: Sequence[Sequence[Body]],
) -> Iterable[Message]:
    with SegmentReader() as reader:
        read = [reader.messages(bodies, 0) for bodies in channels]
    if ignore_known:
        read = [list(map(without_links, messages)) for messages in read]
    linker = Linker(model=model_at(model), confidence=confidence, keep_inferred=keep_inferred)
    return chain.from_iterable(linker.link(read))


def _attach_links(stretch: _Stretch, packed_links: bytes, ignore_known: bool) -> Iterable[Message]:
    first, bodies = stretch
    with SegmentReader() as reader:
        messages = reader.messages(bodies, first)
    if ignore_known:  # or a new guess would bear the old link's review
        messages = list(map(without_links, messages))
    return map(with_link, messages, map(Link._make, pickle.loads(packed_links)))


def _write(task: Callable[[], Iterable[Message]], file: Path | None) -> bytes | None:
    """With a file, the lines go there and are not sent back."""
    content = jsonl.lines_of(task()).encode()
    if file is None:
        return content
    write_file(file, content)
    return None
