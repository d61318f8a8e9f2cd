"""Settings that check themselves, and reading them from TOML."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self, TypeVar, get_args

from replygraph.errors import ReplyGraphError


def number(default: float | None, least: float, most: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (least, most)})


def choice(default: str, *others: str) -> Any:
    return field(default=default, metadata={"choices": (default, *others)})


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What every architecture's config builds on. A default of None depends on the data."""

    data_notes: str = ""

    def __post_init__(self) -> None:
        for each in fields(self):
            value = getattr(self, each.name)
            if value is not None or each.default is not None:
                _check(each.name, value, each.type, each.metadata)

    def with_encoder_epochs(self, most: int | None) -> Self:
        """With a limit on the epochs in which the encoder learns, where it ever does."""
        return self

    def stored(self) -> dict[str, Any]:
        """The notes are for the card alone, so that editing them does not restart a run."""
        return {name: value for name, value in asdict(self).items() if name != "data_notes"}


Chosen = TypeVar("Chosen", bound=Settings)


def _check(name: str, value: Any, kind: object, limits: Mapping[str, Any]) -> None:
    if kind is str and not isinstance(value, str):
        raise ValueError(f"'{name}' must be text, not {value!r}")
    if bool in (kind, *get_args(kind)) and not isinstance(value, bool):
        raise ValueError(f"'{name}' must be true or false, not {value!r}")
    if kind == list[str] and not (isinstance(value, list) and all(type(v) is str for v in value)):
        raise ValueError(f"'{name}' must be a list of texts, not {value!r}")
    if kind == dict[str, float]:
        if not isinstance(value, dict):
            raise ValueError(f"'{name}' must be a table of numbers, not {value!r}")
        for key, each in value.items():
            _check(f"{name}.{key}", each, float, limits)
        return
    if "choices" in limits and value not in limits["choices"]:
        raise ValueError(f"'{name}' must be one of {', '.join(limits['choices'])}, not {value!r}")
    if "range" in limits:
        least, most = limits["range"]
        numeric = type(value) is int or (kind is float and type(value) is float)
        if not (numeric and least <= value <= most and value != math.inf):
            noun = "a number" if kind is float else "a whole number"
            bounds = f"of {least} or more" if most == math.inf else f"from {least} to {most}"
            raise ValueError(f"'{name}' must be {noun} {bounds}, not {value!r}")


def read_config(
    kind: type[Chosen],
    file: Path | None,
    overrides: Mapping[str, Any],
    defaults: Mapping[str, Any] | None = None,
) -> Chosen:
    """The defaults, under the file's settings, under the overrides that are not None."""
    settings = dict(defaults or {})
    keys = [each.name for each in fields(kind)]
    try:
        if file is not None:
            settings |= tomllib.loads(file.read_text("utf-8-sig"))
        if unknown := [key for key in settings if key not in keys]:
            raise ValueError(f"unknown key '{unknown[0]}'; the keys are: {', '.join(keys)}")
        kind(**settings)
    except (OSError, ValueError) as error:
        raise ReplyGraphError(f"{file}: {getattr(error, 'strerror', error)}") from None
    try:
        return kind(**settings | {k: v for k, v in overrides.items() if v is not None})
    except ValueError as error:
        raise ReplyGraphError(str(error)) from None
