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
_SEPARATOR_LINE = re.compile(r'"?sep=.')


_BROKEN_ROW = "a cell that holds a line break must be in double quotes"


_NAMES_OF_DATES = ("datetime", "createdat", "created", "sentat")
_NAMES_OF_OFFSETS = ("start", "starttime")
_DAY_ZERO, _DAYS_TO_1990, _DAYS_TO_2100 = datetime(1899, 12, 30), 32874, 73051
_RUN_TOGETHER = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?")
_MINUTES = re.compile(r"\d{1,3}:\d\d(?:[.,]\d+)?")


class Header(NamedTuple):
    """`above` counts the lines that are not blank. `is_spaced`: it is written as `a, b, c`.

    `least` is the number of cells that a row needs: those before its text.
    """

    above: int
    delimiter: str
    names: list[str]
    is_spaced: bool
    least: int = 2


def find_header(
    content: Content, fits: Callable[[Sequence[str]], int], *, below_title: bool = True
) -> Header | None:
    """The first of the lines that fit best."""
    best: tuple[int, Header | None] = 0, None
    lines = list(enumerate(content.head))
    if not below_title:
        lines = lines[: 1 + bool(_SEPARATOR_LINE.match(content.head[0]))]
    for index, line in lines:
        if len(line) > _LONGEST_HEADER:
            continue
        for delimiter in sorted(filter(line.count, _DELIMITERS), key=line.count)[::-1] or ",":
            try:
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            if (fit := fits(names := [name.strip() for name in names])) > best[0]:
                is_spaced = line.count(f"{delimiter} ") == len(names) - 1 > 0
                best = fit, Header(index, delimiter, names, is_spaced)
    return best[1]


def rows(content: Content, header: Header, *, raw: bool = False) -> Iterator[dict[str, str]]:
    """Each row that is not empty, by column. `raw` keeps a cell's carriage returns."""
    names, lines = _distinct(header.names), _Lines(content, raw)
    for _ in islice(filter(str.strip, lines), header.above + 1):
        pass
    usual = None
    for cells in _cells(content, header, lines):
        if not any(map(str.strip, cells)):
            continue
        usual = usual or len(cells)
        if len(cells) != len(names):
            _fit(cells, header, usual, is_last=lines.is_at_end())
        if cells[0].strip() == header.names[0] and [c.strip() for c in cells] == header.names:
            continue  # files that were joined keep their headers
        yield {
            name: cell
            for name, cell, given in zip(names, cells, header.names, strict=True)
            if given or cell
        }


def _distinct(names: Sequence[str]) -> list[str]:
    seen: dict[str, None] = {}
    for number, name in enumerate(names, start=1):
        seen[f"{name or 'column'} {number}" if not name or name in seen else name] = None
        if len(seen) < number:
            seen[f"column {number} of {len(names)}"] = None
    return list(seen)


def _fit(cells: list[str], header: Header, usual: int, *, is_last: bool) -> None:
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
    delimiter, width = header.delimiter, len(header.names)
    reader = csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=header.is_spaced)
    content.line = 1
    while True:
        content.line += len(lines.taken)
        lines.taken.clear()
        fault, usual_limit = None, csv.field_size_limit(limits.MESSAGE)  # it is the process's
        try:
            if (cells := next(reader, None)) is None:
                return
        except csv.Error as error:
            cells, fault = [], _cause(str(error))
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


def _cause(fault: str) -> str:
    if "end of data" in fault:
        return "a quoted cell begins in this row and never ends; the file may be cut off"
    if "field limit" in fault:
        return f"the message {limits.TOO_LONG}"
    if "expected after" in fault:
        return 'a quoted cell goes on after its closing quote; write a quote inside it as ""'
    return _BROKEN_ROW if "new-line" in fault else f"broken CSV: {fault}"


class TimeCells:
    """`name` is that of the column, or None where the table has only one for the date."""

    def __init__(self, content: Content, name: str | None) -> None:
        self._content, self._name = content, name
        self._parse = cell_parsers(is_own=False)["time"]
        self._has_dates = not name or plain_name(name) in _NAMES_OF_DATES
        self._has_offsets = plain_name(name) in _NAMES_OF_OFFSETS
        self._is_first = True

    def __call__(self, cell: str) -> Time | None:
        is_first, self._is_first = self._is_first, False
        if figures := _RUN_TOGETHER.fullmatch(cell):
            with suppress(ValueError):
                return normalise_time(f"{figures[1]}T{figures[2] or '00'}")
        if self._has_offsets and _MINUTES.fullmatch(cell):
            return seconds_of(cell)
        time: Time | None = self._parse(cell)
        if not isinstance(time, float) or not _DAYS_TO_1990 <= time < _DAYS_TO_2100:
            return time
        if self._has_dates:  # a spreadsheet's count of days
            return (_DAY_ZERO + timedelta(seconds=round(time * DAY))).isoformat()
        if is_first:
            logger.warning(
                "%s, line %d: %s is read as seconds into a recording. If it is a spreadsheet's "
                "number for a date, say so with --column date=%s",
                *(self._content.source.name, self._content.line, cell, self._name),
            )
        return time
