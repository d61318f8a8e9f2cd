import pytest
from helpers import Folder, fields

from replygraph import ReplyGraphError


def said(number, text, topic, name="Ann", date=None, **more):
    return {
        "creator": {"name": name, "email": f"{name}@a.org"},
        "created_date": date or f"Tuesday, June 18, 2024 at 2:0{number}:00 PM UTC",
        "text": text,
        "topic_id": topic,
        "message_id": f"m{number}",
        **more,
    }


@pytest.mark.parametrize(
    "date",
    [
        "Tuesday, June 18, 2024 at 12:05:09\u202fPM UTC",
        "Tuesday, 18 June 2024 at 12:05:09 UTC",
        "Dienstag, 18. Juni 2024 um 12:05:09 UTC",
        "mardi 18 juin 2024 à 12:05:09 UTC",
        "martes, 18 de junio de 2024, 12:05:09 p.\xa0m. UTC",
        "terça-feira, 18 de junho de 2024 às 12:05:09 UTC",
        "tiistai 18. kesäkuuta 2024 klo 12.05.09 UTC",
        "2024. június 18., kedd 12:05:09 UTC",
        "18 Haziran 2024 Salı 12:05:09 UTC",
        "вторник, 18 июня 2024 г. в 12:05:09 UTC",
        "2024年6月18日火曜日 12時05分09秒 UTC",
        "2024年6月18日星期二 UTC 下午12:05:09",
        "2024년 6월 18일 화요일 오후 12시 5분 9초 UTC",
    ],
)
def test_dates_are_read_in_the_accounts_language(load, date):
    export = {"messages": [said(0, "hi", "a", date=date)]}
    assert fields(load(export), "time") == ["2024-06-18T12:05:09Z"]


@pytest.mark.parametrize(
    "date", ["martes, 18 de xyz de 2024, 12:05:09 UTC", "June 18, 2024 at 2:05:09 xy UTC"]
)
def test_a_date_in_an_unknown_language_is_refused(load, date):
    with pytest.raises(ReplyGraphError, match="record 1: .*cannot be read; set .* to English"):
        load({"messages": [said(0, "hi", "a", date=date)]})


def test_a_topic_is_a_thread_once_it_is_answered_and_a_quotation_is_a_reply(load):
    quoted = {"creator": {"name": "Ann"}, "text": "lunch?"}
    messages = [
        {"message_state": "DELETED", "topic_id": "x", "deletion_metadata": {}},
        said(0, "key?", "a"),
        said(1, "lunch?", "b"),
        said(2, "@Ann here", "a", "Bo"),
        said(3, "yes", "c", "Bo", quoted_message_metadata=quoted),
    ]
    assert fields(load({"messages": messages}), "thread reply_to mentions") == [
        ("a", None, None),
        (None, None, None),
        ("a", None, ("Ann@a.org",)),
        (None, ("m1",), None),
    ]


def test_takeout_names_each_space_and_direct_chat(load, caplog):
    chat, people = {"messages": [said(0, "hi", "a")]}, [{"name": "Bo"}, {"name": "Ann"}]
    files = {
        "Groups/Space A1/messages.json": chat,
        "Groups/Space A1/group_info.json": {"name": "Club", "members": people},
        "Groups/Space A1/File-list.csv": "author,text\nbo,not of this chat\n",
        "Groups/DM b2/messages.json": chat,
        "Groups/DM b2/group_info.json": {"members": people},
        "Users/User 1/user_info.json": {"user": {"name": "Ann"}},
    }
    takeout = Folder({f"Takeout/Google Chat/{name}": each for name, each in files.items()})
    takeout["Takeout/archive_browser.html"] = "<html></html>"
    assert fields(load(takeout.zipped(), "takeout.zip"), "channel") == ["Ann, Bo", "Club"]
    assert not caplog.text
