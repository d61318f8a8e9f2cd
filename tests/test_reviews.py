"""A person's review outranks the platform and the model, and takes the right messages along."""

import pytest
from archives import link_in_parts_from, link_to_file, shrink_blocks
from helpers import as_lines, save, write_jsonl

import replygraph
from replygraph import ReplyGraphError, Stream
from replygraph.api import convert
from replygraph.messages import to_record


def said(name, thread=None, parent=None, **more):
    reply_to = parent and [parent]
    return {
        "channel": "lab",
        "id": name,
        "text": name,
        "thread": thread,
        "reply_to": reply_to,
    } | more


# Two topics. c and e are reply clicks, and e crosses from one topic to the other.
EXPORT = [
    said("a", "glue"),
    said("b", "glue"),
    said("c", "glue", "b"),
    said("d", "paint"),
    said("e", "paint", "b"),
    said("f", "glue"),
    said("g", "paint"),
]


def download(messages=EXPORT, **changes):
    """As the page writes it. A change is a new thread, or that and the reviewed link."""
    lines = [to_record(message) for message in replygraph.link(messages, model="previous")]
    for line in lines:
        match changes.get(line["id"]):
            case (thread, reply_to):
                line |= {"thread": thread, "reply_to": reply_to, "confidence": 1, "inferred": []}
                line["reviewed"] = "corrected"
            case str(thread):
                line["thread"] = thread
    return lines


def threads(messages):
    found = {}
    for message in messages:
        found[message.thread] = found.get(message.thread, "") + message.id
    return found


@pytest.fixture(params=["in memory", "in parts"])
def link(request, tmp_path, monkeypatch):
    """Each argument is the messages of one file."""
    if request.param == "in parts":
        link_in_parts_from(monkeypatch, 1)
        shrink_blocks(monkeypatch, 3)

    def link(*inputs, previous=None):
        files = [write_jsonl(tmp_path / f"{at}.jsonl", each) for at, each in enumerate(inputs)]
        link_to_file(files, tmp_path / "out.jsonl", model="previous", previous=previous)
        return {message.id: message for message in replygraph.read(tmp_path / "out.jsonl")}

    return link


@pytest.fixture(params=["export first", "export last", "previous"])
def join(request, link):
    return {
        "export first": link,
        "export last": lambda export, corrected: link(corrected, export),
        "previous": lambda export, corrected: link(export, previous=corrected),
    }[request.param]


def test_a_new_thread_leaves_its_topic_with_its_clicked_replies_old_and_new(join):
    later = [*EXPORT, said("h", "glue", "c"), said("i", "glue"), said("j", "wood", "b")]
    linked = join(later, download(b=("b", []), c="b"))
    assert threads(linked.values()) == {"glue": "afi", "b": "bch", "paint": "deg", "wood": "j"}
    assert (linked["b"].reply_to, linked["b"].reviewed) == ((), "corrected")
    assert [name for name in linked if linked[name].reviewed] == ["b"]
    assert linked["f"].reply_to == ("a",)


def test_a_correction_takes_along_the_guessed_replies_that_went_with_it_on_the_page(join):
    export = [*EXPORT, said("h", "glue", "f"), said("i", "glue")]
    linked = join([*export, said("j", "glue")], download(export, c=("c", []), f="c", h="c", i="c"))
    assert threads(linked.values()) == {"glue": "abj", "c": "cfhi", "paint": "deg"}
    assert [name for name in linked if linked[name].reviewed] == ["c"]
    assert "reply_to" in linked["f"].inferred


def test_those_replies_stay_with_it_as_later_exports_leave_it_behind(link):
    export = [said("a", "glue"), said("b", "paint"), *(said(name, "glue") for name in "cde")]
    last = download(export, c=("paint", ["b"]), d="paint", e="paint")
    for first in (0, 0, 3, 4):
        last = list(link(export[first:], previous=last).values())
        assert threads(last) == {"glue": "a", "paint": "bcde"}
        assert [message.reply_to for message in last[2:]] == [("b",), ("c",), ("d",)]


@pytest.mark.parametrize(
    ("topics", "expected"), [("XXXX", {"X": "abcd"}), ("xxxy", {"x": "abc", "y": "d"})]
)
def test_the_platform_can_still_rename_or_move_what_hangs_from_a_correction(link, topics, expected):
    corrected = download([said(name, "x") for name in "abcd"], c=("x", ["a"]))
    linked = link(list(map(said, "abcd", topics)), previous=corrected)
    assert threads(linked.values()) == expected
    assert all(linked[m.reply_to[0]].thread == m.thread for m in linked.values() if m.reply_to)


def test_a_topics_first_message_takes_the_whole_topic_along(join):
    corrected = download(d=("glue", ["a"]), e="glue", g="glue")
    linked = join([*EXPORT, said("h", "paint")], corrected)
    assert threads(linked.values()) == {"glue": "abcdefgh"}


