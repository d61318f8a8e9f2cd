import json

import pytest
from events import DISCORD, MATRIX, PLATFORMS, SLACK, START, TELEGRAM, iso
from helpers import Folder, as_lines, invoke, records, save

import replygraph
from replygraph import Deleted, Ignored, ReplyGraphError, Stream

on_each = pytest.mark.parametrize("platform", PLATFORMS, ids=lambda each: type(each).__name__)


@pytest.fixture
def stream():
    return Stream(model="previous")


@pytest.fixture
def state(tmp_path):
    def saved(stream):
        stream.save(tmp_path / "state")
        return (tmp_path / "state").read_text()

    return saved


@on_each
def test_a_platforms_reply_counts_as_given_and_its_other_events_are_ignored(stream, platform):
    first = stream.add(platform.said(1, "ann", "is it down?"))
    assert (first.channel, first.id) == (platform.channel, platform.id(1))
    assert (first.text, first.time) == ("is it down?", iso(1)[:19] + first.time[19:])
    assert isinstance(stream.add(platform.other), Ignored)
    stream.add({"channel": platform.channel, "text": "lunch?", "reply_to": []})
    reply = stream.add(platform.said(3, "bo", "yes", parent=1))
    assert (reply.reply_to, reply.thread) == ((first.id,), first.id)
    # Slack states the thread, and the others the parent.
    assert reply.inferred == (("reply_to",) if platform is SLACK else ("thread",))


@on_each
def test_events_that_come_again_bring_no_old_text_back_even_after_a_restart(
    stream, platform, state, tmp_path
):
    events = [
        platform.said(1, "ann", "first draft"),
        platform.said(2, "bo", "my secret", parent=1),
        platform.edited(1, "ann", "second draft", at=3),
        platform.edited(1, "ann", "final", at=4),
        platform.deleted(2),
    ]
    *_, final, deleted = map(stream.add, events)
    assert (final.id, final.text, final.reply_to) == (platform.id(1), "final", ())
    assert deleted == Deleted(channel=platform.channel, ids=(platform.id(2),))
    before = state(stream)
    assert ("draft" in before, "secret" in before) == (False, False)
    for each in (stream, Stream.load(tmp_path / "state")):
        assert list(map(each.add, events)) == [final, deleted, final, final, deleted]
        assert json.loads(state(each)) == json.loads(before)


@on_each
def test_a_change_to_a_message_that_is_not_held_is_refused(stream, platform, state):
    stream.add(platform.said(1, "ann", "hello"))
    before = state(stream)
    for event in (platform.edited(7, "ann", "new", at=8), platform.deleted(7)):
        with pytest.raises(ReplyGraphError, match="holds no message"):
            stream.add(event)
    assert state(stream) == before


def damaged(value):
    """Copies of an event, each with one value, at any depth, missing or of another type."""
    for key in value if isinstance(value, dict) else ():
        yield {name: each for name, each in value.items() if name != key}
        for other in (None, [1], {}, "x", 1e300, 10**400, *damaged(value[key])):
            yield value | {key: other}


@on_each
def test_a_damaged_event_is_taken_or_refused_and_if_refused_changes_nothing(
    platform, state, tmp_path
):
    stream = Stream(model="previous")
    stream.add(platform.said(1, "ann", "hello"))
    kinds = platform.said(2, "bo", "hi", 1), platform.edited(1, "ann", "x", 3), platform.deleted(1)
    before, refused = state(stream), 0
    for event in (each for kind in kinds for each in damaged(kind)):
        try:
            stream.add(event)
        except ReplyGraphError:
            refused += 1
            assert state(stream) == before
            continue
        state(stream)
        stream.load(tmp_path / "state")  # what it took must not spoil the state
        (tmp_path / "state").write_text(before)
        stream.load(tmp_path / "state")
    assert refused > 30


