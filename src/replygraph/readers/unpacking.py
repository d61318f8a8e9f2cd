"""Undoing gzip, bzip2, xz and Zstandard, as a stream."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

from replygraph.readers import limits
from replygraph.readers.source import BLOCK, first_bytes

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
# Reddit's dumps declare a window of 2 GiB.
_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_OPENERS: dict[re.Pattern[bytes], Callable[[Any], io.BufferedIOBase]] = {
    re.compile(rb"\x1f\x8b"): lambda stream: gzip.GzipFile(fileobj=stream),
    re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)"): bz2.BZ2File,
    re.compile(rb"\xfd7zXZ\x00"): lzma.LZMAFile,
    re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"): lambda stream: zstd.ZstdFile(
        stream, options=_WINDOW
    ),
}
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError)


def unpacked(blocks: Iterator[bytes], packed_size: int | None = None) -> Iterator[bytes]:
    """Raises ValueError. `packed_size` is the size on disk, where the blocks come out of a zip."""
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    opener = next((opener for mark, opener in _OPENERS.items() if mark.match(start)), None)
    if opener is None:
        yield from blocks
        return
    packed, size, held = _Stream(blocks), 0, []
    try:
        with opener(io.BufferedReader(packed)) as stream:
            while block := stream.read1(BLOCK):
                size += len(block)
                if limits.expands_too_far(packed_size or packed.size, size):
                    raise ValueError(f"the compressed data {limits.EXPANDS}")
                # What may yet be refused is not parsed meanwhile, so that the refusal is quick.
                held.append(block)
                if size <= limits.EXPANSION * (packed_size or packed.size):
                    yield from held
                    held.clear()
        yield from held
    except _DAMAGE as error:
        raise ValueError(f"the compressed data is cut off or damaged ({error})") from None


class _Stream(io.RawIOBase):
    """Blocks as a file. `size` counts what was read."""

    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest, self.size = blocks, memoryview(b""), 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(rest))
        buffer[:count], self._rest = rest[:count], rest[count:]
        self.size += count
        return count
