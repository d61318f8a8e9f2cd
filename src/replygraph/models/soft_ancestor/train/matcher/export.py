"""The matcher's files: its subwords, their embeddings, and its encoder in 8 bits."""

import json
from typing import Any

import msgspec
import numpy as np
import onnx
import torch
from onnx.helper import make_node, make_opsetid
from onnx.numpy_helper import from_array, to_array
from safetensors.numpy import save
from torch import Tensor, nn

from replygraph.encoders import HalfBytes
from replygraph.errors import ReplyGraphError
from replygraph.models.folder import TOKENIZER
from replygraph.models.soft_ancestor import MATCHER_EMBEDDINGS, MATCHER_TOKENIZER
from replygraph.models.soft_ancestor.train.matcher.encoder import LowerEncoder, UpperEncoder
from replygraph.training.export import to_onnx

_LEAST_SHARED = 0.9  # of the token table's subwords, which the encoder must know
_COMMON_SUBWORDS = 200_000  # as many as fit the package
_WHOLE_BYTES = 4000  # the most frequent subwords have outliers, which half a byte would cut off
# With 7 bits, the sums of products cannot overflow on processors that add them in 16.
_WEIGHT_LEVELS, _LEVELS = 63, 127
_RUNTIME_DOMAIN, _PRODUCT = "com.microsoft", "MatMulIntegerToFloat"  # onnxruntime's own operator


def export_subwords(bert: Any, tokenizer: Any, table_tokenizer: bytes) -> dict[str, bytes]:
    """The files of an `Embedder`. It knows the token table's subwords, and further common ones.

    An encoder misreads a word that is cut into other pieces than it learned, so it needs more.
    """
    known, settings = tokenizer.get_vocab(), json.loads(table_tokenizer)
    scores = dict(settings["model"]["vocab"])
    if sum(piece in known for piece in scores) < _LEAST_SHARED * len(scores):
        raise ReplyGraphError("the 'matcher' must have the same subwords as the table of 'tokens'")
    files = {TOKENIZER: table_tokenizer}
    own = json.loads(tokenizer.backend_tokenizer.to_str())["model"]
    if own["type"] == "Unigram":  # whose subwords are listed from the most frequent down
        taken = {*scores, *tokenizer.all_special_tokens}
        common = own["vocab"][:_COMMON_SUBWORDS]
        scores |= {piece: round(score, 2) for piece, score in common if piece not in taken}
        settings["model"]["vocab"] = list(scores.items())
        files[MATCHER_TOKENIZER] = msgspec.json.encode(settings)

    ids = [known.get(piece, tokenizer.unk_token_id) for piece in scores]
    pretrained = bert.embeddings.word_embeddings.weight.detach().numpy()
    frequent = pretrained[[*ids[:_WHOLE_BYTES], tokenizer.cls_token_id, tokenizer.sep_token_id]]
    steps = np.abs(frequent).max(axis=1).clip(1e-9) / _WEIGHT_LEVELS
    arrays = {"levels": np.rint(frequent / steps[:, None]).astype(np.int8), "steps": steps}
    arrays["rare_levels"], arrays["rare_steps"] = HalfBytes.of(pretrained[ids[_WHOLE_BYTES:]])
    return {**files, MATCHER_EMBEDDINGS: save(arrays)}


def export_encoder(lower: LowerEncoder, upper: UpperEncoder | None = None) -> bytes:
    """From an `Embedder`'s vectors to the readings, or without `upper` to the lower states."""
    sample = {"vectors": torch.zeros(3, 7, lower.input.places.shape[1])}
    outputs = ["readings"] if upper else ["states"]
    return _quantized(to_onnx(_Encoder(lower, upper), sample, {"vectors": 2}, outputs))


def import_upper(encoder: bytes, upper: UpperEncoder) -> None:
    """Give `upper` the weights in an exported encoder, as far as their 7 bits have kept them."""
    graph = onnx.load_from_string(encoder).graph
    constants = {each.name: torch.tensor(to_array(each)) for each in graph.initializer}
    weights = {
        name: constants.get(f"upper.{name}", own) for name, own in upper.state_dict().items()
    }
    # A linear layer's weights are named for its output, so they are found by their order.
    layers = [name for name, each in upper.named_modules() if isinstance(each, nn.Linear)]
    products = [node.input for node in graph.node if node.op_type == _PRODUCT]
    for name, (_, levels, _, steps, _) in zip(layers, products[-len(layers) :], strict=True):
        weights[f"{name}.weight"] = (constants[levels] * constants[steps]).T
    upper.load_state_dict(weights)


class _Encoder(nn.Module):
    def __init__(self, lower: LowerEncoder, upper: UpperEncoder | None) -> None:
        super().__init__()
        self.lower, self.upper = lower, upper

    def forward(self, inputs: dict[str, Tensor]) -> Any:
        states = self.lower(inputs["vectors"])
        if self.upper is None:
            return states
        return self.upper(states.flatten(0, 1), [states.shape[:2]])


def _quantized(content: bytes) -> bytes:
    """The graph with each linear layer in integers.

    onnxruntime's own tool scales a whole batch at once, so that a text's result would depend on
    the others. Here each subword has its own scale.
    """
    model = onnx.load_from_string(content)
    graph = model.graph
    constants = {each.name: to_array(each) for each in graph.initializer}
    constants |= {
        "last_axis": np.array([1]),
        "per_level": np.array(1 / _LEVELS, np.float32),
        "least_step": np.array(1e-9, np.float32),
        "one": np.array(1, np.float32),
        "zero_level": np.array(128, np.uint8),
    }
    nodes = []
    for node in graph.node:
        if node.op_type != "Gemm":
            nodes.append(node)
            continue
        (rows, weight, *bias), (name,) = node.input, node.output  # a bias of zeros is left out
        matrix = constants[weight].T  # as torch exports a linear layer
        steps = np.abs(matrix).max(axis=0).clip(1e-9) / _WEIGHT_LEVELS
        constants[f"{name}.weight"] = np.rint(matrix / steps).astype(np.int8)
        constants[f"{name}.steps"] = steps
        operations: list[tuple[str, list[str], str]] = [
            ("Abs", [rows], ".sizes"),
            ("ReduceMax", [".sizes", "last_axis"], ".largest"),
            ("Mul", [".largest", "per_level"], ".exact_step"),
            ("Add", [".exact_step", "least_step"], ".step"),
            ("Div", [rows, ".step"], ".scaled"),
            ("QuantizeLinear", [".scaled", "one", "zero_level"], ".levels"),
            (_PRODUCT, [".levels", ".weight", "one", ".steps", "zero_level"], ".unscaled"),
            ("Mul", [".unscaled", ".step"], ".product"),
            ("Add", [".product", *bias], "") if bias else ("Identity", [".product"], ""),
        ]
        for kind, inputs, output in operations:
            named = [name + each if each.startswith(".") else each for each in inputs]
            domain = _RUNTIME_DOMAIN if kind == _PRODUCT else None
            nodes.append(make_node(kind, named, [name + output], domain=domain))
    used = {name for node in nodes for name in node.input}
    nodes = [onnx.NodeProto.FromString(node.SerializeToString()) for node in nodes]
    model.opset_import.append(make_opsetid(_RUNTIME_DOMAIN, 1))
    del graph.node[:], graph.initializer[:]
    graph.node.extend(nodes)
    graph.initializer.extend(from_array(v, name) for name, v in constants.items() if name in used)
    return bytes(model.SerializeToString(deterministic=True))
