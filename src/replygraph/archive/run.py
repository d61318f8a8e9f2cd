"""One run, from the readers to the writer: spool, put in order, link, and join the parts."""

import json
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import chain, count, islice, repeat
from pathlib import Path
from typing import NamedTuple

from replygraph.archive.ordering import put_channels_in_order
from replygraph.archive.resume import ResumeDirectory, resume_directory
from replygraph.archive.spool import (
    Channel,
    Spool,
    Stored,
    Unpacker,
    new_spool,
    spool_entries,
    spool_slices,
)
from replygraph.archive.tasks import Bodies, Job, link_channels, score_cut, sendable, write_links
from replygraph.archive.workers import WorkerPool
from replygraph.files import write_file
from replygraph.linking import blocks
from replygraph.linking.blocks import Cut, batches
from replygraph.linking.decoding import Decoder
from replygraph.linking.known import Head, Link, head_of
from replygraph.linking.previous import report_changed_guesses, with_previous
from replygraph.messages import Message, new_message
from replygraph.models.base import Scores
from replygraph.models.registry import model_at
from replygraph.progress import Progress
from replygraph.readers.columns import from_record
from replygraph.readers.inputs import Entry, Inputs, Origin, Selection
from replygraph.readers.options import Layout
from replygraph.readers.values import DECODER
from replygraph.version import VERSION
from replygraph.writers.output import Output

Stretch = tuple[int, list[Stored]]  # runs, and the position of the first message


_PARTS_VERSION = 2  # a change to what a part holds raises it, so that old ones are not taken over


class _Step(NamedTuple):
    """A block to score, or its links from an earlier run. With neither, the channel ends."""

    channel: Channel
    decoder: Decoder
    number: int = 0
    cut: Cut | None = None
    task: Callable[[], Scores] | None = None
    links: list[Link] | None = None


def is_long(channel: Channel) -> bool:
    return channel.length > blocks.BLOCK_TARGETS


def stretches(spool: Spool, channel: Channel) -> Iterator[Stretch]:
    """Of about a block's length, for writing."""
    first = 0
    for runs in blocks.batches(spool.runs(channel), lambda run: run.length):
        yield first, runs
        first += sum(run.length for run in runs)


def decode_long_channels(
    spool: Spool,
    job: Job,
    workers: WorkerPool,
    shelf: ResumeDirectory | None,
    advance: Callable[[int], None],
    *,
    by_rule: bool,
) -> Iterator[bytes]:
    """The packed links of each of their stretches, in order."""
    steps = _steps(spool, job, shelf, by_rule)
    for step, scores in workers.run_for(steps, lambda step: step.task or _nothing):
        decoder, before = step.decoder, len(step.decoder.links)
        if step.links is not None:
            decoder.adopt(step.links)
        elif step.cut and scores:
            decoder.decode(step.cut, scores)
            if shelf:
                shelf.keep_links(step.number, decoder.links[before:])
        else:
            links = iter(decoder.finish())
            for _, runs in stretches(spool, step.channel):
                yield pickle.dumps(list(map(tuple, islice(links, sum(r.length for r in runs)))))
        advance(len(decoder.links) - before)


def _nothing() -> None:
    """Keeps a step's place among the tasks, so that no more steps are made than are due."""


def _steps(spool: Spool, job: Job, shelf: ResumeDirectory | None, by_rule: bool) -> Iterator[_Step]:
    numbers = count()
    for channel in filter(is_long, spool.channels()):
        storage = spool.storage_for(channel)
        heads = storage.new_list(_heads(spool, channel, job))
        decoder = Decoder(heads, by_rule=by_rule, doubt=job.doubt, storage=storage)
        runs, opener = _Runs(spool.runs(channel)), None
        for cut, number in zip(decoder.cuts(), numbers, strict=False):
            opener = opener or _Runs(spool.runs(channel)).covering(
                range(cut.opener, cut.opener + 1)
            )
            if shelf and (links := shelf.links(number)) is not None:
                yield _Step(channel, decoder, links=links)
            else:
                task = partial(score_cut, job, cut, opener, runs.covering(cut.context))
                yield _Step(channel, decoder, number, cut, task)
        yield _Step(channel, decoder)


