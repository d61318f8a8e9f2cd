"""Discord, Telegram, Matrix, Reddit, Zulip, Twitch and ConvoKit."""

import json

import pytest
from helpers import Folder, as_lines, fields

import replygraph
from replygraph import ReplyGraphError
from replygraph.evaluation.reddit_large import reddit_large

ANN = {"id": "11", "name": "ann_b", "nickname": "Ann Bell"}
RAJ = {"id": "12", "name": "raj.r", "nickname": None}


def discord(*messages, guild="Makers", **channel):
    stamped = [
        {"id": str(n), "type": "Default", "timestamp": f"2024-01-31T10:00:{n:02}+01:00"}
        | {"author": ANN, "content": "text", **message}
        for n, message in enumerate(messages)
    ]
    channel = {"id": "5", "name": "help", **channel}
    return {"guild": {"name": guild}, "channel": channel, "messages": stamped}


def test_of_discords_references_only_some_are_replies(load):
    to_first = {"messageId": "0", "channelId": "5"}
    export = discord(
        {},
        {"type": "Reply", "reference": to_first},
        {"reference": to_first},  # as in late 2020
        {
            "reference": {**to_first, "type": "Forward"},
            "content": "",
            "forwardedMessage": {"content": "old"},
        },
        {"reference": {**to_first, "channelId": "77"}},
        {"type": "Reply", "reference": {"messageId": None}},
        {"type": "ChannelPinnedMessage", "reference": to_first},
        {"type": "Reply", "reference": {"messageId": "6"}},
        {"type": "9"},
        {"type": "20"},
        {"type": "21"},
    )
    messages = load(export)
    assert [m.reply_to for m in messages] == [None, ("0",), ("0",), *[None] * 7]
    assert [m.id for m in messages if m.kind == "system"] == ["6", "8"]
    assert (messages[3].text, messages[7].meta) == ("old", {"unusable_reply_to": ["6"]})


def test_discord_mentions_are_those_that_the_writer_typed(load):
    reply = {"type": "Reply", "reference": {"messageId": "0"}, "author": RAJ, "mentions": [ANN]}
    texts = ["yes", "@Ann Bell, yes", "@ann_b yes", "<@!11> <:wave:123>"]
    messages = load(discord({}, *({**reply, "content": text} for text in texts)))
    assert fields(messages[1:], "mentions") == [None, *[("11",)] * 3]
    assert (messages[-1].author, messages[-1].text) == ("raj.r", "@Ann Bell :wave:")


def test_discord_goes_by_the_instant_when_summer_time_ends(load):
    times = ["2024-10-27T02:10:00.0000000+01:00", "2024-10-27T02:50:00.5+02:00"]
    assert fields(load(discord(*({"timestamp": time} for time in times))), "time") == [
        "2024-10-27T02:50:00.500000+02:00",
        "2024-10-27T02:10:00+01:00",
    ]


def test_a_discord_thread_lies_in_its_channel_and_namesakes_stay_apart(load):
    thread = {"id": "0", "name": "Glue", "type": "GuildPublicThread"}
    files = {
        "a.json": discord({}),
        "b.json": discord({"id": "7"}, **thread, category="help", categoryId="5"),
        "c.json": discord({}, guild="Bakers", id="6"),
        "a.json_Files/notes.txt": "Ann: an attachment\nBo: not a chat\n",
    }
    assert fields(load(Folder(files), "all"), "channel id thread") == [
        ("help", "0", None),
        ("help", "7", "0"),
        ("help (Bakers)", "0", None),
    ]


def test_discords_older_csv(load):
    rows = [
        '"ann#0042";"14-May-19 09:48 PM";"hi";"https://a.org/1,https://a.org/2";',
        '"raj#1234";"14-May-19 09:49 PM";"Pinned a message.";"";',
        '"raj#1234";"14-May-19 09:50 PM";"@ann hello";"";',
    ]
    first, pin, last = load("\n".join(["Author;Date;Content;Attachments;", *rows]))
    assert (first.author, first.author_id, first.time) == ("ann", "ann#0042", "2019-05-14T21:48:00")
    assert first.meta == {"attachments": ["https://a.org/1", "https://a.org/2"]}
    assert (pin.kind, last.mentions) == ("system", ("ann#0042",))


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


