"""The graph that `link` gives, and its threads."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from typing import Any, overload

from replygraph.errors import require_extra
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.notes import Notes
from replygraph.messages import Message, columns_for, to_record
from replygraph.questions.exchanges import Question
from replygraph.questions.finding import find_questions
from replygraph.questions.people import Person, find_people
from replygraph.writers.channels import channel_views, marked_by_channel, thread_confidence
from replygraph.writers.output import Output


@dataclass(frozen=True, kw_only=True, repr=False)
class Thread(Sequence[Message]):
    """The messages of one thread, in order. Its `id` is unique in its `channel`."""

    id: str
    channel: str
    _messages: tuple[Message, ...]

    @property
    def confidence(self) -> float | None:
        """The mean confidence of its links, the start's included, from 0 to 1.

        A message whose link or thread was given counts as 1, and a link left unknown as 0.
        None if a rule made one of the guesses, or if the messages were not linked.
        """
        return thread_confidence(self._messages)

    @overload
    def __getitem__(self, index: int) -> Message: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Message]: ...
    def __getitem__(self, index: int | slice) -> Message | Sequence[Message]:
        return self._messages[index]

    def __iter__(self) -> Iterator[Message]:
        return iter(self._messages)

    def __len__(self) -> int:
        return len(self._messages)

    def __repr__(self) -> str:
        return f"<Thread {self.id!r} of channel {self.channel!r}: {len(self)} messages>"


class ReplyGraph:
    """Linked messages, in the input's order. Made by `link`."""

    def __init__(
        self,
        messages: Iterable[Message],
        *,
        _inputs: Iterable[Path | None] = (),
        _notes: Notes | None = None,
        _chosen: Sequence[bool] | None = None,
        _min_confidence: float | None = None,
    ) -> None:
        # The messages outside the chosen period are kept, as evidence on the questions inside it.
        self._everything = tuple(messages)
        self._chosen = _chosen or [True] * len(self._everything)
        self.messages: Sequence[Message] = tuple(compress(self._everything, self._chosen))
        self._min_confidence = _min_confidence
        self._input_paths = list(_inputs)
        self._notes = _notes

    @cached_property
    def threads(self) -> Sequence[Thread]:
        """In the order of their first messages. A system line is a thread of its own."""
        by_start = {}
        for channel in channel_views(self.messages):
            for name, members in channel.threads.items():
                messages = tuple(self.messages[channel.positions[index]] for index in members)
                start = channel.positions[members[0]]
                by_start[start] = Thread(id=name, channel=channel.name, _messages=messages)
        return tuple(by_start[position] for position in sorted(by_start))

    def questions(self, *, min_confidence: float | None = None) -> list[Question]:
        """Each question with its best answer, channel by channel. `DataFrame` takes the list.

        `min_confidence` leaves out those whose question or answer is less sure. By default it is
        the one that `link` was given.
        """
        marked = marked_by_channel(self._everything, self._chosen)
        return list(find_questions(marked, self._least(min_confidence)))

    def people(self, *, min_confidence: float | None = None) -> list[Person]:
        """What each person asked and answered, those who answered most first; see `questions`."""
        marked = marked_by_channel(self._everything, self._chosen)
        return find_people(marked, self._least(min_confidence))

    def _least(self, min_confidence: float | None) -> float | None:
        checked = ConfidenceOptions(min_confidence=min_confidence).min_confidence
        return self._min_confidence if checked is None else checked

    def __iter__(self) -> Iterator[Message]:
        return iter(self.messages)

    def __len__(self) -> int:
        return len(self.messages)

    def __repr__(self) -> str:
        return f"<ReplyGraph: {len(self)} messages in {len(self.threads)} threads>"

    def _repr_html_(self) -> str:
        from replygraph.writers.page import notebook_html

        return notebook_html(self._everything, self._chosen, self._notes, self._title)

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
        self._write(Output(path, to, chunk_size=chunk_size))

    def _write(self, output: Output) -> None:
        output.refuse_to_replace(self._input_paths)
        marked = marked_by_channel(self._everything, self._chosen)
        if output.is_of_questions:
            output.write_questions(marked, self._min_confidence)
        else:
            around = None if all(self._chosen) else marked
            output.write(self.messages, around, notes=self._notes, title=self._title)

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each message and a column for each field."""
        require_extra("pandas", extra="pandas")
        import pandas

        records = [{"kind": message.kind, **to_record(message)} for message in self.messages]
        return pandas.DataFrame(records, columns=columns_for(self.messages))

    def to_networkx(self) -> Any:
        """A DiGraph whose nodes are (channel, id), with an edge from each reply to its parents.

        Its attributes are those of our GraphML, so that NetworkX can write it as GraphML or GEXF.
        """
        require_extra("networkx", extra="networkx")
        import networkx

        from replygraph.writers.graphml import node_attributes

        graph = networkx.DiGraph()
        for message, attributes in zip(self.messages, node_attributes(self.messages), strict=True):
            # GEXF would take `id` for the node's own, which two channels can share.
            attributes["message_id"] = attributes.pop("id")
            graph.add_node((message.channel, message.id), **attributes)
        graph.add_edges_from(
            ((message.channel, message.id), (message.channel, parent))
            for message in self.messages
            for parent in message.reply_to or ()
            if (message.channel, parent) in graph
        )
        return graph
