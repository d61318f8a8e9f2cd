import json

import pytest
from exports import telegram_div, telegram_page
from helpers import Folder, fields

from replygraph import ReplyGraphError


def telegram(*messages, **header):
    base = {"type": "message", "from": "Ann", "from_id": "user1", "text": "text"}
    numbered = [
        {"id": n, "date_unixtime": str(1700000000 + n), **base, **message}
        for n, message in enumerate(messages, start=1)
    ]
    return {"name": "Club", "type": "private_supergroup", "id": 9, **header, "messages": numbered}


def test_in_a_telegram_forum_a_pointer_to_the_topic_is_no_reply(load):
    topic = {"type": "service", "action": "topic_created", "text": ""}
    export = telegram(
        {**topic, "title": "Routes"},
        {**topic, "title": "3"},
        {"reply_to_message_id": 1},
        {"reply_to_message_id": 2},
        {"reply_to_message_id": 3},
        {},
        {"reply_to_message_id": 3, "reply_to_peer_id": "channel5"},
        {"type": "unsupported"},
    )
    assert fields(load(export), "reply_to thread") == [
        (None, "Routes"),
        (None, "topic 3"),
        (("3",), "Routes"),
        (None, None),
        (None, None),
    ]


def test_telegram_pieces_are_joined_and_their_mentions_kept(load):
    pieces = [
        {"type": "mention_name", "text": "Raj", "user_id": 2},
        ", ",
        {"type": "mention", "text": "@kim_k"},
        {"type": "text_link", "text": " look", "href": "https://a.org"},
    ]
    (message,) = load(telegram({"text": pieces, "from": None, "forwarded_from": "News"}))
    assert (message.author, message.text) == ("user1", "Raj, @kim_k look")
    assert message.mentions == ("user2", "kim_k")
    assert message.meta == {"forwarded_from": "News", "links": ["https://a.org"]}


def test_an_old_telegram_export_keeps_its_order_when_the_clock_goes_back(load):
    clocks = ["02:40", "02:50", "02:10"]
    export = telegram(*({"date_unixtime": None, "date": f"2020-10-25T{c}:00"} for c in clocks))
    assert fields(load(export), "id") == ["1", "2", "3"]


@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_whole_telegram_account_has_a_channel_for_each_chat(load, sort_keys):
    account = {
        "personal_information": {"first_name": "Ann"},
        "contacts": {"list": [{"first_name": "x" * 100}] * 2000},
        "chats": {
            "about": "",
            "list": [telegram({}), telegram({}, id=10), telegram({}, name=None, id=11)],
        },
        "left_chats": {"list": [telegram({}, name="Band", id=12)]},
    }
    messages = load(json.dumps(account, sort_keys=sort_keys), "result.json")
    assert fields(messages, "channel") == ["Band", "Club", "Club (10)", "chat 11"]


def test_a_record_of_the_wrong_shape_is_named(load):
    export = telegram(*[{}] * 2000, {"text": 5}, {})
    with pytest.raises(
        ReplyGraphError, match=r"line 16006, record 2001: not a Telegram .* at text"
    ):
        load(export)


def test_a_telegram_account_is_known_before_its_chats_begin(load):
    account = {
        "about": "",
        "stories": [{"text": "x" * 999}] * 99,
        "chats": {"list": [telegram({})]},
    }
    assert fields(load(account), "channel text") == [("Club", "text")]


def test_a_signed_post_is_by_its_chat_and_keeps_the_signature(load):
    (message,) = load(telegram({"from": "Club", "author": "warden"}))
    assert (message.author, message.meta) == ("Club", {"signature": "warden"})


def test_the_exporters_own_escapes_are_read_wherever_a_buffer_ends(load):
    text = "\x01\\x01 \\\x1f" * 20_000
    export = json.dumps(telegram({"text": text}, {})).replace("\\u00", "\\x")
    for padding in range(4):
        assert fields(load(" " * padding + export), "text") == [text, "text"]


def service(number, text):
    return f'<div class="message service" id="message{number}"><div class="body">{text}</div></div>'


def text_div(text):
    return f'<div class="text">\n{text}\n     </div>'


def reply_div(target):
    return f'<div class="reply_to details">In reply to <a href="{target}">this message</a></div>'


def test_telegrams_html_has_what_its_json_has(load):
    marked = (
        '<a href="https://t.me/kim_k">@kim_k</a>, '
        '<a href="" onclick="return ShowMentionName()">Raj</a>'
        ':<br><strong>1 &lt; 2</strong> <a href="https://a.org">here</a>'
    )
    forwarded = (
        '<div class="forwarded body"><div class="from_name">News<span class="date details" '
        f'title="01.01.2020 09:00:00"> 01.01.2020</span></div>{text_div("old")}</div>'
    )
    photo = '<div class="media_wrap clearfix"><a class="photo_wrap" href="photos/1.jpg"></a></div>'
    page = telegram_page(
        service(-1, "14 March 2024"),
        service(1, "Ann invited Raj"),
        telegram_div(2, "Ann via @gif", text_div(marked), "14.03.2024 22:00:00 UTC+01:00"),
        telegram_div(3, None, forwarded, "14.03.2024 22:01:00 UTC+01:00"),
        telegram_div(
            4, "Raj", reply_div("#go_to_message2") + photo, "14.03.2024 22:02:00 UTC+01:00"
        ),
    )
    joined, *messages = load(page)
    assert (joined.kind, joined.text) == ("system", "Ann invited Raj")
    assert fields(messages, "author text reply_to meta") == [
        ("Ann", "@kim_k, Raj:\n1 < 2 here", None, {"links": ["https://a.org"]}),
        ("Ann", "old", None, {"forwarded_from": "News"}),
        ("Raj", "", ("2",), {"attachments": ["photos/1.jpg"]}),
    ]
    assert (messages[0].mentions, messages[1].time) == (
        ("kim_k", "Raj"),
        "2024-03-14T22:01:00+01:00",
    )


def test_a_chats_pages_are_one_channel_with_its_topics(load, caplog):
    def post(number, target):
        return telegram_div(number, "Ann", reply_div(target) + text_div("hi"))

    files = {
        "export_results.html": '<!DOCTYPE html>\n<html><div class="page_wrap"></div></html>',
        "chats/chat_1/messages.html": telegram_page(
            service(1, "Ann created topic &laquo;Oars&raquo;")
        ),
        "chats/chat_1/messages2.html": telegram_page(post(2, "messages.html#go_to_message1")),
        "chats/chat_1/messages10.html": telegram_page(post(3, "messages2.html#go_to_message2")),
        "chats/chat_1/files/list.csv": "author,text\nbo,not of this chat\n",
        "chats/chat_2/messages.html": telegram_page(telegram_div(2, "Bo", text_div("other"))),
    }
    assert fields(load(Folder(files).zipped(), "all.zip"), "channel id reply_to thread") == [
        ("Club", "2", None, "Oars"),
        ("Club", "3", ("2",), "Oars"),
        ("Club (chat_2)", "2", None, None),
    ]
    assert not caplog.text


def test_a_control_character_in_the_chats_name_does_not_hide_the_format(load):
    head = '{\n "name": "Cl\\x1Bub",\n "type": "private_group",\n "id": 1,\n "messages": '
    chat = head + '[{"id": 1, "type": "message", "from": "Ann", "text": "hi"}]\n}'
    assert fields(load(chat), "channel text") == [("Cl\x1bub", "hi")]
