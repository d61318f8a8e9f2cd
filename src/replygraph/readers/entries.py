"""Every kind of input as one stream of messages that remember where they came from."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message
from replygraph.readers.formats import UnknownFormatError, read_source
from replygraph.readers.paths import find_sources
from replygraph.readers.records import from_record
from replygraph.readers.source import Source

PathLike = str | os.PathLike[str]
Input = PathLike | Iterable[PathLike] | Iterable[Message | Mapping[str, Any]]


class Entry(NamedTuple):
    """A message with its channel filled in, and its line in a file or its place in a list."""

    message: Message
    source: Source | None
    number: int

    @property
    def place(self) -> str:
        if self.source is None:
            return f"message {self.number} (counting from 0)"
        return f"{self.source.name}, line {self.number}"

    def changed(self, **fields: Any) -> "Entry":
        return Entry(replace(self.message, **fields), self.source, self.number)


class Inputs:
    """Files, or Python objects. Nothing is read before `entries` is iterated."""

    def __init__(self, given: Input, input_format: str | None = None) -> None:
        self._input_format = input_format
        self.records: Iterable[object] = ()
        self.first_record: object = None
        self.sources: list[Source] = []
        # The files behind the input, which no output may replace. None is standard input.
        self.paths: list[Path | None] = getattr(given, "_input_paths", [])
        self.given_names = ["MESSAGES"]
        self.name = "the input"
        items = _items(given)
        first = next(items, _NOTHING)
        if isinstance(first, str | os.PathLike):
            paths = [first, *items]
            if not all(isinstance(path, str | os.PathLike) for path in paths):
                raise ReplyGraphError("the input mixes paths and messages; pass one kind")
            self.sources = find_sources(paths)
            self.paths = [source.path and source.path.absolute() for source in self.sources]
            self.given_names = [os.fspath(path) for path in paths]
            self.name = os.fspath(first) + f" and {len(paths) - 1} more" * (len(paths) > 1)
        elif first is not _NOTHING:
            self.records, self.first_record = chain([first], items), first

    def only(self, sources: list[Source]) -> "Inputs":
        """The same input, cut down to these files."""
        part = copy(self)
        part.sources = sources
        return part

    def entries(self) -> Iterator[Entry]:
        skipped = 0
        for source in self.sources:
            try:
                for number, message in read_source(source, self._input_format):
                    entry = Entry(message, source, number)
                    yield entry if message.channel else entry.changed(channel=source.channel)
            except UnknownFormatError as error:
                skipped += 1
                if not source.found_in_folder or skipped == len(self.sources):
                    raise
                logger.warning("skipped %s", error)
        for number, record in enumerate(self.records):
            try:
                entry = Entry(from_record(record), None, number)
            except ValueError as error:
                raise ReplyGraphError(f"message {number} (counting from 0): {error}") from None
            yield entry if entry.message.channel else entry.changed(channel="default")


_NOTHING = object()


def _items(given: Any) -> Iterator[Any]:
    if isinstance(given, str | os.PathLike | Message | Mapping):
        return iter([given])
    if hasattr(given, "columns") and hasattr(given, "to_dict"):  # a DataFrame
        return iter(list(given.to_dict("records")))
    if isinstance(given, bytes) or hasattr(given, "read") or not isinstance(given, Iterable):
        raise ReplyGraphError(
            f"cannot read a {type(given).__name__}; pass a path, messages, dicts or a DataFrame"
        )
    return iter(given)


def with_ids(entries: Iterable[Entry], stated: Iterable[Entry] = ()) -> Iterator[Entry]:
    """Give each message without an id its position in its channel, and refuse repeated ids.

    No default takes an id that an earlier message has, or one of the `stated` entries.
    """
    taken = {(entry.message.channel, entry.message.id) for entry in stated}
    first_use: dict[tuple[str | None, str | None, Source | None], int] = {}
    positions: Counter[str | None] = Counter()
    for entry in entries:
        channel, name = entry.message.channel, entry.message.id
        if name is None:
            name = str(positions[channel])
            while (channel, name) in taken:
                name += "~"
        first = first_use.setdefault((channel, name, entry.source), entry.number)
        if first != entry.number:
            raise ReplyGraphError(
                f"{entry.place}: the id {name!r} is repeated in channel {channel!r}; "
                f"it first stands at {'line' if entry.source else 'message'} {first}"
            )
        taken.add((channel, name))
        positions[channel] += 1
        yield entry if entry.message.id is not None else entry.changed(id=name)
