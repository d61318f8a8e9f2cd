import json
import shutil
import signal
import subprocess
import time
from dataclasses import replace

import numpy as np
import pytest
from helpers import COMMAND, ROOT, chat, interleaved, invoke, records, run, unlabelled
from servers import PATIENCE, started

import replygraph
from replygraph import ReplyGraphError, Stream
from replygraph.linking import live
from replygraph.models.soft_ancestor import streaming
from replygraph.models.transcript import Transcript, transcribe

STORED = ROOT / "tests" / "stored"


def added(stream, messages):
    return [stream.add(message) for message in messages]


@pytest.mark.parametrize("name", ["fast", "default"])
def test_each_message_finds_its_thread_with_no_look_ahead(request, name):
    stream = Stream(model=request.getfixturevalue(name))
    linked = added(
        stream,
        chat(
            "ann: my printer only prints blank pages, any ideas?",
            "cyd: hi all, how do I resize a partition without losing data?",
            "bo: ann: is there still ink in the printer?",
            "dev: cyd: use gparted to resize the partition",
            "ann: bo: yes, the ink is new",
        ),
    )
    assert [each.reply_to for each in linked] == [(), (), ("0",), ("1",), ("2",)]
    thread = stream.thread(linked[2])
    assert (thread.id, thread.channel, list(thread)) == ("0", "default", linked[::2])


@pytest.mark.parametrize(
    "model", ["gap", "first", *(STORED / f"model-v1{k}" for k in ("", "-masked", "-topics"))]
)
def test_every_kind_of_model_can_stream(model):
    messages = [{"text": "joins", "kind": "system"}, *unlabelled(interleaved(8, channel="default"))]
    linked = added(Stream(model=model), messages)
    ids = [each.id for each in linked]
    assert all(set(each.reply_to) <= set(ids[1:at]) for at, each in enumerate(linked))
    if isinstance(model, str):
        assert tuple(linked) == replygraph.link(messages, model=model).messages


def test_a_live_channel_is_read_as_training_reads_it():
    lines = list(
        replygraph.read(chat("ann: bo: there?", "bo: ann: yes", "cy: @Bo and @dee", "dee: hi"))
    )
    reader = streaming.LiveParser(10, any_script=True)
    reading = streaming.as_parsed_channel([reader.parse(*each) for each in enumerate(lines)])
    ours = Transcript([reading], any_script=True, live=True)
    theirs = transcribe(lines, any_script=True, live=True)
    assert ours.addressees.tolist() == theirs.addressees.tolist() == [-1, 0, 1, -1]
    assert ours.texts == theirs.texts


def test_no_feature_of_a_live_message_depends_on_a_later_one(fast):
    featurizer = replace(fast.featurizer, live=True)
    lines, rows = list(replygraph.read(unlabelled(interleaved(60)))), np.arange(30)
    found = []
    for known in (lines[:30], lines):
        featurized = featurizer.featurize(featurizer.transcribe(known))
        candidates = featurized.candidates(rows, np.full(30, -1))
        found.append(featurized.inputs(rows, candidates, candidates >= 0))
    # How rare a word is in the channel is the exception.
    exact = [
        not name.endswith(("match", "lead")) and "_match_" not in name
        for name in featurizer.spec.pair_features
    ]
    np.testing.assert_array_equal(*(each["pair_features"][..., exact] for each in found))
    for name in ("message_features", "neighbours", "candidates"):
        np.testing.assert_array_equal(*(each[name] for each in found))


def test_channels_do_not_touch_one_another(fast):
    first, second = (unlabelled(interleaved(12, seed, f"c{seed}")) for seed in (1, 2))
    mixed = added(Stream(model=fast), [m for pair in zip(first, second, strict=True) for m in pair])
    assert mixed[::2] == added(Stream(model=fast), first)


def test_what_is_given_stays_and_a_repeated_id_gets_its_first_answer():
    stream = Stream(model="previous")
    linked = added(
        stream,
        [
            {"id": "a", "text": "one", "time": 50},
            {"id": "b", "text": "two", "time": 10},
            {"id": "c", "text": "in a thread under two", "thread": "b"},
            {"id": "d", "text": "to one", "reply_to": ["a"]},
            {"id": "e", "text": "to what is gone", "reply_to": ["x"]},
            {"id": "f", "text": "to itself", "reply_to": ["f"]},
        ],
    )
    assert [(each.reply_to, each.thread) for each in linked] == [
        ((), "a"),
        (("a",), "a"),
        (("b",), "b"),
        (("a",), "a"),
        (("x",), "x"),
        (("e",), "x"),
    ]
    assert [each.inferred for each in linked[2:4]] == [("reply_to",), ("thread",)]
    assert stream.add({"id": "b", "text": "edited"}) is linked[1]
    assert stream.add({"text": "next"}).id == "6"
    with pytest.raises(ReplyGraphError, match="'6' was given to an earlier message"):
        stream.add({"id": "6", "text": "no repeat"})


