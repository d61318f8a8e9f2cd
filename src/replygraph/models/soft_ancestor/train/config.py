"""The settings of the soft-ancestor network and its training."""

from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from typing import Self

from replygraph.encoders import ENCODERS
from replygraph.models.base import LIVE_CONTEXT, LOOK_BACK
from replygraph.models.soft_ancestor.calibration import OWN_CLICKS, PREVIOUS_CLICKS
from replygraph.models.transcript import OVERLAPS
from replygraph.training.config import Settings, choice, number

# The settings that a trained model's weights and calibration depend on.
SHAPE = (
    "encoder",
    "tokens",
    "vocabulary",
    "candidates",
    "recent_candidates",
    "similar_candidates",
    "overlaps",
    "width",
    "word_width",
    "meaning_width",
    "token_width",
    "heads",
    "rounds",
    "live_rounds",
    "live_context",
    "shortlist",
    "matcher",
    "matcher_layers",
    "matcher_tuned_layers",
    "matcher_shortlist",
    "matcher_rounds",
    "click_lean",
    "live_click_lean",
    "extra_start_lean",
    "temperature_factor",
)


@dataclass(frozen=True, kw_only=True)
class Config(Settings):
    """docs/reference/training-settings.md explains each key."""

    encoder: str = choice("none", *ENCODERS)
    tokens: str = "multilingual"
    vocabulary: int = number(600, 0)
    candidates: int = number(32, 2, LOOK_BACK)
    recent_candidates: int = number(18, 1, LOOK_BACK)
    similar_candidates: int = number(5, 0, LOOK_BACK)
    overlaps: list[str] = field(default_factory=lambda: list(OVERLAPS))

    width: int = number(64, 4)
    word_width: int = number(24, 1)
    meaning_width: int = number(64, 1)
    token_width: int = number(32, 1)
    heads: int = number(4, 1)
    rounds: int = number(2, 0)
    live_rounds: int | None = number(None, 0)
    live_context: int = number(LIVE_CONTEXT, 16, LIVE_CONTEXT)
    shortlist: int = number(8, 1)

    matcher: str = "none"
    matcher_start: str = ""
    matcher_layers: int = number(9, 2)
    matcher_tuned_layers: int = number(3, 1)
    matcher_shortlist: int = number(12, 1)
    matcher_rounds: int = number(0, 0)
    matcher_epochs: int = number(3, 1)
    matcher_bfloat16: bool = False
    matcher_rate: float = number(2.5e-4, 1e-9, 1)
    matcher_passes: dict[str, float] = field(default_factory=dict, metadata={"range": (0.001, 100)})

    seed: int = number(0, 0, 2**32 - 1)
    epochs: int = number(9, 1)
    live_epochs: int = number(2, 0)
    patience: int = number(5, 1)
    window: int = number(160, 2)
    learning_rate: float = number(5e-3, 1e-9, 1)
    weight_decay: float = number(0.3, 0, 1)
    dropout: float = number(0.25, 0, 0.9)
    word_dropout: float = number(0.3, 0, 1)
    thread_loss: float = number(1.0, 0)
    averaging: float = number(0.995, 0, 0.99999)
    variation: float = number(0.5, 0, 10)
    remix: float = number(0.5, 0, 1)
    foreign: float = number(0.3, 0, 1)
    click_visibility: float = number(PREVIOUS_CLICKS, 0.01, 1)
    own_visibility: float = number(OWN_CLICKS, 0.01, 1)
    start_visibility: float = number(0.2, 0.01, 1)
    click_lean: float = number(0.0, 0, 1)
    live_click_lean: float | None = number(None, 0, 1)
    extra_start_lean: float = number(0.0, -3, 3)
    temperature_factor: float = number(1.0, 0.5, 2)
    not_clicks: list[str] = field(default_factory=list)
    passes: dict[str, float] = field(default_factory=dict, metadata={"range": (0.001, 100)})

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.heads:
            raise ValueError("'width' must be a multiple of 'heads'")
        if max(self.shortlist, self.recent_candidates + 1) > self.candidates:
            raise ValueError("'candidates' must exceed 'recent_candidates' and reach 'shortlist'")
        if not {"words"} <= set(self.overlaps) <= set(OVERLAPS):
            raise ValueError(
                f"'overlaps' must have words, and may have {' and '.join(OVERLAPS[1:])}"
            )
        if self.live_rounds is not None and (
            self.live_rounds > self.rounds or self.matcher != "none"
        ):
            raise ValueError("'live_rounds' must not exceed 'rounds', and is not for a 'matcher'")
        if self.matcher_start and self.matcher == "none":
            raise ValueError("'matcher_start' needs the 'matcher' that it was trained from")
        if self.matcher_tuned_layers >= self.matcher_layers:
            raise ValueError("'matcher_layers' must exceed 'matcher_tuned_layers'")
        if self.matcher != "none" and self.matcher_shortlist > self.candidates:
            raise ValueError("'candidates' must reach 'matcher_shortlist'")
        if self.matcher != "none" and self.tokens == "none":
            raise ValueError("a 'matcher' needs 'tokens', whose subwords it shares")

    def with_encoder_epochs(self, most: int | None) -> Self:
        """`--freeze-encoder` leaves out the matcher, whose encoder must learn."""
        if most is None:
            return self
        if not most:
            return replace(self, matcher="none", matcher_start="")
        return replace(self, matcher_epochs=min(self.matcher_epochs, most))

    def passes_over(self, community: str) -> float:
        """How many times an epoch goes through this input."""
        return next((n for name, n in self.passes.items() if fnmatchcase(community, name)), 1)

    def has_clicks(self, community: str) -> bool:
        """Whether this input's sparse links come from a reply button."""
        return not any(fnmatchcase(community, name) for name in self.not_clicks)
