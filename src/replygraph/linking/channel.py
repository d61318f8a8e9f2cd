"""The one loop that links channels: plan their blocks, have them scored, and decode in order.

It does not know where a channel's text lies, nor which process scores a block. So a list in
memory and an archive on disk give the same links, from any number of workers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple, Protocol, TypeVar

from replygraph.errors import ReplyGraphError
from replygraph.linking.blocks import BlockPlan, batches
from replygraph.linking.decoding import ConfidenceOptions, Decoder, Observer
from replygraph.linking.known import MEMORY, Header, Link, Storage, header_of, with_link
from replygraph.linking.notes import Notes
from replygraph.messages import Message
from replygraph.models.base import SHORT_CHANNEL, Model, ModelSource, Scores
from replygraph.models.registry import model_at

ReadLines = Callable[[], list[Message]]


class Channel(Protocol):
    """A channel, wherever its messages lie. `storage` is for what is known of each of them."""

    @property
    def name(self) -> str | None: ...

    @property
    def storage(self) -> Storage: ...

    def __len__(self) -> int: ...

    def headers(self, *, keep_inferred: bool) -> Iterable[Header]: ...

    def reader(self, plan: BlockPlan) -> ReadLines:
        """A function that gives the plan's lines, also in another process. Plans come in order."""


AnyChannel = TypeVar("AnyChannel", bound=Channel)


class Workers(Protocol):
    """Other processes, as `archive.workers` has them."""

    def run_for(
        self, items: Iterable[Any], task: Callable[[Any], Callable[[], Any]]
    ) -> Iterator[tuple[Any, Any]]: ...


class SavedLinks(Protocol):
    """The links of each block by its number, kept for a run that takes over from this one."""

    def links(self, number: int) -> list[Link] | None: ...

    def keep_links(self, number: int, links: Sequence[Link]) -> None: ...


class _PlannedBlock(NamedTuple):
    decoder: Decoder
    number: int
    plan: BlockPlan
    read: ReadLines


class _Step(NamedTuple):
    """Blocks to score together, or saved links to take over, and the channels that end there."""

    blocks: Sequence[_PlannedBlock] = ()
    saved: tuple[Decoder, list[Link]] | None = None
    finished: Sequence[tuple[Any, Decoder]] = ()


@dataclass(frozen=True, kw_only=True)
class Linker:
    """Links channels with one model. Without `workers`, the blocks are scored in this process.

    With `keep_inferred`, links that are marked as inferred stay. `advance` is called with each
    number of messages that are done.
    """

    model: Model
    confidence: ConfidenceOptions = field(default_factory=ConfidenceOptions)
    keep_inferred: bool = False
    workers: Workers | None = None
    saved: SavedLinks | None = None
    notes: Notes | None = None
    advance: Callable[[int], None] = lambda _: None
    observe: Observer | None = None

    @property
    def model_for_tasks(self) -> Model | ModelSource:
        """The model itself in this process, and else what a worker loads the same one from."""
        if self.workers is None:
            return self.model
        if self.model.source is None:
            raise ReplyGraphError(
                "workers need a model that `load_model` gave, by name or from a folder"
            )
        return self.model.source

    def link(self, channels: Iterable[Sequence[Message]]) -> Iterator[list[Message]]:
        """The linked messages of each channel, for channels that are in memory."""
        must_pickle = self.workers is not None
        for channel, links in self.find_links(_HeldChannel(each, must_pickle) for each in channels):
            if self.notes:
                self.notes.note_words(channel.messages, self.model)
            yield list(map(with_link, channel.messages, links))

    def find_links(
        self, channels: Iterable[AnyChannel]
    ) -> Iterator[tuple[AnyChannel, Sequence[Link]]]:
        """Each channel with a link for each of its messages. Workers score ahead of the decoder."""
        model = self.model_for_tasks

        def task(step: _Step) -> Callable[[], list[Scores]]:
            return partial(_score, model, [(block.plan, block.read) for block in step.blocks])

        steps = self._steps(channels)
        if self.workers is None:
            scored: Iterable[tuple[_Step, list[Scores]]] = ((step, task(step)()) for step in steps)
        else:
            scored = self.workers.run_for(steps, task)
        for step, found in scored:
            if step.saved:
                decoder, links = step.saved
                decoder.adopt(links)
                self.advance(len(links))
            for (decoder, number, plan, _), scores in zip(step.blocks, found, strict=True):
                before = len(decoder.links)
                decoder.decode(plan, scores)
                if self.saved:
                    self.saved.keep_links(number, decoder.links[before:])
                self.advance(len(decoder.links) - before)
            for channel, decoder in step.finished:
                self.advance(len(channel) - len(decoder.links))
                yield channel, decoder.finish()

    def _steps(self, channels: Iterable[Channel]) -> Iterator[_Step]:
        """A step for each block, but one for all the short channels that fit into a block."""
        numbers = count()
        for batch in batches(channels, len):
            decoders = [(channel, self._decoder(channel)) for channel in batch]
            short = []
            for channel, decoder in decoders:
                for plan in decoder.plans():
                    number = next(numbers)
                    if self.saved and (links := self.saved.links(number)) is not None:
                        yield _Step(saved=(decoder, links))
                        continue
                    block = _PlannedBlock(decoder, number, plan, channel.reader(plan))
                    if len(channel) <= SHORT_CHANNEL:
                        short.append(block)
                    else:
                        yield _Step([block])
            yield _Step(short, finished=decoders)

    def _decoder(self, channel: Channel) -> Decoder:
        return Decoder(
            channel.storage.new_list(channel.headers(keep_inferred=self.keep_inferred)),
            by_rule=self.model.is_rule,
            confidence=self.confidence,
            storage=channel.storage,
            note=partial(self.notes.note_choices, channel.name) if self.notes else None,
            observe=self.observe,
        )


def link_channel(
    channel: Sequence[Message],
    model: Model,
    *,
    advance: Callable[[int], None] | None = None,
    observe: Observer | None = None,
) -> list[Message]:
    """One channel with no options. `observe` is given each message's position and candidates."""
    linker = Linker(model=model, advance=advance or Linker.advance, observe=observe)
    (linked,) = linker.link([channel])
    return linked


def _score(model: Model | ModelSource, work: Sequence[tuple[BlockPlan, ReadLines]]) -> list[Scores]:
    if not work:
        return []
    return model_at(model).score_all([plan.block(read()) for plan, read in work])


@dataclass(frozen=True)
class _HeldChannel:
    messages: Sequence[Message]
    must_pickle: bool
    storage: Storage = MEMORY

    @property
    def name(self) -> str | None:
        return self.messages[0].channel

    def __len__(self) -> int:
        return len(self.messages)

    def headers(self, *, keep_inferred: bool) -> Iterable[Header]:
        return (header_of(message, keep_inferred=keep_inferred) for message in self.messages)

    def reader(self, plan: BlockPlan) -> ReadLines:
        lines = plan.lines_in(self.messages)
        if self.must_pickle:  # `meta` may hold what cannot be pickled, and no model sees it
            lines = [replace(line, meta={}) if line.meta else line for line in lines]
        return partial(list, lines)
