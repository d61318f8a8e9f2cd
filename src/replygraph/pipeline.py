"""One run of `link`: read, carry over an earlier result, link, and write."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from numbers import Integral
from typing import Any, Unpack

from replygraph.archive.tasks import Job, score_blocks, sendable
from replygraph.archive.workers import ProcessPool, WorkerPool, broken_pipes_held
from replygraph.errors import ReplyGraphError
from replygraph.graph import ReplyGraph
from replygraph.linking.channel import Linker, Scorer
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.notes import Notes
from replygraph.linking.previous import report_changed_guesses, with_previous
from replygraph.messages import Message, has_inferred_link, positions_by_channel, without_links
from replygraph.models.base import Block, Model
from replygraph.models.registry import ModelChoice, best_available_model, load_model
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.inputs import Entry, Input, Inputs, Selection
from replygraph.readers.order import assemble
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.runtime import at_most_threads, usable_cores
from replygraph.writers.output import PAGE, Output

LARGE_INPUT = 10_000  # messages; fewer are linked before other processes would pay


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    """None where an option was not given."""

    jobs: int | None = None
    scheduler: str | None = None
    may_start_processes: bool = True

    def __post_init__(self) -> None:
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

    @contextmanager
    def at_work(self, *, is_large: bool) -> Iterator[WorkerPool]:
        """A small input is done before other processes could start."""
        with (
            broken_pipes_held(),
            at_most_threads(self.jobs),
            closing(self._hire(is_large)) as hired,
        ):
            yield hired

    def _hire(self, is_large: bool) -> WorkerPool:
        if self.scheduler:
            from replygraph.archive.cluster import DaskPool

            return DaskPool(self.scheduler)
        if is_large and self.may_start_processes and (count := self.jobs or usable_cores()) > 1:
            return ProcessPool(int(count))
        return WorkerPool()


@dataclass(frozen=True, kw_only=True)
class Linking:
    """The options of `link`, and the ways in which the commands run it."""

    model: ModelChoice | None
    ignore_known: bool
    doubt: ConfidenceOptions = field(default_factory=ConfidenceOptions)
    previous: Input | None = None
    team: WorkerOptions = field(default_factory=WorkerOptions)
    progress: bool

    def write(self, source: Input, output: Output, **reading: Unpack[ReadOptions]) -> None:
        """Notes cost time, and only a page shows them. It also limits its size."""
        inputs, selection = open_input(source, **reading)
        output.refuse_to_replace(inputs.paths)
        if self.previous is not None and not (output.format == "jsonl" and selection.is_everything):
            output.refuse_to_replace(Inputs(self.previous).paths)  # some of it would be lost
        if output.format == PAGE:
            self.in_memory(inputs, selection, Notes(), for_page=True)._write(output)
            return
        loaded = self if self.model is None else replace(self, model=self._model())
        entries = selection.in_channels(inputs.entries())
        earlier = self._earlier(selection)
        start = list(islice(entries, LARGE_INPUT))
        earlier_start = list(islice(earlier or (), LARGE_INPUT))
        earlier = earlier and chain(earlier_start, earlier)
        if len(start) + len(earlier_start) < LARGE_INPUT:
            loaded.in_memory(inputs, selection, None, read=(start, earlier))._write(output)
            return
        from replygraph.archive.run import Reading, link_in_parts

        job = Job(loaded._model(), self.doubt, self.ignore_known, keep=earlier is not None)
        read = Reading(inputs, selection, chain(start, entries), earlier, self._earlier_name)
        with self.team.at_work(is_large=True) as workers:
            link_in_parts(read, job, workers, output, Progress(self.progress))

    def for_viewing(self, source: Input, **reading: Unpack[ReadOptions]) -> ReplyGraph:
        """A channel that is linked already stays as it is, unless an option asks for new links."""
        relink = self.model is not None or self.ignore_known
        inputs, selection = open_input(source, **reading)
        return self.in_memory(inputs, selection, Notes(), for_page=True, relink=relink)

    def in_memory(
        self,
        inputs: Inputs,
        selection: Selection,
        notes: Notes | None,
        *,
        read: tuple[Iterable[Entry], Iterable[Message] | None] | None = None,
        for_page: bool = False,
        relink: bool = True,
    ) -> ReplyGraph:
        """`read` holds the entries and the earlier result, where their reading has begun."""
        model = None if self.model is None else self._model()
        entries, earlier = read or (
            selection.in_channels(inputs.entries()),
            self._earlier(selection),
        )
        messages = [entry.message for entry in assemble(entries)]
        guesses = {at: m.reply_to for at, m in enumerate(messages) if has_inferred_link(m)}
        if earlier is not None:
            merged = with_previous(
                messages,
                earlier,
                self._earlier_name,
                ignore_known=self.ignore_known,
                periods=inputs.periods,
            )
            messages, guesses = list(merged), {}
        elif self.ignore_known:
            messages = list(map(without_links, messages))
        wanted = [is_wanted for _, is_wanted in selection.in_period(messages)]
        if for_page:
            from replygraph.writers.page import check_size

            check_size(sum(wanted))
        channels = [
            positions
            for positions in positions_by_channel(messages).values()
            if relink or any(messages[position].inferred is None for position in positions)
        ]
        with self.team.at_work(is_large=len(messages) >= LARGE_INPUT) as workers:
            if channels:
                self._link(messages, channels, model or self._model(), notes, workers)
        redone = [at for each in channels if guesses for at in each if at in guesses and wanted[at]]
        changed = sum(messages[at].reply_to != guesses[at] for at in redone)
        report_changed_guesses(inputs.name, len(redone), changed)
        chosen = (message for message, stays in zip(messages, wanted, strict=True) if stays)
        return ReplyGraph(chosen, _inputs=inputs.paths, _notes=notes)

    def _link(
        self,
        messages: list[Message],
        channels: Sequence[Sequence[int]],
        model: Model,
        notes: Notes | None,
        workers: WorkerPool,
    ) -> None:
        total, keep = sum(map(len, channels)), self.previous is not None
        with Progress(self.progress).task("Linking", total, least=LONG_INPUT) as advance:
            linker = Linker(model=model, doubt=self.doubt, keep=keep, notes=notes, advance=advance)
            unlinked = ([messages[position] for position in each] for each in channels)
            found = linker.link(unlinked, None if workers.is_here else _scorer(model, workers))
            for positions, linked in zip(channels, found, strict=True):
                for position, message in zip(positions, linked, strict=True):
                    messages[position] = message

    def _model(self) -> Model:
        model = best_available_model() if self.model is None else load_model(self.model)
        self.doubt.check_model(model)
        return model

    def _earlier(self, selection: Selection) -> Iterator[Message] | None:
        if self.previous is None:
            return None
        messages = (entry.message for entry in Inputs(self.previous).entries())
        return (message for message in messages if selection.has_channel(str(message.channel)))

    @property
    def _earlier_name(self) -> str:
        is_file = isinstance(self.previous, str | os.PathLike)
        return str(self.previous) if is_file else "the previous result"


def _scorer(model: Model, workers: WorkerPool) -> Scorer:
    source = sendable(model)

    def bare(block: Block) -> Block:
        """`meta` may hold what cannot be sent, and no model sees it."""
        return replace(
            block, messages=[replace(m, meta={}) if m.meta else m for m in block.messages]
        )

    return lambda work: workers.run(
        partial(score_blocks, source, list(map(bare, blocks))) for blocks in work
    )
