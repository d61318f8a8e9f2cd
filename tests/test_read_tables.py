import io
import re
import shlex
import sys

import pandas as pd
import pytest
from archives import link_to_file, shrink_all_limits
from helpers import Folder, as_lines, fields, invoke, records, save

import replygraph
from replygraph import Message, ReplyGraphError

CLEAN = """id,time,author,text,reply_to
0,2024-05-13T08:15:00,NA,"a, ""b""
c",
101,2024-05-13T20:16:00,Zoë,None,0
"""
EXPECTED = [
    Message(channel="t", id="0", author="NA", time="2024-05-13T08:15:00", text='a, "b"\nc'),
    Message(
        channel="t", id="101", author="Zoë", time="2024-05-13T20:16:00", text="None", reply_to=["0"]
    ),
]
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("a; ", "a, "),
        "sep=|\n" + CLEAN.replace(",", "|").replace("a| ", "a, "),
        CLEAN.replace(",", "\t").replace("a\t ", "a, "),
        CLEAN.replace(",", ", ").replace("a,  ", "a, "),
        CLEAN.replace("\n", "\r").replace("\rc", "\nc"),
        " Message ID ,Created-At,FROM,Body,In_Reply_To\n" + BODY,
        "Report, comment, id\n" + CLEAN,
        "Comment\nExported: today,,,,\n\n" + CLEAN,
        f"{HEADER},,\n,,,,\n\n{BODY}{HEADER},,\n",
        CLEAN.replace('c",', 'c"'),
        CLEAN.replace('c",', 'c",NaN').replace("101,", "101.0,").replace("None,0", "None,0.0"),
        f"{HEADER}\n101,2024-05-13T20:16:00,Zoë,None,0\n" + BODY.split("101")[0],
    ],
)
def test_a_table_as_people_save_it_is_the_clean_one(load, caplog, text):
    assert load(text, "t.csv") == load(text, "t.txt") == EXPECTED
    assert not caplog.text


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("13.05.2024 20:16", "2024-05-13T20:16:00"),
        ("5/13/24 8:16 PM", "2024-05-13T20:16:00"),
        ("2024/05/13 20:16:00.25", "2024-05-13T20:16:00.250000"),
        ("13/05/2024", "2024-05-13T00:00:00"),
        ("May 13, 2024 at 8:16 pm", "2024-05-13T20:16:00"),
        ("Mon, 13 May 2024 20:16:00 +0200", "2024-05-13T20:16:00+02:00"),
        ("Mon May 13 2024 20:16:00 GMT+0200 (Summer Time)", "2024-05-13T20:16:00+02:00"),
        ("2024-05-13 20:16:00 UTC", "2024-05-13T20:16:00Z"),
        ("13/05/2024 8:16 PM EDT", "2024-05-13T20:16:00-04:00"),
        ("13/05/2024 8:16 PM PDT", "2024-05-13T20:16:00-07:00"),
        ("1715631360000.0", "2024-05-13T20:16:00Z"),
        ("45425.844444444", "2024-05-13T20:16:00"),
        ("13-Mai-24 20:16", "2024-05-13T20:16:00"),
        ("lunes, 13 de mayo de 2024 20:16", "2024-05-13T20:16:00"),
        ("2024-05-13 20:16:00 +0000 UTC", "2024-05-13T20:16:00Z"),
        ("20240513", "2024-05-13T00:00:00"),
        ("20240513201600", "2024-05-13T20:16:00"),
        ("1715631360000000", "2024-05-13T20:16:00Z"),
        ("8:16 PM", "20:16:00"),
        ("12,5", 12.5),
    ],
)
def test_other_spellings_of_a_time(load, cell, time):
    assert fields(load(f"Date;Message\n{cell};hi\n"), "time") == [time]


@pytest.mark.parametrize("cell", ["May 13", "13 May 2024 10:00 XYZ", "31/31/2024", "noon"])
def test_a_time_is_never_completed_by_guessing(load, cell):
    with pytest.raises(ReplyGraphError, match="line 2: 'Date': .* is not a time.*--column"):
        load(f"Date;Message\n{cell};hi\n")


def test_a_date_and_a_time_in_two_columns_are_one(load):
    assert fields(load("Date,Time,Name,Message\n13/05/2024,8:16 PM,Ann,hi\n"), "author time") == [
        ("Ann", "2024-05-13T20:16:00")
    ]