def test_slack_events_come_in_envelopes_and_name_people_by_id(stream):
    ann = {"id": "U501", "name": "ann", "profile": {"display_name": "Ann"}}
    assert stream.add({"type": "team_join", "user": ann}) == Ignored("team_join")
    callback = {"type": "event_callback", "event": SLACK.said(1, "bo", "<@U501> a &lt; b?")}
    linked = stream.add({"type": "events_api", "envelope_id": "e", "payload": callback})
    assert (linked.text, linked.mentions, linked.author_id) == ("@Ann a < b?", ("U501",), "U502")
    assert stream.add(callback) is linked
    assert stream.add(callback["event"] | {"type": "app_mention"}) == Ignored("app_mention")
    tombstone = SLACK.edited(1, "bo", "This message was deleted.", at=2)
    tombstone["message"]["subtype"] = "tombstone"
    assert stream.add(tombstone) == Deleted(channel="C01", ids=(linked.id,))


def test_a_message_of_our_own_may_have_keys_that_events_have(stream):
    linked = stream.add({"type": "message", "id": "a", "ts": SLACK.id(1), "op": 1, "text": "hi"})
    assert (linked.id, linked.channel, linked.meta["op"]) == ("a", "default", 1)


def test_a_discord_thread_lies_in_its_channel_and_is_deleted_with_its_messages(stream):
    root = stream.add(DISCORD.said(1, "ann", "is it down?"))
    thread = {"id": root.id, "parent_id": "700", "name": "Outage"}
    stream.add(DISCORD.event("GUILD_CREATE", threads=[thread]))
    ann = {"id": "501", "username": "ann"}
    inside = stream.add(DISCORD.said(2, "bo", "<@501> yes", channel_id=root.id, mentions=[ann]))
    assert (inside.channel, inside.thread, inside.reply_to) == ("700", root.id, (root.id,))
    assert (inside.text, inside.mentions) == ("@ann yes", ("501",))
    preview = DISCORD.event("MESSAGE_UPDATE", id=root.id, embeds=[{"url": "https://example.org"}])
    assert stream.add(preview) == Ignored("MESSAGE_UPDATE")
    assert stream.add(DISCORD.event("THREAD_DELETE", **thread)).ids == (inside.id,)
    assert stream.add(DISCORD.event("MESSAGE_DELETE_BULK", ids=["1", root.id])).ids == (root.id,)
    assert stream.add({"op": 11, "d": None}) == Ignored("op 11")


def test_a_telegram_topic_is_a_thread_and_entities_count_in_utf_16(stream):
    topic = {"message_thread_id": 1, "is_topic_message": True}
    created = {"message_id": 1, "forum_topic_created": {"name": "Printers"}}
    first = stream.add(TELEGRAM.said(2, "ann", "blank pages", reply_to_message=created, **topic))
    assert (first.thread, first.reply_to, first.author_id) == ("Printers", (), "user501")
    entities = [
        {"type": "text_mention", "offset": 3, "length": 3, "user": {"id": 501}},
        {"type": "mention", "offset": 7, "length": 3},
    ]
    reply = stream.add(TELEGRAM.said(3, "bo", "😀 Ann @cy ink?", 2, entities=entities, **topic))
    assert (reply.thread, reply.reply_to, reply.text) == ("Printers", ("2",), "😀 Ann @cy ink?")
    assert reply.mentions == ("user501", "cy")
    joined = stream.add(TELEGRAM.said(4, "bo", None, new_chat_members=[{"id": 502}]))
    assert (joined.kind, joined.text) == ("system", "invite members")


def test_in_matrix_only_the_sender_edits_and_an_edit_stands_for_its_message(stream):
    member = {"membership": "join", "displayname": "Ann"}
    stream.add(MATRIX.event(1, "ann", member, "m.room.member") | {"state_key": "@ann:example.org"})
    assert stream.add(MATRIX.said(2, "ann", "is it up?")).author == "Ann"
    with pytest.raises(ReplyGraphError, match="cannot edit"):
        stream.add(MATRIX.edited(2, "bo", "forged", at=3))
    stream.add(edit := MATRIX.edited(2, "ann", "is it down?", at=4))
    assert stream.add(MATRIX.said(5, "bo", "yes", parent=4)).reply_to == ("$e2",)
    assert [stream.add(each).text for each in (MATRIX.deleted(4), edit)] == ["", ""]


