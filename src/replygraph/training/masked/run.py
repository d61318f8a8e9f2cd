"""One training run of the Masked Hierarchical Transformer, from a split to a model folder."""

import json
from dataclasses import asdict
from typing import cast

from torch import nn

from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import sample_fingerprints
from replygraph.models import folder
from replygraph.models.masked_transformer import ARCHITECTURE
from replygraph.progress import Progress
from replygraph.training.card import write_card
from replygraph.training.checkpoint import to_safetensors
from replygraph.training.destination import Destination
from replygraph.training.loop import own_torch_state
from replygraph.training.masked.config import MaskedConfig
from replygraph.training.masked.encoder import cause
from replygraph.training.masked.export import export_encoder, export_second_stage
from replygraph.training.masked.network import SecondStage
from replygraph.training.masked.stages import Stages
from replygraph.training.masked.task import Whole
from replygraph.training.splits import Split

_NO_STARTS = (
    "no label starts a thread (a 'reply_to' of []), so the model will find parents "
    "but hardly ever start a thread"
)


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
            folder.ENCODER: encoder,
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
