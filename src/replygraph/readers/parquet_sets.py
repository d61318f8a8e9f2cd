"""A Parquet set: one table that Spark, Dask, Arrow or DuckDB wrote as many part files."""

import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from replygraph.readers.sources import Source

_PART = re.compile(
    r"(?:(?P<split>.+)-\d{5}-of-\d{5}(?:-\w+)?"  # as on the Hugging Face Hub
    r"|part(?:-[rm])?[-._]?\d+(?:-[\w-]+)?|(?:data|chunk)[-._]\d+(?:_\d+)*|[0-9a-f]{32}(?:-\d+)?|\d{4,6}(?:_\d+)?)"
    r"(?:\.\w+){0,2}?\.(?:parquet|parq|pq)"
)
_PARTITION = re.compile(r"([^=]+)=(.*)")  # a folder that stands for a column's value
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def set_of(place: PurePosixPath) -> PurePosixPath | None:
    """For a part file, the folder of its set, or where sets share one, the set's name in it."""
    if not (found := _PART.fullmatch(place.name)):
        return None
    folder = place.parent
    while _PARTITION.fullmatch(folder.name):
        folder = folder.parent
    return folder / found["split"] if found["split"] else folder


def partition_of(source: Source) -> dict[str, str | None]:
    """The columns that a part's folders give, such as channel=help."""
    values: dict[str, str | None] = {}
    for folder in source.place.parents if _PART.fullmatch(source.place.name) else ():
        if not (found := _PARTITION.fullmatch(folder.name)):
            break
        values[unquote(found[1])] = None if found[2] == _NO_VALUE else unquote(found[2])
    return values
