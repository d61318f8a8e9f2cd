"""The page on a phone, with the keyboard alone, and as axe judges it."""

import pytest
from helpers import ROOT
from pages import (
    DESKTOP,
    PHONE,
    SIDEWAYS,
    arcs,
    focused,
    garden,
    guess,
    lacking,
    positions,
    press,
    search,
    selected,
    two_channels,
)
from playwright.sync_api import expect

AXE = ROOT / "build/axe/node_modules/axe-core/axe.min.js"
SERIOUS_FAULTS = """async () => {
  const { violations } = await axe.run({ resultTypes: ["violations"] });
  return violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].target}`);
}"""
OUT_OF_REACH = """(all) => all
  .filter((each) => {
    const { left, right, height } = each.getBoundingClientRect();
    return left < 0 || right > innerWidth || height < 44;
  })
  .map((each) => each.id || each.textContent)"""
LONG = {"channel": "garden", "time": "2026-05-06T09:00:00Z", "text": "a line\n" * 200}

on_a_phone = pytest.mark.parametrize("size", [PHONE, SIDEWAYS], ids=["upright", "sideways"])


def out_of_reach(page):
    controls = ":is(button, select, input:not([type=checkbox])):visible"
    return page.locator(controls).evaluate_all(OUT_OF_REACH)


@on_a_phone
def test_a_phone_reads_on_the_whole_screen_and_corrects_on_a_sheet(browser, size):
    page = browser.show(garden())
    page.set_viewport_size(size)
    assert page.locator("#log").bounding_box()["height"] >= size["height"] - 52
    page.click("button[data-view=threads]")
    page.click("#thread-2")
    whole = page.locator("#tree").bounding_box()
    assert (whole["width"], whole["height"] >= size["height"] - 104) == (size["width"], True)
    page.click("#tree-5")
    expect(page.locator("#tree-5")).to_be_in_viewport(ratio=1)
    assert out_of_reach(page) == []
    page.get_by_role("button", name="Close").click()
    assert positions(page, "#tree .message") == [1, 3, 5]
    assert page.locator("#tree").bounding_box() == whole
    page.click("#tree-5")
    page.get_by_role("button", name="Other parent").click()
    page.click("#log-2")
    assert arcs(page, "#tree")[5] == (2, "corrected")


@on_a_phone
def test_every_control_of_a_phone_is_on_the_screen_and_large_enough(browser, size):
    page = browser.show([*garden(), LONG | {"author": "w" * 90, "text": "x" * 500}])
    page.set_viewport_size(size)
    expect(page.locator("#since")).to_be_hidden()
    for tab in page.locator("#views button").all():
        tab.click()
        assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
        assert out_of_reach(page) == []
    for panel, inside in (("tools", "#load"), ("filters", "#until")):
        page.click(f"#show-{panel}")
        expect(page.locator(inside)).to_be_in_viewport(ratio=1)
        assert out_of_reach(page) == []


def test_the_tools_and_the_marks_of_threads_fit_in_the_narrowest_two_columns(browser):
    page = browser.show([*garden()[:7], LONG | {"text": "anyone?", "thread": "a"}])
    page.set_viewport_size({"width": 760, "height": 700})
    page.click("#log-0")
    page.get_by_role("button", name="Unanswered").click()
    for part in ("#show-help", "#thread-1 .badge"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)


def test_back_on_a_phone_returns_to_the_same_place_in_the_list_of_threads(browser):
    page = browser.show(two_channels(), fragment="#channel=north&message=m0")
    page.set_viewport_size(PHONE)
    page.click("button[data-view=threads]")
    page.locator("#thread-30").scroll_into_view_if_needed()
    before = page.locator("#thread-30").bounding_box()
    page.click("#thread-30")
    page.go_back()
    assert page.locator("#thread-30").bounding_box() == before


@pytest.mark.parametrize(("size", "view"), [(DESKTOP, "log"), (PHONE, "tree")])
def test_enter_leads_from_a_thread_to_its_messages_and_on_to_their_details(browser, size, view):
    page = browser.show(garden())
    page.set_viewport_size(size)
    if size == PHONE:
        page.click("button[data-view=threads]")
    page.focus("#thread-list")
    press(page, "ArrowDown ArrowDown Enter")
    assert (focused(page), positions(page, f"#{view} [aria-selected=true]")) == (view, [1])
    press(page, "Enter")
    expect(page.locator("#inspector .full")).to_be_focused()
    press(page, "Escape")
    assert (focused(page), positions(page, f"#{view} [aria-selected=true]")) == (view, [1])


def test_the_keys_scroll_a_long_message_in_the_log_and_the_tree(browser):
    page = browser.show([LONG, LONG | {"text": "the next"}])
    press(page, "j a")
    for key, view in (("t", "tree"), ("l", "log")):
        press(page, key)
        assert focused(page) == view
        for scrolling in ("ArrowDown", "PageDown"):
            before = page.evaluate("document.activeElement.scrollTop")
            press(page, scrolling)
            expect(page.locator(f"#{view}")).not_to_have_js_property("scrollTop", before)
    assert selected(page) == 0


def test_the_keys_for_messages_do_nothing_in_the_view_of_people(browser):
    page = browser.show(garden(), fragment="#message=f")
    press(page, "w ArrowDown j ArrowLeft n")
    assert (focused(page), page.is_disabled("#undo")) == ("people-view", True)
    press(page, "l")
    assert selected(page) == 5


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_axe_finds_no_serious_fault_in_any_view(browser, scheme):
    if not AXE.exists():
        lacking("axe-core in build/axe")
    joined = {"channel": "yard", "text": "ann has joined", "kind": "system"}
    folded = LONG | {"channel": "yard", "id": "long"} | guess(None, "long", 0.3)
    page = browser.show([*garden(), joined, folded])
    page.emulate_media(color_scheme=scheme)
    page.evaluate(AXE.read_text("utf-8"))
    faults = {}

    def judge(name):
        page.evaluate("document.getAnimations().forEach((each) => each.finish())")
        faults[name] = page.evaluate(SERIOUS_FAULTS)

    judge("log")
    press(page, "r 1")
    judge("review")
    press(page, "p")
    search(page, "slugs")
    judge("choosing a parent")
    press(page, "Escape Escape ?")
    judge("help")
    press(page, "Escape")
    search(page, "nowhere")
    judge("no match")
    press(page, "Escape")
    page.click("#log-0")
    press(page, "v")
    for tab in page.locator("#views button:visible").all()[1:]:
        tab.click()
        judge(tab.inner_text())
    page.set_viewport_size(PHONE)
    page.click("button[data-view=threads]")
    page.click("#show-filters")
    judge("a phone's threads and filters")
    page.click("#thread-1")
    page.click("#tree-2")
    page.click("#show-tools")
    judge("a phone's sheet and tools")
    assert {name: own for name, own in faults.items() if own} == {}
