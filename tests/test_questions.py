"""Questions, their answers and the people behind them, with the shipped question model."""

import csv
import json
from dataclasses import asdict, fields
from datetime import UTC, datetime, timedelta

import pandas
import pytest
from help_channel import HELP, help_channel
from helpers import EXAMPLE, as_lines, chat, invoke, records, save

import replygraph
from replygraph import Message, Person, Question, ReplyGraph, ReplyGraphError, pipeline
from replygraph.questions import finding

KEYS = [
    *("channel", "thread", "question_id", "question", "asker", "asker_id", "asked", "status"),
    *("answer_id", "answer", "answerer", "answerer_id", "answer_ids", "wait_seconds"),
    *("question_confidence", "answer_confidence"),
]


def link(*options, messages=None, model="fast"):
    stdin = as_lines(messages or help_channel()).encode()
    return invoke("link", "-", "--model", model, *options, stdin=stdin)


def statuses(result):
    return {row["question_id"]: row["status"] for row in records(result.stdout)}


def test_each_question_has_its_status_and_its_best_answer():
    solved, waiting, answered = rows = records(link("--to", "qa").stdout)
    assert all(list(row) == KEYS for row in rows)
    assert solved | {"question_confidence": 0, "answer_confidence": 0} == {
        "channel": "help",
        "thread": "m0",
        "question_id": "m0",
        "question": "How do I export my project as a PDF?\nI'm on version 3.2, on a Mac",
        "asker": "ada",
        "asker_id": "Uada",
        "asked": "2026-03-02T09:00:00Z",
        "status": "solved",
        "answer_id": "m3",
        "answer": HELP[3][3],
        "answerer": "cleo",
        "answerer_id": "Ucleo",
        "answer_ids": ["m3"],
        "wait_seconds": 300,
        "question_confidence": 0,
        "answer_confidence": 0,
    }
    assert 0.5 < solved["answer_confidence"] <= solved["question_confidence"] <= 1
    assert (waiting["status"], waiting["answer_ids"]) == ("unanswered", [])
    assert {waiting[key] for key in KEYS if key.startswith("answer") and key != "answer_ids"} == {
        None
    }
    assert (answered["status"], answered["wait_seconds"]) == ("answered", 600)


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("Подскажите, как сбросить пароль от роутера?", "Зажмите кнопку reset на десять секунд"),
        (
            "Wie kann ich mein Passwort zurücksetzen?",
            "Du musst in den Einstellungen auf Konto gehen",
        ),
        ("请问怎么重置路由器的密码？", "可以按住背面的重置按钮十秒钟"),
        (
            "my laptop won't boot after the update, any help appreciated",
            "try the older kernel in grub",
        ),
    ],
)
def test_it_works_in_other_languages_and_without_a_question_mark(fast, question, answer):
    messages = chat(f"ada: {question}", f"ben: {answer}")
    (found,) = replygraph.link(
        [messages[0], messages[1] | {"reply_to": ["0"]}], model=fast
    ).questions()
    assert (found.question, found.answer) == (question, answer)


@pytest.mark.parametrize("reply", ["me too", "same problem here", "which version are you on?"])
def test_a_reply_that_answers_nothing_leaves_a_question_unanswered(fast, reply):
    asked, replied = chat("ada: Why does the installer crash at the last step?", f"ben: {reply}")
    graph = replygraph.link([asked, replied | {"reply_to": ["0"]}], model=fast)
    assert graph.questions()[0].status == "unanswered"


@pytest.mark.parametrize("model", ["default", "fast", "previous"])
def test_it_finds_the_examples_open_question_with_any_linker(model):
    rows = records(invoke("link", EXAMPLE, "--to", "qa", "--model", model).stdout)
    assert {"marit", "osei", "tamsin", "bram"} <= {row["asker"] for row in rows}
    assert (rows[-1]["asker"], rows[-1]["status"]) == ("bram", "unanswered")


