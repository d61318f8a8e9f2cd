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
from replygraph.features.events import Floats
from replygraph.models.soft_ancestor import Describer, SoftAncestorModel
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.examples import Examples
from replygraph.training.soft_ancestor.loss import partial_label_loss
from replygraph.training.splits import labelled_parts

_CHOOSING_SCORES = ("link_f", "one_to_one")


class SoftAncestorTask:
    def __init__(
        self,
        examples: Examples,
        dev: Sequence[LabelledChannel],
        describer: Describer,
        config: Config,
    ) -> None:
        self.steps = examples.steps
        self._examples, self._describer, self._config = examples, describer, config
        self._dev_parts = list(labelled_parts(dev))  # less to link at every epoch

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        for example in self._examples.epoch(random):
            total = partial_label_loss(
                network(to_tensors(example.inputs)),
                torch.from_numpy(example.gold_parents),
                torch.from_numpy(example.gold_thread),
                self._config.thread_loss,
                torch.from_numpy(example.visibility),
            )
            yield total / self._config.window

    def validate(self, network: nn.Module) -> dict[str, float]:
        scores = self.scores(network, self._dev_parts)
        return {TITLES[name]: scores[name] for name in _CHOOSING_SCORES if name in scores}

    def scores(self, network: nn.Module, channels: Sequence[LabelledChannel]) -> dict[str, float]:
        @torch.no_grad()
        def run(inputs: dict[str, NDArray[Any]]) -> Floats:
            return np.asarray(network(to_tensors(inputs))[-1].exp().numpy())

        model = SoftAncestorModel("training", self._describer, run)
        return pooled_scores(count(channel, predict(channel, model)) for channel in channels)


def to_tensors(inputs: dict[str, NDArray[Any]]) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in inputs.items()}
