"""All that stands between messages and a soft-ancestor network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import call

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.features.network_inputs import Description, FeatureSpec, Sense
from replygraph.features.runtime import on_all_cores
from replygraph.features.token_table import TokenTable
from replygraph.features.transcript import LOOK_AHEAD, LOOK_BACK, Transcript, transcribe
from replygraph.features.words import Vocabulary, is_english
from replygraph.messages import Message

# So that results stay put, a long channel is scored in steps of this many rows, each with a margin
# after it. The encoder's batches end where the features of that margin stop looking.
STEP, MARGIN_AFTER = 144, 16
_MOST_PADDING = 24  # subwords; they cost about as much as one more batch


@dataclass(frozen=True)
class Describer:
    """`live` describes each message as it stands when it arrives, with nothing after it."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encoder: Encoder | None
    table: TokenTable | None
    live: bool = False

    def transcribe(self, *channels: Sequence[Message]) -> Transcript:
        any_script, stays_put = self.spec.any_script, self.spec.stays_put
        return transcribe(*channels, any_script=any_script, live=self.live, stays_put=stays_put)

    def describe(self, transcript: Transcript, sense: Sense | None = None) -> Description:
        """`sense` spares the work where these texts have been described before."""
        found = sense or self.sense(transcript)
        return Description(transcript, self.spec, self.vocabulary, lambda: found)

    def sense(self, transcript: Transcript) -> Sense:
        texts = transcript.encoder_texts()
        parts: list[Callable[[], Floats | None]] = [
            lambda: self._meanings(transcript, texts),
            lambda: self.table.encode(texts) if self.table else None,
        ]
        return Sense(*on_all_cores(call, parts) if self.encoder else map(call, parts))

    def _meanings(self, transcript: Transcript, texts: Sequence[str]) -> Floats | None:
        if not self.encoder:
            return None
        meaning = np.zeros((len(texts), self.encoder.spec.width), np.float32)
        # Each channel by itself, so that its links do not depend on those beside it.
        for channel in transcript.channels:
            words, own = transcript.words[channel], texts[channel]
            if self.spec.stays_put:
                stops = range(STEP + MARGIN_AFTER + LOOK_AHEAD, len(own), STEP)
                groups = [
                    range(start, stop)
                    for start, stop in pairwise([0, *stops, len(own)])
                    if self.encodes(words[max(start - LOOK_BACK, 0) : stop])
                ]
                meaning[channel] = self.encoder.encode(own, groups, _MOST_PADDING)
            elif self.encodes(words):
                meaning[channel] = self.encoder.encode(own)
        return meaning

    def encodes(self, words: Sequence[Sequence[str]]) -> bool:
        """To an English encoder all other texts are alike, which would merge threads."""
        return not self.spec.encodes_only_english or is_english(words)
