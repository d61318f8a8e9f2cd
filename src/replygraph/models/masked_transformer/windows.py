"""What the network reads for one target: a window of its history, and who may attend to whom.

A line is a position among all of a channel's messages. A row counts only those that someone wrote.
"""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from replygraph.arrays import Indices
from replygraph.messages import Message, written_positions
from replygraph.models.base import LOOK_BACK
from replygraph.models.masked_transformer.features import KummerfeldFeatures
from replygraph.text.mentions import MAX_CHARACTERS

STRUCTURES = ("tree", "chat")
MASKS = ("ancestor", "temporal", "none")
LEAST_WINDOW = 4  # the opening post, the latest message, the gold parent and the target
_FEATURIZED_TOGETHER = 64  # targets

# Of shape (messages, messages), and True at [i, j] where i attends to j.
Mask = NDArray[np.bool_]
# For each row, the rows of its parents. With none but itself, it has no ancestors.
Structure = Sequence[tuple[int, ...]]


@dataclass(frozen=True, kw_only=True)
class WindowSpec:
    """How a trained network expects its windows. The fields are the settings of those names."""

    structure: str
    window: int
    mask: str
    mask_depth: int | None
    authors: bool
    pair_features: tuple[str, ...]
    bots: tuple[str, ...]
    siamese: bool

    def __post_init__(self) -> None:
        if self.structure not in STRUCTURES or self.mask not in MASKS:
            raise ValueError("its structure or its mask is unknown")
        if not LEAST_WINDOW <= self.window <= LOOK_BACK:
            raise ValueError("its window is out of range")

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """From the `features` of a model's config.json."""
        return cls(
            structure=stored["structure"],
            window=int(stored["window"]),
            mask=stored["mask"],
            mask_depth=None if stored["mask_depth"] is None else int(stored["mask_depth"]),
            authors=bool(stored["authors"]),
            pair_features=tuple(map(str, stored["pair_features"])),
            bots=tuple(map(str, stored["bots"])),
            siamese=bool(stored["siamese"]),
        )

    @property
    def is_tree(self) -> bool:
        return self.structure == "tree"


@dataclass(frozen=True)
class Window:
    """`rows` ends with the target. `features` has the shape (rows, features), if there are any."""

    rows: Indices
    mask: Mask
    features: NDArray[np.float16] | None


