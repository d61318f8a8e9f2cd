"""The page shows who is waiting, and takes the user's word on questions and answers."""

import numpy as np
import pytest
from help_channel import HELP, help_channel
from helpers import EXAMPLE, as_lines, chat, records
from pages import PHONE, focused, fragment, positions, press, search, selected
from playwright.sync_api import expect

import replygraph
from replygraph.api import convert
from replygraph.arrays import NEVER
from replygraph.models.base import QuestionScores
from replygraph.questions import finding

MARKS = """(all) => all.flatMap((row) =>
  [...row.querySelectorAll(".badge")].map((badge) => [+row.dataset.position, badge.dataset.status])
)"""
AT_FIRST = {0: "solved", 3: "answer", 5: "unanswered", 7: "answered", 8: "answer"}


@pytest.fixture
def page(browser):
    return browser.show(help_channel())


def marks(page, view="#log"):
    return dict(page.locator(f"{view} .message").evaluate_all(MARKS))


def listed(page):
    return positions(page, "#questions .question")


def ranking(page):
    rows = page.locator("#helpers tbody tr").all_inner_texts()
    return [row.split("\t") for row in (each.replace("\n", "") for each in rows)]


def load(page, messages):
    content = as_lines(messages).encode()
    page.set_input_files("#file", {"name": "a.jsonl", "mimeType": "text/plain", "buffer": content})


def test_the_list_the_log_and_the_threads_agree_on_each_question(page):
    assert marks(page) == AT_FIRST
    badges = page.locator("#thread-list .badge").all_inner_texts()
    assert [badge.split()[0] for badge in badges] == ["Solved", "Unanswered", "Answered"]
    page.select_option("#thread-kind", "unanswered")
    expect(page.locator("#thread-list h3 bdi")).to_have_text([HELP[5][3]])
    press(page, "Escape q")
    assert page.locator("#questions .status .badge").all_inner_texts() == badges
    waits = page.locator("#questions .wait").all_inner_texts()
    assert waits == ["after 5 min", "for 24 h", "after 10 min"]
    assert page.locator("#questions .answer p").all_inner_texts() == [HELP[3][3], HELP[8][3]]
    page.select_option("#question-order", "wait")
    assert listed(page) == [5, 7, 0]
    page.click("#statuses [data-status=unanswered]")
    page.reload()
    assert (listed(page), page.locator("#statuses b").all_inner_texts()) == ([5], list("3111"))


def test_a_doubtful_status_shows_its_doubt_also_in_the_midst_of_a_thread(browser, monkeypatch):
    def scores(_):
        answers = np.array([[0], [0.7], [0]])
        candidates = np.array([[NEVER], [2], [NEVER]])
        question, answered = np.array([0, 0.5, 0]), answers[:, 0]
        return QuestionScores(question, answered, np.zeros(3), candidates, answers, answers)

    monkeypatch.setattr(finding, "question_model", lambda: scores)
    page = browser.show([m | {"thread": "t"} for m in chat("a: news?", "b: tell me", "c: so")])
    assert page.locator(".badge[data-doubtful]:not(.legend *)").all_inner_texts() == [
        "Answered 35% ?",
        "Answered 35% ?",
        "Answer 35% ?",
    ]
    assert marks(page) == {1: "answered", 2: "answer"}


def test_a_question_and_its_answer_are_a_click_from_their_context_and_back(page):
    press(page, "q")
    page.click("#question-7 .answer")
    assert (selected(page), focused(page)) == (8, "log")
    press(page, "t Escape ArrowUp Enter")
    assert (selected(page), positions(page)) == (5, list(range(9)))
    page.go_back()
    assert positions(page, "#questions [aria-selected=true]") == [5]


def test_a_period_goes_by_the_question_and_a_search_by_its_answer_too(page):
    press(page, "q")
    page.fill("#since", "2026-03-03")
    assert (listed(page), page.inner_text("#matches")) == ([7], "1 question")
    page.click("#clear")
    search(page, "File menu")
    assert listed(page) == [0]


def test_an_answer_after_the_pages_period_still_answers_and_can_be_called_the_solution(browser):
    graph = replygraph.link(help_channel(), model="previous", until="2026-03-03T10:05")
    page = browser.show(graph, fragment="#message=m7&view=questions")
    assert "The answer by cleo is not on this page." in page.inner_text("#question-7")
    assert HELP[8][3] not in (browser.folder / "page.html").read_text("utf-8")
    press(page, "v w")
    assert ranking(page)[0][:3] == ["cleo", "2", "2"]
    saved = records(browser.download(page).read_text())
    assert saved[7]["question_review"] == {"verdict": "solved", "answer_id": "m8"}


