"""Sample exports with their expected contents, where REPLYGRAPH_SHARED has them."""

import csv
import json
from datetime import datetime

import pytest
from helpers import SHARED, fields, invoke, records

import replygraph
from replygraph.api import convert

CASES, PUBLIC = SHARED / "formats" / "cases", SHARED / "formats" / "public"
pytestmark = pytest.mark.skipif(not CASES.is_dir(), reason="no sample exports")
EXPECTED = json.loads((CASES / "expected.json").read_bytes()) if CASES.is_dir() else {}
# Where the file's own project counts otherwise, or not at all.
COUNTS = {
    "_24hrs.txt": 7,
    "_12hrs.txt": 7,
    "slack_export.zip": 4,
    "whatsapp_mixed_headers.txt": 10,
    "whatsapp_ios.txt": 11,
    "telegram_result.json": 4,
    "telegram_old.json": 3,
    "cue_tags.vtt": 3,
    "missing_caption_text.vtt": 4,
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_case_gives_what_is_expected_and_links(name, fast, caplog):
    expected, graph = EXPECTED[name], convert(CASES / name)
    assert (
        replygraph.link(graph, model=fast).messages
        == replygraph.link(CASES / name, model=fast).messages
    )
    if "ambiguous" in expected:
        assert expected["ambiguous"] in caplog.text
        return
    assert not caplog.text
    messages = sorted((m for m in graph if m.kind == "message"), key=lambda m: m.channel)
    index = {(m.channel, m.id): at for at, m in enumerate(messages)}
    pairs = [
        [at, index.get((m.channel, p))] for at, m in enumerate(messages) for p in m.reply_to or ()
    ]
    assert len(messages) == expected["messages"]
    assert sorted(set(fields(messages, "author"))) == expected["authors"]
    assert [pair for pair in pairs if pair[1] is not None] == expected["replies"]
    assert to_the_second(messages[0].time) == to_the_second(expected["first_time"])
    assert all(text in messages[int(at)].text for at, text in expected["contains"].items())
    for group in expected["same_thread"]:
        threads = fields(messages, "channel thread")
        assert [at for at, each in enumerate(threads) if each == threads[group[0]]] == group


def to_the_second(time):
    if not isinstance(time, str):
        return time and int(time)
    moment = datetime.fromisoformat(time if "T" in time else f"1970-01-01T{time}")
    return moment.replace(microsecond=0), time.endswith("Z")


def test_other_projects_fixtures_give_their_messages():
    with (PUBLIC / "SOURCES.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for row in rows:
        counts = [count for end, count in COUNTS.items() if row["file"].endswith(end)]
        expected = counts[0] if counts else int(row["peer_expected_messages"])
        assert len(fields(convert(PUBLIC / row["file"]), "text")) == expected, row["file"]


REPORTED = SHARED / "formats" / "reported"
REPORTS = json.loads((REPORTED / "expected.json").read_bytes()) if REPORTED.is_dir() else {}


@pytest.mark.parametrize("name", REPORTS)
def test_a_reported_file_is_read_rightly_or_declined_by_name(name):
    expected = REPORTS[name]
    result = invoke("convert", REPORTED / name, *expected.get("flags", ()))
    if expected.get("must_decline") or (expected.get("may_decline") and result.stderr):
        assert name in result.stderr
        assert result.returncode == 2 or "--column" in result.stderr
        return
    assert (result.returncode, result.stderr) == (0, "")
    assert all(text in result.stdout for text in expected.get("has", ()))
    assert not any(text in result.stdout for text in expected.get("lacks", ()))
    found = summary([each for each in records(result.stdout) if each.get("kind") != "system"])
    for key in ("messages", "channels", "people", "author_of_each", "replies", "same_thread"):
        assert found[key] == expected.get(key, found[key]), key
    if "first_time" in expected:
        assert to_the_second(found["first_time"]) == to_the_second(expected["first_time"])
    assert all(text in found["texts"][at] for at, text in enumerate(expected.get("texts", ())))
    for at, text in expected.get("lacks_in_text", {}).items():
        assert text not in found["texts"][int(at)]


def summary(messages):
    index = {each.get("id"): at for at, each in enumerate(messages)}
    threads = {}
    for at, each in enumerate(messages):
        if "thread" in each:
            threads.setdefault(each["thread"], []).append(at)
    return {
        "messages": len(messages),
        "channels": len({each["channel"] for each in messages}),
        "people": len({each.get("author_id") or each.get("author") for each in messages}),
        "author_of_each": [each.get("author") for each in messages],
        "texts": [each.get("text") for each in messages],
        "first_time": messages[0].get("time"),
        "replies": [[at, index[p]] for at, m in enumerate(messages) for p in m.get("reply_to", ())],
        "same_thread": list(threads.values()),
    }
