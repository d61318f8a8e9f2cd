"""Loading and running the model: topics and roles of texts, scores of candidates, and links."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, softmax

from replygraph.arrays import NEVER, Floats, Indices
from replygraph.encoders import Encoder, EncoderSpec, EncoderUnavailableError
from replygraph.errors import logger
from replygraph.instances import Instance, context_near
from replygraph.messages import Message, speaker, written_positions
from replygraph.models.base import Block, Model, Scores
from replygraph.models.folder import CONFIG, NETWORK, VOCABULARY, ModelFolder
from replygraph.models.ranking import Reasons, TextReading, TopicModel
from replygraph.models.rules import after_silence
from replygraph.models.topic_discourse import LATENTS, explanations
from replygraph.models.topic_discourse.extras import Evidence, Extras, ExtrasSpec, feature_names
from replygraph.models.topic_discourse.features import Bags, BagSpec, Lexicon, related_contexts
from replygraph.text.segment import find_words

# How much a word's probability counts beside its lift. Roles live in the commonest words.
_TOPIC_POWER, _ROLE_POWER = 0.4, 1.0
_QUESTION_MARKS = ("?", "\u061f")
_QUESTION_LIFT = 1.5


CANDIDATES = 10

Rank = Callable[[Instance], Floats]


ARCHITECTURE = "topic-discourse"
_TEXTS_IN_BATCH = 128


class WordLists:
    def __init__(self, bags: Bags, topics: Floats, roles: Floats) -> None:
        """Log probabilities, of shapes (K, words) and (D, words)."""
        self._lexicon, self._topics, self._roles = bags.lexicon, topics, roles
        self._is_topic_word = bags.topic_words
        spoken = np.array([word[0].isalnum() for word in bags.lexicon.words])
        relevance = np.where(bags.topic_words & spoken, _relevance(topics, _TOPIC_POWER), -np.inf)
        self._topic_order = np.argsort(-relevance, kind="stable")[
            :, : max(np.isfinite(relevance[0]).sum(), 1)
        ]
        self._role_order = np.argsort(-_relevance(roles, _ROLE_POWER), kind="stable")
        self.topics, self.roles = len(topics), len(roles)

    def of_topic(self, topic: int, count: int) -> list[str]:
        return [self._lexicon.words[word] for word in self._topic_order[topic, :count]]

    def of_role(self, role: int, count: int) -> list[str]:
        return [self._lexicon.words[word] for word in self._role_order[role, :count]]

    def asks(self, role: int) -> bool:
        """Is this a role of questions: does it have far more question marks than the others?"""
        marks = [self._lexicon.ids[mark] for mark in _QUESTION_MARKS if mark in self._lexicon.ids]
        shares = np.exp(self._roles[:, marks]).sum(axis=1)
        return bool(shares[role] > _QUESTION_LIFT * shares.mean())

    def topic_of(self, words: Sequence[str], theta: Floats) -> int | None:
        """The one that accounts for most of a text's topic words. None if too few are known."""
        known = [self._lexicon.ids[word] for word in words if word in self._lexicon.ids]
        own = [word for word in known if self._is_topic_word[word]]
        if not own or 2 * len(known) < len(words):
            return None
        shares = softmax(np.log(theta + 1e-30)[:, None] + self._topics[:, own], axis=0)
        return int((shares @ self._lexicon.idf[own]).argmax())

    def leanings(self, words: Sequence[str], theta: Floats, role: int) -> list[float | None]:
        """Figure 7: from -1, where p(w | d) is all, to 1, where p(w | z) is. None if unknown."""
        leaning = np.tanh((log_softmax(theta @ self._topics) - self._roles[role]) / 2)
        ids = self._lexicon.ids
        return [float(leaning[ids[word]]) if word in ids else None for word in words]


def _relevance(log_probabilities: Floats, power: float) -> Floats:
    usual = np.log(np.exp(log_probabilities).mean(axis=0) + 1e-30)
    return np.asarray(np.exp(power * log_probabilities) * (log_probabilities - usual))


