"""From labelled channels to what a network trains on."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from replygraph.errors import ReplyGraphError
from replygraph.evaluation.labels import LabelledChannel
from replygraph.features.describing import Describer
from replygraph.features.encoder import ENCODERS
from replygraph.features.network_inputs import FeatureSpec, available_features
from replygraph.features.token_table import TokenTable
from replygraph.features.transcript import Transcript, transcribe
from replygraph.features.words import Vocabulary
from replygraph.models.folder import TOKEN_TABLE, TOKENIZER
from replygraph.models.loading import model_path
from replygraph.progress import Progress
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.soft_ancestor.stretch import Stretch, Visibility, has_few_links
from replygraph.training.soft_ancestor.vector_cache import CachedEncoder

_SOME_STARTS = 0.05  # with this share of starts among the links, starts get labels too


def prepare(
    parts: Sequence[LabelledChannel],
    config: Config,
    progress: Progress,
    describer: Describer | None = None,
) -> tuple[Describer, list[Stretch]]:
    """`describer` is that of the model that training starts from, where there is one."""
    any_script = describer is None or describer.spec.any_script
    stays_put = describer is None or describer.spec.stays_put
    transcripts = [
        transcribe(part.messages, any_script=any_script, stays_put=stays_put) for part in parts
    ]
    describer = describer or _new_describer(parts, transcripts, config)
    stretches = []
    with progress.task("Describing messages", sum(map(len, transcripts))) as advance:
        for part, transcript in zip(parts, transcripts, strict=True):
            description = describer.describe(transcript)
            stretches.append(Stretch(part, description, _visibility(part, config)))
            advance(len(transcript))
    return describer, stretches


def _visibility(part: LabelledChannel, config: Config) -> Visibility:
    if not has_few_links(part):
        return Visibility()
    starts = sum(part.parents[position] == (position,) for position in part.scored)
    states_starts = starts >= _SOME_STARTS * sum(map(bool, part.parents))
    return Visibility(
        start=1 if states_starts else config.start_visibility,
        previous=config.click_visibility if config.has_clicks(part.community) else 1,
    )


def _new_describer(
    parts: Sequence[LabelledChannel], transcripts: Sequence[Transcript], config: Config
) -> Describer:
    encoder = CachedEncoder(ENCODERS[config.encoder]) if config.encoder in ENCODERS else None
    table = _token_table(config.tokens)
    message_features, pair_features = available_features(
        with_meaning=encoder is not None, with_tokens=table is not None
    )
    spec = FeatureSpec(
        message_features=message_features,
        pair_features=pair_features,
        candidates=config.candidates,
        recent_candidates=config.recent_candidates,
        opener_is_candidate=True,
        any_script=True,
        encodes_only_english=True,
        stays_put=True,
    )
    texts: defaultdict[str, list[list[str]]] = defaultdict(list)
    for part, transcript in zip(parts, transcripts, strict=True):
        texts[part.community] += transcript.words
    vocabulary = Vocabulary.from_communities(texts.values(), config.vocabulary)
    return Describer(spec, vocabulary, encoder, table)


def _token_table(choice: str) -> TokenTable | None:
    if choice == "none":
        return None
    folder = model_path("fast") if choice == "multilingual" else Path(choice)
    try:
        return TokenTable((folder / TOKENIZER).read_bytes(), (folder / TOKEN_TABLE).read_bytes())
    except Exception as error:  # the two libraries' errors share no base class
        raise ReplyGraphError(
            f"'tokens' must be none, multilingual or a folder with {TOKENIZER} and {TOKEN_TABLE}; "
            f"{choice}: {getattr(error, 'strerror', None) or error}"
        ) from None
