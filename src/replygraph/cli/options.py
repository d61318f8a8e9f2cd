"""The options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from replygraph.errors import ReplyGraphError

if TYPE_CHECKING:
    from replygraph.writers.output import Formats, Output


_MODELS = "default, fast, ranker, a rule (previous, first, gap) or a model folder."


Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, zips, folders, or - for standard input.")
]
Out = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        show_default=False,
        help="A file to write: .jsonl, .csv, .md, .html, .graphml, or .txt for the tree; "
        ".gz packs it.",
    ),
]
To = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="jsonl, tree, csv, markdown, html, graphml, convokit (OUT is a folder), "
        "irc-links, threads (a row for each) or chunks (for retrieval). "
        "Default: by OUT's suffix; on a terminal, tree.",
    ),
]
ChunkSize = Annotated[
    int | None, Option(metavar="N", help="The most characters in a chunk. Default: 2000.")
]
ModelName = Annotated[str | None, Option(metavar="NAME|DIR", help=_MODELS)]


_PART, _HOW = "Which messages", "How to read them"
FORMAT_NAMES = (
    "slack, discord, telegram, whatsapp, irc, matrix, reddit, zulip, twitch, zoom, vtt, srt, "
    "whisper, transcript, convokit, csv, tsv, json, jsonl, parquet or persuasion"
)


def flag(name: str, **settings: Any) -> Any:
    """Without the empty metavar, Typer's help shows a flag as if it took a `<bool>`."""
    return Option(name, metavar="", **settings)


IgnoreKnown = Annotated[
    bool, flag("--ignore-known", help="Drop the links and threads that the input states.")
]


def checked_output(
    inputs: list[str],
    output: str,
    to: str | None,
    formats: "Formats | None" = None,
    chunk_size: int | None = None,
) -> "Output":
    """Refuse a bad destination before the work, not after it."""
    from replygraph.writers.output import MESSAGES, Output

    destination = Output(output, to, formats or MESSAGES, chunk_size=chunk_size)
    destination.refuse_to_replace(None if name == "-" else Path(name) for name in inputs)
    return destination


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
    _option("encoding", "NAME", "Such as cp1251. Default: UTF-8, or else a guess.", _HOW),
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
