"""The extras of the training instances. Those of the sentence encoder are kept on disk."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.features.evidence.extras import MEANING, Evidence, Extras, ExtrasSpec
from replygraph.features.lexicon import Lexicon
from replygraph.instances import Instance
from replygraph.progress import Progress
from replygraph.training.cache import cached_array

_CHUNK = 500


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
                key = [asdict(encoder.spec), meaning_spec.features, [i.in_context() for i in chunk]]
                rows = cached_array(key, partial(encode, chunk))
                ends = np.cumsum([len(each.features) for each in described])
                for each, own in zip(described, np.split(rows, ends[:-1]), strict=True):
                    each.features[:, columns] = own
            evidence += described
            advance(len(chunk))
    return evidence
