"""A Parquet table."""

import io
from collections.abc import Iterator
from typing import Any

from replygraph.errors import ReplyGraphError, require_extra
from replygraph.readers import limits
from replygraph.readers.content import Content
from replygraph.readers.date_order import Located
from replygraph.readers.records import RecordReader

_BATCH = 1024


def recognises(content: Content) -> bool:
    return content.start.startswith((b"PAR1\x15", b"PAR1\x00"))


def read(content: Content) -> Iterator[Located]:
    name = content.source.name
    reader = RecordReader(content.context.options.columns, is_table=True)
    for number, row in enumerate(_rows(content), start=1):
        try:
            yield number, reader(row)
        except ValueError as error:
            raise ReplyGraphError(f"{name}, row {number}: {error}") from None
    reader.warn_of_unseen(name)


def _rows(content: Content) -> Iterator[dict[str, Any]]:
    require_extra("pyarrow", extra="parquet")
    import pyarrow
    import pyarrow.parquet

    source = content.source
    is_plain = source.file and next(source.blocks(), b"").startswith(b"PAR1")
    try:
        with (
            source.file.open("rb")
            if source.file and is_plain
            else io.BytesIO(source.held(content.blocks()))
        ) as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            _check_size(table.metadata, stream.seek(0, 2))
            for batch in table.iter_batches(_BATCH):
                columns = [_as_python(column).to_pylist() for column in batch.columns]
                for row in zip(*columns, strict=True):
                    yield dict(zip(batch.schema.names, row, strict=True))
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise ReplyGraphError(f"{source.name}: cannot be read as Parquet: {error}") from None


def _check_size(metadata: Any, packed: int) -> None:
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    # A column of one repeated value takes no bytes at all, so rows count too.
    if limits.expands_too_far(packed, sum(g.total_byte_size + 8 * g.num_rows for g in groups)):
        raise ValueError(f"it {limits.EXPANDS}")


def _as_python(column: Any) -> Any:
    """Python has no nanoseconds, and older writers store text as bytes."""
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        return column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
    if pyarrow.types.is_binary(column.type):
        try:
            return column.cast(pyarrow.string())
        except pyarrow.ArrowInvalid:
            pass
    return column
