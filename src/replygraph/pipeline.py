"""One run of `link`: read, carry an earlier result over, link, and write.

A small input is linked in memory, and a large one in parts by `archive`. Both put it in order with
`readers.order`, merge it with `linking.previous` and link it with one `Linker`.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from numbers import Integral
from typing import Any, Unpack

from replygraph.archive.workers import ProcessPool, WorkerPool, broken_pipes_held
from replygraph.errors import ReplyGraphError
from replygraph.graph import ReplyGraph
from replygraph.linking.channel import Linker
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.notes import Notes
from replygraph.linking.previous import ChangedGuesses, Previous, with_previous
from replygraph.messages import has_inferred_link, positions_by_channel, without_links
from replygraph.models.base import Model
from replygraph.models.registry import ModelChoice, load_model
from replygraph.progress import Progress
from replygraph.readers.inputs import Entry, Input, Inputs, Selection
from replygraph.readers.order import assemble
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.runtime import at_most_threads, usable_cores
from replygraph.writers.output import PAGE, Output

LARGE_INPUT = 10_000  # messages; fewer are linked sooner than other processes could start


@dataclass(frozen=True, kw_only=True)
class LinkOptions:
    """The options of `replygraph.link`. None where one was not given.

    With `start_processes`, a large input gets a process for each core unless `jobs` says otherwise.
    With `for_questions`, `min_confidence` is of questions and answers, and every link is made.
    """

    model: ModelChoice | None = None
    ignore_known: bool = False
    min_confidence: float | None = None
    alternatives: int | None = None
    previous: Input | None = None
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool = False
    start_processes: bool = False
    for_questions: bool = False

    def __post_init__(self) -> None:
        ConfidenceOptions(min_confidence=self.min_confidence, alternatives=self.alternatives)
        jobs: Any = self.jobs
        if jobs is not None and (not isinstance(jobs, Integral) or jobs is True or jobs < 1):
            raise ReplyGraphError(f"jobs must be a whole number, 1 or more, not {jobs!r:.40}")
        if self.scheduler is not None and not (isinstance(self.scheduler, str) and self.scheduler):
            raise ReplyGraphError(
                f"a scheduler is an address such as tcp://host:8786, not {self.scheduler!r:.40}"
            )
        if jobs is not None and self.scheduler is not None:
            raise ReplyGraphError(
                "--jobs is for one machine, and --scheduler for a cluster; give one"
            )

    @property
    def confidence(self) -> ConfidenceOptions:
        least = None if self.for_questions else self.min_confidence
        return ConfidenceOptions(min_confidence=least, alternatives=self.alternatives)


def link_to_graph(
    source: Input, options: LinkOptions, *, for_view: bool, **reading: Unpack[ReadOptions]
) -> ReplyGraph:
    """With `for_view`, a channel that is linked stays so, unless an option asks for new links."""
    inputs, selection = open_input(source, **reading)
    relink = not for_view or options.model is not None or options.ignore_known
    options = _with_named_model_loaded(options)
    return _link_in_memory(
        inputs,
        selection,
        selection.in_channels(inputs.entries()),
        options,
        previous=_open_previous(options, selection),
        notes=Notes(),  # any graph may yet be shown as a page
        check_page_size=for_view,
        relink=relink,
    )


def link_to_output(
    source: Input, output: Output, options: LinkOptions, **reading: Unpack[ReadOptions]
) -> None:
    """A large input is linked in parts, unless it is for the page, which limits its size."""
    inputs, selection = open_input(source, **reading)
    output.refuse_to_replace(inputs.paths)
    if options.previous is not None and not (output.format == "jsonl" and selection.is_everything):
        output.refuse_to_replace(Inputs(options.previous).paths)  # some of it would be lost
    options = _with_named_model_loaded(replace(options, for_questions=output.is_of_questions))
    entries: Iterable[Entry] = selection.in_channels(inputs.entries())
    previous = _open_previous(options, selection)

    is_page, size = output.format == PAGE, 0
    if not is_page:
        first = list(islice(entries, LARGE_INPUT))
        entries, size = chain(first, entries), len(first)
        if previous is not None:
            earlier = list(islice(previous.messages, LARGE_INPUT))
            previous = previous._replace(messages=chain(earlier, previous.messages))
            size += len(earlier)
    if size < LARGE_INPUT:
        notes = Notes() if is_page else None  # they cost time, and only a page shows them
        graph = _link_in_memory(
            inputs,
            selection,
            entries,
            options,
            previous=previous,
            notes=notes,
            check_page_size=is_page,
        )
        graph._write(output)
        return

    from replygraph.archive.run import link_in_parts

    model = _load_model(options)
    with _worker_pool(options, is_large=True) as workers:
        link_in_parts(
            inputs,
            selection,
            entries,
            output,
            linker=_linker(options, model, workers),
            workers=workers,
            previous=previous,
            ignore_known=options.ignore_known,
            min_confidence=options.min_confidence,
            progress=Progress(options.progress),
        )


def _link_in_memory(
    inputs: Inputs,
    selection: Selection,
    entries: Iterable[Entry],
    options: LinkOptions,
    *,
    previous: Previous | None,
    notes: Notes | None,
    check_page_size: bool,
    relink: bool = True,
) -> ReplyGraph:
    """Without `relink`, only the channels that have unlinked messages are linked."""
    messages = [entry.message for entry in assemble(entries)]
    guesses = {}
    if previous is not None:
        merged = with_previous(
            messages, previous, ignore_known=options.ignore_known, periods=inputs.periods
        )
        messages = list(merged)
    else:
        guesses = {at: m.reply_to for at, m in enumerate(messages) if has_inferred_link(m)}
        if options.ignore_known:
            messages = list(map(without_links, messages))
    wanted = [is_wanted for _, is_wanted in selection.in_period(messages)]
    if check_page_size:
        from replygraph.writers.page import check_size

        check_size(sum(wanted))

    channels = [
        positions
        for positions in positions_by_channel(messages).values()
        if relink or any(messages[position].inferred is None for position in positions)
    ]
    changes = ChangedGuesses()
    with _worker_pool(options, is_large=len(messages) >= LARGE_INPUT) as workers:
        if channels:
            linker, total = _linker(options, _load_model(options), workers), sum(map(len, channels))
            with Progress(options.progress).linking(linker.model.name, total) as advance:
                unlinked = ([messages[position] for position in each] for each in channels)
                found = replace(linker, notes=notes, advance=advance).link(unlinked)
                for positions, linked in zip(channels, found, strict=True):
                    for position, message in zip(positions, linked, strict=True):
                        messages[position] = message
                        if position in guesses and wanted[position]:
                            changes.note(guesses[position], message.reply_to)
    changes.report(inputs.name)
    return ReplyGraph(
        messages,
        _inputs=inputs.paths,
        _notes=notes,
        _chosen=wanted,
        _min_confidence=options.min_confidence,
    )


def _with_named_model_loaded(options: LinkOptions) -> LinkOptions:
    """A bad name is refused before the input is read. The default waits until it is needed."""
    return options if options.model is None else replace(options, model=_load_model(options))


def _load_model(options: LinkOptions) -> Model:
    model = load_model("default" if options.model is None else options.model)
    options.confidence.check_model(model)
    return model


def _open_previous(options: LinkOptions, selection: Selection) -> Previous | None:
    if options.previous is None:
        return None
    is_file = isinstance(options.previous, str | os.PathLike)
    messages = (entry.message for entry in Inputs(options.previous).entries())
    return Previous(
        str(options.previous) if is_file else "the previous result",
        (message for message in messages if selection.has_channel(str(message.channel))),
    )


def _linker(options: LinkOptions, model: Model, workers: WorkerPool) -> Linker:
    return Linker(
        model=model,
        confidence=options.confidence,
        keep_inferred=options.previous is not None,
        workers=None if workers.in_process else workers,
    )


@contextmanager
def _worker_pool(options: LinkOptions, *, is_large: bool) -> Iterator[WorkerPool]:
    """A small input is done before other processes could start."""
    processes = options.jobs or (usable_cores() if options.start_processes else 1)
    with broken_pipes_held(), at_most_threads(options.jobs):
        if options.scheduler:
            from replygraph.archive.cluster import DaskPool

            pool: WorkerPool = DaskPool(options.scheduler)
        elif is_large and processes > 1:
            pool = ProcessPool(int(processes))
        else:
            pool = WorkerPool()
        with closing(pool):
            yield pool
