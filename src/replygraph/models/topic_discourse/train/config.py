"""The settings of the topic and discourse model (Ji et al., section 4) and of its extras."""

from dataclasses import dataclass, field, replace
from typing import Self

from replygraph.models.topic_discourse.extras import EXTRAS
from replygraph.training.config import Settings, choice, number

HEADS = 4  # of the attention across candidates


@dataclass(frozen=True, kw_only=True)
class TopicConfig(Settings):
    """docs/research/topic-discourse.md explains each key."""

    min_count: int = number(5, 1)
    vocabulary: int = number(20_000, 10)
    function_words: int = number(150, 0)
    idf_weighting: bool = True
    word_vectors: str = choice("lsa", "learned")

    topics: int = number(50, 1)
    roles: int = number(5, 1)
    width: int = number(100, 1)
    normalise: bool = True
    score_scale: float = number(20.0, 0)
    gamma: float = number(0.5, 0, 1)
    temperature: float = number(0.5, 0.01)
    decoder_gain: float = number(30.0, 0.01)

    ranking_loss: str = choice("hinge", "softmax")
    margin: float = number(5.0, 0)
    ranking_weight: float = number(8.0, 0)
    mi_weight: float = number(1.0, 0)

    extras: list[str] = field(default_factory=list)
    extras_width: int = number(64, HEADS)
    word_width: int = number(24, 1)
    known_words: int = number(2000, 0)
    extras_dropout: float = number(0.35, 0, 0.9)

    seed: int = number(0, 0, 2**32 - 1)
    validation: float = number(0.1, 0.001, 0.9)
    pretraining_epochs: int | None = number(None, 0)
    joint: bool | None = None
    epochs: int = number(12, 1)
    least_epochs: int = number(8, 1)
    patience: int = number(5, 1)
    batch: int = number(32, 1)
    optimiser: str = choice("adamw", "sgd")
    learning_rate: float = number(3e-3, 1e-9, 1)
    rate_decay: float = number(0.02, 0)
    weight_decay: float = number(0.0, 0, 1)
    averaging: float = number(0.99, 0, 0.99999)
    dropout: float = number(0.5, 0, 0.9)

    def __post_init__(self) -> None:
        super().__post_init__()
        if unknown := [name for name in self.extras if name not in EXTRAS]:
            raise ValueError(f"'extras' may list {', '.join(EXTRAS)}, not {unknown[0]!r}")
        if self.extras_width % HEADS:
            raise ValueError(f"'extras_width' must be a multiple of {HEADS}")

    def with_encoder_epochs(self, most: int | None) -> Self:
        """`--epochs` limits pre-training too. No sentence encoder learns here."""
        if most and self.pretraining_epochs:
            return replace(self, pretraining_epochs=min(self.pretraining_epochs, most))
        return self

    def for_labels(self, *, sparse: bool) -> Self:
        """With a value for each setting that depends on the data.

        Sparse labels would narrow the topics to their few texts. So topics and roles are then
        learned first, from all the text, and stay as they are while ranking is learned.
        """
        epochs, joint = self.pretraining_epochs, self.joint
        if epochs is None:
            epochs = self.epochs if sparse else 0
        if joint is None:
            joint = not (sparse and epochs)
        return replace(self, pretraining_epochs=epochs, joint=joint)
