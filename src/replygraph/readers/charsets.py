"""From bytes to text: the encoding of a file, and how its lines end.

A file is decoded as it is read. It counts as UTF-8 until a line proves otherwise, so valid UTF-8
is never examined, and charset-normalizer is imported only for a file that needs it.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

from replygraph.readers.sources import BLOCK, first_bytes

# Known by their first bytes. Without a byte order mark, UTF-16 would pass for valid UTF-8.
_WIDE_ENCODINGS = {
    re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"): "utf-32",  # first, as it begins with UTF-16's mark
    re.compile(rb"\xff\xfe|\xfe\xff"): "utf-16",
    re.compile(rb"(?:[\t-~]\0){4}"): "utf-16-le",
    re.compile(rb"(?:\0[\t-~]){4}"): "utf-16-be",
}

# Western, Cyrillic, Japanese, Chinese (simplified and traditional) and Korean. Given all of its
# encodings, charset-normalizer takes half of Western chats for others.
_WESTERN = "cp1252"
_CANDIDATES = [_WESTERN, "cp1251", "cp932", "gb18030", "cp950", "cp949"]
_MOST_MESS = 0.5  # chat is untidy, and the default of 0.2 can rule out the right encoding
# Even among those, it takes "Hyvää päivää" for Cyrillic. So it is asked only about text with four
# bytes in a row outside ASCII, which Western text has only as no-break spaces or repeats (¡¡¡¡).
_OTHER_SCRIPT = re.compile(rb"(?:([\x80-\x9f\xa1-\xff])(?!\1)){4}")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{12})[\0-\x7f]+")
_SAMPLE_PIECES = 16
_BINARY = re.compile(rb"[\0-\x08]{4}")  # text can have a stray NUL or colour code, but no such run
# With the five bytes that cp1252 leaves undefined, so that any line can be read.
_CP1252 = "".join(bytes([code]).decode("cp1252", "ignore") or chr(code) for code in range(256))

OnGuess = Callable[[str], None]


def decode(blocks: Iterator[bytes], encoding: str | None, on_guess: OnGuess) -> Iterator[str]:
    """The text in pieces, without a byte order mark. Raises ValueError.

    A byte order mark outranks `encoding`. `on_guess` is told any encoding that had to be guessed.
    """
    start = first_bytes(blocks)
    blocks = chain([start], blocks)
    if encoding and start.startswith(codecs.BOM_UTF8):
        encoding = "utf-8"
    encoding = next((wide for mark, wide in _WIDE_ENCODINGS.items() if mark.match(start)), encoding)
    pieces: Iterator[str]
    if encoding:
        pieces = codecs.iterdecode(blocks, encoding)
    else:
        pieces = _decode_unnamed(_cut_between_characters(blocks), on_guess)
    try:
        first = ""
        while not _shows_line_ends(first) and (piece := next(pieces, None)):
            first += piece
        # On old Macs a carriage return ends a line, and a line feed stands only inside a cell.
        is_mac = "\r" in first and "\r\n" not in first and first.count("\r") > 2 * first.count("\n")
        for piece in chain([first.removeprefix("\ufeff")], pieces):
            yield piece.replace("\r", "\n") if is_mac else piece
    except UnicodeError as error:
        raise ValueError(f"the text is damaged here or below ({error})") from None


def line_as_text(line: bytes, otherwise: str = _WESTERN) -> str:
    """As UTF-8 if it is that. One line is too little for a guess."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        if otherwise == _WESTERN:
            return codecs.charmap_decode(line, "strict", _CP1252)[0]
        return line.decode(otherwise, "replace")


def _decode_unnamed(pieces: Iterator[bytes], on_guess: OnGuess) -> Iterator[str]:
    """Line by line where it is not UTF-8, since an IRC log has each writer's own encoding."""
    encoding, is_binary = _WESTERN, None
    for piece in pieces:
        if is_binary is None:  # such a file gets an error of its own
            is_binary = bool(_BINARY.search(piece, 0, 1024))
        try:
            text = piece.decode()
        except UnicodeDecodeError:
            lines, others = _split_lines(piece)
            if encoding == _WESTERN and not is_binary and any(map(_OTHER_SCRIPT.search, others)):
                lines, others = _split_lines(b"".join([piece, *islice(pieces, _SAMPLE_PIECES)]))
                encoding = _guess_encoding(others)
            # A few lines may be valid UTF-8 by chance, as 谢谢 in GBK is.
            has_utf8 = 4 * sum(not line.isascii() for line in lines) > 5 * len(others)
            if not is_binary and (encoding != _WESTERN or not has_utf8):
                on_guess(encoding)
            if has_utf8 or encoding == _WESTERN:
                text = "\n".join(line_as_text(line, encoding) for line in lines)
            else:
                text = b"\n".join(lines).decode(encoding, "replace")
        yield text


def _guess_encoding(lines: list[bytes]) -> str:
    from charset_normalizer import from_bytes

    # It looks at a few chunks only, which must not be all markup and dates. The last line may be
    # cut off inside a character, which would rule out the right encoding.
    sample = _LONG_ASCII.sub(rb"\1 ", b"\n".join(lines[:-1] if len(lines) > 5 else lines))
    match = from_bytes(
        sample, threshold=_MOST_MESS, cp_isolation=_CANDIDATES, preemptive_behaviour=False
    ).best()
    return match.encoding if match else _WESTERN


def _split_lines(piece: bytes) -> tuple[list[bytes], list[bytes]]:
    """All its lines, and those that are not UTF-8."""
    lines = piece.split(b"\n")
    return lines, [line for line in lines if line.decode(errors="ignore").encode() != line]


def _shows_line_ends(start: str) -> bool:
    """One line is enough to tell how lines end, unless it has carriage returns inside."""
    end = start.find("\n")
    return len(start) >= BLOCK or (end >= 0 and "\r" not in start[: max(end - 1, 0)])


def _cut_between_characters(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Pieces that can each be decoded alone: whole lines, or parts of a very long one."""
    rest = b""
    for block in blocks:
        rest += block
        cut = rest.rfind(b"\n") + 1
        if not cut and len(rest) >= BLOCK:
            # In none of our encodings are these a part of another character.
            cut = max(rest.rfind(b" "), rest.rfind(b'"'), rest.rfind(b",")) + 1
        if not cut and len(rest) >= BLOCK:
            cut = len(rest) - 1
            while rest[cut] & 0xC0 == 0x80 and len(rest) - cut < 4:  # inside a UTF-8 character
                cut -= 1
        if cut:
            yield rest[:cut]
            rest = rest[cut:]
    if rest:
        yield rest
