"""Reddit's comments or posts as a table, with the columns of the dumps."""

from collections.abc import Iterator, Sequence

from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.formats.reddit import to_message
from replygraph.readers.rows import find_header, rows

_TEXTS = ("title", "selftext", "body")  # in the other columns, False is a flag that is not set


def recognises(content: Content) -> bool:
    return not content.context.options.columns and find_header(content, _is_ours) is not None


def _is_ours(names: Sequence[str]) -> bool:
    kinds = ({"body", "parent_id", "link_id"}, {"title", "selftext"})
    return "created_utc" in names and any(kind <= set(names) for kind in kinds)


def read(content: Content) -> Iterator[Located]:
    if header := find_header(content, _is_ours):
        for row in rows(content, header):
            record = {
                k: cell for k, cell in row.items() if cell and (cell != "False" or k in _TEXTS)
            }
            yield content.line, to_message(content, record)