def test_what_is_ambiguous_in_a_table_is_told_with_its_option(load, caplog):
    assert fields(load("time,text\n45425.5,hi\n"), "time") == [45425.5]
    assert "--column date=time" in caplog.text
    assert (
        load("time,text\n45425.5,hi\n", columns={"date": "time"})[0].time == "2024-05-13T12:00:00"
    )
    load("time,text\n04/03/2024,a\n03/04/2024,b\n")
    assert "day and month is a guess" in caplog.text


def test_a_table_goes_by_channel_and_time_but_no_reply_before_its_parent(load, caplog):
    rows = ["b,5,30,4", "b,4,30,", "b,3,20,", "a,1,10,", "a,2,9,1", "a,6,11,"]
    messages = load("room,id,ts,parent_id,text\n" + "".join(f"{row},x\n" for row in rows))
    assert fields(messages, "channel id") == [*zip("aaabbb", "126345", strict=True)]
    assert not caplog.text


def test_a_row_of_totals_is_no_message(load, caplog):
    assert fields(load(CLEAN + "Total,,,,2\n"), "id") == ["0", "101"]
    assert "line 5: no author, time or text" in caplog.text


def test_a_quote_in_an_unquoted_tsv_is_text(load):
    texts = ['"so" he said', '"never closed', "plain"]
    assert fields(load("user\ttext\n" + "".join(f"a\t{t}\n" for t in texts)), "text") == texts


def test_only_our_own_csv_loses_the_mark_before_a_formula(load):
    assert fields(load("user,text\na,'=1\n"), "text") == ["'=1"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ('5,,Ann,"cut off', "a quoted cell begins in this row and never ends"),
        ("5,,Ann,yes, no,", "the row has 6 cells and the header 5"),
        ("5,,Ann,yes, no,0", "the row has 6 cells and the header 5"),
        ("5,2024-05", "the row has 2 of the header's 5 cells; the file is cut off"),
        ("1.33893E+18,,Ann,hi,", "'id': 1.33893E.18 has lost digits"),
        ("5,1.7E+12,Ann,hi,", "'time': 1.7E.12 has lost digits"),
        ("101,,Ann,hi,", "the id '101' is repeated"),
        (
            "5,13/01/2024,Ann,a,\n6,01/13/2024,Ann,b,\n7,01/14/2024,Ann,c,",
            "the date 13/01/2024 is not",
        ),
    ],
)
def test_a_bad_row_is_named(load, row, cause):
    with pytest.raises(ReplyGraphError, match=f"line 5: ({cause})"):
        load(CLEAN + row)


def test_columns_can_be_named(tmp_path):
    (tmp_path / "a.csv").write_text("Wer;Nachricht;Kind;Text\nAnn;Hallo;ja;x\n")
    options = ["--column", "text=nachricht", "--column", "author=Wer", "--column", "kind="]
    (record,) = records(invoke("convert", tmp_path / "a.csv", *options).stdout)
    assert (record["author"], record["text"]) == ("Ann", "Hallo")
    assert record["meta"] == {"Kind": "ja", "Text": "x"}


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (None, r"no 'text' field, only \['Wer', 'Was'\].*--column text=NAME"),
        ({"text": "Wann"}, "no 'Wann' field"),
        ({"text": "Was", "author": "Wem"}, "no column 'Wem', only"),
        ({"Was": "text"}, "a message has no field 'Was'"),
    ],
)
def test_columns_that_are_not_there_are_refused(load, columns, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        load("Wer;Was\nAnn;Hallo\n", columns=columns)


def test_json_objects_take_the_same_names_wherever_they_stand(load):
    rows = [{"Message-Id": 0, "user": {"id": 7, "name": "Ann"}, "content": "hi", "likes": 2}]
    for content in (rows, {"page": 1, "items": rows}, as_lines(rows), rows[0]):
        (message,) = load(content)
        assert (message.id, message.author, message.author_id, message.text) == (
            "0",
            "Ann",
            "7",
            "hi",
        )
        assert message.meta["likes"] == 2


def test_beside_our_own_text_another_name_is_a_hint_and_stays_in_meta():
    others = {"user": "ann", "date": "last week", "name": "x", "message": "y"}
    (message,) = replygraph.read([{"text": "hi", **others}])
    assert (message.author, message.time, message.text, message.meta) == ("ann", None, "hi", others)


def test_parquet_keeps_its_types_and_needs_its_extra(load, monkeypatch):
    times = pd.to_datetime(["2024-05-13 10:00:00.000000001", None], utc=True)
    table = {"id": [1, 2], "ts": times, "body": [b"a", None], "parent_id": [None, 1]}
    content = pd.DataFrame(table).to_parquet()
    assert fields(load(content), "time text reply_to") == [
        ("2024-05-13T10:00:00Z", "a", None),
        (None, "", ("1",)),
    ]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ReplyGraphError, match=r"replygraph\[parquet\]"):
        load(content)


