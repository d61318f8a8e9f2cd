import hashlib
import io
from contextlib import redirect_stdout
from dataclasses import replace

import pytest
from helpers import invoke, records
from hypothesis import given, settings
from hypothesis import strategies as st

from replygraph import Message, ReplyGraph, ReplyGraphError


def chunks_of(messages, size=None):
    with redirect_stdout(io.StringIO()) as written:
        ReplyGraph(messages).write("-", to="chunks", chunk_size=size)
    return records(written.getvalue())


def tree(parents, lengths=None):
    """A thread whose message i + 1 answers parents[i]. By default a turn takes 20 characters."""
    links = [(), *((str(parent),) for parent in parents)]
    return [
        Message(id=str(i), author="a", text="x" * (lengths[i] if lengths else 16), reply_to=link)
        for i, link in enumerate(links)
    ]


def parts(messages, size=100):
    return [list(map(int, chunk["message_ids"])) for chunk in chunks_of(messages, size)]


def hashes(messages):
    return {chunk["id"]: chunk["hash"] for chunk in chunks_of(messages, 100)}


def test_a_thread_that_fits_is_one_chunk(tmp_path):
    messages = [
        Message(id="q", author="ann", time="10:00:00", text="is it down?", reply_to=("gone",)),
        Message(id="j", kind="system", text="bo joined"),
        Message(id="a", author="bo", time="10:02:00", text="yes\ud83d", reply_to=("q",)),
        Message(id="b", text="", reply_to=("q",), meta={"attachments": ["log.txt"]}),
    ]
    ReplyGraph(messages).write(tmp_path / "out.jsonl", to="chunks")
    text = "ann: is it down?\nbo: yes\ufffd\n(attached: log.txt)"
    assert records((tmp_path / "out.jsonl").read_text("utf-8")) == [
        {
            "id": "de931ae6-9be2-5159-b041-d263473f6b89",  # users' indexes hold these
            "hash": hashlib.sha256(text.encode()).hexdigest(),
            "channel": "default",
            "thread": "gone",
            "part": 0,
            "title": "is it down?",
            "text": text,
            "speakers": ["ann", "bo"],
            "message_ids": ["q", "a", "b"],
            "start": "10:00:00",
            "end": "10:02:00",
            "reply_to": "gone",
            "confidence": 1.0,
            "question": "is it down?",
            "question_id": "q",
        }
    ]


def test_interleaved_branches_are_kept_apart():
    chunks = chunks_of(tree([0, 0, 1, 2, 3, 4, 5, 6]), 100)
    assert [(c["part"], "".join(c["message_ids"]), c["reply_to"]) for c in chunks] == [
        (0, "01357", None),
        (1, "2468", "0"),
    ]


@pytest.mark.parametrize("parents", [[0] * 2999, range(2999)], ids=["wide", "deep"])
def test_wide_and_deep_threads_fill_their_chunks(parents):
    assert parts(tree(parents)) == [list(range(i, i + 5)) for i in range(0, 3000, 5)]


def test_a_thread_without_links_is_cut_in_order():
    messages = [replace(message, reply_to=None, thread="t") for message in tree([0] * 6)]
    assert parts(messages) == [[0, 1, 2, 3, 4], [5, 6]]


@settings(max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 97)), min_size=1, max_size=30))
def test_each_message_is_in_one_chunk_of_branches_under_one_parent(drawn):
    parents = [max(i - back, 0) for i, (back, _) in enumerate(drawn[1:])]
    messages = tree(parents, [length for _, length in drawn])
    assert all(len(chunk["text"]) <= 100 for chunk in chunks_of(messages, 100))
    found = parts(messages)
    assert sorted(index for part in found for index in part) == list(range(len(messages)))
    for part in found:
        assert part == sorted(part)
        assert len({parents[i - 1] if i else None for i in part} - set(part)) == 1
    assert len(parts(messages, sum(length + 4 for _, length in drawn) + 100)) == 1


def test_a_long_message_is_split_with_its_speaker_on_each_piece():
    text = "One sentence of a long story. " * 12
    messages = [
        Message(id="0", author="n" * 500, text=text),
        Message(id="1", author="bo", text="wow", reply_to=("0",)),
    ]
    chunks = chunks_of(messages, 120)
    label = "n" * 47 + "…: "
    assert [c["text"] for c in chunks[:-1]] == [label + "One sentence of a long story. " * 2] * 5
    assert (chunks[-1]["message_ids"], len({c["id"] for c in chunks})) == (["0", "1"], 6)


@pytest.mark.parametrize(
    "first", ["aaaa aaaa.\n\n", "aaaa aaaaa a\n", "aaaa aaaaa. ", "あ" * 11 + "。", "a" * 18 + " "]
)
def test_text_is_split_at_the_strongest_boundary(first):
    first = "a" * 80 + first
    assert chunks_of([Message(text=first + "b b b b b b b b")], 100)[0]["text"] == first


@given(st.text("ab .\n\r", max_size=60), st.integers(1, 20), st.integers(100, 120))
def test_splitting_loses_no_text(pattern, repeats, size):
    text = "a" + pattern * repeats
    pieces = [chunk["text"] for chunk in chunks_of([Message(text=text)], size)]
    assert "".join(pieces) == text
    assert max(map(len, pieces)) <= size


@pytest.mark.parametrize("parents", [[0] * 30, list(range(30))], ids=["wide", "deep"])
def test_a_growing_thread_keeps_its_ids_and_changes_one_hash(parents):
    for count in range(1, 30):
        before, after = hashes(tree(parents[:count])), hashes(tree(parents[: count + 1]))
        assert before.keys() <= after.keys()
        assert len(after.items() - before.items()) == 1


def test_an_edit_changes_the_hash_but_not_the_id_and_another_thread_neither():
    messages = tree([0, 1])
    ((name, digest),) = hashes(messages).items()
    assert hashes([Message(id="new", text="x"), *messages])[name] == digest
    assert hashes([replace(messages[0], text="edited"), *messages[1:]])[name] != digest
    assert name not in hashes([replace(message, channel="other") for message in messages])


@pytest.mark.parametrize("size", [99, -1, 500.0, "500", True])
def test_a_bad_size_is_refused(size):
    with pytest.raises(ReplyGraphError, match="whole number of characters, 100 or more"):
        chunks_of([], size)


def test_a_bad_size_is_refused_before_the_input_is_opened():
    assert "100 or more" in invoke("link", "absent", "--to", "chunks", "--chunk-size", 99).stderr


def test_a_size_is_refused_for_another_format(tmp_path):
    with pytest.raises(ReplyGraphError, match="goes with --to chunks, not csv"):
        ReplyGraph([]).write(tmp_path / "out.csv", chunk_size=500)
