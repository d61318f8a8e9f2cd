"""A person's review of a question outranks the model, and stays with its message."""

import pytest
from archives import link_in_parts_from, link_to_file, shrink_blocks
from help_channel import HELP, help_channel
from helpers import records, write_jsonl

import replygraph
from replygraph.api import convert
from replygraph.messages import QuestionReview, to_record
from replygraph.questions import exchanges, finding

REVIEWS = {
    "m0": QuestionReview("unanswered"),
    "m2": QuestionReview("solved", "m6"),  # to the model, these are no question and no answer
    "m5": QuestionReview("not_a_question"),
}


def download(reviews=REVIEWS, messages=None):
    lines = map(to_record, replygraph.link(messages or help_channel(), model="previous"))
    return [
        line | {"question_review": reviews[line["id"]]._asdict()} if line["id"] in reviews else line
        for line in lines
    ]


def reviews_of(messages):
    return {each.id: each.question_review for each in messages if each.question_review}


@pytest.fixture(params=["in memory", "in parts"])
def link(request, tmp_path, monkeypatch):
    """Each argument is the messages of one file. It gives the lines of the output."""
    if request.param == "in parts":
        link_in_parts_from(monkeypatch, 1)
        shrink_blocks(monkeypatch, 3)

    def link(*inputs, **options):
        files = [write_jsonl(tmp_path / f"{at}.jsonl", each) for at, each in enumerate(inputs)]
        written = link_to_file(files, tmp_path / "out.jsonl", model="previous", **options)
        return records(written.decode())

    return link


def test_a_review_decides_its_question_for_certain_and_changes_no_other(link):
    denied, chosen, untouched = link(download(), to="qa")
    keys = ("question_id", "status", "answer_ids", "wait_seconds")
    keys += ("question_confidence", "answer_confidence")
    assert [denied[key] for key in keys] == ["m0", "unanswered", [], None, 1, None]
    assert [chosen[key] for key in keys] == ["m2", "solved", ["m6"], 198 * 60, 1, 1]
    assert untouched == link(help_channel(), to="qa")[-1]


def test_people_and_chunks_follow_the_reviews(link):
    people = link(download(), to="people")
    helpers = [(p["person"], p["answers_solved"]) for p in people if p["answers_given"]]
    assert helpers == [("eli", 1), ("cleo", 0)]
    served = {c["message_ids"][0]: c["question_id"] for c in link(download(), to="chunks")}
    assert (served["m5"], served["m7"]) == (None, "m7")


def test_a_review_outlasts_later_exports_and_an_edit_and_the_later_review_wins(link):
    export = help_channel()
    export[0]["text"] += " (edited)"
    assert reviews_of(convert(link(download()))) == REVIEWS
    assert reviews_of(convert(link(download(), export))) == REVIEWS
    assert reviews_of(convert(link(export, download()))) == REVIEWS
    assert reviews_of(convert(link(export[2:], previous=download()))) == REVIEWS
    later = {"m0": QuestionReview("answered", "m3")}
    assert reviews_of(convert(link(download(), download(later)))) == REVIEWS | later
    assert reviews_of(convert(link(download(later), previous=download()))) == REVIEWS | later


def test_ignore_known_drops_the_reviews_of_questions_and_of_links(link):
    lines = download()
    lines[3]["reviewed"] = "corrected"
    guessed = download(messages=[m | {"reply_to": None} for m in help_channel()])
    for linked in (
        link(lines, ignore_known=True),
        link(help_channel(), previous=lines, ignore_known=True),
        link(help_channel(), previous=guessed, ignore_known=True),
    ):
        assert [line.keys() & {"question_review", "reviewed"} for line in linked] == [set()] * 9


def test_evaluate_does_not_see_the_reviews():
    def report(lines):
        labelled = [line | {"question": line["id"] in ("m0", "m5", "m7")} for line in lines]
        return replygraph.evaluate(labelled, model="previous")["questions"]

    assert report(download()) == report(download({}))


@pytest.mark.parametrize(("name", "to"), [("a.jsonl", None), ("a.csv", None), ("a", "convokit")])
def test_reviews_read_back_whole(tmp_path, name, to):
    graph = convert(download())
    graph.write(tmp_path / name, to=to)
    assert convert(tmp_path / name).messages == graph.messages
    assert reviews_of(graph) == reviews_of(convert(graph.messages)) == REVIEWS


def test_the_column_is_only_there_with_a_review_and_is_found_in_any_case(tmp_path):
    convert(download({})).write(file := tmp_path / "a.csv")
    assert "question_review" not in file.read_text("utf-8")
    convert(download()).write(file)
    file.write_text(file.read_text("utf-8").replace("question_review", "Question Review"), "utf-8")
    assert reviews_of(convert(file)) == REVIEWS


@pytest.mark.parametrize(
    "value",
    ["solved", {"verdict": "fine"}, {"verdict": "solved", "by": "ann"}, {"verdict": ["solved"]}],
)
def test_another_programs_field_of_that_name_stays_in_meta(value):
    (message,) = convert([{"text": "hi", "question_review": value}])
    assert (message.question_review, message.meta) == (None, {"question_review": value})


def test_an_answer_is_found_to_the_end_of_the_reach_and_one_beyond_it_is_told_of(
    monkeypatch, caplog
):
    for name, size in (("_BLOCK", 4), ("_MARGIN", 2), ("REACH", 30)):
        monkeypatch.setattr(finding, name, size)
    monkeypatch.setattr(exchanges, "REACH", 30)
    lines = [{"author": f"u{at}", "text": "ok", "reply_to": []} for at in range(40)]
    lines[3]["question_review"] = {"verdict": "answered", "answer_id": "33"}
    lines[4]["question_review"] = {"verdict": "solved", "answer_id": "35"}
    found = [(each.status, each.answer_id) for each in convert(lines).questions()]
    assert found == [("answered", "33"), ("solved", None)]
    assert "question '4' names the answer '35'" in caplog.text


def test_a_reviewed_answer_counts_after_the_period_and_never_in_another_channel():
    lines = download({"m5": QuestionReview("answered", "m8")})
    waiting = replygraph.link(lines, model="previous", until="2026-03-02").questions()[-1]
    assert (waiting.question_id, waiting.answer) == ("m5", HELP[8][3])
    lines[8]["channel"] = "other"
    assert [each.answer_id for each in convert(lines).questions() if each.asker == "dev"] == [None]
