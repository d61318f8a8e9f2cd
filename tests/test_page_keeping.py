"""Corrections outlast the page: in the browser's storage, and through a download."""

import json

import pytest
from helpers import EXAMPLE, ROOT, as_lines, records, save
from pages import arcs, garden, press, reviews, stored_by_a_release, threads
from playwright.sync_api import expect

import replygraph

MENDED = [[0, 2, 4, 5, 6], [1, 3], [7]]
LOG = EXAMPLE.read_text().splitlines(keepends=True)
TWO_MORE = ["[18:09] <ilse> bram: I have it\n", "[18:09] <bram> thanks\n"]
IN_WORKSHOP = {3: "corrected", 4: "confirmed", 15: "corrected"}  # what tests/stored has


@pytest.fixture
def page(browser):
    """With 5 corrected to answer 2, and 4 confirmed."""
    page = browser.show(garden())
    press(page, "r 1 c Escape")
    return page


@pytest.fixture
def workshop(tmp_path):
    def link(lines=LOG):
        return replygraph.link(save(tmp_path / "workshop.log", "".join(lines)), model="previous")

    return link


def storage(page):
    return page.evaluate("({ ...localStorage })")


def store(page, values):
    page.evaluate("(values) => Object.assign(localStorage, values) && 0", values)
    page.reload()


def forget(page):
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    page.reload()


def load(page, content):
    """Gives what the page says to it."""
    page.evaluate("document.getElementById('toast').replaceChildren()")
    data = content if isinstance(content, bytes) else content.encode()
    page.set_input_files("#file", {"name": "a.jsonl", "mimeType": "text/plain", "buffer": data})
    expect(page.locator("#toast")).to_contain_text("a.jsonl")
    return page.inner_text("#toast")


def test_corrections_and_their_undo_outlast_a_reload(page):
    page.reload()
    assert (threads(page), reviews(page)) == (MENDED, {4: "confirmed", 5: "corrected"})
    press(page, "u")
    page.reload()
    assert reviews(page) == {5: "corrected"}


def test_corrections_follow_the_messages_not_the_file_or_the_model(browser, page):
    anew = browser.show(replygraph.link(garden(), model="previous"), "anew.html")
    assert arcs(anew)[5] == (2, "corrected")


def test_corrections_appear_on_a_longer_log_and_on_one_whose_ids_have_shifted(browser, workshop):
    page = browser.show(workshop(), fragment="#message=9")
    press(page, "p k k Enter j j j j j j n")
    browser.make_anew(page, workshop(LOG + TWO_MORE))
    assert (reviews(page), arcs(page)[9][0]) == ({9: "corrected", 15: "corrected"}, 6)
    browser.make_anew(page, workshop(LOG[5:] + TWO_MORE))
    assert (reviews(page), arcs(page)[4][0]) == ({4: "corrected", 10: "corrected"}, 1)
    browser.make_anew(page, workshop(LOG[8:] + TWO_MORE))
    assert "not shown" in page.inner_text("#log-1")
    assert records(browser.download(page).read_text())[1]["reply_to"] == ["6~"]


def test_corrections_appear_on_a_page_of_one_channel_and_come_back_from_it(browser):
    both = garden() + [m | {"channel": "yard"} for m in garden()]
    page = browser.show(both, fragment="#channel=yard&message=f")
    press(page, "1")
    browser.make_anew(page, both[:8])
    assert reviews(page) == {}
    browser.make_anew(page, both[8:])
    assert reviews(page) == {5: "corrected"}
    press(page, "r c")
    browser.make_anew(page, both)
    assert reviews(page) == {12: "confirmed", 13: "corrected"}


def test_a_correction_outlasts_an_edit_and_another_time_zone(browser, page):
    later = [m | {"time": m["time"].replace("T10", "T12")[:-1] + "+02:00"} for m in garden()]
    later[5]["text"] += " (edited)"
    browser.make_anew(page, later)
    assert arcs(page)[5] == (2, "corrected")


def test_corrections_never_appear_on_another_chat_with_the_same_ids(browser, page):
    other_words = [m | {"text": m["text"].upper()} for m in garden()]
    other_day = [m | {"time": m["time"].replace("05-04", "05-11")} for m in garden()]
    for other in (other_words, other_day):
        browser.make_anew(page, other)
        assert reviews(page) == {}
        press(page, "r n")
    browser.make_anew(page, garden())
    assert arcs(page)[5] == (2, "corrected")


def test_a_common_line_with_no_time_does_not_make_two_chats_one(browser):
    page = browser.show([{"text": text} for text in ("tea?", "yes", "good")], fragment="#message=1")
    press(page, "n")
    browser.make_anew(page, [{"text": text} for text in ("rain?", "yes", "good")])
    assert reviews(page) == {}
    browser.make_anew(page, [{"text": text} for text in ("tea?", "yes", "good", "milk?")])
    assert reviews(page) == {1: "corrected"}


def test_each_tab_undoes_its_own_steps_and_names_them(browser, page):
    other = browser.open(browser.folder / "page.html", "#message=g")
    press(other, "n k k n")
    expect(page.locator("#log-4 .pill")).to_have_text("corrected")
    press(page, "u")
    assert page.inner_text("#toast") == (
        "Not undone: the confirmation of eli’s “beer traps also catch slugs”. "
        "Another tab has changed it since."
    )
    press(page, "u")
    assert (
        page.inner_text("#toast") == "Undone: the new parent of ann’s “thanks, copper tape it is”."
    )
    expect(other.locator("#log-5 .pill")).to_have_text("40% ?")
    assert reviews(page) == reviews(other) == {4: "corrected", 6: "corrected"}


