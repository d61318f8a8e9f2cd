"""Table 3: which of two arguments changed the poster's view? These weights are never saved."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.stats import binomtest

import replygraph

from ...results import identity
from ...tables import markdown
from ..runs import Runs
from ..systems import CMV
from .co_attention import co_attention_margins
from .data import Pair, folds, read_pairs, sentence_vectors
from .word_features import word_feature_margins

SEEDS = range(3)


class _Result(NamedTuple):
    margins: np.ndarray
    seconds: float


def table_3(runs: Runs) -> str:
    pairs = read_pairs(runs.data / "cmv" / "heldout_pair_data.jsonlist.bz2")
    topic_model = runs.model(CMV)

    @cache
    def vectors(*, with_latents: bool) -> dict[str, np.ndarray]:
        return sentence_vectors(pairs, replygraph.load_model(topic_model) if with_latents else None)

    def tested(name: str, margins: Callable[..., np.ndarray]) -> _Result:
        def measure() -> list[float]:
            with runs.training(name, anew=True):
                return _cross_validated(pairs, margins)

        return _Result(np.array(runs.kept(name, measure)), runs.training_seconds(name))

    def neural(*, with_latents: bool, seed: int) -> _Result:
        def margins(train: list[Pair], dev: list[Pair], test: list[Pair]) -> np.ndarray:
            own = vectors(with_latents=with_latents)
            with tempfile.TemporaryDirectory() as folder:
                return co_attention_margins(train, dev, test, own, seed, Path(folder))

        name = f"persuasion co-attention {seed}" + f" {identity(topic_model)}" * with_latents
        return tested(name, margins)

    words = [tested("persuasion words", word_feature_margins)]
    plain, latent = ([neural(with_latents=on, seed=s) for s in SEEDS] for on in (False, True))
    rows = [
        _row("Word features", words, "65.70", []),
        _row("Co-attention", plain, "70.45", words),
        _row("Co-attention with z and d", latent, "74.12", plain),
    ]
    titles = [
        "Pairwise accuracy",
        "95% interval",
        "Each seed",
        "p against the row above",
        "Minutes",
    ]
    return markdown([f"{len(pairs)} pairs", *titles], rows)


def _cross_validated(pairs: Sequence[Pair], margins: Callable[..., np.ndarray]) -> list[float]:
    """How far each winner scores above the loser, by a model that never saw their post."""
    result = np.zeros(len(pairs))
    for parts in folds(pairs):
        result[parts[-1]] = margins(*([pairs[number] for number in part] for part in parts))
    return result.tolist()


def _right(seeds: list[_Result]) -> np.ndarray:
    return np.mean([each.margins for each in seeds], axis=0) > 0


def _row(title: str, seeds: list[_Result], paper: str, above: list[_Result]) -> list[str]:
    """The seeds' scores are averaged. The test is McNemar's."""
    right = _right(seeds)
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci()
    each = ", ".join(f"{100 * _right([own]).mean():.1f}" for own in seeds) if seeds[1:] else ""
    p = ""
    if above:
        differing = right != _right(above)
        p = f"{binomtest(int(right[differing].sum()), max(int(differing.sum()), 1)).pvalue:.2f}"
    interval = f"{100 * low:.1f} to {100 * high:.1f}"
    minutes = f"{sum(own.seconds for own in seeds) / 60:.1f}"
    return [title, f"{100 * right.mean():.1f} ({paper})", interval, each, p, minutes]
