"""The model card: what a model learned from, how well it does, and how to make it again."""

from collections.abc import Mapping, Sequence

from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import TITLES
from replygraph.features.encoder import ENCODERS
from replygraph.training.config import Config
from replygraph.training.splits import Split
from replygraph.version import VERSION


def write_card(split: Split, config: Config, scores: Mapping[str, float], command: str) -> str:
    encoder = "It needs no sentence encoder, and so no download."
    if spec := ENCODERS.get(config.encoder):
        encoder = f"It reads the frozen sentence encoder `{spec.repository}`, downloaded once."
    rows = [f"| {TITLES[name]} | {score:.1f} |" for name, score in scores.items()]
    paragraphs = [
        "# Model card",
        f"A `soft-ancestor` model, made with replygraph {VERSION}. {encoder}",
        "## Data",
        f"Trained on {_size(split.train)}. `vocabulary.json` holds their most frequent words.",
        config.data_notes.strip() or "The sources and their licences were not stated.",
        "## Dev scores",
        f"On {_size(split.dev)}. These chose the epoch, so expect a little less on new data.",
        "\n".join(["| Score | Dev |", "| --- | ---: |", *rows]),
        "## Command",
        f"```sh\n{command}\n```",
        "`config.json` lists every setting.",
    ]
    return "\n\n".join(paragraphs) + "\n"


def _size(parts: Sequence[LabelledChannel]) -> str:
    channels = len({part.name for part in parts})
    messages = sum(len(part.scored) for part in parts)
    return f"{messages:,} labelled messages of {channels:,} channel{'s' * (channels != 1)}"
