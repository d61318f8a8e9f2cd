"""From bytes to text: the encoding of a file, and how its lines end.

A file is decoded as it is read. It counts as UTF-8 until a line proves otherwise, so valid UTF-8
is never examined, and charset-normalizer is imported only for a file that needs it.
"""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain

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
# Even among those, it takes "Hyvää päivää" for Cyrillic. So it is asked only about text with runs
# of bytes outside ASCII, which Western text seldom has, but for no-break spaces or repeats (¡¡¡¡).
_OTHER_SCRIPT = re.compile(rb"(?:([\x80-\x9f\xa1-\xff])(?!\1)){4,}")
_LEAST_RUN_BYTES = 10  # more than "ÄÖÜäöüß"
_LONG_ASCII = re.compile(rb"([\0-\x7f]{12})[\0-\x7f]+")
_SAMPLE_PIECES = 16
_MOST_CHANCE_BYTES = 4  # a few letters can be valid UTF-8 by chance, as 谢谢 in GBK is
_BINARY = re.compile(rb"\0[\0-\x08]")  # text can have a stray NUL, but not this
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
            lines, others = _split_lines([piece])
            has_runs = not is_binary and any(map(_OTHER_SCRIPT.search, others))
            if has_runs and encoding == _WESTERN:
                sample = [piece]
                # A short piece is all that a pipe has for now, and asking for more would wait.
                while len(sample) < _SAMPLE_PIECES and len(sample[-1]) > BLOCK // 2:
                    sample.append(next(pieces, b""))
                lines, others = _split_lines(sample)
                encoding = _guess_encoding(others)
            has_utf8 = _has_utf8(lines, others)
            if has_runs or not (has_utf8 or is_binary):
                on_guess(encoding)
            if has_utf8 or encoding == _WESTERN:
                text = "\n".join(line_as_text(line, encoding) for line in lines)
            else:
                text = b"\n".join(lines).decode(encoding, "replace")
        yield text


def _guess_encoding(lines: list[bytes]) -> str:
    runs = [sum(len(run[0]) for run in _OTHER_SCRIPT.finditer(line)) for line in lines]
    if sum(runs) < _LEAST_RUN_BYTES or 3 * sum(map(bool, runs)) < len(lines):
        return _WESTERN
    from charset_normalizer import from_bytes

    # It looks at a few chunks only, which must not be all markup and dates. The last line may be
    # cut off inside a character, which would rule out the right encoding.
    sample = _LONG_ASCII.sub(rb"\1 ", b"\n".join(lines[:-1] if len(lines) > 5 else lines))
    match = from_bytes(
        sample, threshold=_MOST_MESS, cp_isolation=_CANDIDATES, preemptive_behaviour=False
    ).best()
    return match.encoding if match else _WESTERN


def _split_lines(pieces: list[bytes]) -> tuple[list[bytes], list[bytes]]:
    """All their lines, and those that are not UTF-8."""
    lines = b"".join(pieces).split(b"\n")
    return lines, [line for line in lines if line.decode(errors="ignore").encode() != line]


def _has_utf8(lines: list[bytes], others: list[bytes]) -> bool:
    """Whether more lines are valid UTF-8, or longer ones, than chance explains."""
    invalid = set(others)
    valid = [line for line in lines if not line.isascii() and line not in invalid]
    is_long = (len(line) - len(line.decode()) > _MOST_CHANCE_BYTES for line in valid)
    return 4 * len(valid) > len(others) or any(is_long)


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
