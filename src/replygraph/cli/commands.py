"""The commands and their options."""

import json
from typing import Annotated, Any

import typer
from typer import Argument, Option

import replygraph
from replygraph.cli import ranking_commands
from replygraph.cli.options import (
    ChunkSize,
    IgnoreKnown,
    Inputs,
    ModelName,
    Out,
    To,
    checked_output,
    flag,
)
from replygraph.cli.reading import reads_messages
from replygraph.errors import ReplyGraphError
from replygraph.version import VERSION

app = typer.Typer(
    help="Who replied to whom? Recover the reply links and the threads of a flat chat log.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


_LIVE = "Live chat"
_PREVIOUS = "Keep the links and corrections of this earlier result; link what is new or edited."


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
    output: Out = "-",
    to: To = None,
    chunk_size: ChunkSize = None,
    model: ModelName = None,
    ignore_known: IgnoreKnown = False,
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="Leave an inferred link unknown below this confidence, 0 to 1."),
    ] = None,
    alternatives: Annotated[
        int | None,
        Option(metavar="N", help="List up to N runners-up for each link that was not given."),
    ] = None,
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
    **reading: Any,
) -> None:
    """Find each message's parent and thread."""
    from replygraph.cli import streaming

    if stream:
        unfit = {"output": None if output == "-" else output, "to": to, "chunk_size": chunk_size}
        unfit |= {"previous": previous, "jobs": jobs, "scheduler": scheduler, **reading}
        date_order = unfit.pop("date_order")
        streaming.check_options(inputs, unfit)
        streaming.answer_lines(
            state,
            model=model,
            date_order=date_order,
            ignore_known=ignore_known,
            min_confidence=min_confidence,
            alternatives=alternatives,
        )
        return
    if state is not None:
        raise ReplyGraphError("--state goes with --stream")
    from replygraph.features import encoder

    if model in (None, "default"):
        encoder.open_early(encoder.ENCODERS["minilm"])
    from replygraph.batch import Linking
    from replygraph.linking.doubt import Doubt
    from replygraph.workers.team import Team

    destination = checked_output(inputs, output, to, chunk_size=chunk_size)
    linking = Linking(
        model=model,
        ignore_known=ignore_known,
        doubt=Doubt(min_confidence=min_confidence, alternatives=alternatives),
        previous=previous,
        team=Team(jobs=jobs, scheduler=scheduler),
        progress=True,
    )
    linking.write(inputs, destination, **reading)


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
    **reading: Any,
) -> None:
    """Link if needed, and open a page on which to see the threads and correct them."""
    from replygraph.batch import Linking
    from replygraph.cli.viewing import page_path, show

    page = page_path(inputs, output)
    checked_output(inputs if previous is None else [*inputs, previous], page, "html")
    linking = Linking(model=model, ignore_known=ignore_known, previous=previous, progress=True)
    linking.for_viewing(inputs, **reading).write(page, to="html")
    show(page, in_browser=not no_open)


@app.command()
@reads_messages
def convert(
    inputs: Inputs,
    output: Out = "-",
    to: To = None,
    chunk_size: ChunkSize = None,
    **reading: Any,
) -> None:
    """Read and write messages, and infer nothing."""
    from replygraph import graph

    checked_output(inputs, output, to, chunk_size=chunk_size)
    graph.convert(inputs, **reading).write(output, to=to, chunk_size=chunk_size)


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
        str | None, Option(metavar="FILE", help="Score this output of link or rank, not a model.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A second model, for a paired test.")
    ] = None,
    as_json: Annotated[bool, flag("--json", help="Print JSON.")] = False,
    **reading: Any,
) -> None:
    """Hide the known replies, and score how well a model and simple rules find them."""
    from replygraph.cli.score_table import print_report

    report = replygraph.evaluate(
        inputs, model=model, predictions=predictions, against=against, progress=True, **reading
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
        str, Option(metavar="NAME", help="soft-ancestor, masked-transformer or topic-discourse.")
    ] = "soft-ancestor",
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


for command in (ranking_commands.pairs, ranking_commands.rank, ranking_commands.topics):
    app.command()(command)
