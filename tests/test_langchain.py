import importlib
import sys

import pytest
from helpers import chat
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

from replygraph import Message, ReplyGraph, ReplyGraphError
from replygraph.langchain import ReplyGraphLoader


def test_a_vector_store_finds_a_thread_and_takes_it_only_once():
    messages = [*chat("ann: is it down?", "bo: yes"), {"text": "lunch\ud83d", "reply_to": []}]
    loader = ReplyGraphLoader(messages, model="previous")
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    ids = store.add_documents(loader.load())
    assert store.add_documents(list(loader.lazy_load())) == ids
    assert len(store.store) == 2
    (found,) = store.similarity_search("ann: is it down?\nbo: yes", k=1)
    assert (found.id, len(found.metadata.pop("hash"))) == (ids[0], 64)
    assert found.metadata == {
        "channel": "default",
        "thread": "0",
        "part": 0,
        "title": "is it down?",
        "speakers": '["ann", "bo"]',
        "message_ids": '["0", "1"]',
        "question": "is it down?",
        "question_id": "0",
    }


def test_a_graph_is_cut_as_it_is():
    graph = ReplyGraph([Message(id="0", text="word " * 30), Message(id="1", text="other")])
    texts = [each.page_content for each in ReplyGraphLoader(graph, chunk_size=100).load()]
    assert texts == ["word " * 20, "word " * 10, "other"]


def test_a_bad_size_is_refused_at_once():
    with pytest.raises(ReplyGraphError, match="100 or more"):
        ReplyGraphLoader([], chunk_size=10)


def test_without_the_extra_the_import_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_core", None)
    monkeypatch.delitem(sys.modules, "replygraph.langchain")
    with pytest.raises(ReplyGraphError, match=r"replygraph\[langchain\]"):
        importlib.import_module("replygraph.langchain")
