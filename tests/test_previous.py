import re

import pytest
from archives import Counting, link_in_parts_from, link_to_file
from helpers import interleaved, invoke, records, save, unlabelled, write_jsonl

import replygraph
from replygraph import ReplyGraphError
from replygraph.api import convert
from replygraph.writers.output import MESSAGES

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


def discord(texts, **header):
    """Each letter is a message, on a day of January 2024 by its place in the alphabet."""
    messages = [
        {"id": t, "timestamp": f"2024-01-{ord(t) - 96:02}T10:00:00+01:00", "content": t}
        for t in texts.split()
    ]
    channel = {"id": "5", "name": "help"}
    return {"guild": {"name": "Makers"}, "channel": channel, **header, "messages": messages}


def period(after=None, before=None, exported=20):
    after, before, exported = (
        day and f"2024-01-{day:02}T00:00:00+01:00" for day in (after, before, exported)
    )
    return {"dateRange": {"after": after, "before": before}, "exportedAt": exported}


@pytest.mark.parametrize(
    ("given", "header", "expected", "undecided"),
    [
        ("b c d e f g", period(), "b c d e f g", 0),
        ("d e f", period(after=3, before=8), "a b d e f h", 0),
        ("", period(after=8), "a b c d e f g", 0),
        ("a b d e", period(exported=6), "a b d e f g h", 0),  # an older export
        ("b c d e f g", period(exported=None), "b c d e f g h", 1),
        ("b c e f g", {}, "a b c e f g h", 2),
        ("a b c", period(), "a b c d e f g h", 5),  # the first part of a split export
    ],
)
@pytest.mark.parametrize("large_input", [1, 100], ids=["in parts", "in memory"])
def test_a_stated_period_tells_a_deletion_at_its_edge_from_a_shorter_export(
    tmp_path, caplog, monkeypatch, given, header, expected, undecided, large_input
):
    link_in_parts_from(monkeypatch, large_input)
    last = replygraph.link(save(tmp_path / "a.json", discord("a b c d e f g h")), model="gap")
    out = tmp_path / "out.jsonl"
    link_to_file(
        save(tmp_path / "b.json", discord(given, **header)), out, model="gap", previous=last
    )
    assert [each["text"] for each in records(out.read_text())] == expected.split()
    assert re.findall(r"(\d+) of its messages are not in the input, and are kept", caplog.text) == (
        [str(undecided)] * bool(undecided)
    )


def test_a_period_says_nothing_of_the_threads_that_are_exported_apart(tmp_path):
    files = [save(tmp_path / "help.json", discord("a b c d e", **period()))]
    for name, texts in (("8", "f"), ("9", "g h")):
        thread = {"id": name, "type": "GuildPublicThread", "name": "The same title"}
        thread |= {"categoryId": "5", "category": "help"}
        files.append(save(tmp_path / f"{name}.json", discord(texts, channel=thread, **period())))
    last = replygraph.link(files, model="gap")
    for again in (files[0], files[::2]):
        assert len(replygraph.link(again, model="gap", previous=last)) == 8


def test_twitch_states_its_period_in_seconds_of_the_video(tmp_path):
    def export(start, end, *offsets):
        comments = [
            {"_id": str(at), "created_at": f"2024-01-05T10:00:{at}Z", "content_offset_seconds": at}
            | {"commenter": {"name": "ann"}, "message": {"body": "hi"}}
            for at in offsets
        ]
        video = {"id": "7", "start": start, "end": end}
        return save(tmp_path / "chat.json", {"streamer": {}, "video": video, "comments": comments})

    last = replygraph.link(export(0, 60, 10, 20, 30, 40, 50), model="gap")
    linked = replygraph.link(export(15, 45, 30), model="gap", previous=last)
    assert [message.id for message in linked] == ["10", "30", "50"]


def test_a_missing_part_of_a_split_export_deletes_nothing(tmp_path):
    whole = discord("a " * 60, **period())
    for number, message in enumerate(whole["messages"]):
        message["id"] = str(number)
    last = replygraph.link(save(tmp_path / "a.json", whole), model="gap")
    for given in (whole["messages"][15:], whole["messages"][:-15]):
        parts = save(tmp_path / "b.json", whole | {"messages": given})
        assert len(replygraph.link(parts, model="gap", previous=last)) == 60


@pytest.mark.parametrize("large_input", [1, 100], ids=["in parts", "in memory"])
def test_linking_a_linked_file_says_how_many_guesses_changed(
    tmp_path, caplog, monkeypatch, large_input
):
    link_in_parts_from(monkeypatch, large_input)
    linked = tmp_path / "linked.jsonl"
    replygraph.link(talk("a", "b", "c", "d", m3={"reply_to": ["1"]}), model="first").write(linked)
    assert not caplog.text
    link_to_file(linked, tmp_path / "chunks", to="chunks", model="previous")
    (said,) = caplog.messages
    assert "1 of its 3 guessed links changed" in said
    assert "replygraph convert" in said


@pytest.mark.parametrize("to", [name for name in MESSAGES.names if name != "html"])
def test_convert_writes_every_format_with_the_stored_links(last, tmp_path, to):
    last.write(tmp_path / "linked.jsonl")
    contents = []
    if to in ("qa", "people"):  # there `link`'s threshold drops rows too, and no file stores that
        last = replygraph.ReplyGraph(last.messages)
    for name, graph in (("direct", last), ("converted", convert(tmp_path / "linked.jsonl"))):
        graph.write(out := tmp_path / name, to=to)
        contents.append((out / "utterances.jsonl" if out.is_dir() else out).read_bytes())
    assert contents[0] == contents[1]


def test_ignoring_what_is_known_also_holds_for_the_earlier_result():
    messages = talk("a", "b", "c", m2={"reply_to": ["0"]})
    last = replygraph.link(messages, model="previous")
    graph = replygraph.link(messages, model="previous", previous=last, ignore_known=True)
    assert links(graph)[2] == (("1",), "0", ("reply_to", "thread"))


def test_the_command_may_replace_its_earlier_result_only_with_all_of_it(tmp_path):
    last, new = tmp_path / "last.jsonl", write_jsonl(tmp_path / "new.jsonl", CHAT[5:9])
    refused = invoke("link", new, "--previous", new, "--model", "gap")
    assert (refused.returncode, "is not linked" in refused.stderr) == (2, True)
    replygraph.link(CHAT[:5], model="first").write(last)
    command = ["link", new, "--previous", last, "-o", last, "--model", "previous"]
    assert "this is an input" in invoke(*command, "--since", "120").stderr
    assert invoke(*command).returncode == 0
    parents = [each["reply_to"] for each in records(last.read_text())]
    assert parents == [[], *[["m0"]] * 4, ["m4"], ["m5"], ["m6"], ["m7"]]
