"""What holds for every output format, and CSV, GraphML and the IRC corpus's links."""

import csv
import gzip
import io
import json
import re
import sys
from dataclasses import replace
from unittest import mock

import networkx
import pytest
from helpers import invoke
from hypothesis import given, settings
from hypothesis import strategies as st

import replygraph
from replygraph import Message, ReplyGraph, ReplyGraphError
from replygraph.text.escape import unguard
from replygraph.writers import captions
from replygraph.writers.output import MESSAGES

STREAMED = [name for name in MESSAGES.names if name != "convokit"]
NASTY = "a\x00\x07\x1b[2J\x9b\x7f\rb\ud83d\uffff"
AWKWARD = [
    Message(channel=NASTY, id=NASTY, author=NASTY, text=NASTY + "?", meta={NASTY: NASTY}),
    Message(channel=NASTY, id="1", text="", time="23:59:00", thread=NASTY, reply_to=(NASTY, "x")),
    Message(channel="b", id="0", kind="system", text="joined", time=1.5, reply_to=()),
    Message(channel="b", id="1", text="", meta={"attachments": [NASTY, {"url": "u"}, {}, 1]}),
    Message(channel="b", id="2", text=" ", time="2024-01-31T21:04:05Z", reply_to=("0", "1")),
    Message(channel="b", id="3", author_id=NASTY, text="x", reply_to=("gone",)),
    Message(text="with nothing else"),
]


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize("messages", [AWKWARD, []], ids=["awkward", "none"])
@pytest.mark.parametrize("to", MESSAGES.names)
def test_every_format_writes_any_messages_as_utf8(tmp_path, to, messages):
    ReplyGraph(messages).write(tmp_path / "out", to=to)
    file = tmp_path / "out" / "utterances.jsonl" if to == "convokit" else tmp_path / "out"
    others = {"irc-links": "b:0 0 -", "qa": "?", "people": "person_id"}
    last = others.get(to, "with nothing else")
    assert (last in file.read_text("utf-8")) == bool(messages)


@pytest.mark.parametrize("to", STREAMED)
def test_control_codes_never_reach_a_terminal(monkeypatch, to):
    monkeypatch.setattr(sys, "stdout", Terminal())
    ReplyGraph(AWKWARD).write("-", to=to)
    shown = re.sub(r"\x1b\[[\d;]*m", "", sys.stdout.getvalue())  # our own colours
    assert "[2J" in shown
    assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]", shown)


@pytest.mark.parametrize("to", [name for name in MESSAGES.names if name != "tree"])
def test_threads_deeper_than_the_recursion_limit_are_written(tmp_path, to):
    chain = [Message(id=str(i), author="a", text="x", reply_to=(str(i - 1),)) for i in range(1499)]
    chain += [Message(id="1499", author="1500", text="How do I stop this?", reply_to=("1498",))]
    ReplyGraph(chain).write(tmp_path / "out", to=to)
    file = tmp_path / "out" / "utterances.jsonl" if to == "convokit" else tmp_path / "out"
    assert re.search("1499|1,?500", file.read_text("utf-8"))


@pytest.mark.parametrize(
    ("name", "to"),
    [
        ("a.CSV", "csv"),
        ("a.md", "markdown"),
        ("a.markdown", "markdown"),
        ("a.graphml.gz", "graphml"),
    ],
)
def test_the_suffix_picks_the_format(tmp_path, name, to):
    named = tmp_path / ("named.gz" if name.endswith(".gz") else "named")
    ReplyGraph(AWKWARD).write(named, to=to)
    ReplyGraph(AWKWARD).write(tmp_path / name)
    assert (tmp_path / name).read_bytes() == named.read_bytes()


def test_a_terminal_still_gets_the_tree(monkeypatch):
    monkeypatch.setattr(sys, "stdout", Terminal())
    ReplyGraph([Message(text="hello")]).write("-")
    assert "● " in sys.stdout.getvalue()


def test_only_messages_can_become_a_corpus(tmp_path):
    refused = invoke("rank", "-", "--to", "convokit", "-o", tmp_path / "out")
    assert refused.returncode == 2
    assert refused.stderr.endswith("choose from: jsonl, text\n")


