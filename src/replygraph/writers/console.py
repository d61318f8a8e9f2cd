"""A console for results that people read."""

from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

_FILE_WIDTH, _WIDEST = 100, 120


def open_console(stream: TextIO) -> Console:
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _FILE_WIDTH
    return console


def print_table(console: Console, table: Table) -> None:
    """Without the spaces that would pad each line to the table's width."""
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)
