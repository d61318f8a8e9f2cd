import contextlib

import pytest
from helpers import fields

from replygraph import ReplyGraphError


@pytest.mark.parametrize(
    ("title", "day", "clock"),
    [
        ("[LINE] Chat history with Club", "Mon, 03/04/2024", "2:05 PM"),
        ("Chat history in Club", "Mon, 04/03/2024", "14:05"),
        ("[LINE] Chat history in Club", "Monday, March 4, 2024", "02:05pm"),
        ("[LINE] Clubとのトーク履歴", "2024/03/04(月)", "14:05"),
        ("[LINE] 與Club的聊天記錄", "2024/3/4（週一）", "下午02:05"),
        ("[LINE] Club", "Montag, 4. März 2024", "14.05"),
        ("[LINE] Club님과의 대화", "2024. 3. 4.(월)", "오후 2:05"),
    ],
)
def test_each_locale_gives_the_same_message(load, caplog, title, day, clock):
    text = f"{title}\r\nSaved on: 2024/03/20 09:12\r\n\r\n{day}\r\n{clock}\tAnn Bell\thi\r\n"
    assert fields(load(text), "channel author time text") == [
        ("Club", "Ann Bell", "2024-03-04T14:05:00", "hi")
    ]
    assert not caplog.text


START = "[LINE] Chat history in Club\nSaved on: 2024/03/20 09:12\n\n2024/03/04(Mon)\n"


def test_a_text_of_several_lines_is_in_quotes_and_a_notice_has_no_name(load):
    lines = [
        '10:00\tAnn\t"the ""plan""\n\n2024/03/09(Sat)\n11:00\tBo\tcoffee\nok?"',
        '10:01\tBo\t"so he said',
        "10:02\t\tCy joined the group.",
        "10:03\tBo unsent a message.",
        "\n2024/03/05(Tue)\n09:00\tCy\t@Ann yes",
    ]
    messages = load(START + "\n".join(lines))
    assert fields(messages, "author time text mentions") == [
        (
            "Ann",
            "2024-03-04T10:00:00",
            'the "plan"\n\n2024/03/09(Sat)\n11:00\tBo\tcoffee\nok?',
            None,
        ),
        ("Bo", "2024-03-04T10:01:00", '"so he said', None),
        ("Cy", "2024-03-05T09:00:00", "@Ann yes", ("Ann",)),
    ]


def test_a_day_that_cannot_be_read_is_refused(load):
    with pytest.raises(ReplyGraphError, match="line 7: expected a day"):
        load(START + "10:00\tAnn\thi\n\n5 xyz 2024\n10:00\tBo\tho\n")


@pytest.mark.parametrize("title", ["", "Verlauf von Club\nGespeichert\n\n"])
def test_a_day_and_a_post_are_enough_where_the_title_is_unknown(load, title):
    messages = load(f"{title}2024/03/04(Mon)\n10:00\tAnn\thi\n")
    assert [(m.author, m.time) for m in messages] == [("Ann", "2024-03-04T10:00:00")]


def test_in_a_computers_export_the_names_are_guessed_and_that_is_told(load, caplog):
    lines = [
        "2024.03.04 Monday",
        "10:00 Ann Bell I have it\nsince Friday",
        "10:01 Bo I see",
        "10:02 Cyがグループに参加しました。",
        "2024.03.05 Tuesday",
        "09:00 Ann Bell take it",
        "09:01 Bo will do",
    ]
    assert fields(load("\r\n".join(lines)), "author time text") == [
        ("Ann Bell", "2024-03-04T10:00:00", "I have it\nsince Friday"),
        ("Bo", "2024-03-04T10:01:00", "I see"),
        ("Ann Bell", "2024-03-05T09:00:00", "take it"),
        ("Bo", "2024-03-05T09:01:00", "will do"),
    ]
    assert "the authors are a guess: Ann Bell, Bo." in caplog.text


def test_a_computers_export_that_is_cut_off_gives_its_first_messages_or_an_error(load):
    whole = "2024.03.04 Monday\n10:00 Ann hi\n10:01 Bo ho\n2024.03.05 Tuesday\n09:00 Ann so\n"
    expected, read = fields(load(whole), "author time"), []
    for cut in range(1, len(whole)):
        with contextlib.suppress(ReplyGraphError):
            read.append(fields(load(whole[:cut]), "author time"))
    assert read
    assert all(found == expected[: len(found)] for found in read)
