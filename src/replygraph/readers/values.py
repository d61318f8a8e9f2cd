"""Parsing values: a line of JSON, and each field of a message from a record or a CSV cell.

All of these raise ValueError.
"""

import ast
import json
import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, get_args

import msgspec

from replygraph.messages import Alternative, QuestionReview, Verdict, is_gap
from replygraph.readers import limits
from replygraph.readers.dates import parse_time
from replygraph.text.escape import ROUNDED_FLOAT, WHOLE_FLOAT, unguard

# The standard library, unlike the quick parser, takes NaN, ids of any size and the halves of
# emoji that a cut leaves. Real exports have all three.
DECODER = json.JSONDecoder(strict=False)
_decode_quickly = msgspec.json.Decoder().decode

_EXACT_FLOATS = 2**53  # above this, a float has lost digits
# How tables spell a missing value. Not so in names and texts, where NA and None can be meant.
_GAPS = ("", "nan", "nat", "null", "none", "na", "n/a", "#n/a", "<na>", "\\n", "-")
_LONGEST_LITERAL = 100_000

Parsers = Mapping[str, Callable[[Any], Any]]  # by field


def parse(text: str) -> object:
    """One JSON value, such as a line of JSON Lines."""
    try:
        try:
            value = _decode_quickly(text)
        except (ValueError, msgspec.DecodeError):
            value = DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = broken(error.msg, error.colno)
        if error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip()):
            cause += "; it is cut off"
        raise ValueError(cause) from None
    except RecursionError:
        raise too_deep(limits.NESTING) from None
    if len(text) > 2 * limits.NESTING:
        check_depth(value, text.count("{") + text.count("["), limits.NESTING)
    return value


def broken(cause: str, column: int) -> str:
    return f"broken JSON: {cause.removesuffix(' at')} at column {column}"


def too_deep(limit: int) -> ValueError:
    return ValueError(f"the JSON is nested more than {limit} deep")


def check_depth(value: object, brackets: int, limit: int) -> None:
    """Refuse a value nested deeper than `limit`. With few `brackets` in its text, it cannot be."""
    if brackets <= limit:
        return
    level = [value]
    for _ in range(limit + 1):
        level = [each for each in level if isinstance(each, dict | list)]
        if not level:
            return
        level = [
            item
            for each in level
            for item in (each.values() if isinstance(each, dict) else each)  # type: ignore[attr-defined]
        ]
    raise too_deep(limit)


def plain(value: Any) -> Any:
    """NumPy's scalars and arrays as Python's own."""
    return value.tolist() if type(value).__module__ == "numpy" else value


def is_unknown(value: object) -> bool:
    """Whether it is None, NaN or the like, or an empty string."""
    return not value if isinstance(value, str) else is_gap(value)


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return str(value)
    raise ValueError(f"expected text, found {value!r:.40}")


def identifier(value: object) -> str:
    """An id or a name as text."""
    if isinstance(value, str):
        return value
    # pandas turns an integer column with gaps into floats.
    if isinstance(value, float) and value.is_integer():
        if abs(value) > _EXACT_FLOATS:
            raise ValueError(f"{value!r} has lost digits as a float; write ids as strings")
        return str(int(value))
    return as_text(value)


def _identifiers(value: object) -> tuple[str, ...] | None:
    """A list of ids, or a single one, as a tuple without repeats."""
    if type(value) is list and len(value) == 1 and type(value[0]) is str and value[0]:
        return (value[0],)
    items = [plain(item) for item in value] if isinstance(value, list | tuple) else [value]
    known = [identifier(item) for item in items if not is_unknown(item)]
    # A list of gaps is unknown; only an empty list starts a thread.
    return None if items and not known else tuple(dict.fromkeys(known))


def _kind(value: object) -> str:
    if value not in ("message", "system"):
        raise ValueError(f"expected 'message' or 'system', found {value!r:.40}")
    return str(value)


