"""What a worker does with a part. It reads its own messages, and may write its own result."""

import pickle
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from replygraph.archive.spool import Body, Unpacker
from replygraph.errors import ReplyGraphError
from replygraph.files import write_file
from replygraph.linking.blocks import Cut
from replygraph.linking.channel import Linker
from replygraph.linking.decoding import ConfidenceOptions
from replygraph.linking.known import Link, with_link
from replygraph.messages import Message, without_links
from replygraph.models.base import Block, Model, ModelSource, Scores
from replygraph.models.registry import model_at
from replygraph.writers import jsonl

Bodies = tuple[int, list[Body]]  # with the position of their first message


class Job(NamedTuple):
    """What all parts of a run share. A worker loads a source once."""

    model: Model | ModelSource
    doubt: ConfidenceOptions
    ignore_known: bool
    keep: bool


def sendable(model: Model) -> ModelSource:
    if model.source is None:
        raise ReplyGraphError(
            "workers need a model that `load_model` gave, by name or from a folder"
        )
    return model.source


def score_blocks(model: Model | ModelSource, blocks: Sequence[Block]) -> list[Scores]:
    return model_at(model).score_all(blocks) if blocks else []


def score_cut(job: Job, cut: Cut, opener: Bodies, context: Bodies) -> Scores:
    with Unpacker() as unpacker:
        first, bodies = context
        lines = unpacker.messages(bodies)[cut.context.start - first : cut.context.stop - first]
        if cut.opener < cut.context.start:
            lines.insert(0, unpacker.messages(opener[1])[cut.opener - opener[0]])
    return score_blocks(job.model, [cut.block(lines)])[0]


def link_channels(job: Job, channels: Sequence[Sequence[Body]], file: Path | None) -> bytes | None:
    """For whole channels. With a file, the lines go there."""
    with Unpacker() as unpacker:
        read = [unpacker.messages(bodies, 0) for bodies in channels]
    if job.ignore_known:
        read = [list(map(without_links, messages)) for messages in read]
    linker = Linker(model=model_at(job.model), doubt=job.doubt, keep=job.keep)
    return _written(chain.from_iterable(linker.link(read)), file)


def write_links(
    bodies: Sequence[Body], first: int, links: bytes, file: Path | None
) -> bytes | None:
    """For a stretch of a long channel, from the position `first`, which is decoded already."""
    with Unpacker() as unpacker:
        messages = unpacker.messages(bodies, first)
    return _written(map(with_link, messages, map(Link._make, pickle.loads(links))), file)


def _written(messages: Iterable[Message], file: Path | None) -> bytes | None:
    content = jsonl.lines_of(messages).encode()
    if file is None:
        return content
    write_file(file, content)
    return None
