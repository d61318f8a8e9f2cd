import json
import random
import shutil

import pytest
from helpers import EXAMPLE, interleaved, invoke, records, write_jsonl
from pages import (
    arcs,
    garden,
    guess,
    kind,
    partition,
    positions,
    press,
    search,
    selected,
    style,
    threads,
)
from playwright.sync_api import expect

import replygraph
from replygraph.api import convert

AT_FIRST = [[0, 2, 4, 6], [1, 3, 5], [7]]
MENDED = [[0, 2, 4, 5, 6], [1, 3], [7]]


@pytest.fixture
def page(browser):
    return browser.show(garden())


def click(page, name):
    page.locator("#inspector").get_by_role("button", name=name).first.click()


def test_from_a_log_to_the_page_and_back_to_the_command_line(browser, tmp_path):
    shutil.copy(EXAMPLE, tmp_path)
    viewed = invoke("view", "workshop.log", "--model", "fast", "--no-open", cwd=tmp_path)
    assert viewed.returncode == 0
    page = browser.open(tmp_path / "workshop.threads.html")
    search(page, "soldering")
    assert positions(page) == [15]
    press(page, "c")
    page.click("#clear")
    page.click("#log-16")
    click(page, "Other parent")
    page.click("#log-1")
    page.click("#log-3")
    click(page, "Confirm")

    page.reload()
    assert [kind(page, n) for n in (3, 15, 16)] == ["confirmed", "confirmed", "corrected"]
    file = browser.download(page)
    assert file.name == "workshop.corrected.jsonl"
    labels = {m["id"]: m["reply_to"] for m in records(file.read_text()) if is_label(m)}
    assert labels == {"3": ["0"], "15": [], "16": ["1"]}

    linked = records(invoke("link", file, "--model", "fast").stdout)
    assert {m["id"]: m["reply_to"] for m in linked if is_label(m)} == labels
    assert linked[16]["thread"] == linked[1]["thread"]
    report = json.loads(invoke("evaluate", file, "--model", "fast", "--json").stdout)
    assert report["scores"]["parent_accuracy"] == 50
    trained = invoke("train", file, "--from", "fast", "-o", tmp_path / "mine")
    assert trained.returncode == 0, trained.stderr
    assert len(replygraph.link(EXAMPLE, model=tmp_path / "mine")) == 18


def is_label(record):
    return record["reply_to"] is not None and "reply_to" not in record["inferred"]


@pytest.mark.parametrize("keys", ["1", "p ArrowUp Enter"])
def test_another_parent_by_keyboard_moves_the_message_at_once(page, keys):
    press(page, "j " * 6 + keys)
    assert arcs(page)[5] == (2, "corrected")
    assert threads(page) == MENDED
    assert "5 messages" in page.inner_text("#thread-1 footer")


def test_a_new_thread_takes_the_replies_along_and_undo_brings_them_back(page):
    page.click("#log-2")
    click(page, "New thread")
    assert threads(page) == [[0, 4], [1, 3, 5], [2, 6], [7]]
    assert page.inner_text("#totals") == "8 messages · 4 threads"
    page.click("#undo")
    assert (threads(page), kind(page, 2)) == (AT_FIRST, "inferred")
    page.click("#redo")
    assert len(threads(page)) == 4
    click(page, "Reset")
    assert threads(page) == AT_FIRST


def test_a_later_message_cannot_be_a_parent(page):
    page.click("#log-5")
    press(page, "p")
    expect(page.locator("#log-7")).to_be_disabled()
    page.click("#log-7", force=True)
    expect(page.locator("#toast")).to_contain_text("earlier message")
    press(page, "Escape")
    assert arcs(page)[5] == (3, "doubtful")


def test_enter_chooses_the_parent_whatever_was_clicked_last(page):
    page.click("#review")
    press(page, "p ArrowUp Enter")
    assert arcs(page)[5] == (2, "corrected")


def test_a_search_finds_a_parent_and_the_review_goes_on(page):
    press(page, "r p")
    search(page, "nowhere")
    press(page, "Enter")
    expect(page.locator("#undo")).to_be_disabled()
    search(page, "lettuce")
    press(page, "Enter")
    assert (arcs(page)[5], selected(page)) == ((0, "corrected"), 4)


@pytest.mark.parametrize(("name", "result"), [("Confirm", "confirmed"), ("Use", "corrected")])
def test_a_double_click_decides_once(page, name, result):
    page.click("#log-5")
    page.locator("#inspector").get_by_role("button", name=name).first.dblclick()
    assert kind(page, 5) == result


def test_choosing_one_of_two_given_parents_drops_the_other(browser):
    page = browser.show([{"text": "a"}, {"text": "b"}, {"text": "c", "reply_to": ["0", "1"]}])
    page.click("#log-2")
    press(page, "p Enter")
    assert kind(page, 2) == "corrected"
    assert records(browser.download(page).read_text())[2]["reply_to"] == ["0"]


