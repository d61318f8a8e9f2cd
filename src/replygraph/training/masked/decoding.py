"""Linking with a network that is still in torch: for dev scores, and for scheduled sampling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from replygraph.evaluation.labels import Parents, components
from replygraph.evaluation.metrics import Counts, count
from replygraph.evaluation.predictions import Prediction
from replygraph.features.events import Floats, Indices
from replygraph.features.windows import Structure
from replygraph.models.structure_search import Link, Passage, search
from replygraph.training.masked.data import Stretch
from replygraph.training.masked.network import SecondStage


@dataclass(frozen=True)
class Encoded:
    """A stretch with the vectors of `rows`: all that its targets' windows can hold."""

    stretch: Stretch
    rows: Indices
    vectors: Tensor

    def passage(self, targets: Sequence[int], parents: Structure) -> Passage:
        vectors = self.vectors.detach().cpu().numpy()
        return Passage(self.stretch.conversation, targets, parents, self.rows, vectors)


def encode_stretches(
    stretches: Sequence[Stretch],
    encode: Callable[[Sequence[str]], Tensor],
    reach: Callable[[Stretch], Indices] = Stretch.reach,
) -> list[Encoded]:
    """Each message is encoded once for all targets of its stretch."""
    rows = [reach(each) for each in stretches]
    texts = [each.conversation.texts(own) for each, own in zip(stretches, rows, strict=True)]
    vectors = encode([text for own in texts for text in own]).split([len(own) for own in rows])
    return [Encoded(*each) for each in zip(stretches, rows, vectors, strict=True)]


def to_device(arrays: dict[str, NDArray[Any]], network: SecondStage) -> dict[str, Tensor]:
    device = network.output.weight.device
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}


def find_links(
    network: SecondStage, passages: Sequence[Passage], beam: int = 1
) -> list[tuple[Link, ...]]:
    @torch.no_grad()
    def run(inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        return [output.cpu().numpy() for output in network(**to_device(inputs, network))]

    training = network.training
    try:
        network.eval()
        return search(passages, run, beam=beam, state_width=network.state_width)
    finally:
        network.train(training)


def sampled_structures(
    network: SecondStage, encoded: Sequence[Encoded], share: float, random: np.random.Generator
) -> list[Structure]:
    """Scheduled sampling: each target, with the chance `share`, gets the parent that the network
    picks given the structure so far, in place of its gold one."""
    if not share:
        return [each.stretch.gold for each in encoded]
    passages, structures = [], []
    for each in encoded:
        drawn = [row for row in each.stretch.targets if random.random() < share]
        structure = list(each.stretch.gold)
        for row in drawn:
            structure[row] = ()
        passages.append(each.passage(drawn, structure))
        structures.append(structure)
    for structure, links in zip(structures, find_links(network, passages), strict=True):
        for link in links:
            structure[link.target] = (link.parent,)
    return list(structures)


def count_links(
    network: SecondStage, encoded: Sequence[Encoded], *, beam: int = 1, gold_mask: bool = False
) -> list[Counts]:
    """For each stretch. The masks come from the network's own links, unless `gold_mask`."""
    passages = [
        each.passage(each.stretch.targets, [own * gold_mask for own in each.stretch.gold])
        for each in encoded
    ]
    found = find_links(network, passages, beam)
    return [
        count(each.stretch.channel, _prediction(each.stretch, links))
        for each, links in zip(encoded, found, strict=True)
    ]


def _prediction(stretch: Stretch, links: Sequence[Link]) -> Prediction:
    lines = stretch.conversation.lines.tolist()
    parents: list[Parents] = [(line,) for line in range(len(stretch.channel.messages))]
    for link in links:
        parents[lines[link.target]] = (lines[link.parent],)
    return Prediction(parents, components(parents), None)
