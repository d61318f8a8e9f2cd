"""A large input goes through in parts, and comes out as it would have in memory."""

import json
import logging
import random
import sqlite3

import pytest
from archives import Counting, link_to_file, shrink_all_limits
from helpers import Folder, as_lines, interleaved, save, unlabelled, write_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

import replygraph
from replygraph import ReplyGraphError
from replygraph.archive.spill import DiskStorage
from replygraph.linking.known import MEMORY


@pytest.fixture(scope="module", autouse=True)
def _small_limits():
    with pytest.MonkeyPatch.context() as patch:
        shrink_all_limits(patch)
        yield


def in_parts(source, out, *, model="gap", **options):
    return link_to_file(source, out, model=model, **options)


def assert_as_in_memory(source, folder, name="out.jsonl", *, model="gap", **options):
    replygraph.link(source, model=model, **options).write(folder / f"memory-{name}")
    expected = (folder / f"memory-{name}").read_bytes()
    assert in_parts(source, folder / name, model=model, **options) == expected
    assert not list(folder.glob(".*"))


def partly_known(count, seed, channel="shop"):
    """With given links, near and far, given threads, absent parents and system lines."""
    draw, messages = random.Random(seed), unlabelled(interleaved(count, seed, channel))
    for index, message in enumerate(messages):
        match draw.randrange(14):
            case 0 if index:
                message["reply_to"] = [f"m{draw.randrange(index)}"]
            case 1:
                message["thread"] = draw.choice(["a", "b", f"m{draw.randrange(count)}"])
            case 2:
                message["reply_to"] = draw.choice([[], ["gone"]])
            case 3:
                message["kind"] = "system"
    return messages


@pytest.mark.parametrize(
    "options", [{}, {"min_confidence": 0.6, "alternatives": 2}, {"ignore_known": True}]
)
def test_long_and_tiny_channels_come_out_as_in_memory(tmp_path, fast, options):
    sizes = [3, 1, 140, 9, 9, 9, 9, 60, 2]
    messages = [m for at, size in enumerate(sizes) for m in partly_known(size, at, f"c{at}")]
    file = write_jsonl(tmp_path / "in.jsonl", messages)
    assert_as_in_memory(file, tmp_path, model=fast, **options)


_MESSAGES = st.lists(
    st.fixed_dictionaries(
        {"text": st.sampled_from(["a", "b\u2028\ud83d"]), "channel": st.sampled_from("yxz")},
        optional={
            "time": st.sampled_from([1e9, 1e9 + 60, 1e9 + 9000]),
            "reply_to": st.lists(st.sampled_from("0123"), max_size=1),
            "thread": st.sampled_from("01t"),
            "kind": st.just("system"),
        },
    ),
    max_size=40,
)


@settings(max_examples=60)
@given(_MESSAGES, _MESSAGES, st.sampled_from(["none", "all", "some"]), st.booleans())
def test_any_order_and_overlap_is_mended_as_in_memory(tmp_path_factory, log, more, ids, is_table):
    folder = tmp_path_factory.mktemp("any")
    for messages in (log, more):
        for number, message in enumerate(messages):
            if ids == "all" or (ids == "some" and number % 2):
                message["id"] = str(number)
    second = save(folder / "b.json", more) if is_table else write_jsonl(folder / "b.jsonl", more)
    files = [write_jsonl(folder / "a.jsonl", log), *[second] * bool(more)]
    assert_as_in_memory(files, folder)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("out.csv", {}),
        ("out.md", {}),
        ("out.jsonl.gz", {"since": 400, "until": 900}),
        ("out.jsonl", {"channel": "b"}),
    ],
)
def test_other_formats_and_a_chosen_part_come_out_as_in_memory(tmp_path, name, options):
    pairs = zip(partly_known(60, 1, "b"), partly_known(60, 2, "a"), strict=True)
    file = write_jsonl(tmp_path / "in.jsonl", [each for pair in pairs for each in pair])
    assert_as_in_memory(file, tmp_path, name, **options)


@pytest.mark.parametrize(
    "odd_line",
    [
        b"\n",
        b'{"text": "caf\xe9"}\r\n',
        b'{"text": "when?", "time": "25/03/2024 10:00"}\n',
        b'{"text": "whose id?", "message_id": 7}\n' * 2,
    ],
)
def test_a_line_that_takes_the_whole_file_to_read_is_read_as_usual(tmp_path, odd_line):
    lines = as_lines({"text": f"line {number}"} for number in range(90)).encode()
    assert_as_in_memory(save(tmp_path / "in.jsonl", lines + odd_line + lines), tmp_path)