def test_a_new_thread_leaves_the_one_whose_opener_is_missing(browser):
    page = browser.show(
        [
            {"id": "a", "text": "me too", **guess("gone", "gone", 0.6)},
            {"id": "b", "text": "lunch?", "thread": "gone"},
        ]
    )
    page.click("#log-1")
    press(page, "n")
    assert threads(page) == [[0], [1]]
    assert [m["thread"] for m in records(browser.download(page).read_text())] == ["gone", "b"]


def test_a_review_takes_the_least_sure_first_and_passes_given_links_by(page):
    page.click("#review")
    seen = []
    for key in "1cscccc":
        seen.append(selected(page))
        press(page, key)
    assert seen == [5, 4, 7, 6, 2, 1, 0]
    expect(page.locator("#mode")).to_be_hidden()
    assert threads(page) == MENDED
    press(page, "r")
    assert selected(page) == 7
    assert "Link 1 of 1" in page.inner_text("#mode")


def test_a_review_is_whole_again_after_a_search_for_a_parent(page):
    press(page, "r p")
    search(page, "lettuce")
    press(page, "Enter Escape r")
    assert page.input_value("#search") == ""
    assert "Link 1 of 6" in page.inner_text("#mode")
    search(page, "hose")
    press(page, "r")
    assert ("Link 1 of 6" in page.inner_text("#mode"), selected(page)) == (True, 4)


def test_a_review_moves_on_from_a_link_that_is_confirmed_again(page):
    press(page, "r c b c")
    assert (selected(page), kind(page, 5), kind(page, 4)) == (4, "confirmed", "inferred")


def test_a_double_click_on_a_parent_leaves_the_review_at_its_next_link(page):
    press(page, "r p")
    page.dblclick("#log-2")
    assert (arcs(page)[5], selected(page)) == ((2, "corrected"), 4)


def test_a_system_line_cannot_be_a_parent(browser):
    lines = [{"text": "hi"}, {"text": "bob has joined", "kind": "system"}, {"text": "hello"}]
    page = browser.show(lines, fragment="#message=2")
    press(page, "p")
    expect(page.locator("#log-1")).to_be_disabled()
    page.click("#log-1", force=True)
    assert page.inner_text("#toast") == "A system line cannot be a parent."
    assert arcs(page) == {}


def test_a_new_thread_takes_its_guessed_replies_out_of_a_given_one(browser):
    topic = [{"text": text, "thread": "glue"} for text in "abcde"]
    page = browser.show(replygraph.link(topic, model="previous"), fragment="#message=2")
    press(page, "n")
    assert threads(page) == [[0, 1], [2, 3, 4]]
    assert (arcs(page)[3], arcs(page)[4]) == ((2, "inferred"), (3, "inferred"))
    saved = list(convert(browser.download(page)))
    assert [m.reviewed for m in saved] == [None, None, "corrected", None, None]
    assert (saved[3].thread, saved[3].inferred) == ("2", ("reply_to",))


def test_threads_keep_their_numbers_and_colours_through_a_reload(page):
    def marks():
        colours = [style(page, f"#log-{n} .node", "backgroundColor") for n in range(8)]
        return page.locator("#log .chip").all_text_contents(), colours

    for position in (3, 2):
        page.click(f"#log-{position}")
        press(page, "n")
    press(page, "Escape")
    before = marks()
    page.reload()
    assert marks() == before
    assert before[0] == ["#1", "#2", "#1.2", "#2.2", "#1", "#2.2", "#1.2", "#3"]


def test_a_download_changes_the_corrected_links_and_nothing_else(browser, tmp_path):
    messages = garden()
    for message in messages:
        message["meta"] = {"snowflake": 2**63 + 1, "ratio": 1.0, "note": '<b> \\u003c "}, 🙂'}
    page = browser.show(messages)
    convert(messages).write(tmp_path / "before.jsonl")
    before = (tmp_path / "before.jsonl").read_bytes()
    assert browser.download(page).read_bytes() == before
    press(page, "r 1")
    expected = records(before.decode())
    del expected[5]["alternatives"]
    expected[5] |= {"reply_to": ["c"], "thread": "a", "confidence": 1, "inferred": ["thread"]}
    expected[5]["reviewed"] = "corrected"
    assert records(browser.download(page).read_text("utf-8")) == expected


def test_a_message_leaves_a_given_thread_for_the_one_of_its_new_parent(browser):
    page = browser.show(
        [
            {"id": "a", "text": "lunch?", "thread": "food", "reply_to": []},
            {"id": "b", "text": "the build is red", "thread": "work", "reply_to": []},
            {"id": "c", "text": "on it", **guess("a", "food", 0.5), "inferred": ["reply_to"]},
        ]
    )
    page.click("#log-2")
    press(page, "p ArrowDown Enter")
    linked = replygraph.link(browser.download(page), model="previous")
    assert [m.thread for m in linked] == ["food", "work", "work"]
    assert linked.messages[2].reply_to == ("b",)