def test_doubt_and_ignoring_work_as_in_link(fast):
    stream = Stream(model=fast, min_confidence=1, alternatives=1, ignore_known=True)
    _, second = added(stream, [{"text": "is it down?"}, {"text": "yes", "reply_to": ["0"]}])
    assert (second.reply_to, second.thread, len(second.alternatives)) == (None, "1", 1)


def test_a_bad_message_changes_nothing():
    stream = Stream(model="gap")
    for bad in ({"author": "ann"}, {"text": "hi", "time": "soon"}, "hi"):
        with pytest.raises(ReplyGraphError):
            stream.add(bad)
    assert stream.add({"text": "hi"}).id == "0"


def test_the_state_is_bounded_and_a_forgotten_channel_repeats_no_id(tmp_path):
    stream = Stream(model="first", max_messages=1010)
    last = added(stream, [{"text": "hi", "channel": "busy"}] * 1200)[-1]
    assert (last.reply_to, len(stream.thread(last))) == (("0",), 1001)
    added(stream, ({"text": "hi", "channel": f"c{number}"} for number in range(1100)))
    stream.save(tmp_path / "state")
    held = json.loads((tmp_path / "state").read_text())["channels"]
    assert sum(len(each["lines"]) for each in held) == 1010
    assert list(stream.thread(last)) == [last]
    assert int(stream.add({"text": "back", "channel": "busy"}).id) >= 1200


@pytest.mark.parametrize("name", ["default", "with_encoder"])
def test_a_restored_stream_goes_on_as_if_there_had_been_no_break(
    request, name, tmp_path, monkeypatch
):
    if name == "with_encoder":
        request.getfixturevalue("encoder")
    model = replygraph.load_model(request.getfixturevalue(name))
    # The same proportions as in use: the history holds two contexts and a renewal.
    for module, name, value in (
        (live, "HISTORY", 30),
        (live, "LIVE_LINES", 12),
        (streaming, "LIVE_LINES", 12),
        (streaming, "RENEWAL", 5),
    ):
        monkeypatch.setattr(module, name, value)
    messages = unlabelled(interleaved(60))
    for index, message in enumerate(messages):
        message["text"] = f"{messages[max(index - 9, 0)]['author']}: can you {message['text']}"
    messages[44] |= {"reply_to": ["m41"], "meta": {"half": "\ud83d"}}
    messages[0]["kind"] = "system"
    stream = Stream(model=model, alternatives=2)
    for start, stop in ((0, 3), (3, 47)):
        added(stream, messages[start:stop])
        stream.save(tmp_path / f"state{stop}")
    rest = added(stream, messages[47:])
    assert added(Stream.load(tmp_path / "state47", model=model), messages[47:]) == rest
    assert stream.load(tmp_path / "state3") is stream
    assert added(stream, messages[3:])[-13:] == rest
    state = json.loads((tmp_path / "state47").read_text())
    state["channels"][0]["memory"][-1:] = [[46, "AAAA"]]  # a sentence vector, cut short
    (tmp_path / "damaged").write_text(json.dumps(state))
    assert added(stream.load(tmp_path / "damaged"), messages[47:]) == rest


def test_a_state_of_another_model_or_a_damaged_one_is_refused(fast, tmp_path):
    file = tmp_path / "state"
    stream = Stream(model=fast)
    added(stream, [{"text": "hi"}] * 4)
    stream.save(file)
    for load in (Stream(model="gap").load, lambda path: Stream.load(path, model="gap")):
        with pytest.raises(ReplyGraphError, match="saved under the model 'fast', not 'gap'"):
            load(file)
    copy = shutil.copytree(ROOT / "src/replygraph/models/shipped/fast", tmp_path / "copy")
    assert Stream.load(file, model=copy).add({"text": "hi"}).id == "4"
    state = json.loads(file.read_text())
    misplaced = file.read_text().replace('"lines": [[0,', '"lines": [[9,')
    beheaded = json.loads(file.read_text())
    del state["channels"][0]["lines"][2], beheaded["channels"][0]["lines"][0]
    for content, fault in (
        (json.dumps(state), "lines are missing"),
        (json.dumps(beheaded), "lines are missing"),
        (misplaced, "lines are missing"),
        (json.dumps(state | {"format_version": 3}), "needs a newer replygraph"),
        (file.read_text()[:50], "a damaged one"),
        ("[]", "not a stream's state"),
    ):
        file.write_text(content)
        with pytest.raises(ReplyGraphError, match=fault):
            stream.load(file)


