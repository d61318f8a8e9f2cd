import json
import math
import shutil

import numpy as np
import pytest
from helpers import EXAMPLE, ROOT, invoke, records, themed_instances, write_jsonl
from scipy.stats import wilcoxon

import replygraph
from replygraph import ReplyGraphError
from replygraph.encoders import Encoder, EncoderUnavailableError
from replygraph.evaluation.metrics import rank_scores

SHOP = {
    "response": "It ships on Monday, by courier.",
    "candidates": ["Hello there.", "When will my order be shipped?", "I like the blue one."],
}


@pytest.fixture(scope="module")
def ranker(default):
    return replygraph.load_model("ranker")


def topics(*arguments):
    return json.loads(invoke("topics", *arguments).stdout)


def as_text(command, record, *flags):
    return invoke(command, "-", "--to", "text", *flags, stdin=json.dumps(record).encode()).stdout


def best(record):
    return int(np.argmax(record["scores"]))


@pytest.mark.parametrize(
    "instance",
    [
        SHOP,
        {"response": "三天了", "candidates": ["你好", "咳嗽几天了？", "多喝水"]},
        {
            "response": "Cyclists cause far fewer deaths than drivers do.",
            "candidates": [
                "The council never asks what residents want.",
                "Bikes are the real danger on our roads.",
                "Parking has become too expensive downtown.",
            ],
        },
    ],
)
def test_ranker_finds_what_a_response_answers(ranker, instance):
    (ranked,) = replygraph.rank(instance, model=ranker)
    assert best(ranked) == 1


@pytest.mark.parametrize(
    "instance",
    [
        {"response": "only one", "candidates": ["of these"]},
        {"response": "", "candidates": ["", " "], "response_context": "", "answer": None},
        {"response": "qzxv wkjq", "candidates": ["zzqq", "🙂\ud83d"], "candidate_context": "\n"},
        {"response": None, "candidates": [7, None], "response_context": ["as", "lines"]},
        {"response": "long " * 5000, "candidates": [f"number {n}" for n in range(200)]},
    ],
)
def test_odd_texts_get_finite_scores_and_reasons(ranker, instance):
    (ranked,) = replygraph.rank([instance], model=ranker, explain=True)
    assert len(ranked["scores"]) == len(ranked["reasons"]) == len(instance["candidates"])
    assert all(map(math.isfinite, ranked["scores"]))
    json.dumps(ranked, allow_nan=False)


def test_a_score_does_not_depend_on_the_other_instances(ranker):
    others = themed_instances(5)
    assert replygraph.rank([*others, SHOP], model=ranker)[-1] == replygraph.rank(SHOP)[0]


def test_without_its_encoder_ranker_warns_and_still_ranks_unless_it_was_named(monkeypatch, caplog):
    def unavailable(spec):
        raise EncoderUnavailableError("no encoder")

    monkeypatch.setattr(Encoder, "from_hub", unavailable)
    assert best(replygraph.rank(SHOP)[0]) == 1
    assert "ranking without it" in caplog.text
    assert topics(EXAMPLE)["messages"]
    with pytest.raises(ReplyGraphError, match="no encoder"):
        replygraph.rank(SHOP, model="ranker")


@pytest.mark.parametrize(("model", "expected"), [("previous", 2), ("first", 0)])
def test_a_rule_ranks_by_position(model, expected):
    assert best(replygraph.rank(SHOP, model=model)[0]) == expected


def test_a_linker_ranks_but_cannot_explain(fast):
    (ranked,) = replygraph.rank(SHOP, model=fast)
    assert len(ranked["scores"]) == 3
    assert 0 < sum(ranked["scores"]) <= 1
    with pytest.raises(ReplyGraphError, match="has no topics or roles"):
        replygraph.rank(SHOP, model=fast, explain=True)


def test_a_model_folder_named_ranker_still_opens_by_that_name(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "tests" / "stored" / "model-v1", tmp_path / "ranker")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ReplyGraphError, match="'ranker' has no topics or roles"):
        replygraph.rank(SHOP, model="ranker", explain=True)
    assert topics()["topics"]


@pytest.mark.usefixtures("ranker")
def test_the_command_adds_scores_and_keeps_every_other_key():
    instance = SHOP | {"ticket": {"id": 2**70}, "answer": 1}
    (ranked,) = records(invoke("rank", "-", stdin=json.dumps(instance).encode()).stdout)
    assert len(ranked.pop("scores")) == 3
    assert ranked == instance


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"response": "a", "candidates": []}, "no candidates"),
        ({"response": "a"}, "no candidates"),
        ({"response": "a", "candidates": "b"}, "expected a list of texts"),
        ({"response": "a", "candidates": [["b"]]}, "'candidates': expected text"),
        ({"candidates": ["b"]}, "no 'response' field"),
        ({"text": "a"}, "`replygraph pairs` makes instances"),
        (SHOP | {"answer": 3}, "'answer' is 3, which is out of range"),
        (SHOP | {"answer": -1}, "out of range"),
        (SHOP | {"answer": True}, "expected the index"),
        (SHOP | {"answer": 0.5}, "expected the index"),
        ([], "an instance is an object"),
    ],
)
@pytest.mark.parametrize("function", [replygraph.rank, replygraph.evaluate])
def test_a_bad_instance_is_named_with_its_line_and_cause(function, fault, cause, tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [SHOP, fault])
    with pytest.raises(ReplyGraphError, match=f"in.jsonl, line 2: .*{cause}"):
        function(file, model="previous")


