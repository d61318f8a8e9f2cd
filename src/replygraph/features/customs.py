"""What kind of place a channel is, as far as its messages show. No model is told the platform."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replygraph.features.events import NEVER, Feature
from replygraph.features.scripts import length_in_letters
from replygraph.features.transcript import LOOK_AHEAD, Transcript

_MESSAGES_BEFORE = 80
_AT_SIGN = re.compile(r"(?<!\w)[@\uff20]\w")


def custom_features(transcript: Transcript) -> Iterator[Feature]:
    """The marks of chat beyond IRC, the channel's habits, and the opener's part in it."""
    rows, authors = transcript.rows, transcript.authors
    texts = [message.text for message in transcript.messages]
    yield "quotes", np.array([bool(quoted) for quoted in transcript.quotations], bool)
    yield "has_at_sign", np.array([_AT_SIGN.search(text) is not None for text in texts], bool)
    yield "is_empty", np.array([not text.strip() for text in texts], bool)

    start = np.maximum(rows - _MESSAGES_BEFORE, 0)
    stop = np.minimum(rows + LOOK_AHEAD + 1, len(rows))

    def around(trait: NDArray[Any]) -> NDArray[Any]:
        totals = np.append(0, np.cumsum(trait, dtype=np.float64))
        return np.asarray((totals[stop] - totals[start]) / (stop - start))

    previous = transcript.own_previous
    yield "channel_addresses", around(transcript.addressees != NEVER)
    yield "channel_continues", around((previous != NEVER) & (previous == rows - 1))
    is_newcomer = transcript.has_author & ((previous == NEVER) | (rows - previous > 30))
    yield "channel_newcomers", around(is_newcomer)
    length = np.log1p([length_in_letters(text) for text in transcript.plain_texts]) / 5
    yield "length", length
    yield "channel_length", around(length)
    yield "length_for_channel", length - around(length)
    yield "author_share", transcript.spoke.count(authors, start, stop) / (stop - start)
    yield "by_opener", transcript.has_author & (authors == authors[0])