@dataclass(frozen=True, kw_only=True)
class LinkWeights:
    """Of a log-linear choice between the options. These stand where no label says otherwise."""

    score: float = 0.5
    log_distance: float = -1.5
    same_author: float = -1.0
    start: float = -6.0
    start_after_silence: float = 16.0

    @classmethod
    def from_stored(cls, stored: Any) -> "LinkWeights":
        weights = {each.name: float(stored[each.name]) for each in fields(cls)}
        if not all(map(math.isfinite, weights.values())):
            raise ValueError("the weights of 'links' must be finite")
        return cls(**weights)


class Options(NamedTuple):
    """A message's candidates, with itself last, and for each the value of each weight."""

    positions: Indices
    values: dict[str, Floats]


def link_options(
    messages: Sequence[Message], targets: Iterable[int], rank: Rank
) -> Iterator[Options]:
    written = np.array(written_positions(messages))
    turns = [messages[position].text for position in written]
    speakers = [speaker(messages[position]) for position in written]
    silence = after_silence([messages[position] for position in written])
    for row in np.searchsorted(written, list(targets)).tolist():
        rows = range(max(row - CANDIDATES, 0), row)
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
        values = {
            "score": np.append(scores, 0),
            "log_distance": np.append(np.log([row - other for other in rows]), 0),
            "same_author": np.append(own, 0),
            "start": itself,
            "start_after_silence": itself * silence[row],
        }
        yield Options(
            written[rows.start : row + 1], {k: v.astype(np.float32) for k, v in values.items()}
        )


def link_scores(block: Block, rank: Rank, weights: LinkWeights) -> Scores:
    candidates = np.full((len(block.targets), CANDIDATES + 1), NEVER)
    probabilities = np.zeros(candidates.shape, np.float32)
    rows = np.flatnonzero(block.known_parents[block.targets] == NEVER)
    options = link_options(block.messages, block.targets[rows], rank)
    for row, (positions, values) in zip(rows, options, strict=True):
        logits = sum(getattr(weights, name) * value for name, value in values.items())
        candidates[row, : len(positions)] = positions
        probabilities[row, : len(positions)] = softmax(logits)
    return Scores(candidates, probabilities)


@dataclass(frozen=True, kw_only=True)
class TopicSpec:
    """The `features` of the folder's config."""

    bags: BagSpec
    extras: ExtrasSpec
    links: LinkWeights


class Latent(NamedTuple):
    """A row for each text. `z` is what is matched; `d` and `theta` are distributions."""

    z: Floats
    d: Floats
    theta: Floats


class Matched(NamedTuple):
    """For each candidate. The scores include the other two."""

    scores: Floats
    topic_scores: Floats
    role_scores: Floats


