"""What a model's `train` package declares: its settings, read from TOML, and its `Trainer`."""

import math
import os
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from replygraph.errors import ReplyGraphError
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.splits import read_split

_Config = TypeVar("_Config", bound="Settings")


def number(default: float | None, least: float, most: float = math.inf) -> Any:
    """A setting from `least` to `most`, both included. Its type says whether it must be whole."""
    return field(default=default, metadata={"range": (least, most)})


def choice(default: str, *others: str) -> Any:
    """A setting that is one of these words."""
    return field(default=default, metadata={"choices": (default, *others)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The base of every architecture's config. A wrong value raises a ValueError with its key.

    A setting whose default is None may be left open, for the data to decide. Values are checked
    but never converted: a model's config.json, and so its checksum, has them as they were given.
    """

    data_notes: str = ""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            left_open = value is None and each.default is None
            if not left_open:
                _check(each.name, value, each.type, each.metadata)

    def with_encoder_epochs(self, most: int | None) -> Self:
        """These settings with at most `most` epochs of fine-tuning, if the model has any."""
        return self

    def stored(self) -> dict[str, Any]:
        """All but `data_notes`, so that editing the card's text does not restart a run."""
        return {name: value for name, value in asdict(self).items() if name != "data_notes"}


def read_config(
    kind: type[_Config],
    file: Path | None,
    overrides: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> _Config:
    """The defaults, under the file's settings, under the overrides that are not None."""
    settings = dict(defaults or {})
    keys = [each.name for each in fields(kind)]
    try:
        if file is not None:
            settings |= tomllib.loads(file.read_text("utf-8-sig"))
        if unknown := [key for key in settings if key not in keys]:
            raise ValueError(f"unknown key '{unknown[0]}'; the keys are: {', '.join(keys)}")
        kind(**settings)  # checked before the overrides, whose faults are not the file's
    except (OSError, ValueError) as error:
        raise ReplyGraphError(f"{file}: {getattr(error, 'strerror', error)}") from None
    settings |= {key: value for key, value in overrides.items() if value is not None}
    if unknown := [key for key in settings if key not in keys]:
        raise ReplyGraphError(f"this architecture has no setting '{unknown[0]}'")
    try:
        return kind(**settings)
    except ValueError as error:
        raise ReplyGraphError(str(error)) from None


def _check(name: str, value: Any, kind: object, limits: Mapping[str, Any]) -> None:
    """`kind` is the setting's type. `limits` come from `number` or `choice`."""

    def require(holds: bool, expected: str) -> None:
        if not holds:
            raise ValueError(f"'{name}' must be {expected}, not {value!r}")

    if kind is str:
        require(isinstance(value, str), "text")
        if choices := limits.get("choices"):
            require(value in choices, f"one of {', '.join(choices)}")
    elif kind in (bool, bool | None):
        require(isinstance(value, bool), "true or false")
    elif kind == list[str]:
        require(isinstance(value, list) and all(type(v) is str for v in value), "a list of texts")
    elif kind == dict[str, float]:
        require(isinstance(value, dict), "a table of numbers")
        for key, each in value.items():
            _check(f"{name}.{key}", each, float, limits)
    elif "range" in limits:
        least, most = limits["range"]
        types, noun = (
            ((int, float), "a number")
            if kind in (float, float | None)
            else ((int,), "a whole number")
        )
        bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
        in_range = type(value) in types and least <= value <= most and value != math.inf
        require(in_range, f"{noun} {bounds}")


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
