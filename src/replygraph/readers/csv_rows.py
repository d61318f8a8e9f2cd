"""The header and the rows of a CSV or TSV file, as spreadsheets save them."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import NamedTuple

from replygraph.errors import logger
from replygraph.readers import limits
from replygraph.readers.columns import plain_name
from replygraph.readers.content import Content
from replygraph.readers.dates import seconds_of
from replygraph.readers.values import cell_parsers
from replygraph.times import DAY, Time, normalise_time

_DELIMITERS = ",;\t|"
_LONGEST_HEADER = 20_000
_SEPARATOR_LINE = re.compile(r'"?sep=.')  # Excel's hint, above the header
_BROKEN_ROW = "a cell that holds a line break must be in double quotes"

_DATE_COLUMNS = ("datetime", "createdat", "created", "sentat")
_OFFSET_COLUMNS = ("start", "starttime")
_COMPACT_DATE = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?")  # such as 20240513201600
_MINUTES_AND_SECONDS = re.compile(r"\d{1,3}:\d\d(?:[.,]\d+)?")
# A spreadsheet writes a date as the number of days since this one.
_DAY_ZERO = datetime(1899, 12, 30)
_DAYS_TO_1990 = 32874
_DAYS_TO_2100 = 73051


class Header(NamedTuple):
    """A table's header line, and what it shows of how the rows are written."""

    above: int  # the lines before it that are not blank
    delimiter: str
    names: list[str]
    is_spaced: bool  # written as `a, b, c`
    least: int = 2  # the cells that a row needs: those before its text


def find_header(
    content: Content, fits: Callable[[Sequence[str]], int], *, below_title: bool = True
) -> Header | None:
    """The line, among the first, whose names `fits` scores highest. A score of 0 is no header.

    Without `below_title`, only the very first line is tried.
    """
    lines = content.head
    if not below_title:
        lines = lines[:2] if _SEPARATOR_LINE.match(lines[0]) else lines[:1]
    best, best_score = None, 0
    for index, line in enumerate(lines):
        if len(line) > _LONGEST_HEADER:
            continue
        commonest_first = sorted(filter(line.count, _DELIMITERS), key=line.count)[::-1]
        for delimiter in commonest_first or ",":
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            names = [cell.strip() for cell in cells]
            score = fits(names)
            if score > best_score:
                is_spaced = len(names) > 1 and line.count(f"{delimiter} ") == len(names) - 1
                best, best_score = Header(index, delimiter, names, is_spaced), score
    return best


def rows(content: Content, header: Header, *, raw: bool = False) -> Iterator[dict[str, str]]:
    """Each row that is not empty, by column. `raw` keeps a cell's carriage returns."""
    names, lines = _distinct_names(header.names), _Lines(content, raw)
    for _ in islice(filter(str.strip, lines), header.above + 1):
        pass
    usual = None  # the number of cells in the first row
    shortest = len(names)
    for cells in _cells(content, header, lines):
        if not any(map(str.strip, cells)):
            continue
        usual = usual or len(cells)
        if len(cells) != len(names):
            count, is_last = len(cells), lines.is_at_end()
            _fit_to_header(cells, header, usual, is_last=is_last)
            if count < len(names) and is_last and content.ends_inside_line:
                _tell_of_cut(content, count, len(names), are_rows_short=shortest < len(names))
            shortest = min(shortest, count)
        if cells[0].strip() == header.names[0] and [c.strip() for c in cells] == header.names:
            continue  # files that were joined keep their headers
        yield {
            name: cell
            for name, cell, given in zip(names, cells, header.names, strict=True)
            if given or cell
        }


def _tell_of_cut(content: Content, count: int, width: int, *, are_rows_short: bool) -> None:
    """For a short last row with no line end. Where other rows are short too, it may be whole."""
    fault = f"the last row has {count} of the header's {width} cells and no line end"
    if not are_rows_short:
        raise ValueError(f"{fault}; the file is cut off. If the row is whole, end its line")
    logger.warning(
        "%s, line %d: %s; the file may be cut off", content.source.name, content.line, fault
    )