def test_a_review_outranks_a_reply_click_and_outlasts_an_edit(join):
    export = [said("a"), said("b", parent="a"), said("c", parent="b")]
    corrected = download(export, b=("b", []), c="b")
    export[1]["text"] = "b, edited"
    assert threads(join(export, corrected).values()) == {"a": "a", "b": "bc"}


def test_a_confirmed_link_follows_its_topic_to_a_new_name(link):
    confirmed = download(f=("glue", ["c"]))
    confirmed[5]["reviewed"] = "confirmed"
    renamed = [m | {"thread": m["thread"].upper()} for m in EXPORT]
    linked = link(renamed, previous=confirmed)
    assert threads(linked.values()) == {"GLUE": "abcf", "PAINT": "deg"}
    assert linked["f"].reviewed == "confirmed"


def test_of_two_reviews_the_later_input_wins_and_others_add_up(link):
    one, other = download(f=("glue", ["a"]), g=("g", [])), download(f=("f", []))
    for linked, parents in (
        (link(one, other, EXPORT), ()),
        (link(other, EXPORT, one), ("a",)),
        (link(one, previous=other), ("a",)),
    ):
        assert (linked["f"].reply_to, linked["g"].reply_to) == (parents, ())


def test_reviews_outlast_night_after_night_and_an_export_of_only_the_latest(link):
    first = link(EXPORT, previous=download(b=("b", []), c="b"))
    assert link(EXPORT, previous=list(first.values())) == first
    latest = link([said("h", "glue", "c"), said("i", "glue")], previous=list(first.values()))
    assert threads(latest.values()) == {"glue": "afi", "b": "bch", "paint": "deg"}


def test_a_new_review_frees_the_kept_guesses_that_would_cross_threads(link):
    linked = link(download(c=("c", [])), previous=download())
    assert (linked["f"].reply_to, linked["f"].thread) == (("b",), "glue")


def test_an_export_with_no_ids_is_matched_with_its_corrected_copy(tmp_path):
    chat = save(
        tmp_path / "chat.txt", "".join(f"13/05/2024, 10:0{n} - Ann: hi\n" for n in range(3))
    )
    corrected = write_jsonl(tmp_path / "corrected.jsonl", download(chat, **{"2": ("2", [])}))
    for inputs in ([chat, corrected], [corrected, chat]):
        assert threads(replygraph.link(inputs, model="previous")) == {"0": "01", "2": "2"}


def whatsapp(folder, texts):
    lines = (f"13/05/2024, 10:{ord(text[0]) - 96:02} - Ann: {text}\n" for text in texts.split())
    return save(folder / "chat.txt", "".join(lines))


@pytest.mark.parametrize(
    ("copied", "exported"),
    [
        ("a b c d e f g", "a b d e f g"),  # a deletion
        ("a b c d e f g", "c d e f g"),  # an export that starts later
        ("d e f", "a b c d e f g"),  # a page of a few days
        ("a b c d e f", "a b c2 d e f g"),  # an edit
    ],
)
@pytest.mark.parametrize("step", [1, -1], ids=["export first", "export last"])
def test_a_copy_is_matched_and_kept_in_order_whatever_either_lacks(
    tmp_path, copied, exported, step
):
    lines = download(whatsapp(tmp_path, copied))
    next(line for line in lines if line["text"] == "e")["reviewed"] = "confirmed"
    next(line for line in lines if line["text"] == "e")["inferred"] = []
    inputs = [whatsapp(tmp_path, exported), write_jsonl(tmp_path / "copy.jsonl", lines)]
    linked = replygraph.link(inputs[::step], model="first").messages
    assert "".join(message.text[0] for message in linked) == "abcdefg"
    assert (linked[4].reviewed, linked[4].reply_to) == ("confirmed", (linked[3].id,))


def test_another_days_log_is_no_copy_for_one_line_in_common(tmp_path):
    copy = write_jsonl(tmp_path / "copy.jsonl", download(whatsapp(tmp_path, "a b c")))
    assert len(replygraph.link([copy, whatsapp(tmp_path, "a b2 c2")], model="first")) == 6


def test_a_copy_of_the_latest_messages_does_not_put_them_first(join):
    export = [said(name) for name in "abcde"]
    linked = join(export, download(export, d=("a", ["b"]))[3:])
    assert (list(linked), linked["d"].reply_to) == (list("abcde"), ("b",))


def test_a_review_outlasts_an_edit_in_an_export_from_another_time_zone(join):
    export = [said(name, time=f"2024-05-13T10:0{at}:00Z") for at, name in enumerate("ab")]
    corrected = download(export, b=("b", []))
    export[1] |= {"text": "edited", "time": "2024-05-13T12:01:00+02:00"}
    assert join(export, corrected)["b"].reviewed == "corrected"


def test_a_correction_keeps_its_thread_when_its_new_parent_is_deleted(link):
    export = [*EXPORT, said("h", "paint", "g"), said("i", "paint")]
    last = download(export, g=("glue", ["f"]), h="glue")
    del export[5]
    for _ in range(2):
        last = list(link(export, previous=last).values())
        assert threads(last) == {"glue": "abcgh", "paint": "dei"}


