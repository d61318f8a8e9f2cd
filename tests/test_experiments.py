import subprocess
import sys

import pytest
from helpers import ROOT, forum, records, write_jsonl

from replygraph.training.masked.config import MaskedConfig
from replygraph.training.settings import read_config


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("name", ["reddit", "ubuntu-text", "ubuntu-features", "ablation"])
def test_each_recipe_of_the_results_has_the_papers_depth_and_mask(name):
    config = read_config(MaskedConfig, ROOT / f"recipes/masked-transformer/{name}.toml", {})
    assert (config.layers, config.heads, config.mask) == (4, 4, "ancestor")


def test_a_table_without_its_data_says_what_is_missing(tmp_path):
    result = python("-m", "experiments.zhu", "table-6", tmp_path, "--runs", tmp_path / "runs")
    assert result.returncode == 2
    assert "expected the corpus's logs" in result.stderr


def test_the_reddit_large_script_writes_pruned_trees(tmp_path):
    posts = write_jsonl(tmp_path / "posts.jsonl", [*forum(2, size=30), *forum(2, seed=1, size=4)])
    result = python(
        "experiments/reddit_large.py", posts, "-o", tmp_path / "out.jsonl", "--share", 1
    )
    assert result.stderr == "32 messages of 2 threads\n"
    assert len(records((tmp_path / "out.jsonl").read_text())) == 32
