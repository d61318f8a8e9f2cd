"""What has been measured is kept in a folder, so that a command does only what is missing."""

import json
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from replygraph.evaluation.metrics import Counts
from replygraph.files import write_file
from replygraph.models.folder import CONFIG, checksum

from .clock import clocked, seconds_in
from .outcomes import Outcome

ROOT = Path(__file__).parents[1]


@dataclass(frozen=True)
class Results:
    data: Path
    folder: Path
    glove: Path | None = None

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        file = self.folder / f"{name}.json"
        if not file.exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            started = time.monotonic()
            write_file(file, json.dumps(measure(), indent=2).encode())
            print(f"{name}: {time.monotonic() - started:.0f} s", file=sys.stderr)
        return json.loads(file.read_bytes())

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

    def training(self, run: str, *, anew: bool = False) -> AbstractContextManager[None]:
        """Counts the time inside as the run's. `anew` is for one that cannot resume."""
        if anew:
            self._clock(run).unlink(missing_ok=True)
        return clocked(self._clock(run))

    def training_seconds(self, run: str) -> float:
        return seconds_in(self._clock(run))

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
    return Path(model).name + (f" {stamp(config.read_text())}" if config.exists() else "")
