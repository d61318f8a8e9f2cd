"""From the network's probabilities to the confidence of each link."""

from dataclasses import asdict, dataclass, fields
from typing import NamedTuple, Self

import numpy as np

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.models.folder import ModelFolder
from replygraph.models.transcript import Transcript

_LIMITS = {
    "temperature": (0.1, 10.0),
    "start_lean": (-10.0, 10.0),
    "click_lean": (0.0, 1.0),
}

# How often people click on such a parent, as a share of how often they do on another's further up.
PREVIOUS_CLICKS, OWN_CLICKS = 0.5, 0.1
_START_ODDS = -0.6  # about the mean of the others, so that a lean leaves as many starts
_LATEST_ROWS, _CLICKED_SHARE = 100, 0.1  # with this share of given links, a chat has its clicks
_NAMED_SHARES = 0.15, 0.3  # between these shares of messages that name someone, names replace them


class Evidence(NamedTuple):
    """Each of shape (targets, candidates). The first candidate is the start."""

    candidates: Indices
    proposed: Floats  # the network's probabilities
    click_odds: Floats  # see the function of that name


def click_odds(
    transcript: Transcript, rows: Indices, candidates: Indices, known_parents: Indices
) -> Floats:
    """For each candidate of these rows, the log of how likely a link to it is to be clicked.

    It fades to 0 where the input has its clicks, since the messages that are left had none.
    So it does where people name whom they answer, as on IRC, and have no need to click.
    `known_parents` are those of all rows.
    """
    is_own = transcript.authors[candidates] == transcript.authors[rows, None]
    odds = is_own * np.float32(np.log(OWN_CLICKS))
    odds[:, 1] += np.log(PREVIOUS_CLICKS)
    odds[:, 0] = _START_ODDS
    totals = np.zeros((2, len(transcript) + 1))
    totals[:, 1:] = known_parents != NEVER, transcript.addressees != NEVER
    totals = totals.cumsum(axis=1)
    given, named = (totals[:, rows] - totals[:, transcript.back(rows, _LATEST_ROWS)]) / _LATEST_ROWS
    left = np.interp(given, (0, _CLICKED_SHARE), (1, 0)) * np.interp(named, _NAMED_SHARES, (1, 0))
    return np.asarray(odds * left[:, None], np.float32)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The few numbers that are fitted last, on messages that the networks did not learn from.

    A `temperature` above 1 makes the network less sure. `start_lean` is added to the logit of a
    start. `click_lean` is set, and not fitted: it moves the probabilities that share of the way
    toward what people click.

    A folder has them under `features`, and those of its live network with `live_` in front.
    """

    temperature: float = 1.0
    start_lean: float = 0.0
    click_lean: float = 0.0

    @classmethod
    def read(cls, folder: ModelFolder, *, live: bool = False) -> Self:
        values = {}
        with folder.parsing():
            for each in fields(cls):
                stored = folder.config.features.get("live_" * live + each.name, each.default)
                values[each.name], (least, most) = float(stored), _LIMITS[each.name]
                if not least <= values[each.name] <= most:
                    raise ValueError(f"its {each.name} is out of range")
        return cls(**values)

    def stored(self, *, live: bool = False) -> dict[str, float]:
        return {"live_" * live + name: value for name, value in asdict(self).items()}

    def probabilities(self, evidence: Evidence) -> Floats:
        weights = evidence.proposed ** np.float32(1 / self.temperature)
        weights *= np.exp(self.click_lean * evidence.click_odds)
        weights[:, 0] *= np.exp(self.start_lean, dtype=np.float32)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))
