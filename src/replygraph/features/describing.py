"""All that stands between messages and a soft-ancestor network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import call

import numpy as np

from replygraph.features.encoder import Encoder
from replygraph.features.events import Floats
from replygraph.features.network_inputs import Description, FeatureSpec, Sense
from replygraph.features.runtime import on_all_cores
from replygraph.features.token_table import TokenTable
from replygraph.features.transcript import Transcript, transcribe
from replygraph.features.words import Vocabulary, is_english
from replygraph.messages import Message


@dataclass(frozen=True)
class Describer:
    """`live` describes each message as it stands when it arrives, with nothing after it."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encoder: Encoder | None
    table: TokenTable | None
    live: bool = False

    def transcribe(self, *channels: Sequence[Message]) -> Transcript:
        return transcribe(*channels, any_script=self.spec.any_script, live=self.live)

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
        for own in transcript.channels:
            if self.encodes(transcript.words[own]):
                meaning[own] = self.encoder.encode(texts[own])
        return meaning

    def encodes(self, words: Sequence[Sequence[str]]) -> bool:
        """To an English encoder all other texts are alike, which would merge threads."""
        return not self.spec.encodes_only_english or is_english(words)
