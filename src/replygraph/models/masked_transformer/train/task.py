"""The two stages' parts in the training loop: their batches, their losses and their dev scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from replygraph.evaluation.metrics import TITLES, pooled_scores
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    Encoded,
    Stretch,
    count_links,
    encode_stretches,
    sampled_structures,
    to_device,
)
from replygraph.models.masked_transformer.train.encoder import UtteranceEncoder
from replygraph.models.masked_transformer.train.network import SecondStage, link_loss, rank_loss
from replygraph.models.masked_transformer.windows import Structure, padded, window_inputs

_CHOOSING_SCORES = {"tree": ("parent_accuracy",), "chat": ("link_f", "one_to_one")}
_POOLS, _LEAST_POOL_STEPS = 8, 32


@dataclass(frozen=True)
class Example:
    """One target, with the structure that its mask is built from."""

    encoded: Encoded
    structure: Structure
    target: int


class FrozenTask:
    """The first stage. With the vectors at hand, a batch can mix targets from anywhere."""

    def __init__(
        self, train: Sequence[Encoded], dev: Sequence[Encoded], config: MaskedConfig
    ) -> None:
        self._train, self._dev, self._config = train, dev, config
        self._sizes = np.array([len(each.stretch.targets) for each in train])
        self.steps = -(-int(self._sizes.sum()) // config.batch)

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        stage, config = cast(SecondStage, network), self._config
        step = 0
        for pool, last_step in self._pools(random):
            done = (epoch + (step + last_step) / 2 / self.steps) / config.epochs
            examples = _examples(stage, pool, config.scheduled_sampling * done, random)
            for batch in _batches(examples, last_step - step, random):
                yield _loss(stage, batch)
            step = last_step

    def validate(self, network: nn.Module) -> dict[str, float]:
        return _dev_scores(cast(SecondStage, network), self._dev, self._config)

    def _pools(self, random: np.random.Generator) -> Iterator[tuple[list[Encoded], int]]:
        """Parts of an epoch, with their last steps. Each is sampled with the latest weights."""
        order = random.permutation(len(self._train))
        pools = min(_POOLS, len(order), max(self.steps // _LEAST_POOL_STEPS, 1))
        targets = 0
        for members in np.array_split(order, pools):
            targets += int(self._sizes[members].sum())
            yield [self._train[index] for index in members], -(-targets // self._config.batch)


class Whole(nn.Module):
    def __init__(self, encoder: UtteranceEncoder, second_stage: SecondStage) -> None:
        super().__init__()
        self.encoder, self.second_stage = encoder, second_stage


class UnfrozenTask:
    """The second stage. A batch has runs of consecutive targets, which share their vectors."""

    def __init__(
        self, train: Sequence[Stretch], dev: Sequence[Stretch], config: MaskedConfig
    ) -> None:
        self._dev, self._config = dev, config
        self._runs = [run for stretch in train for run in _runs(stretch, config.unfrozen_batch)]
        self._count = max(round(config.unfrozen_share * len(self._runs)), 1)
        span = np.mean([run.targets[-1] + 1 - run.targets[0] for run in self._runs])
        self.steps = min(max(round(self._count * span / config.unfrozen_batch), 1), self._count)

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        whole = cast(Whole, network)
        reach = Stretch.reach if self._config.scheduled_sampling else Stretch.gold_reach
        for members in np.array_split(
            random.permutation(len(self._runs))[: self._count], self.steps
        ):
            runs = encode_stretches([self._runs[i] for i in members], whole.encoder.encode, reach)
            examples = _examples(whole.second_stage, runs, self._config.scheduled_sampling, random)
            yield _loss(whole.second_stage, examples)

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        whole = cast(Whole, network)
        dev = encode_stretches(self._dev, whole.encoder.encode)
        return _dev_scores(whole.second_stage, dev, self._config)


def _runs(stretch: Stretch, span: int) -> Iterator[Stretch]:
    first, length = stretch.targets[0], stretch.targets[-1] + 1 - stretch.targets[0]
    count = -(-length // span)
    for _, targets in groupby(stretch.targets, key=lambda row: (row - first) * count // length):
        yield replace(stretch, targets=list(targets))


def _examples(
    network: SecondStage, encoded: Sequence[Encoded], sampled: float, random: np.random.Generator
) -> list[Example]:
    structures = sampled_structures(network, encoded, sampled, random)
    return [
        Example(each, structure, target)
        for each, structure in zip(encoded, structures, strict=True)
        for target in each.stretch.targets
    ]


def _batches(
    examples: Sequence[Example], count: int, random: np.random.Generator
) -> Iterator[list[Example]]:
    """Windows of like length go together, which halves the work on short trees."""
    if not count:
        return
    lengths = [min(e.target + 1, e.encoded.stretch.conversation.spec.window) for e in examples]
    batches = np.array_split(np.argsort(lengths + random.random(len(examples))), count)
    for number in random.permutation(count):
        yield [examples[index] for index in batches[number]]


def _loss(network: SecondStage, examples: Sequence[Example]) -> Tensor:
    windows, gold, vectors = [], [], []
    for each in examples:
        stretch = each.encoded.stretch
        parents = stretch.gold[each.target]
        windows.append(window := stretch.conversation.window(each.target, each.structure, parents))
        gold.append((window.rows[:, None] == parents).any(axis=1))
        vectors.append(each.encoded.vectors[each.encoded.rows.searchsorted(window.rows)])
    length = max(map(len, gold))
    labels: dict[str, Any] = {
        "gold": padded(gold, length),
        "real": padded([np.ones_like(own) for own in gold], length),
    }
    stacked = nn.utils.rnn.pad_sequence(vectors, batch_first=True, padding_side="left")
    inputs = to_device(window_inputs(windows, length), network)
    logits = network(stacked.to(inputs["mask"].device), **inputs)[0]
    loss = rank_loss if stretch.conversation.spec.is_tree else link_loss
    return loss(logits, **to_device(labels, network))


def _dev_scores(
    network: SecondStage, dev: Sequence[Encoded], config: MaskedConfig
) -> dict[str, float]:
    scores = pooled_scores(count_links(network, dev))
    return {
        TITLES[name]: scores[name] for name in _CHOOSING_SCORES[config.structure] if name in scores
    }
