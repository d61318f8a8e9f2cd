"""Parsing one JSON value."""

import json

import msgspec

from replygraph.readers import limits

# The standard library, unlike the quick parser, takes NaN, ids of any size and the halves of
# emoji that a cut leaves. Real exports have all three.
DECODER = json.JSONDecoder(strict=False)
_decode_quickly = msgspec.json.Decoder().decode


def parse(text: str) -> object:
    """Raises ValueError."""
    try:
        try:
            value = _decode_quickly(text)
        except (ValueError, msgspec.DecodeError):
            value = DECODER.decode(text)
    except json.JSONDecodeError as error:
        is_cut = error.msg.startswith("Unterminated") or error.pos >= len(text.rstrip())
        raise ValueError(broken(error.msg, error.colno) + "; it is cut off" * is_cut) from None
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
