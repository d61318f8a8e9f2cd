"""The soft-ancestor network as an ONNX graph."""

import numpy as np
from torch import Tensor, nn

from replygraph.features.describing import Describer
from replygraph.features.events import NEVER
from replygraph.messages import Message
from replygraph.training.export import to_onnx
from replygraph.training.soft_ancestor.task import to_tensors


class _Probabilities(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        last: Tensor = self.network(inputs)[-1]
        return last.exp()


def export_onnx(network: nn.Module, describer: Describer) -> bytes:
    """A graph for any number of rows and nodes, whose one output is the probabilities."""
    inputs = _sample_inputs(describer)
    free_axes = dict.fromkeys(inputs, 1) | {"word_overlap": 2}
    return to_onnx(_Probabilities(network), inputs, free_axes, ["probabilities"])


def _sample_inputs(describer: Describer) -> dict[str, Tensor]:
    transcript = describer.transcribe([Message(text="")] * 300)
    rows = transcript.rows[-41:]
    description = describer.describe(transcript)
    candidates = description.candidates(rows, np.full_like(rows, NEVER))
    return to_tensors(description.inputs(rows, candidates, candidates != NEVER))
