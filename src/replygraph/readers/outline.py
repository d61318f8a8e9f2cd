"""The shape of a JSON file, from its start alone."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from replygraph.readers.columns import text_column
from replygraph.readers.json_values import DECODER

_USUAL_LISTS = ("messages", "chunk", "comments", "segments", "utterances", "events", "data")
_SIZES = (1 << 11, 1 << 15, 1 << 22)
_SAMPLE, _DEEPEST = 10, 8
_GAP = re.compile(r"[\s,:]*")
_BEGINS = re.compile(r'\s*(?:\{\s*(?:["}]|$)|\[\s*(?:[{\]]|$))')


class Outline(NamedTuple):
    """`top` is the outer object, if there is one, and `key` names its list of records.

    `records` are the first few objects of that list or of an outer list, or else `top` itself.
    Where the file is longer than its sample, `top` and the last record are incomplete.
    """

    top: Mapping[str, Any] = {}
    key: str | None = None
    records: Sequence[Mapping[str, Any]] = ()
    is_list: bool = False

    def has(self, *keys: str) -> bool:
        """Has one of the records all of these keys?"""
        return any(all(key in record for key in keys) for record in self.records)


def outline(
    head: Sequence[str], peek: Callable[[int], str], columns: Mapping[str, str] | None
) -> Outline:
    if not head or not _BEGINS.match(head[0]):
        return Outline()
    top, end = _sketch(head[0], 0, 0) if len(head[0]) < _SIZES[1] else (None, None)
    if end is not None:
        return _outline(top, columns, is_alone=len(head) == 1)
    for size in _SIZES:
        text = peek(size)
        top, end = _sketch(text, 0, 0)
        found = _outline(top, columns, is_alone=end is None or not text[end:].strip())
        if end is not None or len(text) < size or (found.is_list and len(found.records) > 1):
            break
    return found


def _outline(top: Any, columns: Mapping[str, str] | None, *, is_alone: bool) -> Outline:
    if isinstance(top, list):
        return Outline(records=_objects(top), is_list=True)
    if not isinstance(top, dict):
        return Outline()
    lists = {key: _objects(value) for key, value in top.items() if isinstance(value, list)}
    with_text = [k for k, found in lists.items() if any(text_column(r, columns) for r in found)]
    if "text" in top:
        # It is a message itself, unless it is Whisper's, with the whole text before the segments.
        is_whisper = is_alone and any("end" in segment for segment in lists.get("segments", ()))
        keys = ["segments"] if is_whisper else []
    elif text_column(top, columns) is not None:  # or an API's "message": "ok"
        keys = [key for key in ("messages", "data") if key in with_text and is_alone]
    else:
        keys = [key for key in _USUAL_LISTS if key in lists] + with_text
        keys.sort(key=lambda key: not lists[key])
    return Outline(top, keys[0], lists[keys[0]], True) if keys else Outline(top, None, [top])


def _objects(items: list[Any]) -> list[Mapping[str, Any]]:
    return [item for item in items[:_SAMPLE] if isinstance(item, dict)]


def _sketch(text: str, at: int, depth: int) -> tuple[Any, int | None]:
    """The value at `at`, as far as the text goes, and where it ends if it does."""
    at = _after_gap(text, at)
    opener = text[at : at + 1]
    try:
        return DECODER.raw_decode(text, at)
    except (ValueError, RecursionError):
        if opener not in ("[", "{") or depth == _DEEPEST:
            return None, None
    parts: list[Any] = []
    end: int | None = at + 1
    while end is not None and (opener == "{" or len(parts) < _SAMPLE):
        part, end = _sketch(text, end, depth + 1)
        parts.append(part)
    if opener == "[":
        return parts, None
    pairs = zip(parts[::2], parts[1::2], strict=False)
    return {key: value for key, value in pairs if isinstance(key, str)}, None


def _after_gap(text: str, at: int) -> int:
    gap = _GAP.match(text, at)
    return gap.end() if gap else at
