import re
import shutil
from dataclasses import fields

import pytest
from helpers import EXAMPLE, ROOT, run

from replygraph.training.soft_ancestor.config import Config


@pytest.mark.usefixtures("default")
@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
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


def test_every_setting_is_documented_with_its_default():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    documented = dict(re.findall(r"^\| `(\w+)` \| (\S+) \|", page, re.MULTILINE))
    assert {name: value.strip('`"') for name, value in documented.items()} == {
        each.name: str(each.default) for each in fields(Config)
    }
