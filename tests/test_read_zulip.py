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


def in_markdown(number, more=""):
    return (
        f"@_**Ann Bell|7** [said](https://z.org/#narrow/near/{number}){more}:\n```quote\nold\n```\n"
    )


def in_html(number, more=""):
    person = '<span class="user-mention silent" data-user-id="7">Ann Bell</span>'
    said = f'<p>{person} <a href="https://z.org/#narrow/near/{number}">said</a>{more}:</p>'
    return f"{said}\n<blockquote>\n<p>old</p>\n</blockquote>\n"


@pytest.mark.parametrize(
    ("content", "parents"),
    [
        (f"so\n\n{in_markdown(1)}yes", ("1",)),
        (f"<p>so</p>\n{in_html(1)}<p>yes</p>", ("1",)),
        (f"{in_markdown(1)}so\n{in_markdown(2)}yes", ("1", "2")),
        (f"{in_html(1)}<p>so</p>{in_html(2)}<p>yes</p>", ("1", "2")),
        (in_markdown(1, " in #**lab>pump**") + "so\nyes", None),
        (in_markdown(1, " in [#lab > pump](https://z.org/#narrow/with/1)") + "so\nyes", None),
        (in_markdown(1, " to @_**Raj|8**") + "so\nyes", None),
        (in_html(1, ' in <a class="stream-topic" href="/#narrow">#lab</a>') + "so<br>yes", None),
    ],
)
def test_a_quotation_anywhere_is_a_reply_unless_it_is_forwarded(load, content, parents):
    *_, last = load({"messages": [zulip(1, "old"), zulip(2, "old"), zulip(3, content)]})
    assert (last.text, last.reply_to, last.mentions) == ("so\nyes", parents, None)
    assert last.meta.get("forwarded", False) == (parents is None)


def test_a_quotation_inside_another_or_in_code_is_no_reply(load):
    contents = [f"````text\n{in_markdown(1)}````", f"<blockquote>{in_html(1)}</blockquote>"]
    messages = [zulip(n, content) for n, content in enumerate(["old", *contents], start=1)]
    assert fields(load({"messages": messages}), "reply_to") == [None] * 3


@pytest.mark.parametrize(
    ("address", "place", "parents"),
    [
        ("channel/1-lab/topic/v2.2E1", {"stream_id": 1, "subject": "✔ V2.1"}, ("1",)),
        ("channel/1-lab/topic/v2.2E1", {"stream_id": 1, "subject": "faq"}, None),
        ("channel/1-lab/topic/v2.2E1", {"stream_id": 2, "subject": "v2.1"}, None),
        ("dm/7,8-dm", {"display_recipient": [{"id": 7}, {"id": 8}]}, ("1",)),
        ("dm/7,8-dm", {"display_recipient": [{"id": 7}, {"id": 9}]}, None),
    ],
)
def test_a_quotation_that_names_its_place_is_a_forward_only_from_elsewhere(
    load, address, place, parents
):
    said = f"@_**Raj|8** [said](https://z.org/#narrow/{address}/near/1) in #**lab>v2.1**:"
    (message,) = load({"messages": [zulip(2, f"Oh, {said}\n```quote\nold\n```\nyes", **place)]})
    assert (message.text, message.reply_to) == ("Oh,\nyes", parents)
