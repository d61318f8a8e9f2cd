"""The options of every command that reads messages."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from replygraph.errors import ReplyGraphError

_PART, _HOW = "Which messages", "How to read them"
FORMAT_NAMES = (
    "slack, discord, telegram, whatsapp, irc, matrix, reddit, zulip, twitch, zoom, vtt, srt, "
    "whisper, transcript, convokit, csv, tsv, json, jsonl, parquet or persuasion"
)


def _option(name: str, metavar: str, text: str, panel: str, kind: Any = str) -> inspect.Parameter:
    flag = "--" + name.replace("_", "-")
    option = Option(flag, metavar=metavar, help=text, rich_help_panel=panel)
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_OPTIONS = (
    _option(
        "channel",
        "NAME",
        "Only this channel, or with NAME* all that begin so. May be repeated.",
        _PART,
        list[str],
    ),
    _option("since", "TIME", "From this time; earlier ones are context.", _PART),
    _option("until", "TIME", "Up to this time or day.", _PART),
    _option("input_format", "FORMAT", f"{FORMAT_NAMES}. Default: by content.", _HOW),
    _option(
        "column",
        "FIELD=NAME",
        "A table's column for a field, as in text=Comment. May be repeated.",
        _HOW,
        list[str],
    ),
    _option("date_order", "ORDER", "dmy, mdy or ymd, for dates such as 03/04/24.", _HOW),
    _option("encoding", "NAME", "Such as cp1251. Default: UTF-8, UTF-16 or cp1252.", _HOW),
)


def reads_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Puts these options in the place of the command's `**reading`."""

    @wraps(command)
    def with_options(*, column: list[str] | None, **arguments: Any) -> None:
        command(columns=dict(map(_column, column)) if column else None, **arguments)

    signature = inspect.signature(command)
    parameters = [*(p for p in signature.parameters.values() if p.name != "reading"), *_OPTIONS]
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _column(given: str) -> tuple[str, str]:
    field, sign, name = given.partition("=")
    if not sign:
        raise ReplyGraphError(f"--column {given}: write FIELD=NAME, as in --column text=Comment")
    return field.strip(), name