def _heads(spool: Spool, channel: Channel, job: Job) -> Iterator[Head]:
    for position, stub in enumerate(spool.stubs(channel)):
        name = stub.id or str(position)
        if job.ignore_known or (stub.reply_to is None and stub.thread is None):
            yield Head(name, stub.kind, None, None)
        else:
            yield head_of(stub, keep=job.keep)._replace(id=name)  # type: ignore[arg-type]


class _Runs:
    """A channel's runs, of which only those around the latest block are held."""

    def __init__(self, runs: Iterable[Stored]) -> None:
        self._coming, self._stop = iter(runs), 0
        self._held: list[tuple[int, Stored]] = []

    def covering(self, positions: range) -> Bodies:
        """Each range begins no earlier than the one before."""
        while self._stop < positions.stop:
            run = next(self._coming)
            self._stop += run.length
            if self._stop > positions.start:
                self._held.append((self._stop - run.length, run))
        self._held = [(at, run) for at, run in self._held if at + run.length > positions.start]
        return self._held[0][0], [run.body for at, run in self._held if at < positions.stop]


@dataclass(frozen=True)
class _Part:
    """`fresh` counts the messages that are linked only now."""

    task: Callable[[Path | None], bytes | None]
    length: int
    fresh: int


@dataclass(frozen=True, kw_only=True)
class PartsRun:
    """The parts depend on the input alone, so any workers give the same lines."""

    spool: Spool
    job: Job
    by_rule: bool
    workers: WorkerPool
    shelf: ResumeDirectory | None
    advance: Callable[[int], None]

    def lines(self, selection: Selection, input_name: str) -> Iterator[bytes]:
        """With a shelf, all the work is done before the first line comes."""
        wanted = self._wanted(selection)
        decoded = decode_long_channels(
            self.spool, self.job, self.workers, self.shelf, self.advance, by_rule=self.by_rule
        )
        parts = self._parts(iter(self.spool.disk.new_list(decoded, chunk=1)))
        contents = self._shelved(parts, self.shelf) if self.shelf else self._returned(parts)
        lines: Iterable[bytes] = chain.from_iterable(
            content.splitlines(keepends=True) for content in contents
        )
        if self.spool.has_guesses and not self.job.keep:
            lines = self._counting_changes(lines, wanted, input_name)
        if wanted is None:
            return self.spool.in_output_order(lines)
        pairs = zip(lines, wanted, strict=True)
        return filter(None, self.spool.in_output_order(line * stays for line, stays in pairs))

    def _counting_changes(
        self, lines: Iterable[bytes], wanted: list[bool] | None, input_name: str
    ) -> Iterator[bytes]:
        stubs = chain.from_iterable(map(self.spool.stubs, self.spool.channels()))
        guesses = changed = 0
        left = len(self.spool)
        for line, stub, stays in zip(lines, stubs, wanted or repeat(True), strict=False):
            if stays and "reply_to" in (stub.inferred or ()):
                parents = json.loads(line)["reply_to"]
                guesses += 1
                changed += stub.reply_to != (None if parents is None else tuple(parents))
            if not (left := left - 1):  # nobody need ask for a line after the last
                report_changed_guesses(input_name, guesses, changed)
            yield line

    def _wanted(self, selection: Selection) -> list[bool] | None:
        if not selection.has_period:
            return None
        timed = (
            new_message(
                channel=channel.name.decode(errors="surrogatepass"), time=stub.time, text=""
            )
            for channel in self.spool.channels()
            for stub in self.spool.stubs(channel)
        )
        return self.spool.disk.new_list(chosen for _, chosen in selection.in_period(timed))

    def _parts(self, decoded: Iterator[bytes]) -> Iterator[_Part]:
        for batch in batches(self.spool.channels(), lambda channel: channel.length):
            if is_long(batch[0]):
                for first, runs in stretches(self.spool, batch[0]):
                    task = partial(write_links, [run.body for run in runs], first, next(decoded))
                    yield _Part(task, sum(run.length for run in runs), 0)
            else:
                bodies = [[run.body for run in self.spool.runs(channel)] for channel in batch]
                length = sum(channel.length for channel in batch)
                yield _Part(partial(link_channels, self.job, bodies), length, length)

    def _returned(self, parts: Iterable[_Part]) -> Iterator[bytes]:
        for part, content in self.workers.run_for(parts, lambda part: partial(part.task, None)):
            self.advance(part.fresh)
            yield content or b""

    def _shelved(self, parts: Iterable[_Part], shelf: ResumeDirectory) -> Iterator[bytes]:
        total = 0

        def unfinished() -> Iterator[tuple[Path, _Part]]:
            nonlocal total
            for total, part in enumerate(parts, start=1):
                if shelf.has_lines(total, part.length):
                    self.advance(part.fresh)
                else:
                    yield shelf.file(total), part

        direct = self.workers.can_write(shelf.folder)
        for (file, part), content in self.workers.run_for(
            unfinished(), lambda due: partial(due[1].task, due[0] if direct else None)
        ):
            if content is not None:
                write_file(file, content)
            self.advance(part.fresh)
        return (shelf.file(number).read_bytes() for number in range(1, total + 1))


