import csv
import json
import re
import sys

import pytest
from helpers import records

from replygraph import Message, ReplyGraph


@pytest.fixture
def rows(tmp_path):
    def write(*fields):
        messages = [Message(**{"id": str(i), "text": "x", **each}) for i, each in enumerate(fields)]
        ReplyGraph(messages).write(tmp_path / "out.jsonl", to="threads")
        return records((tmp_path / "out.jsonl").read_text("utf-8"))

    return write


def test_a_row_says_who_asked_and_when_someone_else_answered(rows):
    assert rows(
        {"author": "Ann", "author_id": "U1", "time": "23:58:00", "text": "hello\nall"},
        {"kind": "system", "author": "bo", "text": "bo joined"},
        {"author": "ANN", "time": "23:59:00", "text": "is it down?", "thread": "0"},
        {"author": "bo", "time": "00:01:30", "reply_to": ["2"]},
        {"author": "Annie", "author_id": "U1", "time": "00:02:00", "reply_to": ["3"]},
        {"author": "Ann", "author_id": "U2", "thread": "0"},
    ) == [
        {
            "channel": "default",
            "thread": "0",
            "title": "is it down?",
            "opener": "Ann",
            "opener_id": "U1",
            "participants": ["Ann", "bo", "Ann"],
            "started": "23:58:00",
            "last": "00:02:00",
            "messages": 5,
            "question": True,
            "replies": 2,
            "first_reply_seconds": 210,
            "opener_missing": False,
            "first_message_id": "0",
            "confidence": None,
        }
    ]


def test_a_question_after_the_first_answer_does_not_open_the_thread(rows):
    (row,) = rows(
        {"author": "ann", "thread": "t1"},
        {"author": "bo", "thread": "t1", "text": "so?"},
        {"author": "ann", "thread": "t1", "text": "why not?"},
    )
    assert (row["question"], row["replies"], row["first_reply_seconds"]) == (False, 1, None)


def test_replies_without_authors_count_as_answers(rows):
    (row,) = rows({"time": 1.5}, {"time": 4, "reply_to": ["0"]})
    assert (row["participants"], row["replies"], row["first_reply_seconds"]) == ([], 1, 2.5)


def test_times_of_different_kinds_give_no_wait(rows):
    (row,) = rows({"time": 1.5}, {"time": "2024-01-31T21:04:05", "reply_to": ["0"]})
    assert row["first_reply_seconds"] is None


def test_an_opener_that_is_itself_a_reply_joins_the_thread_named_after_it(rows):
    found = rows({}, {"reply_to": ["0"]}, {"thread": "1"})
    assert [(row["thread"], row["messages"]) for row in found] == [("1", 3)]


def test_a_later_message_does_not_join_a_thread_that_happens_to_have_its_id(rows):
    assert [row["thread"] for row in rows({"thread": "1"}, {})] == ["1", "1~"]


@pytest.mark.parametrize(
    ("fields", "missing"),
    [
        ({"reply_to": ["gone"]}, True),
        ({"id": "1700000099.000200", "thread": "1700000000.000100"}, True),
        ({"id": "1700000099.000200", "thread": "conv_17"}, False),
        ({"id": "1700000099.000200", "thread": "1700000000.000100", "reply_to": []}, False),
    ],
)
def test_a_missing_opener_is_not_taken_for_an_unanswered_one(rows, fields, missing):
    (row,) = rows({"author": "bo", "text": "have you tried?", **fields})
    shown = row["opener_missing"], row["opener"], row["question"], row["replies"]
    assert shown == ((True, None, None, 1) if missing else (False, "bo", True, 0))


@pytest.mark.parametrize(
    ("fields", "title"),
    [
        ({"thread": "python3 on CESM2"}, "python3 on CESM2"),
        ({"thread": "dask"}, "dask"),
        ({"thread": "雑談"}, "雑談"),
        ({"thread": "T3", "meta": {"title": "A post"}}, "A post"),
        ({"meta": {"thread_title": "A topic"}}, "A topic"),
        ({"id": "abc", "thread": "abc"}, "first line"),
        ({"thread": "abc", "inferred": ["thread"]}, "first line"),
        ({"reply_to": ["abc"], "thread": "abc"}, "first line"),
        *[
            ({"thread": name}, "first line")
            for name in ("17", "conv_17", "$eventid", "t3_abc", "6f1d3c52-8b0e", "(no topic)")
        ],
        ({"text": "word " * 30}, "word " * 15 + "word…"),
        ({"text": "", "meta": {"attachments": ["a.png"]}}, "(attached: a.png)"),
    ],
)
def test_the_title_is_the_platforms_or_else_the_first_line(rows, fields, title):
    assert rows({"text": "\n first  line\nsecond", **fields})[0]["title"] == title


@pytest.mark.parametrize(
    "text",
    [
        *["down? again", "壊れた？", "هل يعمل؟", "¿funciona", "τι είναι;", "Ինչպե՞ս", "ምን፧"],
        *["seen https://a.org/b?c=d?", "https://a.org/bは動く？", "how do I mount it"],
        *["Hi all, is there a fix", "hey can’t you reboot", "it broke. Anyone know why"],
        *["bo: what's the default", "which kernel do you run", "it fails, any ideas"],
    ],
)
def test_questions_are_recognised(rows, text):
    assert rows({"text": text})[0]["question"] is True


@pytest.mark.parametrize(
    "text",
    [
        *["see https://a.org/b?c", "see a.org/b?c=d", "use `a ? b : c`", "yes; no", "what a day"],
        *["when I boot it hangs", "it is v2, which is new", "what's odd is that it ran"],
        *["ask Ann, who is here", "do it now", "I don't have any idea why"],
    ],
)
def test_statements_are_not_questions(rows, text):
    assert rows({"text": text})[0]["question"] is False


ASKED = ReplyGraph(
    [
        Message(id="0", author="ann", time="10:00:00", text="=why?"),
        Message(id="1", author="bo", time="10:01:00", text="[red]lunch?"),
        Message(id="2", author="cy", time="10:06:00", text="yes", reply_to=("1",)),
    ]
)


def test_a_csv_name_gets_guarded_csv(tmp_path):
    ASKED.write(tmp_path / "out.csv", to="threads")
    text = (tmp_path / "out.csv").read_text("utf-8")
    assert text.startswith("\ufeffchannel,thread,title,")
    keys = ("title", "participants", "question", "first_reply_seconds")
    assert [[row[key] for key in keys] for row in csv.DictReader(text.splitlines())] == [
        ["'=why?", "ann", "true", ""],
        ["[red]lunch?", "bo; cy", "true", "300.0"],
    ]


def test_a_pipe_gets_json_and_a_terminal_a_table(capsys, monkeypatch):
    ASKED.write("-", to="threads")
    assert json.loads(capsys.readouterr().out.splitlines()[0])["title"] == "=why?"
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    ASKED.write("-", to="threads")
    shown = re.sub(r"\x1b\[[\d;]*m", "", capsys.readouterr().out)
    assert [" ".join(line.split()) for line in shown.splitlines()] == [
        "default: 2 threads, 1 unanswered question",
        "Started Opener Title Replies First after Confidence",
        "10:00 ann =why? 0 unanswered",
        "10:01 bo [red]lunch? 1 5 min",
        "",
    ]
