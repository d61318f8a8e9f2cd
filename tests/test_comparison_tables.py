"""The commands that make the comparison's tables, on data as small as can be."""

import gzip
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, as_lines, interleaved, themed_instances

import replygraph
from experiments import communities
from experiments.command import print_result, put_in_docs, result_name
from experiments.ji import __main__ as ji
from experiments.ji.systems import CMV, match_dvae
from experiments.results import Outcome, Results
from experiments.systems import system as training
from experiments.tables import Row, against_chance, by_wilcoxon, comparison
from experiments.zhu import __main__ as zhu
from experiments.zhu import tables
from replygraph.evaluation.metrics import rank_counts


def write_log(folder, name, seed):
    messages = interleaved(30, seed)
    folder.mkdir(parents=True, exist_ok=True)
    lines = (f"[10:{n:02}] <{m['author']}> {m['text']}\n" for n, m in enumerate(messages))
    (folder / f"{name}.raw.txt").write_text("".join(lines))
    links = (f"{(m['reply_to'] or [m['id']])[0][1:]} {m['id'][1:]} -\n" for m in messages)
    (folder / f"{name}.annotation.txt").write_text("".join(links))


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for seed, split in enumerate(["train"] * 16 + ["dev", "test", "test"]):
        write_log(folder / "irc" / "ubuntu" / split, f"2010-01-{seed + 1:02}_10", seed)
    (folder / "cmv").mkdir()
    for seed, split in enumerate(("train", "dev", "test")):
        content = as_lines(themed_instances(60, seed)).encode()
        (folder / "cmv" / f"pairs.{split}.jsonl.gz").write_bytes(gzip.compress(content))
    return folder


@pytest.fixture
def table_6(data, monkeypatch, capsys):
    systems = {"Previous": "previous", "Linear": replace(tables.UBUNTU["Linear"], epochs=3)}
    monkeypatch.setattr(tables, "UBUNTU", systems)
    monkeypatch.setattr(tables, "SHIPPED", "fast")

    def command(runs):
        monkeypatch.setattr(sys, "argv", ["zhu", "table-6", str(data), "--runs", str(runs)])
        print_result(zhu.MAKERS, zhu.Runs, "zhu", "")
        return capsys.readouterr()

    return command


def cells(table):
    rows = (line.strip("| ").split(" | ") for line in table.splitlines() if line.startswith("|"))
    titles, _, *rows = rows
    return {row[0]: dict(zip(titles, row, strict=True)) for row in rows}


def test_a_table_has_the_products_scores_the_papers_and_a_paired_test_on_test(
    table_6, data, tmp_path
):
    rows = cells(table_6(tmp_path).out)
    assert list(rows) == ["Chance", "Previous", "Linear", "`fast` †"]
    dev, test = (
        replygraph.evaluate(data / "irc" / "ubuntu" / split, model="previous", against="fast")
        for split in ("dev", "test")
    )
    previous = rows["Previous"]
    assert previous["Link F"] == f"{dev['scores']['link_f']:.1f} (30.2)"
    assert previous["Link F, 95%"] == "{:.1f} to {:.1f}".format(*dev["intervals"]["link_f"])
    assert previous["Against shipped"] == f"{test['against']['differences']['link_f']:+.1f}"
    assert previous["p"].removeprefix("< ") == f"{test['against']['p_values']['link_f']:.3f}"
    assert re.fullmatch(r"\d+\.\d \+ \d+\.\d", rows["Linear"]["Minutes"])


def test_a_table_resumes_after_an_interruption_and_is_then_made_from_stored_results(
    table_6, tmp_path, monkeypatch
):
    whole = cells(table_6(tmp_path / "whole").out)
    losses = training._Task.losses

    def interrupted(task, network, random, epoch):
        if epoch == 2:
            raise KeyboardInterrupt
        return losses(task, network, random, epoch)

    with monkeypatch.context() as patch:
        patch.setattr(training._Task, "losses", interrupted)
        with pytest.raises(KeyboardInterrupt):
            table_6(tmp_path)
    resumed = table_6(tmp_path)
    assert "Resuming after epoch 2." in resumed.err
    assert cells(resumed.out)["Linear"] | {"Minutes": ""} == whole["Linear"] | {"Minutes": ""}
    for file in tmp_path.glob("*.safetensors"):
        file.unlink()
    assert tuple(table_6(tmp_path)) == (resumed.out, "")