class TopicDiscourseModel(TopicModel):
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
        self.name, self.lexicon, self.spec, self.encoder = name, lexicon, spec, encoder
        self.bags = Bags(lexicon, spec.bags)
        self._latents, self._matching = latents, matching
        self._reads = [each.name for each in matching.get_inputs()]

    @cached_property
    def extras(self) -> Extras:
        """Made on first use, since topics and roles need no encoder."""
        encoder = Encoder.from_hub(self.encoder) if self.encoder else None
        return Extras(self.lexicon, self.spec.extras, encoder)

    @cached_property
    def word_lists(self) -> WordLists:
        outputs = ["topic_log_probabilities", "role_log_probabilities"]
        return WordLists(self.bags, *self._latents.run(outputs, self._bags([("", "")])))

    def describe(self, texts_in_context: Sequence[tuple[str, str]]) -> Latent:
        return Latent(*self._latents.run(list(Latent._fields), self._bags(texts_in_context)))

    def evidence(self, instance: Instance) -> Evidence | None:
        return self.extras.describe(instance) if self.spec.extras.features else None

    def match(self, latent: Latent, evidence: Evidence | None) -> Matched:
        real = np.arange(len(latent.z)).clip(max=1).astype(np.float32)
        inputs = {**latent._asdict(), "real": real, **(evidence._asdict() if evidence else {})}
        outputs = self._matching.run(None, {name: inputs[name][None] for name in self._reads})
        return Matched(*(output[0] for output in outputs))

    def rank(self, instance: Instance) -> Floats:
        return self.match(self.describe(instance.in_context()), self.evidence(instance)).scores

    def score(self, block: Block) -> Scores:
        return link_scores(block, self.rank, self.spec.links)

    def explain(self, instance: Instance) -> tuple[Floats, Reasons]:
        return explanations.explain(self, instance)

    def topic_words(self, count: int) -> list[list[str]]:
        return [self.word_lists.of_topic(topic, count) for topic in range(self.word_lists.topics)]

    def role_words(self, count: int) -> list[list[str]]:
        return [self.word_lists.of_role(role, count) for role in range(self.word_lists.roles)]

    def contexts(self, messages: Sequence[Message]) -> Iterable[str]:
        return related_contexts(messages, self.bags)

    def read(self, texts_in_context: Iterable[tuple[str, str]]) -> Iterator[TextReading]:
        remaining, lists = iter(texts_in_context), self.word_lists
        while batch := list(islice(remaining, _TEXTS_IN_BATCH)):
            latent = self.describe(batch)
            for (text, _), theta, roles in zip(batch, latent.theta, latent.d, strict=True):
                spans = list(find_words(text, self.lexicon.ids))
                words, role = [span.word for span in spans], int(roles.argmax())
                leanings = lists.leanings(words, theta, role)
                yield TextReading(
                    lists.topic_of(words, theta), role, list(zip(spans, leanings, strict=True))
                )

    def open_encoder_if_available(self) -> None:
        try:
            self.extras  # noqa: B018
        except EncoderUnavailableError as error:
            logger.warning("%s; ranking without it, which is a little less accurate", error)
            self.encoder = None

    def _bags(self, texts_in_context: Sequence[tuple[str, str]]) -> dict[str, Any]:
        numbers: dict[str, int] = {}
        context_of = [numbers.setdefault(context, len(numbers)) for _, context in texts_in_context]
        own = len(context_of)
        counts = self.bags.counts([*(text for text, _ in texts_in_context), *numbers])
        topic_bags = self.bags.for_topics(counts).toarray()
        return {
            "topic_bags": topic_bags[:own],
            "role_bags": self.bags.for_roles(counts).toarray()[:own],
            "contexts": topic_bags[own:],
            "context_of": np.array(context_of, np.int64),
        }


def load(name: str, folder: ModelFolder) -> Model:
    with folder.parsing():
        stored = folder.config.features
        spec = TopicSpec(
            bags=BagSpec(
                idf_weighting=bool(stored["bags"]["idf_weighting"]),
                function_words=int(stored["bags"]["function_words"]),
            ),
            extras=ExtrasSpec(
                features=tuple(map(str, stored["extras"]["features"])),
                known_words=int(stored["extras"]["known_words"]),
            ),
            links=LinkWeights.from_stored(stored["links"]),
        )
        encoder = folder.config.encoder and EncoderSpec(**folder.config.encoder)
        most_known = int(folder.config.settings["known_words"])
    folder.require_features(spec.extras.features, feature_names())
    lexicon = Lexicon.from_json(folder.read(VOCABULARY))
    latents, matching = folder.session(LATENTS), folder.session(NETWORK)
    widths = {each.name: each.shape[-1] for each in matching.get_inputs()}
    fits = widths.get("features", 0) == len(spec.extras.features)
    if not (fits and 0 <= spec.extras.known_words <= most_known):
        raise folder.damaged(CONFIG, f"its features are not those that {NETWORK} reads")
    return TopicDiscourseModel(name, lexicon, spec, encoder, latents=latents, matching=matching)
