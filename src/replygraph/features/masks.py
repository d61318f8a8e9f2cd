"""Who may attend to whom, in a window of messages whose last one is the target.

Each mask has the shape (messages, messages), and is True at [i, j] where i attends to j.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]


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