def event(number, content, kind="m.room.message", sender="@ann:a.org", **more):
    stamp = {"event_id": f"${number}", "origin_server_ts": 1700000000000 + 500 * number}
    return {"type": kind, "sender": sender, "room_id": "!r", "content": content, **stamp, **more}


def related(body, **relation):
    if parent := relation.pop("parent", None):
        relation["m.in_reply_to"] = {"event_id": parent}
    return {"body": body, "m.relates_to": relation}


def test_matrix_relations(load):
    in_thread = {"rel_type": "m.thread", "event_id": "$0"}
    edit = related("* x", rel_type="m.replace", event_id="$2")
    events = [
        event(0, {"body": "> <@bo:a.org> my own quote\n\nroot"}),
        event(1, related("filler", parent="$0", is_falling_back=True, **in_thread)),
        event(2, related("> <@ann:a.org> filler\n> more\n\ntypo", parent="$1", **in_thread)),
        event(3, {**edit, "m.new_content": {"body": "fixed"}}),
        event(4, {**edit, "m.new_content": {"body": "forged"}}, sender="@eve:a.org"),
        event(5, related("", rel_type="m.annotation", event_id="$0"), "m.reaction"),
        event(6, related("> <@ann:a.org> root\n\n> my quote\nanswer", parent="$0")),
        event(7, {}),
    ]
    expected = [
        ("> <@bo:a.org> my own quote\n\nroot", None, "$0"),
        ("filler", None, "$0"),
        ("fixed", ("$1",), "$0"),
        ("> my quote\nanswer", ("$0",), None),
        ("", None, None),
    ]
    for export in (
        {"room_name": "Lab", "messages": events},
        {"chunk": events[::-1]},
        as_lines(events),
    ):
        assert fields(load(export), "text reply_to thread") == expected


def test_matrix_names_and_the_mention_that_a_reply_adds(load, caplog):
    ann = {"m.mentions": {"user_ids": ["@ann:a.org"]}}
    events = [
        event(0, {"body": "hi"}),
        event(1, {**related("yes", parent="$0"), **ann}, sender="@bo:a.org"),
        event(2, {**related("Ann Bell: yes", parent="$0"), **ann}, sender="@bo:a.org"),
        event(3, {"body": "ping", **ann}, sender="@bo:a.org"),
        event(4, {"displayname": "Ann Bell"}, "m.room.member", state_key="@ann:a.org"),
        event(5, {"ciphertext": "…"}, "m.room.encrypted"),
    ]
    files = {"Lab/export.json": {"room_name": "Lab", "messages": events}, "Lab/files/a.txt": "x"}
    messages = load(Folder(files).zipped())
    assert fields(messages, "channel author")[:2] == [("Lab", "Ann Bell"), ("Lab", "@bo:a.org")]
    assert fields(messages, "mentions") == [None, None, ("@ann:a.org",), ("@ann:a.org",)]
    assert caplog.messages == [caplog.messages[0]]
    assert "1 events are encrypted or malformed" in caplog.text


def comment(name, parent, second=0, **more):
    base = {"link_id": "t3_p1", "subreddit": "knots", "author": "ann", "body": "text"}
    return {"id": name, "parent_id": parent, "created_utc": 1700000000 + second, **base, **more}


POST = {"id": "p1", "subreddit": "knots", "title": "A &amp; B", "selftext": "Which?"}
POST["created_utc"] = "1699999999"


def test_a_reddit_dump_and_its_posts_make_a_channel_for_each_post(load):
    comments = [
        comment("b", 10, body="&gt; quote &copy; u/ann, not /r/u/x"),  # 10 is "a" in base 36
        comment("a", "t3_p1", author="[deleted]", body="[removed]", created=1),
        comment("c", "t3_p2", link_id="t3_p2", author="[deleted]"),
        comment("c", "t3_p2", link_id="t3_p2", author="[deleted]"),
    ]
    files = Folder({"RC": as_lines(comments), "RS": as_lines([POST])})
    post, first, second, other = load(files, "dump")
    assert (post.channel, post.text, post.reply_to) == ("r/knots/p1", "A & B\n\nWhich?", ())
    assert (first.reply_to, second.reply_to) == (("p1",), ("a",))
    assert (second.text, second.mentions) == ("> quote &copy; u/ann, not /r/u/x", ("ann",))
    assert (other.author, other.channel) == (first.author, "r/knots/p2")
    assert other.author_id != first.author_id
    assert len(load(files, "dump", channel="r/knots/*")) == 4


