"""A channel of several blocks: workers score them, and this process decodes them in order."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count, islice
from typing import NamedTuple

from replygraph.linking import blocks
from replygraph.linking.blocks import Cut
from replygraph.linking.decoding import Decoder
from replygraph.linking.links import Head, Link, head_of
from replygraph.models.base import Scores
from replygraph.parts.shelf import Shelf
from replygraph.parts.spool import Channel, Spool, Stored
from replygraph.parts.tasks import Bodies, Job, score_cut
from replygraph.workers.base import Workers

Stretch = tuple[int, list[Stored]]  # runs, and the position of the first message


class _Step(NamedTuple):
    """A block to score, or its links from an earlier run. With neither, the channel ends."""

    channel: Channel
    decoder: Decoder
    number: int = 0
    cut: Cut | None = None
    task: Callable[[], Scores] | None = None
    links: list[Link] | None = None


def is_long(channel: Channel) -> bool:
    return channel.length > blocks.BLOCK_TARGETS


def stretches(spool: Spool, channel: Channel) -> Iterator[Stretch]:
    """Of about a block's length, for writing."""
    first = 0
    for runs in blocks.batches(spool.runs(channel), lambda run: run.length):
        yield first, runs
        first += sum(run.length for run in runs)


def decode_long_channels(
    spool: Spool,
    job: Job,
    workers: Workers,
    shelf: Shelf | None,
    advance: Callable[[int], None],
    *,
    by_rule: bool,
) -> Iterator[bytes]:
    """The packed links of each of their stretches, in order."""
    steps = _steps(spool, job, shelf, by_rule)
    for step, scores in workers.run_for(steps, lambda step: step.task or _nothing):
        decoder, before = step.decoder, len(step.decoder.links)
        if step.links is not None:
            decoder.adopt(step.links)
        elif step.cut and scores:
            decoder.decode(step.cut, scores)
            if shelf:
                shelf.keep_links(step.number, decoder.links[before:])
        else:
            links = iter(decoder.finish())
            for _, runs in stretches(spool, step.channel):
                yield pickle.dumps(list(map(tuple, islice(links, sum(r.length for r in runs)))))
        advance(len(decoder.links) - before)


def _nothing() -> None:
    """Keeps a step's place among the tasks, so that no more steps are made than are due."""


def _steps(spool: Spool, job: Job, shelf: Shelf | None, by_rule: bool) -> Iterator[_Step]:
    numbers = count()
    for channel in filter(is_long, spool.channels()):
        storage = spool.storage_for(channel)
        heads = storage.new_list(_heads(spool, channel, job))
        decoder = Decoder(heads, by_rule=by_rule, doubt=job.doubt, storage=storage)
        runs, opener = _Runs(spool.runs(channel)), None
        for cut, number in zip(decoder.cuts(), numbers, strict=False):
            opener = opener or _Runs(spool.runs(channel)).covering(
                range(cut.opener, cut.opener + 1)
            )
            if shelf and (links := shelf.links(number)) is not None:
                yield _Step(channel, decoder, links=links)
            else:
                task = partial(score_cut, job, cut, opener, runs.covering(cut.context))
                yield _Step(channel, decoder, number, cut, task)
        yield _Step(channel, decoder)


def _heads(spool: Spool, channel: Channel, job: Job) -> Iterator[Head]:
    for position, stub in enumerate(spool.stubs(channel)):
        name = stub.id or str(position)
        if job.ignore_known or (stub.reply_to is None and stub.thread is None):
            yield Head(name, stub.kind, None, None)
        else:
            yield head_of(stub, keep=job.keep)._replace(id=name)  # type: ignore[arg-type]


class _Runs:
    """A channel's runs, of which only those around the latest block are held."""

    def __init__(self, runs: Iterable[Stored]) -> None:
        self._coming, self._stop = iter(runs), 0
        self._held: list[tuple[int, Stored]] = []

    def covering(self, positions: range) -> Bodies:
        """Each range begins no earlier than the one before."""
        while self._stop < positions.stop:
            run = next(self._coming)
            self._stop += run.length
            if self._stop > positions.start:
                self._held.append((self._stop - run.length, run))
        self._held = [(at, run) for at, run in self._held if at + run.length > positions.start]
        return self._held[0][0], [run.body for at, run in self._held if at < positions.stop]
