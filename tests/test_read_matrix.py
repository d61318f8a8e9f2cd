import pytest
from helpers import Folder, as_lines, fields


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


def edit_of_first(number, body):
    relation = related(f"* {body}", rel_type="m.replace", event_id="$0")
    return event(number, {**relation, "m.new_content": {"body": body}})


@pytest.mark.parametrize(("sender", "text"), [("@ann:a.org", "new"), ("@eve:a.org", "old")])
def test_an_edit_that_the_server_bundles_counts_if_it_is_the_authors(load, sender, text):
    bundle = {"m.relations": {"m.replace": edit_of_first(9, "new") | {"sender": sender}}}
    assert fields(load({"chunk": [event(0, {"body": "old"}, unsigned=bundle)]}), "text") == [text]


def test_a_poll_is_a_message_and_a_vote_is_not(load):
    def worded(text):
        return {"m.text": [{"body": text}]}

    poll = {"m.poll": {"question": worded("When?"), "answers": [worded("Now"), worded("Later")]}}
    events = [
        event(0, poll, "m.poll.start"),
        event(1, {"org.matrix.msc1767.text": "Where?"}, "org.matrix.msc3381.poll.start"),
        event(2, related("", rel_type="m.reference", event_id="$0"), "m.poll.response"),
        event(3, related("later", parent="$0")),
    ]
    assert [(m.kind, m.text, m.reply_to) for m in load({"chunk": events})] == [
        ("message", "When?\nNow\nLater", None),
        ("message", "Where?", None),
        ("message", "later", ("$0",)),
    ]


@pytest.mark.parametrize(
    "deletion",
    [
        event(5, {}, "m.room.redaction", redacts="$0"),
        event(5, {"redacts": "$0"}, "m.room.redaction"),
        event(0, {}, unsigned={"redacted_because": {}}),
    ],
)
def test_a_redaction_removes_the_text_and_its_edits_whichever_file_has_it(load, deletion):
    quoting = related("> <@ann:a.org> secret\n\nnoted", parent="$0")
    said = [event(0, {"body": "secret"}), edit_of_first(1, "secret too"), event(2, quoting)]
    pages = {"chunk": said}, {"chunk": [deletion]}
    exports = [Folder(zip(names, pages, strict=True)) for names in ("ab", "ba")]
    for number, export in enumerate([*exports, {"chunk": [*said, deletion]}]):
        messages = load(export, f"export{number}")
        assert fields(messages, "text meta") == [("", {"redacted": True}), ("noted", {})]


def test_a_redacted_edit_gives_way_to_the_one_before(load):
    events = [event(0, {"body": "a"}), edit_of_first(1, "b"), edit_of_first(2, "secret")]
    events.append(event(3, {"redacts": "$2"}, "m.room.redaction"))
    assert fields(load({"chunk": events}), "text") == ["b"]


def test_an_edit_with_no_new_content_does_not_undo_an_earlier_one(load):
    replaces = {"m.relates_to": {"rel_type": "m.replace", "event_id": "$0"}}
    contents = [{"body": "old"}, replaces | {"m.new_content": {"body": "new"}}, replaces]
    events = [
        {"type": "m.room.message", "event_id": f"${at}", "sender": "@ann:a.org"}
        | {"origin_server_ts": 1700000000000 + at, "content": content}
        for at, content in enumerate(contents)
    ]
    assert fields(load(events), "text") == ["new"]
