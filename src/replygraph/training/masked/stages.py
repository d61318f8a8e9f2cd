"""Two-stage training: first with the encoder frozen, then of everything at a smaller rate."""

import copy
import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import Tensor

from replygraph.errors import ReplyGraphError
from replygraph.models.folder import checksum
from replygraph.progress import Progress
from replygraph.training.checkpoint import Checkpoint
from replygraph.training.loop import Fitted, Schedule, fit
from replygraph.training.masked.config import MaskedConfig
from replygraph.training.masked.data import find_structure, scoring_stretches, training_stretches
from replygraph.training.masked.decoding import encode_stretches
from replygraph.training.masked.encoder import load_encoder
from replygraph.training.masked.frozen_vectors import frozen_vectors
from replygraph.training.masked.network import SecondStage, build_second_stage
from replygraph.training.masked.task import FrozenTask, UnfrozenTask, Whole
from replygraph.training.splits import Split, labelled_parts
from replygraph.version import VERSION


class Stages:
    """Making one checks the labels and loads the encoder. It trains on a GPU if there is one."""

    def __init__(self, split: Split, config: MaskedConfig, progress: Progress) -> None:
        given = config.structure
        self.config = config.for_structure(
            find_structure(split.train) if given == "auto" else given
        )
        spec, dev = self.config.window_spec(), list(labelled_parts(split.dev))
        self._train = training_stretches(split.train, spec, split.name)
        self._dev = scoring_stretches(dev, spec)
        if not any(
            each.gold[row] not in ((), (row,)) for each in self._dev for row in each.targets
        ):
            raise ReplyGraphError(
                "the data that chooses the epoch (--dev, or else a tenth of the input) "
                "has no reply with a known parent"
            )
        self.knows_starts = any(
            row > 0 and row in each.gold[row] for each in self._train for row in each.targets
        )
        self._progress = progress
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        assert self.config.subwords is not None
        self.encoder = load_encoder(config.encoder, config.pooling, self.config.subwords)
        self.encoder.to(self._device)
        self._inputs = [VERSION, split.digest(), self.encoder.checksum()]

    def frozen(self, checkpoint: Path) -> Fitted:
        """Its network is a SecondStage."""
        config = self.config
        train = encode_stretches(self._train, self.frozen_vectors)
        task = FrozenTask(train, encode_stretches(self._dev, self.frozen_vectors), config)

        def build() -> SecondStage:
            network = build_second_stage(config, self.encoder.width)
            network.whitening.fit(torch.cat([each.vectors for each in train]))
            return network.to(self._device)

        self._progress.say("Stage 1: the encoder is frozen.")
        settings = {k: v for k, v in self._settings().items() if not k.startswith("unfrozen_")}
        return fit(
            build, task, self._schedule(), self._checkpoint(checkpoint, settings), self._progress
        )

    def unfrozen(self, first: Fitted, checkpoint: Path) -> Fitted:
        """Its network is a Whole."""
        config = self.config

        def build() -> Whole:
            whole = copy.deepcopy(Whole(self.encoder, cast(SecondStage, first.network))).train()
            whole.encoder.train(config.encoder_dropout)
            return whole

        self._progress.say("Stage 2: the encoder learns too.")
        schedule = replace(
            self._schedule(),
            epochs=config.unfrozen_epochs,
            learning_rate=config.unfrozen_learning_rate,
            rate_key="unfrozen_learning_rate",
        )
        task = UnfrozenTask(self._train, self._dev, config)
        return fit(
            build, task, schedule, self._checkpoint(checkpoint, self._settings()), self._progress
        )

    def frozen_vectors(self, texts: Sequence[str]) -> Tensor:
        return torch.from_numpy(frozen_vectors(self.encoder, texts, self._progress))

    def _schedule(self) -> Schedule:
        optimiser = self.config.optimiser.removesuffix("-cycle")
        return replace(Schedule.of(self.config), optimiser=optimiser)

    def _settings(self) -> dict[str, Any]:
        """Those that training depends on. Its dev scores are always greedy."""
        return {name: value for name, value in self.config.stored().items() if name != "beam"}

    def _checkpoint(self, file: Path, settings: dict[str, Any]) -> Checkpoint:
        return Checkpoint(file, checksum(json.dumps([*self._inputs, settings]).encode()))
