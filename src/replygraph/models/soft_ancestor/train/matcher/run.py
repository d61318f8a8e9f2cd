"""One training run of the matcher, from a pretrained encoder to the files of a model folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
from torch import Tensor, nn

from replygraph.errors import ReplyGraphError
from replygraph.models.soft_ancestor import MATCHER_ENCODER
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.matcher import Embedder
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Stretch
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.matcher.encoder import LowerEncoder, UpperEncoder
from replygraph.models.soft_ancestor.train.matcher.export import (
    export_encoder,
    export_subwords,
    import_upper,
)
from replygraph.models.soft_ancestor.train.matcher.task import (
    JointNetwork,
    LowerStates,
    MatcherTask,
    by_length,
)
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.progress import Progress
from replygraph.runtime import open_session
from replygraph.training.loop import Checkpoint, Schedule, fit
from replygraph.training.pretrained import load_pretrained

_SETTINGS: dict[str, Any] = {"window": 128, "variation": 0.8, "foreign": 0.0, "dropout": 0.1}
_SAMPLE_STEPS = 12  # whose texts set the projection's first weights
_WEIGHT_DECAY, _AVERAGING = 0.05, 0.997
_RATE_FACTORS = {"network.matching.": 6.0, "network.": 3.2}  # beside that of the encoder


class MatcherRun:
    """Opens the pretrained encoder at once, so that a wrong one is refused before any training."""

    def __init__(self, config: Config, featurizer: Featurizer) -> None:
        assert featurizer.table
        self._config, self._featurizer = config, featurizer
        self._bert, tokenizer = load_pretrained(config.matcher)
        shape = self._bert.config
        if shape.model_type != "bert" or shape.num_hidden_layers < config.matcher_layers:
            raise ReplyGraphError(
                f"the 'matcher' must be a BERT model of at least {config.matcher_layers} layers"
            )
        self._files = export_subwords(self._bert, tokenizer, featurizer.table.tokenizer)
        self._tuned = slice(
            config.matcher_layers - config.matcher_tuned_layers, config.matcher_layers
        )
        self._lower = LowerEncoder(self._bert.float(), self._tuned.start)
        embedder = Embedder(self._files, self._files.__getitem__)
        self._states = LowerStates(embedder, open_session(export_encoder(self._lower)))

    def fit(
        self,
        stretches: Sequence[Stretch],
        dev: Sequence[Stretch],
        first: Mapping[str, Tensor],
        first_encoder: bytes | None,
        checkpoint: Checkpoint,
        progress: Progress,
    ) -> tuple[nn.Module, dict[str, bytes]]:
        """Go on from the weights `first`. Gives a network that reads, and the matcher's files.

        With no `first_encoder`, the encoder begins as it was pretrained.
        """
        passes = self._config.matcher_passes or self._config.passes
        config, featurizer = replace(self._config, passes=passes, **_SETTINGS), self._featurizer
        examples = Examples(stretches, featurizer, config)
        held = [
            stretch.example(rows)
            for stretch in dev
            if len(stretch.labelled)
            for rows in np.array_split(stretch.span, 1 + len(stretch.span) // config.window)
        ]
        task = MatcherTask(examples, held, self._states, config)
        schedule = Schedule(
            seed=config.seed,
            epochs=config.matcher_epochs,
            patience=config.patience,
            learning_rate=config.matcher_rate,
            weight_decay=_WEIGHT_DECAY,
            averaging=_AVERAGING,
            rate_key="matcher_rate",
            rate_factors=_RATE_FACTORS,
        )

        def build() -> nn.Module:
            upper = UpperEncoder(self._bert, self._tuned)
            if first_encoder:
                import_upper(first_encoder, upper)
            else:
                sample = islice(examples.epoch(np.random.default_rng(config.seed)), _SAMPLE_STEPS)
                texts = list(dict.fromkeys(text for each in sample for text in each.texts))
                upper.whiten(*by_length([states for states, _ in self._states.of(texts)])[:2])
            network = SoftAncestorNetwork(config, featurizer)
            network.load_state_dict(first, strict=False)
            return JointNetwork(upper, network)

        joint = fit(build, task, schedule, checkpoint, progress).network
        assert isinstance(joint, JointNetwork)
        encoder = export_encoder(self._lower, joint.upper)
        return joint.network, {**self._files, MATCHER_ENCODER: encoder}