def test_python_gives_the_same_rows_as_objects_that_pandas_takes(fast):
    graph = replygraph.link(help_channel(), model=fast)
    for found, to, kind in (
        (graph.questions(), "qa", Question),
        (graph.people(), "people", Person),
    ):
        assert json.loads(json.dumps(list(map(asdict, found)))) == records(link("--to", to).stdout)
        assert list(pandas.DataFrame(found).columns) == [each.name for each in fields(kind)]


def test_a_table_has_the_same_rows_and_no_formula(tmp_path):
    messages = help_channel()
    messages[3]["text"] = "=" + messages[3]["text"]
    link("--to", "qa", "-o", tmp_path / "qa.csv", messages=messages)
    rows = list(csv.DictReader((tmp_path / "qa.csv").open(encoding="utf-8-sig", newline="")))
    assert list(rows[0]) == KEYS
    assert [row["answer_ids"] for row in rows] == ['["m3"]', "[]", '["m8"]']
    assert rows[0]["answer"].startswith("'=Open")


def test_a_stored_file_gives_the_same_questions_without_being_linked_again(tmp_path):
    invoke("link", EXAMPLE, "--model", "fast", "-o", tmp_path / "linked.jsonl")
    stored = invoke("convert", tmp_path / "linked.jsonl", "--to", "qa").stdout
    assert stored == invoke("link", EXAMPLE, "--model", "fast", "--to", "qa").stdout