class TimeCells:
    """Parses the cells of a table's time column, where its name helps to tell what a number is.

    `name` is that of the column, or None where the table has only one for the date. `place`
    gives that of the current cell, for a warning.
    """

    def __init__(self, name: str | None, place: Callable[[], str]) -> None:
        self._name, self._place = name, place
        self._parse = cell_parsers(is_own=False)["time"]
        self._has_dates = not name or plain_name(name) in _DATE_COLUMNS
        self._has_offsets = plain_name(name) in _OFFSET_COLUMNS
        self._is_first = True

    def __call__(self, cell: str) -> Time | None:
        is_first, self._is_first = self._is_first, False
        if figures := _COMPACT_DATE.fullmatch(cell):
            with suppress(ValueError):
                return normalise_time(f"{figures[1]}T{figures[2] or '00'}")
        if self._has_offsets and _MINUTES_AND_SECONDS.fullmatch(cell):
            return seconds_of(cell)
        time: Time | None = self._parse(cell)
        if not isinstance(time, float) or not _DAYS_TO_1990 <= time < _DAYS_TO_2100:
            return time
        if self._has_dates:  # a spreadsheet's count of days
            return (_DAY_ZERO + timedelta(seconds=round(time * DAY))).isoformat()
        if is_first:
            logger.warning(
                "%s: %s is read as seconds into a recording. If it is a spreadsheet's "
                "number for a date, say so with --column date=%s",
                self._place(),
                cell,
                self._name,
            )
        return time


def _distinct_names(names: Sequence[str]) -> list[str]:
    """An empty or repeated name gets its column's number."""
    seen: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        seen[f"{name or 'column'} {number}" if not name or name in seen else name] = None
        if len(seen) < number:
            seen[f"column {number} of {len(names)}"] = None
    return list(seen)


def _fit_to_header(cells: list[str], header: Header, usual: int, *, is_last: bool) -> None:
    """Programs drop empty cells at a row's end, or add them to every row.

    In a single row, one more can be a comma in the text, which has shifted the cells after it.
    """
    width = len(header.names)
    may_be_shifted = len(cells) > max(usual, width) and any(
        map(str.strip, cells[header.least + 1 :])
    )
    if width == 1:
        cells[:] = [header.delimiter.join(cells)]
    elif may_be_shifted or any(map(str.strip, cells[width:])):
        raise ValueError(
            f"the row has {len(cells)} cells and the header {width}; "
            f"a cell that holds a {header.delimiter!r} must be in double quotes"
        )
    elif len(cells) < min(header.least, width):
        cause = "the file is cut off, or ends in a line that is no row" if is_last else _BROKEN_ROW
        raise ValueError(f"the row has {len(cells)} of the header's {width} cells; {cause}")
    cells[:] = (cells + [""] * width)[:width]


class _Lines(Iterator[str]):
    """Lines with their ends, which can be put back. `taken` has those of the current row."""

    def __init__(self, content: Content, raw: bool) -> None:
        self._lines = content.lines(raw=raw)
        self.put_back: deque[str] = deque()
        self.taken: list[str] = []

    def __next__(self) -> str:
        line = self.put_back.popleft() if self.put_back else next(self._lines) + "\n"
        self.taken.append(line)
        return line

    def is_at_end(self) -> bool:
        if not self.put_back:
            self.put_back.extend(line + "\n" for line in islice(self._lines, 1))
        return not self.put_back


def _cells(content: Content, header: Header, lines: _Lines) -> Iterator[list[str]]:
    """The cells of each row, with `content.line` at the line on which it begins."""
    delimiter, width = header.delimiter, len(header.names)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=header.is_spaced)
    content.line = 1
    while True:
        content.line += len(lines.taken)
        lines.taken.clear()
        fault = None
        usual_limit = csv.field_size_limit(limits.MESSAGE)  # the whole process's, so put it back
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            cells, fault = [], _explain(str(error))
        finally:
            csv.field_size_limit(usual_limit)
        if fault or (len(lines.taken) > 1 and len(cells) != width):
            # Tab-separated files are often written with no quoting, so a quote is just text.
            plain = lines.taken[0].rstrip("\r\n").split(delimiter)
            if (delimiter == "\t" or width == 1) and len(plain) == width:
                lines.put_back.extendleft(reversed(lines.taken[1:]))
                del lines.taken[1:]
                cells, fault = plain, None
        if fault:
            raise ValueError(fault)
        yield cells


def _explain(fault: str) -> str:
    """The csv module's error in a user's words."""
    if "end of data" in fault:
        return "a quoted cell begins in this row and never ends; the file may be cut off"
    if "field limit" in fault:
        return f"the message {limits.TOO_LONG}"
    if "expected after" in fault:
        return 'a quoted cell goes on after its closing quote; write a quote inside it as ""'
    return _BROKEN_ROW if "new-line" in fault else f"broken CSV: {fault}"
