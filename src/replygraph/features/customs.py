"""What kind of place a channel is, as far as its messages show. No model is told the platform."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Feature
from replygraph.features.transcript import Transcript

_MESSAGES_BEFORE = 80


def custom_features(transcript: Transcript) -> Iterator[Feature]:
    """The channel's habits, and the opener's part in it."""
    rows, authors = transcript.rows, transcript.authors
    start, stop = transcript.back(rows, _MESSAGES_BEFORE), transcript.stop(rows)

    def around(trait: NDArray[Any]) -> NDArray[Any]:
        totals = np.concatenate([[0], trait]).cumsum(dtype=np.float64)
        return np.asarray((totals[stop] - totals[start]) / (stop - start))

    previous = transcript.own_previous
    yield "channel_addresses", around(transcript.addressees != NEVER)
    yield "channel_continues", around((previous != NEVER) & (previous == rows - 1))
    is_newcomer = transcript.has_author & ((previous == NEVER) | (rows - previous > 30))
    yield "channel_newcomers", around(is_newcomer)
    length = np.log1p([wording.letters for wording in transcript.wordings]) / 5
    yield "length", length
    yield "channel_length", (usual := around(length))
    yield "length_for_channel", length - usual
    yield "author_share", transcript.spoke.count(authors, start, stop) / (stop - start)
    yield "by_opener", transcript.has_author & (authors == authors[transcript.first])
