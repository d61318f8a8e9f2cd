"""One run, from the readers to the writer: survey, put in order, link, and join the parts."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import NamedTuple

from replygraph.linking.previous import with_previous
from replygraph.messages import Message
from replygraph.models.loading import model_at
from replygraph.parts.linking import PartsRun, messages_of
from replygraph.parts.ordering import put_channels_in_order
from replygraph.parts.shelf import shelf_beside
from replygraph.parts.spool import Spool, new_spool
from replygraph.parts.survey import spool_entries, spool_slices
from replygraph.parts.tasks import Job, sendable
from replygraph.progress import Progress
from replygraph.readers.entries import Entry, Inputs, Origin
from replygraph.readers.json_values import DECODER
from replygraph.readers.layout import Layout
from replygraph.readers.records import from_record
from replygraph.readers.selection import Selection
from replygraph.version import VERSION
from replygraph.workers.team import Team
from replygraph.writers.formats import Output

_PARTS_VERSION = 2  # a change to what a part holds raises it, so that old ones are not taken over


class Reading(NamedTuple):
    """`entries` are those of the inputs. `earlier` is the result that `--previous` names."""

    inputs: Inputs
    selection: Selection
    entries: Iterable[Entry]
    earlier: Iterable[Message] | None
    earlier_name: str


def link_in_parts(
    reading: Reading, job: Job, team: Team, output: Output, progress: Progress
) -> None:
    model = model_at(job.model)
    with ExitStack() as stack:
        workers = stack.enter_context(team.at_work(is_large=True))
        shelf = stack.enter_context(shelf_beside(output.path))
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
