"""Loading and running the model: topics and roles of texts, scores of candidates, and links."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import numpy as np
from scipy.special import softmax

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import Encoder, EncoderSpec, EncoderUnavailableError
from replygraph.errors import logger
from replygraph.instances import Instance, context_near
from replygraph.messages import Message, speaker, written_positions
from replygraph.models.base import Block, Model, Scores
from replygraph.models.folder import CONFIG, NETWORK, VOCABULARY, ModelFolder
from replygraph.models.ranking import Reasons, TextReading, TopicModel
from replygraph.models.rules import after_silence
from replygraph.models.topic_discourse import LATENTS
from replygraph.models.topic_discourse.explanations import WordDistributions, give_reasons
from replygraph.models.topic_discourse.extras import (
    WORDING,
    ExtrasInput,
    ExtrasSpec,
    Featurizer,
    feature_names,
)
from replygraph.models.topic_discourse.features import Bags, BagSpec, Lexicon, related_contexts
from replygraph.text.segment import find_words
from replygraph.text.tokenize import PADDING

_LINK_CANDIDATES = 10  # the latest messages, which are ranked to link the next one
_TEXTS_IN_BATCH = 128

Rank = Callable[[Instance], Floats]


@dataclass(frozen=True, kw_only=True)
class LinkWeights:
    """The weights of a log-linear choice between a message's candidates and starting a thread."""

    score: float
    log_distance: float
    same_author: float
    start: float
    start_after_silence: float

    def __post_init__(self) -> None:
        if not all(map(math.isfinite, astuple(self))):
            raise ValueError("the weights of 'links' must be finite")


@dataclass(frozen=True, kw_only=True)
class TopicSpec:
    """The `features` of the folder's config."""

    bags: BagSpec
    extras: ExtrasSpec
    links: LinkWeights


@dataclass(frozen=True)
class _Settings:
    """What loading needs of the training's settings."""

    known_words: int


@dataclass(frozen=True)
class _Config:
    """The parts of the folder's config whose form is this architecture's."""

    features: TopicSpec
    settings: _Settings


class Latent(NamedTuple):
    """A row for each text: topic vector, distribution of roles, and distribution of topics."""

    z: Floats
    d: Floats
    theta: Floats


class _Matched(NamedTuple):
    """For each candidate. The scores include the other two."""

    scores: Floats
    topic_scores: Floats
    role_scores: Floats


class LinkCandidates(NamedTuple):
    """A message's candidates with itself last, and their features by the name of each weight."""

    positions: Indices
    features: dict[str, Floats]


def load(name: str, folder: ModelFolder) -> Model:
    with folder.parsing():
        config = msgspec.convert(folder.config, _Config, from_attributes=True)
        # Not by msgspec, which would pass over a key that a newer release has added.
        encoder = EncoderSpec(**folder.config.encoder) if folder.config.encoder else None
    spec = config.features
    folder.require_features(spec.extras.features, feature_names())
    lexicon = Lexicon.from_json(folder.read(VOCABULARY))
    latents, matching = folder.session(LATENTS), folder.session(NETWORK)
    widths = {each.name: each.shape[-1] for each in matching.get_inputs()}
    fits = widths.get("features", 0) == len(spec.extras.features)
    if not (fits and 0 <= spec.extras.known_words <= config.settings.known_words):
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")
    return TopicDiscourseModel(name, lexicon, spec, encoder, latents=latents, matching=matching)


