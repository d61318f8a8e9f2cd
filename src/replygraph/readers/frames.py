"""A pandas DataFrame, read as the same table would be from a CSV file."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from replygraph.readers.columns import RecordReader, match_columns
from replygraph.readers.csv_rows import TimeCells
from replygraph.readers.formats.tables import is_own_header
from replygraph.readers.options import Layout, Options
from replygraph.readers.values import PARSERS, cell_parsers


class Frame(Iterator[dict[Any, Any]]):
    """Its rows, and the `reader` and the `layout` for them."""

    def __init__(self, frame: Any, options: Options) -> None:
        if any(name is not None and name not in frame.columns for name in frame.index.names):
            frame = frame.reset_index()  # as after set_index("time")
        self._rows = iter(frame.to_dict("records"))
        names = list(frame.columns)
        is_own = is_own_header(names)
        self.layout = Layout.OWN_TABLE if is_own else Layout.TABLE
        if is_own and not any(isinstance(value, str) for value in frame.get("inferred", ())):
            parsers = dict(PARSERS)  # from `to_pandas`, and not by way of our CSV
        else:
            cells = cell_parsers(is_own=is_own)
            parsers = {field: _either(cells[field], PARSERS[field]) for field in PARSERS}
        if not is_own:
            times = TimeCells(
                match_columns(names, options.columns).get("time"), lambda: "the input"
            )
            parsers["time"] = _either(times, lambda value: _time(value, times))
        self.reader = RecordReader(
            options.columns, is_table=True, parsers=parsers, needs_text=options.needs_text
        )

    def __next__(self) -> dict[Any, Any]:
        return next(self._rows)  # type: ignore[no-any-return]


def _either(of_text: Callable[[str], Any], of_value: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """pandas has parsed some cells, and left others as they were written."""
    return lambda value: of_text(value) if isinstance(value, str) else of_value(value)


def _time(value: Any, cells: TimeCells) -> Any:
    """A number may be a date in figures, or a spreadsheet's count of days."""
    if type(value) in (int, float) and 1 <= value < math.inf:
        return cells(f"{value:.0f}" if value == int(value) else str(value))
    return PARSERS["time"](value)