def csv_rows(folder, messages):
    ReplyGraph(messages).write(folder / "out.csv")
    with open(folder / "out.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("text", ["x;=1+1;y", "x\t=1+1"])
def test_csv_quotes_a_cell_at_which_another_spreadsheet_would_split(tmp_path, text):
    ReplyGraph([Message(author=text, text=text)]).write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text("utf-8").count(f',"{text}",') == 2


@pytest.mark.parametrize(
    "name", ["1338930123456789012", "123456789012", "1710433800.000100", "007", "12e45", "3-4"]
)
def test_an_id_that_a_spreadsheet_would_change_is_marked_as_text(tmp_path, name):
    first = Message(channel=name, id=name, author_id=name, text="a", thread=name)
    messages = [first, Message(channel=name, id="12345678901", text="b", reply_to=(name,))]
    rows = csv_rows(tmp_path, messages)
    marked = [
        *(rows[0][key] for key in ("channel", "id", "author_id", "thread")),
        rows[1]["reply_to"],
    ]
    assert (marked, rows[1]["id"]) == (["'" + name] * 5, "12345678901")
    assert list(replygraph.read(tmp_path / "out.csv")) == messages


@pytest.mark.parametrize(
    "rounded", ["1.33893E+018", '"1,33893E+18"', "1.33893012345679e+18", "2E+18"]
)
@pytest.mark.parametrize("column", ["id", "reply_to", "thread", "author_id", "mentions"])
@pytest.mark.parametrize("others", ["", "inferred,reply_to,thread,"], ids=["any table", "ours"])
def test_an_id_that_a_spreadsheet_has_rounded_is_refused(tmp_path, rounded, column, others):
    others = others.replace(f"{column},", "")
    (tmp_path / "in.csv").write_text(
        f"text,{others}{column}\nhi,{',' * others.count(',')}{rounded}\n"
    )
    with pytest.raises(ReplyGraphError, match="line 2.*lost digits in a spreadsheet"):
        list(replygraph.read(tmp_path / "in.csv"))


@pytest.mark.parametrize("to", [name for name in STREAMED if name != "csv"])
def test_direction_overrides_are_spelled_out_in_every_field(tmp_path, to):
    turned = "a\u202eb\u2067"
    first = Message(channel=turned, id=turned, author=turned, text=turned, thread=turned)
    asked = replace(first, id="4", text=f"How can I install {turned}?", thread=None, reply_to=())
    messages = [
        replace(first, meta={"title": turned, "attachments": [turned]}),
        replace(first, id="1", kind="system", thread=None),
        replace(first, id="2", author=None, author_id=turned),
        replace(first, id="3", reply_to=(turned,)),
        asked,
        Message(channel="another", text=""),
    ]
    ReplyGraph(messages).write(tmp_path / "out", to=to)
    written = (tmp_path / "out").read_text("utf-8")
    assert not re.search("[\u202e\u2067]", written)
    assert re.search(r"a(\\u202e|&#8238;)b", written)


@pytest.mark.parametrize("to", ["tree", "markdown"])
def test_a_message_with_many_replies_is_read_once_for_their_quotations(tmp_path, monkeypatch, to):
    monkeypatch.setattr(captions, "excerpt", excerpt := mock.Mock(wraps=captions.excerpt))
    reply = {
        "text": "yes",
        "reply_to": ["0"],
        "alternatives": [{"reply_to": ["0"], "confidence": 0}],
    }
    ReplyGraph(replygraph.read([{"text": "long"}, *[reply] * 50])).write(tmp_path / "out", to=to)
    assert (tmp_path / "out").read_text("utf-8").count("“long”") >= 49
    assert excerpt.call_count <= 2


@pytest.mark.parametrize("kind", ["graphml", "gexf"])
@pytest.mark.parametrize("messages", [AWKWARD, AWKWARD[2:4]], ids=["mixed times", "seconds"])
def test_networkx_writes_and_reads_our_graph(tmp_path, kind, messages):
    graph = replygraph.link(messages, model="previous")
    getattr(networkx, f"write_{kind}")(graph.to_networkx(), tmp_path / "out")
    read = getattr(networkx, f"read_{kind}")(tmp_path / "out")
    assert list(read) == [str((m.channel, m.id)) for m in graph]
    assert len(read.edges) == len(graph.to_networkx().edges)
    joined = read.nodes[str(("b", "0"))]
    assert (joined["message_id"], joined["text"], joined["reply_to"]) == ("0", "joined", "[]")


def test_csv_has_a_cell_for_each_field(tmp_path):
    message = Message(
        channel="c",
        id="101.0",
        author="é",
        time=0.00001,
        text='=1+1\n"two"',
        mentions=("u1",),
        reply_to=("7",),
        confidence=0.5,
        inferred=(),
        meta={"likes": 2},
    )
    ReplyGraph([message, Message(kind="system", text="")]).write(tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes().decode().split("\r\n") == [
        "\ufeffchannel,id,author,author_id,time,kind,text,mentions,reply_to,thread,confidence,"
        "inferred,meta",
        'c,\'101.0,é,,0.00001,message,"\'=1+1\n""two""","[""u1""]",7,,0.5,[],"{""likes"": 2}"',
        ",,,,,system,,,,,,,",
        "",
    ]


@pytest.mark.parametrize(
    ("parents", "cell"),
    [(None, ""), ((), "[]"), (("-5",), "'-5"), (("[a]",), '["[a]"]'), (("a", "b"), '["a", "b"]')],
)
def test_csv_tells_a_start_from_an_unknown_parent_and_from_several(tmp_path, parents, cell):
    assert csv_rows(tmp_path, [Message(text="a", reply_to=parents)])[0]["reply_to"] == cell


@settings(max_examples=50)
@given(text=st.text("=+-@'\t\r\n\x00\x1b\",; 1.0é", max_size=8))
def test_no_csv_cell_is_a_formula_and_each_reads_back(tmp_path_factory, text):
    message = Message(channel=text, id=text, author=text, author_id=text, text=text, thread=text)
    (row,) = csv_rows(tmp_path_factory.getbasetemp(), [message])
    assert not any(cell.startswith(tuple("=+-@\t\r")) for cell in row.values())
    assert {unguard(row[name]) for name in ("author", "text")} == {text}
    assert {unguard(row[n], is_id=True) for n in ("channel", "id", "author_id", "thread")} == {text}


def test_csv_has_a_byte_order_mark_in_a_file_but_not_in_a_pipe(tmp_path, capsysbinary):
    graph = ReplyGraph([Message(text="\x1b\r\n")])
    graph.write("-", to="csv")
    graph.write(tmp_path / "out.csv.gz")
    piped = capsysbinary.readouterr().out
    assert piped.endswith(b',"\x1b\r\n",,,,,,\r\n')
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()) == b"\xef\xbb\xbf" + piped


def graphml(folder, messages):
    ReplyGraph(messages).write(folder / "out.graphml")
    return networkx.read_graphml(folder / "out.graphml")


def test_graphml_has_typed_nodes_and_edges_from_replies_to_parents(tmp_path):
    graph = graphml(
        tmp_path,
        [
            Message(channel="a", id="0", text="why?", time=3, reply_to=(), meta={"n": 1}),
            Message(channel="b", id="0", text="other", reply_to=("gone",)),
            Message(channel="a", id="1", text="so", reply_to=("0",), inferred=("reply_to",)),
            Message(channel="a", id="2", text="both", reply_to=("1", "0"), confidence=1),
        ],
    )
    assert dict(graph.nodes["n0"]) == {
        "channel": "a",
        "id": "0",
        "kind": "message",
        "text": "why?",
        "time": 3.0,
        "reply_to": "[]",
        "meta": '{"n": 1}',
    }
    assert (len(graph), graph.is_directed()) == (4, True)
    assert list(graph.edges(data=True)) == [
        ("n2", "n0", {"inferred": True}),
        ("n3", "n2", {"confidence": 1.0, "inferred": False}),
        ("n3", "n0", {"inferred": False}),
    ]


def test_graphml_keeps_what_xml_can_hold_and_spells_out_the_rest(tmp_path):
    legal = ' <a b="c">&amp;]]>\r\n\t\x9b\u202e😀 '
    graph = graphml(tmp_path, [Message(text=legal + "\x00\x1b\ud83d\uffff", time="10:00:00")])
    assert graph.nodes["n0"]["text"] == legal + r"\x00\x1b\ud83d\uffff"
    assert graph.nodes["n0"]["time"] == "10:00:00"


def test_graphml_of_awkward_messages_loads(tmp_path):
    graph = graphml(tmp_path, AWKWARD)
    assert list(graph.edges) == [("n1", "n0"), ("n4", "n2"), ("n4", "n3")]
    assert json.loads(graph.nodes["n1"]["reply_to"]) == [
        "a\x00\x07\x1b[2J\x9b\x7f\rb\ud83d\uffff",
        "x",
    ]


def irc_links(folder, links, channels=("log",)):
    messages = [
        Message(channel=channel, id=name, text="x", reply_to=parents)
        for channel in channels
        for name, parents in links.items()
    ]
    ReplyGraph(messages).write(folder / "out.txt", to="irc-links")
    return (folder / "out.txt").read_text().splitlines()


def test_irc_links_keep_line_numbers_and_invent_none(tmp_path):
    links = {"10": (), "12": None, "13": ("12", "10"), "14": ("3",)}
    assert irc_links(tmp_path, links) == ["10 10 -", "12 13 -", "10 13 -"]


@pytest.mark.parametrize("ids", [("a", "b", "c"), ("5", "9", "7"), ("1", "2", "109246274301513")])
def test_irc_links_count_positions_where_ids_are_no_line_numbers(tmp_path, ids):
    links = {ids[0]: (), ids[1]: None, ids[2]: (ids[0],)}
    assert irc_links(tmp_path, links) == ["0 0 -", "0 2 -"]


def test_irc_links_name_each_of_several_channels_before_the_only_colon(tmp_path):
    lines = irc_links(tmp_path, {"0": ()}, channels=("ubuntu", "#a:b.org"))
    assert lines == ["ubuntu:0 0 -", "#a%3Ab.org:0 0 -"]


def test_irc_links_beside_their_log_are_its_labels(tmp_path):
    log = tmp_path / "help.log"
    log.write_text("[10:00] <ann> why?\n\n=== bo has joined\n[10:01] <bo> because\n")
    labels = tmp_path / "help.annotation.txt"
    replygraph.link(log, model="previous").write(labels, to="irc-links")
    assert labels.read_text() == "0 0 -\n2 2 -\n0 3 -\n"
    assert replygraph.evaluate(log, model="previous")["scores"]["link_f"] == 100
