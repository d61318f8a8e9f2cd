import json
import re
from dataclasses import asdict

import pytest
from helpers import EXAMPLE, ROOT, invoke
from manual import PAGES, anchors, links, text_of

import replygraph
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.soft_ancestor.train import adapting
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.topic_discourse.train.config import TopicConfig

CARDS = sorted(str(card.relative_to(ROOT)) for card in ROOT.glob("src/**/shipped/*/README.md"))


@pytest.mark.parametrize("page", PAGES + CARDS)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", PAGES)
def test_no_page_is_over_2500_words(page):
    assert len(text_of(page).split()) <= 2500


def test_the_citation_names_this_release():
    assert f"\nversion: {replygraph.__version__}\n" in text_of("CITATION.cff")


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[.*?\]\((.*?)\)", text_of("README.md"), re.MULTILINE)) >= set(
        PAGES[1:]
    )


def test_the_readme_shows_what_the_example_prints():
    shown = re.findall(r"^\d\d:\d\d . .*", text_of("README.md"), re.MULTILINE)
    printed = invoke("link", EXAMPLE, "--to", "tree").stdout.splitlines()
    assert shown
    assert [line for line in printed if line in shown] == shown


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("reference/training-settings", Config),
        ("research/masked-transformer", MaskedConfig),
        ("research/topic-discourse", TopicConfig),
    ],
)
def test_every_setting_is_documented_with_its_default(name, kind):
    page = text_of(f"docs/{name}.md").split("\n## Settings")[1].split("\n## ")[0]
    documented = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", page, re.MULTILINE))
    assert {key: value.strip("`") for key, value in documented.items()} == {
        key: "open" if value is None else json.dumps(value) for key, value in asdict(kind()).items()
    }


def test_the_settings_that_adapting_changes_are_documented():
    page = text_of("docs/guides/training.md")
    sentence = page.split("have other defaults:")[1].split("\n\n")[0]
    documented = {key: float(value) for key, value in re.findall(r"`(\w+)` ([\d.]*\d)", sentence)}
    usual = asdict(Config())
    assert documented == {k: value for k, value in adapting._SETTINGS.items() if value != usual[k]}
