"""The model folder that a run writes, with its card."""

import json
import os
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from replygraph.errors import ReplyGraphError
from replygraph.files import complete_or_nothing
from replygraph.models.folder import CARD, CHECKPOINT, CONFIG, ModelConfig, ModelFolder, checksum
from replygraph.version import VERSION

_SECOND_CHECKPOINT = "checkpoint-unfrozen.safetensors"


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


class Destination:
    """New, empty, or ours from before. A model in it stays usable until the new one is ready."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.checkpoint = path / CHECKPOINT
        self.second_checkpoint = path / _SECOND_CHECKPOINT
        if os.path.exists(path) and not (path.is_dir() and self._is_ours()):
            raise ReplyGraphError(
                f"{path}: it exists and is not a model folder; name a new or an empty folder"
            )

    def _is_ours(self) -> bool:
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
        """Write every file in full before any of them takes its place."""
        config = replace(config, files={name: checksum(each) for name, each in files.items()})
        files = {**files, CONFIG: config.to_json(), CARD: card.encode(errors="replace")}
        outdated = [self.path / name for name in self._model_files() if name not in files]
        with ExitStack() as stack:
            for name, content in files.items():
                stream = stack.enter_context(complete_or_nothing(self.path / name))
                stream.write(content)
                stream.flush()
        for file in (*outdated, self.second_checkpoint, self.checkpoint):
            file.unlink(missing_ok=True)

    def _model_files(self) -> list[str]:
        """Those of the model that is there now, which may be of another architecture."""
        try:
            listed = ModelFolder(self.path).config.files
        except ReplyGraphError:
            return []
        return [file.name for file in self.path.iterdir() if file.name in listed]
