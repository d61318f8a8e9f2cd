import gzip
import json
import os
import re

import pytest
from helpers import chat, records, write_jsonl
from hypothesis import given
from hypothesis import strategies as st

import replygraph
from replygraph import Message, ReplyGraph, ReplyGraphError


def tree(tmp_path, messages):
    replygraph.link(messages, model="previous").write(tmp_path / "tree.txt")
    return (tmp_path / "tree.txt").read_text().splitlines()


def test_linked_lines_always_have_the_six_keys(tmp_path):
    replygraph.link([{"text": "é", "x": float("nan")}], model="gap").write(tmp_path / "a.jsonl.gz")
    assert json.loads(gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes())) == {
        "channel": "default",
        "id": "0",
        "text": "é",
        "reply_to": [],
        "thread": "0",
        "confidence": None,
        "inferred": ["reply_to", "thread"],
        "meta": {"x": None},
    }


@given(text=st.text(st.characters(exclude_categories=["Cs"])))
def test_any_text_survives_a_round_trip_on_one_line(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "round.jsonl"
    graph = replygraph.link([{"text": text + "\ud83d", "note": text}], model="previous")
    graph.write(file)
    assert len(file.read_text().splitlines()) == 1
    assert tuple(replygraph.read(file)) == graph.messages


def test_only_side_branches_are_indented(tmp_path):
    messages = chat("ann: why?", "bo: because", "cy: no idea", "ann: I see\nthanks", "bo: sure")
    messages[2]["reply_to"], messages[3]["reply_to"] = ["0"], ["1"]
    assert tree(tmp_path, messages) == [
        "default: 5 messages in 1 thread",
        "",
        "Thread 0 · 5 messages · ann, bo, cy",
        "● ann: why?",
        "├─● cy: no idea",
        "● bo: because",
        "● ann: I see",
        "│ thanks",
        "● bo: sure",
        "",
    ]


def test_the_tree_names_attachments_and_shows_no_post_as_empty(tmp_path):
    messages = [
        {"author": "ann", "text": "", "attachments": ["cat.png"]},
        {"author": "bo", "text": "mine too", "attachments": ["dog.png"]},
        {"author": "cy", "text": " "},
    ]
    assert tree(tmp_path, messages)[3:-1] == [
        "● ann: (attached: cat.png)",
        "● bo: mine too",
        "│ (attached: dog.png)",
        "● cy: (no text)",
    ]


def test_the_tree_tells_people_apart_as_the_other_formats_do(tmp_path):
    messages = [*chat("Ann: hi", "ann: anyone?"), {"author_id": "U7", "text": "yes"}]
    lines = tree(tmp_path, messages)
    assert lines[2] == "Thread 0 · 3 messages · Ann, U7"
    assert lines[5] == "● U7: yes"


@pytest.mark.parametrize(
    ("links", "expected"),
    [
        pytest.param([{}, {}], {"0": "a", "1": "b"}, id="no ids"),
        pytest.param(
            [{"id": "0"}, {"id": "1", "reply_to": ["0"], "thread": "help"}],
            {"help": "ab"},
            id="a parent is in its reply's thread",
        ),
        pytest.param(
            [{"id": "0", "thread": "1"}, {"id": "1"}],
            {"1": "a", "1~": "b"},
            id="a thread happens to have a later message's id",
        ),
    ],
)
def test_unlinked_messages_have_the_same_threads_everywhere(tmp_path, links, expected):
    graph = ReplyGraph(Message(text=text, **link) for text, link in zip("ab", links, strict=True))
    assert {thread.id: "".join(m.text for m in thread) for thread in graph.threads} == expected
    graph.write(tmp_path / "chunks", to="chunks")
    chunks = records((tmp_path / "chunks").read_text())
    assert {chunk["thread"]: chunk["text"].replace("\n", "") for chunk in chunks} == expected
    graph.write(tmp_path / "tree.txt")
    drawn = re.findall(r"Thread (\S+) .*\n((?:● .\n)+)", (tmp_path / "tree.txt").read_text())
    assert {name: "".join(re.findall(r"\w", rows)) for name, rows in drawn} == expected


def test_threads_are_in_the_order_of_their_first_messages_across_channels():
    messages = [{"channel": channel, "text": "x", "reply_to": []} for channel in "aba"]
    threads = replygraph.link(messages, model="previous").threads
    assert [(thread.channel, thread.id) for thread in threads] == [
        ("a", "0"),
        ("b", "0"),
        ("a", "1"),
    ]


def test_a_run_of_system_lines_is_folded(tmp_path):
    joins = [{"kind": "system", "text": f"{name} joined"} for name in ("ann", "bo", "cy")]
    assert "· ann joined (and 2 more system lines)" in tree(tmp_path, joins)


def test_a_very_long_exchange_is_drawn(tmp_path):
    assert tree(tmp_path, [{"text": "x"}] * 3000).count("● x") == 3000


def test_the_tree_shows_markup_and_control_codes_as_text(tmp_path):
    lines = tree(tmp_path, [{"author": "a\x07", "text": "[red]:smile:[/] \x1b[2J\u202e"}])
    assert r"● a\x07: [red]:smile:[/] \x1b[2J\u202e" in lines


def test_long_lines_wrap_and_lose_nothing(tmp_path):
    lines = tree(tmp_path, [{"text": "word " * 60 + "漢" * 120}])
    assert max(map(len, lines)) <= 100
    assert ("".join(lines).count("word"), "".join(lines).count("漢")) == (60, 120)


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_write_leaves_the_old_file(tmp_path, failure):
    class Fatal:
        def __str__(self):
            assert any(file.stat().st_size > len("old") for file in tmp_path.iterdir())
            raise failure

    (tmp_path / "out.jsonl").write_text("old")
    graph = ReplyGraph([*[Message(text="a" * 100)] * 1000, Message(text="b", meta={"x": Fatal()})])
    with pytest.raises((KeyboardInterrupt, ReplyGraphError)):
        graph.write(tmp_path / "out.jsonl")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("alias", [os.symlink, os.link])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, alias):
    log = write_jsonl(tmp_path / "in.jsonl", [{"text": "a"}])
    alias(log, tmp_path / "out.jsonl")
    with pytest.raises(ReplyGraphError, match="this is an input"):
        replygraph.link(replygraph.read(log), model="gap").write(tmp_path / "out.jsonl")
    assert log.read_text() == '{"text": "a"}\n'
