import importlib
import os
import shutil
from pathlib import Path

import pytest
from helpers import chat, invoke, records

import replygraph
from replygraph import Message, ReplyGraph, ReplyGraphError

FILES = {"utterances.jsonl", "speakers.json", "conversations.json", "corpus.json", "index.json"}
ONE = ReplyGraph([Message(id="0", text="old")])
NEW = ReplyGraph([Message(id="1", author="bo", text="new")])


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Writes a graph, and loads it with ConvoKit, which puts a config file in the home folder."""
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("CONVOKIT_BACKEND", "mem")
    library = (importlib.import_module if os.environ.get("CI") else pytest.importorskip)("convokit")

    def write_and_load(graph):
        graph.write(tmp_path / "corpus", to="convokit")
        return library.Corpus(filename=str(tmp_path / "corpus"))

    return write_and_load


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def utterances(folder, messages):
    ReplyGraph(messages).write(folder, to="convokit")
    return records((folder / "utterances.jsonl").read_text("ascii"))


def test_convokit_walks_a_thread_whose_links_are_unknown(load, fast):
    messages = [{"text": text, "thread": "t"} for text in ("why?", "because", "no idea", "I see")]
    unlinked = ReplyGraph(replygraph.read(messages))
    for graph in (unlinked, replygraph.link(messages, model=fast, min_confidence=1)):
        (conversation,) = load(graph).iter_conversations()
        assert conversation.check_integrity(verbose=False)
        assert [each.id for each in conversation.traverse("dfs")] == list("0123")
        assert conversation.get_utterance("3").meta["replygraph"].get("reply_to") is None


def test_convokit_walks_each_linked_thread(load):
    messages = chat("Ann: why?", "bo: é\ud83d", "cy: no idea", "ann: thanks")
    messages[2]["reply_to"] = ["0"]
    messages += [
        {"kind": "system", "text": "di joined"},
        {"text": "late", "reply_to": ["gone"]},
        {"text": "later", "reply_to": ["gone"]},
    ]
    corpus = load(replygraph.link(messages, model="previous"))
    assert all(each.check_integrity(verbose=False) for each in corpus.iter_conversations())
    assert {c.id: [u.id for u in c.traverse("dfs")] for c in corpus.iter_conversations()} == {
        "0": ["0", "1", "2", "3"],
        "4": ["4"],
        "5": ["5", "6"],
    }
    assert corpus.get_speaker_ids() == ["Ann", "bo", "cy", "[unknown]"]
    assert corpus.get_utterance("1").text == "é\ud83d"
    assert corpus.get_conversation("0").meta["title"] == "why?"
    assert corpus.get_utterance("1").meta["replygraph"] == {
        "channel": "default",
        "id": "1",
        "author": "bo",
        "reply_to": ["0"],
        "thread": "0",
        "confidence": None,
        "inferred": ["reply_to", "thread"],
        "position": 1,
    }


def test_a_conversation_has_its_threads_confidence(load):
    guess = Message(id="0", text="why?", reply_to=(), confidence=0.5, inferred=("reply_to",))
    graph = ReplyGraph([guess, Message(id="1", text="so", reply_to=("0",)), Message(text="hm")])
    assert [each.meta["confidence"] for each in load(graph).iter_conversations()] == [0.75, None]


def test_convokit_loads_an_empty_corpus(load):
    assert load(ReplyGraph([])).get_utterance_ids() == []


def test_a_corpus_that_convokit_saved_again_is_not_replaced(load, tmp_path):
    corpus = load(ONE)
    corpus.get_utterance("0").meta["label"] = "hours of work"
    corpus.dump("corpus", base_path=str(tmp_path))
    with pytest.raises(ReplyGraphError, match="nor a corpus as replygraph wrote it"):
        NEW.write(tmp_path / "corpus", to="convokit")


def test_ids_of_several_channels_never_clash(tmp_path):
    messages = [
        Message(channel="a", id="b:0", text="x"),
        Message(channel="a:b", id="0", text="x"),
        Message(channel="a", id="1", text="x", reply_to=("b:0",)),
        Message(channel="a", id="2", text="its parent is unknown", thread="b:0"),
    ]
    assert [
        (u["id"], u["conversation_id"], u["reply-to"]) for u in utterances(tmp_path, messages)
    ] == [
        ("a:b:0", "a:b:0", None),
        ("a%3Ab:0", "a%3Ab:0", None),
        ("a:1", "a:b:0", "a:b:0"),
        ("a:2", "a:b:0", "a:b:0"),
    ]


@pytest.mark.parametrize(
    ("times", "timestamps"),
    [
        ([None, "2024-01-01T01:00:00+01:00", None], [1704067200] * 3),
        (["23:59:00", "00:01:00"], [86340, 86460]),
        ([0.5, 2], [0.5, 2]),
        ([None, None], [0, 1]),
    ],
)
def test_timestamps_are_numbers_that_keep_the_order(tmp_path, times, timestamps):
    written = utterances(tmp_path, [Message(text="x", time=time) for time in times])
    assert [utterance["timestamp"] for utterance in written] == timestamps


def test_a_corpus_that_an_earlier_release_wrote_is_replaced(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored" / "written-v1-convokit", tmp_path / "corpus")
    assert [each["text"] for each in utterances(tmp_path / "corpus", NEW)] == ["new"]


def test_our_corpus_is_replaced_and_other_files_in_it_stay(tmp_path):
    ONE.write(tmp_path, to="convokit")
    (tmp_path / "notes.txt").write_text("mine")
    assert utterances(tmp_path, NEW.messages)[0]["text"] == "new"
    assert contents(tmp_path).keys() == {*FILES, "notes.txt"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("-", "name one with -o"),
        (".", "not empty"),
        ("corpus.json", "a file"),
        ("a/b", "no folder"),
    ],
)
def test_other_places_are_refused(tmp_path, monkeypatch, name, cause):
    monkeypatch.chdir(tmp_path)
    Path("corpus.json").write_text("{}")
    refused = invoke("convert", "never opened", "--to", "convokit", "-o", name)
    assert refused.returncode == 2
    assert cause in refused.stderr


@pytest.mark.parametrize("name", ["corpus", "corpus/chat.log", "alias.jsonl"])
def test_a_corpus_that_holds_an_input_is_refused(tmp_path, name):
    ONE.write(tmp_path / "corpus", to="convokit")
    os.link(tmp_path / "corpus" / "utterances.jsonl", tmp_path / "alias.jsonl")
    refused = invoke("convert", name, "--to", "convokit", "-o", "corpus", cwd=tmp_path)
    assert refused.returncode == 2
    assert "holds an input" in refused.stderr


def test_a_failed_write_leaves_no_folder(tmp_path):
    class Fatal:
        def __str__(self):
            raise OSError(28, "No space left on device")

    graph = ReplyGraph([Message(text="a", meta={"x": Fatal()})])
    with pytest.raises(ReplyGraphError, match="corpus: cannot write: No space"):
        graph.write(tmp_path / "corpus", to="convokit")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("moved", [0, 3, 7])
def test_an_interrupted_replacement_leaves_the_old_corpus(tmp_path, monkeypatch, moved):
    ONE.write(tmp_path, to="convokit")
    before, calls = contents(tmp_path), iter(range(99))

    def replace(source, destination):
        if next(calls) == moved:
            raise KeyboardInterrupt
        os.replace(source, destination)

    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(KeyboardInterrupt):
        NEW.write(tmp_path, to="convokit")
    assert contents(tmp_path) == before
