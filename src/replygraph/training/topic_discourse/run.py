"""One training run of the topic and discourse model, from a corpus to a finished model folder."""

import json
from dataclasses import asdict, replace
from typing import cast

from replygraph.errors import logger
from replygraph.evaluation.fingerprints import instance_fingerprints, sample_fingerprints
from replygraph.features.runtime import open_session
from replygraph.models import folder
from replygraph.models.topic_discourse.links import LinkWeights
from replygraph.models.topic_discourse.model import ARCHITECTURE, TopicDiscourseModel, TopicSpec
from replygraph.progress import Progress
from replygraph.training.card import write_card
from replygraph.training.checkpoint import to_safetensors
from replygraph.training.destination import Destination
from replygraph.training.loop import own_torch_state
from replygraph.training.topic_discourse.config import TopicConfig
from replygraph.training.topic_discourse.corpus import Corpus
from replygraph.training.topic_discourse.export import export_latents, export_matching
from replygraph.training.topic_discourse.link_weights import fit_link_weights
from replygraph.training.topic_discourse.matching import TopicDiscourseNetwork
from replygraph.training.topic_discourse.stages import Stages

_FINGERPRINT_ONE_IN = 20
_FEW_INSTANCES = 200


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
            folder.LATENTS: export_latents(network.latents),
            folder.NETWORK: export_matching(network.matching, stages.extras),
            folder.WEIGHTS: to_safetensors(network.state_dict()),
            folder.VOCABULARY: stages.lexicon.to_json(),
            folder.FINGERPRINTS: json.dumps(sorted(set(marks))).encode(),
        }
    encoder = stages.encoder.spec if stages.encoder else None
    spec = TopicSpec(bags=stages.bags.spec, extras=stages.extras, links=LinkWeights())
    sessions = {
        "latents": open_session(files[folder.LATENTS]),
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
    if stages.encoder:
        repository = stages.encoder.spec.repository
        return f"{about} It reads the frozen sentence encoder `{repository}`, downloaded once."
    return f"{about} It needs no download."
