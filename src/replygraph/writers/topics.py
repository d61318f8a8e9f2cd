"""Topics, roles and each word's leaning (Ji et al., Figure 7), for a person to read."""

from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from rich.table import Table
from rich.text import Text

from replygraph.models.ranking import LEANS, SURE
from replygraph.text.escape import printable
from replygraph.writers.console import open_console, print_table

_TOPIC, _ROLE = "red", "blue"


def write(report: Mapping[str, Any], stream: TextIO) -> None:
    console = open_console(stream)
    for kind, colour in (("topic", _TOPIC), ("role", _ROLE)):
        console.print(Text(f"{kind.capitalize()}s", "bold"))
        print_table(console, _word_lists(kind, report[f"{kind}s"], colour))
        console.print()
    if not report["messages"]:
        return
    heading = Text("Messages", "bold")
    if console.color_system:
        heading = Text.assemble(heading, ": ", ("topic words", _TOPIC), ", ", ("role words", _ROLE))
    console.print(heading)
    table = _grid(3)
    for message in report["messages"]:
        author = Text(f"{printable(message['author'])}: " if message.get("author") else "", "bold")
        topic = "no topic" if message["topic"] is None else f"topic {message['topic']}"
        labels = Text(topic, _TOPIC), Text(f"role {message['role']}", _ROLE)
        table.add_row(*labels, Text.assemble(author, _coloured(message)))
    print_table(console, table)


def _grid(columns: int) -> Table:
    table = Table.grid(padding=(0, 2))
    for _ in range(columns):
        table.add_column(overflow="fold")
    return table


def _word_lists(kind: str, entries: Sequence[Mapping[str, Any]], colour: str) -> Table:
    table = _grid(3)
    for entry in sorted(entries, key=lambda each: -each.get("messages", 0)):
        count = f"{entry['messages']:,}" if "messages" in entry else ""
        words = Text(printable(" ".join(entry["words"])))
        table.add_row(Text(f"{kind} {entry[kind]}", colour), Text(count, "dim"), words)
    return table


def _coloured(message: Mapping[str, Any]) -> Text:
    text, shown, done = message["text"].replace("\n", " "), Text(), 0
    for word in message["words"]:
        shown.append(printable(text[done : word["start"]]))
        shown.append(printable(text[word["start"] : word["end"]]), _style(word["leaning"]))
        done = word["end"]
    return shown.append(printable(text[done:]))


def _style(leaning: float | None) -> str:
    if leaning is None:
        return "dim"
    if abs(leaning) < LEANS:
        return ""
    return "bold " * (abs(leaning) >= SURE) + (_TOPIC if leaning > 0 else _ROLE)
