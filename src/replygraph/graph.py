"""`link`, and the graph that it gives."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

from replygraph.errors import require_extra
from replygraph.linking.channel import link_channel
from replygraph.linking.doubt import Doubt
from replygraph.messages import Message, columns_for, positions_by_channel, to_record, without_links
from replygraph.models.loading import ModelChoice, best_available_model, load_model
from replygraph.progress import LONG_INPUT, Progress
from replygraph.readers.channels import assemble
from replygraph.readers.entries import Input
from replygraph.readers.reading import ReadOptions, open_input
from replygraph.threads import Thread, group_threads
from replygraph.writers.formats import Output


class ReplyGraph:
    """Linked messages, in the input's order. Made by `link`."""

    def __init__(self, messages: Iterable[Message], *, _inputs: Iterable[Path | None] = ()) -> None:
        self.messages: Sequence[Message] = tuple(messages)
        self._input_paths = list(_inputs)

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

    def write(
        self, path: str | os.PathLike[str], *, to: str | None = None, chunk_size: int | None = None
    ) -> None:
        """Write in the format `to`, or else in the one that the path's suffix names.

        `chunk_size` is the most characters in a chunk, for `to="chunks"`.
        """
        output = Output(path, to, chunk_size=chunk_size)
        output.refuse_to_replace(self._input_paths)
        output.write(self.messages)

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
    doubt = Doubt(min_confidence=min_confidence, alternatives=alternatives)
    inputs, selection = open_input(source, **reading)
    loaded = None if model is None else load_model(model)
    if loaded is not None:
        doubt.check_model(loaded)
    given = (entry.message for entry in assemble(selection.in_channels(inputs.entries())))
    marked = list(selection.in_period(given))
    messages = [without_links(message) if ignore_known else message for message, _ in marked]
    with Progress(progress).task("Linking", len(messages), least=LONG_INPUT) as advance:
        for positions in positions_by_channel(messages).values():
            loaded = loaded or best_available_model()
            channel = [messages[position] for position in positions]
            linked = link_channel(channel, loaded, doubt=doubt, advance=advance)
            for position, message in zip(positions, linked, strict=True):
                messages[position] = message
    chosen = (message for message, (_, wanted) in zip(messages, marked, strict=True) if wanted)
    return ReplyGraph(chosen, _inputs=inputs.paths)


def convert(
    source: Input,
    **reading: Unpack[ReadOptions],
) -> ReplyGraph:
    """The messages as `link` reads them, with nothing inferred."""
    inputs, selection = open_input(source, **reading)
    given = (entry.message for entry in assemble(selection.in_channels(inputs.entries())))
    chosen = (message for message, wanted in selection.in_period(given) if wanted)
    return ReplyGraph(chosen, _inputs=inputs.paths)
