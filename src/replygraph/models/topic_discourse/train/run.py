"""One training run, from a corpus to a finished model folder."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from itertools import groupby, islice
from pathlib import Path
from typing import cast

import numpy as np
import torch
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax
from torch import Tensor, nn

from replygraph.arrays import Floats
from replygraph.encoders import ENCODERS, Encoder
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import instance_fingerprints, sample_fingerprints
from replygraph.evaluation.labels import LabelledChannel
from replygraph.instances import Instance
from replygraph.models import folder
from replygraph.models.folder import checksum
from replygraph.models.topic_discourse import LATENTS
from replygraph.models.topic_discourse.extras import (
    MEANING,
    SIDES,
    WORD_SLOTS,
    WORDING,
    Evidence,
    ExtrasSpec,
    feature_names,
)
from replygraph.models.topic_discourse.features import Bags, BagSpec
from replygraph.models.topic_discourse.inference import (
    ARCHITECTURE,
    LinkWeights,
    Rank,
    TopicDiscourseModel,
    TopicSpec,
    link_options,
)
from replygraph.models.topic_discourse.train.batches import (
    InstanceTable,
    UtteranceTable,
    describe_all,
    lsa_vectors,
)
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import (
    Corpus,
    count_words,
    make_lexicon,
    with_variations,
    without_names,
)
from replygraph.models.topic_discourse.train.network import (
    ExtrasNetwork,
    Latents,
    Matched,
    Matching,
    TopicDiscourseNetwork,
)
from replygraph.models.topic_discourse.train.task import LatentTask, RankingTask
from replygraph.progress import Progress
from replygraph.runtime import open_session
from replygraph.training.destination import Destination, write_card
from replygraph.training.export import ByName, to_onnx
from replygraph.training.loop import (
    Checkpoint,
    Fitted,
    Schedule,
    fit,
    own_torch_state,
    to_safetensors,
)
from replygraph.version import VERSION

_EXAMPLES = 500
_PULL = 0.2  # towards the default weights
_DEFAULTS = asdict(LinkWeights())

# The options' values, of shape (options, weights), and which options are right.
Example = tuple[Floats, list[bool]]


_LEAST_WORDS = 10
_FUNCTION_WORDS_ONE_IN = 4  # at most, so that a small vocabulary keeps its topics


_FINGERPRINT_ONE_IN = 20
_FEW_INSTANCES = 200


class _Readout(nn.Module):
    def __init__(self, latents: Latents) -> None:
        super().__init__()
        self.latents = latents
        self.register_buffer("topic_words", latents.topic_logits().log_softmax(-1).detach())
        self.register_buffer("role_words", latents.role_log_probabilities().detach())

    def forward(self, inputs: dict[str, Tensor]) -> tuple[object, ...]:
        posterior = self.latents(**inputs)
        z, d = self.latents.draw(posterior)
        matched, _ = self.latents.to_match(posterior, z, d)
        return matched, d, self.latents.theta(z), self.topic_words, self.role_words


def export_latents(latents: Latents) -> bytes:
    words = len(latents.role_background)
    inputs = {
        "topic_bags": torch.zeros(3, words),
        "role_bags": torch.zeros(3, words),
        "contexts": torch.zeros(2, words),
        "context_of": torch.tensor([0, 1, 1]),
    }
    outputs = ["z", "d", "theta", "topic_log_probabilities", "role_log_probabilities"]
    return to_onnx(_Readout(latents), inputs, dict.fromkeys(inputs, 1), outputs)


def export_matching(matching: Matching, spec: ExtrasSpec) -> bytes:
    shape, config = (2, 3), matching.config
    inputs = {
        "z": torch.zeros(*shape, config.topics),
        "d": torch.zeros(*shape, config.roles),
        "real": torch.ones(shape),
    }
    if matching.extras is not None:
        inputs["features"] = torch.zeros(*shape, len(spec.features))
        inputs["words"] = torch.zeros(*shape, len(SIDES), WORD_SLOTS, dtype=torch.int64)
    return to_onnx(ByName(matching), inputs, dict.fromkeys(inputs, 2), list(Matched._fields))


def fit_link_weights(
    channels: Sequence[LabelledChannel], instances: Sequence[Instance], rank: Rank
) -> LinkWeights:
    """Instances alone tell only how far to trust the score."""
    examples = list(_from_links(channels, rank)) or list(_from_instances(instances, rank))
    if not examples:
        return LinkWeights()
    defaults = np.array(list(_DEFAULTS.values()))
    values = np.zeros((len(examples), max(len(right) for _, right in examples), len(defaults)))
    offered, correct = np.full((2, *values.shape[:2]), -np.inf)
    for row, (own, right) in enumerate(examples):
        values[row, : len(own)], offered[row, : len(own)] = own, 0
        correct[row, np.flatnonzero(right)] = 0

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logits, drift = values @ weights, weights - defaults
        loss = np.sum(logsumexp(logits + offered, 1) - logsumexp(logits + correct, 1))
        errors = softmax(logits + offered, 1) - softmax(logits + correct, 1)
        gradient = np.einsum("eo,eow->w", errors, values)
        return float(loss + _PULL * drift @ drift), gradient + 2 * _PULL * drift

    fitted = minimize(loss_and_gradient, defaults, jac=True, method="L-BFGS-B").x
    return LinkWeights(**dict(zip(_DEFAULTS, fitted.round(3).tolist(), strict=True)))


def _from_links(channels: Sequence[LabelledChannel], rank: Rank) -> Iterator[Example]:
    linked = [
        (channel, position)
        for channel in channels
        for position in channel.scored.tolist()
        if channel.parents[position] and channel.messages[position].kind != "system"
    ]
    sample = linked[:: len(linked) // _EXAMPLES + 1]
    for _, group in groupby(sample, key=lambda each: id(each[0])):
        (channel, *_), targets = zip(*group, strict=True)
        # Where only replies are labelled, nothing is known of how often a thread starts.
        has_starts = any(own == (at,) for at, own in enumerate(channel.parents))
        kept = slice(None if has_starts else -1)
        options = link_options(channel.messages, targets, rank)
        for target, (positions, values) in zip(targets, options, strict=True):
            right = [position in channel.parents[target] for position in positions[kept]]
            if any(right):
                yield np.column_stack([values[name] for name in _DEFAULTS])[kept], right


def _from_instances(instances: Sequence[Instance], rank: Rank) -> Iterator[Example]:
    is_score = np.array([name == "score" for name in _DEFAULTS])
    for instance in islice(instances, _EXAMPLES):
        right = [index == instance.answer for index in range(len(instance.candidates))]
        yield np.outer(rank(instance), is_score), right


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
        self.encoder = Encoder.from_hub(ENCODERS["minilm"]) if MEANING in extras else None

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


def run(
    corpus: Corpus, config: TopicConfig, destination: Destination, command: str, progress: Progress
) -> None:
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
        marks = instance_fingerprints(corpus.train.instances)[::_FINGERPRINT_ONE_IN]
        marks += sample_fingerprints(corpus.train.channels) if corpus.train.instances else []
        files = {
            LATENTS: export_latents(network.latents),
            folder.NETWORK: export_matching(network.matching, stages.extras),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: stages.lexicon.to_json(),
            folder.FINGERPRINTS: json.dumps(sorted(set(marks))).encode(),
        }
    encoder = stages.encoder.spec if stages.encoder else None
    spec = TopicSpec(bags=stages.bags.spec, extras=stages.extras, links=LinkWeights())
    sessions = {
        "latents": open_session(files[LATENTS]),
        "matching": open_session(files[folder.NETWORK]),
    }
    model = TopicDiscourseModel("", stages.lexicon, spec, encoder, **sessions)
    channels = corpus.dev.channels or corpus.train.channels
    spec = replace(spec, links=fit_link_weights(channels, corpus.dev.instances, model.rank))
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
