"""A console for results that people read."""

from typing import TextIO

from rich.console import Console

_FILE_WIDTH, _WIDEST = 100, 120


def open_console(stream: TextIO) -> Console:
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, _WIDEST) if console.is_terminal else _FILE_WIDTH
    return console
