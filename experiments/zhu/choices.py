"""From labelled channels to choices, and from their scores back to the product's counts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.evaluation.labels import LabelledChannel, Parents, scored_components
from replygraph.evaluation.metrics import Counts, count
from replygraph.evaluation.predictions import Prediction
from replygraph.models.masked_transformer.features import KummerfeldFeatures
from replygraph.models.masked_transformer.windows import Conversation, WindowSpec

from ..systems.choices import Choices


@dataclass(frozen=True)
class _Part:
    """One channel's items, in the rows of its conversation."""

    channel: LabelledChannel
    conversation: Conversation
    targets: Indices
    candidates: Indices


class Windows:
    """An item for each labelled message that someone wrote.

    In a chat its candidates are the latest messages and itself; in a tree, the post and the latest.
    """

    def __init__(self, channels: Sequence[LabelledChannel], spec: WindowSpec) -> None:
        self._spec = spec
        self._parts = [_part(channel, spec) for channel in channels]

    def choices(self) -> Choices:
        texts: list[str] = []
        responses, candidates = [], []
        for part in self._parts:
            responses.append(part.targets + len(texts))
            real = part.candidates != NEVER
            candidates.append(np.where(real, part.candidates + len(texts), NEVER))
            texts += part.conversation.texts(np.arange(len(part.conversation)))
        gold = np.concatenate([_gold(part) for part in self._parts])
        features = np.concatenate([_features(part) for part in self._parts])
        return Choices(texts, np.concatenate(responses), np.concatenate(candidates), gold, features)

    def counts(self, scores: Floats) -> list[Counts]:
        """Each message gets its best candidate as its one parent; of equal ones, the latest."""
        best = scores.shape[1] - 1 - scores[:, ::-1].argmax(axis=1)
        ends = np.cumsum([len(part.targets) for part in self._parts])
        return list(map(_counts, self._parts, np.split(best, ends[:-1])))


def _part(channel: LabelledChannel, spec: WindowSpec) -> _Part:
    conversation = Conversation(channel.messages, spec)
    targets = np.flatnonzero(np.isin(conversation.lines, channel.scored))
    rows = targets[:, None] + np.arange(1 - spec.window, 1)
    if spec.is_tree:
        targets, rows = targets[targets > 0], rows[targets > 0, :-1]
        rows[:, 0] = np.minimum(rows[:, 0], 0)
    return _Part(channel, conversation, targets, np.where(rows < 0, NEVER, rows))


def _gold(part: _Part) -> NDArray[np.bool_]:
    structure = part.conversation.structure(part.channel.parents)
    gold = np.zeros(part.candidates.shape, bool)
    for item, target in enumerate(part.targets):
        for parent in structure[target]:
            gold[item] |= part.candidates[item] == parent
    return gold


def _features(part: _Part) -> NDArray[np.float16]:
    spec, lines = part.conversation.spec, part.conversation.lines
    if not (spec.pair_features and len(part.targets)):
        return np.zeros((*part.candidates.shape, len(spec.pair_features)), np.float16)
    featurizer = KummerfeldFeatures(part.channel.messages, spec.bots)
    named = featurizer.of_pairs(lines[part.targets], lines[part.candidates.clip(min=0)])
    return np.stack([named[name] for name in spec.pair_features], -1, dtype=np.float16)


def _counts(part: _Part, best: Indices) -> Counts:
    lines = part.conversation.lines.tolist()
    parents: list[Parents] = [(line,) for line in range(len(part.channel.messages))]
    for target, own, column in zip(part.targets, part.candidates, best, strict=True):
        parents[lines[target]] = (lines[own[column]],)
    return count(part.channel, Prediction(parents, scored_components(part.channel, parents), None))
