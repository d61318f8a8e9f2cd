"""The extras by name, and the arrays that they give a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats, Indices
from replygraph.features.evidence.meaning import MEANING_FEATURES, Meaning
from replygraph.features.evidence.overlap import Overlap
from replygraph.features.evidence.position import position_features
from replygraph.features.evidence.views import Surroundings
from replygraph.features.evidence.wording import Wording
from replygraph.features.lexicon import Lexicon
from replygraph.instances import Instance

MEANING, WORDING = "meaning", "wording"
EXTRAS = ("position", "overlap", MEANING, WORDING)

Describe = Callable[[Surroundings], dict[str, Floats]]


@dataclass(frozen=True, kw_only=True)
class ExtrasSpec:
    """`features` are named EXTRA/FEATURE. `known_words` have a learned vector."""

    features: tuple[str, ...]
    known_words: int

    @property
    def extras(self) -> list[str]:
        return list(dict.fromkeys(name.partition("/")[0] for name in self.features))

    def columns(self, extra: str) -> list[int]:
        return [at for at, name in enumerate(self.features) if name.startswith(f"{extra}/")]


class Evidence(NamedTuple):
    """Each has a row for the response, whose features are 0, and then one for each candidate."""

    features: Floats
    words: Indices


class Extras:
    """With no encoder, the features of `meaning` are 0, as they are now and then in training."""

    def __init__(self, lexicon: Lexicon, spec: ExtrasSpec, encoder: Encoder | None) -> None:
        self.spec = spec
        self._wording = Wording(lexicon, spec.known_words)
        describers = _describers(lexicon, self._wording)
        if encoder:
            describers[MEANING] = Meaning(encoder).features
        self._describers = {name: describers[name] for name in spec.extras if name in describers}

    def describe(self, instance: Instance) -> Evidence:
        around = Surroundings(instance)
        features = np.zeros((1 + len(instance.candidates), len(self.spec.features)), np.float32)
        named = {
            f"{extra}/{name}": values
            for extra, describe in self._describers.items()
            for name, values in describe(around).items()
        }
        for column, name in enumerate(self.spec.features):
            features[1:, column] = named.get(name, 0)
        return Evidence(features, self._wording.word_ids(around))


def feature_names(extras: Sequence[str] = EXTRAS) -> tuple[str, ...]:
    lexicon = Lexicon(["a"], [1.0])
    around = Surroundings(Instance(response="a", candidates=("a",)))
    describers = _describers(lexicon, Wording(lexicon, 0))
    return tuple(
        f"{extra}/{name}"
        for extra in EXTRAS
        if extra in extras
        for name in (MEANING_FEATURES if extra == MEANING else describers[extra](around))
    )


def _describers(lexicon: Lexicon, wording: Wording) -> dict[str, Describe]:
    overlap = Overlap(lexicon)
    return {"position": position_features, "overlap": overlap.features, WORDING: wording.features}