def test_a_state_of_format_1_opens_also_after_the_shipped_weights_have_changed(tmp_path):
    state = json.loads((STORED / "stream-v1.json").read_text())
    state["model"]["checksum"] = "of earlier weights"
    (tmp_path / "state").write_text(json.dumps(state))
    stream = Stream.load(tmp_path / "state")
    linked = stream.add({"channel": "lab", "author": "ann", "text": "bo: yes, the ink is new"})
    assert [each.id for each in stream.thread(linked)] == ["0", "2", "3"]


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGHUP])
def test_the_command_answers_each_line_before_the_next_and_saves_when_it_is_ended(tmp_path, ending):
    command = ["link", "-", "--stream", "--state", tmp_path / "state"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with started(*COMMAND, *command, "--model", "gap", "--date-order", "mdy", **pipes) as process:

        def ask(line):
            process.stdin.write(line + b"\n")
            return json.loads(process.stdout.readline())

        assert ask(b'{"text": "caf\xe9?"}')["text"] == "café?"
        assert ask(b'\n{"text": ') | {"error": ""} == {"error": "", "line": 3}
        assert "'text' field" in ask(b"[1]")["error"]
        assert ask(b'{"text": "yes"}')["reply_to"] == ["0"]
        process.send_signal(ending)
        process.wait(PATIENCE)
    line = b'{"text": "more", "time": "01/02/2025 10:00"}'
    (more,) = records(invoke(*command, stdin=line).stdout)
    assert (more["reply_to"], more["time"][:10]) == (["1"], "2025-01-02")
    refused = invoke(*command, "--model", "first")
    assert (refused.returncode, "saved under the model 'gap'" in refused.stderr) == (2, True)


def test_a_state_is_private_and_serves_one_stream_at_a_time(tmp_path):
    file = tmp_path / "state"
    Stream(model="gap").save(file)
    file.chmod(0o644)  # as an earlier release left it
    with Stream.open(file) as stream:
        stream.add({"text": "mine"})
        (tmp_path / "alias").symlink_to(file)
        rival = run("link", "-", "--stream", "--state", tmp_path / "alias", stdin=b'{"text": "x"}')
    assert (rival.returncode, rival.stdout) == (2, "")
    assert "another stream is using it" in rival.stderr
    assert file.stat().st_mode & 0o777 == 0o600
    with Stream.open(file) as stream:
        assert [each.text for each in stream.thread(stream.add({"text": "too"}))] == ["mine", "too"]


def test_a_killed_stream_loses_little_and_gives_no_id_twice(tmp_path):
    command = ["link", "-", "--stream", "--state", tmp_path / "state", "--model", "previous"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    given = []
    for channels in (["a"] * 450 + ["b"], ["a", "b", "c"], ["c", "b", "a"]):
        with started(*COMMAND, *command, **pipes) as process:  # which ends with SIGKILL
            for channel in channels:
                process.stdin.write(json.dumps({"channel": channel, "text": "hi"}).encode() + b"\n")
                given.append(json.loads(process.stdout.readline()))
    assert len({(each["channel"], each["id"]) for each in given}) == len(given)
    assert int(given[451]["reply_to"][0]) >= 450 - 200


def test_a_quiet_stream_saves_its_latest_messages_by_itself(tmp_path, monkeypatch):
    monkeypatch.setattr("replygraph.stream.saving._LEAST_SECONDS", 0.01)
    with Stream.open(tmp_path / "state", model="gap") as stream:
        stream.add({"text": "the last word"})
        deadline = time.monotonic() + PATIENCE
        while "the last word" not in (tmp_path / "state").read_text():
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (["chat.log", "--stream"], "reads standard input"),
        (["-", "--stream", "--jobs", "2"], "--jobs does not go with --stream"),
        (["-", "--state", "state"], "--state goes with --stream"),
    ],
)
def test_options_that_do_not_fit_a_stream_are_refused(arguments, fault):
    result = invoke("link", *arguments)
    assert (result.returncode, fault in result.stderr) == (2, True)
