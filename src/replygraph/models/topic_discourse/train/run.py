"""One training run, from a corpus to a finished model folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from torch import Tensor
from torch.nn import functional

from replygraph.arrays import Floats
from replygraph.encoders import ENCODERS, Encoder
from replygraph.errors import logger
from replygraph.evaluation.fingerprints import instance_fingerprints, sample_fingerprints
from replygraph.evaluation.labels import LabelledChannel
from replygraph.instances import Instance
from replygraph.models import folder
from replygraph.models.folder import checksum
from replygraph.models.topic_discourse import ARCHITECTURE, LATENTS
from replygraph.models.topic_discourse.extras import (
    MEANING,
    WORDING,
    ExtrasInput,
    ExtrasSpec,
    Featurizer,
    feature_names,
)
from replygraph.models.topic_discourse.features import Bags, BagSpec, Lexicon
from replygraph.models.topic_discourse.inference import (
    LinkWeights,
    Rank,
    TopicDiscourseModel,
    TopicSpec,
    link_candidates,
)
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import (
    Corpus,
    choose_vocabulary,
    with_variations,
)
from replygraph.models.topic_discourse.train.network import (
    ExtrasNetwork,
    Latents,
    Matching,
    TopicDiscourseNetwork,
    export_latents,
    export_matching,
)
from replygraph.models.topic_discourse.train.task import (
    InstanceTable,
    LatentTask,
    RankingTask,
    UtteranceTable,
    sparse_tensor,
)
from replygraph.progress import Progress
from replygraph.runtime import open_session
from replygraph.training.cache import cached_array
from replygraph.training.destination import Destination, write_card
from replygraph.training.loop import (
    Checkpoint,
    Fitted,
    Schedule,
    fit,
    own_torch_state,
    to_safetensors,
)
from replygraph.version import VERSION

_FEW_INSTANCES = 200
_FINGERPRINT_ONE_IN = 20  # instances
_FUNCTION_WORDS_ONE_IN = 4  # at most, so that a small vocabulary keeps its topics
_CACHED_TOGETHER = 500  # instances, whose features of meaning share a file

_LSA_RUN = 4  # utterances in a row, which also count as one document
_LSA_SPARE_DIMENSIONS, _LSA_ITERATIONS = 20, 6

# These stand where no label says otherwise.
_DEFAULT_LINKS = LinkWeights(
    score=0.5, log_distance=-1.5, same_author=-1.0, start=-6.0, start_after_silence=16.0
)
_LINK_FEATURES = list(asdict(_DEFAULT_LINKS))
_LINK_PENALTY = 0.2  # on the squared distance from the default weights
_MOST_LINK_EXAMPLES = 500

# The options' features, of shape (options, weights), and which options are right.
_LinkExample = tuple[Floats, list[bool]]


def run(
    corpus: Corpus, config: TopicConfig, destination: Destination, command: str, progress: Progress
) -> None:
    """Train a model and write its folder."""
    stages = Stages(corpus, config, progress)
    destination.create()
    train, dev = corpus.sizes()
    progress.say(
        f"Training on {train}, with {len(stages.lexicon):,} words; {dev} choose the epoch."
    )
    if not corpus.train.instances:
        logger.info("too few answers to learn from, so the model will rank by like topics alone")
    elif len(corpus.train.instances) < _FEW_INSTANCES:
        logger.warning("%s: only %s, so expect a weak ranking", corpus.name, train)
    with own_torch_state(threads=1):  # sums differ with the number of threads
        fitted = stages.train(destination.checkpoint, destination.second_checkpoint)
        network = cast(TopicDiscourseNetwork, fitted.network)
        progress.say("Exporting to ONNX.")
        fingerprints = instance_fingerprints(corpus.train.instances)[::_FINGERPRINT_ONE_IN]
        if corpus.train.instances:
            fingerprints += sample_fingerprints(corpus.train.channels)
        files = {
            LATENTS: export_latents(network.latents),
            folder.NETWORK: export_matching(network.matching, stages.extras),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: stages.lexicon.to_json(),
            folder.FINGERPRINTS: json.dumps(sorted(set(fingerprints))).encode(),
        }
    # The link weights are fitted to the scores of the exported model.
    encoder = stages.encoder.spec if stages.encoder else None
    spec = TopicSpec(bags=stages.bags.spec, extras=stages.extras, links=_DEFAULT_LINKS)
    sessions = {
        "latents": open_session(files[LATENTS]),
        "matching": open_session(files[folder.NETWORK]),
    }
    model = TopicDiscourseModel("", stages.lexicon, spec, encoder, **sessions)
    channels = corpus.dev.channels or corpus.train.channels
    spec = replace(spec, links=_fit_link_weights(channels, corpus.dev.instances, model.rank))
    stored = folder.ModelConfig(
        architecture=ARCHITECTURE,
        features=asdict(spec),
        encoder=asdict(encoder) if encoder else None,
        settings=stages.config.stored(),
    )
    card = write_card(
        (train, dev),
        command,
        architecture=ARCHITECTURE,
        about=_about(stages),
        keeps=f"`vocabulary.json` holds {len(stages.lexicon):,} of their words.",
        data_notes=config.data_notes,
        scores={"Dev": fitted.scores},
    )
    destination.finish(stored, files, card)


class Stages:
    """The vocabulary and features of a run, and its two stages: pre-training, then ranking."""

    def __init__(self, corpus: Corpus, config: TopicConfig, progress: Progress) -> None:
        config = config.for_labels(sparse=corpus.has_sparse_labels)
        self.corpus, self.config, self._progress = corpus, config, progress
        kept = choose_vocabulary(corpus, config)
        self._texts = corpus.train.texts
        self._counts = torch.tensor(list(kept.values()), dtype=torch.float32)
        self.lexicon = Lexicon.from_utterances(list(kept), self._texts)
        function_words = min(config.function_words, len(kept) // _FUNCTION_WORDS_ONE_IN)
        spec = BagSpec(idf_weighting=config.idf_weighting, function_words=function_words)
        self.bags = Bags(self.lexicon, spec)
        extras = config.extras if corpus.train.instances else []
        known_words = min(config.known_words, len(kept)) if WORDING in extras else 0
        self.extras = ExtrasSpec(features=feature_names(extras), known_words=known_words)
        self.encoder = Encoder.from_hub(ENCODERS["minilm"]) if MEANING in extras else None

    def train(self, first_checkpoint: Path, second_checkpoint: Path) -> Fitted:
        """Run the stages that the corpus and the settings call for."""
        config, schedule = self.config, Schedule.of(self.config)
        run = checksum(json.dumps([VERSION, config.stored(), self.corpus.digest()]).encode())
        first, second = Checkpoint(first_checkpoint, run), Checkpoint(second_checkpoint, run)
        if not self.corpus.train.instances:
            return self._fit_latents(schedule, first)
        latents = self.pretrain(first) if config.pretraining_epochs else None
        instances = self.corpus.train.instances
        if self.extras.features:
            instances = with_variations(instances, self.lexicon)
        train = self.table(instances)
        task = RankingTask(train, self.table(self.corpus.dev.instances), config)

        def build() -> TopicDiscourseNetwork:
            extras = None
            if train.extras is not None:
                sample = np.concatenate([each.features[1:] for each in train.extras])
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
        extras = self.featurize(instances) if self.extras.features else None
        return InstanceTable(instances, self.bags, extras)

    def featurize(self, instances: list[Instance]) -> list[ExtrasInput]:
        """The features of `meaning` are the slow ones, so they are made apart and cached."""
        columns = self.extras.columns(MEANING)
        names = tuple(self.extras.features[at] for at in columns)
        meaning = Featurizer(self.lexicon, ExtrasSpec(features=names, known_words=0), self.encoder)
        others = Featurizer(self.lexicon, self.extras, None)

        def meaning_rows(chunk: Sequence[Instance]) -> Floats:
            return np.concatenate([meaning.featurize(each).features for each in chunk])

        inputs = []
        with self._progress.task("Featurizing", len(instances)) as advance:
            for start in range(0, len(instances), _CACHED_TOGETHER):
                chunk = instances[start : start + _CACHED_TOGETHER]
                featurized = [others.featurize(each) for each in chunk]
                if self.encoder:
                    key = [repr(self.encoder.spec), names, [each.in_context() for each in chunk]]
                    rows = cached_array(key, partial(meaning_rows, chunk))
                    ends = np.cumsum([len(each.features) for each in featurized])
                    for each, own in zip(featurized, np.split(rows, ends[:-1]), strict=True):
                        each.features[:, columns] = own
                inputs += featurized
                advance(len(chunk))
        return inputs

    def _fit_latents(self, schedule: Schedule, checkpoint: Checkpoint) -> Fitted:
        parts = self.corpus.train, self.corpus.dev
        train, dev = (UtteranceTable(part.utterances(self.bags), self.bags) for part in parts)

        def build() -> TopicDiscourseNetwork:
            return TopicDiscourseNetwork(self._latents(), Matching(self.config, None))

        return fit(build, LatentTask(train, dev, self.config), schedule, checkpoint, self._progress)

    def _latents(self) -> Latents:
        config, lsa = self.config, None
        if config.word_vectors == "lsa":
            lsa = _lsa_vectors(self._texts, self.bags, config.width)
        return Latents(config, self._counts, torch.from_numpy(self.bags.topic_words), lsa)


def _about(stages: Stages) -> str:
    config, extras = stages.config, stages.extras.extras
    about = (
        f"It has Ji et al.'s latent topics ({config.topics}) and discourse roles ({config.roles})"
    )
    about += f", with these extras: {', '.join(extras)}." if extras else "."
    if stages.encoder and stages.encoder.spec:
        repository = stages.encoder.spec.repository
        return f"{about} It reads the frozen sentence encoder `{repository}`, downloaded once."
    return f"{about} It needs no download."


def _lsa_vectors(utterances: Sequence[str], bags: Bags, width: int) -> Tensor:
    """Word vectors by latent semantic analysis, of shape (words, width).

    They are at unit length, so that a rare word counts as a common one does.
    """
    starts = range(0, len(utterances), _LSA_RUN)
    runs = ["\n".join(utterances[at : at + _LSA_RUN]) for at in starts]
    documents = sparse_tensor(bags.for_topics(bags.counts([*utterances, *runs])))
    rank = min(width + _LSA_SPARE_DIMENSIONS, *documents.shape)
    vectors = torch.svd_lowrank(documents, rank, _LSA_ITERATIONS)[2][:, :width]
    vectors = functional.pad(vectors, (0, width - vectors.shape[1]))
    return functional.normalize(vectors, dim=1, eps=1e-4)


def _fit_link_weights(
    channels: Sequence[LabelledChannel], instances: Sequence[Instance], rank: Rank
) -> LinkWeights:
    """The weights that turn rankings into links, by maximum likelihood near the defaults.

    Without labelled links, instances tell only how far to trust the score.
    """
    examples = list(_link_examples(channels, rank)) or list(_instance_examples(instances, rank))
    if not examples:
        return _DEFAULT_LINKS
    defaults = np.array(astuple(_DEFAULT_LINKS))
    values = np.zeros((len(examples), max(len(right) for _, right in examples), len(defaults)))
    # Masks to add to the logits: 0 at the options that exist, and at those that are right.
    offered, correct = np.full((2, *values.shape[:2]), -np.inf)
    for row, (own, right) in enumerate(examples):
        values[row, : len(own)] = own
        offered[row, : len(own)] = 0
        correct[row, np.flatnonzero(right)] = 0

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, drift = values @ weights, weights - defaults
        loss = np.sum(logsumexp(logits + offered, 1) - logsumexp(logits + correct, 1))
        errors = softmax(logits + offered, 1) - softmax(logits + correct, 1)
        gradient = np.einsum("eo,eow->w", errors, values)
        return float(loss + _LINK_PENALTY * drift @ drift), gradient + 2 * _LINK_PENALTY * drift

    fitted = minimize(loss_and_gradient, defaults, jac=True, method="L-BFGS-B").x
    return LinkWeights(**dict(zip(_LINK_FEATURES, fitted.round(3).tolist(), strict=True)))


def _link_examples(channels: Sequence[LabelledChannel], rank: Rank) -> Iterator[_LinkExample]:
    linked = [
        (channel, position)
        for channel in channels
        for position in channel.scored.tolist()
        if channel.parents[position] and channel.messages[position].kind != "system"
    ]
    sample = linked[:: len(linked) // _MOST_LINK_EXAMPLES + 1]
    for _, group in groupby(sample, key=lambda each: id(each[0])):
        own_links = list(group)
        channel, targets = own_links[0][0], [position for _, position in own_links]
        # Where only replies are labelled, nothing is known of how often a thread starts.
        has_starts = any(own == (at,) for at, own in enumerate(channel.parents))
        kept = slice(None if has_starts else -1)
        options = link_candidates(channel.messages, targets, rank)
        for target, (positions, features) in zip(targets, options, strict=True):
            right = [position in channel.parents[target] for position in positions[kept]]
            if any(right):
                yield np.column_stack([features[name] for name in _LINK_FEATURES])[kept], right


def _instance_examples(instances: Sequence[Instance], rank: Rank) -> Iterator[_LinkExample]:
    is_score = np.array([name == "score" for name in _LINK_FEATURES])
    for instance in islice(instances, _MOST_LINK_EXAMPLES):
        right = [index == instance.answer for index in range(len(instance.candidates))]
        yield np.outer(rank(instance), is_score), right
