"""One training run: with the encoder frozen, then of everything, and the export to ONNX."""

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
    cause,
    frozen_vectors,
    load_encoder,
)
from replygraph.models.masked_transformer.train.network import SecondStage, build_second_stage
from replygraph.models.masked_transformer.train.task import FrozenTask, UnfrozenTask, Whole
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
from replygraph.training.splits import Split, labelled_parts
from replygraph.version import VERSION

# The exporter takes sizes of 1, and sizes that happen to be equal, to be fixed.
_WINDOWS, _NEW, _REMEMBERED = 2, 3, 5


_NO_STARTS = (
    "no label starts a thread (a 'reply_to' of []), so the model will find parents "
    "but hardly ever start a thread"
)


def export_encoder(encoder: UtteranceEncoder) -> bytes:
    encoder = copy.deepcopy(encoder).cpu()
    for part in encoder.modules():  # the fused attention of some, such as T5, cannot be exported
        if hasattr(part, "config"):
            cast(Any, part).config._attn_implementation = "eager"
    inputs = dict(zip(("ids", "real"), encoder.sample_inputs(), strict=True))
    return to_onnx(ByName(encoder), inputs, dict.fromkeys(inputs, 2), ["vectors"])


def export_second_stage(network: SecondStage, spec: WindowSpec) -> bytes:
    length = _NEW + _REMEMBERED * spec.siamese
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


class Stages:
    """Making one checks the labels and loads the encoder. It trains on a GPU if there is one."""

    def __init__(self, split: Split, config: MaskedConfig, progress: Progress) -> None:
        given = config.structure
        self.config = config.for_structure(
            find_structure(split.train) if given == "auto" else given
        )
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
        self._inputs = [VERSION, split.digest(), self.encoder.checksum()]

    def frozen(self, checkpoint: Path) -> Fitted:
        """Its network is a SecondStage."""
        config = self.config
        train = encode_stretches(self._train, self.frozen_vectors)
        task = FrozenTask(train, encode_stretches(self._dev, self.frozen_vectors), config)

        def build() -> SecondStage:
            network = build_second_stage(config, self.encoder.width)
            network.whitening.fit(torch.cat([each.vectors for each in train]))
            return network.to(self._device)

        self._progress.say("Stage 1: the encoder is frozen.")
        settings = {k: v for k, v in self._settings().items() if not k.startswith("unfrozen_")}
        return fit(
            build, task, self._schedule(), self._checkpoint(checkpoint, settings), self._progress
        )

    def unfrozen(self, first: Fitted, checkpoint: Path) -> Fitted:
        """Its network is a Whole."""
        config = self.config

        def build() -> Whole:
            whole = copy.deepcopy(Whole(self.encoder, cast(SecondStage, first.network))).train()
            whole.encoder.train(config.encoder_dropout)
            return whole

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

    def frozen_vectors(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(frozen_vectors(self.encoder, texts, self._progress))

    def _schedule(self) -> Schedule:
        optimiser = self.config.optimiser.removesuffix("-cycle")
        return replace(Schedule.of(self.config), optimiser=optimiser)

    def _settings(self) -> dict[str, Any]:
        """Those that training depends on. Its dev scores are always greedy."""
        return {name: value for name, value in self.config.stored().items() if name != "beam"}

    def _checkpoint(self, file: Path, settings: dict[str, Any]) -> Checkpoint:
        return Checkpoint(file, checksum(json.dumps([*self._inputs, settings]).encode()))


def run(
    split: Split, config: MaskedConfig, destination: Destination, command: str, progress: Progress
) -> None:
    with own_torch_state():
        stages = Stages(split, config, progress)
        config, spec = stages.config, stages.config.window_spec()
        progress.say(split.summary())
        progress.say(f'With structure = "{config.structure}": {_describe(config)}.')
        weakness = "" if spec.is_tree or stages.knows_starts else _NO_STARTS
        if weakness:
            logger.warning("%s: %s", split.name, weakness)
        encoder = _exported_before_training(stages)
        destination.create()

        first = stages.frozen(destination.checkpoint)
        network, scores = cast(SecondStage, first.network), {"Frozen": first.scores}
        weights: nn.Module = nn.ModuleDict({"second_stage": network})
        outcome = "The encoder stayed frozen."
        if config.unfrozen_epochs:
            second = stages.unfrozen(first, destination.second_checkpoint)
            scores["Unfrozen"] = second.scores
            if second.score >= first.score:
                weights = whole = cast(Whole, second.network)
                network, encoder = whole.second_stage, export_encoder(whole.encoder)
                outcome = "The encoder was fine-tuned in a second stage."
            else:
                outcome = "The second stage did not raise the dev score, so the first is kept."
                progress.say(outcome)
        progress.say("Exporting to ONNX.")
        files = {
            folder.NETWORK: export_second_stage(network, spec),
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
        about=f"It is Zhu et al.'s Masked Hierarchical Transformer, with {_describe(config)}. "
        f"The folder holds the encoder `{config.encoder}`, whose licence applies to it. {outcome}",
        keeps="The folder holds none of their text." + (weakness and f" But {weakness}."),
        data_notes=config.data_notes,
        scores=scores,
    )
    destination.finish(stored, files, card)


def _describe(config: MaskedConfig) -> str:
    loss = "the rank loss" if config.structure == "tree" else "binary cross-entropy"
    reads = "text and features" if config.features else "text alone"
    return f"windows of {config.window} messages, {loss}, and {reads}"


def _exported_before_training(stages: Stages) -> bytes:
    """So that an encoder which cannot be exported costs no hours."""
    try:
        return export_encoder(stages.encoder)
    except Exception as error:  # the exporter's errors share no base class
        raise ReplyGraphError(
            f"the encoder '{stages.config.encoder}' cannot be exported to ONNX, "
            f"which linking needs ({cause(error)})"
        ) from error
