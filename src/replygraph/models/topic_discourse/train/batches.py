"""From a corpus to the tensors of one step."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from replygraph.arrays import Floats, Indices
from replygraph.encoders import Encoder
from replygraph.instances import Instance
from replygraph.models.topic_discourse.extras import MEANING, Evidence, Extras, ExtrasSpec
from replygraph.models.topic_discourse.features import Bags, Lexicon
from replygraph.models.topic_discourse.train.corpus import Utterance
from replygraph.progress import Progress
from replygraph.training.cache import cached_array

_CHUNK = 500


_RUN = 4  # utterances in a row
_SPARE_DIMENSIONS, _ITERATIONS = 20, 6


def sparse(matrix: csr_array) -> Tensor:
    entries = matrix.tocoo()
    places = torch.from_numpy(np.array([entries.row, entries.col], np.int64))
    values = torch.from_numpy(entries.data)
    return torch.sparse_coo_tensor(
        places, values, entries.shape, is_coalesced=True, check_invariants=False
    )


class Texts(NamedTuple):
    """What `Latents` reads, and the counts that it should reconstruct."""

    inputs: dict[str, Tensor]
    targets: dict[str, Tensor]


class UtteranceTable:
    """Utterances by number. Each distinct text is counted once."""

    def __init__(self, utterances: Sequence[Utterance], bags: Bags) -> None:
        rows: dict[str, int] = {}
        self._rows = np.array([[rows.setdefault(t, len(rows)) for t in u] for u in utterances])
        self._counts = bags.counts(list(rows))
        self._topic_bags = bags.for_topics(self._counts)
        self._role_bags = bags.for_roles(self._counts)
        self._topic_counts = bags.topic_counts(self._counts)

    def __len__(self) -> int:
        return len(self._rows)

    def texts(self, numbers: Indices) -> Texts:
        own = self._rows[numbers, 0]
        contexts, places = np.unique(self._rows[numbers, 1], return_inverse=True)
        context_of = torch.from_numpy(places)
        inputs = {
            "topic_bags": sparse(self._topic_bags[own]),
            "role_bags": sparse(self._role_bags[own]),
            "contexts": sparse(self._topic_bags[contexts]),
            "context_of": context_of,
        }
        targets = {
            "counts": sparse(self._counts[own]),
            "context_counts": sparse(self._topic_counts[contexts]),
            "context_of": context_of,
        }
        return Texts(inputs, targets)


class Batch(NamedTuple):
    """`slots` (instances, 1 + candidates) has each text's row in `texts`."""

    texts: Texts
    slots: Tensor
    inputs: dict[str, Tensor]
    answers: Tensor


class InstanceTable:
    def __init__(
        self, instances: Sequence[Instance], bags: Bags, evidence: Sequence[Evidence] | None
    ) -> None:
        self.evidence = evidence
        self.answers = torch.tensor([each.answer for each in instances])
        self._sizes = np.array([1 + len(each.candidates) for each in instances])
        self._starts = np.cumsum(self._sizes) - self._sizes
        utterances = [Utterance(*own) for each in instances for own in each.in_context()]
        self._utterances = UtteranceTable(utterances, bags)

    def __len__(self) -> int:
        return len(self._sizes)

    def batch(self, numbers: Indices) -> Batch:
        sizes = self._sizes[numbers]
        places = np.arange(sizes.max())
        filled = places < sizes[:, None]
        slots = (np.cumsum(filled) - 1).reshape(filled.shape)
        inputs = {"real": (filled & (places > 0)).astype(np.float32)}
        if self.evidence is not None:
            chosen = [self.evidence[number] for number in numbers]
            inputs["features"] = np.concatenate([each.features for each in chosen])[slots]
            inputs["words"] = np.concatenate([each.words for each in chosen])[slots]
        return Batch(
            self._utterances.texts((self._starts[numbers, None] + places)[filled]),
            torch.from_numpy(slots),
            {name: torch.from_numpy(array) for name, array in inputs.items()},
            self.answers[numbers],
        )


def describe_all(
    instances: Sequence[Instance],
    lexicon: Lexicon,
    spec: ExtrasSpec,
    encoder: Encoder | None,
    progress: Progress,
) -> list[Evidence]:
    columns = spec.columns(MEANING)
    meaning_spec = ExtrasSpec(features=tuple(spec.features[at] for at in columns), known_words=0)
    others, meaning = Extras(lexicon, spec, None), Extras(lexicon, meaning_spec, encoder)

    def encode(chunk: Sequence[Instance]) -> Floats:
        return np.concatenate([meaning.describe(each).features for each in chunk])

    evidence = []
    with progress.task("Describing", len(instances)) as advance:
        for start in range(0, len(instances), _CHUNK):
            chunk = instances[start : start + _CHUNK]
            described = [others.describe(each) for each in chunk]
            if encoder:
                key = [repr(encoder.spec), meaning_spec.features, [i.in_context() for i in chunk]]
                rows = cached_array(key, partial(encode, chunk))
                ends = np.cumsum([len(each.features) for each in described])
                for each, own in zip(described, np.split(rows, ends[:-1]), strict=True):
                    each.features[:, columns] = own
            evidence += described
            advance(len(chunk))
    return evidence


def lsa_vectors(utterances: Sequence[str], bags: Bags, width: int) -> Tensor:
    """Shape (words, width), at unit length, so that a rare word counts as a common one does."""
    runs = ["\n".join(utterances[at : at + _RUN]) for at in range(0, len(utterances), _RUN)]
    documents = sparse(bags.for_topics(bags.counts([*utterances, *runs])))
    rank = min(width + _SPARE_DIMENSIONS, *documents.shape)
    vectors = torch.svd_lowrank(documents, rank, _ITERATIONS)[2][:, :width]
    vectors = functional.pad(vectors, (0, width - vectors.shape[1]))
    return functional.normalize(vectors, dim=1, eps=1e-4)