def listing(kind, *things):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": t} for t in things]}}


def chain_of_replies(depth):
    replies = listing("more", {"id": "zz", "children": ["zz"]})
    for n in range(depth, 0, -1):
        replies = listing(
            "t1", comment(f"c{n}", f"t1_c{n - 1}" if n > 1 else "t3_p1", n, replies=replies)
        )
    return json.dumps([listing("t3", POST), replies])


def test_a_deep_reddit_listing_is_read_and_feeds_the_recipe_of_reddit_large(load):
    messages = load(chain_of_replies(100))
    assert fields(messages, "reply_to") == [(), ("p1",), *((f"c{n}",) for n in range(1, 100))]
    assert [m.text for m in reddit_large(messages, share=1, size=2)] == ["A & B", "text"]


def zulip(number, content, **more):
    sender = {"sender_id": 7, "sender_full_name": "Ann Bell", "timestamp": 1700000000 + number}
    return {"id": number, "content": content, **sender, **more}


@pytest.mark.parametrize(
    "content",
    [
        '<p><span class="user-mention silent" data-user-id="7">Ann Bell</span> '
        '<a href="https://z.org/#narrow/channel/1-lab/topic/a/near/1">a écrit</a> :</p>\n'
        "<blockquote>\n<blockquote><p>older</p></blockquote><p>old</p>\n</blockquote>\n"
        '<p><span class="user-mention" data-user-id="8">@Raj</span> 1 &lt; <em>2</em></p>',
        "@_**Ann Bell|7** [a écrit](https://z.org/#narrow/near/1):\n"
        "````quote\n```quote\nolder\n```\nold\n````\n\n@**Raj|8** 1 < 2",
    ],
)
def test_a_zulip_quote_gives_the_parent_and_is_not_the_writers_text(load, content):
    _, reply = load({"messages": [zulip(1, "old"), zulip(2, content)]})
    assert (reply.text, reply.reply_to, reply.mentions) == ("@Raj 1 < 2", ("1",), ("8",))
    assert reply.meta["quote"].endswith("old")


def test_zulip_topics_are_threads_and_direct_messages_channels(load):
    lab = {"display_recipient": "lab", "stream_id": 1}
    people = [{"id": 8, "full_name": "Raj"}, {"id": 7, "full_name": "Ann Bell"}]
    messages = [
        zulip(1, "a", subject="Pump", **lab),
        zulip(2, "b", subject="✔ pump", **lab),
        zulip(3, "resolved", subject="✔ pump", sender_full_name="Notification Bot", **lab),
        zulip(4, "c", subject="", display_recipient=people),
    ]
    assert fields(load({"msg": "", "messages": messages}), "channel thread") == [
        ("Ann Bell, Raj", None),
        ("lab", "Pump"),
        ("lab", "Pump"),
    ]


def test_zulip_archive_takes_channels_and_topics_from_its_paths(load, caplog):
    mention = '<p><span class="user-mention" data-user-id="7">@Ann Bell</span></p>'
    files = {
        "stream_index.json": {"streams": {"café talk": {"id": 42}}},
        "42-caf-talk/v2.2E1.20notes.json": [zulip(2, mention, sender_id=None)],
        "42-caf-talk/.E6.97.A5.json": [zulip(1, "<p>a</p>", sender_id=None)],
    }
    for export, name in ((Folder(files), "archive"), (Folder(files).zipped(), "archive.zip")):
        assert fields(load(export, name), "channel thread mentions") == [
            ("café talk", "日", None),
            ("café talk", "v2.1 notes", ("Ann Bell",)),
        ]
    assert not caplog.text


