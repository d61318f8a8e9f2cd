"""The commands and their options, in the order of `--help`. A command's docstring is its help.

Each command imports what it needs when it runs, so that `--help` is quick.
"""

import json
import os
import sys
import webbrowser
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import replygraph
from replygraph.cli.options import (
    ChunkSize,
    IgnoreKnown,
    Inputs,
    InstancesFormat,
    InstancesOutput,
    MessagesFormat,
    MessagesOutput,
    ModelName,
    Quiet,
    checked_output,
    flag,
    reads_messages,
)
from replygraph.errors import ReplyGraphError, logger
from replygraph.models import ARCHITECTURES, DEFAULT_ARCHITECTURE
from replygraph.version import VERSION

_PAGE_SUFFIX = ".threads.html"
_LIVE = "Live chat"
_PREVIOUS = "Keep the links and corrections of this earlier result; link what is new or edited."

app = typer.Typer(
    help="Who replied to whom? Recover the reply links and the threads of a flat chat log.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _at_scale(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Large archives")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"replygraph {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, flag("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
@reads_messages
def link(
    inputs: Inputs,
    output: MessagesOutput = "-",
    to: MessagesFormat = None,
    chunk_size: ChunkSize = None,
    model: ModelName = None,
    ignore_known: IgnoreKnown = False,
    min_confidence: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Below this confidence, 0 to 1, leave an inferred link unknown; "
            "with --to qa or people, leave a question out.",
        ),
    ] = None,
    alternatives: Annotated[
        int | None,
        Option(metavar="N", help="List up to N runners-up for each link that was not given."),
    ] = None,
    quiet: Quiet = False,
    previous: Annotated[str | None, _at_scale("FILE", _PREVIOUS)] = None,
    jobs: Annotated[
        int | None, _at_scale("N", "Processes to use. Default: one for each core, up to 8.")
    ] = None,
    scheduler: Annotated[
        str | None, _at_scale("ADDRESS", "Use the workers of this Dask scheduler.")
    ] = None,
    stream: Annotated[
        bool,
        flag("--stream", help="With - as INPUT: one JSON line in, one out.", rich_help_panel=_LIVE),
    ] = False,
    state: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="Go on from this state, and keep it saved.",
            rich_help_panel=_LIVE,
        ),
    ] = None,
    warm_start: Annotated[
        list[str] | None,
        Option(
            metavar="FILE", help="Take context from an export or result.", rich_help_panel=_LIVE
        ),
    ] = None,
    channel_id: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=ID", help="That file's channel, in live events.", rich_help_panel=_LIVE
        ),
    ] = None,
    **reading: Any,
) -> None:
    """Find each message's parent and thread."""
    from replygraph.cli import streaming

    if stream:
        date_order = reading.pop("date_order")
        streaming.refuse_options(
            inputs,
            output=None if output == "-" else output,
            to=to,
            chunk_size=chunk_size,
            previous=previous,
            jobs=jobs,
            scheduler=scheduler,
            **reading,
        )
        streaming.answer_lines(
            state,
            warm_start,
            channel_id,
            model=model,
            date_order=date_order,
            ignore_known=ignore_known,
            min_confidence=min_confidence,
            alternatives=alternatives,
        )
        return
    for name, value in (("state", state), ("warm-start", warm_start), ("channel-id", channel_id)):
        if value is not None:
            raise ReplyGraphError(f"--{name} goes with --stream")
    from replygraph.pipeline import LinkOptions, link_to_output

    destination = checked_output(inputs, output, to, chunk_size=chunk_size)
    options = LinkOptions(
        model=model,
        ignore_known=ignore_known,
        min_confidence=min_confidence,
        alternatives=alternatives,
        previous=previous,
        jobs=jobs,
        scheduler=scheduler,
        progress=not quiet,
        start_processes=True,
    )
    link_to_output(inputs, destination, options, **reading)


@app.command()
@reads_messages
def view(
    inputs: Inputs,
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="OUT", help="Default: NAME.threads.html, after INPUT."),
    ] = None,
    model: ModelName = None,
    ignore_known: IgnoreKnown = False,
    previous: Annotated[str | None, Option(metavar="FILE", help=_PREVIOUS)] = None,
    no_open: Annotated[bool, flag("--no-open", help="Only write the page.")] = False,
    quiet: Quiet = False,
    **reading: Any,
) -> None:
    """Link if needed, and open a page on which to see the threads and correct them."""
    from replygraph.pipeline import LinkOptions, link_to_graph

    page = _page_path(inputs, output)
    checked_output(inputs if previous is None else [*inputs, previous], page, "html")
    options = LinkOptions(
        model=model,
        ignore_known=ignore_known,
        previous=previous,
        progress=not quiet,
        start_processes=True,
    )
    link_to_graph(inputs, options, for_view=True, **reading).write(page, to="html")
    _show_page(page, in_browser=not no_open)


@app.command()
@reads_messages
def convert(
    inputs: Inputs,
    output: MessagesOutput = "-",
    to: MessagesFormat = None,
    chunk_size: ChunkSize = None,
    **reading: Any,
) -> None:
    """Read and write messages, and infer nothing."""
    from replygraph import api

    checked_output(inputs, output, to, chunk_size=chunk_size)
    api.convert(inputs, **reading).write(output, to=to, chunk_size=chunk_size)


