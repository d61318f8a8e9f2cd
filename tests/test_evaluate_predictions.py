"""`evaluate` on other systems' output: as `predictions`, and as what a model is set `against`."""

import gzip
import json

import pandas as pd
import pytest
from helpers import interleaved, invoke, save, unlabelled, write_jsonl

from replygraph import ReplyGraphError, evaluate, link

GOLD = [
    {"id": "a", "text": "hi", "reply_to": []},
    {"id": "b", "text": "yes?", "reply_to": ["a"]},
    {"id": "c", "text": "hello", "reply_to": ["a"]},
]
GUESS = [
    {"id": "a", "reply_to": []},
    {"id": "b", "reply_to": ["a"]},
    {"id": "c", "reply_to": ["b"]},
]
LINKS = "2 2 -\n2 3 -\n0 4 -\n"  # the labels of each log
HALF_RIGHT = ["2 2 -", "3 2 -", "3 4 -"]


@pytest.fixture
def logs(tmp_path):
    """A corpus of two annotated logs."""
    folder = tmp_path / "gold"
    folder.mkdir()
    for name in ("one", "two"):
        save(folder / f"{name}.raw.txt", "".join(f"[10:0{n}] <u{n}> hi\n" for n in range(5)))
        save(folder / f"{name}.annotation.txt", LINKS)
    return folder


def lines(*parts):
    return "".join(f"{line}\n" for line in parts)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("guess.jsonl", lines(*map(json.dumps, GUESS))),
        ("guess.json", json.dumps(GUESS, indent=2)),
        ("guess.csv", "id,reply_to\na,[]\nb,a\nc,b\n"),
    ],
)
def test_a_file_of_predictions_needs_no_text(name, content, tmp_path, caplog):
    report = evaluate(GOLD, predictions=save(tmp_path / name, content))
    assert report["scores"]["parent_accuracy"] == 50
    assert not caplog.text


def test_nor_do_objects_parquet_or_predicted_threads(tmp_path, caplog):
    pd.DataFrame(GUESS).to_parquet(tmp_path / "guess.parquet")
    for guess in (GUESS, pd.DataFrame(GUESS), tmp_path / "guess.parquet"):
        assert evaluate(GOLD, predictions=guess)["scores"]["parent_accuracy"] == 50
    threads = [{"id": name, "thread": "t"} for name in "abc"]
    assert evaluate(GOLD, predictions=threads)["scores"]["one_to_one"] == 100
    assert not caplog.text


def test_the_labelled_messages_still_need_theirs():
    with pytest.raises(ReplyGraphError, match="no 'text' field"):
        evaluate(GUESS, model="gap")


def test_a_folder_of_annotation_files_is_matched_to_the_logs_by_name(logs, tmp_path):
    (folder := tmp_path / "guess").mkdir()
    files = [
        save(folder / "one.annotation.txt", LINKS),
        save(folder / "two.annotation.txt", lines(*HALF_RIGHT)),
    ]
    for given in (folder, files):
        assert evaluate(logs, predictions=given)["scores"]["parent_accuracy"] == 75
    assert set(evaluate(logs, predictions=logs)["scores"].values()) == {100}


def test_the_corpus_graph_output_names_the_log_on_each_line(logs, tmp_path):
    content = lines(
        "# Mon Jul  1 10:00:00 2019",
        "% another comment",
        *(f"../data/dev/one.annotation.txt:{each}" for each in LINKS.splitlines()),
        *(f"two.annotation.txt:{each}" for each in HALF_RIGHT),
        "unlabelled.annotation.txt:1002 1003 -",
    )
    (packed := tmp_path / "graphs.out.gz").write_bytes(gzip.compress(content.encode()))
    assert evaluate(logs, predictions=packed)["scores"]["parent_accuracy"] == 75
    done = invoke("evaluate", logs, "--predictions", "-", "--json", stdin=content.encode())
    assert json.loads(done.stdout)["scores"]["parent_accuracy"] == 75


@pytest.mark.parametrize("name", ["guess.txt", "other.annotation.txt"])
def test_the_links_of_a_single_log_need_no_name(name, logs, tmp_path):
    file = save(tmp_path / name, lines(*HALF_RIGHT))
    assert evaluate(logs / "one.raw.txt", predictions=file)["scores"]["parent_accuracy"] == 50


