"""The settings of the Masked Hierarchical Transformer (Zhu et al. 2020) and its training."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from replygraph.models.base import LOOK_BACK
from replygraph.models.masked_transformer.features import kummerfeld_names
from replygraph.models.masked_transformer.inference import MOST_BEAM
from replygraph.models.masked_transformer.windows import LEAST_WINDOW, MASKS, STRUCTURES, WindowSpec
from replygraph.training.config import Settings, choice, number

# The paper's best system for Reddit, and for IRC.
BY_STRUCTURE: dict[str, dict[str, Any]] = {
    "tree": {"window": 16, "subwords": 50, "features": False},
    "chat": {"window": 40, "subwords": 36, "features": True},
}


@dataclass(frozen=True, kw_only=True)
class MaskedConfig(Settings):
    """docs/research/masked-transformer.md explains each key."""

    structure: str = choice("auto", *STRUCTURES)
    window: int | None = number(None, LEAST_WINDOW, LOOK_BACK)
    subwords: int | None = number(None, 4, 512)
    authors: bool | None = None
    features: bool | None = None
    bots: list[str] = field(default_factory=list)

    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    pooling: str = choice("mean", "cls")
    layers: int = number(4, 1, 48)
    width: int = number(300, 4, 4096)
    inner_width: int = number(1024, 4, 16384)
    heads: int = number(4, 1)
    positions: bool = True
    mask: str = choice(*MASKS)
    mask_depth: int | None = number(None, 1, LOOK_BACK)

    scheduled_sampling: float = number(0.0, 0, 1)
    beam: int = number(1, 1, MOST_BEAM)
    siamese: bool = False

    seed: int = number(0, 0, 2**32 - 1)
    epochs: int = number(4, 1)
    batch: int = number(32, 1)
    learning_rate: float = number(5e-4, 1e-9, 1)
    unfrozen_epochs: int = number(1, 0)
    unfrozen_batch: int = number(96, 1)
    unfrozen_learning_rate: float = number(1e-4, 1e-9, 1)
    unfrozen_share: float = number(1.0, 1e-6, 1)
    patience: int = number(3, 1)
    optimiser: str = choice("adamw-cycle", "adam")
    weight_decay: float = number(0.05, 0, 1)
    averaging: float = number(0.99, 0, 0.99999)
    dropout: float = number(0.1, 0, 0.9)
    encoder_dropout: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise ValueError("'width' must be a multiple of 'heads'")
        if self.mask == "none" and self.mask_depth is not None:
            raise ValueError("'mask_depth' needs a 'mask' other than none")
        if self.mask == "none" and self.siamese:
            raise ValueError("'siamese' needs a 'mask': with none, no message can be read once")
        if not self.encoder.strip():
            raise ValueError("'encoder' must name a model on Hugging Face, or a folder")

    def with_encoder_epochs(self, most: int | None) -> Self:
        if most is None:
            return self
        return replace(self, unfrozen_epochs=min(self.unfrozen_epochs, most))

    def for_structure(self, structure: str) -> Self:
        """With each setting that was left open filled in, for a tree or a chat."""
        defaults = BY_STRUCTURE[structure]
        filled = {key: value for key, value in defaults.items() if getattr(self, key) is None}
        config = replace(self, structure=structure, **filled)
        if config.authors is not None:
            return config
        # Where the features tell who speaks, a name in the text only blurs a short message.
        return replace(config, authors=structure == "chat" and not config.features)

    def window_spec(self) -> WindowSpec:
        assert self.window is not None
        return WindowSpec(
            structure=self.structure,
            window=self.window,
            mask=self.mask,
            mask_depth=self.mask_depth,
            authors=bool(self.authors),
            pair_features=kummerfeld_names() if self.features else (),
            bots=tuple(self.bots),
            siamese=self.siamese,
        )
