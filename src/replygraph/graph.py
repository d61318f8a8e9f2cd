"""`link`, and the graph that it gives."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from replygraph.errors import require_extra
from replygraph.linking.channel import link_channel
from replygraph.linking.doubt import Doubt
from replygraph.linking.notes import Notes
from replygraph.messages import Message, columns_for, positions_by_channel, to_record, without_links
from replygraph.models.loading import ModelChoice, best_available_model, load_model
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.channels import assemble
from replygraph.readers.entries import Input, Inputs
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.readers.selection import Selection
from replygraph.threads import Thread, group_threads
from replygraph.writers import page
from replygraph.writers.formats import PAGE, Output
from replygraph.writers.page.notebook import framed


class ReplyGraph:
    """Linked messages, in the input's order. Made by `link`."""

    _notes: Notes | None = None  # a graph that an earlier release pickled has none

    def __init__(
        self,
        messages: Iterable[Message],
        *,
        _inputs: Iterable[Path | None] = (),
        _notes: Notes | None = None,
    ) -> None:
        self.messages: Sequence[Message] = tuple(messages)
        self._input_paths = list(_inputs)
        self._notes = _notes

    @cached_property
    def threads(self) -> Sequence[Thread]:
        """In the order of their first messages. A system line is a thread of its own."""
        return tuple(group_threads(self.messages))

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def __len__(self) -> int:
        return len(self.messages)

    def __repr__(self) -> str:
        return f"<ReplyGraph: {len(self)} messages in {len(self.threads)} threads>"

    def _repr_html_(self) -> str:
        return framed(self.messages, self._notes, self._title)

    @property
    def _title(self) -> str | None:
        """The name of the file or folder that holds all of the input."""
        paths = [os.path.abspath(path) for path in self._input_paths if path]
        with suppress(ValueError):  # no path, or two drives
            return os.path.basename(os.path.commonpath(paths))
        return None

    def write(
        self, path: str | os.PathLike[str], *, to: str | None = None, chunk_size: int | None = None
    ) -> None:
        """Write in the format `to`, or else in the one that the path's suffix names.

        `chunk_size` is the most characters in a chunk, for `to="chunks"`.
        """
        output = Output(path, to, chunk_size=chunk_size)
        output.refuse_to_replace(self._input_paths)
        output.write(self.messages, notes=self._notes, title=self._title)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each message and a column for each field."""
        require_extra("pandas", extra="pandas")
        import pandas

        records = [{"kind": message.kind, **to_record(message)} for message in self.messages]
        return pandas.DataFrame(records, columns=columns_for(self.messages))

    def to_networkx(self) -> Any:
        """A DiGraph whose nodes are (channel, id), with an edge from each reply to its parents."""
        require_extra("networkx", extra="networkx")
        import networkx

        graph = networkx.DiGraph()
        graph.add_nodes_from(((m.channel, m.id), to_record(m)) for m in self.messages)
        graph.add_edges_from(
            ((message.channel, message.id), (message.channel, parent))
            for message in self.messages
            for parent in message.reply_to or ()
            if (message.channel, parent) in graph
        )
        return graph


def link(
    source: Input,
    *,
    model: ModelChoice | None = None,
    ignore_known: bool = False,
    min_confidence: float | None = None,
    alternatives: int | None = None,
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
    """
    options = Linking(
        model=model,
        ignore_known=ignore_known,
        doubt=Doubt(min_confidence=min_confidence, alternatives=alternatives),
        progress=progress,
    )
    return options.run(source, reading, Notes())  # the graph may yet be shown as a page


@dataclass(frozen=True, kw_only=True)
class Linking:
    """The options of `link`, and the ways in which the commands run it."""

    model: ModelChoice | None
    ignore_known: bool
    doubt: Doubt = field(default_factory=Doubt)
    progress: bool

    def for_output(
        self, source: Input, output: Output, **reading: Unpack[ReadOptions]
    ) -> ReplyGraph:
        """Notes cost time, and only a page shows them."""
        if output.format != PAGE:
            return self.run(source, reading, None)
        return self.run(source, reading, Notes(), check_size=page.check_size)

    def for_viewing(self, source: Input, **reading: Unpack[ReadOptions]) -> ReplyGraph:
        """A channel that is linked already stays as it is, unless an option asks for new links."""
        relink = self.model is not None or self.ignore_known
        return self.run(source, reading, Notes(), check_size=page.check_size, relink=relink)

    def run(
        self,
        source: Input,
        reading: ReadOptions,
        notes: Notes | None,
        *,
        check_size: Callable[[int], None] | None = None,
        relink: bool = True,
    ) -> ReplyGraph:
        """`check_size` hears how many messages are chosen, before the work on them begins."""
        inputs, selection = open_input(source, **reading)
        loaded = None if self.model is None else load_model(self.model)
        if loaded is not None:
            self.doubt.check_model(loaded)
        marked = list(_in_order(inputs, selection))
        if check_size:
            check_size(sum(wanted for _, wanted in marked))
        messages = [without_links(each) if self.ignore_known else each for each, _ in marked]
        with Progress(self.progress).task("Linking", len(messages), least=LONG_INPUT) as advance:
            for positions in positions_by_channel(messages).values():
                channel = [messages[position] for position in positions]
                if not relink and all(message.inferred is not None for message in channel):
                    advance(len(channel))
                    continue
                loaded = loaded or best_available_model()
                linked = link_channel(
                    channel, loaded, doubt=self.doubt, notes=notes, advance=advance
                )
                for position, message in zip(positions, linked, strict=True):
                    messages[position] = message
        chosen = (message for message, (_, wanted) in zip(messages, marked, strict=True) if wanted)
        return ReplyGraph(chosen, _inputs=inputs.paths, _notes=notes)


def convert(
    source: Input,
    **reading: Unpack[ReadOptions],
) -> ReplyGraph:
    """The messages as `link` reads them, with nothing inferred."""
    inputs, selection = open_input(source, **reading)
    chosen = (message for message, wanted in _in_order(inputs, selection) if wanted)
    return ReplyGraph(chosen, _inputs=inputs.paths)


def _in_order(inputs: Inputs, selection: Selection) -> Iterator[tuple[Message, bool]]:
    """The messages of the chosen channels, each with whether it is in the chosen period."""
    entries = assemble(selection.in_channels(inputs.entries()))
    return selection.in_period(entry.message for entry in entries)