def test_min_confidence_leaves_rows_out_and_changes_none():
    options = "link", EXAMPLE, "--model", "fast", "--to", "qa"
    rows = records(invoke(*options).stdout)
    stated = [row["answer_confidence"] or row["question_confidence"] for row in rows]
    least = sorted(stated)[len(stated) // 2]
    kept = records(invoke(*options, "--min-confidence", least).stdout)
    assert kept == [row for row, own in zip(rows, stated, strict=True) if own >= least]
    graph = replygraph.link(EXAMPLE, model="fast")
    assert len(graph.questions(min_confidence=least)) == len(kept) < len(rows)
    with pytest.raises(ReplyGraphError, match="from 0 to 1"):
        graph.questions(min_confidence=80)


def test_people_are_ranked_by_their_answers():
    cleo, ada, *others = records(link("--to", "people").stdout)
    assert cleo == {
        "person": "cleo",
        "person_id": "Ucleo",
        "bot": False,
        "messages": 2,
        "questions_asked": 0,
        "answers_given": 2,
        "answers_solved": 1,
        "people_helped": 2,
        "median_answer_seconds": 450,
    }
    assert (ada["messages"], ada["questions_asked"], ada["median_answer_seconds"]) == (3, 1, None)
    assert sorted(each["person"] for each in others) == ["ben", "dev", "eli", "fay"]


def test_one_person_has_one_row_across_channels_names_and_letter_case():
    messages = [
        Message(channel="a", author="Ada", text="one"),
        Message(channel="b", author="ada", author_id="1", text="two"),
        Message(channel="b", author="Countess", author_id="1", text="three"),
        Message(channel="b", author="ada", author_id="2", text="another Ada"),
    ]
    found = [(each.person, each.person_id, each.messages) for each in ReplyGraph(messages).people()]
    assert found == [("Ada", "1", 3), ("ada", "2", 1)]


def test_bots_are_marked_by_the_platform_their_name_or_their_obeying_commands():
    names = ["Talbot", "abbot", "help-bot", "DeployBot", "github[bot]"]
    messages = [Message(author=name, text="done") for name in names]
    messages += [Message(author="Mee6", text="Do you need help with anything?", meta={"bot": True})]
    messages += [Message(author="ada", text="!rules"), Message(author="ubottu", text="Be kind")] * 5
    graph = ReplyGraph(messages)
    assert {each.person for each in graph.people() if each.bot} == {*names[2:], "Mee6", "ubottu"}
    assert "Mee6" not in {each.asker for each in graph.questions()}


# A period


def test_an_answer_after_the_period_still_answers():
    until = "--until", "2026-03-02T09:01:00Z"
    assert statuses(link("--to", "qa", *until)) == {"m0": "solved"}
    (thread,) = records(link("--to", "threads", *until).stdout)
    assert (thread["messages"], thread["replies"], thread["first_reply_seconds"]) == (2, 2, 120)
    cleo, ada = records(link("--to", "people", *until).stdout)
    assert (cleo["messages"], cleo["answers_given"], ada["messages"]) == (0, 1, 2)


@pytest.mark.parametrize(("since", "found"), [("24h", ["m7"]), ("7d", ["m0", "m5", "m7"])])
def test_since_counts_back_from_now(since, found):
    messages = help_channel(datetime.now(UTC) - timedelta(hours=30))
    assert list(statuses(link("--to", "qa", "--since", since, messages=messages))) == found


def test_a_period_with_no_messages_says_when_the_last_one_was():
    messages = help_channel(datetime(2020, 3, 2, tzinfo=UTC))
    result = link("--to", "qa", "--since", "1w", messages=messages)
    assert (result.returncode, result.stdout) == (0, "")
    assert "the last one is from 2020-03-03" in result.stderr


# Large and odd inputs


@pytest.mark.parametrize("options", [(), ("--until", "2026-03-02T09:01:00Z")])
@pytest.mark.parametrize("to", ["qa", "people", "threads"])
def test_a_large_input_gives_the_same_rows_in_parts(monkeypatch, to, options):
    one, other = help_channel(), help_channel(channel="other")
    messages = [message for pair in zip(one, other, strict=True) for message in pair]
    expected = link("--to", to, *options, messages=messages).stdout
    monkeypatch.setattr(pipeline, "LARGE_INPUT", 5)
    jobs = 2 if to == "qa" and not options else 1  # workers take seconds to start
    assert expected == link("--to", to, "--jobs", jobs, *options, messages=messages).stdout != ""


@pytest.mark.parametrize("tie", [{"reply_to": ("q",)}, {"thread": "q"}])
def test_an_answer_is_found_many_blocks_later(monkeypatch, tie):
    monkeypatch.setattr(finding, "_BLOCK", 100)
    noise = [
        Message(id=str(n), author=f"u{n}", text="nice weather", reply_to=()) for n in range(700)
    ]
    asked = Message(id="q", author="ada", text=HELP[7][3], reply_to=(), thread="q")
    messages = [*noise[:199], asked, *noise[199:], Message(author="cleo", text=HELP[8][3], **tie)]
    (found,) = replygraph.link(messages, model="previous").questions()
    assert found.answerer == "cleo"


def test_blocks_neither_lose_nor_repeat_a_question(monkeypatch):
    graph = replygraph.link(
        [m for n in range(40) for m in help_channel(channel=str(n))], model="first"
    )
    whole = [(each.channel, each.question_id, each.status) for each in graph.questions()]
    monkeypatch.setattr(finding, "_BLOCK", 85)
    monkeypatch.setattr(finding, "REACH", 100)
    assert [(each.channel, each.question_id, each.status) for each in graph.questions()] == whole
    assert len(whole) == 120


def test_without_authors_it_warns_and_without_times_no_wait_is_known():
    result = link("--to", "qa", messages=[{"text": text} for *_, text in HELP[7:]])
    assert "no authors, so answers cannot be told from the asker's own words" in result.stderr
    (row,) = records(result.stdout)
    assert (row["asker"], row["asked"], row["answer_id"], row["wait_seconds"]) == (
        None,
        None,
        "1",
        None,
    )


def test_a_wait_over_midnight_on_a_clock_without_dates():
    log = f"[23:58] <fay> {HELP[7][3]}\n[00:03] <cleo> fay: {HELP[8][3]}\n"
    result = invoke("link", "-", "--model", "fast", "--to", "qa", stdin=log.encode())
    assert records(result.stdout)[0]["wait_seconds"] == 300


def test_no_questions_give_one_line_that_says_so():
    result = link("--to", "qa", messages=chat("ada: good morning", "ben: ", "cleo: 🎉"))
    assert (result.returncode, result.stdout) == (0, "")
    assert result.stderr == "replygraph: found no questions\n"


def test_a_terminal_shows_each_answer_below_its_question(tmp_path, monkeypatch, capsys):
    graph = replygraph.link(help_channel(), model="first")
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    graph.write("-", to="qa")
    graph.write("-", to="people")
    shown = capsys.readouterr().out
    assert "3 questions, 1 unanswered, 1 answered, 1 solved" in shown
    assert shown.index("export my project") < shown.index("↳ 5 min") < shown.index("Helped")


# Titles and chunks


@pytest.mark.parametrize(
    ("lines", "title"),
    [
        (["ada: hi all", "ada: How do I reset my password?"], "How do I reset my password?"),
        (["ada: Всем привет!", "ben: привет", "ada: Вышла новая версия"], "Вышла новая версия"),
        (
            ["ada: can I ask a question?", "ben: just ask", "ada: Where is the log?"],
            "Where is the log?",
        ),
        (
            ["ada: I have a Pi 4.", "ada: How can I boot it from USB?"],
            "How can I boot it from USB?",
        ),
        (["ada: The release is out.", "ben: Where can I download it?"], "The release is out."),
        (["ada: Bonjour à tous\nLe serveur est lent"], "Bonjour à tous Le serveur est lent"),
        (["ada: 👋", "ada: hello Ben", "ada: disk full"], "disk full"),
        (["ada: hi", "ben: hello"], "hi"),
    ],
)
def test_a_title_is_the_question_or_the_first_real_statement(lines, title):
    (row,) = records(link("--to", "threads", messages=chat(*lines), model="previous").stdout)
    assert row["title"] == title


def test_each_chunk_of_a_long_thread_carries_the_question_that_it_serves():
    messages = help_channel()
    messages[7]["reply_to"] = ["m4"]
    chunks = records(link("--to", "chunks", "--chunk-size", 100, messages=messages).stdout)
    served = {name: chunk["question_id"] for chunk in chunks for name in chunk["message_ids"]}
    assert [served[name] for name in ("m3", "m8", "m6")] == ["m0", "m7", None]
    assert next(c for c in chunks if "m8" in c["message_ids"])["question"] == HELP[7][3]


# Scoring


def labelled():
    """The model is right about all but the announcement, which these labels call a question."""
    messages = [
        message | {"question": n in (0, 5, 6, 7)} for n, message in enumerate(help_channel())
    ]
    messages[3] |= {"answers": ["m0"]}
    messages[4] |= {"solves": ["m0"]}
    messages[8] |= {"best_for": "m7"}
    return messages


def test_evaluate_scores_questions_where_they_are_labelled(fast, tmp_path):
    report = replygraph.evaluate(labelled(), model=fast)["questions"]
    assert (report["labelled"], report["gold_questions"]) == (9, 4)
    wanted = {"question_precision": 100, "question_recall": 75, "pair_f": 100, "solved_f": 100}
    assert wanted | {"unanswered_recall": 50} == {
        key: report["scores"][key] for key in (*wanted, "unanswered_recall")
    }
    assert report["by_confidence"][0]["links"] == 2
    printed = invoke(
        "evaluate", save(tmp_path / "a.jsonl", as_lines(labelled())), "--model", "fast"
    )
    assert "4 of 9 messages are questions" in printed.stdout
    assert "Unanswered F" in printed.stdout
    assert "questions" not in replygraph.evaluate(help_channel(), model=fast)


def test_labels_of_questions_need_no_links_and_never_reach_the_model(fast):
    unlinked = [{k: v for k, v in m.items() if k != "reply_to"} for m in labelled()]
    assert replygraph.evaluate(unlinked, model=fast)["questions"]["scores"]["question_recall"] == 75
    assert link("--to", "qa", messages=labelled()).stdout == link("--to", "qa").stdout