def _confidence(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= 1:
        raise ValueError(f"expected a number from 0 to 1, found {value!r:.40}")
    return float(value)


def _inferred(value: object) -> tuple[str, ...] | None:
    names = _identifiers(value)
    if not set(names or ()) <= {"reply_to", "thread"}:
        raise ValueError(f"expected a list of 'reply_to' and 'thread', found {value!r:.40}")
    return names


def _alternatives(value: object) -> tuple[Alternative, ...]:
    if not isinstance(value, list | tuple):
        raise ValueError(f"expected a list, found {value!r:.40}")
    return tuple(map(_alternative, value))


def _alternative(item: object) -> Alternative:
    record = item._asdict() if isinstance(item, Alternative) else item
    if isinstance(record, Mapping) and record.keys() == set(Alternative._fields):
        ids = plain(record["reply_to"])
        if isinstance(ids, list | tuple) and len(ids) <= 1:
            confidence = _confidence(plain(record["confidence"]))
            return Alternative(tuple(map(identifier, ids)), confidence)
    raise ValueError(f"expected a 'reply_to' and its 'confidence', found {item!r:.40}")


def _question_review(value: object) -> QuestionReview:
    record = value._asdict() if isinstance(value, QuestionReview) else value
    if isinstance(record, Mapping) and record.keys() <= set(QuestionReview._fields):
        verdict, answer = record.get("verdict", ""), plain(record.get("answer_id"))
        if verdict in get_args(Verdict) and is_unknown(answer):
            return QuestionReview(verdict)
        if verdict in ("answered", "solved"):
            return QuestionReview(verdict, identifier(answer))
    raise ValueError(f"expected a 'verdict' and its 'answer_id', found {value!r:.40}")


def _meta(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {"meta": value}


PARSERS: Parsers = {
    "channel": identifier,
    "id": identifier,
    "author": identifier,
    "author_id": identifier,
    "time": parse_time,
    "kind": _kind,
    "text": as_text,
    "mentions": _identifiers,
    "reply_to": _identifiers,
    "thread": identifier,
    "confidence": _confidence,
    "inferred": _inferred,
    "meta": _meta,
    "alternatives": _alternatives,
    "question_review": _question_review,
}


def cell_parsers(*, is_own: bool) -> Parsers:
    """The parsers for CSV cells. Our own files escape cells, and have no words for a gap."""

    def an_id(cell: str) -> str | None:
        if is_own and cell.startswith("'"):
            return unguard(cell, is_id=True)
        return _id_cell(cell if is_own else cell.strip()) or None

    def one_or_more(cell: str) -> tuple[str, ...] | None:
        return _list_cell("reply_to", cell) if cell.startswith("[") else (an_id(cell) or "",)

    parsers: dict[str, Callable[[str], Any]] = {
        "id": an_id,
        "author_id": an_id,
        "thread": an_id,
        "reply_to": one_or_more,
        "time": lambda cell: PARSERS["time"](unguard(_unrounded(cell))),
        "kind": lambda cell: PARSERS["kind"](cell.strip().lower()),
        "mentions": lambda cell: _list_cell("mentions", cell),
        "inferred": lambda cell: _list_cell("inferred", cell),
        "confidence": lambda cell: PARSERS["confidence"](float(cell.replace(",", "."))),
        "meta": _meta_cell,
        "alternatives": lambda cell: _json_cell("alternatives", cell),
        "question_review": lambda cell: _json_cell("question_review", cell),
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


def _id_cell(cell: str) -> str:
    """pandas writes the id 101 as 101.0 in a column with gaps."""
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


def _list_cell(field: str, cell: str) -> tuple[str, ...] | None:
    if cell.startswith("["):
        items = _json_or_literal(cell)
    else:
        items = [item.strip() for item in re.split("[,;|]", _unrounded(cell))]
    values: tuple[str, ...] | None = PARSERS[field](items)
    return values


def _json_cell(field: str, cell: str) -> Any:
    return PARSERS[field](_json_or_literal(cell) if cell.startswith(("[", "{")) else cell)


def _meta_cell(cell: str) -> Any:
    try:
        return PARSERS["meta"](_json_or_literal(cell) if cell.startswith("{") else cell)
    except ValueError:
        return PARSERS["meta"](cell)


def _json_or_literal(cell: str) -> Any:
    """JSON, or Python's spelling of it, which pandas writes."""
    try:
        return parse(cell)
    except ValueError:
        try:
            return ast.literal_eval(cell[:_LONGEST_LITERAL])
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            pass
        raise
