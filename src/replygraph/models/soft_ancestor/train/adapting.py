"""Adapting a trained model: its settings, the data that it takes, and whether it helped."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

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
from replygraph.evaluation.metrics import TITLES, count
from replygraph.evaluation.predictions import Prediction, predict
from replygraph.evaluation.significance import SIGNIFICANCE, Units, paired_test
from replygraph.models.base import Model
from replygraph.models.folder import ModelFolder
from replygraph.models.registry import load_model, model_path
from replygraph.models.rules import RULES
from replygraph.models.soft_ancestor import ARCHITECTURE
from replygraph.models.soft_ancestor.calibration import Calibration
from replygraph.models.soft_ancestor.inference import SoftAncestorModel
from replygraph.models.soft_ancestor.train.calibrating import Cases
from replygraph.models.soft_ancestor.train.config import SHAPE, Config
from replygraph.models.soft_ancestor.train.data import has_few_links
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.config import read_config
from replygraph.training.splits import Split, hold_back, labelled_parts, latest, usable_split

_LEAST_REPLIES = 50
_LEAST_CORRECTIONS = 2  # one to learn from, and one to judge by
_PLENTY = 1500  # with fewer known replies, a tenth is too little to judge by
_MOST_MESSAGES = 30_000  # so that a large export also takes minutes
_MOST_TO_JUDGE = 5000  # messages; they are linked several times
_LEAST_TO_JUDGE_CONFIDENCE = 20  # labels
_LEAST_GAIN = 0.01  # in the log probability of a label
_KEPT = "So the folder keeps the weights of '{}', and links as that does."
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
    model: SoftAncestorModel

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
        model = load_model(choice)
        assert isinstance(model, SoftAncestorModel)
        return cls(name, folder, model)

    def settings(self, file: Path | None, overrides: dict[str, int | None]) -> Config:
        """The model's own shape, with the file's and the given settings for the rest."""
        # Older folders have no table, and no candidates by meaning.
        stored = {"tokens": "none", "similar_candidates": 0, **self.folder.config.settings}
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
        held = latest(list(labelled_parts(held)), _MOST_TO_JUDGE)
        return usable_split(recent, held, inputs.name, chooses_epoch=False)


@dataclass(frozen=True)
class Outcome:
    """The scores on what was held back, by title, and what they mean."""

    before: dict[str, float]
    after: dict[str, float]
    lines: list[str]
    verdict: str
    is_better: bool
    is_worse: bool  # at all on the main score, or clearly on another


def judge(name: str, first: Model, model: Model, held: Sequence[LabelledChannel]) -> Outcome:
    """Whether `model` links what was held back better than `first`, which is called `name`."""
    before, after = ([predict(channel, each) for channel in held] for each in (first, model))
    units = (Units(list(map(count, held, predictions))) for predictions in (before, after))
    outcome = compare(name, held, *units)
    if sum(map(_net_corrections, held, before, after)) >= 0:
        return outcome
    verdict = (
        f"The new model is no better than '{name}': it changes more links that nobody corrected "
        f"than it mends. {_KEPT.format(name)}"
    )
    return replace(outcome, verdict=verdict, is_better=False, is_worse=True)


def _net_corrections(held: LabelledChannel, before: Prediction, after: Prediction) -> int:
    """The labels gained, less the guesses changed, where the labels are scattered corrections.

    Those are the first model's errors, on which any change looks like a gain. The guesses between
    them were left as they were, and so count as right.
    """
    if not (held.corrected and has_few_links(held)):
        return 0
    net = 0
    for at in range(held.scored[0], held.scored[-1] + 1):
        right = set(held.parents[at] or before.parents[at])
        net += bool(right & set(after.parents[at])) - bool(right & set(before.parents[at]))
    return net


def compare(name: str, held: Sequence[LabelledChannel], before: Units, after: Units) -> Outcome:
    """By the score that most of the labels are about.

    A gain that chance explains is none, nor is one that comes with a clear loss on another score.
    """
    test = paired_test(after, before)
    old, new = before.observed(), after.observed()
    is_full = "start_f" in test
    shown = [key for key in _telling_scores(held, is_full=is_full) if key in test] or list(test)[:1]
    changes = {key: test[key][0].value for key in (*shown, "start_f") if key in test}
    if is_full and "calibration_error" in test:
        changes["calibration_error"] = -test["calibration_error"][0].value
    lost = [key for key, change in changes.items() if change < 0 and test[key][1] < SIGNIFICANCE]
    gain, p = test[shown[0]]
    on, kept = f"on the {describe_replies(known_replies(held))} held back", _KEPT.format(name)
    is_better = gain.value > 0 and p < SIGNIFICANCE and not lost
    if is_better:
        verdict = f"The new model is better than '{name}' {on}."
    elif round(gain.value, 1) > 0 and not lost:
        verdict = (
            f"The new model is no better than '{name}', as far as can be told {on}: "
            f"a gain this small may be chance (p = {p:.2f}). {kept}"
        )
    else:
        verdict = f"The new model is no better than '{name}' {on}. {kept}"
    return Outcome(
        before={TITLES[key]: old[key] for key in test},
        after={TITLES[key]: new[key] for key in test},
        lines=[
            f"{TITLES[key]}: {old[key]:.1f} before, {new[key]:.1f} after."
            for key in dict.fromkeys([*shown, *lost])
        ],
        verdict=verdict,
        is_better=is_better,
        is_worse=gain.value < 0 or bool(lost),
    )


def recalibrate(
    name: str, model: SoftAncestorModel, split: Split, config: Config
) -> tuple[Calibration, Outcome]:
    """Fit only the temperature and the lean toward starts, which few labels can tell.

    That is a gain too if the links are no worse, and the held-back labels become likelier.
    """
    first, names = model.calibration, ["temperature", "start_lean"]
    # Clicks and corrections are the hard links, which say nothing of how sure the others should be.
    if any(map(has_few_links, split.train)):
        names.remove("temperature")
    cases = Cases.of(model, latest(split.train, _MOST_TO_JUDGE), config)
    fitted = cases.fit(first, names) if cases else first
    outcome = judge(name, model, replace(model, calibration=fitted), split.dev)
    held = Cases.of(model, split.dev, config)
    is_likelier = held is not None and _is_clear_gain(held.losses(first) - held.losses(fitted))
    if not (outcome.is_better or (is_likelier and not outcome.is_worse)):
        return first, outcome
    verdict = (
        f"The new model keeps the weights of '{name}', with a calibration that fits the "
        f"{describe_replies(known_replies(split.dev))} held back better: its temperature is "
        f"{fitted.temperature} (it was {first.temperature}), and its lean toward starts "
        f"{fitted.start_lean} (it was {first.start_lean})."
    )
    return fitted, replace(outcome, verdict=verdict, is_better=True)


def _is_clear_gain(gains: NDArray[np.float64]) -> bool:
    """Whether their mean is worth having, even less twice its standard error."""
    enough = len(gains) >= _LEAST_TO_JUDGE_CONFIDENCE
    return enough and bool(gains.mean() - 2 * gains.std() / np.sqrt(len(gains)) > _LEAST_GAIN)


def _telling_scores(held: Sequence[LabelledChannel], *, is_full: bool) -> list[str]:
    """The more telling first. Threads tell nothing where each channel has one, as in a forum."""
    threads = [each.threads[each.scored] for each in held]
    has_several = any(len(np.unique(own[own != NEVER])) > 1 for own in threads)
    links = sum(each.parents[p] not in ((), (p,)) for each in held for p in each.scored)
    order = ["link_f" if is_full else "parent_accuracy", "one_to_one"]  # link F counts the starts
    return order if 2 * links >= known_replies(held) or (links and not has_several) else order[::-1]
