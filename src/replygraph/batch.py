"""`link`: a whole input, in memory where it is small or wanted there, and else in parts."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Unpack

from replygraph.graph import ReplyGraph
from replygraph.linking.channel import Linker, Scorer
from replygraph.linking.doubt import Doubt
from replygraph.linking.notes import Notes
from replygraph.linking.previous import report_changed_guesses, with_previous
from replygraph.messages import Message, has_inferred_link, positions_by_channel, without_links
from replygraph.models.base import Block, Model
from replygraph.models.loading import ModelChoice, best_available_model, load_model
from replygraph.parts.tasks import Job, score_blocks, sendable
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.channels import assemble
from replygraph.readers.entries import Entry, Input, Inputs
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.selection import Selection
from replygraph.workers.base import Workers
from replygraph.workers.team import Team
from replygraph.writers.formats import PAGE, Output

LARGE_INPUT = 10_000  # messages; fewer are linked before other processes would pay


def link(
    source: Input,
    *,
    model: ModelChoice | None = None,
    ignore_known: bool = False,
    min_confidence: float | None = None,
    alternatives: int | None = None,
    previous: Input | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = False,
    **reading: Unpack[ReadOptions],
) -> ReplyGraph:
    """Find each message's parent and thread. `source` is anything that `read` takes,
    and so are the further options.

    Links and threads that the input states are kept, unless `ignore_known`. Messages outside
    `since` and `until` serve as context. With no `model`, `default` is used, or `fast` with a
    warning where the sentence encoder cannot be had.

    An inferred link whose confidence is below `min_confidence` is left unknown. `alternatives`
    lists up to that many runners-up for each link that was not given. A rule can do neither.

    `previous` is an earlier result, a file or a graph. Its links and threads stay, and only what
    is new or edited is linked. `jobs` processes, or the workers of a Dask `scheduler`, share the
    work on a large input; without either, threads of this process do.
    """
    options = Linking(
        model=model,
        ignore_known=ignore_known,
        doubt=Doubt(min_confidence=min_confidence, alternatives=alternatives),
        previous=previous,
        team=Team(jobs=jobs, scheduler=scheduler, may_start_processes=jobs is not None),
        progress=progress,
    )
    inputs, selection = open_input(source, **reading)
    return options.in_memory(inputs, selection, Notes())  # the graph may yet be shown as a page


@dataclass(frozen=True, kw_only=True)
class Linking:
    """The options of `link`, and the ways in which the commands run it."""

    model: ModelChoice | None
    ignore_known: bool
    doubt: Doubt = field(default_factory=Doubt)
    previous: Input | None = None
    team: Team = field(default_factory=Team)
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
        from replygraph.parts.run import Reading, link_in_parts

        job = Job(loaded._model(), self.doubt, self.ignore_known, keep=earlier is not None)
        read = Reading(inputs, selection, chain(start, entries), earlier, self._earlier_name)
        link_in_parts(read, job, self.team, output, Progress(self.progress))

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
        workers: Workers,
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


def _scorer(model: Model, workers: Workers) -> Scorer:
    source = sendable(model)

    def bare(block: Block) -> Block:
        """`meta` may hold what cannot be sent, and no model sees it."""
        return replace(
            block, messages=[replace(m, meta={}) if m.meta else m for m in block.messages]
        )

    return lambda work: workers.run(
        partial(score_blocks, source, list(map(bare, blocks))) for blocks in work
    )
