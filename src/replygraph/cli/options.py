"""The options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from replygraph.writers.formats import Formats, Output

_MODELS = "default, fast, ranker, a rule (previous, first, gap) or a model folder."


def flag(name: str, **settings: Any) -> Any:
    """Without the empty metavar, Typer's help shows a flag as if it took a `<bool>`."""
    return Option(name, metavar="", **settings)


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
    from replygraph.writers.formats import MESSAGES, Output

    destination = Output(output, to, formats or MESSAGES, chunk_size=chunk_size)
    destination.refuse_to_replace(None if name == "-" else Path(name) for name in inputs)
    return destination
