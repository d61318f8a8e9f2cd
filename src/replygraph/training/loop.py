"""The training loop: a schedule, a dev score each epoch, early stopping, and resuming."""

import copy
import math
import time
from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from replygraph.errors import ReplyGraphError
from replygraph.progress import Progress
from replygraph.training.checkpoint import Checkpoint, State
from replygraph.training.config import Config

_WARM_UP = 0.08
_GRADIENT_NORM = 2.0


class Task(Protocol):
    """What an architecture brings to the loop."""

    steps: int

    def losses(self, network: nn.Module, random: np.random.Generator) -> Iterable[Tensor]:
        """The loss of each of an epoch's steps, computed as it is asked for."""

    def validate(self, network: nn.Module) -> dict[str, float]:
        """The dev scores by title. Their mean chooses the epoch."""


def fit(
    build: Callable[[], nn.Module],
    task: Task,
    config: Config,
    checkpoint: Checkpoint,
    progress: Progress,
) -> nn.Module:
    """Train a new network, or go on from the checkpoint, and give back its best epoch."""
    torch.manual_seed(config.seed)
    network = build()
    state = State(
        network,
        copy.deepcopy(network).eval(),
        copy.deepcopy(network).eval(),
        _adamw(network, config),
    )
    if checkpoint.restore(state):
        progress.say(f"Resuming after epoch {len(state.history)}.")
    while len(state.history) < config.epochs and not _stalled(state, config):
        started = time.monotonic()
        loss = _epoch(state, task, config, progress)
        scores = task.validate(state.average)
        state.history.append(float(np.mean(list(scores.values()))))
        if state.best_epoch == len(state.history):
            state.best.load_state_dict(state.average.state_dict())
        checkpoint.save(state)
        progress.say(
            f"Epoch {len(state.history)}/{config.epochs}: loss {loss:.3f}; dev "
            + ", ".join(f"{title} {score:.1f}" for title, score in scores.items())
            + f" ({time.monotonic() - started:.0f} s)"
        )
    if len(state.history) < config.epochs:
        progress.say(
            f"Stopped early: the dev score no longer rises. Keeping epoch {state.best_epoch}."
        )
    return state.best


def _stalled(state: State, config: Config) -> bool:
    earlier, latest = state.history[: -config.patience], state.history[-config.patience :]
    return bool(earlier) and max(latest) <= max(earlier)


def _adamw(network: nn.Module, config: Config) -> torch.optim.Optimizer:
    matrices = [each for each in network.parameters() if each.ndim == 2]
    others = [each for each in network.parameters() if each.ndim != 2]
    groups: list[dict[str, Any]] = [{"params": matrices}, {"params": others, "weight_decay": 0.0}]
    return torch.optim.AdamW(
        groups, betas=(0.9, 0.98), weight_decay=config.weight_decay, fused=True
    )


def _epoch(state: State, task: Task, config: Config, progress: Progress) -> float:
    # Each epoch has its own seed, so a resumed run is the same as one that never stopped.
    epoch = len(state.history)
    random = np.random.default_rng([config.seed, epoch])
    torch.manual_seed(int(random.integers(2**63)))
    parameters, averages = list(state.network.parameters()), list(state.average.parameters())
    total = 0.0
    with progress.task(f"Epoch {epoch + 1}/{config.epochs}", task.steps) as advance:
        for step, loss in enumerate(task.losses(state.network, random), start=epoch * task.steps):
            total += loss.item()
            if not math.isfinite(total):
                raise ReplyGraphError("training diverged; lower 'learning_rate' in the config")
            for group in state.optimiser.param_groups:
                group["lr"] = config.learning_rate * _cycle(step, config.epochs * task.steps)
            state.optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(parameters, _GRADIENT_NORM, foreach=True)
            state.optimiser.step()
            with torch.no_grad():
                kept = min(config.averaging, step / (step + 9))
                for average, parameter in zip(averages, parameters, strict=True):
                    average.lerp_(parameter, 1 - kept)
            advance(1)
    return total / task.steps


def _cycle(step: int, steps: int) -> float:
    """One cycle: a short rise, then a straight fall to zero."""
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))
