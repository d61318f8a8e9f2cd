"""One training run of the matcher, from a pretrained encoder to the files of a model folder."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np
from torch import nn

from replygraph.errors import ReplyGraphError
from replygraph.models.soft_ancestor import MATCHER_EMBEDDINGS, MATCHER_ENCODER, MATCHER_HEAD
from replygraph.models.soft_ancestor.featurizer import Featurizer
from replygraph.models.soft_ancestor.matcher import Embedder
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Stretch
from replygraph.models.soft_ancestor.train.examples import Examples
from replygraph.models.soft_ancestor.train.matcher.export import (
    export_embeddings,
    export_encoder,
    export_head,
)
from replygraph.models.soft_ancestor.train.matcher.network import (
    LowerEncoder,
    MatcherNetwork,
    UpperEncoder,
)
from replygraph.models.soft_ancestor.train.matcher.task import LowerStates, MatcherTask
from replygraph.progress import Progress
from replygraph.runtime import open_session
from replygraph.training.loop import Checkpoint, Schedule, fit
from replygraph.training.pretrained import load_pretrained

_WINDOW, _VARIATION = 64, 0.6
_SAMPLE_STEPS = 20  # whose texts set the projections' first weights
_WEIGHT_DECAY, _AVERAGING = 0.05, 0.997
_RATE_FACTORS = {"head.": 4.0}  # new layers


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
        self._embeddings = export_embeddings(self._bert, tokenizer, featurizer.table.tokenizer)
        self._tuned = slice(
            config.matcher_layers - config.matcher_tuned_layers, config.matcher_layers
        )
        self._lower = LowerEncoder(self._bert.float(), self._tuned.start)
        embedder = Embedder(featurizer.table.tokenizer, self._embeddings)
        self._states = LowerStates(embedder, open_session(export_encoder(self._lower)))

    def fit(
        self,
        stretches: Sequence[Stretch],
        dev: Sequence[Stretch],
        proposer: nn.Module,
        checkpoint: Checkpoint,
        progress: Progress,
    ) -> dict[str, bytes]:
        """Train on the proposals of `proposer`, and give the matcher's files."""
        config, featurizer = self._config, self._featurizer
        passes = config.matcher_passes or config.passes
        windows = replace(config, window=_WINDOW, variation=_VARIATION, passes=passes, foreign=0.0)
        examples = Examples(stretches, featurizer, windows)
        held = [
            stretch.example(rows)
            for stretch in dev
            if len(stretch.labelled)
            for rows in np.array_split(stretch.span, 1 + len(stretch.span) // config.window)
        ]
        features = featurizer.spec.pair_features
        task = MatcherTask(examples, held, proposer, features, self._states, _WINDOW)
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
            sample = islice(examples.epoch(np.random.default_rng(config.seed)), _SAMPLE_STEPS)
            upper.whiten(*self._states.of([t for each in sample for t in each.texts[:, 0]])[1:])
            return MatcherNetwork(upper)

        network = fit(build, task, schedule, checkpoint, progress).network
        assert isinstance(network, MatcherNetwork)
        return {
            MATCHER_EMBEDDINGS: self._embeddings,
            MATCHER_ENCODER: export_encoder(self._lower, network.upper),
            MATCHER_HEAD: export_head(network.head),
        }