def test_people_and_titles_are_those_of_the_other_formats(browser, fast, tmp_path):
    opening = chat("kim: hi all", "kim: I moved here last week.", "kim: Where can I buy wood?")
    other = [m | {"channel": "yard", "thread": "0"} for m in opening]
    graph = replygraph.link([*replygraph.read(EXAMPLE), *help_channel(), *other], model=fast)
    graph.write(tmp_path / "threads.jsonl", to="threads")
    titles = [row["title"] for row in records((tmp_path / "threads.jsonl").read_text())]
    page = browser.show(graph, fragment="#view=people")
    shown = page.locator("#thread-list h3 bdi").all_inner_texts()
    assert [title[:50] for title in shown] == [title[:50] for title in titles]
    assert "Where can I buy wood?" in shown
    names = ("person", "answers_given", "answers_solved", "people_helped")
    names += ("questions_asked", "messages")
    expected = [[str(getattr(each, name)) for name in names] for each in graph.people()]
    assert [row[:4] + row[5:] for row in ranking(page)] == expected


def test_a_person_leads_to_their_answers(page):
    press(page, "w")
    assert ranking(page)[0] == ["cleo", "2", "1", "2", "8 min", "0", "2"]
    page.get_by_role("button", name="2 answers by cleo").click()
    assert (listed(page), fragment(page)) == ([0, 7], "#view=questions&helper=cleo")
    press(page, "Escape")
    assert listed(page) == [0, 5, 7]


def test_verdicts_are_kept_downloaded_respected_and_loaded_again(browser, page):
    for position, keys in ((0, "m"), (7, "v"), (2, "e")):
        page.click(f"#log-{position}")
        press(page, keys)
    page.click("#log-1", force=True)
    assert "has to be a later message" in page.inner_text("#toast")
    page.click("#log-6")
    page.reload()
    decided = {2: "answered", 5: "unanswered", 6: "answer", 7: "solved", 8: "answer"}
    assert (marks(page), page.inner_text("#log-7 .badge")) == (decided, "Solved")
    file = browser.download(page)
    found = [(q.question_id, q.status, q.answer_id) for q in convert(file).questions()]
    assert found == [("m2", "answered", "m6"), ("m5", "unanswered", None), ("m7", "solved", "m8")]

    browser.make_anew(page, [{"channel": "help", "text": "ok", "id": "x"}, *help_channel()])
    assert marks(page) == {position + 1: mark for position, mark in decided.items()}
    page.evaluate("localStorage.clear(), sessionStorage.clear()")
    browser.make_anew(page, file)
    assert (marks(page), page.inner_text("#corrections")) == (decided, "3")
    page.set_input_files("#file", file)
    expect(page.locator("#toast")).to_contain_text("Nothing is new")
    browser.make_anew(page, help_channel())
    page.set_input_files("#file", file)
    expect(page.locator("#toast")).to_contain_text("Loaded 3 corrections")
    assert marks(page) == decided
    press(page, "u")
    assert marks(page) == AT_FIRST


def test_the_keys_go_on_through_the_list_as_verdicts_shorten_it(page):
    press(page, "q j j m")
    assert listed(page) == [0, 7]
    press(page, "j")
    assert positions(page, "#questions [aria-selected=true]") == [7]
    press(page, "u")
    assert page.inner_text("#toast").startswith("Undone: the review of dev")
    press(page, "e ArrowDown Enter")
    assert (focused(page), page.inner_text("#question-5 .answer p")) == ("questions", HELP[7][3])
    page.get_by_role("button", name="Reset the question").click()
    assert page.inner_text("#question-5 .badge").startswith("Unanswered")


def test_on_a_phone_a_reply_becomes_the_answer_from_its_sheet(page):
    page.set_viewport_size(PHONE)
    page.click("#log-2")
    page.get_by_role("button", name="This is the answer").click()
    page.click("button[data-view=tree]")
    assert marks(page, "#tree") == {0: "answered", 2: "answer"}


def test_a_damaged_review_in_a_file_is_refused_and_changes_nothing(page):
    for review, cause in (
        ("solved", "the verdict of its"),
        ({"verdict": "solved", "answer_id": 8}, 'its "answer_id" is not an id'),
        ({"verdict": "unanswered", "answer_id": "m8"}, 'it is "unanswered", and yet'),
        ({"verdict": "solved", "answer_id": "m1"}, "its answer is itself or an earlier"),
    ):
        messages = help_channel()
        messages[0]["question_review"] = {"verdict": "not_a_question"}
        messages[7]["question_review"] = review
        load(page, messages)
        expect(page.locator("#toast")).to_contain_text(f"not loaded: line 8: {cause}")
        assert marks(page) == AT_FIRST
