"""Keeping what has been measured in a folder, so that a command does only what is missing."""

import io
import json
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

import numpy as np

from replygraph.evaluation.metrics import Counts
from replygraph.evaluation.significance import Units
from replygraph.files import write_file
from replygraph.models.folder import CONFIG, checksum

ROOT = Path(__file__).parents[1]
_SAVE_CLOCK_EVERY = 5  # seconds

_Measured = TypeVar("_Measured")


@dataclass(frozen=True)
class Outcome:
    """A system's result on a test set, item by item. The tables are made from these.

    `channels` has the product's counts for each item, by channel. The times are of one core.
    """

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


@dataclass(frozen=True)
class Results:
    """The measurements on the sets in `data`, as they are kept in `folder`."""

    data: Path
    folder: Path
    glove: Path | None = None

    def kept(self, name: str, measure: Callable[[], _Measured]) -> _Measured:
        """What `measure` gives, which is stored as JSON the first time."""
        file = self.folder / f"{name}.json"
        if not file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            started = time.monotonic()
            write_file(file, json.dumps(measure(), indent=2).encode())
            print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        stored: _Measured = json.loads(file.read_bytes())
        return stored

    def kept_outcome(
        self, run: str, test: str, ready: Callable[[], Callable[[], dict[str, Counts]]]
    ) -> Outcome:
        """`ready` trains what it must, inside `training(run)`, and gives what scores the test."""
        file = self.folder / f"{run} on {test}.npz"
        if not file.exists():
            print(f"{run} on {test}", file=sys.stderr)
            self.folder.mkdir(parents=True, exist_ok=True)
            measure = ready()
            started = time.process_time()
            counts = measure()
            Outcome(counts, self.training_seconds(run), time.process_time() - started).save(file)
        return Outcome.load(file)

    @contextmanager
    def training(self, run: str, *, anew: bool = False) -> Iterator[None]:
        """Adds the processor time inside to the run's. `anew` is for a run that cannot resume.

        The total is saved every few seconds, so that a killed and resumed run counts in full.
        """
        file = self._clock(run)
        if anew:
            file.unlink(missing_ok=True)
        origin = time.process_time() - self.training_seconds(run)
        done = threading.Event()

        def keep_saving() -> None:
            ended = False
            while not ended:
                ended = done.wait(_SAVE_CLOCK_EVERY)
                write_file(file, f"{time.process_time() - origin:.1f}".encode())

        file.parent.mkdir(parents=True, exist_ok=True)
        saver = threading.Thread(target=keep_saving)
        saver.start()
        try:
            yield
        finally:
            done.set()
            saver.join()

    def training_seconds(self, run: str) -> float:
        file = self._clock(run)
        return float(file.read_text()) if file.exists() else 0.0

    def checkpoint(self, run: str) -> Path:
        return self.folder / f"{run}.safetensors"

    def _clock(self, run: str) -> Path:
        return self.folder / f"{run}.seconds"


def stamp(settings: str) -> str:
    """Part of a result's name, so that a changed recipe or model is measured anew."""
    return checksum(settings.encode())[:8]


def identity(model: str | Path) -> str:
    """Of a rule, a shipped model or a folder: a name that changes with the weights."""
    shipped = ROOT / "src" / "replygraph" / "models" / "shipped"
    config = (shipped / model if isinstance(model, str) else model) / CONFIG
    name = Path(model).name
    return f"{name} {stamp(config.read_text())}" if config.exists() else name
