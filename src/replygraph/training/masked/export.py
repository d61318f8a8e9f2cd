"""The encoder and the second stage as two ONNX graphs, since a message is encoded only once."""

import copy
from typing import Any, cast

import torch

from replygraph.features.windows import WindowSpec
from replygraph.training.export import ByName, to_onnx
from replygraph.training.masked.encoder import UtteranceEncoder
from replygraph.training.masked.network import SecondStage

# The exporter takes sizes of 1, and sizes that happen to be equal, to be fixed.
_WINDOWS, _NEW, _REMEMBERED = 2, 3, 5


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