@pytest.mark.parametrize(
    "others",
    [
        {"attachments": [{"text": "inner"}], "channel_id": 5, "parent": "root", "user_id": 7},
        {"type": "m.room.message", "sender": "ann", "origin_server_ts": 1},
        {"data": {"dist": 1}, "commenter": 1, "message": 2, "_id": {}},
        {"speaker": "ann", "conversation_id": 1, "timestamp": 1, "message_id": 0},
    ],
)
def test_our_own_lines_are_no_platforms_whatever_other_keys_they_have(load, others):
    messages = load(as_lines([{"text": None, **others}, {"text": "b", **others}]), "t.jsonl")
    assert fields(messages, "channel id text reply_to author_id meta") == [
        ("t", "0", "", None, None, others),
        ("t", "1", "b", None, None, others),
    ]


def test_a_list_with_our_fields_is_a_table_though_it_has_a_platforms_too(load):
    row = {"type": "message", "ts": 5, "from_id": 1, "id": "b", "reply_to": "a", "text": "hi"}
    for content in ([row], {"messages": [row]}):
        assert fields(load(content), "id reply_to time") == [("b", ("a",), 5)]


def test_a_column_that_only_shares_a_fields_name_goes_to_meta(load):
    (message,) = load("start,kind,confidence,text\n45:10,question,high,hi\n")
    assert (message.time, message.meta) == (2710, {"kind": "question", "confidence": "high"})


def test_a_table_whose_parents_are_all_absent_is_suspected_aloud(load, caplog):
    load("id,parent_id,text\n1,m0,a\n2,m1,b\n3,m2,c\n")
    assert "no reply of 3 finds its parent, such as 'm0'" in caplog.text


def test_our_own_csv_keeps_its_order_unless_its_links_show_that_it_was_sorted(tmp_path):
    times = [("b", 50_000), ("a", 7), ("b", 50_001), ("b", 10), ("b", 11)]
    graph = replygraph.link(
        [{"channel": c, "time": t, "text": ""} for c, t in times], model="previous"
    )
    graph.write(tmp_path / "a.csv")
    assert replygraph.link(tmp_path / "a.csv", model="previous").messages == graph.messages
    linked = replygraph.link([{"time": t, "text": ""} for t in range(4)], model="previous").messages
    replygraph.ReplyGraph(linked[at] for at in (0, 2, 3, 1)).write(tmp_path / "b.csv")
    assert tuple(replygraph.read(tmp_path / "b.csv")) == linked


def test_a_last_row_that_is_short_and_has_no_line_end_is_cut_off(load, caplog):
    with pytest.raises(ReplyGraphError, match="line 5: the last row has 4 of .* 5 cells.*cut off"):
        load(CLEAN + "5,2024-05-14,Ann,see yo")
    assert len(load(CLEAN + "5,2024-05-14,Ann,see you\n")) == len(load(CLEAN + "5,,Ann,hi,")) == 3
    assert not caplog.text
    assert len(load(CLEAN + "5,,Ann,short\n6,,Ann,short too")) == 4
    assert "line 6: the last row has 4" in caplog.text


SENT = "2024-05-13T20:16:00"
NESTED = {
    "Sent": {"At": SENT},
    "Poster": {"Id": "u1", "Full Name": "Ann"},
    "Body": {"Kind": "a plain text", "Content": "hi"},
}


