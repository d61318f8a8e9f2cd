"""From labelled channels to what a network trains on."""

from collections.abc import Sequence

from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.encoder import ENCODERS, Encoder
from replygraph.features.network_inputs import FeatureSpec, available_features
from replygraph.features.transcript import Transcript
from replygraph.features.words import Vocabulary
from replygraph.models.soft_ancestor import Describer
from replygraph.progress import Progress
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.examples import Stretch
from replygraph.training.soft_ancestor.vector_cache import CachedEncoder


def prepare(
    parts: Sequence[LabelledChannel], config: Config, progress: Progress
) -> tuple[Describer, list[Stretch]]:
    encode = None
    if config.encoder in ENCODERS:
        encode = CachedEncoder(Encoder(ENCODERS[config.encoder])).encode
    message_features, pair_features = available_features(with_meaning=encode is not None)
    spec = FeatureSpec(
        message_features=message_features,
        pair_features=pair_features,
        candidates=config.candidates,
        recent_candidates=config.recent_candidates,
    )
    transcripts = [Transcript(part.messages) for part in parts]
    texts = (words for transcript in transcripts for words in transcript.words)
    describer = Describer(spec, Vocabulary.from_texts(texts, config.vocabulary), encode)
    stretches = []
    with progress.task("Describing messages", sum(map(len, transcripts))) as advance:
        for part, transcript in zip(parts, transcripts, strict=True):
            stretches.append(Stretch(part, describer.describe(transcript)))
            advance(len(transcript))
    return describer, stretches
