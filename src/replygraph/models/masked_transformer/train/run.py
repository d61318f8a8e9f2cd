"""One training run: a stage with the encoder frozen, one in which it learns, and the export."""

import copy
import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor, nn

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.models import folder
from replygraph.models.folder import checksum
from replygraph.models.masked_transformer import ARCHITECTURE, ENCODER
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    encode_stretches,
    find_structure,
    scoring_stretches,
    training_stretches,
)
from replygraph.models.masked_transformer.train.encoder import (
    UtteranceEncoder,
    load_encoder,
)
from replygraph.models.masked_transformer.train.network import WindowNetwork, build_network
from replygraph.models.masked_transformer.train.task import FrozenTask, FullNetwork, UnfrozenTask
from replygraph.models.masked_transformer.windows import WindowSpec
from replygraph.progress import Progress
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
from replygraph.training.pretrained import error_summary
from replygraph.training.splits import Split, labelled_parts
from replygraph.version import VERSION

# The sizes of the export's sample. It takes sizes of 1, and equal sizes, to be fixed.
_WINDOWS, _NEW, _REMEMBERED = 2, 3, 5

_NO_STARTS = (
    "no label starts a thread (a 'reply_to' of []), so the model will find parents "
    "but hardly ever start a thread"
)


def run(
    split: Split, config: MaskedConfig, destination: Destination, command: str, progress: Progress
) -> None:
    """Train, and write the model to `destination`. `command` is for its card."""
    with own_torch_state():
        stages = Stages(split, config, progress)
        config, spec = stages.config, stages.config.window_spec()
        progress.say(split.summary())
        progress.say(f'With structure = "{config.structure}": {_summary(config)}.')
        weakness = "" if spec.is_tree or stages.knows_starts else _NO_STARTS
        if weakness:
            logger.warning("%s: %s", split.name, weakness)
        # Exported before training, so that an encoder which cannot be exported costs no hours.
        try:
            encoder = _export_encoder(stages.encoder)
        except Exception as error:  # the exporter's errors share no base class
            raise ReplyGraphError(
                f"the encoder '{config.encoder}' cannot be exported to ONNX, "
                f"which linking needs ({error_summary(error)})"
            ) from error
        destination.create()

        first = stages.frozen(destination.checkpoint)
        network, scores = cast(WindowNetwork, first.network), {"Frozen": first.scores}
        weights: nn.Module = nn.ModuleDict({"second_stage": network})
        outcome = "The encoder stayed frozen."
        if config.unfrozen_epochs:
            second = stages.unfrozen(first, destination.second_checkpoint)
            scores["Unfrozen"] = second.scores
            if second.score >= first.score:
                weights = full = cast(FullNetwork, second.network)
                network, encoder = full.second_stage, _export_encoder(full.encoder)
                outcome = "The encoder was fine-tuned in a second stage."
            else:
                outcome = "The second stage did not raise the dev score, so the first is kept."
                progress.say(outcome)
        progress.say("Exporting to ONNX.")
        files = {
            folder.NETWORK: _export_network(network, spec),
            ENCODER: encoder,
            folder.TOKENIZER: stages.encoder.tokenizer,
            folder.WEIGHTS: to_safetensors(weights.state_dict()),
            folder.FINGERPRINTS: json.dumps(sample_fingerprints(split.train)).encode(),
        }
    stored = folder.ModelConfig(
        architecture=ARCHITECTURE,
        features=asdict(spec),
        encoder={"name": config.encoder, "subwords": config.subwords},
        settings=config.stored(),
    )
    card = write_card(
        split.sizes(),
        command,
        architecture=ARCHITECTURE,
        about=f"It is Zhu et al.'s Masked Hierarchical Transformer, with {_summary(config)}. "
        f"The folder holds the encoder `{config.encoder}`, whose licence applies to it. {outcome}",
        keeps="The folder holds none of their text." + (f" But {weakness}." if weakness else ""),
        data_notes=config.data_notes,
        scores=scores,
    )
    destination.finish(stored, files, card)