def test_a_bridge_that_is_named_like_one_gives_way_to_the_person(stream):
    relayed = DISCORD.said(1, "ann", "<cy> hello", author={"id": "9", "username": "irc-bridge"})
    linked = stream.add(relayed)
    assert (linked.author, linked.text, linked.meta["relayed_by"]) == ("cy", "hello", "irc-bridge")


EXPORTS = {
    SLACK: {
        "users.json": [{"id": "U501", "name": "ann"}],
        "channels.json": [{"id": "C01", "name": "lab"}],
        "lab/2023-11-14.json": [
            {"type": "message", "ts": SLACK.id(1), "user": "U501", "text": "?"}
        ],
    },
    DISCORD: {
        "lab.json": {
            "guild": {"id": "1", "name": "Works"},
            "channel": {"id": "700", "name": "lab", "type": "GuildTextChat"},
            "messages": [{"id": "9001", "timestamp": iso(1), "content": "?", "isPinned": False}],
        }
    },
    TELEGRAM: {
        "result.json": {
            "name": "lab",
            "type": "private_supergroup",
            "id": 1234567890,
            "messages": [{"id": 1, "type": "message", "date_unixtime": str(START), "text": "?"}],
        }
    },
    MATRIX: {"lab.json": {"room_name": "lab", "messages": [MATRIX.said(1, "ann", "?")]}},
}


@on_each
def test_the_first_event_after_a_warm_start_has_its_context(platform, tmp_path):
    export = save(tmp_path / "export", Folder(EXPORTS[platform]))
    graph = replygraph.link(export, model="previous")
    for source, ids in ((export, None), (graph, {"lab": platform.channel})):
        stream = Stream(model="previous")
        assert stream.warm_start(source, channel_ids=ids) == {platform.channel: 1}
        linked = stream.add(platform.said(2, "ann", "anyone?"))
        assert linked.reply_to == (platform.id(1),)
        assert "ann" in linked.author
        assert stream.warm_start(source, channel_ids=ids) == {}


def test_the_command_answers_events_and_requests_line_by_line(tmp_path):
    file = save(tmp_path / "old.jsonl", as_lines([{"channel": "lab", "id": "a", "text": "hi"}]))
    place = {"channel": "C01", "id": SLACK.id(1)}
    lines = [
        SLACK.said(1, "ann", "hello"),
        SLACK.other,
        {"edit": {**place, "text": "does anyone know how I can resize a partition?"}},
        {"correct": {**place, "reply_to": None}},
        {"waiting": {"at_least": "30m"}},
        {"delete": {"id": "x"}},
        {"edit": place},
        {"delete": "a"},
        {"delete": place},
    ]
    options = ["--model", "previous", "--warm-start", file, "--channel-id", "lab=C01"]
    result = invoke("link", "-", "--stream", *options, stdin=as_lines(lines).encode())
    said, other, edited, corrected, waiting, *errors, deleted = records(result.stdout)
    assert (said["reply_to"], other) == (["a"], {"ignored": "reaction_added"})
    assert (edited["reply_to"], corrected["reply_to"]) == (["a"], [])
    assert [each["question"] for each in waiting["waiting"]] == [edited["text"]]
    faults = ["holds no message 'x' in channel 'default'", "argument: 'text'", "takes an object"]
    for number, (error, fault) in enumerate(zip(errors, faults, strict=True), start=6):
        assert (error["line"], fault in error["error"]) == (number, True)
    assert deleted == {"deleted": [SLACK.id(1)], "channel": "C01"}
