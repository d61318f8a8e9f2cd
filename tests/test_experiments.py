import runpy
import sys

import numpy as np
import pytest
from helpers import ROOT

import replygraph
from experiments.ji import persuasion
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.training.config import read_config


@pytest.fixture
def refusal(monkeypatch, capsys, tmp_path):
    """What `python -m PACKAGE RESULT` says, with exit code 2, of an empty folder of data."""

    def refusal(package, result):
        arguments = [package, result, str(tmp_path), "--runs", str(tmp_path / "runs")]
        monkeypatch.setattr(sys, "argv", arguments)
        monkeypatch.delitem(sys.modules, f"{package}.__main__", raising=False)  # or runpy warns
        with pytest.raises(SystemExit, match="^2$"):
            runpy.run_module(package, run_name="__main__")
        return capsys.readouterr().err

    return refusal


@pytest.mark.parametrize(
    "name", ["reddit", "ubuntu-text", "ubuntu-features", "ubuntu-small", "ablation"]
)
def test_each_recipe_of_the_results_has_the_papers_depth_and_mask(name):
    config = read_config(MaskedConfig, ROOT / f"recipes/masked-transformer/{name}.toml", {})
    assert (config.layers, config.heads, config.mask) == (4, 4, "ancestor")


def test_a_table_without_its_data_says_what_is_missing(refusal):
    assert "expected the corpus's logs" in refusal("experiments.zhu", "table-6")


def test_the_figures_without_their_data_say_what_is_missing(refusal):
    assert "pairs.train.jsonl.gz: no such file" in refusal("experiments.ji", "figures")


def test_each_persuasion_pair_is_tested_once_by_a_model_that_never_saw_its_post():
    pairs = [persuasion.Pair(f"post{n // 2}", "", "", "") for n in range(200)]
    folds = list(persuasion.folds(pairs))
    assert sorted(number for *_, test in folds for number in test) == list(range(200))
    for parts in folds:
        posts = [{pairs[number].name for number in part} for part in parts]
        assert all(posts)
        assert sum(map(len, posts)) == 100


def test_the_persuasion_models_learn_what_sets_winners_apart(tmp_path):
    def margins_of(winner, loser):
        pairs = [persuasion.Pair("", "post", f"{winner} w{n}", f"{loser} l{n}") for n in range(140)]
        return pairs[:100], pairs[100:120], pairs[120:]

    assert min(persuasion.word_feature_margins(*margins_of("for example", "no"))) > 0
    parts = margins_of("yes", "no")
    random = np.random.default_rng(0)
    texts = {text for part in parts for pair in part for text in pair[1:]}
    vectors = {
        text: (random.normal(0, 0.05, (3, 8)) + 0.3 * text.startswith("yes")).astype(np.float32)
        for text in sorted(texts)
    }
    assert np.mean(persuasion.co_attention_margins(*parts, vectors, 0, tmp_path) > 0) > 0.9


@pytest.mark.usefixtures("encoder")
def test_each_sentence_of_an_argument_gets_a_vector_and_then_z_and_d(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pairs = [persuasion.Pair("", "Cats are best.", "Dogs guard you. They also fetch.", "No.")]
    plain = persuasion.sentence_vectors(pairs, None)
    assert [rows.shape for rows in plain.values()] == [(1, 384), (2, 384), (1, 384)]
    joined = persuasion.sentence_vectors(pairs, replygraph.load_model("ranker"))[pairs[0].winner]
    assert joined.shape[1] > 384
    assert np.array_equal(joined[:, :384], plain[pairs[0].winner])
