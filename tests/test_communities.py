"""What the shipped models do in chats unlike IRC."""

import pytest
from group_chats import CHATS, FAMILY, labelled

import replygraph


@pytest.fixture(params=["fast", "default"])
def model(request):
    return request.getfixturevalue(request.param)


def scores(messages, model):
    return replygraph.evaluate(messages, model=model)["scores"]


@pytest.mark.parametrize("language", CHATS)
def test_plain_turn_taking_comes_out_right(model, language):
    assert scores(labelled(CHATS[language]), model)["parent_accuracy"] > 85


@pytest.mark.parametrize("missing", [["time"], ["author"], ["time", "author"]])
def test_a_chat_without_times_or_authors_is_still_a_dialogue(model, missing):
    assert scores(labelled(FAMILY, missing), model)["parent_accuracy"] >= 75


@pytest.mark.parametrize("language", ["en", "es", "ru", "ar"])
def test_a_new_subject_on_another_day_starts_a_thread(model, language):
    graph = replygraph.link(labelled(CHATS[language]), model=model, ignore_known=True)
    starts = [str(number) for number, line in enumerate(CHATS[language]) if not line[-1]]
    assert [thread.id for thread in graph.threads] == starts


@pytest.mark.parametrize(
    "texts",
    [
        ("Hi, does anyone know when the train leaves?", "Half past six", "From which platform?"),
        ("Hallo, weiß jemand, wann der Zug abfährt?", "Um halb sieben", "Von welchem Gleis?"),
        ("سلام، کسی میدونه قطار کی حرکت میکنه؟", "ساعت شش و نیم", "از کدوم سکو؟"),
    ],
)
def test_a_few_bare_words_answer_the_question_that_opens_a_chat(model, texts):
    lines = zip((0, 2, 1), ("Ann", "Bob", "Ann"), texts, (0, 1, 1), strict=True)
    graph = replygraph.link(labelled(lines), model=model, ignore_known=True)
    assert [message.reply_to for message in graph.messages] == [(), ("0",), ("1",)]


def test_an_answer_after_days_finds_its_question_past_another_thread(model):
    lines = [
        *FAMILY,
        (4000, "Mira", "Does anyone know how to renew a parking permit at the town hall?", 0),
        (1500, "Edith", "Hi all, has anyone got a ladder that I could borrow?", 0),
        (10, "Jonas", "Yes, it's in the garage", 1),
        (3, "Edith", "Thanks!", 1),
        (2800, "Jonas", "Mira, the town hall renews parking permits online now", 4),
    ]
    graph = replygraph.link(labelled(lines), model=model, ignore_known=True)
    assert graph.messages[-1].reply_to == (str(len(FAMILY)),)


def test_comments_find_their_post_hundreds_of_messages_up(model):
    towns = ["Leeds", "Porto", "Graz", "Turku", "Lyon", "Ghent", "Brno"]
    post = "Which city should I choose for my exchange year, and why? I can't decide."
    messages = [{"author": "poster", "time": 0, "text": post}]
    for n in range(1, 300):
        text = f"You should choose {towns[n % 7]} for your exchange year. I spent {n} days there."
        messages.append({"author": f"{n}reader", "time": 600 * n, "text": text, "reply_to": [0]})
    late = replygraph.link(messages, model=model, ignore_known=True).messages[220:]
    assert sum(message.reply_to == ("0",) for message in late) > 0.8 * len(late)


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize("language", CHATS)
def test_the_english_encoder_reads_only_english(with_encoder, language):
    featurizer = replygraph.load_model(with_encoder).featurizer
    transcript = featurizer.transcribe(list(replygraph.read(labelled(CHATS[language]))))
    assert featurizer.featurize(transcript).embeddings.sentence.any() == (language == "en")
