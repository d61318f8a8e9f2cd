import pytest
from counting import Counting
from helpers import interleaved, records, run, unlabelled, write_jsonl

import replygraph
from replygraph import ReplyGraphError

CHAT = unlabelled(interleaved(400))


@pytest.fixture(scope="module")
def last(fast):
    return replygraph.link(CHAT[:380], model=fast, alternatives=1, min_confidence=0.4)


def test_earlier_links_stay_as_guesses_and_only_the_new_are_scored(last, fast):
    graph = replygraph.link(CHAT, model=(model := Counting(fast)), previous=last)
    assert graph.messages[:380] == last.messages
    assert model.targets == 20
    old = {message.id for message in last}
    assert any(old.issuperset(m.reply_to or ["none"]) for m in graph.messages[380:])
    assert {message.inferred for message in graph.messages[380:]} == {("reply_to", "thread")}


def test_only_the_new_messages_need_be_given(last, fast):
    whole = replygraph.link(CHAT, model=fast, previous=last).messages
    for start in (380, 300):
        assert replygraph.link(CHAT[start:], model=fast, previous=last).messages == whole


def talk(*texts, **more):
    messages = [
        {"id": str(at), "author": f"u{at}", "time": at, "text": t} for at, t in enumerate(texts)
    ]
    for name, fields in more.items():
        messages[int(name[1:])].update(fields)
    return messages


def links(graph):
    return [(message.reply_to, message.thread, message.inferred) for message in graph]


def test_an_edited_message_is_linked_again():
    last = replygraph.link(talk("a", "b", "c", "d"), model="first")
    graph = replygraph.link(talk("a", "b", "C", "d"), model="previous", previous=last)
    assert [message.reply_to for message in graph] == [(), ("0",), ("1",), ("0",)]
    assert graph.messages[2].text == "C"


def test_an_edited_message_with_replies_stays_in_their_thread():
    before = talk("a", "b", "c", "d", m1={"reply_to": []})
    last = replygraph.link(before, model="previous")
    before[2]["text"] = "C"
    graph = replygraph.link(before, model="first", previous=last)
    assert links(graph) == links(last)


def test_a_thread_that_follows_from_a_kept_guess_is_a_guess():
    last = replygraph.link(talk("a", "b"), model="previous")
    graph = replygraph.link(talk("a", "b", "c", m2={"reply_to": ["1"]}), model="gap", previous=last)
    assert links(graph)[2] == (("1",), "0", ("thread",))


def test_what_the_input_now_knows_outranks_a_guess_and_takes_its_replies_along():
    last = replygraph.link(talk("a", "b", "c"), model="previous")
    now = talk("a", "b", "c", "d", m3={"thread": "1"})
    graph = replygraph.link(now, model="previous", previous=last)
    assert [(m.reply_to, m.thread) for m in graph] == [
        ((), "0"),
        ((), "1"),
        (("1",), "1"),
        (("2",), "1"),
    ]


def test_a_correction_in_the_earlier_result_stays():
    last = replygraph.link(talk("a", "b", "c", m2={"reply_to": ["0"]}), model="previous")
    graph = replygraph.link(talk("a", "b", "c, edited"), model="previous", previous=last)
    assert links(graph)[2] == (("0",), "0", ("thread",))


def test_a_name_in_another_letter_case_is_the_same_author():
    last = replygraph.link(talk("a", "b", "c", m2={"reply_to": ["0"]}), model="previous")
    edited = talk("a", "b", "c, edited", m2={"author": "U2"})
    assert replygraph.link(edited, model="previous", previous=last).messages[2].reply_to == ("0",)


@pytest.mark.parametrize("author", ["ann", "bo", None])
def test_ids_that_stand_for_other_messages_are_refused(author):
    last = replygraph.link([{"author": author, "text": "monday"}], model="gap")
    with pytest.raises(ReplyGraphError, match="ids stand for other messages"):
        replygraph.link([{"author": "bo", "text": "tuesday"}], model="gap", previous=last)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("a b c e f g", "a b c e f g"),  # d was deleted
        ("B g", "a B c d e f g"),  # only what is new or edited
        ("a b c d e", "a b c d e f"),  # an older export
    ],
)
def test_only_an_input_that_covers_a_stretch_deletes_from_it(given, expected):
    def chat(texts):
        return [{"id": t.lower(), "time": ord(t.lower()), "text": t} for t in texts.split()]

    last = replygraph.link(chat("a b c d e f"), model="gap")
    graph = replygraph.link(chat(given), model="gap", previous=last)
    assert [message.text for message in graph] == expected.split()


def test_ignoring_what_is_known_also_holds_for_the_earlier_result():
    messages = talk("a", "b", "c", m2={"reply_to": ["0"]})
    last = replygraph.link(messages, model="previous")
    graph = replygraph.link(messages, model="previous", previous=last, ignore_known=True)
    assert links(graph)[2] == (("1",), "0", ("reply_to", "thread"))


def test_the_command_may_replace_its_earlier_result_only_with_all_of_it(tmp_path):
    last, new = tmp_path / "last.jsonl", write_jsonl(tmp_path / "new.jsonl", CHAT[5:9])
    refused = run("link", new, "--previous", new, "--model", "gap")
    assert (refused.returncode, "is not linked" in refused.stderr) == (2, True)
    replygraph.link(CHAT[:5], model="first").write(last)
    command = ["link", new, "--previous", last, "-o", last, "--model", "previous"]
    assert "this is an input" in run(*command, "--since", "120").stderr
    assert run(*command).returncode == 0
    parents = [each["reply_to"] for each in records(last.read_text())]
    assert parents == [[], *[["m0"]] * 4, ["m4"], ["m5"], ["m6"], ["m7"]]