@pytest.mark.parametrize(
    "content",
    [
        f"is_sender,room_name,talker,CreateTime,text\n1,club,Ann,{SENT},hi\n",
        f"Zeitpunkt;Geschrieben by;Message\n{SENT};Ann;hi\n",
        as_lines([{"author_name": "Ann", "sent_at": SENT, "text": "hi"}]),
        [NESTED],
        {"items": [NESTED]},
        as_lines([NESTED] * 2),
    ],
    ids=range(6),
)
def test_following_the_advice_about_columns_gives_the_whole_message(tmp_path, content):
    file, flags = save(tmp_path / "chat", content), []
    for _ in range(4):
        result = invoke("convert", file, *flags)
        for advice in re.findall(r"as in (--column (?:'.*?'|\S+))", result.stderr):
            flags += shlex.split(advice)
    assert not result.stderr
    first = records(result.stdout)[0]
    assert (first["author"], first["time"], first["text"]) == ("Ann", SENT, "hi")


def test_a_table_with_no_author_is_told_unless_it_has_no_other_column_or_the_user_says_so(
    load, caplog
):
    load(f"time,text\n{SENT},hi\n")
    load(f"time,x,text\n{SENT},Ann,hi\n", columns={"author": ""})
    assert not caplog.text
    load(f"time,x,text\n{SENT},Ann,hi\n")
    assert "no column was recognised as the author" in caplog.text
    assert "['x']" in caplog.text


@pytest.mark.parametrize("write", [list, as_lines])
def test_a_record_with_no_text_is_an_empty_message_and_stops_no_folder(load, caplog, write):
    photos = [{"user": "ann", "ts": n, "photo": "a.jpg" * 60} for n in range(12)]
    files = {
        "a": write([*photos, {"user": "bo", "ts": 20, "body": "hi"}]),
        "b": write([{"x": 1}] * 2),
    }
    assert fields(load(Folder(files), "all"), "text") == [""] * 12 + ["hi"]
    assert "a: 12 records are read as messages with no text" in caplog.text
    with pytest.raises(ReplyGraphError, match="no 'text' field"):
        load(write(photos))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("NA", "Ann").replace("None", "no"),
        "Name,Created,Comment,comment_id,parent\n Bo ,20240514,later,2,1\nAnn,20240513,first,1,\n",
        "author_name,Date,Time,text\nAnn,13/05/2024,8:16 PM,hi\n",
        "nick,sent_at,text\nAnn,45425.5,hi\n",
    ],
)
def test_a_data_frame_reads_as_its_csv_file_does(load, text):
    what = "id author time text reply_to"
    frame = pd.read_csv(io.StringIO(text))
    for given in (frame, frame.set_index(frame.columns[0])):
        assert fields(replygraph.read(given), what) == fields(load(text), what)


@pytest.mark.parametrize(
    "name",
    [
        "chat/part-0000{}-1b2c-c000.snappy.parquet",
        "chat.parquet/part.{}.parquet",
        "chat/data_{}.parquet",
        "chat/year=202{}/part-0.parquet",
        "data/chat-0000{}-of-00002.parquet",
        "all/channel=chat/part-{}.parquet",
    ],
)
def test_the_parts_of_a_parquet_set_are_one_table(load, caplog, name):
    rows = [{"id": n, "user": "a", "ts": n, "text": "", "reply_to": n - 1 or None} for n in (2, 1)]
    files = {name.format(n): pd.DataFrame([row]).to_parquet() for n, row in enumerate(rows)}
    files[name.partition("/")[0] + "/_SUCCESS"] = ""
    assert fields(load(Folder(files), "set"), "channel reply_to") == [
        ("chat", None),
        ("chat", ("1",)),
    ]
    assert not caplog.text


@pytest.mark.parametrize("last", [{}, {"author": "bo"}])
def test_lines_that_are_read_in_slices_get_the_same_warning(tmp_path, monkeypatch, caplog, last):
    rows = [{"text": "hi", "time": "2024-01-31T10:00:00", "poster": "ann"}] * 60
    path = save(tmp_path / "chat.jsonl", as_lines([*rows, rows[0] | last]))
    list(replygraph.read(path))
    whole = caplog.messages
    caplog.clear()
    shrink_all_limits(monkeypatch)
    link_to_file(path, tmp_path / "linked.jsonl", model="previous")
    assert caplog.messages == whole
    assert ("--column author=poster" in caplog.text) == (not last)