def messages_of(spool: Spool) -> Iterator[Message]:
    """As `assemble` gives them."""

    def by_channel() -> Iterator[Message]:
        with Unpacker() as unpacker:
            for channel in spool.channels():
                for first, runs in stretches(spool, channel):
                    yield from unpacker.messages([run.body for run in runs], first)

    return spool.in_output_order(by_channel())


class Reading(NamedTuple):
    """`entries` are those of the inputs. `earlier` is the result that `--previous` names."""

    inputs: Inputs
    selection: Selection
    entries: Iterable[Entry]
    earlier: Iterable[Message] | None
    earlier_name: str


def link_in_parts(
    reading: Reading, job: Job, workers: WorkerPool, output: Output, progress: Progress
) -> None:
    model = model_at(job.model)
    with ExitStack() as stack:
        shelf = stack.enter_context(resume_directory(output.path))
        spool = stack.enter_context(new_spool())
        if reading.selection.channels or not spool_slices(spool, reading.inputs, workers):
            spool_entries(spool, reading.entries)
        put_channels_in_order(spool)
        if reading.earlier is not None:
            new, spool = spool, stack.enter_context(new_spool())
            _merge(new, reading, job, spool)
            job = job._replace(ignore_known=False)
        if shelf:
            spool.digest.update(repr((_PARTS_VERSION, VERSION, model.source, job[1:])).encode())
            shelf.begin(spool.digest.hexdigest()[:20])
        with progress.task("Linking", len(spool)) as advance:
            run = PartsRun(
                spool=spool,
                job=job if workers.is_here else job._replace(model=sendable(model)),
                by_rule=model.is_rule,
                workers=workers,
                shelf=shelf,
                advance=advance,
            )
            lines = run.lines(reading.selection, reading.inputs.name)
            if not shelf:  # nothing is written before all is linked, as with a shelf
                lines = iter(spool.disk.new_list(lines))
        _write(lines, output, spool)


def _merge(new: Spool, reading: Reading, job: Job, merged: Spool) -> None:
    messages = with_previous(
        *(messages_of(new), reading.earlier or (), reading.earlier_name),
        ignore_known=job.ignore_known,
        periods=reading.inputs.periods,
        storage=new.disk,
    )
    origin = Origin(None, Layout.LOG, "message")
    spool_entries(merged, (Entry(message, origin, at) for at, message in enumerate(messages)))
    for channel, place in merged.found_channels():
        merged.list_channel(channel, place, is_log=True)


def _write(lines: Iterator[bytes], output: Output, spool: Spool) -> None:
    if output.format == "jsonl":
        output.write_lines(lines)
    elif output.format == "csv":  # it goes through them twice, and holds none
        output.write(_Parsed(spool.disk.new_list(lines)))
    else:
        output.write(list(_Parsed(lines)))


class _Parsed:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self._lines = lines

    def __iter__(self) -> Iterator[Message]:
        return (from_record(DECODER.decode(line.decode())) for line in self._lines)
