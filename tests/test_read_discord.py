from helpers import Folder, as_lines, fields

import replygraph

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


def test_the_apis_own_objects_have_replies_and_forwards(load):
    def posted(number, **more):
        stamp = {"id": str(number), "channel_id": "5", "timestamp": f"2024-01-31T10:00:0{number}Z"}
        return {"type": 0, "content": "", "author": {"id": "11", "username": "ann"}} | stamp | more

    raj = {"id": "12", "username": "raj", "global_name": "Raj Rao"}
    first = {"message_id": "1", "channel_id": "5"}
    snapshots = [{"message": {"content": "old"}}]
    objects = [
        posted(5, channel_id="6", content="elsewhere", member={"nick": "Annie"}),
        posted(4, type=6, message_reference=first),
        posted(3, message_reference=first | {"type": 1}, message_snapshots=snapshots),
        posted(2, type=19.0, content="<@12> yes", mentions=[raj], message_reference=first),
        posted(1, author=raj, content="free?"),
    ]
    for content in (objects, as_lines(objects)):
        assert fields(load(content), "channel author text mentions reply_to") == [
            ("5", "Raj Rao", "free?", None, None),
            ("5", "ann", "@Raj Rao yes", ("12",), ("1",)),
            ("5", "ann", "old", None, None),
            ("6", "Annie", "elsewhere", None, None),
        ]


def test_people_behind_one_webhook_stay_apart(load):
    hook = {"id": "9", "isBot": True, "discriminator": "0000"}
    authors = [hook | {"name": "ann"}, hook | {"name": "bo"}]
    authors.append({"id": "8", "name": "helper", "isBot": True, "discriminator": "4821"})
    messages = load(discord(*({"author": each} for each in authors), {"content": "@ann hi"}))
    assert fields(messages, "author_id") == ["9:ann", "9:bo", "8", "11"]
    assert messages[-1].mentions == ("9:ann",)
    rows = "".join(f"9,{name},2024-01-31T10:00:00Z,hi,\n" for name in ("ann", "bo"))
    table = "AuthorID,Author,Date,Content,Attachments\n" + rows
    assert fields(load(table), "author_id") == ["9", "9:bo"]


def test_a_bots_embed_is_text_and_the_preview_of_a_link_is_not(load):
    bot = {"id": "8", "name": "faq", "isBot": True}
    card = {"title": "Glue", "description": "Clamp it.", "fields": [{"name": "See", "value": "p9"}]}
    link = {"content": "https://a.org", "embeds": [{"url": "https://a.org", "title": "A page"}]}
    export = discord(
        {"author": bot, "content": "Found:", "embeds": [card]}, link, link | {"author": bot}
    )
    assert fields(load(export), "text") == [
        "Found:\nGlue\nClamp it.\nSee: p9",
        *["https://a.org"] * 2,
    ]


def test_polls_layouts_and_all_the_words_of_an_embed_are_text(load):
    poll = {"question": {"text": "When?"}, "answers": [{"poll_media": {"text": "Noon"}}]}
    layout = [{"components": [{"content": "Build failed"}, {"label": "Retry"}]}]
    embed = {"author": {"name": "Bo asks"}, "description": "Why?", "footer": {"text": "page 2"}}
    posts = [{"poll": poll}, {"components": layout}, {"embeds": [embed]}]
    assert fields(load(discord(*(each | {"content": ""} for each in posts))), "text") == [
        "When?\nNoon",
        "Build failed",
        "Bo asks\nWhy?\npage 2",
    ]


def test_a_search_of_the_api_is_read_and_a_copy_of_the_parent_gives_the_link(load):
    first = {"id": "1", "channel_id": "5", "type": 0, "author": {"id": "11", "username": "ann"}}
    reply = first | {"id": "2", "type": 19, "referenced_message": first}
    answer = {"total_results": 2, "messages": [[first], [reply]]}
    assert fields(load(answer), "id reply_to") == [("1", None), ("2", ("1",))]


def test_a_bots_post_is_marked_and_so_is_a_webhooks(load):
    authors = [
        {"id": "1", "name": "ada", "discriminator": "0000"},
        {"id": "2", "name": "Mee6", "discriminator": "4876", "isBot": True},
        {"id": "3", "name": "ben", "discriminator": "0000", "isBot": True},
    ]
    posts = [{"id": each["id"], "author": each, "content": "hi"} for each in authors]
    export = {"guild": {"name": "g"}, "channel": {"id": "9", "name": "help"}, "messages": posts}
    metas = [message.meta for message in load(export, "help.json")]
    assert metas == [{}, {"bot": True}, {"bot": True, "webhook": True}]
