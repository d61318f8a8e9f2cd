"""Edits, deletions and corrections in a stream, a warm start, and who is waiting."""

import gc
import json
import random
from datetime import timedelta

import pytest
from helpers import ROOT, chat, interleaved, unlabelled

import replygraph
from replygraph import Deleted, ReplyGraphError, Stream
from replygraph.linking import live
from replygraph.models.soft_ancestor import streaming
from replygraph.text import caches

STORED = ROOT / "tests" / "stored"


@pytest.fixture
def short_history(monkeypatch):
    monkeypatch.setattr(live, "HISTORY", 30)
    monkeypatch.setattr(live, "LIVE_LINES", 12)
    monkeypatch.setattr(streaming, "LIVE_LINES", 12)
    monkeypatch.setattr(streaming, "RENEWAL", 5)


def is_in_memory(word, *roots):
    """Whether a text or bytes with this word can be reached from these objects."""
    seen, left = set(), list(roots)
    while left:
        if id(each := left.pop()) in seen or isinstance(each, type | type(gc)):
            continue
        seen.add(id(each))
        if isinstance(each, str | bytes):
            if (word if isinstance(each, str) else word.encode()) in each:
                return True
        elif not hasattr(each, "__globals__"):
            left += [*gc.get_referents(each), *(each if isinstance(each, dict) else ())]
    return False


@pytest.mark.parametrize("change", ["edit", "delete"])
@pytest.mark.parametrize("model", ["fast", STORED / "model-v1-topics"], ids=["fast", "topics"])
def test_the_old_text_is_gone_from_memory_and_from_the_file_at_once(model, change, tmp_path):
    with Stream.open(tmp_path / "state", model=model) as stream:
        stream.add({"author": "ann", "text": "why is zebrafish über alles?", "raw": "zebrafish"})
        stream.add({"author": "bo", "text": "ann: no idea"})
        stream.waiting()
        stream.save(tmp_path / "state")
        assert is_in_memory("zebrafish", stream)
        stream.edit("0", "why?") if change == "edit" else stream.delete("0")
        assert not is_in_memory("zebrafish", stream, *caches._caches)
        assert "zebrafish" not in (tmp_path / "state").read_text()


@pytest.mark.parametrize("name", ["fast", "with_encoder"])
def test_after_an_edit_a_stream_goes_on_as_if_the_text_had_always_been_so(request, name, tmp_path):
    if name == "with_encoder":
        request.getfixturevalue("encoder")
    model = replygraph.load_model(request.getfixturevalue(name))
    messages, found = unlabelled(interleaved(8)), []
    for text in ("my password is hunter2", messages[2]["text"]):
        stream = Stream(model=model)
        for message in (*messages[:2], messages[2] | {"text": text}, *messages[3:7]):
            stream.add(message)
        stream.edit("m2", messages[2]["text"], channel="shop")
        confidence = stream.add(messages[7]).confidence
        stream.save(tmp_path / "state")
        found.append(
            (
                confidence,
                dict(json.loads((tmp_path / "state").read_text())["channels"][0]["memory"]),
            )
        )
    assert found[0] == found[1]


def test_replies_to_a_deleted_message_keep_their_thread_and_no_guess_goes_to_it():
    stream = Stream(model="previous")
    for name, more in {"a": {}, "b": {}, "c": {}, "d": {"thread": "t"}}.items():
        stream.add({"id": name, "text": name, **more})
    assert [stream.delete(name).ids for name in "acda"] == [("a",), ("c",), ("d",), ("a",)]
    guess = stream.add({"id": "e", "text": "e"})
    given = stream.add({"id": "f", "text": "f", "reply_to": ["c"]})
    assert (guess.reply_to, guess.thread, given.thread) == (("b",), "a", "a")
    assert [each.id for each in stream.thread(given)] == ["b", "e", "f"]
    assert stream.add({"text": "g", "thread": "t"}).reply_to == ()
    assert stream.add({"id": "a", "text": "a"}) == Deleted(channel="default", ids=("a",))
    with pytest.raises(ReplyGraphError, match="'a' was deleted"):
        stream.edit("a", "back")


def test_later_messages_follow_a_correction_and_a_bad_one_changes_nothing():
    stream = Stream(model="previous")
    for name, parents in (("a", []), ("b", []), ("c", None)):
        stream.add({"id": name, "text": name, "reply_to": parents})
    for parent, fault in (("x", "holds no message"), ("b", "cannot answer"), ("c", "a later")):
        with pytest.raises(ReplyGraphError, match=fault):
            stream.correct("b", parent)
    assert stream.add({"id": "b", "text": "b"}).reviewed is None
    corrected = stream.correct("c", "a")
    assert (corrected.reply_to, corrected.thread, corrected.reviewed) == (("a",), "a", "corrected")
    assert stream.add({"text": "d"}).thread == "a"
    assert stream.correct("c", None).thread == "c"


