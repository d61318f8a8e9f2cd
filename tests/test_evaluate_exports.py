"""`evaluate` on a user's own export: the simple rules, calibration, and too few replies."""

import json
from dataclasses import replace

import numpy as np
import pytest
from exports import EXPORTS, Said
from helpers import Folder, chat, forum, interleaved, invoke, save

from replygraph import ReplyGraphError, evaluate, link
from replygraph.cli.report import print_report
from replygraph.evaluation.rules import BASELINES
from replygraph.linking import blocks
from replygraph.models.base import Model, Scores


class TwoBack(Model):
    name = "two-back"

    def score(self, block):
        candidates = np.column_stack([np.maximum(block.targets - 2, -1), block.targets])
        return Scores(candidates, np.tile([0.75, 0.25], (len(candidates), 1)))


def clicks(replies, back=2, every=5):
    """A chat in which a few people used the reply button."""
    return [
        Said(n, f"user{n % 7}", 60 * n, f"word {n}", None if n % every else n - back)
        for n in range(1, every * replies + 1)
    ]


def slack_threads(threads):
    """Threads of three, two at a time."""
    stamps = [f"{1700000000 + 60 * n}.000100" for n in range(3 * threads)]
    day = [
        {"type": "message", "user": "U1", "text": "hi", "ts": ts}
        | {"thread_ts": stamps[n // 6 * 6 + n % 2]}
        for n, ts in enumerate(stamps)
    ]
    return Folder({"users.json": [], "channels.json": [], "general/2023-11-14.json": day}).zipped()


@pytest.fixture
def export(tmp_path):
    return lambda name, said: save(tmp_path / "export", EXPORTS[name].write(said))


@pytest.fixture
def printed(capsys):
    def printed(source, **options):
        print_report(evaluate(source, model=TwoBack(), **options))
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return printed


@pytest.mark.parametrize("annotated", [False, True])
def test_each_rule_scores_as_it_does_when_it_is_the_model(annotated, tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_TARGETS", 50)
    gold = interleaved(130)
    for at, message in enumerate(gold):
        message.update(time=4 * at**3, author=f"user{at // 3 % 2}")
        message["kind"] = "system" if at % 11 == 5 else "message"
    gold[90]["reply_to"] += ["m1", "m88"]
    source = [*gold, *forum(3)]
    if annotated:
        source = save(tmp_path / "day.log", "".join(f"[10:00] <u{n // 2}> a\n" for n in range(9)))
        save(tmp_path / "day.annotation.txt", "0 4 -\n1 5 -\n5 6 -\n4 6 -\n8 8 -\n")
    rules = evaluate(source, model=TwoBack())["rules"]
    assert rules == {
        key: evaluate(source, model=rule)["scores"] for key, (rule, _) in BASELINES.items()
    }


def test_each_gap_has_its_own_silence():
    hours = [0, 1, 4, 17, 66]
    gold = [{"text": "", "time": 3600 * h, "reply_to": [n - 1]} for n, h in enumerate(hours)]
    rules = evaluate(gold, model=TwoBack())["rules"]
    found = [rules[f"gap_{length}"]["parent_accuracy"] for length in ("30m", "2h", "12h", "48h")]
    assert found == [0, 25, 50, 75]


def test_the_other_author_rule_skips_ones_own_messages():
    messages = [*chat("ann: a", "Ann: b", "bob: c", "bob: d"), {"text": "e"}, {"text": "f"}]
    graph = link(messages, model=BASELINES["other_author"][0])
    assert [m.reply_to for m in graph] == [(), (), ("1",), ("1",), ("3",), ("4",)]


def test_rules_are_scored_only_beside_a_model():
    gold = interleaved(10)
    assert "rules" not in evaluate(gold, model="gap", against=TwoBack())
    assert "rules" not in evaluate(gold, predictions=gold)


def test_the_table_names_the_best_rule_and_ends_with_a_verdict(export, printed):
    lines = printed(export("telegram", clicks(20)), against="first")
    assert any(line.startswith("Hits@2 100.0 100.0 to 100.0 100.0 previous 0.0") for line in lines)
    assert "people click mostly when the parent is far up" in lines[-3]
    assert "'two-back' beats 'first': 100.0 against 0.0" in lines[-1]
    assert lines[-2] == (
        "At finding parents (parent accuracy), the model 'two-back' beats "
        "the best simple rule (previous): 100.0 against 0.0."
    )
    assert "does not beat" in printed(export("telegram", clicks(20, back=1)))[-1]


def test_on_clicks_one_row_stands_for_five_equal_scores(export, printed):
    source = export("telegram", clicks(20))
    lines = printed(source)
    rows = [line.split(" 100.0")[0] for line in lines if " 100.0 to " in line]
    assert rows[:3] == ["Parent accuracy", "Hits@2", "MRR"]
    assert "Link precision, Link recall, Link F and Hits@1 equal Parent accuracy here." in lines
    assert {"link_precision", "link_f", "hits_at_1"} < set(evaluate(source, model="gap")["scores"])


def test_a_row_stays_where_the_second_system_differs_in_it(export, printed):
    source = export("telegram", clicks(20))
    unsure = link(source, model=TwoBack(), ignore_known=True)
    halved = [
        replace(m, reply_to=None, confidence=None) if n % 2 else m for n, m in enumerate(unsure)
    ]
    assert any(line.startswith("Link precision 100.0") for line in printed(source, against=halved))


def test_the_report_shows_what_each_threshold_keeps(export, printed):
    lines = printed(export("telegram", clicks(20)))
    assert "Min. confidence Kept by two-back Precision 95% interval" in lines
    assert {"0.70 100.0% 100.0 100.0 to 100.0", "0.80 0.0%"} < set(lines)


def test_the_verdict_is_on_threads_where_there_are_some_to_tell_apart(tmp_path, printed):
    lines = printed(save(tmp_path / "slack.zip", slack_threads(10)))
    assert "threads (one-to-one)" in lines[-1]
    assert not any("click" in line for line in lines)
    assert "parents (parent accuracy)" in printed(forum(3))[-1]


def test_calibration_error_weighs_each_bin_by_its_size():
    rows = [  # gold, predicted, confidence
        ([], [], 1.0),
        ([0], [], 0.9),  # the top bin: 1.9 expected, 1 right
        ([0, 1], [1, 0], 0.3),
        ([0], [2, 0], 0.35),  # 0.65 expected, 1 right
        (None, [0], 0.5),
        ([0], [0], None),
    ]
    gold = [{"text": "", "reply_to": true} for true, _, _ in rows]
    guess = [{"text": "", "reply_to": ids, "confidence": p} for _, ids, p in rows]
    join = {"text": "", "kind": "system", "reply_to": [], "confidence": 0.1}
    scores = evaluate([*gold, join], predictions=[*guess, join])["scores"]
    assert scores["calibration_error"] == pytest.approx(100 * (0.9 + 0.35) / 4)


def test_calibration_error_needs_confidences_and_gold_links():
    gold = interleaved(40)
    threads = [{"text": "", "thread": "t"}] * 3
    reports = [evaluate(gold, model="gap"), evaluate(gold, predictions=gold)]
    for report in (*reports, evaluate(threads, model=TwoBack())):
        assert "calibration_error" not in report["scores"]


def test_calibration_error_has_an_interval_and_a_paired_test():
    gold = interleaved(200)
    report = evaluate(gold, model=TwoBack(), against=TwoBack())
    low, high = report["intervals"]["calibration_error"]
    assert low < report["scores"]["calibration_error"] < high
    assert report["against"]["p_values"]["calibration_error"] == 1
    rival = evaluate(gold, model=TwoBack(), against="gap")["against"]
    assert "calibration_error" not in rival["differences"]


def test_starts_and_system_lines_are_no_known_replies(caplog):
    labels = [
        {"reply_to": []},
        {"reply_to": [0]},
        {"reply_to": ["gone"]},
        {"thread": "t", "kind": "system"},
        {"thread": "t"},
        {"thread": "t"},
        {"reply_to": [0], "inferred": ["reply_to"]},
    ]
    # Among many messages with no label they are taken for an export's, which needs more.
    evaluate([{"text": "", **label} for label in [*labels, *[{}] * 30]], model="gap")
    assert "it has 2 known replies" in caplog.text


@pytest.mark.parametrize("name", ["telegram", "discord", "matrix"])
def test_an_export_needs_twenty_known_replies(name, export):
    with pytest.raises(ReplyGraphError, match="export: it has 19 known replies.*at least 20"):
        evaluate(export(name, clicks(19, back=1, every=2)), model="gap")
    assert evaluate(export(name, clicks(20, back=1, every=2)), model="gap")["gold_links"] >= 20


def test_the_openers_of_slack_threads_do_not_count(tmp_path):
    with pytest.raises(ReplyGraphError, match="it has 16 known replies"):
        evaluate(save(tmp_path / "slack.zip", slack_threads(8)), model="gap")


@pytest.mark.parametrize("name", ["csv", "convokit", "json"])
def test_a_small_labelled_file_is_scored(name, export):
    assert evaluate(export(name, clicks(2, back=1, every=2)), model="gap")["scores"]


def test_sparse_labels_mark_an_export_in_any_format():
    gold = [{"text": "", "time": f"2024-01-0{n + 1}"} for n in range(5)]
    gold[-1]["reply_to"] = [0]
    with pytest.raises(ReplyGraphError, match="it has 1 known reply, and an evaluation needs"):
        evaluate(gold, model="gap")
    assert evaluate(gold, model="gap", since="2024-01-02")["labelled"] == 1
    assert evaluate(gold, predictions=gold)["labelled"] == 1


def test_an_annotation_file_is_scored_however_little_it_labels(tmp_path):
    log = save(tmp_path / "day.log", "[10:00] <ann> hi\n" * 9)
    save(tmp_path / "day.annotation.txt", "7 8 -\n")
    assert evaluate(log, model="gap")["labelled"] == 1


def test_the_command_scores_an_export_or_says_why_not(export):
    done = invoke("evaluate", export("telegram", clicks(20)), "--model", "fast", "--json")
    assert list(json.loads(done.stdout)["rules"]) == list(BASELINES)
    refused = invoke("evaluate", export("ios", clicks(20)))
    assert refused.returncode == 2
    assert "0 known replies, and an evaluation needs at least 20" in refused.stderr
    assert "WhatsApp" in refused.stderr
