"""The settings of a training run, and reading them from TOML."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from replygraph.errors import ReplyGraphError
from replygraph.features.encoder import ENCODERS
from replygraph.features.transcript import LOOK_BACK


def _number(default: float, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


@dataclass(frozen=True, kw_only=True)
class Config:
    """docs/training.md explains each key."""

    encoder: str = field(default="none", metadata={"choices": ("none", *ENCODERS)})
    vocabulary: int = _number(600, 0)
    candidates: int = _number(32, 2, LOOK_BACK)
    recent_candidates: int = _number(18, 1, LOOK_BACK)

    width: int = _number(64, 4)
    word_width: int = _number(24, 1)
    meaning_width: int = _number(64, 1)
    heads: int = _number(4, 1)
    rounds: int = _number(2, 0)
    shortlist: int = _number(8, 1)

    seed: int = _number(0, 0, 2**32 - 1)
    epochs: int = _number(9, 1)
    patience: int = _number(5, 1)
    window: int = _number(160, 2)
    learning_rate: float = _number(5e-3, 1e-9, 1)
    weight_decay: float = _number(0.3, 0, 1)
    dropout: float = _number(0.25, 0, 0.9)
    word_dropout: float = _number(0.3, 0, 1)
    thread_loss: float = _number(1.0, 0)
    averaging: float = _number(0.995, 0, 0.99999)
    variation: float = _number(0.5, 0, 10)

    data_notes: str = ""

    def __post_init__(self) -> None:
        for each in fields(self):
            _check(each.name, getattr(self, each.name), each.type, each.metadata)
        if self.width % self.heads:
            raise ValueError("'width' must be a multiple of 'heads'")
        if max(self.shortlist, self.recent_candidates + 1) > self.candidates:
            raise ValueError("'candidates' must exceed 'recent_candidates' and reach 'shortlist'")


def _check(name: str, value: Any, kind: object, limits: Mapping[str, Any]) -> None:
    if kind is str and not isinstance(value, str):
        raise ValueError(f"'{name}' must be text, not {value!r}")
    if "choices" in limits and value not in limits["choices"]:
        raise ValueError(f"'{name}' must be one of {', '.join(limits['choices'])}, not {value!r}")
    if "range" in limits:
        least, most = limits["range"]
        numeric = type(value) is int or (kind is float and type(value) is float)
        if not (numeric and math.isfinite(value) and least <= value <= most):
            noun = "a whole number" if kind is int else "a number"
            bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
            raise ValueError(f"'{name}' must be {noun} {bounds}, not {value!r}")


def read_config(file: Path | None, overrides: Mapping[str, Any]) -> Config:
    """The defaults, under the file's settings, under the overrides that are not None."""
    settings: dict[str, Any] = {}
    keys = [each.name for each in fields(Config)]
    try:
        if file is not None:
            settings = tomllib.loads(file.read_text("utf-8-sig"))
        if unknown := [key for key in settings if key not in keys]:
            raise ValueError(f"unknown key '{unknown[0]}'; the keys are: {', '.join(keys)}")
        Config(**settings)
    except (OSError, ValueError) as error:
        raise ReplyGraphError(f"{file}: {getattr(error, 'strerror', error)}") from None
    try:
        return Config(**settings | {k: v for k, v in overrides.items() if v is not None})
    except ValueError as error:
        raise ReplyGraphError(str(error)) from None