@app.command()
@reads_messages
def evaluate(
    inputs: Annotated[
        list[str],
        Argument(
            metavar="LABELLED...", help="An export with replies or threads, or labelled files."
        ),
    ],
    model: ModelName = None,
    predictions: Annotated[
        str | None,
        Option(metavar="FILE", help="Score this output of link or rank, or IRC annotations."),
    ] = None,
    against: Annotated[
        str | None,
        Option(metavar="NAME|DIR|FILE", help="A second model, or predictions, for a paired test."),
    ] = None,
    as_json: Annotated[bool, flag("--json", help="Print JSON.")] = False,
    quiet: Quiet = False,
    **reading: Any,
) -> None:
    """Hide the known replies, and score how well a model and simple rules find them."""
    from replygraph.cli.report import print_report

    report = replygraph.evaluate(
        inputs, model=model, predictions=predictions, against=against, progress=not quiet, **reading
    )
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report)


@app.command()
@reads_messages
def train(
    inputs: Inputs,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The model's folder.")],
    architecture: Annotated[
        str, Option(metavar="NAME", help=f"One of: {', '.join(ARCHITECTURES)}.")
    ] = DEFAULT_ARCHITECTURE,
    from_model: Annotated[
        str | None,
        Option("--from", metavar="NAME|DIR", help="Adapt this model, such as default, in minutes."),
    ] = None,
    dev: Annotated[
        list[str] | None,
        Option(metavar="LABELLED", help="Scores the training. Default: a part of the input."),
    ] = None,
    config: Annotated[str | None, Option(metavar="FILE.toml", help="Settings.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="At most this many epochs.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed, the same model.")] = None,
    freeze_encoder: Annotated[
        bool,
        flag("--freeze-encoder", help="Leave out the slow stage in which the encoder learns."),
    ] = False,
    **reading: Any,
) -> None:
    """Train a model on your messages. Run it again to resume an interrupted run."""
    replygraph.train(
        inputs,
        output=output,
        architecture=architecture,
        from_model=from_model,
        dev=dev or None,
        config=config,
        epochs=epochs,
        seed=seed,
        freeze_encoder=freeze_encoder,
        progress=True,
        **reading,
    )


@app.command()
@reads_messages
def pairs(
    inputs: Inputs,
    output: InstancesOutput = "-",
    to: InstancesFormat = None,
    kind: Annotated[
        str | None,
        Option(
            "--kind", metavar="KIND", help="quotations or replies. Default: by what a file has."
        ),
    ] = None,
    min_words: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Leave out shorter texts. Default: 7 for quotations."),
    ] = None,
    max_words: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Leave out longer texts. Default: 45 for quotations."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Draws the negatives of a quotation.")] = 0,
    **reading: Any,
) -> None:
    """Make ranking instances from quotations or known replies."""
    from replygraph.evaluation import pairs
    from replygraph.writers.output import INSTANCES

    destination = checked_output(inputs, output, to, INSTANCES)
    instances = pairs.pairs(
        inputs, kind=kind, min_words=min_words, max_words=max_words, seed=seed, **reading
    )
    destination.write(instance.to_record() for instance in instances)


@app.command()
def rank(
    inputs: Annotated[
        list[str],
        Argument(metavar="INSTANCES...", help="JSON Lines with response and candidates, or -."),
    ],
    output: InstancesOutput = "-",
    to: InstancesFormat = None,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="ranker, another model's name, or a folder.")
    ] = None,
    explain: Annotated[
        bool, flag("--explain", help="Add the reasons for each score. Text always has them.")
    ] = False,
) -> None:
    """Score which of its candidates each response answers."""
    from replygraph.models.ranking import TopicModel
    from replygraph.writers.output import INSTANCES

    destination = checked_output(inputs, output, to, INSTANCES)
    loaded = None if model is None else replygraph.load_model(model)
    can_explain = loaded is None or isinstance(loaded, TopicModel)
    explain = explain or (destination.format == "text" and can_explain)
    destination.write(replygraph.rank(inputs, model=loaded, explain=explain, progress=True))


@app.command()
@reads_messages
def topics(
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Messages or instances to read.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A topic-discourse folder. Default: ranker.")
    ] = None,
    output: InstancesOutput = "-",
    to: Annotated[
        str | None,
        Option(
            metavar="FORMAT", help="json or text. Default: by OUT's suffix; on a terminal, text."
        ),
    ] = None,
    as_json: Annotated[bool, flag("--json", help="The same as --to json.")] = False,
    words: Annotated[int, Option(metavar="N", min=1, help="For each topic and role.")] = 10,
    **reading: Any,
) -> None:
    """Show a model's topics and discourse roles, and those of each message and word."""
    from replygraph import topics
    from replygraph.writers.output import TOPICS

    destination = checked_output(inputs or [], output, "json" if as_json else to, TOPICS)
    report = topics.topics(inputs or None, model=model, words=words, progress=True, **reading)
    destination.write(report)
    # Last, since a line for each message would push it off the screen.
    for line in topics.training_advice(inputs or [], model, **reading):
        logger.info("%s", line)


def _page_path(inputs: list[str], output: str | None) -> str:
    """Where `view` writes: by default in the working directory, where it can be found again."""
    if output is None:
        name = "input" if inputs[0] == "-" else Path(os.path.abspath(inputs[0])).name
        return (Path(name.removesuffix(".gz")).stem[:60] or "input") + _PAGE_SUFFIX
    if output != "-" and Path(output).suffix.lower() not in (".html", ".htm"):
        raise ReplyGraphError(
            f"{output}: end the page's name in .html; `link` writes other formats"
        )
    return output


def _show_page(page: str, *, in_browser: bool) -> None:
    if page == "-":
        return
    logger.info("wrote %s", page)
    if not in_browser:
        return
    # Without a screen, Python would start a text browser, which cannot run the page.
    settings = ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")
    has_screen = sys.platform in ("darwin", "win32") or any(map(os.environ.get, settings))
    if not (has_screen and webbrowser.open(Path(page).resolve().as_uri())):
        logger.info("found no browser to open it in; open the file yourself")