class Stages:
    """The two stages of training, on a GPU if there is one.

    Making it checks the labels, fills in the open settings and loads the encoder.
    """

    def __init__(self, split: Split, config: MaskedConfig, progress: Progress) -> None:
        structure = find_structure(split.train) if config.structure == "auto" else config.structure
        self.config = config.for_structure(structure)
        spec, dev = self.config.window_spec(), list(labelled_parts(split.dev))
        self._train = training_stretches(split.train, spec, split.name)
        self._dev = scoring_stretches(dev, spec)
        if not any(
            each.gold[row] not in ((), (row,)) for each in self._dev for row in each.targets
        ):
            raise ReplyGraphError(
                "the data that chooses the epoch (--dev, or else a tenth of the input) "
                "has no reply with a known parent"
            )
        self.knows_starts = any(
            row > 0 and row in each.gold[row] for each in self._train for row in each.targets
        )
        self._progress = progress
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        assert self.config.subwords is not None
        self.encoder = load_encoder(config.encoder, config.pooling, self.config.subwords)
        self.encoder.to(self._device)
        self._identity = [VERSION, split.digest(), self.encoder.checksum()]

    def frozen(self, checkpoint: Path) -> Fitted:
        """The first stage, which trains a WindowNetwork on the pretrained embeddings."""
        config = self.config
        train = encode_stretches(self._train, self.frozen_embeddings)
        task = FrozenTask(train, encode_stretches(self._dev, self.frozen_embeddings), config)

        def build() -> WindowNetwork:
            network = build_network(config, self.encoder.width)
            network.whitening.fit(torch.cat([each.embeddings for each in train]))
            return network.to(self._device)

        self._progress.say("Stage 1: the encoder is frozen.")
        settings = {k: v for k, v in self._settings().items() if not k.startswith("unfrozen_")}
        return fit(
            build, task, self._schedule(), self._checkpoint(checkpoint, settings), self._progress
        )

    def unfrozen(self, first: Fitted, checkpoint: Path) -> Fitted:
        """The second stage, which goes on from the first and trains a FullNetwork."""
        config = self.config

        def build() -> FullNetwork:
            full = copy.deepcopy(
                FullNetwork(self.encoder, cast(WindowNetwork, first.network))
            ).train()
            full.encoder.train(config.encoder_dropout)
            return full

        self._progress.say("Stage 2: the encoder learns too.")
        schedule = replace(
            self._schedule(),
            epochs=config.unfrozen_epochs,
            learning_rate=config.unfrozen_learning_rate,
            rate_key="unfrozen_learning_rate",
        )
        task = UnfrozenTask(self._train, self._dev, config)
        return fit(
            build, task, schedule, self._checkpoint(checkpoint, self._settings()), self._progress
        )

    def frozen_embeddings(self, texts: Sequence[str]) -> Tensor:
        return self.encoder.encode_cached(texts, self._progress)

    def _schedule(self) -> Schedule:
        optimiser = self.config.optimiser.removesuffix("-cycle")
        return replace(Schedule.of(self.config), optimiser=optimiser)

    def _settings(self) -> dict[str, Any]:
        """Those that training depends on. Its dev scores are always greedy."""
        return {name: value for name, value in self.config.stored().items() if name != "beam"}

    def _checkpoint(self, file: Path, settings: dict[str, Any]) -> Checkpoint:
        return Checkpoint(file, checksum(json.dumps([*self._identity, settings]).encode()))


def _summary(config: MaskedConfig) -> str:
    loss = "the rank loss" if config.structure == "tree" else "binary cross-entropy"
    reads = "text and features" if config.features else "text alone"
    return f"windows of {config.window} messages, {loss}, and {reads}"


def _export_encoder(encoder: UtteranceEncoder) -> bytes:
    encoder = copy.deepcopy(encoder).cpu()
    for part in encoder.modules():  # the fused attention of some, such as T5, cannot be exported
        if hasattr(part, "config"):
            cast(Any, part).config._attn_implementation = "eager"
    inputs = dict(zip(("ids", "real"), encoder.sample_inputs(), strict=True))
    return to_onnx(ByName(encoder), inputs, dict.fromkeys(inputs, 2), ["vectors"])


def _export_network(network: WindowNetwork, spec: WindowSpec) -> bytes:
    length = _NEW + _REMEMBERED if spec.siamese else _NEW
    inputs = {
        "vectors": torch.zeros(_WINDOWS, _NEW, network.text.in_features),
        "mask": torch.ones(_WINDOWS, _NEW, length, dtype=torch.bool),
        "places": torch.zeros(_WINDOWS, length, dtype=torch.int64),
    }
    if spec.pair_features:
        inputs["features"] = torch.zeros(_WINDOWS, length, len(spec.pair_features))
    if spec.siamese:
        inputs["memory"] = torch.zeros(_WINDOWS, _REMEMBERED, network.state_width)
    free_axes = dict.fromkeys(inputs, 2) | {"mask": 3}
    outputs = ["logits", "states"] if spec.siamese else ["logits"]
    return to_onnx(ByName(copy.deepcopy(network).cpu()), inputs, free_axes, outputs)
