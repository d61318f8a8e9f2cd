"""From a spool to the lines of its linked messages."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from pathlib import Path

from replygraph.files import write_file
from replygraph.linking.blocks import batches
from replygraph.linking.previous import report_changed_guesses
from replygraph.messages import Message, new_message
from replygraph.parts.long_channels import decode_long_channels, is_long, stretches
from replygraph.parts.runs import Unpacker
from replygraph.parts.shelf import Shelf
from replygraph.parts.spool import Spool
from replygraph.parts.tasks import Job, link_channels, write_links
from replygraph.readers.selection import Selection
from replygraph.workers.base import Workers


@dataclass(frozen=True)
class _Part:
    """`fresh` counts the messages that are linked only now."""

    task: Callable[[Path | None], bytes | None]
    length: int
    fresh: int


@dataclass(frozen=True, kw_only=True)
class PartsRun:
    """The parts depend on the input alone, so any workers give the same lines."""

    spool: Spool
    job: Job
    by_rule: bool
    workers: Workers
    shelf: Shelf | None
    advance: Callable[[int], None]

    def lines(self, selection: Selection, input_name: str) -> Iterator[bytes]:
        """With a shelf, all the work is done before the first line comes."""
        wanted = self._wanted(selection)
        decoded = decode_long_channels(
            self.spool, self.job, self.workers, self.shelf, self.advance, by_rule=self.by_rule
        )
        parts = self._parts(iter(self.spool.disk.new_list(decoded, chunk=1)))
        contents = self._shelved(parts, self.shelf) if self.shelf else self._returned(parts)
        lines: Iterable[bytes] = chain.from_iterable(
            content.splitlines(keepends=True) for content in contents
        )
        if self.spool.has_guesses and not self.job.keep:
            lines = self._counting_changes(lines, wanted, input_name)
        if wanted is None:
            return self.spool.in_output_order(lines)
        pairs = zip(lines, wanted, strict=True)
        return filter(None, self.spool.in_output_order(line * stays for line, stays in pairs))

    def _counting_changes(
        self, lines: Iterable[bytes], wanted: list[bool] | None, input_name: str
    ) -> Iterator[bytes]:
        stubs = chain.from_iterable(map(self.spool.stubs, self.spool.channels()))
        guesses = changed = 0
        left = len(self.spool)
        for line, stub, stays in zip(lines, stubs, wanted or repeat(True), strict=False):
            if stays and "reply_to" in (stub.inferred or ()):
                parents = json.loads(line)["reply_to"]
                guesses += 1
                changed += stub.reply_to != (None if parents is None else tuple(parents))
            if not (left := left - 1):  # nobody need ask for a line after the last
                report_changed_guesses(input_name, guesses, changed)
            yield line

    def _wanted(self, selection: Selection) -> list[bool] | None:
        if not selection.has_period:
            return None
        timed = (
            new_message(
                channel=channel.name.decode(errors="surrogatepass"), time=stub.time, text=""
            )
            for channel in self.spool.channels()
            for stub in self.spool.stubs(channel)
        )
        return self.spool.disk.new_list(chosen for _, chosen in selection.in_period(timed))

    def _parts(self, decoded: Iterator[bytes]) -> Iterator[_Part]:
        for batch in batches(self.spool.channels(), lambda channel: channel.length):
            if is_long(batch[0]):
                for first, runs in stretches(self.spool, batch[0]):
                    task = partial(write_links, [run.body for run in runs], first, next(decoded))
                    yield _Part(task, sum(run.length for run in runs), 0)
            else:
                bodies = [[run.body for run in self.spool.runs(channel)] for channel in batch]
                length = sum(channel.length for channel in batch)
                yield _Part(partial(link_channels, self.job, bodies), length, length)

    def _returned(self, parts: Iterable[_Part]) -> Iterator[bytes]:
        for part, content in self.workers.run_for(parts, lambda part: partial(part.task, None)):
            self.advance(part.fresh)
            yield content or b""

    def _shelved(self, parts: Iterable[_Part], shelf: Shelf) -> Iterator[bytes]:
        total = 0

        def unfinished() -> Iterator[tuple[Path, _Part]]:
            nonlocal total
            for total, part in enumerate(parts, start=1):
                if shelf.has_lines(total, part.length):
                    self.advance(part.fresh)
                else:
                    yield shelf.file(total), part

        direct = self.workers.can_write(shelf.folder)
        for (file, part), content in self.workers.run_for(
            unfinished(), lambda due: partial(due[1].task, due[0] if direct else None)
        ):
            if content is not None:
                write_file(file, content)
            self.advance(part.fresh)
        return (shelf.file(number).read_bytes() for number in range(1, total + 1))


def messages_of(spool: Spool) -> Iterator[Message]:
    """As `assemble` gives them."""

    def by_channel() -> Iterator[Message]:
        with Unpacker() as unpacker:
            for channel in spool.channels():
                for first, runs in stretches(spool, channel):
                    yield from unpacker.messages([run.body for run in runs], first)

    return spool.in_output_order(by_channel())