def test_twitch_notices_are_system_lines_and_logins_are_mentions(load):
    neko = {"_id": "5", "name": "neko_x", "display_name": "ねこ"}
    bodies = [
        (neko, "hello"),
        (None, "@Neko_X hi"),
        (neko, "ねこ subscribed at Tier 1. Hi"),
        (neko, "12 raiders from ねこ have joined!"),
        (neko, "I subscribed with Prime."),
    ]
    comments = [
        {"_id": str(n), "content_offset_seconds": n, "commenter": user, "message": {"body": body}}
        for n, (user, body) in enumerate(bodies)
    ]
    images = {"emotes": [{"data": "A" * 300_000}] * 20}
    export = {"streamer": {"name": "Lute"}, "video": {"id": "1"}, "embeddedData": images}
    assert fields(load({**export, "comments": comments}), "channel author time mentions") == [
        ("Lute/1", "ねこ", 0, None),
        ("Lute/1", None, 1, ("5",)),
        ("Lute/1", "ねこ", 4, None),
    ]


def test_an_older_convokit_corpus_with_counters_for_times(load, caplog):
    rows = [
        ("a1", "a0", "a0", 1),
        ("a0", "a0", None, 0),
        ("b0", "b0", "b0", 0),
        ("b1", "b0", None, 1),
    ]
    utterances = [
        {"id": name, "user": "ann", "root": root, "reply_to": parent, "timestamp": n, "text": ""}
        for name, root, parent, n in rows
    ]
    corpus = Folder({"utterances.json": utterances, "users.json": {"ann": {}}, "index.json": {}})
    assert fields(load(corpus, "talk"), "channel id reply_to thread") == [
        ("talk", "a0", (), "a0"),
        ("talk", "a1", ("a0",), "a0"),
        ("talk", "b0", (), "b0"),
        ("talk", "b1", None, "b0"),
    ]
    assert not caplog.text


def test_a_record_of_the_wrong_shape_is_named(load):
    export = telegram(*[{}] * 2000, {"text": 5}, {})
    with pytest.raises(
        ReplyGraphError, match=r"line 16006, record 2001: not a Telegram .* at text"
    ):
        load(export)


def test_a_handle_in_the_text_leads_the_model_to_its_author(load, fast):
    people = [
        ANN,
        RAJ,
        {"id": "13", "name": "zed99", "nickname": "Kim"},
        {"id": "14", "name": "lu"},
    ]
    for wanted, handle in enumerate(["ann_b", "raj.r", "zed99"]):
        texts = ["is the lathe free?", "is the saw free?", "is the drill free?", f"@{handle} yes"]
        export = discord(*({"author": a, "content": t} for a, t in zip(people, texts, strict=True)))
        assert replygraph.link(load(export), model=fast).messages[-1].reply_to == (str(wanted),)


def test_matrix_pages_edit_and_name_one_anothers_messages(load):
    def edit(number, body):
        return event(
            number,
            {**related("*", rel_type="m.replace", event_id="$0"), "m.new_content": {"body": body}},
        )

    named = event(1, {"displayname": "Ann"}, "m.room.member", state_key="@ann:a.org")
    newer = {
        "chunk": [
            event(5, {"body": 5}),
            event(4, related("ok", parent="$2")),
            edit(3, "last"),
            edit(2, "first"),
            named,
        ]
    }
    older = {"chunk": [event(0, {"body": "typo"})]}
    for name, (first, second) in {"x": (newer, older), "y": (older, newer)}.items():
        messages = load(Folder({"1.json": first, "2.json": second}), name)
        assert fields(messages, "author text reply_to") == [
            ("Ann", "last", None),
            ("Ann", "ok", ("$0",)),
        ]


def test_a_reddit_dump_as_a_table(load):
    rows = [
        "id,parent_id,link_id,created_utc,body",
        "b,t1_a,t3_p,1700000001,x",
        "a,t3_p,t3_p,1700000000,",
    ]
    assert fields(load("\n".join(rows)), "channel id reply_to") == [
        ("p", "a", ("p",)),
        ("p", "b", ("a",)),
    ]


def test_a_telegram_account_is_known_before_its_chats_begin(load):
    account = {
        "about": "",
        "stories": [{"text": "x" * 999}] * 99,
        "chats": {"list": [telegram({})]},
    }
    assert fields(load(account), "channel text") == [("Club", "text")]
