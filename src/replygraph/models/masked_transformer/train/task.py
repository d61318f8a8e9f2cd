"""The two stages' parts in the training loop: their batches, their losses and their dev scores."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from replygraph.evaluation.metrics import TITLES, pooled_scores
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    EncodedStretch,
    Stretch,
    count_links,
    encode_stretches,
    sampled_structures,
    to_device,
)
from replygraph.models.masked_transformer.train.encoder import UtteranceEncoder
from replygraph.models.masked_transformer.train.network import WindowNetwork, link_loss, rank_loss
from replygraph.models.masked_transformer.windows import Structure, padded, window_inputs

# The dev scores that choose the epoch.
_CHOOSING_SCORES = {"tree": ("parent_accuracy",), "chat": ("link_f", "one_to_one")}
# An epoch of the first stage is cut into pools of stretches, for scheduled sampling.
_MOST_POOLS = 8
_LEAST_POOL_STEPS = 32


@dataclass(frozen=True)
class _Example:
    """One target, with the structure that its mask is built from."""

    encoded: EncodedStretch
    structure: Structure
    target: int


class FullNetwork(nn.Module):
    """The encoder and the transformer. The attributes' names are the keys of stored weights."""

    def __init__(self, encoder: UtteranceEncoder, second_stage: WindowNetwork) -> None:
        super().__init__()
        self.encoder, self.second_stage = encoder, second_stage


class FrozenTask:
    """The first stage. With the embeddings at hand, a batch can mix targets from anywhere."""

    def __init__(
        self, train: Sequence[EncodedStretch], dev: Sequence[EncodedStretch], config: MaskedConfig
    ) -> None:
        self._train, self._dev, self._config = train, dev, config
        self._sizes = np.array([len(each.stretch.targets) for each in train])
        self.steps = math.ceil(self._sizes.sum() / config.batch)

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        transformer, config = cast(WindowNetwork, network), self._config
        step = 0
        for pool, last_step in self._pools(random):
            # The share of sampled links rises with the share of the training that is done.
            done = (epoch + (step + last_step) / 2 / self.steps) / config.epochs
            examples = _examples(transformer, pool, config.scheduled_sampling * done, random)
            for batch in _batches(examples, last_step - step, random):
                yield _loss(transformer, batch)
            step = last_step

    def validate(self, network: nn.Module) -> dict[str, float]:
        return _dev_scores(cast(WindowNetwork, network), self._dev, self._config)

    def _pools(self, random: np.random.Generator) -> Iterator[tuple[list[EncodedStretch], int]]:
        """Parts of an epoch, with their last steps. Each is sampled with the latest weights."""
        order = random.permutation(len(self._train))
        pools = min(_MOST_POOLS, len(order), max(self.steps // _LEAST_POOL_STEPS, 1))
        targets = 0
        for members in np.array_split(order, pools):
            targets += int(self._sizes[members].sum())
            pool = [self._train[index] for index in members]
            yield pool, math.ceil(targets / self._config.batch)


class UnfrozenTask:
    """The second stage. A batch has runs of consecutive targets, which share their embeddings."""

    def __init__(
        self, train: Sequence[Stretch], dev: Sequence[Stretch], config: MaskedConfig
    ) -> None:
        self._dev, self._config = dev, config
        self._runs = [run for stretch in train for run in _runs(stretch, config.unfrozen_batch)]
        self._runs_per_epoch = max(round(config.unfrozen_share * len(self._runs)), 1)
        span = np.mean([run.targets[-1] + 1 - run.targets[0] for run in self._runs])
        steps = round(self._runs_per_epoch * span / config.unfrozen_batch)
        self.steps = min(max(steps, 1), self._runs_per_epoch)

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        full = cast(FullNetwork, network)
        reach = Stretch.reach if self._config.scheduled_sampling else Stretch.gold_reach
        drawn = random.permutation(len(self._runs))[: self._runs_per_epoch]
        for members in np.array_split(drawn, self.steps):
            runs = encode_stretches([self._runs[i] for i in members], full.encoder.encode, reach)
            examples = _examples(full.second_stage, runs, self._config.scheduled_sampling, random)
            yield _loss(full.second_stage, examples)

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        full = cast(FullNetwork, network)
        dev = encode_stretches(self._dev, full.encoder.encode)
        return _dev_scores(full.second_stage, dev, self._config)


def _runs(stretch: Stretch, span: int) -> Iterator[Stretch]:
    """The stretch, cut into even parts whose targets lie within `span` rows."""
    first, length = stretch.targets[0], stretch.targets[-1] + 1 - stretch.targets[0]
    count = math.ceil(length / span)
    for _, targets in groupby(stretch.targets, key=lambda row: (row - first) * count // length):
        yield replace(stretch, targets=list(targets))


def _examples(
    network: WindowNetwork,
    encoded: Sequence[EncodedStretch],
    sampled: float,
    random: np.random.Generator,
) -> list[_Example]:
    structures = sampled_structures(network, encoded, sampled, random)
    return [
        _Example(each, structure, target)
        for each, structure in zip(encoded, structures, strict=True)
        for target in each.stretch.targets
    ]


def _batches(
    examples: Sequence[_Example], count: int, random: np.random.Generator
) -> Iterator[list[_Example]]:
    """Windows of like length go together, which halves the work on short trees."""
    if not count:
        return
    lengths = [min(e.target + 1, e.encoded.stretch.conversation.spec.window) for e in examples]
    batches = np.array_split(np.argsort(lengths + random.random(len(examples))), count)
    for number in random.permutation(count):
        yield [examples[index] for index in batches[number]]


def _loss(network: WindowNetwork, examples: Sequence[_Example]) -> Tensor:
    windows, gold, embeddings = [], [], []
    for each in examples:
        stretch = each.encoded.stretch
        parents = stretch.gold[each.target]
        window = stretch.conversation.window(each.target, each.structure, parents)
        windows.append(window)
        gold.append((window.rows[:, None] == parents).any(axis=1))
        embeddings.append(each.encoded.embeddings[each.encoded.rows.searchsorted(window.rows)])
    length = max(len(window.rows) for window in windows)
    inputs = to_device(window_inputs(windows, length), network)
    stacked = nn.utils.rnn.pad_sequence(embeddings, batch_first=True, padding_side="left")
    logits = network(stacked.to(inputs["mask"].device), **inputs)[0]
    real = [np.ones_like(own) for own in gold]
    labels = to_device({"gold": padded(gold, length), "real": padded(real, length)}, network)
    loss = rank_loss if stretch.conversation.spec.is_tree else link_loss
    return loss(logits, **labels)


def _dev_scores(
    network: WindowNetwork, dev: Sequence[EncodedStretch], config: MaskedConfig
) -> dict[str, float]:
    scores = pooled_scores(count_links(network, dev))
    return {
        TITLES[name]: scores[name] for name in _CHOOSING_SCORES[config.structure] if name in scores
    }
