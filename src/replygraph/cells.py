"""Keeping text as text in a spreadsheet, by a leading apostrophe that can be taken off again."""

import re

# A cell that already starts with apostrophes gets one more, so that the mark is never in doubt.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])")
WHOLE_FLOAT = re.compile(r"(-?\d+)[.,]00?")
ROUNDED_FLOAT = re.compile(r"\d[.,]\d+[Ee]\+\d\d")
_MANGLED_NUMBER = re.compile(rf"'*(?:{WHOLE_FLOAT.pattern}|{ROUNDED_FLOAT.pattern})")


def guard(cell: str, *, is_id: bool = False) -> str:
    """An id such as 101.0 is marked too, or it would be read back as a spreadsheet's 101."""
    return "'" + cell if _needs_guard(cell, is_id) else cell


def unguard(cell: str, *, is_id: bool = False) -> str:
    return cell[1:] if cell.startswith("'") and _needs_guard(cell, is_id) else cell


def _needs_guard(cell: str, is_id: bool) -> bool:
    return bool(_FORMULA.match(cell) or (is_id and _MANGLED_NUMBER.fullmatch(cell)))
