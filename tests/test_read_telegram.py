import json

import pytest
from helpers import fields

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
