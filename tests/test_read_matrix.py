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
