"""Fine-tuning a trained model: its settings, the data that it takes, and whether it helped."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from replygraph.arrays import NEVER
from replygraph.errors import ReplyGraphError, logger
from replygraph.evaluation.fingerprints import recognised
from replygraph.evaluation.labels import (
    LabelledChannel,
    describe_replies,
    known_replies,
    read_channels,
    read_labelled,
    require_replies,
)
from replygraph.evaluation.metrics import TITLES
from replygraph.evaluation.significance import Units, paired_test
from replygraph.models.base import Model
from replygraph.models.folder import ModelFolder
from replygraph.models.registry import load_model, model_path
from replygraph.models.rules import RULES
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.models.soft_ancestor.train.config import SHAPE, Config
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.config import read_config
from replygraph.training.splits import Split, hold_back, labelled_parts, latest, usable_split

_LEAST_REPLIES = 50
_LEAST_CORRECTIONS = 2  # one to learn from, and one to judge by
_PLENTY = 1500  # with fewer known replies, a tenth is too little to judge by
_MOST_MESSAGES = 30_000  # so that a large export also takes minutes
_SIGNIFICANCE = 0.05
# A gentler, shorter cycle than from scratch, so that what the model knows is kept.
_SETTINGS = {
    "epochs": 4,
    "live_epochs": 4,
    "learning_rate": 1e-3,
    "weight_decay": 0.05,
    "averaging": 0.98,
    "variation": 0.5,
}
_INHERITED = ("dropout", "word_dropout")


@dataclass(frozen=True)
class Start:
    """The model that training starts from."""

    name: str
    folder: ModelFolder
    model: Model

    @classmethod
    def open(cls, choice: str | os.PathLike[str], output: Path) -> "Start":
        if not isinstance(choice, str | os.PathLike):
            raise ReplyGraphError(f"the model to start from is a name or a folder, not {choice!r}")
        name = os.fspath(choice)
        if choice in RULES:
            raise ReplyGraphError(f"'{name}' is a rule, which cannot learn; start from 'default'")
        folder = ModelFolder(model_path(choice))
        if (other := folder.config.architecture) != ARCHITECTURE:
            raise ReplyGraphError(
                f"--from works with {ARCHITECTURE} models, such as 'default', not with {other}"
            )
        if os.path.exists(output) and output.samefile(folder.path):
            raise ReplyGraphError(
                f"{output}: it holds the model to start from, which may prove the better one; "
                "name another folder"
            )
        return cls(name, folder, load_model(choice))

    def settings(self, file: Path | None, overrides: dict[str, int | None]) -> Config:
        """The model's own shape, with the file's and the given settings for the rest."""
        stored = {"tokens": "none", **self.folder.config.settings}  # older folders have no table
        kept = {key: stored[key] for key in (*SHAPE, *_INHERITED) if key in stored}
        with self.folder.parsing():
            own = Config(**kept)
        config = read_config(Config, file, overrides, defaults=_SETTINGS | kept)
        if changed := [key for key in SHAPE if getattr(config, key) != getattr(own, key)]:
            raise ReplyGraphError(
                f"{file}: '{changed[0]}' cannot change with --from; "
                f"'{self.name}' has {getattr(own, changed[0])!r}"
            )
        return config

    def read_split(
        self, inputs: Inputs, dev: Inputs | None, selection: Selection, _: object
    ) -> Split:
        channels = [each.labelled for each in read_channels(inputs, selection)]
        require_replies(
            channels,
            inputs.name,
            least=_LEAST_REPLIES,
            purpose="adapting a model",
            corrections=_LEAST_CORRECTIONS,
        )
        if dev is None:
            train, held = hold_back(channels, 10 if known_replies(channels) >= _PLENTY else 5)
        else:
            train, held = channels, read_labelled(dev, Selection())
        if recognised(channels, self.model.fingerprints):
            logger.warning(
                "'%s' was trained on these messages already, so both scores are too good", self.name
            )
        parts = list(labelled_parts(train))
        recent = latest(parts, _MOST_MESSAGES)
        if len(recent) < len(parts):
            kept = sum(len(part.messages) for part in recent)
            logger.warning(
                "%s: learning from the latest %s messages of its channels", inputs.name, f"{kept:,}"
            )
        held = latest(list(labelled_parts(held)), _MOST_MESSAGES)
        return usable_split(recent, held, inputs.name, chooses_epoch=False)


@dataclass(frozen=True)
class Outcome:
    """The scores on what was held back, by title, and what they mean."""

    before: dict[str, float]
    after: dict[str, float]
    lines: list[str]
    verdict: str
    is_better: bool


def judge(start: Start, held: Sequence[LabelledChannel], before: Units, after: Units) -> Outcome:
    """Whether the new model is better, by the score that most of the labels are about.

    A gain that chance explains is none.
    """
    test = paired_test(after, before)
    old, new = before.observed(), after.observed()
    shown = [name for name in _telling_scores(held) if name in test] or list(test)[:1]
    lines = [f"{TITLES[name]}: {old[name]:.1f} before, {new[name]:.1f} after." for name in shown]
    gain, p = test[shown[0]]
    on = f"on the {describe_replies(known_replies(held))} held back"
    is_better = gain.value > 0 and p < _SIGNIFICANCE
    if is_better:
        verdict = f"The new model is better than '{start.name}' {on}."
    elif round(gain.value, 1) > 0:
        verdict = (
            f"The new model is no better than '{start.name}', as far as can be told {on}: "
            f"a gain this small may be chance (p = {p:.2f})."
        )
    else:
        verdict = f"The new model is no better than '{start.name}' {on}. Keep using '{start.name}'."
    return Outcome(
        before={TITLES[name]: old[name] for name in test},
        after={TITLES[name]: new[name] for name in test},
        lines=lines,
        verdict=verdict,
        is_better=is_better,
    )


def _telling_scores(held: Sequence[LabelledChannel]) -> list[str]:
    """The more telling first. Threads tell nothing where each channel has one, as in a forum."""
    threads = [each.threads[each.scored] for each in held]
    has_several = any(len(np.unique(own[own != NEVER])) > 1 for own in threads)
    links = sum(each.parents[p] not in ((), (p,)) for each in held for p in each.scored)
    order = ["parent_accuracy", "one_to_one"]
    return order if 2 * links >= known_replies(held) or (links and not has_several) else order[::-1]
