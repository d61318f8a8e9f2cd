"""From bytes to text."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from replygraph.errors import logger
from replygraph.readers.source import BLOCK, first_bytes

_WIDE_ENCODINGS = {
    re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"): "utf-32",  # it begins with UTF-16's mark
    re.compile(rb"\xff\xfe|\xfe\xff"): "utf-16",
    re.compile(rb"(?:[\t-~]\0){4}"): "utf-16-le",
    re.compile(rb"(?:\0[\t-~]){4}"): "utf-16-be",
}
# Western languages have no run of four letters outside ASCII.
_OTHER_SCRIPT = re.compile(rb"[\x80-\xff]{4}")
_CP1252 = "".join(bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256))


def decoded(blocks: Iterator[bytes], encoding: str | None, name: str) -> Iterator[str]:
    """Pieces of the text, with no mark at its start. Raises ValueError."""
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    wide = (wide for mark, wide in _WIDE_ENCODINGS.items() if mark.match(start))
    encoding = next(wide, "utf-8" if encoding and start.startswith(codecs.BOM_UTF8) else encoding)
    pieces = codecs.iterdecode(blocks, encoding) if encoding else _mixed(blocks, name)
    try:
        first = ""
        while not _is_enough(first) and (piece := next(pieces, None)):
            first += piece
        # On old Macs a carriage return ends a line, and a line feed stands only inside a cell.
        returns = first.count("\r") if "\r" in first and "\r\n" not in first else 0
        is_mac = returns and returns > 2 * first.count("\n")
        for piece in chain([first.removeprefix("\ufeff")], pieces):
            yield piece.replace("\r", "\n") if is_mac else piece
    except UnicodeError as error:
        raise ValueError(f"the text is damaged here or below ({error})") from None


def _is_enough(start: str) -> bool:
    """To tell how lines end. One line is, unless it has carriage returns inside."""
    end = start.find("\n")
    return len(start) >= BLOCK or (end >= 0 and "\r" not in start[: max(end - 1, 0)])


def _mixed(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    """One log can mix encodings, so each line that is not UTF-8 is taken for cp1252."""
    is_quiet = False
    for piece in _whole_characters(blocks):
        is_quiet = is_quiet or b"\0" in piece  # a binary file gets its own error
        try:
            text = piece.decode()
        except UnicodeDecodeError:
            lines = [(line, _as_utf8(line)) for line in piece.split(b"\n")]
            odd = (_OTHER_SCRIPT.search(line) for line, text in lines if text is None)
            if not is_quiet and (is_quiet := any(odd)):
                logger.warning(
                    "%s: not UTF-8, so it is read as cp1252, which seems wrong for it; "
                    "name its encoding, as in --encoding cp1251",
                    name,
                )
            text = "\n".join(line_as_text(line) if text is None else text for line, text in lines)
        yield text


def line_as_text(line: bytes) -> str:
    text = _as_utf8(line)
    return codecs.charmap_decode(line, "strict", _CP1252)[0] if text is None else text


def _as_utf8(line: bytes) -> str | None:
    try:
        return line.decode()
    except UnicodeDecodeError:
        return None


def _whole_characters(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Cut after a line feed, or within a long line before the start of a character."""
    rest = b""
    for block in blocks:
        rest += block
        cut = rest.rfind(b"\n") + 1
        if not cut and len(rest) >= BLOCK:
            cut = len(rest) - 1
            while rest[cut] & 0xC0 == 0x80 and len(rest) - cut < 4:
                cut -= 1
        if cut:
            yield rest[:cut]
            rest = rest[cut:]
    if rest:
        yield rest
