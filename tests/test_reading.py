import gzip
import itertools
import json

import pandas as pd
import pytest
from helpers import write_jsonl

import replygraph
from replygraph import Message, ReplyGraphError
from replygraph.api import convert


def read(*arguments, **options):
    return list(replygraph.read(*arguments, **options))


def test_only_text_is_required_and_other_fields_go_to_meta(tmp_path):
    file = write_jsonl(tmp_path / "team.jsonl", [{"text": "a"}, {"text": "b", "likes": [2]}])
    assert read(file) == [
        Message(channel="team", id="0", text="a"),
        Message(channel="team", id="1", text="b", meta={"likes": [2]}),
    ]


def test_null_nan_and_empty_mean_unknown(tmp_path):
    file = tmp_path / "a.jsonl"
    file.write_text('{"text": null, "author": "", "time": NaN, "reply_to": null, "thread": ""}\n')
    assert read(file) == [Message(channel="a", id="0", text="")]


def test_ids_are_strings_and_keep_every_digit():
    first, second = read([{"text": "", "id": 2**70}, {"text": "", "id": 0, "reply_to": 101.0}])
    assert (first.id, second.id, second.reply_to) == (str(2**70), "0", ("101",))


def test_a_default_id_never_takes_a_stated_one():
    graph = convert([{"text": "a"}, {"text": "b", "id": "0"}, {"text": "c", "reply_to": ["0"]}])
    assert [message.id for message in graph] == ["0~", "0", "2"]


@pytest.mark.parametrize(
    "encode",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
    ],
)
def test_packing_and_encoding_change_nothing(tmp_path, encode):
    (tmp_path / "a.jsonl").write_bytes(encode('{"text": "café"}\n{"text": "5 €"}\n'))
    assert [message.text for message in read(tmp_path / "a.jsonl")] == ["café", "5 €"]


def test_a_data_frame_is_read_with_its_gaps():
    frame = pd.DataFrame(
        {
            "id": [1, 2],
            "text": ["a", None],
            "reply_to": [None, 1],
            "time": pd.to_datetime(["2024-01-31 10:00", None]),
        }
    )
    assert read(frame) == [
        Message(channel="default", id="1", text="a", time="2024-01-31T10:00:00"),
        Message(channel="default", id="2", text="", reply_to=("1",)),
    ]


