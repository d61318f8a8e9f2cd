"""The model card: what a model learned from, how well it does, and how to make it again."""

from collections.abc import Mapping

from replygraph.version import VERSION


def write_card(
    sizes: tuple[str, str],
    command: str,
    *,
    architecture: str,
    about: str,
    keeps: str,
    data_notes: str,
    scores: Mapping[str, Mapping[str, float]],
    verdict: str = "",
) -> str:
    """`sizes` are those of train and dev. `keeps` says what the folder holds of the text.

    `scores` are by column, then title. A `verdict` on them takes the place of the usual caution.
    """
    titles = dict.fromkeys(title for column in scores.values() for title in column)
    caution = "These chose the epoch, so expect a little less on new data."
    rows = [
        ["Score", *scores],
        ["---", *["---:"] * len(scores)],
        *([title, *(_cell(column.get(title)) for column in scores.values())] for title in titles),
    ]
    paragraphs = [
        "# Model card",
        f"A `{architecture}` model, made with replygraph {VERSION}. {about}",
        "## Data",
        f"Trained on {sizes[0]}. {keeps}",
        data_notes.strip() or "The sources and their licences were not stated.",
        "## Dev scores",
        f"On {sizes[1]}. {verdict or caution}",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
        "## Command",
        f"```sh\n{command}\n```",
        "`config.json` lists every setting.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _cell(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"
