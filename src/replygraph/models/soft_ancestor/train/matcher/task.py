"""What the encoder and the network learn together.

The links alone would teach the encoder little, since most are plain from who spoke when. So it also
learns to find each parent, and each start, from the text alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, pad

from replygraph.models.soft_ancestor.matcher import (
    READING_WIDTH,
    Embedder,
    equal_lengths,
    is_legible,
)
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Example
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.matcher.encoder import Shapes, UpperEncoder
from replygraph.models.soft_ancestor.train.matching import Match
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.models.soft_ancestor.train.task import link_loss, negative_log_likelihood
from replygraph.runtime import on_all_cores
from replygraph.training.loop import to_tensors

_TEXT_LOSS = 0.7
_SHARPNESS = 12.0  # turns the cosine of a reply and a parent into a logit
_UNREAD_STEPS = 0.12  # their share; they keep the network able to link what it cannot read
_SUBWORD_DROPOUT = 0.12
_PADDED_TO = 128  # subwords in a step, since each new size of a product costs time in 16 bits
_MOST_CACHED_TEXTS = 400_000  # about 7 GB

States = NDArray[np.float16]  # of one text, (subwords, width)


class LowerStates:
    """The output of the encoder's frozen layers, which run in 8 bits as they will in use."""

    def __init__(self, embedder: Embedder, session: Any) -> None:
        self._embedder, self._session = embedder, session
        self.cache: dict[str, tuple[States, bool]] = {}

    def of(self, texts: Sequence[str]) -> list[tuple[States, bool]]:
        """Each text's states, and whether it is legible."""
        if len(self.cache) > _MOST_CACHED_TEXTS:
            self.cache.clear()
        missing = [text for text in dict.fromkeys(texts) if text not in self.cache]
        ids = self._embedder.ids(missing)

        def encode(members: list[int]) -> None:
            vectors = self._embedder.vectors([ids[member] for member in members])
            states = self._session.run(None, {"vectors": vectors})[0].astype(np.float16)
            for member, own in zip(members, states, strict=True):
                self.cache[missing[member]] = own, is_legible(ids[member])

        on_all_cores(encode, list(equal_lengths(list(map(len, ids)))))
        return [self.cache[text] for text in texts]


def by_length(states: Sequence[States]) -> tuple[Tensor, Shapes, Tensor]:
    """The upper layers' input, and each text's place in their output."""
    order = np.argsort(list(map(len, states)), kind="stable")
    lengths, counts = np.unique(list(map(len, states)), return_counts=True)
    joined = torch.from_numpy(np.concatenate([states[at] for at in order])).float()
    shapes = list(zip(counts.tolist(), lengths.tolist(), strict=True))
    return joined, shapes, torch.from_numpy(np.argsort(order))


class JointNetwork(nn.Module):
    """All that learns."""

    def __init__(self, upper: UpperEncoder, network: SoftAncestorNetwork) -> None:
        super().__init__()
        self.upper, self.network = upper, network


class MatcherTask:
    """The losses and the dev score, for the training loop."""

    def __init__(
        self, examples: Examples, dev: Sequence[Example], lower: LowerStates, config: Config
    ) -> None:
        self.steps = examples.steps
        self._examples, self._dev, self._lower, self._config = examples, dev, lower, config

    def losses(
        self, network: nn.Module, random: np.random.Generator, epoch: int
    ) -> Iterator[Tensor]:
        assert isinstance(network, JointNetwork)
        assert network.network.matching
        for example in self._examples.epoch(random):
            inputs, by_text = to_tensors(example.inputs), torch.zeros(())
            inputs["readings"] = torch.zeros(len(example.texts), READING_WIDTH)
            if random.random() >= _UNREAD_STEPS:
                readings = inputs["readings"] = self._read(network.upper, example, random)
                match = network.network.matching(readings, inputs["candidates"], inputs["allowed"])
                by_text = _text_loss(match, inputs["candidates"], example)
            total = link_loss(network.network(inputs), example, self._config.thread_loss)
            yield (total + _TEXT_LOSS * by_text) / self._config.window

    @torch.no_grad()
    def validate(self, network: nn.Module) -> dict[str, float]:
        """The share of dev's labelled messages whose best candidate is right."""
        assert isinstance(network, JointNetwork)
        right = []
        for example in self._dev:
            inputs = to_tensors(example.inputs) | {"readings": self._read(network.upper, example)}
            best = network.network(inputs)[-1].argmax(1, keepdim=True).numpy()
            has_parent = example.gold_parents.any(axis=1, keepdims=True)
            gold = np.where(has_parent, example.gold_parents, example.gold_thread)
            right += np.take_along_axis(gold, best, axis=1)[gold.any(axis=1), 0].tolist()
        return {"accuracy": 100 * sum(right) / max(len(right), 1)}

    def _read(
        self, upper: UpperEncoder, example: Example, random: np.random.Generator | None = None
    ) -> Tensor:
        """The readings of its nodes. With `random`, some subwords are left out."""
        states, legible = zip(*self._lower.of(example.texts.tolist()), strict=True)
        if random:
            states = tuple(_thinned(each, random) for each in states)
        joined, shapes, places = by_length(states)
        padding = 2 + -(len(joined) + 2) % _PADDED_TO  # one more text, of two subwords or more
        with torch.autocast("cpu", torch.bfloat16, enabled=self._config.matcher_bfloat16):
            readings: Tensor = upper(pad(joined, (0, 0, 0, padding)), [*shapes, (1, padding)])
        return readings.float().index_select(0, places) * torch.tensor(legible)[:, None]


def _thinned(states: States, random: np.random.Generator) -> States:
    stays = random.random(len(states)) >= _SUBWORD_DROPOUT
    stays[:2] = stays[-1] = True  # the two marks, and the first word
    return states[stays]


def _text_loss(match: Match, candidates: Tensor, example: Example) -> Tensor:
    """Of finding each parent among all the texts of the window, and of telling the starts."""
    gold = torch.from_numpy(example.gold_parents)
    is_itself = torch.eye(*match.answers.shape, dtype=torch.bool)
    is_parent = torch.zeros(is_itself.shape).scatter_add(1, candidates, gold.float()) > 0
    parents = (_SHARPNESS * match.answers).masked_fill(is_itself, -1e4).log_softmax(1)
    shows_starts = gold.any(dim=1) & torch.from_numpy(example.visibility[:, 0] == 0)
    starts = binary_cross_entropy_with_logits(
        match.starts[shows_starts, 0], gold[shows_starts, 0].float(), reduction="sum"
    )
    return negative_log_likelihood(parents, is_parent & ~is_itself) + starts
