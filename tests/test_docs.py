import json
import re
import shutil
from dataclasses import asdict

import pytest
from helpers import EXAMPLE, ROOT, run

from replygraph.training.masked.config import MaskedConfig
from replygraph.training.soft_ancestor.config import Config
from replygraph.training.topic_discourse.config import TopicConfig


@pytest.mark.usefixtures("default")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/stream.md"])
def test_the_python_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLE.parent, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out.startswith("0 [")


@pytest.mark.usefixtures("default")
def test_the_readme_shows_what_the_example_prints():
    shown = re.findall(r"^\d\d:\d\d . .*", (ROOT / "README.md").read_text("utf-8"), re.MULTILINE)
    printed = run("link", EXAMPLE, "--to", "tree").stdout.splitlines()
    assert shown
    assert [line for line in printed if line in shown] == shown


@pytest.mark.usefixtures("default")
def test_the_ranking_example_runs(capsys):
    page = (ROOT / "docs" / "topic-discourse.md").read_text("utf-8")
    (code,) = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(code, {})
    assert capsys.readouterr().out == "When will my order be shipped?\n"


@pytest.mark.parametrize(
    ("name", "kind"),
    [("training", Config), ("masked-transformer", MaskedConfig), ("topic-discourse", TopicConfig)],
)
def test_every_setting_is_documented_with_its_default(name, kind):
    page = (
        (ROOT / "docs" / f"{name}.md")
        .read_text("utf-8")
        .split("\n## Settings")[1]
        .split("\n## ")[0]
    )
    documented = dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", page, re.MULTILINE))
    assert {key: value.strip("`") for key, value in documented.items()} == {
        key: "open" if value is None else json.dumps(value) for key, value in asdict(kind()).items()
    }