def test_other_files_in_a_folder_of_instances_are_skipped_with_a_warning(tmp_path, caplog):
    write_jsonl(tmp_path / "shop.jsonl", [SHOP | {"answer": 2}])
    (tmp_path / "README.md").write_text("# Our instances")
    (tmp_path / "empty.jsonl").touch()
    assert len(replygraph.rank(tmp_path, model="first")) == 1
    assert replygraph.evaluate(tmp_path, model="previous")["scores"]["hits_at_1"] == 100
    assert "README.md: skipped" in caplog.text


def test_a_users_own_reasons_are_kept_and_not_taken_for_ours():
    instance = SHOP | {"reasons": "mine"}
    assert replygraph.rank(instance, model="first")[0]["reasons"] == "mine"
    assert as_text("rank", instance, "--model", "first").count("\n") == 5


def test_ranker_goes_by_shared_words_in_a_language_that_it_never_saw(ranker):
    candidates = ["明日の天気はどうですか？", "昼ご飯は何を食べましたか？"]
    instance = {"response": "明日の天気は雨だそうです。", "candidates": candidates}
    (ranked,) = replygraph.rank(instance, model=ranker, explain=True)
    assert best(ranked) == 0
    assert ranked["reasons"][1]["shared_words"] == []


@pytest.mark.parametrize("document", [SHOP, [SHOP]])
def test_indented_json_is_refused_with_the_remedy(document, tmp_path):
    (tmp_path / "in.json").write_text(json.dumps(document, indent=2))
    with pytest.raises(ReplyGraphError, match="line 1: .*write each instance on one line"):
        replygraph.rank(tmp_path / "in.json")


def test_bad_input_exits_with_2_and_leaves_no_output(tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [SHOP, SHOP | {"answer": 9}])
    result = invoke("rank", file, "-o", tmp_path / "out.jsonl")
    assert (result.returncode, "line 2" in result.stderr) == (2, True)
    assert not (tmp_path / "out.jsonl").exists()


def test_the_scores_count_ranks_and_ties_earn_only_their_share():
    scores = rank_scores([[3, 2, 1]] * 3, [0, 1, 2])
    assert scores == pytest.approx({"hits_at_1": 100 / 3, "hits_at_2": 200 / 3, "mrr": 1100 / 18})
    assert rank_scores([[0, 0, 0]], [0]) == pytest.approx(scores)


def test_the_paired_test_of_instances_is_wilcoxons():
    answers = [2] * 14 + [0] * 5 + [1] * 3
    instances = [SHOP | {"answer": answer} for answer in answers] + [SHOP]
    stdin = "".join(json.dumps(instance) + "\n" for instance in instances).encode()
    result = invoke(
        "evaluate", "-", "--model", "previous", "--against", "first", "--json", stdin=stdin
    )
    report = json.loads(result.stdout)
    assert (report["instances"], report["labelled"]) == (23, 22)
    assert report["scores"]["hits_at_1"] == pytest.approx(100 * 14 / 22, abs=0.001)
    expected = wilcoxon([2 / 3] * 14 + [-2 / 3] * 5).pvalue
    assert report["against"]["test"] == "wilcoxon"
    assert report["against"]["p_values"]["mrr"] == pytest.approx(expected, rel=0.001)


def test_the_output_of_rank_is_scored_as_predictions():
    gold = themed_instances(30)
    ranked = replygraph.rank(gold, model="first")
    by_model = replygraph.evaluate(gold, model="first")["scores"]
    assert replygraph.evaluate(gold, predictions=ranked)["scores"] == by_model
    for faulty, cause in (
        (ranked[1:], "29 instances"),
        (ranked[::-1], "texts"),
        (gold, "'scores'"),
    ):
        with pytest.raises(ReplyGraphError, match=cause):
            replygraph.evaluate(gold, predictions=faulty)


def test_topics_prints_json_in_a_pipe_with_a_span_for_each_word():
    report = topics(EXAMPLE, "--words", 3)
    assert {len(each["words"]) for each in (*report["topics"], *report["roles"])} == {3}
    assert sum(role["messages"] for role in report["roles"]) == len(report["messages"]) > 10
    first = report["messages"][0]
    assert [first["text"][w["start"] : w["end"]] for w in first["words"]][:2] == ["my", "prints"]


@pytest.mark.usefixtures("ranker")
def test_topics_of_the_shipped_model_end_with_how_to_train_ones_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my chat.csv").write_text("who,said\nann,my kiln is cold\n")
    (tmp_path / "my-topics").mkdir()
    done = invoke("topics", "my chat.csv", "--column", "text=said")
    assert json.loads(done.stdout)["messages"]
    given = "'my chat.csv' --column text=said"
    assert [line.partition("$ ")[2] for line in done.stderr.splitlines()[-2:]] == [
        f"replygraph train {given} --architecture topic-discourse -o my-topics-new",
        f"replygraph topics {given} --model my-topics-new",
    ]
    assert "train YOUR-CHAT" in invoke("topics", "--model", "ranker").stderr


@pytest.mark.usefixtures("ranker")
def test_a_terminal_gets_colours_and_users_text_stays_text(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    text = "[bold]the partition[/bold] :smile: \x1b[2J?"
    instance = {"response": text, "candidates": [text]}
    shown = as_text("topics", {"author": text, "text": text})
    assert "31mpartition" in shown
    assert "34mthe" in shown
    shown += as_text("rank", instance)
    assert "\x1b[2J" not in shown
    assert shown.count("[bold]the partition[/bold] :smile:") == 3


def test_a_folder_with_an_encoder_setting_of_a_later_release_is_refused(tmp_path):
    folder = shutil.copytree(ROOT / "src/replygraph/models/shipped/ranker", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config["encoder"]["pooling"] = "first"
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ReplyGraphError, match="pooling"):
        replygraph.load_model(folder)
