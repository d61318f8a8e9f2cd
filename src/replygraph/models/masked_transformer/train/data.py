"""Labelled channels as the network sees them, and linking them while it is still in torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from replygraph.arrays import Floats, Indices
from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel, Parents, components
from replygraph.evaluation.metrics import Counts, count
from replygraph.evaluation.predictions import Prediction
from replygraph.messages import written_positions
from replygraph.models.base import LOOK_BACK
from replygraph.models.masked_transformer.inference import Link, Passage, search
from replygraph.models.masked_transformer.train.network import WindowNetwork
from replygraph.models.masked_transformer.windows import Conversation, Structure, WindowSpec

_LINKED_SHARE_OF_A_TREE = 0.7  # parents get deleted; but far fewer links are reply clicks
_ODD_SHARE_OF_A_TREE = 0.01  # of starts and second parents


@dataclass(frozen=True)
class Stretch:
    """Some targets of a labelled conversation, as rows. In `gold`, context has no parents."""

    channel: LabelledChannel
    conversation: Conversation
    gold: Structure
    targets: list[int]

    def reach(self) -> Indices:
        """The rows that the targets' windows can hold, whatever the structure."""
        return self.conversation.reach(self.targets)

    def gold_reach(self) -> Indices:
        """Those that they hold in training with the gold structure: in a long tree, far fewer."""
        rows = (self.conversation.rows(row, self.gold, self.gold[row]) for row in self.targets)
        return np.array(sorted(set().union(*rows)))


@dataclass(frozen=True)
class EncodedStretch:
    """A stretch with the embeddings of `rows`: all that its targets' windows can hold."""

    stretch: Stretch
    rows: Indices
    embeddings: Tensor

    def passage(self, targets: Sequence[int], parents: Structure) -> Passage:
        embeddings = self.embeddings.detach().cpu().numpy()
        return Passage(self.stretch.conversation, targets, parents, self.rows, embeddings)


def find_structure(parts: Sequence[LabelledChannel]) -> str:
    """Trees, if nearly all messages after a channel's first answer one other; else chat."""
    later = [
        (position, part.parents[position])
        for part in parts
        for position in written_positions(part.messages)[1:]
    ]
    linked = sum(bool(parents) for _, parents in later)
    odd = sum(len(parents) > 1 or position in parents for position, parents in later)
    is_tree = (
        linked >= _LINKED_SHARE_OF_A_TREE * len(later) and odd <= _ODD_SHARE_OF_A_TREE * linked
    )
    return "tree" if is_tree else "chat"


def training_stretches(
    parts: Sequence[LabelledChannel], spec: WindowSpec, what: str
) -> list[Stretch]:
    """The targets that a loss can be computed for. `what` names the data in an error."""
    stretches, reachable = [], False
    for part in parts:
        conversation = Conversation(part.messages, spec)
        gold = conversation.structure(part.parents)
        targets = [row for row in _scored_rows(part, conversation) if gold[row]]
        if spec.is_tree:
            # With one candidate, or with the parent out of reach, a softmax has nothing to learn.
            targets = [row for row in targets if row > 1 and _in_tree_reach(row, gold[row][0])]
        reachable |= any(
            spec.is_tree or 0 < row - parent < spec.window
            for row in targets
            for parent in gold[row]
        )
        if targets:
            stretches.append(Stretch(part, conversation, gold, targets))
    if not reachable:
        needed = "two or more candidates" if spec.is_tree else f"a window of {spec.window} messages"
        raise ReplyGraphError(
            f"{what}: no label is usable: masked-transformer learns from replies whose 'reply_to' "
            f"names a parent among {needed}; threads alone, or their starts, are not enough"
        )
    return stretches


def scoring_stretches(parts: Sequence[LabelledChannel], spec: WindowSpec) -> list[Stretch]:
    """Every message from the first scored one to the last; in a tree, from its start."""
    stretches = []
    for part in parts:
        conversation = Conversation(part.messages, spec)
        if rows := _scored_rows(part, conversation):
            targets = list(range(0 if spec.is_tree else rows[0], rows[-1] + 1))
            gold = conversation.structure(part.parents)
            stretches.append(Stretch(part, conversation, gold, targets))
    return stretches


def _scored_rows(part: LabelledChannel, conversation: Conversation) -> list[int]:
    return [int(row) for row in np.flatnonzero(np.isin(conversation.lines, part.scored))]


def _in_tree_reach(row: int, parent: int) -> bool:
    return parent == 0 or 0 < row - parent <= LOOK_BACK


def encode_stretches(
    stretches: Sequence[Stretch],
    encode: Callable[[Sequence[str]], Tensor],
    reach: Callable[[Stretch], Indices] = Stretch.reach,
) -> list[EncodedStretch]:
    """Each message is encoded once for all targets of its stretch."""
    rows = [reach(each) for each in stretches]
    texts = [each.conversation.texts(own) for each, own in zip(stretches, rows, strict=True)]
    joined = encode([text for own in texts for text in own])
    embeddings = joined.split([len(own) for own in rows])
    return [EncodedStretch(*each) for each in zip(stretches, rows, embeddings, strict=True)]


def sampled_structures(
    network: WindowNetwork,
    encoded: Sequence[EncodedStretch],
    share: float,
    random: np.random.Generator,
) -> list[Structure]:
    """The structures that training builds its masks from, with scheduled sampling.

    Each target, with the chance `share`, gets the parent that the network picks given the
    structure so far, in place of its gold one.
    """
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
    network: WindowNetwork,
    encoded: Sequence[EncodedStretch],
    *,
    beam: int = 1,
    gold_mask: bool = False,
) -> list[Counts]:
    """Link each stretch, and count how the links compare with its labels.

    The masks come from the network's own links, or with `gold_mask` from the labels.
    """
    passages = []
    for each in encoded:
        gold = each.stretch.gold
        passages.append(each.passage(each.stretch.targets, gold if gold_mask else [()] * len(gold)))
    counts = []
    for each, links in zip(encoded, find_links(network, passages, beam), strict=True):
        channel, lines = each.stretch.channel, each.stretch.conversation.lines.tolist()
        parents: list[Parents] = [(line,) for line in range(len(channel.messages))]
        for link in links:
            parents[lines[link.target]] = (lines[link.parent],)
        counts.append(count(channel, Prediction(parents, components(parents), None)))
    return counts


def find_links(
    network: WindowNetwork, passages: Sequence[Passage], beam: int = 1
) -> list[tuple[Link, ...]]:
    """The search that `link` runs, with the network in torch."""

    @torch.no_grad()
    def run(inputs: dict[str, NDArray[Any]]) -> list[Floats]:
        return [output.cpu().numpy() for output in network(**to_device(inputs, network))]

    training = network.training
    try:
        network.eval()
        return search(passages, run, beam=beam, state_width=network.state_width)
    finally:
        network.train(training)


def to_device(arrays: dict[str, NDArray[Any]], network: WindowNetwork) -> dict[str, Tensor]:
    device = network.output.weight.device
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
