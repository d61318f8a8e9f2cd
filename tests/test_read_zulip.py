import pytest
from helpers import Folder, fields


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