@pytest.mark.usefixtures("short_history")
@pytest.mark.parametrize(("model", "seed"), [("fast", 0), *(("previous", n) for n in range(4))])
def test_a_restart_at_any_point_changes_no_answer(model, seed, tmp_path):
    draw, file = random.Random(seed), tmp_path / "state"
    steady, restarted = Stream(model=model), Stream(model=model)

    def both(method, *arguments, **options):
        answers = []
        for stream in (steady, restarted):
            try:
                answers.append(getattr(stream, method)(*arguments, **options))
            except ReplyGraphError as error:
                answers.append(str(error))
        assert answers[0] == answers[1]

    messages = unlabelled(interleaved(70, seed))
    for at, message in enumerate(messages):
        near = max(at - draw.randrange(8), 0)
        given = draw.choice([{}, {}, {"reply_to": [f"m{near}"]}, {"thread": f"m{near}"}])
        both("add", message | {"text": f"{messages[near]['author']}: {message['text']}"} | given)
        target = f"m{0 if at == 45 else max(at - draw.randrange(5), 1)}"
        match "delete" if at == 45 else draw.choice(["edit", "delete", "correct", "", ""]):
            case "edit":
                both("edit", target, "something else", channel="shop")
            case "delete":
                both("delete", target, channel="shop")
            case "correct":
                both("correct", target, draw.choice([None, f"m{near}"]), channel="shop")
        restarted.save(file)
        restarted.load(file)


@pytest.mark.parametrize("name", ["stream-v1", "stream-v1-default"])
def test_a_state_of_format_1_takes_changes_and_is_saved_as_format_2(name, tmp_path):
    old = json.loads((STORED / f"{name}.json").read_text("utf-8"))
    channel, (_, last) = old["channels"][0]["name"], old["channels"][0]["lines"][-1]
    stream = Stream.load(STORED / f"{name}.json")
    assert (
        stream.add({"channel": channel, "id": last["id"], "text": last["text"]}).thread
        == last["thread"]
    )
    stream.delete(last["id"], channel=channel)
    stream.save(tmp_path / "state")
    new = json.loads((tmp_path / "state").read_text("utf-8"))
    assert (old["format_version"], new["format_version"]) == (1, 2)
    assert new["channels"][0]["lines"][:-1] == old["channels"][0]["lines"][:-1]
    assert Stream.load(tmp_path / "state").delete(last["id"], channel=channel).ids == (last["id"],)


@pytest.mark.usefixtures("short_history")
def test_a_warm_start_keeps_a_results_links_and_leaves_a_stream_as_if_it_had_heard_all(
    fast, tmp_path
):
    *old, new = ({k: m[k] for k in ("author", "text", "time")} for m in interleaved(45))
    heard, warmed = Stream(model=fast), Stream(model=fast)
    linked = list(map(heard.add, old))
    assert warmed.warm_start(linked) == {"default": 31}
    warmed.save(tmp_path / "state")
    assert warmed.add(linked[-1]) == linked[-1]
    assert warmed.add(new) == Stream.load(tmp_path / "state").add(new) == heard.add(new)
    with pytest.raises(ReplyGraphError, match="no channel 'lab'"):
        warmed.warm_start(linked, channel_ids={"lab": "C01"})


def test_a_question_waits_until_it_is_answered_or_deleted(fast):
    stream = Stream(model=fast)
    *asked, answer = chat(
        "ann: my printer only prints blank pages, does anyone know why?",
        "cyd: hi all, how do I resize a partition without losing data?",
        "dev: cyd: you can use gparted from a live USB to resize the partition",
    )
    for minute, message in zip(("00", "20"), asked, strict=True):
        stream.add(message | {"time": f"2024-05-01T10:{minute}:00Z"})

    def askers(*arguments, **options):
        return [each.asker for each in stream.waiting(*arguments, **options)]

    now = "2024-05-01T10:30:00Z"
    assert askers("30m", now=now) == askers(timedelta(minutes=11), now=now) == ["ann"]
    assert askers(600, now=now) == askers("1d") == ["ann", "cyd"]
    assert askers("31m", now=now) == askers(channel="other") == askers(min_confidence=1) == []
    stream.add(answer | {"time": now})
    assert askers() == ["ann"]
    stream.delete(0)
    assert askers() == []
    for bad in ("soon", -1, None, float("nan")):
        with pytest.raises(ReplyGraphError, match="no time to wait"):
            stream.waiting(bad)