class TopicDiscourseModel(TopicModel):
    """Runs two ONNX sessions: `latents` (section 3.1) and `matching` (section 3.2)."""

    def __init__(
        self,
        name: str,
        lexicon: Lexicon,
        spec: TopicSpec,
        encoder: EncoderSpec | None,
        *,
        latents: Any,
        matching: Any,
    ) -> None:
        self.name = name
        self._lexicon, self._spec, self._encoder = lexicon, spec, encoder
        self._bags = Bags(lexicon, spec.bags)
        self._latents, self._matching = latents, matching
        self._matching_inputs = [each.name for each in matching.get_inputs()]

    def rank(self, instance: Instance) -> Floats:
        return self._match(self.infer(instance.in_context()), self._featurize(instance)).scores

    def score(self, block: Block) -> Scores:
        candidates = np.full((len(block.targets), _LINK_CANDIDATES + 1), NEVER)
        probabilities = np.zeros(candidates.shape, np.float32)
        rows = np.flatnonzero(block.known_parents[block.targets] == NEVER)
        options = link_candidates(block.messages, block.targets[rows], self.rank)
        weights = self._spec.links
        for row, (positions, features) in zip(rows, options, strict=True):
            logits = sum(getattr(weights, name) * values for name, values in features.items())
            candidates[row, : len(positions)] = positions
            probabilities[row, : len(positions)] = softmax(logits)
        return Scores(candidates, probabilities)

    def explain(self, instance: Instance) -> tuple[Floats, Reasons]:
        latent, extras = self.infer(instance.in_context()), self._featurize(instance)
        matched = self._match(latent, extras)
        parts = {"topic": matched.topic_scores, "roles": matched.role_scores}
        features = {}
        if extras is not None:
            spec = self._spec.extras
            features = dict(zip(spec.features, extras.features[1:].T, strict=True))
            # An extra's part is what a score loses if all candidates are made alike in it.
            for extra in spec.extras:
                alike, columns = extras.features.copy(), spec.columns(extra)
                alike[1:, columns] = alike[1:, columns].mean(axis=0)
                words = np.full_like(extras.words, PADDING) if extra == WORDING else extras.words
                without = self._match(latent, ExtrasInput(alike, words))
                parts[extra] = matched.scores - without.scores
        reasons = give_reasons(
            instance, self.words, theta=latent.theta, d=latent.d, parts=parts, features=features
        )
        return matched.scores, reasons

    def topic_words(self, count: int) -> list[list[str]]:
        return [self.words.topic_words(topic, count) for topic in range(self.words.topic_count)]

    def role_words(self, count: int) -> list[list[str]]:
        return [self.words.role_words(role, count) for role in range(self.words.role_count)]

    def contexts(self, messages: Sequence[Message]) -> Iterable[str]:
        return related_contexts(messages, self._bags)

    def read(self, texts_in_context: Iterable[tuple[str, str]]) -> Iterator[TextReading]:
        remaining = iter(texts_in_context)
        while batch := list(islice(remaining, _TEXTS_IN_BATCH)):
            latent = self.infer(batch)
            for (text, _), theta, roles in zip(batch, latent.theta, latent.d, strict=True):
                spans = list(find_words(text, self._lexicon.ids))
                words = [span.word for span in spans]
                topic, role = self.words.topic_of(words, theta), int(roles.argmax())
                leanings = self.words.leanings(words, theta, role)
                yield TextReading(topic, role, list(zip(spans, leanings, strict=True)))

    def open_encoder_if_available(self) -> None:
        try:
            _ = self._featurizer
        except EncoderUnavailableError as error:
            logger.warning("%s; ranking without it, which is a little less accurate", error)
            self._encoder = None

    def infer(self, texts_in_context: Sequence[tuple[str, str]]) -> Latent:
        """The latent variables of each text, which comes with its context."""
        inputs = self._latent_inputs(texts_in_context)
        return Latent(*self._latents.run(list(Latent._fields), inputs))

    @cached_property
    def words(self) -> WordDistributions:
        outputs = ["topic_log_probabilities", "role_log_probabilities"]  # the same for any input
        topics, roles = self._latents.run(outputs, self._latent_inputs([("", "")]))
        return WordDistributions(self._bags, topics, roles)

    @cached_property
    def _featurizer(self) -> Featurizer:
        """Made on first use, since topics and roles need no encoder."""
        encoder = Encoder.from_hub(self._encoder) if self._encoder else None
        return Featurizer(self._lexicon, self._spec.extras, encoder)

    def _featurize(self, instance: Instance) -> ExtrasInput | None:
        return self._featurizer.featurize(instance) if self._spec.extras.features else None

    def _latent_inputs(self, texts_in_context: Sequence[tuple[str, str]]) -> dict[str, Any]:
        texts = [text for text, _ in texts_in_context]
        contexts: dict[str, int] = {}  # each is read once
        context_of = [contexts.setdefault(each, len(contexts)) for _, each in texts_in_context]
        counts = self._bags.counts([*texts, *contexts])
        topic_bags = self._bags.for_topics(counts).toarray()
        return {
            "topic_bags": topic_bags[: len(texts)],
            "role_bags": self._bags.for_roles(counts).toarray()[: len(texts)],
            "contexts": topic_bags[len(texts) :],
            "context_of": np.array(context_of, np.int64),
        }

    def _match(self, latent: Latent, extras: ExtrasInput | None) -> _Matched:
        is_candidate = np.ones(len(latent.z), np.float32)
        is_candidate[0] = 0
        inputs: dict[str, Any] = {"z": latent.z, "d": latent.d, "real": is_candidate}
        if extras is not None:
            inputs |= extras._asdict()
        batch_of_one = {name: inputs[name][None] for name in self._matching_inputs}
        return _Matched(*(output[0] for output in self._matching.run(None, batch_of_one)))


def link_candidates(
    messages: Sequence[Message], targets: Iterable[int], rank: Rank
) -> Iterator[LinkCandidates]:
    """For each target, the latest messages as candidates, ranked as an instance."""
    written = np.array(written_positions(messages))
    turns = [messages[position].text for position in written]
    speakers = [speaker(messages[position]) for position in written]
    silence = after_silence([messages[position] for position in written])
    for row in np.searchsorted(written, list(targets)).tolist():
        rows = range(max(row - _LINK_CANDIDATES, 0), row)
        scores = np.zeros(0, np.float32)
        if rows:
            context = context_near(turns, row, rows)
            instance = Instance(
                response=turns[row],
                candidates=tuple(turns[other] for other in rows),
                response_context=context,
                candidate_context=context,
            )
            scores = rank(instance)
            scores = scores - scores.mean()  # so a start wins where no candidate stands out
        own = [speakers[row] is not None and speakers[other] == speakers[row] for other in rows]
        itself = np.arange(len(rows) + 1) == len(rows)
        features = {
            "score": np.append(scores, 0),
            "log_distance": np.append(np.log([row - other for other in rows]), 0),
            "same_author": np.append(own, 0),
            "start": itself,
            "start_after_silence": itself * silence[row],
        }
        yield LinkCandidates(
            written[rows.start : row + 1],
            {name: values.astype(np.float32) for name, values in features.items()},
        )
