"""A system's result on a test set, item by item, and its file. The tables are made from these."""

import io
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from replygraph.evaluation.metrics import Counts
from replygraph.evaluation.significance import Units
from replygraph.files import write_file


@dataclass(frozen=True)
class Outcome:
    """`channels` has the product's counts for each item, by channel. The times are of one core."""

    channels: dict[str, Counts]
    training_seconds: float
    scoring_seconds: float

    @cached_property
    def units(self) -> Units:
        return Units(list(self.channels.values()))

    @cached_property
    def scores(self) -> dict[str, float]:
        return self.units.observed()

    @cached_property
    def items(self) -> Counts:
        """The counts of all channels in a row."""
        channels = self.channels.values()
        return {
            name: np.concatenate([each[name] for each in channels]) for name in self.units.names
        }

    def of(self, channels: Collection[str]) -> "Outcome":
        return replace(self, channels={k: v for k, v in self.channels.items() if k in channels})

    def save(self, file: Path) -> None:
        content = io.BytesIO()
        np.savez_compressed(
            content,
            channels=list(self.channels),
            sizes=[len(each["ranked"]) for each in self.channels.values()],
            names=list(self.items),
            counts=list(self.items.values()),
            seconds=[self.training_seconds, self.scoring_seconds],
        )
        write_file(file, content.getvalue())

    @classmethod
    def load(cls, file: Path) -> "Outcome":
        with np.load(file) as stored:
            names = stored["names"].tolist()
            parts = np.split(stored["counts"], np.cumsum(stored["sizes"])[:-1], axis=1)
            counts = (dict(zip(names, part, strict=True)) for part in parts)
            channels = dict(zip(stored["channels"].tolist(), counts, strict=True))
            return cls(channels, *stored["seconds"].tolist())
