"""What a model's `train` package offers to `replygraph.train`."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.config import Settings
from replygraph.training.splits import read_split


class StartingModel(Protocol):
    """A trained model that is to be adapted. It has a say in the settings and the data."""

    def settings(self, file: Path | None, overrides: dict[str, int | None]) -> Settings: ...

    def read_split(
        self, inputs: Inputs, dev: Inputs | None, selection: Selection, config: Any, /
    ) -> object: ...


@dataclass(frozen=True, kw_only=True)
class Trainer:
    """The steps that need no torch, so that bad settings and data are refused at once.

    `config` is the class of the settings, and `read` reads the training data. `needs` are the
    libraries that only this model trains with. `open_start` opens the model of `--from`, if the
    architecture can adapt one.

    The package's module `run` does the rest. Its function `run` takes what `read` gives, and its
    `adapt` also what `open_start` gives.
    """

    config: type[Settings]
    read: Callable[[Inputs, Inputs | None, Selection, Any], object] = read_split
    needs: tuple[str, ...] = ()
    open_start: Callable[[str | os.PathLike[str], Path], StartingModel] | None = None
