"""The soft-ancestor network's part in the training loop: its losses and its dev scores."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from replygraph.evaluation.labels import LabelledChannel
from replygraph.evaluation.metrics import TITLES, count, pooled_scores
from replygraph.evaluation.predictions import predict
from replygraph.features.describing import Describer
from replygraph.features.events import Floats
from replygraph.models.base import Model
from replygraph.models.soft_ancestor.model import SoftAncestorModel
from replygraph.models.soft_ancestor.network import tempered
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.examples import Examples
from replygraph.training.soft_ancestor.loss import partial_label_loss, start_drift
from replygraph.training.splits import by_community, labelled_parts, latest

_CHOOSING_SCORES = ("link_f", "one_to_one")
_CHOOSING_MESSAGES = 5000  # of each community, since they are linked after every epoch
_MOST_COMMUNITIES = 12  # more inputs than these are the files of one collection


class SoftAncestorTask:
    """No reply click starts a thread, so clicks alone would teach that nothing does. On the
    messages between them, the network is held to the starts of the `teacher` that it began as.
    """

    def __init__(
        self,
        examples: Examples,
        dev: Sequence[LabelledChannel],
        describer: Describer,
        config: Config,
        teacher: nn.Module | None = None,
    ) -> None:
        self.steps, self.describer = examples.steps, describer
        self._examples, self._config, self._teacher = examples, config, teacher
        self._dev_parts = [
            part
            for channels in by_community(dev).values()
            for part in latest(list(labelled_parts(channels)), _CHOOSING_MESSAGES)
        ]

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        for example in self._examples.epoch(random):
            inputs = to_tensors(example.inputs)
            rounds = network(inputs)
            total = partial_label_loss(
                rounds,
                torch.from_numpy(example.gold_parents),
                torch.from_numpy(example.gold_thread),
                self._config.thread_loss,
                torch.from_numpy(example.visibility),
            )
            unlabelled = ~(example.gold_parents | example.gold_thread).any(axis=1)
            between = torch.from_numpy(unlabelled & (example.visibility[:, 0] < 0))
            if self._teacher and between.any():
                with torch.no_grad():
                    reference = self._teacher(inputs)[-1]
                total = total + start_drift(rounds[-1][between], reference[between])
            yield total / self._config.window

    def validate(self, network: nn.Module) -> dict[str, float]:
        """Each community counts the same."""
        scores = self.scores(self.model(network), self._dev_parts).values()
        found = {name: [own[name] for own in scores if name in own] for name in _CHOOSING_SCORES}
        return {TITLES[name]: float(np.mean(values)) for name, values in found.items() if values}

    def scores(
        self, model: Model, channels: Sequence[LabelledChannel]
    ) -> dict[str, dict[str, float]]:
        """By community, or under "" where there is no use in telling them apart."""
        groups = by_community(channels)
        if not 1 < len(groups) <= _MOST_COMMUNITIES:
            groups = {"": list(channels)}
        return {
            name: pooled_scores(count(channel, predict(channel, model)) for channel in own)
            for name, own in groups.items()
        }

    def model(self, network: nn.Module, temperature: float = 1.0) -> Model:
        @torch.no_grad()
        def run(inputs: dict[str, NDArray[Any]]) -> Floats:
            return np.asarray(network(to_tensors(inputs))[-1].exp().numpy())

        return SoftAncestorModel("training", self.describer, tempered(run, temperature))


def to_tensors(inputs: dict[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in inputs.items()}
