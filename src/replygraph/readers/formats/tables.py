"""Tables and records with ordinary column names: CSV, TSV, JSON, JSON Lines and Parquet."""

import io
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

from replygraph.errors import ReplyGraphError, logger, require_extra
from replygraph.instances import is_instance
from replygraph.messages import FIELDS, new_message
from replygraph.readers import json_documents, limits
from replygraph.readers.columns import (
    SAMPLES,
    RecordReader,
    is_message,
    match_columns,
    no_text,
    plain_name,
)
from replygraph.readers.content import Content
from replygraph.readers.csv_rows import Header, TimeCells, find_header, rows
from replygraph.readers.dates import Located
from replygraph.readers.json_documents import records
from replygraph.readers.parquet_sets import partition_of
from replygraph.readers.values import PARSERS, Parsers, cell_parsers, parse

_START_OF_A_LOG_LINE = re.compile(r"[\[<{*=]|\d\d?:\d\d|\d+[./-]\d+[./-]\d|.*: ")
_OWN_COLUMNS = {"text", "replyto", "thread", "inferred"}  # these mark a CSV file that we wrote
_PARQUET_BATCH_ROWS = 1024


def recognises_csv(content: Content) -> bool:
    return _csv_header(content, below_title=False) is not None


def recognises_below_title(content: Content) -> bool:
    """A CSV file whose header is not its first line, or has only a text column."""
    return _csv_header(content, below_title=True) is not None


def read_csv(content: Content) -> Iterator[Located]:
    columns = content.context.options.columns or {}
    if not (header := _csv_header(content, below_title=True)):
        content.line = content.first_line
        first = find_header(content, bool, below_title=False)
        raise ValueError(f"a table with {no_text(first.names if first else [], columns)}")
    found = match_columns(header.names, columns)
    if absent := [name for field, name in columns.items() if name and field not in found]:
        content.line = content.first_line + header.above
        raise ValueError(f"no column {absent[0]!r}, only {header.names!r:.300}")
    times = TimeCells(found.get("time"), lambda: f"{content.source.name}, line {content.line}")
    parsers: Parsers = {**cell_parsers(is_own=False), "time": times}
    reader = _reader(content, is_table=True, parsers=parsers)
    least = max(header.names.index(found["text"]), 2) if "text" in found else 2
    says_who_and_when = {"text", "author"} <= found.keys() and ("time" in found or "date" in found)
    strange = []
    for row in rows(content, header._replace(least=least)):
        message = reader(row)
        if says_who_and_when and not (message.text or message.author or message.time):
            strange.append(content.line)  # such as a row of totals
            cells = {name: cell for name, cell in row.items() if cell}
            message = new_message(channel=message.channel, kind="system", text="", meta=cells)
        yield content.line, message
    reader.finish(content.source.name)
    if strange:
        logger.warning(
            "%s, line %d: no author, time or text; kept as a system line (%d in this file)",
            content.source.name,
            strange[0],
            len(strange),
        )


def _csv_header(content: Content, *, below_title: bool) -> Header | None:
    options = content.context.options

    def fits(names: Sequence[str], least: int) -> int:
        found = match_columns(names, options.columns)
        is_log = not options.columns and bool(names and _START_OF_A_LOG_LINE.match(names[0]))
        is_enough = is_message(found, needs_text=options.needs_text) and len(found) >= least
        return len(found) if is_enough and not is_log else 0

    found = find_header(content, lambda names: fits(names, 2), below_title=below_title)
    if found or not below_title:
        return found
    # A text column alone is weak evidence: a title can be "Comment", a line can end in ", text".
    name_end = content.source.name.lower()[-8:]
    is_declared = (
        options.input_format or options.columns or ".csv" in name_end or ".tsv" in name_end
    )
    return find_header(content, lambda names: fits(names, 1), below_title=bool(is_declared))


def recognises_own_csv(content: Content) -> bool:
    return find_header(content, is_own_header) is not None


def is_own_header(names: Sequence[str]) -> bool:
    """Whether we wrote the table."""
    return set(map(plain_name, names)) >= _OWN_COLUMNS


def read_own_csv(content: Content) -> Iterator[Located]:
    if not (header := find_header(content, is_own_header)):
        yield from read_csv(content)
        return
    reader = _reader(content, is_table=True, parsers=cell_parsers(is_own=True))
    for row in rows(content, header._replace(least=FIELDS.index("text")), raw=True):
        yield content.line, reader(row)


