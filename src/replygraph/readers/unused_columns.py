"""The warning for a table in which no author or no time was recognised."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

from replygraph.errors import logger
from replygraph.readers.dates import parse_time
from replygraph.readers.nested_keys import leaves

# Parts of columns' names, the more telling first.
_SIGNS = {
    "author": (
        re.compile(
            r"(?i)author|autor|auteur|sender|speaker|talker|poster|user|nick|^from|^wh?o$|^wer$"
            r"|person|member|participant|creator|writer|by$|usuario|utilisateur|benutzer|автор"
            r"|发送|發送|用户|昵称|送信者|发言|発言|작성자|보낸"
        ),
        re.compile(r"(?i)name|nom|login|handle|contact|account|mail|имя|名|이름"),
    ),
    "time": (
        re.compile(
            r"(?i)time|date|when|stamp|creat|posted|[a-z_ ](?-i:At|_at)$|^sent$|zeit|datum|fecha"
            r"|hora|heure|дата|время|时间|時間|日時|日期|시간|날짜"
        ),
    ),
}
_NO_PERSON = re.compile(r"(?i)(?:^|\.)(?:is|has)_?|(?:room|channel|group|type|file|team).?name")
_DATE_OR_CLOCK = re.compile(r"\d[./:-]\d\d?[./:-]\d|\d:\d\d")
_MOST_NAMED = 4


def warn_of_lacking(
    name: str, fields: Collection[str], samples: Sequence[Mapping[Any, Any]], *, is_table: bool
) -> None:
    """`samples` has the unused columns of some rows. If there are none, nothing was overlooked."""
    columns: dict[str, list[Any]] = {}
    for row in samples:
        for column, value in leaves(row):
            if type(value) not in (bool, list, dict) and value and value == value:
                columns.setdefault(column, []).append(value)
    times = _likely("time", columns)
    others = {column: values for column, values in columns.items() if column not in times}
    for field in fields:
        lacking = f"{name}: no column was recognised as the {field}, so the messages have none"
        if likely := times if field == "time" else _likely(field, others):
            flag = shlex.quote(f"{field}={likely[0]}")
            names = " or ".join(map(repr, likely[:_MOST_NAMED]))
            logger.warning("%s. It may be %s: name it, as in --column %s", lacking, names, flag)
        elif others and is_table:
            advice = f"If it is among {list(others)!r:.200}, name it with --column {field}=NAME"
            logger.warning("%s. %s; --column %s= says that there is none", lacking, advice, field)


def _likely(field: str, columns: Mapping[str, list[Any]]) -> list[str]:
    """The columns that may hold the field, the likeliest first."""
    if field == "time":
        return [column for column, values in columns.items() if _has_times(column, values)]
    ranks = {
        column: (rank, column.lower().endswith("id"), "name" not in column.lower())
        for rank, sign in reversed(list(enumerate(_SIGNS[field])))
        for column, values in columns.items()
        if sign.search(column) and not _NO_PERSON.search(column) and type(values[0]) in (str, int)
    }
    return sorted(ranks, key=ranks.__getitem__)


def _has_times(column: str, values: Sequence[Any]) -> bool:
    """Every value must parse, so that the advice works."""
    with suppress(ValueError):
        for value in values:
            parse_time(value)
        return bool(_SIGNS["time"][0].search(column) or _DATE_OR_CLOCK.search(str(values[0])))
    return False
