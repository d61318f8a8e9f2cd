"""The commands of the topic and discourse model."""

from typing import Annotated, Any

from typer import Argument, Option

import replygraph
from replygraph.cli.options import Inputs, checked_output, flag
from replygraph.cli.reading import reads_messages

Out = Annotated[
    str,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        show_default=False,
        help="A file to write; .txt gives text.",
    ),
]
To = Annotated[
    str | None,
    Option(metavar="FORMAT", help="jsonl or text. Default: by OUT's suffix; on a terminal, text."),
]


@reads_messages
def pairs(
    inputs: Inputs,
    output: Out = "-",
    to: To = None,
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
    from replygraph.pairing import entry
    from replygraph.writers.formats import INSTANCES

    destination = checked_output(inputs, output, to, INSTANCES)
    instances = entry.pairs(
        inputs, kind=kind, min_words=min_words, max_words=max_words, seed=seed, **reading
    )
    destination.write(instance.to_record() for instance in instances)


def rank(
    inputs: Annotated[
        list[str],
        Argument(metavar="INSTANCES...", help="JSON Lines with response and candidates, or -."),
    ],
    output: Out = "-",
    to: To = None,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="ranker, another model's name, or a folder.")
    ] = None,
    explain: Annotated[
        bool, flag("--explain", help="Add the reasons for each score. Text always has them.")
    ] = False,
) -> None:
    """Score which of its candidates each response answers."""
    from replygraph.ranking import can_explain
    from replygraph.writers.formats import INSTANCES

    destination = checked_output(inputs, output, to, INSTANCES)
    loaded = None if model is None else replygraph.load_model(model)
    explain = explain or (destination.format == "text" and can_explain(loaded))
    destination.write(replygraph.rank(inputs, model=loaded, explain=explain, progress=True))


@reads_messages
def topics(
    inputs: Annotated[
        list[str] | None, Argument(metavar="[INPUT]...", help="Messages or instances to read.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME|DIR", help="A topic-discourse folder. Default: ranker.")
    ] = None,
    output: Out = "-",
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
    from replygraph.writers.formats import TOPICS

    destination = checked_output(inputs or [], output, "json" if as_json else to, TOPICS)
    report = topics.topics(inputs or None, model=model, words=words, progress=True, **reading)
    destination.write(report)