def recognises_json(content: Content) -> bool:
    outline = content.json
    if not outline.is_list:
        return False
    if not any(outline.records):  # empty, or broken before its first record
        return outline.key in (None, "messages")
    return any(_is_record(content, record) for record in outline.records)


def _is_record(content: Content, record: Mapping[str, Any]) -> bool:
    options = content.context.options
    found = match_columns(record, options.columns)
    return is_instance(record) or is_message(found, needs_text=options.needs_text)


def _reader(content: Content, *, is_table: bool, parsers: Parsers = PARSERS) -> RecordReader:
    options = content.context.options
    return RecordReader(
        options.columns,
        is_table=is_table,
        parsers=parsers,
        needs_text=options.needs_text,
        allows_gaps=not recognises_parquet(content),  # there all rows have the same columns
    )


def read_json(content: Content) -> Iterator[Located]:
    first = next(iter(content.json.records), None)
    return _read_records(content, records(content), is_table=not is_instance(first))


def recognises_own_jsonl(content: Content) -> bool:
    """With our `text`, it is no platform's, whatever other keys it has."""
    return "text" in content.json.top and not content.json.is_list


def recognises_jsonl(content: Content) -> bool:
    head, top = content.head, content.json.top
    is_one_object = len(head) == 1 and head[0].rstrip().endswith("}") and content.json.records
    if head[0].strip() == "{" or is_one_object:
        return _is_record(content, top)
    if content.source.found_in_folder and top and not _has_messages(content):
        return False  # so that it is skipped, and does not stop the folder
    # A broken first line is still ours, so that the error can name it.
    objects = [line.lstrip().startswith("{") for line in head]
    return head[0].strip() != "[" and (objects[0] or 2 * sum(objects) >= len(head))


def _has_messages(content: Content) -> bool:
    """Whether one of the first lines is a message, or is broken and may have been one."""
    try:
        found = [parse(line) for line in content.head]
    except ValueError:
        return True
    return any(isinstance(record, dict) and _is_record(content, record) for record in found)


def read_jsonl(content: Content) -> Iterator[Located]:
    is_indented = content.head[0].strip() == "{"  # as jq prints JSON Lines
    found = records(content) if is_indented else json_documents.lines(content)
    return _read_records(content, found, is_table=False)


def warn_of_lacking_in_jsonl(content: Content, found: Collection[str]) -> None:
    """For a file that was read in slices, in which these fields were `found`."""
    reader = _reader(content, is_table=False)
    for record in islice(json_documents.lines(content), SAMPLES):
        reader(record)
    reader.finish(content.source.name, found)


def _read_records(content: Content, found: Iterator[Any], *, is_table: bool) -> Iterator[Located]:
    reader, first_line = _reader(content, is_table=is_table), content.first_line
    for record in found:
        yield content.line, reader(record)
    content.line = first_line
    reader.finish(content.source.name)


def recognises_parquet(content: Content) -> bool:
    return content.start.startswith((b"PAR1\x15", b"PAR1\x00"))


def read_parquet(content: Content) -> Iterator[Located]:
    name = content.source.name
    reader = _reader(content, is_table=True)
    partition = partition_of(content.source)
    for number, row in enumerate(_parquet_rows(content), start=1):
        try:
            yield number, reader(partition | row if partition else row)
        except ValueError as error:
            raise ReplyGraphError(f"{name}, row {number}: {error}") from None
    content.line = 0
    reader.finish(name)


def _parquet_rows(content: Content) -> Iterator[dict[str, Any]]:
    require_extra("pyarrow", extra="parquet")
    import pyarrow
    import pyarrow.parquet

    source = content.source
    # Parquet is read from its end, so what is compressed, zipped or piped must be in memory.
    file = source.file if source.file and next(source.blocks(), b"").startswith(b"PAR1") else None
    try:
        with file.open("rb") if file else io.BytesIO(source.read_whole(content.blocks())) as stream:
            table = pyarrow.parquet.ParquetFile(stream)
            _check_size(table.metadata, stream.seek(0, 2))
            for batch in table.iter_batches(_PARQUET_BATCH_ROWS):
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
