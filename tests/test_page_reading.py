import pytest
from helpers import ROOT, interleaved
from pages import (
    PAINTED,
    arcs,
    garden,
    guess,
    positions,
    press,
    search,
    selected,
    style,
    threads,
    two_channels,
)
from playwright.sync_api import expect

import replygraph


@pytest.fixture
def page(browser):
    return browser.show(garden())


def test_the_log_keeps_its_order_with_an_arc_for_each_reply(page):
    assert page.locator("#log .text").all_text_contents() == [m["text"] for m in garden()]
    assert arcs(page) == {
        2: (0, "inferred"),
        3: (1, "given"),
        4: (0, "inferred"),
        5: (3, "doubtful"),
        6: (2, "inferred"),
    }
    assert page.inner_text("#totals") == "8 messages · 3 threads"
    assert page.inner_text("#log .divider") == "Monday, 4 May 2026"


def test_a_thread_has_a_colour_and_a_number_of_its_own(page):
    colours = [style(page, f"#log-{position} .node", "backgroundColor") for position in (0, 2, 1)]
    assert colours[0] == colours[1] != colours[2]
    assert threads(page) == [[0, 2, 4, 6], [1, 3, 5], [7]]


def test_kinds_of_link_differ_in_their_words_and_lines_not_in_colour_alone(page):
    assert [page.inner_text(f"#log-{n} .pill") for n in (3, 2, 5)] == ["given", "90%", "40% ?"]
    lines = {
        tuple(style(page, f"#log [data-from='{n}']", s) for s in ("strokeWidth", "strokeDasharray"))
        for n in (3, 2, 5)
    }
    assert len(lines) == 3


def test_choosing_a_message_lights_its_ancestors_and_replies(page):
    page.click("#log-2")
    assert positions(page, "#log .message.lit") == [0, 2, 6]
    press(page, "ArrowLeft")
    assert positions(page, "#log .message.lit") == [0, 2, 4, 6]
    press(page, "Escape")
    assert positions(page, "#log .lit, #log .dim") == []


def test_the_tree_shows_one_thread_with_each_reply_below_its_parent(page):
    page.click("#log-4")
    page.click("[data-view=tree]")
    assert positions(page, "#tree .message") == [0, 2, 6, 4]
    assert [page.get_attribute(f"#tree-{n}", "aria-level") for n in (0, 2, 6, 4)] == list("1232")
    assert arcs(page, "#tree").keys() == {2, 4, 6}
    page.click("#thread-2")
    assert positions(page, "#tree .message") == [1, 3, 5]


def test_an_inferred_link_has_its_evidence_and_runners_up(page):
    page.click("#log-2")
    assert page.locator("#inspector .evidence").first.locator("li").all_inner_texts() == [
        "Reply mentions ann",
        "Shared: slugs",
        "2 messages up, 4 min earlier",
    ]
    page.click("#log-5")
    expect(page.locator("#inspector .card:has(.odds)")).to_contain_text(
        ["copper tape stops slugs", "Starts a thread"]
    )
    assert page.locator("#inspector .odds b").all_inner_texts() == ["35%", "20%"]


def test_the_list_tells_what_a_thread_is_about_and_who_is_in_it(page):
    assert page.inner_text("#thread-1 h3 bdi") == "how do I keep slugs off the lettuce?"
    assert page.inner_text("#thread-1 .people") == "ann, cyd, eli"
    assert page.text_content("#thread-1 footer > :first-child") == "4 messages · 12 min"


def test_search_is_blind_to_case_and_accents_and_takes_phrases(page):
    for query, found in {
        "SLUGS": [0, 2, 4],
        "cafe": [3],
        "tape copper": [2, 5],
        '"tape it"': [5],
        "eli": [4],
        ".*": [],
    }.items():
        search(page, query)
        assert positions(page) == found, query
    expect(page.locator("#no-matches")).to_be_visible()


def test_search_takes_what_people_can_type(browser):
    texts = ["it\u2019s fine", "Łódź", "smørrebrød", "Straße", "ΟΔΟΣ"]
    page = browser.show([*({"text": text} for text in texts), {"text": "", "author_id": "U77"}])
    queries = ["“it's fine”", "lodz", "smorrebrod", "STRASSE", "οδος", "u77"]
    for position, query in enumerate(queries):
        search(page, query)
        assert positions(page) == [position], query


def test_a_quoted_word_is_a_whole_word(browser):
    texts = ["that", "Ha!", "haha", "há, sí", "これはhaです", "日本語です", "aha-ha"]
    page = browser.show([{"text": text} for text in texts])
    for query, found in {'"ha"': [1, 3, 4, 6], "ha": [0, 1, 2, 3, 4, 6], '"本語"': [5]}.items():
        search(page, query)
        assert positions(page) == found, query


