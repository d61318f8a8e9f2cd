"""The model folder that a run writes, with its card."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from replygraph.errors import ReplyGraphError
from replygraph.files import atomic_file
from replygraph.models.folder import (
    CARD,
    CHECKPOINT,
    CONFIG,
    FINGERPRINTS,
    ModelConfig,
    ModelFolder,
    checksum,
)
from replygraph.version import VERSION


class Destination:
    """The folder to train into: a new or empty one, a model's, or that of an unfinished run.

    A model in it stays usable until the new one is ready. Training in stages keeps a
    checkpoint for each.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / CHECKPOINT
        self.second_checkpoint = self.checkpoint_of("unfrozen")
        if os.path.exists(path) and not (path.is_dir() and self._may_be_written()):
            raise ReplyGraphError(
                f"{path}: it exists and is not a model folder; name a new or an empty folder"
            )

    def checkpoint_of(self, stage: str) -> Path:
        """For a stage after the first."""
        return self.checkpoint.with_stem(f"{self.checkpoint.stem}-{stage}")

    def _may_be_written(self) -> bool:
        with suppress(OSError, ValueError, TypeError):
            stored = json.loads((self.path / CONFIG).read_bytes())
            if "format_version" in stored and "architecture" in stored:
                return True
        visible = (file for file in self.path.iterdir() if not file.name.startswith("."))
        return self.checkpoint.exists() or not any(visible)

    def create(self) -> None:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ReplyGraphError(f"{self.path}: cannot create: {error.strerror}") from None

    def finish(self, config: ModelConfig, files: Mapping[str, bytes], card: str) -> None:
        """Put the new model in place. Every file is written in full before any is replaced."""
        files = dict(files)
        files.setdefault(FINGERPRINTS, b"[]")  # for a model that cannot tell its training data
        config = replace(config, files={name: checksum(each) for name, each in files.items()})
        files = {**files, CONFIG: config.to_json(), CARD: card.encode(errors="replace")}
        outdated = [self.path / name for name in self._model_files() if name not in files]
        with ExitStack() as stack:
            for name, content in files.items():
                stream = stack.enter_context(atomic_file(self.path / name))
                stream.write(content)
                stream.flush()
        later_stages = list(self.path.glob(self.checkpoint_of("*").name))
        for file in (*outdated, *later_stages, self.checkpoint):
            file.unlink(missing_ok=True)

    def _model_files(self) -> list[str]:
        """Those of the model that is there now, which may be of another architecture."""
        try:
            listed = ModelFolder(self.path).config.files
        except ReplyGraphError:
            return []
        return [file.name for file in self.path.iterdir() if file.name in listed]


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
    """The model card as Markdown. `sizes` are those of train and dev.

    `keeps` says what the folder holds of the training text. `scores` are by column, then by title.
    A `verdict` on them takes the place of the usual caution.
    """
    rows = [["Score", *scores], ["---"] + ["---:"] * len(scores)]
    for title in dict.fromkeys(title for column in scores.values() for title in column):
        values = [column.get(title) for column in scores.values()]
        rows.append([title] + ["" if value is None else f"{value:.1f}" for value in values])
    caution = "These chose the epoch, so expect a little less on new data."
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
