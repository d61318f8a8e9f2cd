"""The input formats, and telling them apart by content."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Protocol

from replygraph.errors import ReplyGraphError, logger
from replygraph.messages import Message
from replygraph.readers import irc, jsonl, persuasion
from replygraph.readers.source import Source

_HEAD_LINES = 20


class UnknownFormatError(ReplyGraphError):
    """No reader takes the file. In a folder, that only skips it."""


class Format(Protocol):
    """What a reader's module offers."""

    def recognises(self, head: Sequence[str]) -> bool:
        """Is a file ours, given its first lines that are not blank?"""

    def read(self, lines: Iterable[str], source: Source) -> Iterator[tuple[int, Message]]:
        """Each message, with the number of its line, from 1."""


FORMATS: dict[str, Format] = {"persuasion": persuasion, "jsonl": jsonl, "irc": irc}


def read_source(source: Source, input_format: str | None) -> Iterator[tuple[int, Message]]:
    if input_format is not None and input_format not in FORMATS:
        raise ReplyGraphError(
            f"unknown input format '{input_format}'; choose from: {', '.join(FORMATS)}"
        )
    lines = source.lines()
    seen, head = [], []
    for line in lines:
        seen.append(line)
        if line.strip():
            head.append(line)
            if len(head) == _HEAD_LINES:
                break
    if not head:
        logger.warning("%s: empty, so it has no messages", source.name)
        return
    readers = [FORMATS[input_format]] if input_format and not _is_binary(head) else []
    readers += [reader for reader in FORMATS.values() if reader.recognises(head)]
    if not readers:
        raise UnknownFormatError(source.error(seen.index(head[0]) + 1, _why_not(head)))
    yield from readers[0].read(chain(seen, lines), source)


def _is_binary(head: Sequence[str]) -> bool:
    sample = "".join(head)[:4096]
    controls = sum(character < "\t" or "\x0e" <= character < " " for character in sample)
    return controls > len(sample) / 20


def _why_not(head: Sequence[str]) -> str:
    if head[0].startswith("PK\x03\x04"):
        return "a zip archive; unpack it and name the folder"
    if _is_binary(head):
        return "a binary file, not a chat log"
    return (
        f"not a format that replygraph reads (it begins {head[0][:40]!r}); expected JSON Lines, "
        'such as {"author": "ann", "text": "hi"}, or an IRC log, such as [21:04] <ann> hi'
    )
