import dataclasses

import numpy as np
import pytest
from archives import shrink_blocks
from helpers import EXAMPLE, chat, interleaved, unlabelled
from hypothesis import given
from hypothesis import strategies as st

import replygraph
from replygraph.evaluation.labels import from_messages
from replygraph.models.base import Model, Scores


def parents(graph):
    return [message.reply_to[0] if message.reply_to else None for message in graph]


def test_the_rules():
    times = ["10:00:00", "10:30:00", None, "11:01:00", "11:02:00"]
    messages = [{"text": "", "time": time} for time in times]
    messages[2]["kind"] = "system"
    assert parents(replygraph.link(messages, model="previous")) == [None, "0", None, "1", "3"]
    assert parents(replygraph.link(messages, model="first")) == [None, "0", None, "0", "0"]
    assert parents(replygraph.link(messages, model="gap")) == [None, "0", None, None, "3"]
    assert {message.confidence for message in replygraph.link(messages, model="gap")} == {None}


@pytest.mark.parametrize("name", ["fast", "default"])
def test_a_shipped_model_untangles_the_example(name, request):
    graph = replygraph.link(EXAMPLE, model=request.getfixturevalue(name))
    people = [{m.author for m in thread} for thread in graph.threads if thread[0].kind != "system"]
    assert people == [{"marit", "juno"}, {"osei", "pavel"}, {"tamsin", "ilse"}, {"bram"}]


@pytest.mark.parametrize("name", ["fast", "default"])
@pytest.mark.parametrize(
    "messages",
    [
        [],
        [{"text": "alone"}],
        [{"text": ""}] * 3,
        [{"text": "joined", "kind": "system"}],
        [{"text": "\ud83d cut emoji \x00"}, {"text": "word " * 50_000}],
    ],
    ids=["none", "one", "empty texts", "system only", "odd texts"],
)
def test_the_barest_input_is_linked(name, messages, request):
    graph = replygraph.link(messages, model=request.getfixturevalue(name))
    assert [message.text for message in graph] == [message["text"] for message in messages]
    assert all(message.thread and 0 < message.confidence <= 1 for message in graph)


def test_one_wrong_time_does_not_hide_later_silences():
    days = ["2024-01-01", "2042-01-01", "2024-01-02", "2024-01-03", "2024-01-04"]
    assert (
        parents(replygraph.link([{"text": "", "time": d} for d in days], model="gap"))[-1] is None
    )


def test_no_link_crosses_channels(fast):
    messages = [{"channel": "ab"[n % 2], "id": str(n), "text": "yes"} for n in range(6)]
    assert parents(replygraph.link(messages, model="previous")) == [None, None, "0", "1", "2", "3"]
    for message in replygraph.link(messages, model=fast):
        assert all(int(parent) % 2 == int(message.id) % 2 for parent in message.reply_to)


def test_the_likeliest_thread_wins_over_the_likeliest_parent():
    class Fixed(Model):
        def score(self, block):
            candidates = np.array([[0, -1, -1], [1, -1, -1], [2, -1, -1], [2, 1, 0]])
            return Scores(candidates, np.array([[1, 0, 0]] * 3 + [[0.4, 0.25, 0.35]]))

    messages = [{"text": ""}, {"text": "", "reply_to": ["0"]}, {"text": ""}, {"text": ""}]
    last = replygraph.link(messages, model=Fixed()).messages[-1]
    assert (last.reply_to, last.thread, last.confidence) == (("0",), "0", 0.35)


def test_what_is_given_stays_and_is_told_from_guesses():
    graph = replygraph.link(
        [
            {"id": "a", "text": ""},
            {"id": "b", "text": "", "reply_to": []},
            {"id": "c", "text": "", "reply_to": ["a", "b"]},
            {"id": "d", "text": "", "thread": "b"},
            {"id": "e", "text": "", "reply_to": ["deleted"]},
        ],
        model="previous",
    )
    assert [(m.reply_to, m.thread, m.confidence, m.inferred) for m in graph] == [
        ((), "a", None, ("reply_to", "thread")),
        ((), "b", 1, ()),
        (("a", "b"), "a", 1, ("thread",)),
        (("b",), "b", None, ("reply_to",)),
        (("deleted",), "deleted", 1, ("thread",)),
    ]


def test_a_thread_that_is_named_after_its_opener_includes_it():
    messages = [{"text": "x"}, {"text": "opener"}, {"text": "y"}, {"text": "z", "thread": "1"}]
    graph = replygraph.link(messages, model="previous")
    assert parents(graph)[1] is None
    assert [message.thread for message in graph][1::2] == ["1", "1"]


def test_a_new_thread_never_takes_the_name_of_a_given_one():
    messages = [{"text": "", "thread": "1"}, {"text": "", "reply_to": []}]
    assert len(replygraph.link(messages, model="previous").threads) == 2


