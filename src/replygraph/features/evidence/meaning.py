"""How near a response is to a candidate for a sentence encoder, whole and word by word."""

from collections import OrderedDict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.features.evidence.views import PAIRS, Space, Surroundings, View, columns

_REMEMBERED = 2000  # sentences; each takes about 40 KB
_CLOSE = 0.5
_ALIGNED_PAIRS = (("text", "text"), ("with_tail", "text"), ("with_tail", "with_lead"))
_ALIGNMENTS = ("response_aligned", "candidate_aligned", "best_aligned", "closely_aligned")

MEANING_FEATURES = (
    *(f"cosine:{ours}:{theirs}" for ours, theirs in PAIRS),
    *(f"{name}:{ours}:{theirs}" for ours, theirs in _ALIGNED_PAIRS for name in _ALIGNMENTS),
    "has_meaning",
)


class _Encoded(NamedTuple):
    """All at unit length. A subword's weight is its pull on the sentence's vector."""

    whole: Floats
    subwords: Floats
    weights: Floats


class Meaning:
    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._encoded: OrderedDict[str, _Encoded] = OrderedDict()

    def features(self, around: Surroundings) -> dict[str, Floats]:
        texts = around.texts()
        encoded = self._encode(texts)
        space = Space(texts, np.array([encoded[text].whole for text in texts]))
        features = space.compare(around, "cosine")

        def gathered(view: View) -> tuple[Floats, Floats]:
            parts = [encoded[text] for text in view]
            return np.vstack([p.subwords for p in parts]), np.hstack([p.weights for p in parts])

        for ours, theirs in _ALIGNED_PAIRS:
            response = gathered(around.response[ours])
            rows = (_aligned(*response, *gathered(views[theirs])) for views in around.candidates)
            features |= {f"{name}:{ours}:{theirs}": row for name, row in columns(rows).items()}
        return features | {"has_meaning": np.ones(len(around.candidates), np.float32)}

    def _encode(self, texts: Sequence[str]) -> dict[str, _Encoded]:
        new = [text for text in dict.fromkeys(texts) if text not in self._encoded]
        for text, states in zip(new, self._encoder.subword_vectors(new), strict=True):
            whole = _unit(states.mean(axis=0))
            inner = states[1:-1] if len(states) > 2 else states  # less the special tokens
            self._encoded[text] = _Encoded(whole, _unit(inner), (inner @ whole).clip(0.01) ** 2)
        wanted = {text: self._encoded[text] for text in texts}
        for text in wanted:
            self._encoded.move_to_end(text)
        while len(self._encoded) > _REMEMBERED:
            self._encoded.popitem(last=False)
        return wanted


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _aligned(
    ours: Floats, our_weights: Floats, theirs: Floats, weights: Floats
) -> dict[str, float]:
    """Each subword with its nearest on the other side."""
    cosines = ours @ theirs.T
    forward, backward = cosines.max(axis=1), cosines.max(axis=0)
    return {
        "response_aligned": float(forward @ our_weights / our_weights.sum()),
        "candidate_aligned": float(backward @ weights / weights.sum()),
        "best_aligned": float(np.sort(backward)[-3:].mean()),
        "closely_aligned": float(np.log1p((backward - _CLOSE).clip(0).sum())),
    }
