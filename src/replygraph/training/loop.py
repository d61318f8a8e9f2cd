"""The training loop: a schedule, a dev score each epoch, early stopping, and checkpoints."""

import copy
import json
import math
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from replygraph.errors import ReplyGraphError, logger
from replygraph.files import write_file
from replygraph.progress import Progress
from replygraph.training.config import Settings

_WARM_UP = 0.08  # the share of a cycle in which the learning rate rises
_MAX_GRADIENT_NORM = {"adamw": 2.0, "sgd": 5.0}


class Task(Protocol):
    """What an architecture brings to the loop."""

    steps: int

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterable[Tensor]:
        """The loss of each step of an epoch (from 0), computed as it is asked for."""

    def validate(self, network: nn.Module) -> dict[str, float]:
        """The dev scores by title. Their mean chooses the epoch."""


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """How long to train, and with which optimiser.

    `adamw` runs one cycle of the learning rate. The rate of `sgd` falls as 1 / (1 + rate_decay *
    epoch). `adam` has its usual settings: no cycle, clipping or weight decay.

    `averaging` is the decay of the weights' moving average. No epoch before `least_epochs` is
    kept. `rate_key` is the setting that the user is told to lower if training diverges. With
    `adamw`, weights whose names begin with a key of `rate_factors` learn that much faster.
    """

    seed: int
    epochs: int
    patience: int
    learning_rate: float
    weight_decay: float
    averaging: float
    optimiser: str = "adamw"
    rate_decay: float = 0.0
    least_epochs: int = 1
    rate_key: str = "learning_rate"
    rate_factors: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, config: Settings) -> "Schedule":
        """From the settings of the same names."""
        names = {each.name for each in fields(cls)}
        return cls(**{name: value for name, value in config.stored().items() if name in names})


@dataclass(frozen=True)
class Fitted:
    """The network at its best epoch, and that epoch's dev scores by title."""

    network: nn.Module
    scores: dict[str, float]

    @property
    def score(self) -> float:
        return _mean(self.scores)


@dataclass
class _State:
    """A run between two epochs. `history` has the dev score of each epoch so far.

    `average` is a moving average of `network`, and `best` is that average at its best epoch.
    """

    network: nn.Module
    average: nn.Module
    best: nn.Module
    optimiser: torch.optim.Optimizer
    history: list[float] = field(default_factory=list)
    best_scores: dict[str, float] = field(default_factory=dict)

    @property
    def best_epoch(self) -> int:
        """From 1. Of equal scores the later wins, as it has learned more."""
        return len(self.history) - self.history[::-1].index(max(self.history))

    def stalled(self, patience: int) -> bool:
        """Whether none of the latest `patience` epochs beat those before."""
        earlier, latest = self.history[:-patience], self.history[-patience:]
        return bool(earlier) and -math.inf < max(latest) <= max(earlier)

    def networks(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network, "average": self.average, "best": self.best})


@dataclass(frozen=True)
class Checkpoint:
    """The file that a run resumes from. `run` identifies its data and settings."""

    file: Path
    run: str

    def save(self, state: _State) -> None:
        tensors = dict(state.networks().state_dict())
        for index, moments in state.optimiser.state_dict()["state"].items():
            tensors.update({f"optimiser.{index}.{name}": each for name, each in moments.items()})
        notes = {
            "run": self.run,
            "history": json.dumps(state.history),
            "best_scores": json.dumps(state.best_scores),
        }
        write_file(self.file, to_safetensors(tensors, notes))

    def restore(self, state: _State) -> bool:
        """Load the file into `state`, if it is whole and of this run, and say whether it was."""
        if not self.file.exists():
            return False
        try:
            with safe_open(self.file, "pt") as stored:
                metadata = stored.metadata() or {}
                tensors = {name: stored.get_tensor(name).clone() for name in stored.keys()}  # noqa: SIM118
        except (SafetensorError, OSError):
            logger.warning("%s: damaged, so training starts over", self.file)
            return False
        if metadata.get("run") != self.run:
            logger.warning("%s: from other data or settings, so training starts over", self.file)
            return False
        moments: dict[int, dict[str, Tensor]] = {}
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensors.pop(key)
        state.networks().load_state_dict(tensors)
        state.optimiser.load_state_dict({**state.optimiser.state_dict(), "state": moments})
        state.history = json.loads(metadata["history"])
        state.best_scores = json.loads(metadata.get("best_scores", "{}"))
        return True


