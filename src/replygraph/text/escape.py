"""Keeping users' text as text on a terminal, in a file and in a spreadsheet."""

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

# A cell that already starts with apostrophes gets one more, so that the mark is never in doubt.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
# Of all that a spreadsheet takes for a number or a date, it saves only short integers unchanged.
_CHANGED_ID = re.compile(
    r"'*(?!(?:0|[1-9]\d{0,10})$)"
    r"(?:-?(?:\d++(?:[.,]\d++)?|[.,]\d++)(?:[Ee][-+]?\d+)?|\d{1,4}(?:[-/.:]\d{1,4}){1,2})"
)
# What a spreadsheet makes of an id that it took for a number: 7.0, or 1.33893E+18.
WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]00?")
ROUNDED_FLOAT = re.compile(r"-?\d(?:[.,]\d+[Ee]|E)\+\d{2,3}")


def printable(text: str) -> str:
    """The text on one line, with its control codes spelled out."""
    return text.translate(_ESCAPES)


def encodable(text: str) -> str:
    """The text with U+FFFD for each half of a surrogate pair, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def guard(cell: str, *, is_id: bool = False) -> str:
    """Put an apostrophe before a cell that a spreadsheet would take for a formula.

    An id that it would round or respell, such as Discord's or 007, gets one too.
    """
    return "'" + cell if _needs_guard(cell, is_id) else cell


def unguard(cell: str, *, is_id: bool = False) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and _needs_guard(cell, is_id) else cell


def _needs_guard(cell: str, is_id: bool) -> bool:
    return bool(_FORMULA.match(cell) or (is_id and _CHANGED_ID.fullmatch(cell)))
