"""From a torch network to the ONNX graph that the base install runs."""

import io
import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from typing import Any

import torch
from torch import Tensor, nn


class ByName(nn.Module):
    """Wraps a network that has named arguments, for `to_onnx`, which passes one dict."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> Any:
        return self.network(**inputs)


def to_onnx(
    network: nn.Module, inputs: dict[str, Tensor], free_axes: Mapping[str, int], outputs: list[str]
) -> bytes:
    """The ONNX file of a network whose one argument is a dict like the sample `inputs`.

    `free_axes` says for each input how many of its leading axes may have any size.
    """
    shapes = {
        name: dict.fromkeys(range(free_axes[name]), torch.export.Dim.DYNAMIC) for name in inputs
    }
    with _quiet():
        program = torch.onnx.export(
            network.eval(),
            kwargs={"inputs": inputs},
            dynamic_shapes={"inputs": shapes},
            input_names=list(inputs),
            output_names=outputs,
            opset_version=18,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # The exporter notes stack traces, with the paths of the machine that ran it.
    graph = model.graph
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")
    graph.ClearField("value_info")
    model.ir_version = 8  # all that opset 18 needs, so that older runtimes open it too
    return bytes(model.SerializeToString(deterministic=True))


@contextmanager
def _quiet() -> Iterator[None]:
    """Silences the exporter's logs, warnings and prints."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), redirect_stdout(io.StringIO()):  # older versions print
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)
