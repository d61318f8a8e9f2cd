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

# What charset-normalizer chooses from: Western, Cyrillic, Japanese, Chinese (simplified and
# traditional) and Korean. Given all its encodings, it takes half of Western chats for others.
_CANDIDATES = ["cp1252", "cp1251", "cp932", "gb18030", "cp950", "cp949"]
_MOST_MESS = 0.5  # chat is untidy, and the default of 0.2 can rule out the right encoding
# Even among those, it takes "Hyvää päivää" for Cyrillic. So it is asked only about text with four
# bytes in a row outside ASCII, which Western text has only as no-break spaces or repeats (¡¡¡¡).
_OTHER_SCRIPT = re.compile(rb"(?:([\x80-\x9f\xa1-\xff])(?!\1)){4}")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{12})[\0-\x7f]+")
_CONTROL = re.compile(rb"[\0-\x08\x0e-\x1f]")
_SAMPLE_BYTES = 4096
_READ_AHEAD_BYTES = 1 << 20

# A few letters in another encoding can be valid UTF-8 by chance, as 谢谢 in GBK is.
_MOST_CHANCE_LETTERS = 4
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


def line_as_text(line: bytes) -> str:
    """A line on its own, which is too little for a guess: UTF-8, or else cp1252."""
    try:
        return line.decode()
    except UnicodeDecodeError:
        return codecs.charmap_decode(line, "strict", _CP1252)[0]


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


def _decode_unnamed(pieces: Iterator[bytes], on_guess: OnGuess) -> Iterator[str]:
    """Line by line where it is not UTF-8, since an IRC log has each writer's own encoding."""
    has_utf8 = is_binary = False
    for index, piece in enumerate(pieces):
        if index == 0:
            is_binary = _looks_binary(piece[:1024])  # such a file gets an error of its own
        try:
            text = piece.decode()
            has_utf8 = has_utf8 or not text.isascii()
        except UnicodeDecodeError:
            utf8_lines, other_lines = _lines_outside_ascii(piece)
            if not is_binary and any(map(_OTHER_SCRIPT.search, other_lines)):
                yield from _decode_other_script(chain([piece], pieces), has_utf8, on_guess)
                return
            has_utf8 = has_utf8 or _is_mixed(len(utf8_lines), len(other_lines))
            if not (has_utf8 or is_binary):  # for stray lines among UTF-8, no option would help
                on_guess("cp1252")
            text = "\n".join(map(line_as_text, piece.split(b"\n")))
        yield text


def _decode_other_script(
    pieces: Iterator[bytes], has_utf8: bool, on_guess: OnGuess
) -> Iterator[str]:
    """Read ahead for a sample, let charset-normalizer name its encoding, and decode the rest."""
    from charset_normalizer import from_bytes

    ahead: list[bytes] = []
    sample: list[bytes] = []
    utf8_count = 0
    for piece in pieces:
        ahead.append(piece)
        utf8_lines, other_lines = _lines_outside_ascii(piece)
        utf8_count += len(utf8_lines)
        # The library looks at a few chunks only, which must not be all markup and dates.
        sample += [_LONG_ASCII.sub(rb"\1 ", line) for line in other_lines]
        if sum(map(len, sample)) >= _SAMPLE_BYTES or sum(map(len, ahead)) >= _READ_AHEAD_BYTES:
            break
    is_mixed = has_utf8 or _is_mixed(utf8_count, len(sample))
    if len(sample) > 5:
        sample.pop()  # a file that is cut off inside a character would rule out its own encoding
    match = from_bytes(
        b"\n".join(sample),
        threshold=_MOST_MESS,
        cp_isolation=_CANDIDATES,
        preemptive_behaviour=False,
    ).best()
    encoding = match.encoding if match else "cp1252"
    on_guess(encoding)
    for piece in chain(ahead, pieces):
        yield "\n".join(_decode_line(line, encoding, is_mixed) for line in piece.split(b"\n"))


def _decode_line(line: bytes, encoding: str, is_mixed: bool) -> str:
    if encoding == "cp1252" or (is_mixed and not _OTHER_SCRIPT.search(line)):
        return line_as_text(line)
    try:
        text = line.decode()
    except UnicodeDecodeError:
        return line.decode(encoding, "replace")
    if is_mixed or len(line) - len(text) > _MOST_CHANCE_LETTERS:
        return text
    return line.decode(encoding, "replace")


def _looks_binary(start: bytes) -> bool:
    """Text can have a stray NUL, and an IRC log many colour codes, but seldom both."""
    return b"\0" in start and len(_CONTROL.findall(start)) > len(start) / 20


def _lines_outside_ascii(piece: bytes) -> tuple[list[bytes], list[bytes]]:
    """Those that are valid UTF-8, and the others."""
    utf8_lines, other_lines = [], []
    for line in piece.split(b"\n"):
        if line.isascii():
            continue
        try:
            line.decode()
            utf8_lines.append(line)
        except UnicodeDecodeError:
            other_lines.append(line)
    return utf8_lines, other_lines


def _is_mixed(utf8_count: int, other_count: int) -> bool:
    """Whether more lines are valid UTF-8 than chance explains."""
    return 4 * utf8_count > other_count
