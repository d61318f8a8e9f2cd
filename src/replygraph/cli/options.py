"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

if TYPE_CHECKING:
    from replygraph.writers.formats import Formats, Output

_PART = "Which messages"
_MODELS = "default, fast, ranker, a rule (previous, first, gap) or a model folder."

Inputs = Annotated[
    list[str], Argument(metavar="INPUT...", help="Files, folders, or - for standard input.")
]
Out = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        show_default=False,
        help="A file to write: .jsonl, .jsonl.gz, or .txt for the tree.",
    ),
]
To = Annotated[
    str | None,
    Option(metavar="FORMAT", help="jsonl or tree. Default: by OUT's suffix; on a terminal, tree."),
]
ModelName = Annotated[str | None, Option(metavar="NAME|DIR", help=_MODELS)]
InputFormat = Annotated[
    str | None,
    Option(
        metavar="FORMAT",
        help="jsonl, irc or persuasion. Default: by content.",
        rich_help_panel=_PART,
    ),
]
Channel = Annotated[
    list[str] | None,
    Option(metavar="NAME", help="Only this channel; may be repeated.", rich_help_panel=_PART),
]
Since = Annotated[
    str | None,
    Option(metavar="TIME", help="From this time; earlier ones are context.", rich_help_panel=_PART),
]
Until = Annotated[
    str | None, Option(metavar="TIME", help="Up to this time or day.", rich_help_panel=_PART)
]


def checked_output(
    inputs: list[str], output: str, to: str | None, formats: "Formats | None" = None
) -> "Output":
    """Refuse a bad destination before the work, not after it."""
    from replygraph.writers.formats import MESSAGES, Output

    destination = Output(output, to, formats or MESSAGES)
    destination.refuse_to_replace(None if name == "-" else Path(name) for name in inputs)
    return destination
