"""The state of a run between two epochs, and its file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from replygraph.errors import logger
from replygraph.files import write_file


def to_safetensors(
    tensors: Mapping[str, torch.Tensor], notes: dict[str, str] | None = None
) -> bytes:
    """Each is copied, since the format refuses the tied weights that some encoders have."""
    copies = {name: each.to("cpu", copy=True).contiguous() for name, each in tensors.items()}
    return save(copies, notes)


@dataclass
class State:
    """`average` is a moving average of `network`; `best` is the average at its best epoch."""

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

    def networks(self) -> nn.Module:
        return nn.ModuleDict({"network": self.network, "average": self.average, "best": self.best})


@dataclass(frozen=True)
class Checkpoint:
    """`run` identifies the data and the settings: only the same run may go on from the file."""

    file: Path
    run: str

    def save(self, state: State) -> None:
        tensors = dict(state.networks().state_dict())
        for index, moments in state.optimiser.state_dict()["state"].items():
            tensors.update({f"optimiser.{index}.{name}": each for name, each in moments.items()})
        notes = {
            "run": self.run,
            "history": json.dumps(state.history),
            "best_scores": json.dumps(state.best_scores),
        }
        write_file(self.file, to_safetensors(tensors, notes))

    def restore(self, state: State) -> bool:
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
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, index, name = key.split(".")
            moments.setdefault(int(index), {})[name] = tensors.pop(key)
        state.networks().load_state_dict(tensors)
        state.optimiser.load_state_dict({**state.optimiser.state_dict(), "state": moments})
        state.history = json.loads(metadata["history"])
        state.best_scores = json.loads(metadata.get("best_scores", "{}"))
        return True
