import csv
import sys
from statistics import mean

import pytest
from helpers import chat, interleaved, invoke, records, unlabelled

import replygraph
from replygraph import Message, ReplyGraph, Stream


def guess(name, parent, confidence, **fields):
    """A message of the thread "a", as `link` writes one."""
    fields = {"thread": "a", "inferred": ("reply_to", "thread"), "text": "x", **fields}
    return Message(id=name, reply_to=(parent,) if parent else (), confidence=confidence, **fields)


def confidences(messages):
    return [thread.confidence for thread in ReplyGraph(messages).threads]


def test_it_is_the_mean_of_the_links_and_the_start():
    assert confidences([guess("a", None, 0.9), guess("b", "a", 0.5), guess("c", "b", 0.2)]) == [
        0.5333
    ]


def test_a_given_link_is_sure():
    clicked = guess("b", "a", 1.0, inferred=("thread",))
    assert confidences([guess("a", None, 0.5), clicked]) == [0.75]


def test_a_given_thread_is_sure_whatever_the_parents_in_it(fast):
    messages = [{"text": text, "thread": "t"} for text in ("why?", "because", "no idea", "I see")]
    for options in ({"model": fast}, {"model": fast, "min_confidence": 1}, {"model": "gap"}):
        assert [each.confidence for each in replygraph.link(messages, **options).threads] == [1]


def test_a_link_left_unknown_counts_as_nought():
    unknown = Message(id="a", text="x", thread="a", inferred=("thread",))
    assert confidences([unknown, guess("b", "a", 0.8)]) == [0.4]


def test_a_rule_gives_none_even_beside_a_models_guesses():
    assert confidences(replygraph.link(chat("ann: why?", "bo: so"), model="previous")) == [None]
    assert confidences([guess("a", None, None), guess("b", "a", 0.8)]) == [None]


def test_of_unlinked_messages_only_what_they_state_is_sure():
    messages = [
        Message(id="a", text="x", reply_to=()),
        Message(id="b", text="x", reply_to=("a",)),
        Message(id="c", text="x"),
    ]
    assert confidences(messages) == [1, None]


def test_a_system_line_does_not_count_in_a_thread():
    joined = Message(id="b", kind="system", text="bo joined", thread="a")
    assert confidences([guess("a", None, 0.5), joined]) == [0.5]


def test_a_streams_thread_has_one(fast):
    stream = Stream(model=fast)
    *_, last = map(stream.add, chat("ann: is it down?", "bo: ann: yes"))
    thread = stream.thread(last)
    assert thread.confidence == pytest.approx(mean(each.confidence for each in thread), abs=1e-4)


@pytest.mark.parametrize("to", ["threads", "chunks"])
@pytest.mark.parametrize("stored", ["linked.jsonl", "linked.csv"])
def test_a_stored_file_gives_what_python_does_after_the_released_keys(tmp_path, fast, to, stored):
    graph = replygraph.link(unlabelled(interleaved(30)), model=fast, min_confidence=0.4)
    graph.write(tmp_path / stored)
    rows = records(invoke("convert", tmp_path / stored, "--to", to).stdout)
    assert {list(row).index("confidence") for row in rows} == {14 if to == "threads" else 12}
    assert {row["thread"]: row["confidence"] for row in rows} == {
        thread.id: thread.confidence for thread in graph.threads
    }


def test_every_chunk_of_a_thread_has_the_whole_threads(capsys):
    messages = [guess("a", None, 0.9, text="x" * 90), guess("b", "a", 0.5, text="y" * 150)]
    ReplyGraph(messages).write("-", to="chunks", chunk_size=100)
    assert [each["confidence"] for each in records(capsys.readouterr().out)] == [0.7] * 3


def test_it_is_the_last_column_of_the_csv_and_the_table(tmp_path, capsys, monkeypatch):
    graph = ReplyGraph([guess("a", None, 0.625), guess("b", None, None, thread="b")])
    graph.write(tmp_path / "out.csv", to="threads")
    rows = csv.reader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert [row[-1] for row in rows] == ["confidence", "0.625", ""]
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    graph.write("-", to="threads")
    assert "0.62" in capsys.readouterr().out