class Conversation:
    """A stretch of one channel, with a row for each message that someone wrote."""

    def __init__(self, lines: Sequence[Message], spec: WindowSpec) -> None:
        self.spec = spec
        self.lines: Indices = np.array(written_positions(lines), np.int64)
        self._messages = lines
        self._feature_cache: dict[int, NDArray[np.float16]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def structure(self, parents: Sequence[Sequence[int]]) -> list[tuple[int, ...]]:
        """From each line's parents as lines to each row's parents as rows."""
        row_of = {line: row for row, line in enumerate(self.lines.tolist())}
        return [tuple(row_of[p] for p in parents[line] if p in row_of) for line in row_of]

    def reach(self, targets: Sequence[int] | Indices) -> Indices:
        """The rows that can be in a window of one of these ascending targets."""
        back = LOOK_BACK if self.spec.is_tree else self.spec.window - 1
        needed = np.zeros(targets[-1] + 1, bool)
        needed[0] = self.spec.is_tree
        for target in targets:
            needed[max(target - back, 0) : target + 1] = True
        return np.flatnonzero(needed)

    def texts(self, rows: Indices) -> list[str]:
        """What the encoder reads."""
        texts = []
        for line in self.lines[rows]:
            message = self._messages[line]
            prefix = f"<{message.author}> " if self.spec.authors and message.author else ""
            texts.append(prefix + message.text[:MAX_CHARACTERS])
        return texts

    def window(self, target: int, structure: Structure, gold: Sequence[int] = ()) -> Window:
        rows = self.rows(target, structure, gold)
        return Window(np.array(rows), self._mask(rows, structure), self._features(rows))

    def rows(self, target: int, structure: Structure, gold: Sequence[int] = ()) -> list[int]:
        """The rows of a target's window. In training it holds the first of the `gold` parents."""
        size = self.spec.window
        if not self.spec.is_tree or target < size:
            return list(range(max(target + 1 - size, 0), target + 1))
        history = {row: structure[row] for row in (0, *range(max(target - LOOK_BACK, 1), target))}
        # The latest messages stay too, or old ancestors would crowd out the likeliest parents.
        keep = {0, *range(target + 1 - size // 2, target), *gold[:1]}
        return [*prune_leaves(history, size - 1, keep), target]

    def _mask(self, rows: list[int], structure: Structure) -> Mask:
        if self.spec.mask == "none":
            return np.ones((len(rows), len(rows)), bool)
        if self.spec.mask == "temporal":
            mask = temporal_mask(len(rows), self.spec.mask_depth)
        else:
            place = {row: index for index, row in enumerate(rows)}
            # In a tree, a parent that was cut off still leads up to the opening post.
            parents = [
                [place.get(p, 0) for p in structure[row] if p in place or self.spec.is_tree]
                for row in rows[:-1]
            ]
            mask = ancestor_mask(parents, self.spec.mask_depth)
        if self.spec.siamese:
            mask[:-1, -1] = False
        return mask

    def _features(self, rows: list[int]) -> NDArray[np.float16] | None:
        if not self.spec.pair_features:
            return None
        target = rows[-1]
        if rows[0] != target + 1 - len(rows):
            return self._featurize(np.array([rows])).squeeze(0)
        # Most windows are the latest messages. Those are far quicker to featurize many at a time.
        first = target - target % _FEATURIZED_TOGETHER
        if first not in self._feature_cache:
            targets = np.arange(first, min(first + _FEATURIZED_TOGETHER, len(self)))
            latest = targets[:, None] + np.arange(1 - self.spec.window, 1)
            self._feature_cache[first] = self._featurize(latest.clip(min=0))
        return self._feature_cache[first][target - first, -len(rows) :]

    def _featurize(self, windows: Indices) -> NDArray[np.float16]:
        features = self._kummerfeld.of_pairs(self.lines[windows[:, -1]], self.lines[windows])
        return np.stack([features[name] for name in self.spec.pair_features], -1, dtype=np.float16)

    @cached_property
    def _kummerfeld(self) -> KummerfeldFeatures:
        return KummerfeldFeatures(self._messages, self.spec.bots)


def ancestor_mask(parents: Sequence[Sequence[int]], depth: int | None = None) -> Mask:
    """Zhu et al.'s mask. `parents` has the places of the parents of each message but the target.

    With `depth`, a message sees only the ancestors that are at most so many links away.
    """
    size = len(parents) + 1
    links_away = np.where(np.eye(size), 0, np.inf)  # rule 2: itself; rule 4: nothing else
    for child, own in enumerate(parents):
        for parent in own:  # rule 3: its ancestors
            np.minimum(links_away[child], links_away[parent] + 1, out=links_away[child])
    mask = links_away <= (size if depth is None else depth)
    mask[:, -1] = True  # rule 1: the target
    return mask


def temporal_mask(size: int, depth: int | None = None) -> Mask:
    """In place of its ancestors, a message sees the `depth` messages before it, or all of them."""
    mask = np.tri(size, dtype=bool)
    if depth is not None:
        mask &= ~np.tri(size, k=-depth - 1, dtype=bool)
    mask[-1] = False
    mask[:, -1] = True
    return mask


def prune_leaves(
    parents: Mapping[int, Sequence[int]],
    size: int,
    keep: Container[int],
    random: np.random.Generator | None = None,
) -> list[int]:
    """Cut a tree down to `size` messages, leaf by leaf, and give those that stay, in order.

    The leaf to go is drawn with `random`, or else the oldest. Where the ancestors of those to
    `keep` are too many by themselves, the oldest of them go too.
    """
    staying = dict(sorted(parents.items()))
    replies = Counter(p for child, own in staying.items() for p in own if p != child)
    leaves = [each for each in staying if not replies[each] and each not in keep]
    while len(staying) > size and leaves:
        leaf = min(leaves) if random is None else leaves[random.integers(len(leaves))]
        leaves.remove(leaf)
        for parent in staying.pop(leaf):
            replies[parent] -= 1
            if parent in staying and not replies[parent] and parent not in keep:
                leaves.append(parent)
    excess = max(len(staying) - size, 0)
    for ancestor in [each for each in staying if each not in keep][:excess]:
        del staying[ancestor]
    return list(staying)


def window_inputs(windows: Sequence[Window], length: int) -> dict[str, NDArray[Any]]:
    """The network's inputs, but for the embeddings. Padding sees only itself."""
    sizes = np.array([len(window.rows) for window in windows])
    mask = np.tile(np.eye(length, dtype=bool), (len(windows), 1, 1))
    for own, window, size in zip(mask, windows, sizes, strict=True):
        own[-size:, -size:] = window.mask
    places = (np.arange(-length, 0) + sizes[:, None]).clip(min=0)  # from each window's start
    inputs = {"mask": mask, "places": places}
    features = [window.features for window in windows if window.features is not None]
    if features:
        inputs["features"] = padded(features, length).astype(np.float32)
    return inputs


def padded(arrays: Sequence[NDArray[Any]], length: int) -> NDArray[Any]:
    """Stacked with zeros in front, so that every window's target stands last."""
    stack = np.zeros((len(arrays), length, *arrays[0].shape[1:]), arrays[0].dtype)
    for own, array in zip(stack, arrays, strict=True):
        own[length - len(array) :] = array
    return stack
