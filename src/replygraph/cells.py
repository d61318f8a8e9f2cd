"""Keeping text as text in a spreadsheet, by a leading apostrophe that can be taken off again."""

import re

# A cell that already starts with apostrophes gets one more, so that the mark is never in doubt.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]00?")
ROUNDED_FLOAT = re.compile(r"-?\d(?:[.,]\d+[Ee]|E)\+\d{2,3}")
# Of all that a spreadsheet takes for a number or a date, it saves only short integers unchanged.
_CHANGED_ID = re.compile(
    r"'*(?!(?:0|[1-9]\d{0,10})$)"
    r"(?:-?(?:\d++(?:[.,]\d++)?|[.,]\d++)(?:[Ee][-+]?\d+)?|\d{1,4}(?:[-/.:]\d{1,4}){1,2})"
)


def guard(cell: str, *, is_id: bool = False) -> str:
    """An id that a spreadsheet would round or respell, such as Discord's or 007, is marked too."""
    return "'" + cell if _needs_guard(cell, is_id) else cell


def unguard(cell: str, *, is_id: bool = False) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell, is_id) else cell


def _needs_guard(cell: str, is_id: bool) -> bool:
    return bool(_FORMULA.match(cell) or (is_id and _CHANGED_ID.fullmatch(cell)))