def partly_known(draw):
    """Some links, starts and threads are given, as in an export."""
    messages = interleaved(30, seed=draw.randrange(99))
    threads = [m.thread for m in replygraph.link(messages, model="previous")]
    for message, thread in zip(messages, threads, strict=True):
        if draw.random() < 0.75:
            del message["reply_to"]
        if draw.random() < 0.2:
            message["thread"] = thread
    return messages


@pytest.mark.parametrize("seed", range(4))
def test_after_any_corrections_the_download_has_the_threads_on_the_screen(browser, fast, seed):
    draw = random.Random(seed)
    options = {"min_confidence": 0.6} if seed % 2 else {}
    page = browser.show(replygraph.link(partly_known(draw), model=fast, **options))
    for _ in range(12):
        page.dispatch_event(f"#log-{draw.randrange(1, 30)}", "click")
        press(page, draw.choice(["c", "n", "1", "2", "p k k Enter", "u"]))
    file = browser.download(page)
    saved = list(convert(file))
    assert partition(m.thread for m in saved) == threads(page)
    assert {index: int(m.reply_to[0][1:]) for index, m in enumerate(saved) if m.reply_to} == {
        reply: parent for reply, (parent, _) in arcs(page).items()
    }
    by_id = {m.id: m for m in saved}
    assert all(by_id[m.reply_to[0]].thread == m.thread for m in saved if m.reply_to)
    for old, new in zip(saved, replygraph.link(file, model=fast), strict=True):
        if old.reply_to is not None and "reply_to" not in old.inferred:
            assert new.reply_to == old.reply_to
        if "thread" not in old.inferred:
            assert new.thread == old.thread


@pytest.mark.parametrize("seed", range(4))
def test_the_pages_corrections_outrank_the_export_in_every_way_of_joining_them(browser, fast, seed):
    draw = random.Random(seed)
    messages = interleaved(30, seed=seed)
    topics = [f"topic {m.thread}" for m in replygraph.link(messages, model="previous")]
    for message, topic in zip(messages, topics, strict=True):
        message["thread"] = topic
        if draw.random() < 0.6 or not message["reply_to"]:
            del message["reply_to"]
    export = write_jsonl(browser.folder / "export.jsonl", messages)
    page = browser.show(replygraph.link(export, model=fast))
    for _ in range(10):
        page.dispatch_event(f"#log-{draw.randrange(1, 30)}", "click")
        press(page, draw.choice(["c", "n", "n", "p k k Enter", "p k Enter"]))
    file = browser.download(page)
    reviews = {m.id: (m.reply_to, m.reviewed) for m in convert(file) if m.reviewed}
    assert {review for _, review in reviews.values()} >= {"corrected"}
    for inputs, previous in (([export, file], None), ([file, export], None), (export, file)):
        graph = replygraph.link(inputs, model=fast, previous=previous)
        assert {m.id: (m.reply_to, m.reviewed) for m in graph if m.reviewed} == reviews
        assert partition(m.thread for m in graph) == threads(page)


def test_a_later_page_shows_the_corrections_as_the_users_own_and_keeps_them(browser, page):
    press(page, "r 1 c")
    folder, first = browser.folder, browser.download(page)
    export = write_jsonl(folder / "export.jsonl", [m | {"inferred": None} for m in garden()])
    command = ["view", export, "--previous", first, "--model", "gap", "--no-open"]
    assert invoke(*command, "-o", folder / "later.html").returncode == 0
    later = browser.open(folder / "later.html")
    assert [kind(later, n) for n in (3, 4, 5)] == ["given", "confirmed", "corrected"]
    assert (threads(later), later.inner_text("#corrections")) == (MENDED, "2")
    later.click("#log-6")
    press(later, "n")
    reviews = [m.reviewed for m in convert(browser.download(later))]
    assert reviews == [None] * 4 + ["confirmed", "corrected", "corrected", None]


def test_a_graph_shows_itself_in_a_notebook_and_corrections_download_from_there(browser, tmp_path):
    cell = convert(garden())._repr_html_()
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{cell}", "utf-8")
    notebook = browser.open(tmp_path / "notebook.html")
    frame = notebook.frames[1]
    frame.click("#log-5")
    click(frame, "Use")
    assert threads(frame) == MENDED
    expect(frame.locator("#toast")).to_contain_text("Download them before you leave")
    with notebook.expect_download() as event:
        frame.click("#download")
    assert records(event.value.path().read_text("utf-8"))[5]["reply_to"] == ["c"]


@pytest.mark.parametrize(
    ("file", "channels", "name"),
    [
        ("export.jsonl", ["help", "random"], "export"),
        ("export.corrected.jsonl", ["help", "random"], "export"),
        ("export.jsonl", ["node.js"], "node-js"),
    ],
)
def test_the_download_is_named_after_the_input_or_its_only_channel(browser, file, channels, name):
    source = write_jsonl(browser.folder / file, [{"channel": c, "text": "hi"} for c in channels])
    assert browser.download(browser.show(source)).name == f"{name}.corrected.jsonl"