@pytest.mark.parametrize("version", [1, 2])
def test_stored_corrections_of_each_format_open_and_reach_a_later_export(
    browser, workshop, version
):
    page = browser.show(workshop())
    store(page, stored_by_a_release(version))
    assert (reviews(page), arcs(page)[3][0]) == (IN_WORKSHOP, 0)
    browser.make_anew(page, workshop(LOG + TWO_MORE))
    assert reviews(page) == IN_WORKSHOP
    expect(page.locator("#offer")).to_be_hidden()


def test_format_1_is_left_as_it_is_and_only_its_new_steps_come_over_again(browser, workshop):
    ((key, text),) = stored_by_a_release(1).items()
    page = browser.show(workshop(), fragment="#message=3")
    store(page, {key: text})
    press(page, "x")
    assert storage(page)[key] == text
    later = json.loads(text)
    later["steps"].append({"channel": "workshop", "id": "7", "reply_to": []})
    store(page, {key: json.dumps(later)})
    assert reviews(page) == {4: "confirmed", 7: "corrected", 15: "corrected"}


def test_format_1_of_another_export_comes_over_only_if_the_user_says_so(browser, workshop):
    page = browser.show(workshop([line.upper() for line in LOG]))
    store(page, stored_by_a_release(1))
    expect(page.locator("#offer")).to_contain_text("3 corrections")
    page.get_by_role("button", name="No", exact=True).click()
    page.reload()
    assert (reviews(page), page.is_hidden("#offer")) == ({}, True)
    browser.make_anew(page, workshop(LOG + TWO_MORE))
    page.get_by_role("button", name="Yes, use them").click()
    page.reload()
    assert (reviews(page), page.is_hidden("#offer")) == (IN_WORKSHOP, True)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_corrections_that_cannot_be_read_are_never_overwritten(browser, workshop, version):
    page = browser.show(workshop(), fragment="#message=7")
    key = min(stored_by_a_release(version))
    for text in ('{"version": 3, "steps": []}', '{"version": 1, "st'):
        store(page, {key: text})
        expect(page.locator("#toast")).to_contain_text("left alone")
        press(page, "n")
        assert (reviews(page), storage(page)[key]) == ({7: "corrected"}, text)


def test_a_page_of_a_download_shows_its_corrections_as_such_in_any_browser(browser, page):
    file = browser.download(page)
    forget(page)
    browser.make_anew(page, file)
    assert (threads(page), reviews(page)) == (MENDED, {4: "confirmed", 5: "corrected"})


def test_a_download_loads_into_a_later_page_as_one_step(browser, page):
    text = browser.download(page).read_text()
    browser.make_anew(page, [*garden(), {"channel": "garden", "text": "more"}])
    forget(page)
    press(page, "r n Escape")
    before = reviews(page)
    page.click("#log-5")
    press(page, "n")
    assert load(page, text) == "Loaded 2 corrections from a.jsonl, 1 in place of yours."
    page.reload()
    assert (reviews(page), arcs(page)[5][0]) == (before | {4: "confirmed", 5: "corrected"}, 2)
    assert load(page, text) == "Nothing is new in a.jsonl."
    press(page, "u")
    assert page.inner_text("#toast") == "Undone: loading 2 corrections."
    assert (reviews(page), 5 in arcs(page)) == (before | {5: "corrected"}, False)


def test_a_download_of_the_first_release_loads_and_says_what_has_no_place(browser, workshop):
    page = browser.show(workshop(LOG[:12]))
    assert load(page, (ROOT / "tests/stored/downloaded-v1.jsonl").read_bytes()) == (
        "Loaded 2 corrections from a.jsonl. It has 1 more, of messages that this page lacks."
    )
    assert reviews(page) == {3: "corrected", 4: "confirmed"}


def test_a_damaged_or_foreign_file_is_refused_with_its_cause_and_changes_nothing(page):
    good = [m | {"reviewed": "corrected", "reply_to": []} for m in garden()]

    def ending_in(**changes):
        return as_lines([*good[:7], good[7] | changes])

    before = storage(page), reviews(page)
    for content, cause in (
        (as_lines(good)[:-20], "line 8: it is cut off or damaged"),
        (ending_in(reply_to="a"), 'line 8: its "reply_to" is not a list of ids'),
        (ending_in(reply_to=["h"]), "line 8: it answers itself or a later message"),
        (ending_in(reviewed="yes"), 'line 8: its "reviewed" is neither'),
        (ending_in(id="a"), "line 8: its id is that of an earlier line"),
        ("null", 'line 1: it has no "channel"'),
        ("<!doctype html>", "line 1: it is not JSON Lines"),
        (b"PK\x03\x04\xff", "it is not text in UTF-8"),
        ("\n", "it is empty"),
        (as_lines(garden()), "it holds no correction"),
        (as_lines([m | {"text": "other"} for m in good]), "its corrections are of another chat"),
    ):
        assert f"a.jsonl was not loaded: {cause}" in load(page, content)
        assert (storage(page), reviews(page)) == before
