"""Fitting a model's `Calibration` to labelled channels."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from replygraph.arrays import NEVER, Floats
from replygraph.evaluation.labels import LabelledChannel
from replygraph.linking.blocks import blocks
from replygraph.models.soft_ancestor.calibration import Calibration, Evidence
from replygraph.models.soft_ancestor.inference import SoftAncestorModel
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Mask, visibility_in

_BOUNDS = {"temperature": (0.5, 2.5), "start_lean": (-3.0, 3.0)}
_PULL = 10.0  # toward the first values, in nats for a squared step; it matters with few labels


@dataclass(frozen=True)
class Cases:
    """A model's evidence on the messages that have a gold parent among their candidates.

    `visibility` is as in `Example`. `weights` give each community the same say, and average 1.
    """

    evidence: Evidence
    gold: Mask
    visibility: Floats
    weights: Floats

    @classmethod
    def of(
        cls, model: SoftAncestorModel, channels: Sequence[LabelledChannel], config: Config
    ) -> Self | None:
        """None if there is no such message."""
        found, communities = [], []
        for channel in (each for each in channels if any(each.parents)):
            scored, visibility = set(channel.scored.tolist()), visibility_in(channel, config)
            authors = [message.author_id or message.author for message in channel.messages]
            for block, positions in blocks(channel.messages):
                for local, *scores in zip(*model.evidence([block])[0], strict=True):
                    candidates = np.where(local == NEVER, NEVER, positions[local])
                    target = int(candidates[0])
                    gold = np.isin(candidates, channel.parents[target])
                    if target in scored and gold.any():
                        own = authors[target]
                        is_own = np.array([bool(own) and authors[at] == own for at in candidates])
                        seen = visibility.of(target - candidates, is_own)
                        found.append((candidates, *scores, gold, seen))
                        communities.append(channel.community)
        if not found:
            return None
        *evidence, gold, seen = map(np.array, zip(*found, strict=True))
        sizes = Counter(communities)
        weights = np.array([len(found) / len(sizes) / sizes[name] for name in communities])
        return cls(Evidence(*evidence), gold, seen, weights)

    def losses(self, calibration: Calibration) -> NDArray[np.float64]:
        """For each message, -log P(its label), given that it has one."""
        exact = self.evidence._replace(proposed=self.evidence.proposed.astype(np.float64))
        seen = calibration.probabilities(exact) * np.exp(self.visibility)
        return np.asarray(-np.log((seen * self.gold).sum(axis=1) / seen.sum(axis=1) + 1e-9))

    def fit(self, first: Calibration, names: Collection[str] = tuple(_BOUNDS)) -> Calibration:
        """The likeliest values of these numbers. The others stay as in `first`."""
        start = np.array([asdict(first)[name] for name in names])

        def with_values(values: NDArray[np.float64]) -> Calibration:
            return replace(first, **dict(zip(names, values.tolist(), strict=True)))

        def loss(values: NDArray[np.float64]) -> float:
            pull = _PULL * np.square(values - start).sum()
            return float(self.weights @ self.losses(with_values(values)) + pull)

        bounds = [_BOUNDS[name] for name in names]
        # The steps are wide, since a calibration is applied in 32 bits.
        best = minimize(loss, start, method="L-BFGS-B", bounds=bounds, options={"eps": 1e-3})
        return with_values(best.x.round(2))