def test_what_link_writes_as_irc_links_scores_as_the_model_does(logs, tmp_path):
    numbered = [
        {"channel": "#a: 100%", "id": 10 + n, "text": "hi", "reply_to": to}
        for n, to in enumerate([[], [10], [10]])
    ]
    for gold, hidden in ((logs, logs), ([*numbered, *GOLD],) * 2):
        file = tmp_path / "links.txt"
        link(hidden, model="previous", ignore_known=True).write(file, to="irc-links")
        by_file = evaluate(gold, predictions=file)["scores"]
        assert by_file.items() <= evaluate(gold, model="previous")["scores"].items()
        assert "link_f" in by_file


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (["one.annotation.txt:2 2 -", "one.annotation.txt:2 x"], ", line 2: expected a link"),
        (["one.annotation.txt:2 9 -"], ", line 1: the log has no message at line 9"),
        (["one.annotation.txt:2 2 -"], ": no prediction for message '3' of channel 'one.raw'"),
        (["2 2 -"], ": its links are for 'out.txt', but the labelled channels are 'one.raw', "),
    ],
)
def test_a_bad_list_of_links_is_named(content, cause, logs, tmp_path):
    with pytest.raises(ReplyGraphError, match=f"out.txt{cause}"):
        evaluate(logs, predictions=save(tmp_path / "out.txt", lines(*content)))


def test_against_takes_predictions_as_it_takes_the_model_that_made_them(tmp_path):
    gold = interleaved(200)
    graph = link(unlabelled(gold), model="first")
    graph.write(tmp_path / "first.jsonl")
    by_model = evaluate(gold, model="previous", against="first")["against"]
    for given in (graph, tmp_path / "first.jsonl"):
        by_file = evaluate(gold, model="previous", against=given)["against"]
        assert by_file["differences"].items() <= by_model["differences"].items()
        assert by_file["p_values"]["link_f"] == by_model["p_values"]["link_f"]


def test_against_takes_annotation_files_and_rankings(logs):
    assert evaluate(logs, model="previous", against=logs)["against"]["scores"]["link_f"] == 100
    instances = [{"response": "b", "candidates": ["a", "c"], "answer": 0}] * 12
    ranked = [each | {"scores": [1, 0]} for each in instances]
    rival = evaluate(instances, model="previous", against=ranked)["against"]
    assert (rival["headline"], rival["verdict"]) == ("hits_at_1", "worse")


def test_against_names_what_it_cannot_find():
    with pytest.raises(ReplyGraphError, match="fats: no such model folder or file of predictions"):
        evaluate(GOLD, model="gap", against="fats")


@pytest.mark.parametrize(
    ("ours", "theirs", "verdict", "verb"),
    [
        ("gold", "first", "better", "beats"),
        ("first", "gold", "worse", "loses to"),
        ("gold", "gold", "unclear", "cannot be told apart from"),
    ],
)
def test_the_last_line_judges_between_the_two(ours, theirs, verdict, verb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gold = write_jsonl(tmp_path / "gold.jsonl", interleaved(400))
    link(gold, model="first", ignore_known=True).write("first.jsonl")
    ours, theirs = f"{ours}.jsonl", f"{theirs}.jsonl"
    assert evaluate(gold, predictions=ours, against=theirs)["against"]["verdict"] == verdict
    printed = invoke("evaluate", gold, "--predictions", ours, "--against", theirs).stdout
    last = printed.splitlines()[-1]
    assert last.startswith(f"At finding threads (one-to-one), '{ours}' {verb} '{theirs}': ")


def test_the_verdict_goes_by_a_score_that_both_have():
    threads = [{"id": name, "thread": "t"} for name in "abc"]
    report = evaluate(GOLD, model="previous", against=threads)
    assert (report["headline"], report["against"]["headline"]) == ("parent_accuracy", "one_to_one")


def test_precision_is_given_against_the_share_kept():
    rows = [(0, 0.92), (0, 0.8), (1, 0.8), (1, 0.3), (None, None)]  # every gold parent is 0
    gold = [{"text": ""}, *[{"text": "", "reply_to": [0]}] * len(rows)]
    guess = [{"reply_to": [], "confidence": 1.0}] + [
        {"reply_to": None if to is None else [to], "confidence": p, "thread": "t", "inferred": []}
        for to, p in rows
    ]
    table = evaluate(gold, predictions=guess)["by_confidence"]
    found = {row["min_confidence"]: (row["links"], row["kept"], row["precision"]) for row in table}
    assert found[0] == (4, 80, 50)
    assert found[0.8] == (3, 60, pytest.approx(200 / 3, abs=1e-3))
    assert found[0.9] == (1, 20, 100)
    assert found[0.95] == (0, 0, None)
    assert table[0]["interval"][0] < 50 < table[0]["interval"][1]
    assert "by_confidence" not in evaluate(gold, model="previous")


def test_a_threshold_keeps_what_min_confidence_keeps(fast):
    gold = interleaved(120)
    [row] = (r for r in evaluate(gold, model=fast)["by_confidence"] if r["min_confidence"] == 0.6)
    sure = link(unlabelled(gold), model=fast, min_confidence=0.6)
    assert row["links"] == sum(message.reply_to is not None for message in sure) < len(gold)
    assert row["precision"] == evaluate(gold, predictions=sure)["scores"]["link_precision"]
