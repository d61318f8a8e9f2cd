"""From a corpus to a trained network: the lexicon, pre-training, and learning to rank."""

import json
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import torch

from replygraph.errors import ReplyGraphError
from replygraph.features.bags import Bags, BagSpec
from replygraph.features.encoder import ENCODERS, Encoder
from replygraph.features.evidence.extras import (
    MEANING,
    WORDING,
    Evidence,
    ExtrasSpec,
    feature_names,
)
from replygraph.instances import Instance
from replygraph.models.folder import checksum
from replygraph.progress import Progress
from replygraph.training.checkpoint import Checkpoint
from replygraph.training.loop import Fitted, Schedule, fit
from replygraph.training.topic_discourse.batches import InstanceTable, UtteranceTable
from replygraph.training.topic_discourse.config import TopicConfig
from replygraph.training.topic_discourse.corpus import Corpus
from replygraph.training.topic_discourse.evidence import describe_all
from replygraph.training.topic_discourse.extras import ExtrasNetwork
from replygraph.training.topic_discourse.latents import Latents
from replygraph.training.topic_discourse.lsa import lsa_vectors
from replygraph.training.topic_discourse.matching import Matching, TopicDiscourseNetwork
from replygraph.training.topic_discourse.tasks import LatentTask, RankingTask
from replygraph.training.topic_discourse.variation import with_variations
from replygraph.training.topic_discourse.vocabulary import count_words, make_lexicon, without_names
from replygraph.version import VERSION

_LEAST_WORDS = 10
_FUNCTION_WORDS_ONE_IN = 4  # at most, so that a small vocabulary keeps its topics


class Stages:
    def __init__(self, corpus: Corpus, config: TopicConfig, progress: Progress) -> None:
        config = config.for_labels(sparse=corpus.has_sparse_labels)
        self.corpus, self.config, self._progress = corpus, config, progress
        self._texts = corpus.train.texts
        counts = count_words(corpus.train.documents, config.min_count)
        counts = without_names(counts, corpus.train.authors)
        kept = {w: n for w, n in counts.most_common(config.vocabulary) if n >= config.min_count}
        if len(kept) < _LEAST_WORDS:
            raise ReplyGraphError(
                f"{corpus.name}: too small for the vocabulary threshold: {len(kept)} of its "
                f"{len(counts):,} words occur {config.min_count} times or more, and training needs "
                f"{_LEAST_WORDS}. Give more text, or lower 'min_count' in the config"
            )
        self._counts = torch.tensor(list(kept.values()), dtype=torch.float32)
        self.lexicon = make_lexicon(list(kept), self._texts)
        function_words = min(config.function_words, len(kept) // _FUNCTION_WORDS_ONE_IN)
        spec = BagSpec(idf_weighting=config.idf_weighting, function_words=function_words)
        self.bags = Bags(self.lexicon, spec)
        extras = config.extras if corpus.train.instances else []
        known_words = min(config.known_words, len(kept)) if WORDING in extras else 0
        self.extras = ExtrasSpec(features=feature_names(extras), known_words=known_words)
        self.encoder = Encoder(ENCODERS["minilm"]) if MEANING in extras else None

    def train(self, first_checkpoint: Path, second_checkpoint: Path) -> Fitted:
        config, schedule = self.config, Schedule.of(self.config)
        run = checksum(json.dumps([VERSION, config.stored(), self.corpus.digest()]).encode())
        first, second = Checkpoint(first_checkpoint, run), Checkpoint(second_checkpoint, run)
        if not self.corpus.train.instances:
            return self._fit_latents(schedule, first)
        latents = self.pretrain(first) if config.pretraining_epochs else None
        instances = self.corpus.train.instances
        train = self.table(
            with_variations(instances, self.lexicon) if self.extras.features else instances
        )
        task = RankingTask(train, self.table(self.corpus.dev.instances), config)

        def build() -> TopicDiscourseNetwork:
            extras = None
            if train.evidence is not None:
                sample = np.concatenate([each.features[1:] for each in train.evidence])
                extras = ExtrasNetwork(config, self.extras, torch.from_numpy(sample))
            own = (latents or self._latents()).train()
            return TopicDiscourseNetwork(own, Matching(config, extras))

        return fit(build, task, schedule, second if latents else first, self._progress)

    def pretrain(self, checkpoint: Checkpoint) -> Latents:
        self._progress.say("Learning topics and roles from the text alone.")
        epochs = self.config.pretraining_epochs or 0
        schedule = Schedule.of(self.config)
        schedule = replace(schedule, epochs=epochs, least_epochs=epochs, weight_decay=0.0)
        network = cast(TopicDiscourseNetwork, self._fit_latents(schedule, checkpoint).network)
        self._progress.say("Learning to rank.")
        return network.latents

    def table(self, instances: list[Instance]) -> InstanceTable:
        evidence = self.describe(instances) if self.extras.features else None
        return InstanceTable(instances, self.bags, evidence)

    def describe(self, instances: list[Instance]) -> list[Evidence]:
        return describe_all(instances, self.lexicon, self.extras, self.encoder, self._progress)

    def _fit_latents(self, schedule: Schedule, checkpoint: Checkpoint) -> Fitted:
        parts = self.corpus.train, self.corpus.dev
        train, dev = (UtteranceTable(part.utterances(self.bags), self.bags) for part in parts)

        def build() -> TopicDiscourseNetwork:
            return TopicDiscourseNetwork(self._latents(), Matching(self.config, None))

        return fit(build, LatentTask(train, dev, self.config), schedule, checkpoint, self._progress)

    def _latents(self) -> Latents:
        config, lsa = self.config, None
        if config.word_vectors == "lsa":
            lsa = lsa_vectors(self._texts, self.bags, config.width)
        return Latents(config, self._counts, torch.from_numpy(self.bags.topic_words), lsa)