def test_reading_is_lazy():
    endless = ({"text": str(number)} for number in itertools.count())
    assert next(replygraph.read(endless)).text == "0"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "cut', "broken JSON"),
        ("[1, 2]", "a message is an object"),
        ('{"said": "hi"}', "no 'text' field"),
        ('{"text": {"a": 1}}', "'text': expected text"),
        ('{"text": "", "time": "noon"}', "'time': 'noon' is not a time"),
        ('{"text": "", "kind": "join"}', "'kind'"),
        ('{"text": "", "inferred": ["author"]}', "'inferred'"),
        ('{"text": "", "id": 1.1e18}', "'id': .* lost digits"),
        ('{"text": "", "id": "a"}', "the id 'a' is repeated .* line 1"),
        ('{"text": "", "x": ' + "[" * 5000 + "]" * 5000 + "}", "the JSON is nested"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    (tmp_path / "a.jsonl").write_text('{"text": "fine", "id": "a"}\n\n' + line)
    with pytest.raises(ReplyGraphError, match=f"a.jsonl, line 3: {cause}"):
        read(tmp_path / "a.jsonl")


def test_a_cut_off_gzip_file_is_refused(tmp_path):
    lines = "".join(json.dumps({"text": str(number)}) + "\n" for number in range(5000))
    (tmp_path / "a.gz").write_bytes(gzip.compress(lines.encode())[:-900])
    with pytest.raises(ReplyGraphError, match=r"a.gz, line \d+: the compressed data is cut off"):
        read(tmp_path / "a.gz")


def test_the_later_of_two_overlapping_exports_wins(tmp_path, caplog):
    def export(name, *pairs):
        lines = [{"channel": "c", "id": key, "text": text} for key, text in pairs]
        return write_jsonl(tmp_path / name, lines)

    old, new = export("a", ("1", "x"), ("2", "typo")), export("b", ("2", "fixed"), ("3", "y"))
    assert [message.text for message in read([old, new])] == ["x", "fixed", "y"]
    assert "b, line 1: replaces a different message" in caplog.text


def test_messages_without_ids_never_replace_one_another(tmp_path):
    files = [write_jsonl(tmp_path / name, [{"channel": "c", "text": name}]) for name in "ab"]
    assert [(message.id, message.text) for message in read(files)] == [("0", "a"), ("1", "b")]


def test_exports_of_one_channel_are_put_in_order_of_time(tmp_path):
    def export(day):
        lines = [{"channel": "c", "text": "", "time": f"{day}T1{n}:00:00"} for n in range(3)]
        return write_jsonl(tmp_path / f"part-{day}.jsonl", lines)

    times = [message.time for message in read([export("2024-02-01"), export("2024-01-01")])]
    assert times == sorted(times)


def test_two_chats_with_one_file_name_stay_apart(tmp_path):
    for folder in ("family", "work"):
        (tmp_path / folder).mkdir()
        write_jsonl(tmp_path / folder / "_chat.txt", [{"text": folder}])
    assert [message.channel for message in read(tmp_path)] == ["family/_chat", "work/_chat"]


def test_a_folder_of_daily_logs_is_one_channel(tmp_path):
    folder = tmp_path / "rust"
    folder.mkdir()
    (folder / "2024-01-31.log").write_text("[23:59] <ann> late\n")
    (folder / "2024-02-01.log").write_text("[00:01] <bo> early\n")
    assert [(m.channel, m.id, m.time) for m in read(folder)] == [
        ("rust", "2024-01-31:0", "2024-01-31T23:59:00"),
        ("rust", "2024-02-01:0", "2024-02-01T00:01:00"),
    ]


def test_what_a_folder_holds_beside_logs_is_skipped_aloud(tmp_path, caplog):
    for name in ("a.raw.txt", "a.ascii.txt"):
        (tmp_path / name).write_text("[10:00] <ann> hi\n")
    (tmp_path / "LICENSE").write_text("All rights reserved.\n")
    assert [message.channel for message in read(tmp_path)] == ["a.raw"]
    assert "LICENSE, line 1: not a format" in caplog.text
    assert "skipped 1 copies" in caplog.text


def test_a_folder_with_nothing_to_read_is_refused(tmp_path):
    (tmp_path / "photo.jpg").write_bytes(bytes(range(256)))
    with pytest.raises(ReplyGraphError, match="photo.jpg, line 1: a binary file"):
        read(tmp_path)


def test_two_logs_of_one_day_keep_all_their_lines(tmp_path):
    for name in ("2024-01-31.log", "2024-01-31.txt"):
        (tmp_path / name).write_text(f"[10:00] <ann> {name}\n")
    assert [message.id for message in read(tmp_path)] == ["2024-01-31.log:0", "2024-01-31.txt:0"]


def test_a_channel_that_runs_backwards_is_sorted_among_the_others(caplog):
    newest_first = [{"channel": "b", "text": str(t), "time": t} for t in (30, 20, 10)]
    graph = convert([newest_first[0], {"channel": "a", "text": "x"}, *newest_first[1:]])
    assert [message.text for message in graph] == ["10", "x", "20", "30"]
    assert "run backwards" in caplog.text


@pytest.mark.parametrize(
    "times",
    [
        ["23:59", "00:01"],
        ["08:00", "21:30"],
        ["12:59", "12:59", "01:00", "01:00"],
        ["10:00:01", "10:00:01", "10:00:00"],
    ],
)
def test_midnight_long_silences_and_jitter_do_not_run_backwards(times, caplog):
    graph = convert([{"text": "", "time": time} for time in times])
    assert [message.id for message in graph] == [str(n) for n in range(len(times))]
    assert not caplog.text


def test_given_links_outrank_times_that_run_backwards():
    graph = convert([{"text": "", "time": 9 - n, "reply_to": [n - 1]} for n in range(4)])
    assert [message.reply_to for message in graph] == [("-1",), ("0",), ("1",), ("2",)]


def test_links_to_itself_or_forwards_are_set_aside_which_breaks_cycles(tmp_path, caplog):
    lines = [{"id": a, "text": "", "reply_to": [b]} for a, b in ("ab", "ba", "cc")]
    first, second, third = convert(write_jsonl(tmp_path / "f.jsonl", lines))
    assert (first.reply_to, second.reply_to, third.reply_to) == (None, ("a",), None)
    assert first.meta == {"unusable_reply_to": ["b"]}
    assert "f.jsonl, line 1: message 'a' replies to a later message" in caplog.text
    assert "f.jsonl, line 3: message 'c' replies to itself" in caplog.text


DAYS = [
    {"channel": channel, "text": f"{channel}{day}", "time": f"2024-03-0{day}T12:00:00"}
    for day in (1, 2, 3)
    for channel in "ab"
]


def test_a_part_is_chosen_by_channel_and_time():
    chosen = read(DAYS, channel="b", since="2024-03-02", until="2024-03-02")
    assert [(message.id, message.text) for message in chosen] == [("1", "b2")]


def test_earlier_messages_still_serve_as_context():
    (message,) = replygraph.link(DAYS, model="previous", channel="a", since="2024-03-03")
    assert (message.reply_to, message.thread) == (("1",), "0")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"channel": "c"}, "no channel 'c'; the input has: 'a', 'b'"),
        ({"since": "10:00"}, "has dates"),
        ({"since": "2024-03-02", "until": "2024-03-01"}, "does not come before"),
        ({"until": "soon"}, "until: 'soon' is not a time"),
    ],
)
def test_a_choice_that_cannot_be_met_is_refused(options, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        read(DAYS, **options)
