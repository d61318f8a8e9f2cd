"""From the torch network to the ONNX graph that the base install runs."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from onnx import ModelProto
from torch import Tensor, nn

from replygraph.features.events import NEVER
from replygraph.features.transcript import Transcript
from replygraph.messages import Message
from replygraph.models.soft_ancestor import Describer
from replygraph.training.task import to_tensors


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
    free = torch.export.Dim.DYNAMIC
    shapes = {name: {0: free} for name in inputs} | {"word_overlap": {0: free, 1: free}}
    with _quiet():
        program = torch.onnx.export(
            _Probabilities(network).eval(),
            kwargs={"inputs": inputs},
            dynamic_shapes={"inputs": shapes},
            input_names=list(inputs),
            output_names=["probabilities"],
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    return bytes(_without_notes(program.model_proto).SerializeToString(deterministic=True))


def _sample_inputs(describer: Describer) -> dict[str, Tensor]:
    transcript = Transcript([Message(text="")] * 300)
    rows = transcript.rows[-41:]
    description = describer.describe(transcript)
    candidates = description.candidates(rows, np.full_like(rows, NEVER))
    return to_tensors(description.inputs(rows, candidates, candidates != NEVER))


def _without_notes(model: ModelProto) -> ModelProto:
    """The exporter notes stack traces, with the paths of the machine that ran it."""
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    model.ir_version = 8  # all that opset 18 needs, so that older runtimes open it too
    return model


@contextmanager
def _quiet() -> Iterator[None]:
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
