"""One run over a large input: spool it, put it in order, link it in parts, and write them out."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import chain, repeat

import msgspec

from replygraph.archive.parts import linked_lines, spooled_messages
from replygraph.archive.reading import put_channels_in_order, spool_entries, spool_slices
from replygraph.archive.resume import resume_directory
from replygraph.archive.spool import Spool, new_spool
from replygraph.archive.workers import WorkerPool
from replygraph.linking.channel import Linker, link_channel
from replygraph.linking.previous import ChangedGuesses, Previous, with_previous
from replygraph.messages import Message, new_message
from replygraph.models.base import SHORT_CHANNEL, Model, ModelSource
from replygraph.models.registry import model_at
from replygraph.progress import Progress
from replygraph.readers.columns import from_record
from replygraph.readers.inputs import Entry, Inputs, Origin, Selection
from replygraph.readers.options import Layout
from replygraph.readers.values import DECODER
from replygraph.version import VERSION
from replygraph.writers.output import THREADS, Output

_PARTS_VERSION = 2  # a change to what a part holds raises it, so that old ones are not taken over
_PLAIN_LINE = msgspec.json.Decoder(new_message)


def link_in_parts(
    inputs: Inputs,
    selection: Selection,
    entries: Iterable[Entry],
    output: Output,
    *,
    linker: Linker,
    workers: WorkerPool,
    previous: Previous | None,
    ignore_known: bool,
    min_confidence: float | None,
    progress: Progress,
) -> None:
    """`entries` are those of the inputs' chosen channels, and may be any number.

    `min_confidence` is for a format of questions; that of links is the `linker`'s.
    """
    with ExitStack() as stack:
        resume = stack.enter_context(resume_directory(output.path))
        spool = stack.enter_context(new_spool())
        if selection.channels or not spool_slices(spool, inputs, workers):
            spool_entries(spool, entries)
        workers.warm_up(partial(_rehearse, linker.model_for_tasks))  # they would wait for a while
        put_channels_in_order(spool)

        if previous is not None:
            merged = with_previous(
                spooled_messages(spool),
                previous,
                ignore_known=ignore_known,
                periods=inputs.periods,
                storage=spool.disk,
            )
            spool, ignore_known = stack.enter_context(new_spool()), False
            origin = Origin(None, Layout.LOG, "message")
            spool_entries(spool, (Entry(message, origin, at) for at, message in enumerate(merged)))
            for channel, place in spool.found_channels():
                spool.list_channel(channel, place, is_log=True)

        if resume:
            options = linker.model.source, linker.confidence, linker.keep_inferred, ignore_known
            spool.digest.update(repr((_PARTS_VERSION, VERSION, options)).encode())
            resume.begin(spool.digest.hexdigest()[:20])
        with progress.linking(linker.model.name, len(spool)) as advance:
            wanted = _wanted(spool, selection)
            linker = replace(linker, advance=advance)
            lines: Iterable[bytes] = linked_lines(
                spool, linker, workers, resume, ignore_known=ignore_known
            )
            if spool.has_guesses and previous is None:
                lines = _counting_changes(lines, spool, wanted, inputs.name)
            around = None
            if output.is_of_questions or (output.format == THREADS and wanted is not None):
                lines = spool.disk.new_list(lines)
                around = zip(map(_parsed, lines), wanted or repeat(True), strict=False)
            if wanted is not None:
                lines = (line if stays else b"" for line, stays in zip(lines, wanted, strict=True))
            lines = filter(None, spool.in_output_order(lines))
            if not resume and not around:  # nothing is written before all is linked
                lines = iter(spool.disk.new_list(lines))

        if around and output.is_of_questions:
            output.write_questions(around, min_confidence, workers.run_for)
        elif output.format == "jsonl":
            output.write_lines(lines)
        elif output.format == "csv":  # it goes through them twice, and holds none
            output.write(_ParsedLines(spool.disk.new_list(lines)))
        else:
            output.write(list(_ParsedLines(lines)), around)


def _rehearse(model: Model | ModelSource) -> None:
    """A worker's task: open all that is opened on first use, also for a long channel."""
    lines = [new_message(id=str(number), text="hello") for number in range(SHORT_CHANNEL + 1)]
    link_channel(lines, model_at(model))


def _wanted(spool: Spool, selection: Selection) -> list[bool] | None:
    """For each message, channel by channel, whether it lies in the chosen period. None for all."""
    if not selection.has_period:
        return None
    timed = (
        new_message(channel=channel.name, time=stub.time, text="")
        for channel in spool.channels()
        for stub in spool.stubs(channel)
    )
    return spool.disk.new_list(chosen for _, chosen in selection.in_period(timed))


def _counting_changes(
    lines: Iterable[bytes], spool: Spool, wanted: list[bool] | None, input_name: str
) -> Iterator[bytes]:
    stubs = chain.from_iterable(map(spool.stubs, spool.channels()))
    changes, left = ChangedGuesses(), len(spool)
    for line, stub, stays in zip(lines, stubs, wanted or repeat(True), strict=False):
        if stays and "reply_to" in (stub.inferred or ()):
            changes.note(stub.reply_to, json.loads(line)["reply_to"])
        left -= 1
        if not left:  # now, since this generator may not be resumed after its last line
            changes.report(input_name)
        yield line


def _parsed(line: bytes) -> Message:
    """A line that we have just written needs no checks, which would take most of the time."""
    try:
        return _PLAIN_LINE.decode(line)
    except msgspec.DecodeError:  # it has half of an emoji, alternatives or a question's review
        return from_record(DECODER.decode(line.decode()))


class _ParsedLines:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self._lines = lines

    def __iter__(self) -> Iterator[Message]:
        return map(_parsed, self._lines)