def test_the_guesses_in_a_topic_that_a_correction_moved_are_kept(link):
    corrected = download(d=("glue", ["a"]), e="glue", g="glue")
    corrected[6] |= {"reply_to": ["d"]}
    linked = link([*EXPORT, said("h", "paint")], previous=corrected)
    assert (linked["g"].reply_to, linked["g"].inferred) == (("d",), ("reply_to",))
    assert threads(linked.values()) == {"glue": "abcdefgh"}


def test_convert_writes_the_threads_that_follow_from_a_review(tmp_path):
    corrected = write_jsonl(tmp_path / "corrected.jsonl", download(b=("b", []), c="b"))
    graph = convert([corrected, write_jsonl(tmp_path / "export.jsonl", EXPORT)])
    assert threads(graph) == {"glue": "af", "b": "bc", "paint": "deg"}


def test_an_old_download_opens_and_no_link_of_it_goes_without_a_word(link, caplog):
    old = download(b=("b", []), c="b")
    del old[1]["reviewed"]
    assert link(old)["b"].reply_to == ()
    link(old, EXPORT)
    link(EXPORT, previous=old)
    assert caplog.text.count("1 of its given links give way") == 2


@pytest.mark.parametrize("to", ["jsonl", "csv", "convokit"])
def test_the_field_is_kept_in_every_format_that_reads_back(tmp_path, to):
    graph = convert(download(b=("b", []), c="b"))
    graph.write(tmp_path / "out", to=to)
    assert convert(tmp_path / "out").messages == graph.messages
    assert convert(graph.to_pandas()).messages == graph.messages


@pytest.mark.parametrize("spelled", [str.upper, str.title])
def test_reviews_and_alternatives_are_found_under_a_header_in_any_case(tmp_path, spelled):
    lines = download(b=("b", []), c="b")
    lines[3]["alternatives"] = [{"reply_to": ["a"], "confidence": 0.25}]
    graph = convert(lines)
    graph.write(file := tmp_path / "out.csv")
    header, rows = file.read_text("utf-8").split("\n", 1)
    file.write_text(f"{spelled(header)}\n{rows}", "utf-8")
    assert convert(file).messages == graph.messages


def test_a_link_can_be_marked_by_hand_and_another_programs_field_stays_in_meta(tmp_path):
    lines = download()
    lines[5] |= {"reply_to": ["d"], "reviewed": "corrected"}
    lines[6]["reviewed"] = True
    *_, marked, other = replygraph.link(save(tmp_path / "in.jsonl", as_lines(lines)), model="first")
    assert (marked.reply_to, marked.thread, marked.inferred) == (("d",), "paint", ())
    assert (other.reviewed, other.meta) == (None, {"reviewed": True})


def test_a_stream_follows_a_review_that_comes_with_its_message():
    stream = Stream(model="previous")
    messages = [*EXPORT, said("h", "wood", "b"), said("i", "paint", "a", reviewed="corrected")]
    messages[1] = messages[1] | {"reply_to": [], "reviewed": "corrected"}
    del messages[4]
    linked = list(map(stream.add, messages))
    assert threads(linked) == {"glue": "afi", "b": "bc", "paint": "dg", "wood": "h"}
    assert stream.add(EXPORT[1]) == linked[1]


@pytest.mark.parametrize("before", [[], [said("b", "paint")]], ids=["at once", "afterwards"])
def test_in_a_stream_a_topic_follows_its_corrected_first_message(tmp_path, before):
    stream = Stream(model="previous")
    for message in (said("a", "glue"), *before, said("b", "paint", "a", reviewed="corrected")):
        stream.add(message)
    stream.save(tmp_path / "state")
    for each in (stream, Stream.load(tmp_path / "state")):
        assert each.add(said("c", "paint")).thread == "glue"


def test_in_a_stream_a_guess_at_a_message_that_left_its_topic_becomes_unknown():
    stream = Stream(model="previous")
    for message in (
        *(said(name, "glue") for name in "abc"),
        said("b", reply_to=[], reviewed="corrected"),
    ):
        stream.add(message)
    assert threads([left := stream.add(said("c", "glue"))]) == {"glue": "c"}
    assert left.reply_to is None


def test_a_stream_takes_a_review_of_an_earlier_message_also_across_a_restart(tmp_path):
    stream = Stream(model="previous")
    for message in (said("a"), said("b", parent="a"), said("c")):
        stream.add(message)
    review = stream.add(said("b", reply_to=[], reviewed="corrected"))
    assert (review.reply_to, review.thread, review.reviewed) == ((), "b", "corrected")
    stream.save(tmp_path / "state")
    for each in (stream, Stream.load(tmp_path / "state")):
        assert each.add(said("b", parent="a")) == review
        assert [m.id for m in each.thread(each.add(said("d")))] == ["b", "c", "d"]
        assert each.add(said("b", parent="a", reviewed="corrected")).thread == "a"
        with pytest.raises(ReplyGraphError, match="cannot answer a later message"):
            each.add(said("b", parent="d", reviewed="corrected"))
