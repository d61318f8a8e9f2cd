import json
import os
import re
import shutil
import sys

import pytest
from helpers import EXAMPLE, ROOT, chat, interleaved, invoke, records, run, unlabelled, write_jsonl
from pages import garden

import replygraph
from replygraph import ReplyGraphError
from replygraph.api import convert
from replygraph.models.soft_ancestor.train.adapting import Start
from replygraph.readers.inputs import Inputs, Selection
from replygraph.writers import page


def embedded(file, name):
    (text,) = re.findall(f'id="{name}" hidden><!--(.*?)-->', file.read_text("utf-8"), re.S)
    return records(text)


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in browser is a shell command")
def test_view_writes_its_page_in_the_working_directory_and_opens_it(tmp_path):
    stand_in = {**os.environ, "BROWSER": "sh -c 'echo $0 > opened' %s"}
    result = run("view", EXAMPLE, "--model", "gap", cwd=tmp_path, env=stand_in)
    assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "opened").read_text().strip() == (
        (tmp_path / "workshop.threads.html").as_uri()
    )


def test_view_and_link_write_one_page_which_holds_the_lines_of_link(tmp_path):
    invoke("view", EXAMPLE, "--model", "fast", "--no-open", "-o", tmp_path / "viewed.html")
    invoke("link", EXAMPLE, "--model", "fast", "-o", tmp_path / "linked.html")
    assert (tmp_path / "viewed.html").read_bytes() == (tmp_path / "linked.html").read_bytes()
    lines = records(invoke("link", EXAMPLE, "--model", "fast").stdout)
    assert embedded(tmp_path / "viewed.html", "lines") == lines


def test_the_page_has_runners_up_that_nobody_asked_for(tmp_path, fast):
    replygraph.link(EXAMPLE, model=fast).write(tmp_path / "page.html")
    (facts,) = embedded(tmp_path / "page.html", "facts")
    asked = replygraph.link(EXAMPLE, model=fast, alternatives=1).messages[16]
    assert records(facts["messages"]["choices"][16])[0][:2] == [
        [int(each.reply_to[0]) if each.reply_to else -1, each.confidence]
        for each in (asked, *asked.alternatives)
    ]


def test_view_keeps_what_is_linked_unless_a_model_is_named(tmp_path):
    linked = write_jsonl(tmp_path / "garden.jsonl", garden())

    def fifth(*options):
        invoke("view", linked, *options, "--no-open", "-o", tmp_path / "page.html")
        return embedded(tmp_path / "page.html", "lines")[5]["reply_to"]

    assert (fifth(), fifth("--model", "previous")) == (["d"], ["e"])


def test_view_refuses_a_name_that_is_not_a_pages(tmp_path):
    result = invoke("view", EXAMPLE, "-o", tmp_path / "threads.csv")
    assert result.returncode == 2
    assert "end the page's name in .html" in result.stderr


def test_a_folder_can_be_viewed_again_with_its_page_in_it(tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    pages = []
    for _ in range(2):
        result = invoke("view", ".", "--model", "gap", "--no-open", "-o", "all.html", cwd=tmp_path)
        assert result.returncode == 0, result.stderr
        pages.append((tmp_path / "all.html").read_bytes())
    assert pages[0] == pages[1]


def test_a_page_as_input_is_met_with_the_way_to_its_messages(tmp_path):
    convert(garden()).write(tmp_path / "page.html")
    with pytest.raises(ReplyGraphError, match="a page that replygraph wrote; open it, choose Down"):
        convert(tmp_path / "page.html")


@pytest.mark.parametrize(("limit", "most"), [("_MAX_MESSAGES", 7), ("_MAX_CHARACTERS", 2000)])
def test_past_a_limit_a_part_has_to_be_chosen(tmp_path, monkeypatch, limit, most):
    monkeypatch.setattr(page, limit, most)
    with pytest.raises(ReplyGraphError, match=f"a page holds {most:,}; .* --channel, .* --since"):
        convert(garden()).write(tmp_path / "page.html")
    assert list(tmp_path.iterdir()) == []
    convert(garden(), since="2026-05-04T10:10").write(tmp_path / "page.html")
    assert len(embedded(tmp_path / "page.html", "lines")) == 3


def test_too_many_messages_are_refused_before_any_is_linked(tmp_path, monkeypatch):
    monkeypatch.setattr(page, "_MAX_MESSAGES", 7)
    monkeypatch.setattr(type(replygraph.load_model("gap")), "score", None)
    log = write_jsonl(tmp_path / "garden.jsonl", garden())
    refused = invoke("view", log, "--model", "gap", "--no-open", cwd=tmp_path)
    assert refused.returncode == 2
    assert "there are 8 messages" in refused.stderr


def test_a_page_holds_no_path_of_its_writers_machine(tmp_path):
    log = shutil.copy(EXAMPLE, tmp_path)
    replygraph.link(log, model=ROOT / "tests/stored/model-v1").write(tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text("utf-8")
    assert '"model":"model-v1"' in text
    assert str(ROOT) not in text
    assert str(tmp_path) not in text


def test_a_notebook_says_when_it_shows_a_part(monkeypatch):
    monkeypatch.setattr(page, "_MAX_NOTEBOOK_MESSAGES", 1)
    cell = convert(chat("ann: marrows", "bob: turnips"))._repr_html_()
    assert "The first 1 of 2 messages" in cell
    assert ("marrows" in cell, "turnips" in cell) == (True, False)


def corrected(path, *confirmed):
    """What `link` wrote, with some links confirmed."""
    replygraph.link(unlabelled(interleaved(40)), model="previous").write(path)
    messages = records(path.read_text())
    for position in confirmed:
        messages[position]["inferred"] = ["thread"]
    return write_jsonl(path, messages)


def test_one_correction_can_be_scored_with_a_warning(tmp_path):
    file = corrected(tmp_path / "one.jsonl", 9)
    result = invoke("evaluate", file, "--model", "previous", "--json")
    assert json.loads(result.stdout)["scores"]["parent_accuracy"] == 100
    assert "it has 1 known reply, and an evaluation needs at least 20 to be" in result.stderr


@pytest.mark.parametrize("confirmed", [(9, 20), (0, 1), (5, 9, 20, 39)])
def test_a_few_corrections_can_be_learned_with_a_warning(tmp_path, caplog, confirmed):
    file = corrected(tmp_path / "few.jsonl", *confirmed)
    start = Start.open("fast", tmp_path / "mine")
    split = start.read_split(Inputs(file), None, Selection(), None)
    learned, held = (
        [part.messages[position].id for part in parts for position in part.scored]
        for parts in (split.train, split.dev)
    )
    assert learned
    assert held
    assert learned + held == [f"m{position}" for position in confirmed]
    assert "adapting a model needs at least 50 to be reliable" in caplog.text


def test_too_few_corrections_are_refused_with_the_way_to_more(tmp_path):
    with pytest.raises(ReplyGraphError, match="Confirm or correct links on the page"):
        replygraph.evaluate(corrected(tmp_path / "none.jsonl"), model="previous")
    with pytest.raises(ReplyGraphError, match="Confirm or correct links on the page"):
        replygraph.train(
            corrected(tmp_path / "one.jsonl", 9), from_model="fast", output=tmp_path / "mine"
        )
