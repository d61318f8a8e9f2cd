"""Text for a person to read: rankings and topics, and the console that other writers share."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from replygraph.models.ranking import LEANS, SURE
from replygraph.text.escape import printable

_FILE_WIDTH, _MAX_TERMINAL_WIDTH = 100, 120
_TOPIC_COLOUR, _ROLE_COLOUR = "red", "blue"


def open_console(stream: TextIO) -> Console:
    """A console that takes no markup from the text that it prints."""
    console = Console(file=stream, highlight=False, markup=False, emoji=False)
    console.width = min(console.width, _MAX_TERMINAL_WIDTH) if console.is_terminal else _FILE_WIDTH
    return console


def print_table(console: Console, table: Table) -> None:
    """Print a table without the spaces that would pad each line to its width."""
    for segments in console.render_lines(table, pad=False):
        line = Text.assemble(*((each.text, each.style or "") for each in segments))
        line.rstrip()
        console.print(line, soft_wrap=True)


def write_rankings(records: Iterable[Mapping[str, Any]], stream: TextIO) -> None:
    """Write each response above its candidates, with their scores and reasons if they have any."""
    console = open_console(stream)
    for record in records:
        table = _candidate_table(record)
        console.print(_one_line(record["response"], "bold"))
        print_table(console, table)
        console.print()


def write_topics(report: Mapping[str, Any], stream: TextIO) -> None:
    """Write the topics, the roles, and which each word leans to (Ji et al., Figure 7)."""
    console = open_console(stream)
    for kind, colour in (("topic", _TOPIC_COLOUR), ("role", _ROLE_COLOUR)):
        console.print(Text(f"{kind.capitalize()}s", "bold"))
        print_table(console, _word_table(kind, report[f"{kind}s"], colour))
        console.print()
    if not report["messages"]:
        return
    heading = Text("Messages", "bold")
    if console.color_system:
        heading = Text.assemble(
            heading, ": ", ("topic words", _TOPIC_COLOUR), ", ", ("role words", _ROLE_COLOUR)
        )
    console.print(heading)
    table = _three_columns()
    for message in report["messages"]:
        author = Text(f"{printable(message['author'])}: " if message.get("author") else "", "bold")
        topic = "no topic" if message["topic"] is None else f"topic {message['topic']}"
        table.add_row(
            Text(topic, _TOPIC_COLOUR),
            Text(f"role {message['role']}", _ROLE_COLOUR),
            Text.assemble(author, _coloured_words(message)),
        )
    print_table(console, table)


def _candidate_table(record: Mapping[str, Any]) -> Table:
    candidates, scores = record["candidates"], record.get("scores")
    order = list(range(len(candidates)))
    if scores:
        order.sort(key=lambda index: -scores[index])
    table = Table.grid(padding=(0, 1))
    for justify in ("right", "right", "left"):
        table.add_column(justify=justify, overflow="fold")
    for index in order:
        text = _one_line(candidates[index], "green" if scores and index == order[0] else "")
        if index == record.get("answer"):
            text.append(" (the given answer)", "cyan")
        with suppress(LookupError, TypeError, AttributeError):  # the key may be the user's own
            text.append("\n" + printable(record["reasons"][index]["summary"]), "dim")
        table.add_row(Text(f"  [{index}]", "dim"), f"{scores[index]:.2f}" if scores else "", text)
    return table


def _one_line(text: object, style: str) -> Text:
    return Text(printable(" ".join(str(text or "").split())) or "(no text)", style)


def _word_table(kind: str, entries: Sequence[Mapping[str, Any]], colour: str) -> Table:
    table = _three_columns()
    for entry in sorted(entries, key=lambda each: -each.get("messages", 0)):
        count = f"{entry['messages']:,}" if "messages" in entry else ""
        words = Text(printable(" ".join(entry["words"])))
        table.add_row(Text(f"{kind} {entry[kind]}", colour), Text(count, "dim"), words)
    return table


def _three_columns() -> Table:
    table = Table.grid(padding=(0, 2))
    for _ in range(3):
        table.add_column(overflow="fold")
    return table


def _coloured_words(message: Mapping[str, Any]) -> Text:
    text = message["text"].replace("\n", " ")
    coloured, done = Text(), 0
    for word in message["words"]:
        start, end = word["start"], word["end"]
        coloured.append(printable(text[done:start]))
        coloured.append(printable(text[start:end]), _word_style(word["leaning"]))
        done = end
    return coloured.append(printable(text[done:]))


def _word_style(leaning: float | None) -> str:
    if leaning is None:
        return "dim"
    if abs(leaning) < LEANS:
        return ""
    colour = _TOPIC_COLOUR if leaning > 0 else _ROLE_COLOUR
    return f"bold {colour}" if abs(leaning) >= SURE else colour
