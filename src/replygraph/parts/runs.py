"""Runs: a few consecutive messages of one channel, packed, or left where they lie in their file."""

import hashlib
import pickle
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from operator import attrgetter
from typing import BinaryIO, NamedTuple

from replygraph.errors import ReplyGraphError
from replygraph.messages import (
    Alternative,
    Message,
    Review,
    fill_in,
    has_inferred_link,
    packed,
    unpacked,
)
from replygraph.readers.slices import LineReader

RUN_LENGTH = 256


class Stub(NamedTuple):
    """What the order and the links of a channel depend on."""

    id: str | None
    kind: str
    time: str | float | None
    reply_to: tuple[str, ...] | None
    thread: str | None
    confidence: float | None
    inferred: tuple[str, ...] | None
    alternatives: tuple[Alternative, ...] | None
    reviewed: Review | None


_STUB = attrgetter(*Stub._fields)


class Span(NamedTuple):
    """Whole lines of a JSON Lines file. `channel` is the file's default."""

    file: str
    start: int
    stop: int
    channel: str
    checksum: bytes


Body = bytes | Span


class Run(NamedTuple):
    """`outline` holds the stubs, and each message's line or record counted from some start."""

    channel: str
    length: int
    outline: bytes
    body: Body
    has_guesses: bool

    @classmethod
    def of(cls, messages: Sequence[Message], numbers: Sequence[int], span: Span | None) -> "Run":
        outline = pickle.dumps((list(map(_STUB, messages)), numbers))
        body = span or pickle.dumps(list(map(packed, messages)))
        has_guesses = any(map(has_inferred_link, messages))
        return cls(str(messages[0].channel), len(messages), outline, body, has_guesses)


def stubs_in(outline: bytes) -> Iterator[Stub]:
    return map(Stub._make, pickle.loads(outline)[0])


def numbers_in(outline: bytes) -> Sequence[int]:
    numbers: Sequence[int] = pickle.loads(outline)[1]
    return numbers


def checksum(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=16).digest()


class Unpacker(ExitStack):
    """Reads the messages of bodies, and keeps the latest file open meanwhile."""

    def __init__(self) -> None:
        super().__init__()
        self._lines = LineReader()
        self._file: BinaryIO | None = None

    def messages(self, bodies: Iterable[Body], first: int | None = None) -> list[Message]:
        """`first` is their position in the channel, for those that have no id."""
        messages = [message for body in bodies for message in self._of(body)]
        if first is not None and messages and messages[0].id is None:
            for position, message in enumerate(messages, first):
                fill_in(message, "id", str(position))
        return messages

    def _of(self, body: Body) -> Iterable[Message]:
        if isinstance(body, bytes):
            return map(unpacked, pickle.loads(body))
        try:
            if self._file is None or self._file.name != body.file:
                self.close()
                self._file = self.enter_context(open(body.file, "rb"))  # noqa: SIM115
            self._file.seek(body.start)
            content = self._file.read(body.stop - body.start)
        except OSError as error:
            raise ReplyGraphError(f"{body.file}: {error.strerror or error}") from None
        if checksum(content) != body.checksum:
            raise ReplyGraphError(f"{body.file}: it changed while it was being linked")
        return filter(
            None, (self._lines.message(line, body.channel) for line in content.split(b"\n"))
        )
