import pytest
from exports import as_meta_writes
from helpers import Folder, fields


def said(second, content=None, sender="Ann Bell", **more):
    text = {"content": content} if content else {}
    return {"sender_name": sender, "timestamp_ms": 1700000000000 + 1000 * second, **text, **more}


def chat(*messages, title="Club", path="inbox/club_1"):
    people = [{"name": "Ann Bell"}]
    return {"participants": people, "messages": messages[::-1], "title": title, "thread_path": path}


@pytest.mark.parametrize("write", [as_meta_writes, str])
def test_text_is_right_whether_or_not_meta_wrote_its_bytes_as_characters(load, write):
    texts = ["déjà vu", "確認 🙂", "@Zoë it’s"]
    export = chat(
        *(said(n, write(t), write("Zoë")) for n, t in enumerate(texts)), title=write("Café")
    )
    messages = load(export)
    assert fields(messages, "channel author text") == [("Café", "Zoë", text) for text in texts]
    assert messages[-1].mentions == ("Zoë",)


def test_posts_without_text_are_messages_and_events_and_reactions_are_not(load):
    export = chat(
        said(
            0,
            photos=[{"uri": "photos/1.jpg"}],
            reactions=[{"reaction": as_meta_writes("👍"), "actor": "Bo"}],
        ),
        said(0, share={"link": "https://a.org"}),
        said(2, is_unsent=True),
        said(3, "Ann called you.", call_duration=0),
        said(4, "Ann added Bo Li to the group."),
        said(5, as_meta_writes("Reacted 👍 to your message ")),
        said(6, "Bo left the group."),
    )
    assert fields(load(export), "text meta") == [
        ("", {"attachments": ["photos/1.jpg"], "reactions": [{"reaction": "👍", "actor": "Bo"}]}),
        ("", {"links": ["https://a.org"]}),
        ("", {"unsent": True}),
        ("Bo left the group.", {}),
    ]


def test_a_download_has_a_channel_for_each_chat_whatever_its_parts(load, caplog):
    inbox = "your_instagram_activity/messages/inbox"
    files = {f"{inbox}/club_1/message_{n}.json": chat(said(20 - n, f"{n}")) for n in range(1, 12)}
    files |= {
        f"{inbox}/club_2/message_1.json": chat(said(0, "other"), path="inbox/club_2"),
        f"{inbox}/club_1/files/list.csv": "author,text\nbo,not of this chat\n",
        "your_instagram_activity/messages/settings.json": {"a": 1},
        "your_instagram_activity/comments/post_comments_1.json": [{"comment": "nice"}],
        "ads_information/ads.json": {"a": 1},
    }
    download = Folder(files).zipped()
    expected = [*(("Club", f"{n}") for n in range(11, 0, -1)), ("Club (club_2)", "other")]
    for content in (download, Folder({"old.zip": download, "new.zip": download})):
        assert fields(load(content, type(content).__name__), "channel text") == expected
    assert not caplog.text


def test_the_download_of_encrypted_chats_has_other_keys(load):
    messages = [{"senderName": "Zoë", "timestamp": 1700000000000, "text": "hi", "type": "text"}]
    export = {"participants": ["Zoë"], "threadName": "Zoë_3", "messages": messages}
    assert fields(load(export), "channel author time text") == [
        ("Zoë_3", "Zoë", "2023-11-14T22:13:20Z", "hi")
    ]
