import json
from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
from helpers import EXAMPLE, invoke, records, run, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

from replygraph import Message, ReplyGraphError, evaluate, link, read
from replygraph.api import convert
from replygraph.models.base import Model, Scores


class Stated(Model):
    """Each message's text is its probabilities by parent; its own position means a start."""

    name = "stated"

    def score(self, block):
        candidates = np.full((len(block.targets), len(block.messages)), -1)
        probabilities = np.zeros(candidates.shape)
        for row, target in enumerate(block.targets):
            stated = json.loads(block.messages[target].text)
            candidates[row, : len(stated)] = list(map(int, stated))
            probabilities[row, : len(stated)] = list(stated.values())
        return Scores(candidates, probabilities)


def says(probabilities, **known):
    return {"text": json.dumps(probabilities), **known}


def linked(messages, **options):
    return link(messages, model=Stated(), **options)


def links(graph):
    return [(m.reply_to, m.thread, m.confidence, m.inferred) for m in graph]


BOTH = ("reply_to", "thread")
TALK = [
    says({0: 1}),
    says({0: 0.9, 1: 0.1}),
    says({0: 0.2, 1: 0.5, 2: 0.3}),
    says({2: 0.8, 1: 0.2}),
    says({4: 0.6, 3: 0.4}),
]


def test_a_weak_link_or_start_is_left_unknown_and_its_replies_go_with_it():
    graph = linked(TALK, min_confidence=0.8)
    assert links(graph) == [
        ((), "0", 1, BOTH),
        (("0",), "0", 0.9, BOTH),
        (None, "2", None, ("thread",)),
        (("2",), "2", 0.8, BOTH),
        (None, "4", None, ("thread",)),
    ]
    assert [[m.id for m in thread] for thread in graph.threads] == [["0", "1"], ["2", "3"], ["4"]]


def test_a_given_thread_keeps_its_doubtful_member():
    messages = [says({0: 1}, thread="t"), says({0: 1}, thread="t")]
    messages.append(says({0: 0.1, 1: 0.15, 2: 0.75}, thread="t"))
    last = linked(messages, min_confidence=0.7, alternatives=5).messages[-1]
    assert (last.reply_to, last.thread, last.inferred) == (None, "t", ())
    assert last.alternatives == ((("1",), 0.6), (("0",), 0.4))  # it cannot start a thread


def test_a_link_that_stays_never_leaves_its_given_thread():
    messages = [says({0: 1}, thread="t"), says({0: 0.6, 1: 0.4}), says({1: 1}, thread="t")]
    assert links(linked(messages, min_confidence=0.7))[1:] == [
        (None, "t", None, ("thread",)),
        (("1",), "t", 1, ("reply_to",)),
    ]


def test_alternatives_are_the_runners_up_of_links_that_were_not_given():
    graph = linked([*TALK[:3], says({3: 1}, reply_to=["0"])], alternatives=2)
    assert [m.alternatives for m in graph] == [(), (((), 0.1),), (((), 0.3), (("0",), 0.2)), None]
    best = graph.messages[2].alternatives[0]
    assert (best.reply_to, best.confidence) == ((), 0.3)
    assert len(set(graph)) == 4
    assert linked(TALK, alternatives=0, min_confidence=0).messages == linked(TALK).messages


def test_the_rejected_choice_is_among_the_alternatives_also_where_another_is_likelier():
    messages = [*TALK[:2], says({0: 0.25, 1: 0.35, 2: 0.4})]
    one, two = (linked(messages, min_confidence=0.5, alternatives=n).messages[-1] for n in (1, 2))
    assert one.alternatives == ((("1",), 0.35),)
    assert two.alternatives == (((), 0.4), (("1",), 0.35))


def test_the_members_of_a_thread_out_of_reach_are_equally_likely():
    messages = [says({n: 1}, thread="t") for n in range(5)]
    last = linked(messages, alternatives=2).messages[-1]
    assert (last.reply_to, last.confidence) == (("3",), 0.25)
    assert last.alternatives == ((("2",), 0.25), (("1",), 0.25))


