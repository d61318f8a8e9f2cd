"""Parsing one JSON value."""

import json

from replygraph.readers import limits

# The standard library, unlike the faster parsers, takes NaN, ids of any size and the halves of
# emoji that a cut leaves. Real exports have all three.
DECODER = json.JSONDecoder(strict=False)


def parse(text: str) -> object:
    """Raises ValueError."""
    try:
        value = DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise ValueError(broken(error.msg, error.colno)) from None
    except RecursionError:
        raise too_deep(limits.NESTING) from None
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
