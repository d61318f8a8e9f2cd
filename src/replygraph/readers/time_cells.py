"""The times of a CSV file that only look like seconds, or like a time of day."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from replygraph.errors import logger
from replygraph.readers.cell_values import cell_parsers
from replygraph.readers.columns import plain_name
from replygraph.readers.content import Content
from replygraph.readers.dates import seconds_of
from replygraph.times import DAY, Time, normalise_time

_NAMES_OF_DATES = ("datetime", "createdat", "created", "sentat")
_NAMES_OF_OFFSETS = ("start", "starttime")
_DAY_ZERO, _DAYS_TO_1990, _DAYS_TO_2100 = datetime(1899, 12, 30), 32874, 73051
_RUN_TOGETHER = re.compile(r"((?:19|20)\d{6})(\d{4}|\d{6})?")
_MINUTES = re.compile(r"\d{1,3}:\d\d(?:[.,]\d+)?")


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
