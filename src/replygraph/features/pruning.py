"""Cutting a reply tree down to size, leaf by leaf."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence

import numpy as np


def prune_leaves(
    parents: Mapping[int, Sequence[int]],
    size: int,
    keep: Container[int],
    random: np.random.Generator | None = None,
) -> list[int]:
    """The messages that stay, in order. The leaf to go is drawn at random, or else the oldest.

    Where the ancestors of those to `keep` are too many by themselves, the oldest of them go too.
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
    for ancestor in [each for each in staying if each not in keep][: max(len(staying) - size, 0)]:
        del staying[ancestor]
    return list(staying)
