"""Ranking instances, with their scores and reasons where they have any, for a person to read."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from replygraph.text.escape import printable
from replygraph.writers.console import open_console, print_table


def write(records: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    console = open_console(stream)
    for record in records:
        _print(record, console)


def _print(record: Mapping[str, Any], console: Console) -> None:
    candidates, scores = record["candidates"], record.get("scores")
    order = range(len(candidates))
    table = Table.grid(padding=(0, 1))
    for justify in ("right", "right", "left"):
        table.add_column(justify=justify, overflow="fold")
    for place, index in enumerate(sorted(order, key=lambda i: -scores[i]) if scores else order):
        best = bool(scores) and place == 0
        text = _line(candidates[index], "green" if best else "")
        if index == record.get("answer"):
            text.append(" (the given answer)", "cyan")
        with suppress(LookupError, TypeError, AttributeError):  # the key may be the user's own
            text.append("\n" + printable(record["reasons"][index]["summary"]), "dim")
        table.add_row(Text(f"  [{index}]", "dim"), f"{scores[index]:.2f}" if scores else "", text)
    console.print(_line(record["response"], "bold"))
    print_table(console, table)
    console.print()


def _line(text: object, style: str) -> Text:
    return Text(printable(" ".join(str(text or "").split())) or "(no text)", style)