@st.composite
def partly_known(draw):
    messages = []
    for at in range(draw(st.integers(1, 7))):
        weights = {parent: draw(st.integers(1, 9)) ** 3 for parent in range(at + 1)}
        parent = draw(st.sampled_from([None] * 9 + [[], ["gone"], *([str(n)] for n in range(at))]))
        thread = draw(st.sampled_from([None] * 5 + ["t", "u"]))
        messages.append(says(weights, reply_to=parent, thread=thread))
    return messages


@given(partly_known(), st.sampled_from([0.4, 0.7, 1]))
def test_only_weak_guesses_change_and_linking_twice_equals_linking_once(messages, least):
    options = {"min_confidence": least, "alternatives": 2}
    plain, graph = linked(messages), linked(messages, **options)
    threads = {message.id: message.thread for message in graph}
    for before, after in zip(plain, graph, strict=True):
        assert after.reply_to == (before.reply_to if before.confidence >= least else None)
        assert after.thread == before.thread or "thread" in before.inferred
        if after.reply_to and after.inferred:
            assert threads.get(after.reply_to[0], after.thread) == after.thread
    assert linked(graph, **options).messages == graph.messages
    assert linked(graph).messages == plain.messages


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        *(({"min_confidence": p}, "from 0 to 1") for p in (-0.1, 70, float("nan"), "0.5", True)),
        *(({"alternatives": n}, "whole number, 0 or more") for n in (-1, 1.5, "2", True)),
        ({"min_confidence": 0.5, "model": "gap"}, "'gap' has no probabilities.*--min-confidence"),
        ({"alternatives": 1, "model": "first"}, "'first' has no probabilities.*--alternatives"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        link(TALK, **options)


@pytest.fixture
def doubtful():
    return linked([*TALK, says({5: 1}, reply_to=["4"])], min_confidence=0.8, alternatives=2)


@pytest.fixture
def written(tmp_path):
    def written(graph, to):
        graph.write(tmp_path / "out", to=to)
        return (tmp_path / "out").read_text("utf-8")

    return written


def test_json_lines_state_the_unknown_link(doubtful, written):
    assert records(written(doubtful, "jsonl"))[2] == {
        **TALK[2],
        "channel": "default",
        "id": "2",
        "reply_to": None,
        "thread": "2",
        "confidence": None,
        "inferred": ["thread"],
        "alternatives": [
            {"reply_to": ["1"], "confidence": 0.5},
            {"reply_to": [], "confidence": 0.3},
        ],
    }


@pytest.mark.parametrize("to", ["jsonl", "csv", "convokit"])
def test_convert_keeps_doubt_and_link_drops_it(doubtful, to, tmp_path):
    doubtful.write(tmp_path / "out", to=to)
    assert convert(tmp_path / "out").messages == doubtful.messages
    assert linked(tmp_path / "out").messages[:5] == linked(TALK).messages


def test_a_data_frame_and_a_network_hold_doubt(doubtful, tmp_path):
    frame = doubtful.to_pandas()
    frame.to_parquet(tmp_path / "out.parquet")
    frame.to_csv(tmp_path / "out.csv", index=False)
    for source in (frame, pd.read_parquet(tmp_path / "out.parquet"), *tmp_path.iterdir()):
        assert convert(source).messages == doubtful.messages
    network = doubtful.to_networkx()
    assert [(a[1], b[1]) for a, b in network.edges] == [("1", "0"), ("3", "2"), ("5", "4")]
    assert network.nodes["default", "1"]["alternatives"] == '[{"reply_to": [], "confidence": 0.1}]'


def test_no_output_names_alternatives_unless_there_are_some(written):
    graph = linked(TALK, min_confidence=0.8)
    assert "alternatives" not in graph.to_pandas()
    for to in ("jsonl", "csv", "graphml"):
        assert "alternatives" not in written(graph, to)


def test_the_other_writers_show_no_link_where_it_is_unknown(doubtful, written):
    assert written(doubtful, "irc-links") == "0 0 -\n0 1 -\n2 3 -\n4 5 -\n"
    assert written(doubtful, "markdown").count("parent unknown") == 2
    rows = records(written(doubtful, "threads"))
    assert [(row["thread"], row["opener_missing"]) for row in rows] == [(t, False) for t in "024"]
    chunks = records(written(doubtful, "chunks"))
    assert [chunk["message_ids"] for chunk in chunks] == [["0", "1"], ["2", "3"], ["4", "5"]]
    network = networkx.parse_graphml(written(doubtful, "graphml"))
    assert list(network.edges) == [("n1", "n0"), ("n3", "n2"), ("n5", "n4")]
    assert json.loads(network.nodes["n2"]["alternatives"])[0]["reply_to"] == ["1"]


def test_the_tree_marks_a_doubtful_message_and_quotes_its_alternatives(doubtful, written):
    texts = ["a", "[b]old\x1b", "c", "d"]
    graph = convert([replace(m, text=text) for m, text in zip(doubtful, texts, strict=False)])
    assert written(graph, "tree").split("Thread 2")[1].splitlines()[1:5] == [
        "? c",
        "│ (or, 0.50: answers “[b]old\\x1b”)",
        "│ (or, 0.30: starts a thread)",
        "● d",
    ]


@pytest.mark.parametrize(
    "value",
    [
        "none",
        None,
        [],
        ["a", "b"],
        [{"transcript": "hi", "confidence": 0.9}],
        [{"reply_to": ["1"], "confidence": 7}],
        [{"reply_to": "1", "confidence": 0.5}],
        [{"reply_to": [], "confidence": 0.5, "why": ""}],
    ],
)
def test_other_peoples_alternatives_go_to_meta(value):
    (message,) = link([{"text": "", "alternatives": value}], model="gap")
    assert (message.alternatives, message.meta) == (None, {"alternatives": value})


def test_so_does_a_tables_column_of_that_name(load):
    messages = load("text,alternatives\nhi,[sic\nho,\n", "table.csv")
    assert [m.meta for m in messages] == [{"alternatives": "[sic"}, {"alternatives": ""}]


def test_a_message_takes_alternatives_as_json_has_them():
    (message,) = read([Message(text="", alternatives=[{"reply_to": [5], "confidence": 1}])])
    assert message.alternatives == ((("5",), 1.0),)


def test_a_link_left_unknown_costs_recall_and_not_precision():
    gold = [{**m, "reply_to": to} for m, to in zip(TALK, ([], [0], [0], [2], []), strict=True)]
    scores = evaluate(gold, predictions=linked(TALK, min_confidence=0.8))["scores"]
    assert (scores["link_precision"], scores["link_recall"]) == (100, 60)


def test_links_of_context_join_no_annotated_threads_though_some_link_is_unknown(tmp_path):
    messages = [says({0: 1}), says({0: 1}), says({0: 1}), says({1: 1}), says({4: 0.6, 3: 0.4})]
    log = write_jsonl(tmp_path / "day.jsonl", messages)
    (tmp_path / "day.annotation.txt").write_text("0 2 -\n1 3 -\n4 4 -\n")
    report = evaluate(log, predictions=linked(log, min_confidence=0.7))
    assert report["scores"]["one_to_one"] == 100


def test_the_command_takes_both_options():
    options = ["--min-confidence", "1", "--alternatives", "1"]
    done = invoke("link", EXAMPLE, "--model", "fast", *options)
    unknown = [message for message in records(done.stdout) if message["reply_to"] is None]
    assert {len(message["alternatives"]) for message in unknown} == {1}
    refused = run("link", EXAMPLE, "--min-confidence", "nan")
    assert (refused.returncode, "from 0 to 1, not nan" in refused.stderr) == (2, True)
