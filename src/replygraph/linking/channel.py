"""Linking channels that are held in memory: blocks out, scores in, linked messages out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import tee
from typing import NamedTuple

from replygraph.linking.blocks import Cut, batches
from replygraph.linking.decoding import ConfidenceOptions, Decoder, Observer
from replygraph.linking.known import head_of, with_link
from replygraph.linking.notes import Notes
from replygraph.messages import Message
from replygraph.models.base import SHORT_CHANNEL, Block, Model, Scores

Channel = Sequence[Message]
Scorer = Callable[[Iterable[list[Block]]], Iterable[list[Scores]]]


class _Step(NamedTuple):
    """Blocks to score together, and the channels that are done after them."""

    cuts: list[tuple[Channel, Decoder, Cut]]
    done: list[tuple[Channel, Decoder]]


@dataclass(frozen=True, kw_only=True)
class Linker:
    """With `keep`, links that are marked as inferred stay. `advance` hears of messages done."""

    model: Model
    doubt: ConfidenceOptions = field(default_factory=ConfidenceOptions)
    keep: bool = False
    notes: Notes | None = None
    advance: Callable[[int], None] = lambda _: None
    observe: Observer | None = None

    def link(
        self, channels: Iterable[Channel], scorer: Scorer | None = None
    ) -> Iterator[list[Message]]:
        """`scorer` takes the model's place, and may work ahead."""
        steps, ahead = tee(step for each in batches(channels, len) for step in self._steps(each))
        work = ([cut.block_of(channel) for channel, _, cut in step.cuts] for step in ahead)
        scorer = scorer or partial(map, lambda blocks: blocks and self.model.score_all(blocks))
        for step, found in zip(steps, scorer(work), strict=True):
            for (_, decoder, cut), scores in zip(step.cuts, found, strict=True):
                before = len(decoder.links)
                decoder.decode(cut, scores)
                self.advance(len(decoder.links) - before)
            for channel, decoder in step.done:
                self.advance(len(channel) - len(decoder.links))
                if self.notes:
                    self.notes.note_words(channel, self.model)
                yield list(map(with_link, channel, decoder.finish()))

    def _steps(self, batch: Sequence[Channel]) -> Iterator[_Step]:
        decoders = [(channel, self._decoder(channel)) for channel in batch]
        short = []
        for channel, decoder in decoders:
            for cut in decoder.cuts():
                if len(channel) <= SHORT_CHANNEL:
                    short.append((channel, decoder, cut))
                else:
                    yield _Step([(channel, decoder, cut)], [])
        yield _Step(short, decoders)

    def _decoder(self, channel: Channel) -> Decoder:
        return Decoder(
            [head_of(message, keep=self.keep) for message in channel],
            by_rule=self.model.is_rule,
            doubt=self.doubt,
            note=partial(self.notes.note_choices, channel[0].channel) if self.notes else None,
            observe=self.observe,
        )


def link_channel(
    channel: Channel,
    model: Model,
    *,
    advance: Callable[[int], None] | None = None,
    observe: Observer | None = None,
) -> list[Message]:
    """`observe` hears each message's position and candidates."""
    (linked,) = Linker(model=model, advance=advance or Linker.advance, observe=observe).link(
        [channel]
    )
    return linked
