"""The commands and their options."""

import json
from typing import Annotated

import typer
from typer import Argument, Option

import replygraph
from replygraph.cli import ranking_commands
from replygraph.cli.options import (
    Channel,
    InputFormat,
    Inputs,
    ModelName,
    Out,
    Since,
    To,
    Until,
    checked_output,
)
from replygraph.version import VERSION

app = typer.Typer(
    help="Who replied to whom? Recover the reply links and the threads of a flat chat log.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"replygraph {VERSION}")
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def link(
    inputs: Inputs,
    output: Out = "-",
    to: To = None,
    model: ModelName = None,
    ignore_known: Annotated[
        bool, Option("--ignore-known", help="Drop the links and threads that the input states.")
    ] = False,
    input_format: InputFormat = None,
    channel: Channel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Find each message's parent and thread."""
    checked_output(inputs, output, to)
    replygraph.link(
        inputs,
        model=model,
        ignore_known=ignore_known,
        input_format=input_format,
        channel=channel,
        since=since,
        until=until,
        progress=True,
    ).write(output, to=to)


@app.command()
def convert(
    inputs: Inputs,
    output: Out = "-",
    to: To = None,
    input_format: InputFormat = None,
    channel: Channel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Read and write messages, and infer nothing."""
    from replygraph import graph

    checked_output(inputs, output, to)
    graph.convert(
        inputs, input_format=input_format, channel=channel, since=since, until=until
    ).write(output, to=to)


@app.command()
def evaluate(
    inputs: Annotated[
        list[str], Argument(metavar="LABELLED...", help="Labelled files or folders.")
    ],
    model: ModelName = None,
    predictions: Annotated[
        str | None, Option(metavar="FILE", help="Score this output of link or rank, not a model.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A second model, for a paired test.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    input_format: InputFormat = None,
    channel: Channel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Score a model on labelled messages or instances, with the labels hidden from it."""
    from replygraph.cli.score_table import print_report

    report = replygraph.evaluate(
        inputs,
        model=model,
        predictions=predictions,
        against=against,
        input_format=input_format,
        channel=channel,
        since=since,
        until=until,
        progress=True,
    )
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        print_report(report)


@app.command()
def train(
    inputs: Inputs,
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The model's folder.")],
    architecture: Annotated[
        str, Option(metavar="NAME", help="soft-ancestor, masked-transformer or topic-discourse.")
    ] = "soft-ancestor",
    dev: Annotated[
        list[str] | None,
        Option(metavar="LABELLED", help="Chooses the epoch. Default: a tenth of the input."),
    ] = None,
    config: Annotated[str | None, Option(metavar="FILE.toml", help="Settings.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="At most this many epochs.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="The same seed, the same model.")] = None,
    freeze_encoder: Annotated[
        bool,
        Option("--freeze-encoder", help="Leave out the slow stage in which the encoder learns."),
    ] = False,
    input_format: InputFormat = None,
    channel: Channel = None,
    since: Since = None,
    until: Until = None,
) -> None:
    """Train a model on your messages. Run it again to resume an interrupted run."""
    replygraph.train(
        inputs,
        output=output,
        architecture=architecture,
        dev=dev or None,
        config=config,
        epochs=epochs,
        seed=seed,
        freeze_encoder=freeze_encoder,
        input_format=input_format,
        channel=channel,
        since=since,
        until=until,
        progress=True,
    )


for command in (ranking_commands.pairs, ranking_commands.rank, ranking_commands.topics):
    app.command()(command)