def fit(
    build: Callable[[], nn.Module],
    task: Task,
    schedule: Schedule,
    checkpoint: Checkpoint,
    progress: Progress,
) -> Fitted:
    """Train a new network, or go on from the checkpoint, and give back its best epoch."""
    torch.manual_seed(schedule.seed)
    network = build()
    state = _State(
        network,
        copy.deepcopy(network).eval(),
        copy.deepcopy(network).eval(),
        _make_optimiser(network, schedule),
    )
    if checkpoint.restore(state):
        progress.say(f"Resuming after epoch {len(state.history)}.")
    while len(state.history) < schedule.epochs and not state.stalled(schedule.patience):
        started = time.monotonic()
        loss = _train_epoch(state, task, schedule, progress)
        scores = task.validate(state.average)
        too_early = len(state.history) + 1 < min(schedule.least_epochs, schedule.epochs)
        state.history.append(-math.inf if too_early else _mean(scores))
        if state.best_epoch == len(state.history):
            state.best.load_state_dict(state.average.state_dict())
            state.best_scores = scores
        checkpoint.save(state)
        shown = ", ".join(f"{title} {score:.1f}" for title, score in scores.items())
        progress.say(
            f"Epoch {len(state.history)}/{schedule.epochs}: loss {loss:.3f}; dev {shown} "
            f"({time.monotonic() - started:.0f} s)"
        )
    if len(state.history) < schedule.epochs:
        progress.say(
            f"Stopped early: the dev score no longer rises. Keeping epoch {state.best_epoch}."
        )
    return Fitted(state.best, state.best_scores)


@contextmanager
def own_torch_state(threads: int | None = None) -> Iterator[None]:
    """Turns gradients on, and restores torch's threads and random state afterwards."""
    before = torch.get_num_threads()
    devices = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else ()
    torch.set_num_threads(threads or before)
    try:
        with torch.random.fork_rng(devices), torch.enable_grad():
            yield
    finally:
        torch.set_num_threads(before)


def to_tensors(inputs: Mapping[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in inputs.items()}


def to_safetensors(tensors: Mapping[str, Tensor], notes: dict[str, str] | None = None) -> bytes:
    # Each is copied, since the format refuses the tied weights that some encoders have.
    copies = {name: each.to("cpu", copy=True).contiguous() for name, each in tensors.items()}
    return save(copies, notes)


def _make_optimiser(network: nn.Module, schedule: Schedule) -> torch.optim.Optimizer:
    if schedule.optimiser == "sgd":
        return torch.optim.SGD(network.parameters(), weight_decay=schedule.weight_decay, fused=True)
    if schedule.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), schedule.learning_rate, fused=True)
    kinds: dict[tuple[float, float], list[Tensor]] = {}
    for name, each in network.named_parameters():
        factors = (n for start, n in schedule.rate_factors.items() if name.startswith(start))
        decay = schedule.weight_decay if each.ndim == 2 else 0.0
        kinds.setdefault((next(factors, 1.0), decay), []).append(each)
    groups: list[dict[str, Any]] = [
        {"params": own, "rate_factor": factor, "weight_decay": decay}
        for (factor, decay), own in kinds.items()
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)


def _train_epoch(state: _State, task: Task, schedule: Schedule, progress: Progress) -> float:
    """Gives the mean loss."""
    # Each epoch has its own seed, so a resumed run is the same as one that never stopped.
    epoch = len(state.history)
    random = np.random.default_rng([schedule.seed, epoch])
    torch.manual_seed(int(random.integers(2**63)))
    parameters, averages = list(state.network.parameters()), list(state.average.parameters())
    total = 0.0
    with progress.task(f"Epoch {epoch + 1}/{schedule.epochs}", task.steps) as advance:
        losses = task.losses(state.network, random, epoch)
        for step, loss in enumerate(losses, start=epoch * task.steps):
            total += loss.item()
            if not math.isfinite(total):
                raise ReplyGraphError(
                    f"training diverged; lower '{schedule.rate_key}' in the config"
                )
            state.optimiser.zero_grad()
            loss.backward()
            if schedule.optimiser != "adam":
                rate = schedule.learning_rate * _rate_factor(schedule, step, task.steps)
                for group in state.optimiser.param_groups:
                    group["lr"] = rate * group.get("rate_factor", 1)
                max_norm = _MAX_GRADIENT_NORM[schedule.optimiser]
                nn.utils.clip_grad_norm_(parameters, max_norm, foreach=True)
            state.optimiser.step()
            with torch.no_grad():
                decay = min(schedule.averaging, step / (step + 9))  # less at first, to catch up
                for average, parameter in zip(averages, parameters, strict=True):
                    average.lerp_(parameter, 1 - decay)
            advance(1)
    return total / task.steps


def _rate_factor(schedule: Schedule, step: int, epoch_steps: int) -> float:
    if schedule.optimiser == "sgd":
        return 1 / (1 + schedule.rate_decay * (step // epoch_steps))
    # One cycle: a short rise, then a straight fall to zero.
    done = (step + 0.5) / (schedule.epochs * epoch_steps)
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


def _mean(scores: dict[str, float]) -> float:
    return float(np.mean(list(scores.values())))