def test_search_finds_a_thread_by_its_title_or_number_and_a_message_by_its_id(browser):
    later = {"channel": "garden", "time": "2026-05-04T11:00:00Z"}
    topic = {"id": "4711", "text": "soon", "thread": "Compost rota"} | later
    page = browser.show([*garden(), topic])
    for query, found in {
        page.inner_text("#thread-1 h3 bdi"): [0],
        'catch "slu…': [4],
        "compost ROTA": [8],
        "#2": [1, 3, 5],
        "4711": [8],
        "471": [],
    }.items():
        search(page, query)
        assert positions(page) == found, query
    search(page, "e")  # a letter of many messages, and the id of one
    assert selected(page) == 4


def test_a_guess_that_came_without_runners_up_says_how_to_get_them(page):
    page.click("#log-1")
    expect(page.locator("#inspector")).to_contain_text("--model")
    page.click("#log-2")
    expect(page.locator("#inspector")).not_to_contain_text("--model")


def test_a_match_is_marked_and_can_be_seen_in_its_context(page):
    search(page, "beer")
    assert page.locator("#log mark").all_inner_texts() == ["beer"]
    assert page.locator("#thread-list .thread").count() == 1
    page.get_by_role("button", name="Show in context").click()
    assert (positions(page), selected(page)) == (list(range(8)), 4)
    press(page, "Escape")
    assert positions(page) == [4]


def test_filters_by_channel_person_and_date_add_up(browser):
    page = browser.show(
        [
            {"channel": channel, "author": author, "text": "hi", "time": f"2026-05-0{day}T09:00"}
            for channel in ("north", "south")
            for day in (1, 2, 3)
            for author in ("ann", "bob")
        ]
    )
    page.select_option("#channel", label="south")
    assert positions(page) == [6, 7, 8, 9, 10, 11]
    page.select_option("#person", label="bob")
    assert positions(page) == [7, 9, 11]
    page.fill("#since", "2026-05-02")
    assert positions(page) == [9, 11]
    page.fill("#until", "2026-05-02")
    assert positions(page) == [9]
    page.click("#clear")
    assert len(positions(page)) == 12


@pytest.mark.parametrize(
    ("times", "kind", "last"),
    [
        (["2026-05-04T23:00:00+02:00", "2026-05-06T01:00:00+02:00"], "date", "2026-05-06"),
        (["2026-05-04T09:00:00", "2026-05-04T10:00:00"], "time", ""),
        (["09:00", None], "time", ""),
    ],
)
def test_a_period_is_in_days_only_where_there_are_several(browser, times, kind, last):
    until = browser.show([{"text": "hi", "time": time} for time in times]).locator("#until")
    assert (until.get_attribute("type"), until.get_attribute("max")) == (kind, last)


def test_a_period_that_ends_before_it_begins_says_so(browser):
    page = browser.show(two_channels(), fragment="#from=2026-05-02&to=2026-05-01")
    for part in ("#matches", "#no-matches", "#no-threads"):
        assert page.inner_text(part) == "“From” is after “to”."
    press(page, "w")
    assert page.inner_text("#people-view") == "“From” is after “to”."


def test_channels_with_a_long_start_in_common_are_told_apart(browser):
    names = ["regional-channels--austria", "regional-channels--france-ara", "rules"]
    names += [
        "regional-channels--france-aquitaine",
        "project-backend-team-1",
        "project-backend-team-2",
    ]
    page = browser.show([{"channel": name, "text": "hi"} for name in names])
    short = {"…austria", "…france-ara", "…france-aquitaine", "rules", "…team-1", "…team-2"}
    assert set(page.locator("#thread-list .channel").all_inner_texts()) == short
    assert set(page.locator("#channel option").all_inner_texts()) == {*short, "All channels"}


def test_the_menu_of_people_follows_the_channel(browser):
    people = [("north", "ann"), ("north", "bob"), ("south", "cyd"), ("south", "dee")]
    page = browser.show([{"channel": c, "author": a, "text": "hi"} for c, a in people])
    page.select_option("#channel", label="south")
    assert page.locator("#person option").all_inner_texts() == ["Everyone", "cyd", "dee"]


def test_the_tree_and_the_list_of_threads_show_dates(browser):
    messages = garden()[:5]
    messages[4]["time"] = "2026-06-20T08:30:00Z"
    page = browser.show(messages, fragment="#message=a&view=tree")
    assert page.locator("#thread-list time").all_inner_texts() == [
        "4 May – 20 Jun 2026",
        "4 May 2026",
    ]
    assert page.locator("#tree time").all_inner_texts() == [
        "4 May 2026, 10:00",
        "4 May 2026, 10:04",
        "20 Jun 2026, 08:30",
    ]
    page.click("#thread-2")
    assert page.inner_text("#tree-heading time") == "4 May 2026"
    assert page.locator("#tree time").all_inner_texts() == ["10:02", "10:06"]


