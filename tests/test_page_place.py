"""The page keeps the reader's place: in its address, in the history, and through a search."""

import pytest
from pages import fragment, garden, positions, press, search, selected, two_channels
from playwright.sync_api import expect

FAR_DOWN = "#channel=south&message=m151&channels=all"  # at position 351
# The topmost message, once the page has noted that it lies far above that one.
NOTED_TOP = """new Promise(function look(done, fail, tries = 400) {
  const position = history.state?.bookmarks.scrolledTo?.position;
  if (position < 300) done(position);
  else if (tries > 0) setTimeout(look, 50, done, fail, tries - 1);
  else fail(new Error("the place was not noted"));
})"""


@pytest.fixture
def page(browser):
    return browser.show(two_channels(), fragment=FAR_DOWN)


def controls(page):
    names = ("search", "channel", "person", "since", "thread-kind", "thread-order")
    return [page.input_value(f"#{name}") for name in names]


def test_an_address_opens_the_page_with_its_message_in_view_and_chosen(browser):
    messages = two_channels()
    for message in messages[200:]:
        message["channel"] = "c++ & #süd/%"
    messages[-21]["id"] = "$a=b c+d"
    own = "#channel=c%2B%2B%20%26%20%23s%C3%BCd%2F%25&message=%24a%3Db%20c+d"
    page = browser.show(messages, fragment=own)
    assert page.inner_text("#log [aria-selected=true] .text") == "note 179"
    expect(page.locator("#log [aria-selected=true]")).to_be_in_viewport(ratio=1)
    assert page.inner_text("#toast") == ""


def test_an_address_of_what_the_page_lacks_says_so(page):
    for own, lacking in {
        "#channel=south&message=m999": "message “m999”",
        "#channel=east&message=m1": "channel “east”",
        "#message=%E0%A4%A": "message “%E0%A4%A”",
    }.items():
        page.goto(page.url.partition("#")[0] + own)
        expect(page.locator("#toast")).to_contain_text(f"not on this page: {lacking}.")
        assert (positions(page, "#log [aria-selected=true]"), fragment(page)) == ([], own)


def test_the_link_to_a_message_or_a_thread_can_be_copied(page):
    def copied(button, kind):
        button.click()
        expect(page.locator("#toast")).to_contain_text(f"Copied the link to this {kind}")
        press(page, "/ Control+v")
        link = page.input_value("#search")
        press(page, "Escape")
        return link.removeprefix(page.url.partition("#")[0])

    # The two kinds take turns, so that neither the last toast nor the last link can pass.
    of_thread = "#channel=south&message=m150&view=tree"
    assert copied(page.get_by_role("button", name="Copy link to thread"), "thread") == of_thread
    assert copied(page.get_by_role("button", name="Copy link", exact=True), "message") == (
        "#channel=south&message=m151"
    )
    press(page, "t")
    assert copied(page.locator("#tree-heading button"), "thread") == of_thread


def test_back_forward_and_a_reload_keep_the_controls_and_the_lists_together(page):
    def look():
        shown = page.get_attribute("#app", "data-view"), page.inner_text("#matches")
        return shown, controls(page), page.inner_text("#thread-kind :checked")

    seen = [look()]
    for change in (
        lambda: page.select_option("#channel", label="north"),
        lambda: page.select_option("#person", label="bob"),
        lambda: page.fill("#since", "2026-05-02"),
        lambda: search(page, "gate"),
        lambda: page.select_option("#thread-order", "latest"),
        lambda: page.click("button[data-view=people]"),
    ):
        change()
        seen.append(look())
    assert [matches for (_, matches), *_ in seen[1:5]] == [f"{n} matches" for n in (200, 67, 34, 4)]
    page.reload()
    assert look() == seen[-1]
    for earlier in reversed(seen[:-1]):
        page.go_back()
        assert look() == earlier
    assert selected(page) == 351
    for later in seen[1:]:
        page.go_forward()
        assert look() == later


def test_a_run_of_steps_is_one_step_back_even_with_the_key_held(page):
    press(page, "k " * 60)
    expect(page).to_have_url(page.url.partition("#")[0] + "#channel=south&message=m91&channels=all")
    page.go_back()
    assert selected(page) == 351


def test_a_reload_and_back_return_to_where_the_log_was_scrolled(page):
    page.evaluate("document.getElementById('log').scrollTop -= 9000")
    top = page.locator(f"#log-{page.evaluate(NOTED_TOP)}")
    before = top.bounding_box()
    page.reload()
    assert top.bounding_box() == before
    search(page, "gate")
    page.go_back()
    assert top.bounding_box() == before


def test_the_end_of_a_search_returns_to_the_message_chosen_before(page):
    before = page.locator("#log-351").bounding_box()
    for keys, end in (
        ("Enter", lambda: page.click("#clear")),
        ("Enter", lambda: press(page, "Escape")),
        ("", lambda: page.click("#clear")),
        ("", lambda: press(page, "Escape")),
    ):
        page.fill("#search", "gate")
        press(page, keys)
        expect(page.locator("#matches")).to_have_text("40 matches")
        end()
        assert (selected(page), page.locator("#log-351").bounding_box()) == (351, before)


def test_a_match_that_the_user_chose_outlasts_the_search(page):
    search(page, "gate")
    page.click("#log-23")
    page.click("#clear")
    assert (selected(page), 24 in positions(page)) == (23, True)


@pytest.mark.parametrize(("query", "seventh", "eighth"), [("gate", 63, 73), ("note", 7, 8)])
def test_the_matches_go_on_from_where_they_were_left(page, query, seventh, eighth):
    search(page, query)
    press(page, "ArrowDown " * 6 + "ArrowLeft")
    assert selected(page) == seventh - 1
    press(page, "Escape ArrowDown")
    assert selected(page) == eighth


def test_another_channel_leaves_the_chosen_thread_behind(page):
    page.select_option("#channel", label="north")
    page.click("button[data-view=tree]")
    press(page, "ArrowDown")
    assert positions(page, "#tree .message") == [0, 1, 2, 3, 4]
    assert page.inner_text("#channel :checked") == "north"


def test_a_page_of_one_channel_needs_only_the_id(browser):
    page = browser.show(garden(), fragment="#message=f")
    assert selected(page) == 5
    press(page, "j")
    assert fragment(page) == "#channel=garden&message=g"
