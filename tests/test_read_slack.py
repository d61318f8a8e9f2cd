import pytest
from helpers import Folder, fields, invoke, records, save

import replygraph
from replygraph import ReplyGraphError
from replygraph.api import convert

USERS = [
    {"id": "U1", "name": "ann.b", "real_name": "Ann Bell", "profile": {"display_name": "Annie"}},
    {"id": "U2", "name": "raj", "real_name": "Raj Rao", "profile": {"display_name": ""}},
    {"id": "U3", "name": "kim"},
]


def ts(number):
    return f"17100000{number:02}.000100"


def post(number, text="", user="U1", **more):
    return {"type": "message", "ts": ts(number), "user": user, "text": text, **more}


def export(*records, channel="C1", **files):
    lists = {"users.json": USERS, "channels.json": [{"id": channel, "name": "ops"}]}
    return Folder({**lists, "ops/2024-03-09.json": list(records), **files})


def test_authors_are_looked_up_wherever_slack_names_them(load):
    records = [
        *(post(n, user=user) for n, user in enumerate(["U1", "U2", "U3", "USLACKBOT", "U9"])),
        post(5, "<@W7> is here"),
        post(6, user="W7", user_profile={"real_name": "Guest Gil"}),
        post(7, user=None, subtype="bot_message", username="ci", bot_id="B1"),
        post(8, user=None, bot_profile={"name": "Pager"}, bot_id="B2"),
        post(9, user=None, subtype="file_comment", comment={"user": "U3", "comment": "nice"}),
    ]
    messages = load(export(*records), "export")
    assert fields(messages, "author") == [
        "Annie",
        "Raj Rao",
        "kim",
        "Slackbot",
        "U9",
        "Annie",
        "Guest Gil",
        "ci",
        "Pager",
        "kim",
    ]
    assert (messages[5].text, messages[9].text) == ("@Guest Gil is here", "nice")
    assert (messages[0].id, messages[0].time) == (ts(0), "2024-03-09T16:00:00.000100Z")


def test_markup_is_resolved_before_escapes_are_undone(load):
    text = (
        "<@U2|old> <!here> <!subteam^S1|@ops> <#C1> <https://a.org/?x&amp;y|this> <https://b.org>"
    )
    first, second = load(export(post(0, text), post(1, "&lt;@U2&gt; &amp;lt; @kim")), "export")
    assert first.text == "@Raj Rao @here @ops #ops this https://b.org"
    assert (first.mentions, first.meta) == (("U2",), {"links": ["https://a.org/?x&y"]})
    assert (second.text, second.mentions) == ("<@U2> &lt; @kim", ("U3",))


def test_a_thread_is_kept_and_is_no_parent(load):
    later = [post(9, "done", thread_ts=ts(0), subtype="thread_broadcast", root=post(0, "copy"))]
    files = export(
        post(0, "root", thread_ts=ts(0)), post(1, "aside"), **{"ops/2024-03-10.json": later}
    )
    assert fields(load(files, "export"), "text thread reply_to") == [
        ("root", ts(0), None),
        ("aside", None, None),
        ("done", ts(0), None),
    ]


def test_events_are_system_lines_and_edit_records_are_dropped(load):
    subtypes = ["channel_join", "group_topic", "pinned_item", "tombstone", "message_changed"]
    messages = load(export(*(post(n, subtype=s) for n, s in enumerate(subtypes))), "export")
    assert [(m.kind, m.meta["subtype"]) for m in messages] == [("system", s) for s in subtypes[:4]]


def test_a_deleted_root_is_no_parent(tmp_path):
    root = post(0, "This message was deleted.", subtype="tombstone", thread_ts=ts(0))
    files = save(
        tmp_path, export(root, post(1, "a", thread_ts=ts(0)), post(2, "b", thread_ts=ts(0)))
    )
    linked = replygraph.link(files, model="previous")
    assert [message.kind for message in linked] == ["system", "message", "message"]
    assert fields(linked, "reply_to thread") == [((), ts(0)), ((ts(1),), ts(0))]
    for command in (["convert"], ["link", "--model", "previous"]):
        (thread,) = records(invoke(*command, files, "--to", "threads").stdout)
        assert (thread["opener"], thread["opener_missing"]) == (None, True)


def test_a_zip_with_a_wrapper_folder_unflagged_names_and_other_files(load, caplog):
    files = export(
        post(3, "late"),
        post(2, "early", files=[{"name": "a.png"}]),
        **{
            "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
            "D1/2024-03-09.json": [post(4, "private")],
            "caf??/2024-03-09.json": [post(5, "coffee")],
            "ops/canvas_in_the_conversation.json": [{"name": "Rota", "text": "no message"}],
            "integration_logs.json": [],
        },
    )
    wrapped = Folder({f"Team/{name}": content for name, content in files.items()})
    wrapped |= {"__MACOSX/Team/._users.json": b"\0\5", "Team/.DS_Store": b"\0"}
    messages = load(wrapped.zipped().replace(b"caf??", "café".encode()), "team.zip")
    assert fields(messages, "channel text") == [
        ("Annie, Raj Rao", "private"),
        ("café", "coffee"),
        ("ops", "early"),
        ("ops", "late"),
    ]
    assert messages[2].meta == {"attachments": ["a.png"]}
    assert not caplog.text