def test_a_meeting_is_filtered_by_its_minutes(browser):
    page = browser.show([{"text": "yes", "time": seconds} for seconds in (5, 130, 190, 700)])
    page.fill("#since", "2")
    page.fill("#until", "10")
    press(page, "Enter")
    assert positions(page) == [1, 2]


def test_who_replies_to_whom_is_a_picture_and_a_table(page):
    page.click("[data-view=people]")
    rows = page.locator("#pairs tbody tr").all_inner_texts()
    assert sorted(map(str.split, rows)) == [
        ["ann", "dee", "1"],
        ["cyd", "ann", "1"],
        ["dee", "bob", "1"],
        ["eli", "ann", "1"],
    ]
    assert page.locator("#people-view .arrow").count() == 4
    page.locator("#pairs td button", has_text="bob").click()
    assert page.locator("#people-view .arrow").count() == 1


@pytest.mark.parametrize("table", ["#helpers", "#pairs"])
def test_a_double_click_on_a_name_filters_by_that_person(page, table):
    press(page, "w")
    page.locator(f"{table} td button", has_text="dee").first.dblclick()
    assert page.inner_text("#person :checked") == "dee"


def test_a_topic_model_colours_words_by_topic_and_role(browser, monkeypatch):
    model = replygraph.load_model(ROOT / "tests/stored/model-v1-topics")
    leanings = {"butter": 0.9, "should": -0.5, "try": 0.1}  # that model is too small to have topics
    monkeypatch.setattr(
        type(model.words), "leanings", lambda _, words, *__: list(map(leanings.get, words))
    )
    chat = [{"text": "what is the oven for garlic sauce ?"}, {"text": "🙂 you should try butter ."}]
    page = browser.show(replygraph.link(chat, model=model))
    topic, role = (page.locator(f"#log-1 .{name}").all_inner_texts() for name in ("topic", "role"))
    assert (topic, role) == (["butter"], ["should"])
    lines = {style(page, f"#log .{name}", "textDecorationStyle") for name in ("topic", "role")}
    assert lines == {"solid", "dotted"}
    page.uncheck("#colours")
    assert page.locator("#log .topic, #log .role").count() == 0


def test_the_theme_follows_the_system_until_it_is_chosen(page):
    light = style(page, "#log", "backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert style(page, "#log", "backgroundColor") != light
    page.click("#theme")
    page.reload()
    assert style(page, "#log", "backgroundColor") == light


def test_each_message_runs_in_its_own_direction(browser):
    page = browser.show([{"author": "נועה", "text": "איפה המפתח?"}, {"text": "in the shed"}])
    assert [style(page, f"#log-{n} .text", "direction") for n in (0, 1)] == ["rtl", "ltr"]


def test_a_long_message_is_folded_with_its_code_still_code_and_unfolds_by_a_key(browser):
    text = "it fails:\n```" + "at line 1\n" * 40 + "the end```"
    page = browser.show([{"text": text}])
    assert page.inner_text("#log .code").endswith("at line 1…")
    press(page, "j a")
    assert page.text_content("#log .text") == text


def test_a_system_line_names_who_caused_it_once(browser):
    texts = ["ann joined", "set the topic"]
    page = browser.show([{"text": text, "author": "ann", "kind": "system"} for text in texts])
    assert [each.count("ann") for each in page.locator("#log .bubble").all_inner_texts()] == [1, 1]


def test_a_long_log_keeps_few_rows_and_reaches_each_without_a_gap(browser):
    messages = interleaved(3000)
    messages[2900] |= guess("m2890", None, 0.1)
    page = browser.show(messages)
    assert page.inner_text("#totals").startswith("3,000 messages")
    reached = set()
    for move in ("= 1e9", "-= 700", "-= 700", "= 50000", "+= 700", "= 0"):
        page.evaluate(f"document.getElementById('log').scrollTop {move}")
        page.evaluate(PAINTED)
        shown = positions(page)
        assert shown == list(range(shown[0], shown[-1] + 1))
        assert len(shown) < 100
        log, rows = (page.locator(each).bounding_box() for each in ("#log", "#log .rows"))
        assert rows["y"] <= log["y"] + 1
        assert rows["y"] + rows["height"] >= log["y"] + log["height"] - 1
        reached.update(shown)
    assert {0, 2999} <= reached
    press(page, "r")
    expect(page.locator("#log-2900")).to_be_in_viewport()


def test_an_empty_result_says_so(browser):
    page = browser.show(replygraph.link(garden(), model="previous", since="2030-01-01"))
    expect(page.get_by_role("heading")).to_have_text(["No messages"])
