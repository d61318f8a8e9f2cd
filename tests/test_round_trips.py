import contextlib
import json
import random
from dataclasses import replace

import pytest
from exports import EXPORTS, Said
from helpers import ROOT, as_bytes, fields, save
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import replygraph
from replygraph import Message, ReplyGraph, ReplyGraphError
from replygraph.api import convert
from replygraph.readers.formats import FORMATS
from replygraph.times import elapsed_seconds

few = settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
WORDS = [
    *("ok", "née", "確認", "🙂", "a<b", "<i>", "&", "&amp;", "=1+1", '"so"', "it's", "NA", "101.0"),
    *("x;y", "x,y", "10:30", "a: b", "-->", "\\n", "{", "]", "a\u2028b", "a\x0cb", "@nobody"),
]
LINES = st.lists(st.sampled_from(WORDS), max_size=5).map(lambda words: " ".join(["so…", *words]))


@st.composite
def conversations(draw, most_lines):
    said, seconds = [], 0
    for number in range(1, draw(st.integers(2, 8)) + 1):
        seconds += draw(st.integers(0, 3000))
        first, *more = draw(st.lists(LINES, min_size=1, max_size=most_lines))
        text = "\n".join([first, *(f"({line})" for line in more)])
        parent = draw(st.integers(0, number - 1)) or None
        author = draw(st.sampled_from(["Ann", "Zoë", "李明", "Bo_2"]))
        said.append(Said(number, author, seconds, text, parent))
    return said


@pytest.mark.parametrize("name", EXPORTS)
@few
@given(data=st.data())
def test_a_conversation_survives_each_export(name, load, caplog, data):
    export = EXPORTS[name]
    said = data.draw(conversations(3 if export.keeps_line_breaks else 1))
    messages = [m for m in load(export.write(said), "export") if m.kind == "message"]
    assert fields(messages, "author text") == [(s.author, s.text) for s in said]
    if export.keeps_times:
        elapsed = elapsed_seconds(fields(messages, "time"))
        seconds = [s.seconds if export.keeps_seconds else s.seconds // 60 * 60 for s in said]
        assert elapsed == pytest.approx([each - seconds[0] for each in seconds], abs=0.1)
    if export.keeps_links:
        numbers = {message.id: s.number for message, s in zip(messages, said, strict=True)}
        parents = [numbers.get(m.reply_to[0]) if m.reply_to else None for m in messages]
        assert parents == [s.parent for s in said]
    assert not caplog.text


SAMPLE = [
    Said(1, "Ann", 0, "is the oven free?", None),
    Said(2, "Zoë", 40, "who has the ladder, & why?", None),
    Said(3, "Bo", 95, "Ann: until six", 1),
    Said(4, "Ann", 9000, "thanks Bo", 3),
]


@pytest.mark.parametrize("name", EXPORTS)
@pytest.mark.parametrize("to", ["jsonl", "csv", "convokit"])
def test_converting_first_changes_no_link(name, to, tmp_path, fast):
    export = save(tmp_path / "export", EXPORTS[name].write(SAMPLE))
    convert(export).write(tmp_path / "converted", to=to)
    direct, converted = (replygraph.link(f, model=fast) for f in (export, tmp_path / "converted"))
    assert converted.messages == direct.messages


@pytest.mark.parametrize("name", [name for name in EXPORTS if name not in ("slack", "parquet")])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_encodings_and_line_ends_change_nothing(name, encoding, load):
    text = as_bytes(EXPORTS[name].write(SAMPLE)).decode()
    saved = "\r\n" + text.replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n"
    saved = saved.replace("\u202f", "\xa0")  # as cp1252 has no narrow one
    what = "author time text"
    assert fields(load(saved.encode(encoding)), what) == fields(load(text), what)


ANY_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=8) | st.sampled_from(
    ["=1", "'=1", "-5", "@a", "101.0", "1.5E+18", "NA", "[]", " a ", "a\r\nb", "\ufeff", "text"]
)
NAMES = ANY_TEXT.filter(bool)


