"""Making users' text safe to show on a terminal, and to encode."""

import re

_ESCAPES = {
    **{code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))},
    # Line separators, direction overrides and halves of surrogate pairs.
    **{
        code: f"\\u{code:04x}"
        for code in (*range(0x2028, 0x202F), *range(0x2066, 0x206A), *range(0xD800, 0xE000))
    },
    ord("\t"): " ",
}
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with its control codes spelled out."""
    return text.translate(_ESCAPES)


def encodable(text: str) -> str:
    """With U+FFFD for each half of a surrogate pair, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)
