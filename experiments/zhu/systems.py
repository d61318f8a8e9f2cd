"""The rows of the paper's tables. Each recipe is cut to train in about five core-minutes."""

from dataclasses import dataclass, field, replace
from typing import Any

from replygraph.models.masked_transformer.train.config import BY_STRUCTURE, MaskedConfig
from replygraph.models.masked_transformer.windows import WindowSpec

from ..systems.losses import binary, softmax
from ..systems.system import System
from . import data
from .networks import ESIM, DecomposableAttention, FeedForward, Linear, PairBert

_BOTS = ["ubottu", "ubotu"]
_BERT_LAYERS = 3  # of MiniLM's six; with all, scoring the test sets alone takes over an hour


@dataclass(frozen=True, kw_only=True)
class Linker(System):
    """Its candidates and texts are those of the masked transformer with the same three settings."""

    structure: str = "chat"
    window: int | None = None
    features: bool = False

    def window_spec(self) -> WindowSpec:
        config = MaskedConfig(window=self.window, features=self.features, bots=_BOTS)
        return config.for_structure(self.structure).window_spec()


@dataclass(frozen=True)
class Masked:
    """The paper's own model, by a recipe with some settings changed. It trains on `data`."""

    recipe: str
    data: data.Data
    changes: dict[str, Any] = field(default_factory=dict)
    beam: int = 1
    gold_mask: bool = False


def small(*, beam: int = 1, gold_mask: bool = False, **changes: Any) -> Masked:
    return Masked("ablation", data.reddit_sample, changes, beam, gold_mask)


def _of_pairs(network: type, structure: str, **recipe: Any) -> Linker:
    """A classifier of sentence pairs, trained on as many wrong pairs as right ones."""
    settings = {"limit": BY_STRUCTURE[structure]["subwords"]}
    if network is PairBert:
        settings |= {"encoder": MaskedConfig().encoder, "layers": _BERT_LAYERS}
    return Linker(
        network=network,
        settings=settings,
        structure=structure,
        loss=binary,
        downsample=True,
        **recipe,
    )


_KUMMERFELD: dict[str, Any] = {
    "loss": softmax,
    "features": True,
    "window": 101,
    "optimiser": "sgd",
    "batch": 16,
    "rate_decay": 0.5,
    "weight_decay": 1e-6,
    "dev_items": 6000,
}
_BERT = {"epochs": 1, "batch": 16, "learning_rate": 1.5e-4, "dev_items": 50}

_TEXT_ALONE = {
    "Decomposable Attention": _of_pairs(DecomposableAttention, "chat", epochs=5, dev_items=500),
    "ESIM": _of_pairs(ESIM, "chat", epochs=2, share=0.85, batch=64, dev_items=300),
    "BERT": _of_pairs(PairBert, "chat", share=0.11, **_BERT),
}

# A row is a rule by its name, a Linker, or the paper's model.
UBUNTU: dict[str, str | Linker | Masked] = {
    "Previous": "previous",
    "Linear": Linker(network=Linear, epochs=10, learning_rate=0.3, **_KUMMERFELD),
    "FeedForward": Linker(
        network=FeedForward, epochs=2, share=0.55, learning_rate=0.1, **_KUMMERFELD
    ),
    **_TEXT_ALONE,
    "Masked transformer": Masked("ubuntu-small", data.ubuntu_sample, {"features": False}),
    **{f"{title} + F": replace(system, features=True) for title, system in _TEXT_ALONE.items()},
    "Masked transformer + F": Masked("ubuntu-small", data.ubuntu_sample, {"features": True}),
}

REDDIT: dict[str, str | Linker | Masked] = {
    "Predict first": "first",
    "Decomposable Attention": _of_pairs(DecomposableAttention, "tree", epochs=2),
    "ESIM": _of_pairs(ESIM, "tree", epochs=1, share=0.68, batch=64, dev_items=500),
    "BERT": _of_pairs(PairBert, "tree", share=0.06, **_BERT),
    "Masked transformer": Masked("ablation", data.reddit_within_budget),
}
