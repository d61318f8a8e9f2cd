"""A field's value from a cell of a CSV file, where everything is text."""

import ast
import re
from collections.abc import Callable
from typing import Any

from replygraph.cells import ROUNDED_FLOAT, WHOLE_FLOAT, unguard
from replygraph.readers.json_values import parse
from replygraph.readers.values import PARSERS, Parsers

# Gaps only where they cannot be meant: NA and None are good names and texts.
_GAPS = ("", "nan", "nat", "null", "none", "na", "n/a", "#n/a", "<na>", "\\n", "-")
_LONGEST_LIST = 100_000


def cell_parsers(*, is_own: bool) -> Parsers:
    """Our own files have marked cells, and no words for a gap."""

    def an_id(cell: str) -> str | None:
        if is_own and cell.startswith("'"):
            return unguard(cell, is_id=True)
        return _number(cell if is_own else cell.strip()) or None

    def one_or_more(cell: str) -> tuple[str, ...] | None:
        return _listed("reply_to", cell) if cell.startswith("[") else (an_id(cell) or "",)

    parsers: dict[str, Callable[[str], Any]] = {
        "id": an_id,
        "author_id": an_id,
        "thread": an_id,
        "reply_to": one_or_more,
        "time": lambda cell: PARSERS["time"](unguard(_unrounded(cell))),
        "kind": lambda cell: PARSERS["kind"](cell.strip().lower()),
        "mentions": lambda cell: _listed("mentions", cell),
        "inferred": lambda cell: _listed("inferred", cell),
        "confidence": lambda cell: PARSERS["confidence"](float(cell.replace(",", "."))),
        "meta": _meta,
        "alternatives": _alternatives,
    }
    if is_own:
        return {**parsers, "channel": an_id, "author": unguard, "text": unguard}
    del parsers["kind"]
    return {
        **{field: _unless_gap(parser) for field, parser in parsers.items()},
        "kind": lambda cell: PARSERS["kind"](cell.strip().lower() or "message"),
        "channel": an_id,
        "author": lambda cell: cell.strip() or None,
        "text": str,
    }


def _unless_gap(parser: Callable[[str], Any]) -> Callable[[str], Any]:
    return lambda cell: None if cell.strip().lower() in _GAPS else parser(cell.strip())


def _number(cell: str) -> str:
    if whole := WHOLE_FLOAT.fullmatch(cell):
        cell = PARSERS["id"](float(whole[1])) if len(whole[1]) > 15 else whole[1]
    return _unrounded(cell)


def _unrounded(cell: str) -> str:
    if ROUNDED_FLOAT.fullmatch(cell):
        raise ValueError(
            f"{cell} has lost digits in a spreadsheet; use the original file, "
            "or import that column as text"
        )
    return cell


def _listed(field: str, cell: str) -> tuple[str, ...] | None:
    if cell.startswith("["):
        items = _structure(cell)
    else:
        items = [item.strip() for item in re.split("[,;|]", _unrounded(cell))]
    values: tuple[str, ...] | None = PARSERS[field](items)
    return values


def _alternatives(cell: str) -> Any:
    return PARSERS["alternatives"](_structure(cell) if cell.startswith("[") else cell)


def _meta(cell: str) -> Any:
    try:
        return PARSERS["meta"](_structure(cell) if cell.startswith("{") else cell)
    except ValueError:
        return PARSERS["meta"](cell)


def _structure(cell: str) -> Any:
    """JSON, or Python's spelling of it, which pandas writes."""
    try:
        return parse(cell)
    except ValueError:
        try:
            return ast.literal_eval(cell[:_LONGEST_LIST])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
        raise
