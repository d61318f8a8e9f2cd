"""From a soft-ancestor network to its ONNX graph."""

from functools import partial

import numpy as np
import onnx
import torch
from onnx.numpy_helper import from_array
from torch import Tensor, nn
from torch.func import functional_call

from replygraph.arrays import NEVER
from replygraph.messages import Message
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.matcher import READING_WIDTH
from replygraph.training.export import to_onnx
from replygraph.training.loop import to_tensors

_WEIGHT_PREFIX = "weight:"  # begins each weight's name in the ONNX graph


def export_onnx(network: nn.Module, featurizer: Featurizer, like: bytes | None = None) -> bytes:
    """A graph for any number of rows and nodes, whose one output is the probabilities.

    `like` is the graph of a network of the same shape. New weights in it spare the slow export.
    """
    weights = {_WEIGHT_PREFIX + name: each for name, each in network.state_dict().items()}
    model = onnx.load_from_string(like or b"")
    if not weights.keys() <= {each.name for each in model.graph.initializer}:
        inputs = _sample_inputs(featurizer)
        nodes = inputs.pop("nodes")
        if network.matching:
            inputs["readings"] = torch.ones(len(nodes), READING_WIDTH)
        free_axes = dict.fromkeys(weights, 0) | dict.fromkeys(inputs, 1) | {"word_overlap": 2}
        exported = to_onnx(_Probabilities(network), inputs | weights, free_axes, ["probabilities"])
        model = onnx.load_from_string(exported)
    # The weights were inputs of the graph; now they become its constants.
    for named in (model.graph.input, model.graph.initializer):
        for index in reversed(range(len(named))):
            if named[index].name in weights:
                del named[index]
    model.graph.initializer.extend(from_array(each.numpy(), name) for name, each in weights.items())
    return bytes(model.SerializeToString(deterministic=True))


class _Probabilities(nn.Module):
    """The network as it is exported: it gives the last round's probabilities.

    The weights come as inputs, so that the exporter leaves each as it is, under its name.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self._run = partial(functional_call, network.eval())

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        weights = {
            name.removeprefix(_WEIGHT_PREFIX): each
            for name, each in inputs.items()
            if name.startswith(_WEIGHT_PREFIX)
        }
        last: Tensor = self._run(weights, (inputs,))[-1]
        return last.exp()


def _sample_inputs(featurizer: Featurizer) -> dict[str, Tensor]:
    transcript = featurizer.transcribe([Message(text="")] * 300)
    rows = transcript.rows[-41:]
    featurized = featurizer.featurize(transcript)
    candidates = featurized.candidates(rows, np.full_like(rows, NEVER))
    return to_tensors(featurized.inputs(rows, candidates, candidates != NEVER))
