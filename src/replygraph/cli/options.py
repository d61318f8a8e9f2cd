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


_WHICH_PANEL, _HOW_PANEL = "Which messages", "How to read them"
_INPUT_FORMATS = (
    "slack, discord, telegram, whatsapp, messenger, instagram, line, kakaotalk, google-chat, "
    "teams, skype, mattermost, discourse, irc, matrix, reddit, zulip, twitch, zoom, vtt, srt, sbv, "
    "whisper, transcript, convokit, csv, tsv, json, jsonl, parquet or persuasion"
)


def flag(name: str, **settings: Any) -> Any:
    """An option with no value. Without the empty metavar, the help shows it taking a `<bool>`."""
    return Option(name, metavar="", **settings)


Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, zips, folders, or - for standard input.")
]
MessagesOutput = Annotated[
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
MessagesFormat = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="qa (questions and their answers), people (who asks and helps), jsonl, tree, csv, "
        "markdown, html, graphml, convokit (OUT is a folder), irc-links, threads (a row for "
        "each) or chunks (for retrieval). "
        "Default: by OUT's suffix; on a terminal, tree.",
    ),
]
Quiet = Annotated[
    bool, flag("--quiet", help="Show no progress and no advice. Warnings still appear.")
]
ChunkSize = Annotated[
    int | None, Option(metavar="N", help="The most characters in a chunk. Default: 2000.")
]
InstancesOutput = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        show_default=False,
        help="A file to write; .txt gives text.",
    ),
]
InstancesFormat = Annotated[
    str | None,
    Option(metavar="FORMAT", help="jsonl or text. Default: by OUT's suffix; on a terminal, text."),
]
ModelName = Annotated[
    str | None,
    Option(
        metavar="NAME|DIR",
        help="default, fast, ranker, a rule (previous, first, gap) or a model folder.",
    ),
]
IgnoreKnown = Annotated[
    bool, flag("--ignore-known", help="Drop the links and threads that the input states.")
]


def _option(name: str, metavar: str, text: str, panel: str, kind: Any = str) -> inspect.Parameter:
    option = Option(
        "--" + name.replace("_", "-"), metavar=metavar, help=text, rich_help_panel=panel
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


_READING_OPTIONS = (
    _option(
        "channel",
        "NAME",
        "Only this channel, or with NAME* all that begin so. May be repeated.",
        _WHICH_PANEL,
        list[str],
    ),
    _option("since", "TIME", "From this time, or for the last 7d or 24h.", _WHICH_PANEL),
    _option("until", "TIME", "Up to this time or day. The rest is context.", _WHICH_PANEL),
    _option("input_format", "FORMAT", f"{_INPUT_FORMATS}. Default: by content.", _HOW_PANEL),
    _option(
        "column",
        "FIELD=NAME",
        "A table's column for a field, as in text=Comment. May be repeated.",
        _HOW_PANEL,
        list[str],
    ),
    _option("date_order", "ORDER", "dmy, mdy or ymd, for dates such as 03/04/24.", _HOW_PANEL),
    _option("encoding", "NAME", "Such as cp1251. Default: UTF-8, or else a guess.", _HOW_PANEL),
)


def checked_output(
    inputs: list[str],
    output: str,
    to: str | None,
    formats: "Formats | None" = None,
    chunk_size: int | None = None,
) -> "Output":
    """The destination. A bad one is refused now, before the work and not after it."""
    from replygraph.writers.output import MESSAGES, Output

    destination = Output(output, to, formats or MESSAGES, chunk_size=chunk_size)
    destination.refuse_to_replace(None if name == "-" else Path(name) for name in inputs)
    return destination


def reads_messages(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading messages, which it gets as `**reading`.

    Typer takes options from a signature alone, so they are added to the command's.
    """

    @wraps(command)
    def with_options(*, column: list[str] | None, **arguments: Any) -> None:
        command(columns=dict(map(_parse_column, column)) if column else None, **arguments)

    signature = inspect.signature(command)
    parameters = [each for each in signature.parameters.values() if each.name != "reading"]
    parameters += _READING_OPTIONS
    with_options.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_options


def _parse_column(given: str) -> tuple[str, str]:
    field, sign, name = given.partition("=")
    if not sign:
        raise ReplyGraphError(f"--column {given}: write FIELD=NAME, as in --column text=Comment")
    return field.strip(), name