def test_a_given_thread_is_found_beyond_the_reach_of_the_model(fast):
    messages = [{"text": "start", "thread": "t"}, *[{"text": "x", "reply_to": []}] * 300]
    graph = replygraph.link([*messages, {"text": "late", "thread": "t"}], model=fast)
    assert graph.messages[-1].reply_to == ("0",)


def test_a_known_link_informs_its_neighbours(fast):
    messages = chat(
        "ann: is the printer down?", "bo: is the wifi down?", "cy: yes", "cy: since noon"
    )
    threads = []
    for parent in "01":
        for opener in messages[:2]:
            opener["reply_to"] = []
        messages[3]["reply_to"] = [parent]
        threads.append(replygraph.link(messages, model=fast).messages[2])
    # The later message's given link changes what the network thinks of the earlier one.
    assert threads[0].confidence != threads[1].confidence
    messages[2]["reply_to"], messages[3]["reply_to"] = ["0"], None
    assert replygraph.link(messages, model=fast).messages[3].thread == "0"


def test_ignore_known_drops_what_was_given(fast):
    messages = interleaved(30)
    blind = replygraph.link(messages, model=fast, ignore_known=True)
    assert blind.messages == replygraph.link(unlabelled(messages), model=fast).messages


@st.composite
def partly_labelled(draw):
    messages = []
    for index in range(draw(st.integers(1, 9))):
        earlier = st.sampled_from([*map(str, range(index)), "gone"])
        messages.append(
            {
                "author": draw(st.sampled_from(["ann", "bob", None])),
                "text": draw(st.sampled_from(["why?", "ann: so", "thanks", ""])),
                "kind": draw(st.sampled_from(["message"] * 4 + ["system"])),
                "reply_to": draw(st.none() | st.lists(earlier, max_size=2, unique=True)),
                "thread": draw(st.sampled_from([None, None, None, "x", "y", "1", "4"])),
            }
        )
    return messages


@pytest.mark.parametrize("name", ["fast", "previous", "first", "gap"])
@given(messages=partly_labelled())
def test_the_promises_hold_for_any_partial_labels(name, fast, messages):
    model = fast if name == "fast" else name
    once = replygraph.link(messages, model=model).messages
    assert replygraph.link(once, model=model).messages == once
    for stated, linked in zip(messages, once, strict=True):
        assert stated["thread"] in (None, linked.thread)
        if stated["reply_to"] is not None:
            assert (list(linked.reply_to), linked.confidence) == (stated["reply_to"], 1)
        elif linked.reply_to:
            assert int(linked.reply_to[0]) < int(linked.id)
            assert once[int(linked.reply_to[0])].thread == linked.thread
        else:
            assert all(other.thread != linked.thread for other in once[: int(linked.id)])
        assert ("reply_to" in linked.inferred) == (stated["reply_to"] is None)


@given(messages=partly_labelled())
def test_linking_adds_no_label(messages):
    before = from_messages(list(replygraph.read(messages)))
    after = from_messages(replygraph.link(messages, model="previous").messages)
    assert (after.parents, after.threads.tolist()) == (before.parents, before.threads.tolist())


def test_another_models_guesses_leave_no_trace(fast):
    guessed = replygraph.link(EXAMPLE, model="first")
    assert (
        replygraph.link(guessed, model=fast).messages
        == replygraph.link(EXAMPLE, model=fast).messages
    )


def test_links_run_across_blocks(monkeypatch, fast):
    messages = unlabelled(interleaved(900))
    whole = parents(replygraph.link(messages, model=fast))
    shrink_blocks(monkeypatch, 170)
    assert parents(replygraph.link(messages, model="first"))[1:] == ["m0"] * 899
    assert parents(replygraph.link(messages, model="previous"))[1:] == [f"m{n}" for n in range(899)]
    assert np.mean(np.equal(parents(replygraph.link(messages, model=fast)), whole)) > 0.97


def test_a_graph_offers_threads_a_data_frame_and_a_network():
    messages = [{"text": "q"}, {"text": "other", "reply_to": []}, {"text": "a", "reply_to": ["0"]}]
    graph = replygraph.link(messages, model="previous")
    assert [(t.channel, t.id, [m.text for m in t]) for t in graph.threads] == [
        ("default", "0", ["q", "a"]),
        ("default", "1", ["other"]),
    ]
    assert list(graph.to_networkx().edges) == [(("default", "2"), ("default", "0"))]
    assert replygraph.link(graph.to_pandas(), model="previous").messages == graph.messages


def test_a_message_is_frozen_and_keyword_only():
    with pytest.raises(dataclasses.FrozenInstanceError):
        replygraph.Message(text="a").text = "b"
    with pytest.raises(TypeError):
        replygraph.Message("a")