@pytest.mark.parametrize("to", ["jsonl", "csv", "convokit"])
@settings(few, max_examples=40)
@given(
    ids=st.lists(NAMES, min_size=1, max_size=4, unique=True),
    texts=st.lists(ANY_TEXT, min_size=4, max_size=4),
    name=NAMES,
)
def test_what_we_write_reads_back_whole(to, tmp_path, ids, texts, name):
    base = Message(channel=name, author=name, author_id=name, mentions=(name,), text="")
    messages = [
        replace(base, id=own, text=text, time=at + 0.5, reply_to=ids[:at], meta={"k": [text]})
        for at, (own, text) in enumerate(zip(ids, texts, strict=False))
    ]
    messages[0] = replace(messages[0], thread=name, confidence=0.25, inferred=("reply_to",))
    ReplyGraph(messages).write(tmp_path / "out", to=to)
    assert list(convert(tmp_path / "out")) == messages


def damaged(content, draw):
    at, span = draw.randrange(len(content)), draw.randrange(1, 30)
    junk = draw.choice([b'"', b"\n", b"\0", b"[", b"}", b"9" * 25, b":", draw.randbytes(3)])
    return draw.choice(
        [
            content[:at],
            content[at:],
            content[:at] + content[at + span :],
            content[:at] + junk + content[at:],
            content[:at] + junk + content[at + len(junk) :],
        ]
    )


def with_an_odd_value(value, draw):
    """One value somewhere inside is of another type."""
    if value and isinstance(value, dict | list) and draw.random() < 0.9:
        key = draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = with_an_odd_value(value[key], draw)
        return value
    return draw.choice([None, True, -1, 1e300, float("nan"), 10**30, "", "\ud83d", [], [[1]], {}])


@pytest.mark.parametrize("name", EXPORTS)
def test_a_damaged_file_is_read_or_refused_by_name(name, tmp_path):
    draw, clean = random.Random(name), EXPORTS[name].write(SAMPLE)
    contents = [damaged(as_bytes(clean), draw) for _ in range(60)]
    if isinstance(clean, dict | list):
        contents += [
            json.dumps(with_an_odd_value(json.loads(as_bytes(clean)), draw)) for _ in range(60)
        ]
    errors = []
    for content in contents:
        try:
            convert(save(tmp_path / "export", content)).write(tmp_path / "out.jsonl")
        except ReplyGraphError as error:
            errors.append(str(error))
    assert all(error.startswith(str(tmp_path / "export")) for error in errors)


# In a plain log, a cut can pass for the file's end. Everywhere else it must show.
CLOSED = (
    "discord-api",
    "slackdump",
    "messenger",
    "google-chat",
    "teams",
    "skype",
    "discourse",
    "telegram-html",
)
OPEN_ENDED = ("mattermost", "line", "kakaotalk-windows", "kakaotalk-phone", "zoom-captions")


@pytest.mark.parametrize("name", [*CLOSED, *OPEN_ENDED])
def test_a_cut_off_file_is_refused_or_gives_its_first_messages(name, load):
    whole = as_bytes(EXPORTS[name].write(SAMPLE)).rstrip()
    expected, read = fields(load(whole), "author time text"), []
    for cut in [*random.Random(name).sample(range(1, len(whole)), 30), whole.rindex(b"\n")]:
        with contextlib.suppress(ReplyGraphError):
            read.append(fields(load(whole[:cut]), "author time text"))
    assert bool(read) == (name in OPEN_ENDED)
    for *before, last in filter(None, read):
        assert [*before, last[:2]] == [*expected[: len(before)], expected[len(before)][:2]]


@pytest.mark.parametrize("name", EXPORTS)
def test_any_reader_can_be_tried_on_any_file(name, load):
    read = set()
    for forced in {each.names[0] for each in FORMATS}:
        with contextlib.suppress(ReplyGraphError):
            read.add(tuple(fields(load(EXPORTS[name].write(SAMPLE), input_format=forced), "text")))
    assert tuple(s.text for s in SAMPLE) in read


@pytest.mark.parametrize("name", ["written-v1.csv", "written-v1-convokit"])
def test_what_a_release_wrote_still_reads_back_whole(name):
    stored = ROOT / "tests" / "stored"
    assert convert(stored / name).messages == convert(stored / "written-v1.jsonl").messages
