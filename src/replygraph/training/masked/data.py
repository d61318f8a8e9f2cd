"""Labelled channels as the Masked Hierarchical Transformer sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.events import Indices
from replygraph.features.transcript import LOOK_BACK
from replygraph.features.windows import Conversation, Structure, WindowSpec
from replygraph.messages import written_positions

_LINKED_SHARE_OF_A_TREE = 0.7  # parents get deleted; but far fewer links are reply clicks
_ODD_SHARE_OF_A_TREE = 0.01  # of starts and second parents


@dataclass(frozen=True)
class Stretch:
    """Targets of one conversation, by row. In `gold`, a line of context has no ancestors."""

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
    return list(map(int, np.flatnonzero(np.isin(conversation.lines, part.scored))))


def _in_tree_reach(row: int, parent: int) -> bool:
    return parent == 0 or 0 < row - parent <= LOOK_BACK
