"""All that stands between messages and a soft-ancestor network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import call

import numpy as np

from replygraph.features.events import Floats
from replygraph.features.network_inputs import Description, FeatureSpec, Sense
from replygraph.features.runtime import on_all_cores
from replygraph.features.token_table import TokenTable
from replygraph.features.transcript import Transcript, read_lines
from replygraph.features.words import Vocabulary, is_english
from replygraph.messages import Message

Encode = Callable[[Sequence[str]], Floats]


@dataclass(frozen=True)
class Describer:
    """`live` describes each message as it stands when it arrives, with nothing after it."""

    spec: FeatureSpec
    vocabulary: Vocabulary
    encode: Encode | None
    table: TokenTable | None
    live: bool = False

    def transcribe(self, *channels: Sequence[Message]) -> Transcript:
        any_script = self.spec.any_script
        readings = [read_lines(lines, any_script=any_script, live=self.live) for lines in channels]
        return Transcript(readings, any_script=any_script, live=self.live)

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
        return Sense(*on_all_cores(call, parts) if self.encode else map(call, parts))

    def _meanings(self, transcript: Transcript, texts: Sequence[str]) -> Floats | None:
        if not self.encode:
            return None
        # Each channel by itself, so that its links do not depend on those beside it.
        found = [
            (own, self.encode(texts[own]))
            for own in transcript.channels
            if self.encodes(transcript.words[own])
        ]
        width = (found[0][1] if found else self.encode([""])).shape[1]
        meaning = np.zeros((len(texts), width), np.float32)
        for own, vectors in found:
            meaning[own] = vectors
        return meaning

    def encodes(self, words: Sequence[Sequence[str]]) -> bool:
        """To an English encoder all other texts are alike, which would merge threads."""
        return not self.spec.encodes_only_english or is_english(words)
