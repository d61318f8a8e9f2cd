"""The model: topics and roles of texts, scores of candidates, and links."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from replygraph.features.bags import Bags, BagSpec
from replygraph.features.encoder import Encoder, EncoderSpec
from replygraph.features.events import Floats
from replygraph.features.evidence.extras import Evidence, Extras, ExtrasSpec, feature_names
from replygraph.features.lexicon import Lexicon
from replygraph.instances import Instance
from replygraph.models.base import Block, Model, Scores
from replygraph.models.folder import CONFIG, LATENTS, NETWORK, VOCABULARY, ModelFolder
from replygraph.models.topic_discourse.links import LinkWeights, link_scores
from replygraph.models.topic_discourse.word_lists import WordLists

ARCHITECTURE = "topic-discourse"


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


class TopicDiscourseModel(Model):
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
        encoder = Encoder(self.encoder) if self.encoder else None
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
