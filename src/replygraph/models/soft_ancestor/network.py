"""What a soft-ancestor network is to the code that runs it."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Floats, Indices
from replygraph.features.network_inputs import Inputs

Network = Callable[[Inputs], Floats]


def tempered(network: Network, temperature: float) -> Network:
    """A temperature above 1 tempers a network that is surer than it should be."""

    def run(inputs: Inputs) -> Floats:
        weights = network(inputs) ** np.float32(1 / temperature)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    return network if temperature == 1 else run


def allowed_candidates(
    rows: Indices, candidates: Indices, known_parents: Indices, known_threads: Indices
) -> NDArray[np.bool_]:
    """Rule out what contradicts the input. So known links shape the threads that others see."""
    own, theirs = known_threads[rows, None], known_threads[candidates]
    allowed = (candidates != NEVER) & ((own == NEVER) | (theirs == NEVER) | (own == theirs))
    continues = ((own != NEVER) & (own == theirs) & allowed)[:, 1:].any(axis=1)
    allowed[continues] &= (own == theirs)[continues]
    allowed[continues, 0] = False
    linked = known_parents != NEVER
    allowed[linked] = (candidates == known_parents[:, None])[linked]
    allowed[:, 0] |= ~allowed.any(axis=1)
    return np.asarray(allowed)
