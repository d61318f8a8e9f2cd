"""A row for each question, or for each person: as JSON Lines, as CSV, or as a table to read."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from itertools import groupby
from typing import TextIO

from rich.table import Table
from rich.text import Text

from replygraph.errors import logger
from replygraph.messages import Status
from replygraph.questions.exchanges import Question
from replygraph.questions.people import Person
from replygraph.text.escape import printable
from replygraph.writers import captions, csv, jsonl
from replygraph.writers.console import open_console, print_table

_ID_COLUMNS = frozenset(
    {"channel", "thread", "question_id", "asker_id", "answer_id", "answerer_id", "person_id"}
)
_STATUS_STYLES: dict[Status, str] = {"unanswered": "yellow", "answered": "", "solved": "green"}
_SHOWN_CHARACTERS = 300


def write(questions: Iterable[Question], stream: TextIO) -> None:
    """Write JSON Lines, or on a terminal each question above its answer."""
    if not stream.isatty():
        jsonl.write_objects(map(vars, _noting_none(questions)), stream)
        return
    console = open_console(stream)
    for channel, group in groupby(_noting_none(questions), lambda question: question.channel):
        own = list(group)
        statuses = Counter(question.status for question in own)
        counts = (f"{statuses[status]:,} {status}" for status in _STATUS_STYLES if statuses[status])
        summary = ", ".join([captions.counted(len(own), "question"), *counts])
        console.print(Text.assemble((printable(channel), "bold underline"), f": {summary}"))
        print_table(console, _question_table(own))
        console.print()


def write_csv(questions: Iterable[Question], stream: TextIO) -> None:
    columns = [each.name for each in fields(Question)]
    csv.write_rows(
        map(vars, _noting_none(questions)), stream, columns=columns, id_columns=_ID_COLUMNS
    )


def write_people(people: Iterable[Person], stream: TextIO) -> None:
    """Write JSON Lines, or on a terminal a table."""
    if not stream.isatty():
        jsonl.write_objects(map(vars, people), stream)
        return
    table = Table(box=None, pad_edge=False)
    table.add_column("Person", no_wrap=True, max_width=30)
    for heading in ("Messages", "Asked", "Answered", "Solved", "Helped", "Answers after"):
        table.add_column(heading, no_wrap=True, justify="right")
    for each in people:
        name = Text.assemble(printable(each.person), (" (bot)" * each.bot, "dim"))
        counts = each.messages, each.questions_asked, each.answers_given, each.answers_solved
        cells = (f"{count:,}" for count in (*counts, each.people_helped))
        table.add_row(name, *cells, captions.duration(each.median_answer_seconds))
    print_table(open_console(stream), table)


def write_people_csv(people: Iterable[Person], stream: TextIO) -> None:
    columns = [each.name for each in fields(Person)]
    csv.write_rows(map(vars, people), stream, columns=columns, id_columns=_ID_COLUMNS)


def _noting_none(questions: Iterable[Question]) -> Iterator[Question]:
    question = None
    for question in questions:
        yield question
    if question is None:
        logger.info("found no questions")


def _question_table(questions: Iterable[Question]) -> Table:
    def line(author: str | None, text: str) -> Text:
        name = f"{captions.shortened(author, 30)}: " if author else ""
        shown = captions.shortened(text, _SHOWN_CHARACTERS) or "(no text)"
        return Text.assemble((printable(name), "bold"), printable(shown))

    table = Table.grid(padding=(0, 1))
    table.add_column(no_wrap=True, style="dim")
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for each in questions:
        status = Text(each.status, _STATUS_STYLES[each.status])
        table.add_row(captions.short_time(each.asked), status, line(each.asker, each.question))
        if each.answer is not None:
            wait = Text(f"↳ {captions.duration(each.wait_seconds)}", "dim")
            table.add_row("", wait, line(each.answerer, each.answer))
    return table