def test_exports_of_one_workspace_merge_and_those_of_two_stay_apart(tmp_path, caplog):
    old = save(tmp_path / "old", export(post(0, "typo"), post(1, "b")))
    new = save(tmp_path / "new.zip", export(post(0, "fixed"), post(2, "c")).zipped())
    other = save(tmp_path / "other", export(post(0, "elsewhere"), channel="C9"))
    assert fields(convert([old, new, other]), "channel text") == [
        ("ops", "fixed"),
        ("ops", "b"),
        ("ops", "c"),
        ("ops (other)", "elsewhere"),
    ]
    assert not caplog.text


def test_a_part_of_an_export_can_be_named(tmp_path):
    save(tmp_path, export(post(0, "hi")))
    for part in (tmp_path / "ops", tmp_path / "ops/2024-03-09.json", list(tmp_path.iterdir())):
        assert fields(convert(part), "channel author") == [("ops", "Annie")]
    with pytest.raises(ReplyGraphError, match="name the whole zip or folder"):
        convert(tmp_path / "users.json")


def test_enterprise_users_and_none_at_all(load):
    day = {"ops/2024-03-09.json": [post(0, "hi")]}
    assert fields(load(Folder({"org_users.json": USERS, **day}), "a"), "author") == ["Annie"]
    assert fields(load(Folder(day), "b"), "channel author") == [("ops", "U1")]


def test_a_damaged_list_of_users_is_named(load):
    with pytest.raises(ReplyGraphError, match="users.json, line 2: broken JSON.*cut off"):
        load(export(post(0), **{"users.json": '[\n{"id": "U1", "na'}), "export")


def test_slackdump_has_a_thread_inside_its_root(load, caplog):
    root = post(0, "root", slackdump_thread_replies=[post(0, "root"), post(2, "<@U1> yes", "U2")])
    dump = {"channel_id": "C012345678", "name": "ops", "messages": [root, post(1, "aside")]}
    files = Folder({"C012345678.json": dump, "users.json": USERS, "C012345678/F1-a.csv": "text\nx"})
    assert fields(load(files, "dump"), "channel author text thread") == [
        ("ops", "Annie", "root", ts(0)),
        ("ops", "Annie", "aside", None),
        ("ops", "Raj Rao", "@Annie yes", ts(0)),
    ]
    assert not caplog.text


def rich(*elements):
    return {"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": elements}]}


@pytest.mark.parametrize("beside", [{}, {"width": float("nan")}])  # NaN takes the slower parser
def test_words_in_blocks_and_attachments_are_text(load, beside):
    section = {"type": "section", "text": {"text": "Disk full"}, "fields": [{"text": "*Host* a"}]}
    buttons = {"type": "actions", "elements": [{"type": "button", "text": {"text": "Mute"}}]}
    card = {"pretext": "Build", "fallback": "[none]", "fields": [{"title": "Step", "value": "4"}]}
    typed = rich({"type": "user", "user_id": "U2"}, {"type": "text", "text": " 1 < 2 <b>"})
    posts = [
        post(0, "Alert", bot_id="B1", blocks=[section, buttons], **beside),
        post(1, "Disk full", bot_id="B1", blocks=[section]),
        post(2, "failed", bot_id="B1", attachments=[card]),
        post(3, "", blocks=[typed]),
        post(4, "see this", attachments=[{"from_url": "https://a.org", "text": "a preview"}]),
    ]
    assert fields(load(export(*posts), "export"), "text") == [
        "Alert\nDisk full\n*Host* a",
        "Disk full\n*Host* a",
        "failed\nBuild\nStep: 4",
        "@Raj Rao 1 < 2 <b>",
        "see this",
    ]


@pytest.mark.parametrize("comment", ["", "look"])
def test_a_forward_is_not_the_forwarders_own_words(load, comment):
    shared = {"is_share": True, "author_id": "U2", "text": "who has the key?"}
    (message,) = load(export(post(0, comment, attachments=[shared])), "export")
    assert (message.text, message.meta) == (comment, {"forwarded": True, "quote": shared["text"]})


def test_a_field_of_zero_and_a_date_in_rich_text_are_kept(load):
    section = {"type": "rich_text_section", "elements": [{"type": "date", "fallback": "today"}]}
    dated = post(1, blocks=[{"type": "rich_text", "elements": [section]}])
    counted = post(2, attachments=[{"fields": [{"title": "Failures", "value": 0}]}])
    assert fields(load(export(dated, counted), "export"), "text") == ["today", "Failures: 0"]


def test_a_bots_post_is_marked_but_not_what_a_person_sent_through_an_app(load):
    posts = [
        {"subtype": "bot_message", "bot_id": "B1"},
        {"user": "U2", "bot_id": "B2", "bot_profile": {"name": "deploy"}},
        {"user": "U3", "bot_id": "B3"},
    ]
    day = [
        {"type": "message", "ts": f"171043380{n}.000100", "text": "done", **post}
        for n, post in enumerate(posts)
    ]
    assert [m.meta.get("bot") for m in load(day, "2024-03-14.json")] == [True, True, None]