def test_a_folder_of_daily_logs_is_one_long_channel(tmp_path):
    day = "".join(f"[10:{minute:02}] <user{minute % 3}> hello\n" for minute in range(40))
    logs = save(tmp_path / "logs", Folder({"2024-03-01.log": day, "2024-03-02.log": day}))
    assert_as_in_memory(logs, tmp_path)


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("{broken", "in.jsonl, line 81: broken JSON"),
        ('{"id": "3", "text": ""}', "line 81.* line 4"),
    ],
)
def test_a_fault_is_named_with_its_line_and_nothing_is_written(tmp_path, line, fault):
    lines = as_lines({"id": str(number), "text": "hello"} for number in range(80))
    with pytest.raises(ReplyGraphError, match=fault):
        in_parts(save(tmp_path / "in.jsonl", lines + line), tmp_path / "out.jsonl")
    assert [file.name for file in tmp_path.iterdir()] == ["in.jsonl"]


@pytest.fixture
def archive(tmp_path):
    tiny = [m for number in range(20) for m in partly_known(5, number, f"tiny{number}")]
    return write_jsonl(tmp_path / "in.jsonl", partly_known(100, 0) + tiny)


@pytest.mark.parametrize("stop_after", [2, 6])
def test_an_interrupted_run_goes_on_from_its_finished_parts(tmp_path, archive, fast, stop_after):
    options, out = {"min_confidence": 0.5, "alternatives": 1}, tmp_path / "out.jsonl"
    whole, first, second = Counting(fast), Counting(fast, stop_after), Counting(fast)
    expected = in_parts(archive, tmp_path / "whole.jsonl", model=whole, **options)
    with pytest.raises(KeyboardInterrupt):
        in_parts(archive, out, model=first, **options)
    assert not out.exists()
    (tmp_path / ".out.jsonl.0123abcd.part").write_text("what a killed run had joined")
    assert in_parts(archive, out, model=second, **options) == expected
    assert first.targets + second.targets == whole.targets
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("change", ["input", "option", "parts"])
def test_parts_of_another_run_or_damaged_ones_are_not_used(tmp_path, archive, fast, change):
    with pytest.raises(KeyboardInterrupt):
        in_parts(archive, tmp_path / "out.jsonl", model=Counting(fast, 6))
    if change == "input":
        archive.write_text(archive.read_text().replace("restart", "reboots"))
    for part in (tmp_path / ".out.jsonl.parts").iterdir() if change == "parts" else ():
        part.write_bytes(part.read_bytes()[:200])
    options = {"alternatives": 1} if change == "option" else {}
    assert_as_in_memory(archive, tmp_path, model=Counting(fast), **options)


def test_tiny_channels_are_scored_together_and_each_as_if_alone(fast):
    channels = [unlabelled(interleaved(4, seed, f"c{seed}")) for seed in range(6)]
    together = replygraph.link(
        [m for each in channels for m in each], model=(model := Counting(fast))
    )
    alone = [message for each in channels for message in replygraph.link(each, model=fast)]
    assert model.calls == 1
    assert [m.reply_to for m in together] == [m.reply_to for m in alone]
    assert [m.confidence for m in together] == pytest.approx(
        [m.confidence for m in alone], abs=2e-4
    )


def test_an_input_that_changes_meanwhile_is_an_error(tmp_path, archive, fast):
    class Meddling(Counting):
        def score_all(self, blocks):
            archive.write_text(archive.read_text().replace("restart", "reboots"))
            return super().score_all(blocks)

    with pytest.raises(ReplyGraphError, match="in.jsonl: it changed while"):
        in_parts(archive, tmp_path / "out.jsonl", model=Meddling(fast))


def test_a_second_run_for_one_output_is_refused(tmp_path, archive, fast):
    class Rival(Counting):
        def score_all(self, blocks):
            with pytest.raises(ReplyGraphError, match="another run is writing it"):
                in_parts(archive, tmp_path / "out.jsonl")
            return super().score_all(blocks)

    assert in_parts(archive, tmp_path / "out.jsonl", model=Rival(fast)).count(b"\n") == 200


def test_a_nightly_run_comes_out_as_in_memory(tmp_path, fast, caplog):
    messages = partly_known(120, 3) + partly_known(6, 4, "quiet")
    replygraph.link(messages[:80] + messages[120:], model=fast).write(tmp_path / "last.jsonl")
    messages[50]["text"] = "something else"
    file = write_jsonl(tmp_path / "in.jsonl", messages[30:60] + messages[61:120])
    with caplog.at_level(logging.WARNING):
        assert_as_in_memory(file, tmp_path, model=fast, previous=tmp_path / "last.jsonl")
    assert caplog.text.count("1 of its messages are gone") == 2
    assert len([json.loads(line) for line in (tmp_path / "out.jsonl").open()]) == 125


@given(st.lists(st.tuples(st.integers(0, 30), st.integers()), max_size=60))
def test_lists_and_dicts_on_disk_behave_as_those_in_memory(changes):
    kinds = MEMORY, DiskStorage(sqlite3.connect(":memory:"))
    found = []
    for kind in kinds:
        items, values = kind.new_list(range(31)), kind.new_dict()
        for index, value in changes:
            items[index] = values[str(index)] = (value, items[30 - index] is None)
            items.append(value)
        looked_up = [(values.get(str(key)), str(key) in values) for key in range(31)]
        found.append((list(items), items[3:22], len(items), looked_up, bool(values)))
    assert found[0] == found[1]
