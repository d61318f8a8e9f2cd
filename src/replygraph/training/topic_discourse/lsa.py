"""Word vectors by latent semantic analysis of the training text."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from replygraph.features.bags import Bags
from replygraph.training.topic_discourse.batches import sparse

_RUN = 4  # utterances in a row
_SPARE_DIMENSIONS, _ITERATIONS = 20, 6


def lsa_vectors(utterances: Sequence[str], bags: Bags, width: int) -> Tensor:
    """Shape (words, width), at unit length, so that a rare word counts as a common one does."""
    runs = ["\n".join(utterances[at : at + _RUN]) for at in range(0, len(utterances), _RUN)]
    documents = sparse(bags.for_topics(bags.counts([*utterances, *runs])))
    rank = min(width + _SPARE_DIMENSIONS, *documents.shape)
    vectors = torch.svd_lowrank(documents, rank, _ITERATIONS)[2][:, :width]
    vectors = functional.pad(vectors, (0, width - vectors.shape[1]))
    return functional.normalize(vectors, dim=1, eps=1e-4)
