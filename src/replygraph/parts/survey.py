"""The first pass: reading all of the input into a spool, by the workers where it allows that."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby, islice
from typing import NamedTuple

from replygraph.messages import Message
from replygraph.parts.runs import RUN_LENGTH, Run, Span, checksum
from replygraph.parts.spool import Spool
from replygraph.readers.entries import Entry, Inputs, Origin
from replygraph.readers.layout import Layout
from replygraph.readers.slices import LineReader, Slice, can_be_sliced, slices
from replygraph.workers.base import Workers


class _Line(NamedTuple):
    number: int
    offset: int
    content: bytes
    message: Message


def spool_entries(spool: Spool, entries: Iterable[Entry]) -> None:
    for (origin, _), group in groupby(entries, lambda each: (each.origin, each.message.channel)):
        while some := list(islice(group, RUN_LENGTH)):
            messages, numbers = [each.message for each in some], [each.number for each in some]
            spool.add(Run.of(messages, numbers, None), origin)


def spool_slices(spool: Spool, inputs: Inputs, workers: Workers) -> bool:
    """False, with the spool empty, where the input has to be read from its start to its end.

    That is also so where it has a fault, which the usual reader then names.
    """
    files = [source.file for source in inputs.sources if source.file]
    if not (files and can_be_sliced(inputs) and workers.can_read(files)):
        return False
    origins = [Origin(source, Layout.LOG, "line") for source in inputs.sources]
    pieces = (
        (origin, each)
        for origin, source in zip(origins, inputs.sources, strict=True)
        for each in slices(source)
    )
    lines = 0
    for (origin, piece), found in workers.run_for(pieces, lambda at: partial(survey_slice, at[1])):
        if found is None:
            spool.clear()
            return False
        lines = lines if piece.start else 0
        for run in found[0]:
            spool.add(run, origin, lines)
        lines += found[1]
    return True


def survey_slice(piece: Slice) -> tuple[list[Run], int] | None:
    """Its runs, and how many lines it has."""
    reader, lines, number = LineReader(), [], 0
    try:
        for number, (offset, content) in enumerate(piece.lines(), start=1):
            if message := reader.message(content, piece.channel):
                lines.append(_Line(number, offset, content, message))
    except (ValueError, OSError):
        return None
    return list(_runs(lines, piece)), number


def _runs(lines: list[_Line], piece: Slice) -> Iterator[Run]:
    # A blank line ends a run too, so that a run's bytes are its messages' lines and no others.
    keyed = groupby(enumerate(lines), lambda at: (at[1].message.channel, at[1].number - at[0]))
    for _, group in keyed:
        while some := [line for _, line in islice(group, RUN_LENGTH)]:
            content, start = b"".join([line.content for line in some]), some[0].offset
            span = Span(piece.file, start, start + len(content), piece.channel, checksum(content))
            yield Run.of([line.message for line in some], [line.number for line in some], span)
