"""A comparison system is a network, a loss and a recipe. The product's loop trains it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from replygraph import ReplyGraphError
from replygraph.arrays import Floats, Indices
from replygraph.evaluation.metrics import TITLES, rank_scores
from replygraph.progress import Progress
from replygraph.training.loop import Checkpoint, Schedule, fit, own_torch_state

from ..results import Results, stamp
from .choices import Batch, Choices
from .parts import Scorer
from .words import Words, learn_words, load_words, read_glove, save_words

_SCORED_TOGETHER = 2048  # pairs

# The network that was trained last, by its checkpoint, since a system may have two test sets.
_LATEST: dict[Path, Callable[[Batch], Tensor]] = {}


@dataclass(frozen=True, kw_only=True)
class System:
    """`network` is called with the word vectors, the number of features, and `settings`."""

    network: Callable[..., Scorer]
    settings: dict[str, Any] = field(default_factory=dict)
    loss: Callable[[Tensor, Tensor, Tensor], Tensor]
    downsample: bool = False  # as many wrong candidates as right ones, drawn anew each epoch
    epochs: int
    share: float = 1.0  # of the training items, drawn anew each epoch
    batch: int = 32
    optimiser: str = "adamw"
    learning_rate: float = 2e-3
    rate_decay: float = 0.0
    weight_decay: float = 0.01
    patience: int = 3
    dev_items: int = 2000  # at most this many choose the epoch
    seed: int = 0

    def identity(self) -> str:
        return repr({key: getattr(value, "__name__", value) for key, value in vars(self).items()})


class SystemRuns(Results):
    """Trains each comparison system once, with the word vectors of its data set."""

    def words_name(self, data: str, *, english: bool = True) -> str:
        if self.glove is None or not english:
            return data
        if not self.glove.is_file():
            raise ReplyGraphError(f"{self.glove}: no such file")
        return f"{data} with {self.glove.stem} {stamp(str(self.glove.stat().st_size))}"

    def words(
        self, data: str, texts: Callable[[], Sequence[str]], *, english: bool = True
    ) -> Words:
        """`texts` gives the training text. The user's GloVe file serves the English sets."""
        file = self.folder / f"words of {self.words_name(data, english=english)}.npz"
        if not file.exists():
            made = read_glove(self.glove, texts()) if self.glove and english else None
            save_words(made or learn_words(texts()), file)
        return load_words(file)

    def trained(
        self, run: str, system: System, words: Words, choices: Callable[[str], Choices]
    ) -> Callable[[Batch], Tensor]:
        """`choices` gives those of "train" and of "dev"."""
        if (key := self.checkpoint(run)) not in _LATEST:
            with self.training(run):
                parts = choices("train"), choices("dev")
                network = train(system, words, *parts, key, Progress(True)).finished()
            _LATEST.clear()
            _LATEST[key] = network
        return _LATEST[key]


def train(
    system: System, words: Words, items: Choices, dev: Choices, file: Path, progress: Progress
) -> Scorer:
    """The network at its best epoch. It goes on from the checkpoint in `file`, if there is one."""
    schedule = Schedule(
        seed=system.seed,
        epochs=system.epochs,
        patience=system.patience,
        learning_rate=system.learning_rate,
        weight_decay=system.weight_decay,
        averaging=0.98,
        optimiser=system.optimiser,
        rate_decay=system.rate_decay,
    )

    def build() -> Scorer:
        return system.network(words, items.features.shape[-1], **system.settings)

    with own_torch_state(threads=1):
        task, checkpoint = _Task(system, items, dev), Checkpoint(file, system.identity())
        return cast(Scorer, fit(build, task, schedule, checkpoint, progress).network)


def score(
    network: Callable[[Batch], Tensor], choices: Choices, items: Indices | None = None
) -> Floats:
    """Shape (items, C), with minus infinity where there is no candidate."""
    items = np.arange(len(choices)) if items is None else items
    size = max(_SCORED_TOGETHER // choices.candidates.shape[1], 1)
    batches = (choices.batch(items[at : at + size]) for at in range(0, len(items), size))
    with own_torch_state(threads=1), torch.no_grad():
        return torch.cat([each.spread(network(each), -np.inf) for each in batches]).numpy()


def downsampled(
    gold: NDArray[np.bool_], real: NDArray[np.bool_], random: np.random.Generator
) -> NDArray[np.bool_]:
    """The right candidates, and as many of the wrong ones."""
    wrong = real & ~gold
    places = np.where(wrong, random.random(gold.shape), np.inf).argsort(axis=1).argsort(axis=1)
    kept: NDArray[np.bool_] = gold | (wrong & (places < gold.sum(axis=1, keepdims=True)))
    return kept


class _Task:
    def __init__(self, system: System, items: Choices, dev: Choices) -> None:
        self._system, self._items, self._dev = system, items, dev
        self._real = items.real
        self._usable, choosing = items.teaching_items(), dev.teaching_items()
        if not (len(self._usable) and len(choosing)):
            raise ReplyGraphError("train and dev each need a reply with several candidates")
        self._choosing = np.sort(np.random.default_rng(0).permutation(choosing)[: system.dev_items])
        self._count = max(round(system.share * len(self._usable)), 1)
        self.steps = math.ceil(self._count / system.batch)

    def losses(self, network: nn.Module, random: np.random.Generator, _: int) -> Iterator[Tensor]:
        system, scorer = self._system, cast(Scorer, network)
        for items in np.array_split(random.permutation(self._usable)[: self._count], self.steps):
            gold, real = self._items.gold[items], self._real[items]
            kept = downsampled(gold, real, random) if system.downsample else real
            batch = self._items.batch(items, kept)
            scores, own = batch.spread(scorer(batch)), scorer.own_loss(batch)
            yield system.loss(scores, torch.from_numpy(gold), batch.real) + own

    def validate(self, network: nn.Module) -> dict[str, float]:
        scores = score(network, self._dev, self._choosing)
        answers = np.where(self._dev.gold[self._choosing], scores, -np.inf).argmax(axis=1)
        return {TITLES[name]: value for name, value in rank_scores(scores, answers).items()}
