"""The two ONNX graphs: from bags to topics and roles, and from those to scores."""

import torch
from torch import Tensor, nn

from replygraph.features.evidence.extras import ExtrasSpec
from replygraph.features.evidence.wording import SIDES, WORD_SLOTS
from replygraph.training.export import ByName, to_onnx
from replygraph.training.topic_discourse.latents import Latents
from replygraph.training.topic_discourse.matching import Matched, Matching


class _Readout(nn.Module):
    def __init__(self, latents: Latents) -> None:
        super().__init__()
        self.latents = latents
        self.register_buffer("topic_words", latents.topic_logits().log_softmax(-1).detach())
        self.register_buffer("role_words", latents.role_log_probabilities().detach())

    def forward(self, inputs: dict[str, Tensor]) -> tuple[object, ...]:
        posterior = self.latents(**inputs)
        z, d = self.latents.draw(posterior)
        matched, _ = self.latents.to_match(posterior, z, d)
        return matched, d, self.latents.theta(z), self.topic_words, self.role_words


def export_latents(latents: Latents) -> bytes:
    words = len(latents.role_background)
    inputs = {
        "topic_bags": torch.zeros(3, words),
        "role_bags": torch.zeros(3, words),
        "contexts": torch.zeros(2, words),
        "context_of": torch.tensor([0, 1, 1]),
    }
    outputs = ["z", "d", "theta", "topic_log_probabilities", "role_log_probabilities"]
    return to_onnx(_Readout(latents), inputs, dict.fromkeys(inputs, 1), outputs)


def export_matching(matching: Matching, spec: ExtrasSpec) -> bytes:
    shape, config = (2, 3), matching.config
    inputs = {
        "z": torch.zeros(*shape, config.topics),
        "d": torch.zeros(*shape, config.roles),
        "real": torch.ones(shape),
    }
    if matching.extras is not None:
        inputs["features"] = torch.zeros(*shape, len(spec.features))
        inputs["words"] = torch.zeros(*shape, len(SIDES), WORD_SLOTS, dtype=torch.int64)
    return to_onnx(ByName(matching), inputs, dict.fromkeys(inputs, 2), list(Matched._fields))