def test_another_recipe_or_a_glove_file_is_measured_anew(data, tmp_path):
    (glove := tmp_path / "glove.txt").write_text("pasta 1 0\ngoal 0 1\nthe 1 1\n")
    system = replace(match_dvae(CMV, topics=2), epochs=1)
    own, theirs = ji.Runs(data, tmp_path), ji.Runs(data, tmp_path, glove)
    for runs, each in ((own, system), (own, replace(system, seed=1)), (theirs, system)) * 2:
        assert len(runs.outcome(each, CMV, "test").items["ranked"]) == 60
    assert len(list(tmp_path.glob("MatchDVAE*.npz"))) == 3


def outcome(right, training_seconds=60.0):
    counts = rank_counts([[1, 0]] * right + [[0, 1]] * (40 - right), [0] * 40)
    return Outcome({"test": counts}, training_seconds, 30.0)


def test_a_comparison_and_the_systems_that_do_not_beat_chance():
    rows = [Row("good", outcome(38), "90.00"), Row("poor", outcome(21)), Row("bad", outcome(2))]
    shipped = Row("ours", outcome(40, 0.0))
    table = comparison(
        "Set", {"hits_at_1": "Hits@1"}, rows, shipped=shipped, main="hits_at_1", test=by_wilcoxon
    )
    assert (
        table.splitlines()[2]
        == "| good | 95.0 (90.00) | 85.0 to 100.0 | -5.0 | 0.500 | 1.0 + 0.5 |"
    )
    assert table.splitlines()[-1] == "| ours | 100.0 | 100.0 to 100.0 |  |  | 0.5 |"
    verdict = against_chance(rows, Row("Chance", outcome(20, 0.0)), "hits_at_1")
    assert verdict == "Not above Chance at p < 0.05: poor; bad."


def test_an_outcome_comes_back_from_its_file_channel_by_channel(tmp_path):
    short = rank_counts([[0, 1, 2]], [1])
    Outcome({"long": outcome(10).items, "short": short}, 1.0, 2.0).save(tmp_path / "file")
    loaded = Outcome.load(tmp_path / "file")
    np.testing.assert_equal(loaded.of({"short"}).items, short)
    assert loaded.of({"long"}).scores["hits_at_1"] == 25
    assert (loaded.training_seconds, loaded.scoring_seconds) == (1, 2)


def test_a_resumed_runs_time_adds_to_what_it_had(tmp_path, monkeypatch):
    now = [5.0]
    monkeypatch.setattr("time.process_time", lambda: now[0])
    for _ in range(2):
        with Results(tmp_path, tmp_path).training("run"):
            now[0] += 7
    assert Results(tmp_path, tmp_path).training_seconds("run") == 14


@pytest.mark.parametrize("old", ["old\n", ""])
def test_a_table_replaces_only_its_own_place_in_the_docs(tmp_path, old):
    page = "<!-- a -->\n{}<!-- end -->\ntext\n<!-- b -->\nkept\n<!-- end -->\n"
    (tmp_path / "page.md").write_text(page.format(old))
    put_in_docs("a", r"| \1 |", tmp_path)
    assert (tmp_path / "page.md").read_text() == page.format("| \\1 |\n")
    with pytest.raises(replygraph.ReplyGraphError, match="has the comment <!-- c -->"):
        put_in_docs("c", "", tmp_path)


def test_each_result_has_one_place_in_the_docs():
    pages = "".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    places = re.findall(r"^<!-- experiments\.(.*) -->$", pages, re.MULTILINE)
    sets = {"zhu": zhu, "ji": ji, "communities": communities}
    results = {f"{name} {result_name(m)}" for name, module in sets.items() for m in module.MAKERS}
    assert sorted(places) == sorted(results - {"zhu paper-settings"})  # its scores mean nothing
