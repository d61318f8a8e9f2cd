"""Table 3: which of two arguments changed the poster's view? These weights are never saved."""

import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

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


def table_3(runs: Runs) -> str:
    pairs = read_pairs(runs.data / "cmv" / "heldout_pair_data.jsonlist.bz2")
    topic_model = runs.model(CMV)

    @cache
    def vectors(*, with_latents: bool) -> dict[str, np.ndarray]:
        return sentence_vectors(pairs, replygraph.load_model(topic_model) if with_latents else None)

    def neural(*, with_latents: bool, seed: int) -> np.ndarray:
        def margins(train: list[Pair], dev: list[Pair], test: list[Pair]) -> np.ndarray:
            own = vectors(with_latents=with_latents)
            with tempfile.TemporaryDirectory() as folder:
                return co_attention_margins(train, dev, test, own, seed, Path(folder))

        name = f"persuasion co-attention {seed}" + f" {identity(topic_model)}" * with_latents
        return np.array(runs.kept(name, lambda: _cross_validated(pairs, margins)))

    words = runs.kept("persuasion words", lambda: _cross_validated(pairs, word_feature_margins))
    plain, latent = ([neural(with_latents=on, seed=s) for s in SEEDS] for on in (False, True))
    rows = [
        _row("Word features", [np.array(words)], "65.70", None),
        _row("Co-attention", plain, "70.45", np.array(words)),
        _row("Co-attention with z and d", latent, "74.12", np.mean(plain, axis=0)),
    ]
    titles = ["Pairwise accuracy", "95% interval", "Each seed", "p against the row above"]
    return markdown([f"{len(pairs)} pairs", *titles], rows)


def _cross_validated(pairs: Sequence[Pair], margins: Callable[..., np.ndarray]) -> list[float]:
    """How far each winner scores above the loser, by a model that never saw their post."""
    result = np.zeros(len(pairs))
    for parts in folds(pairs):
        result[parts[-1]] = margins(*([pairs[number] for number in part] for part in parts))
    return result.tolist()


def _row(title: str, seeds: list[np.ndarray], paper: str, above: np.ndarray | None) -> list[str]:
    """The seeds' scores are averaged. The test is McNemar's."""
    right = np.mean(seeds, axis=0) > 0
    low, high = binomtest(int(right.sum()), len(right)).proportion_ci()
    each = ", ".join(f"{100 * np.mean(own > 0):.1f}" for own in seeds) if seeds[1:] else ""
    p = ""
    if above is not None:
        differing = right != (above > 0)
        p = f"{binomtest(int(right[differing].sum()), max(int(differing.sum()), 1)).pvalue:.2f}"
    interval = f"{100 * low:.1f} to {100 * high:.1f}"
    return [title, f"{100 * right.mean():.1f} ({paper})", interval, each, p]
