"""The model card: what a model learned from, how well it does, and how to make it again."""

from collections.abc import Mapping, Sequence

from replygraph.evaluation.labels import LabelledChannel
from replygraph.training.splits import Split
from replygraph.version import VERSION


def write_card(
    split: Split,
    command: str,
    *,
    architecture: str,
    about: str,
    keeps: str,
    data_notes: str,
    scores: Mapping[str, Mapping[str, float]],
) -> str:
    """`keeps` says what the folder holds of the text. `scores` are by column, then title."""
    titles = next(iter(scores.values()))
    rows = [
        ["Score", *scores],
        ["---", *["---:"] * len(scores)],
        *([title, *(f"{column[title]:.1f}" for column in scores.values())] for title in titles),
    ]
    paragraphs = [
        "# Model card",
        f"A `{architecture}` model, made with replygraph {VERSION}. {about}",
        "## Data",
        f"Trained on {_size(split.train)}. {keeps}",
        data_notes.strip() or "The sources and their licences were not stated.",
        "## Dev scores",
        f"On {_size(split.dev)}. These chose the epoch, so expect a little less on new data.",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "## Command",
        f"```sh\n{command}\n```",
        "`config.json` lists every setting.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _size(parts: Sequence[LabelledChannel]) -> str:
    channels = len({part.name for part in parts})
    messages = sum(len(part.scored) for part in parts)
    return f"{messages:,} labelled messages of {channels:,} channel{'s' * (channels != 1)}"
