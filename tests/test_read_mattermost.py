from helpers import Folder, as_lines, fields


def said(second, message, user="ann", **more):
    return {"user": user, "message": message, "create_at": 1700000000000 + 1000 * second, **more}


def test_a_bulk_export_has_channels_direct_chats_and_threads(load, caplog):
    here, hook = {"team": "club", "channel": "general"}, {"override_username": "ci"}
    posts = [
        said(0, "ann joined", type="system_join_channel", **here),
        said(1, "same time", **here),
        said(1, "key?", replies=[said(5, "@ann, @here: a@b.org", "bo")], **here),
        said(2, "", props=hook | {"attachments": [{"title": "Build", "text": "red"}]}, **here),
        said(3, "elsewhere", team="band", channel="general", replies=None),
    ]
    lines = [
        {"type": "version", "version": 1, "info": {"generator": "mattermost-server"}},
        {"type": "user", "user": {"username": "ann"}},
        *({"type": "post", "post": post} for post in posts),
        {"type": "direct_post", "direct_post": said(4, "psst", channel_members=["bo", "ann"])},
    ]
    export = Folder({"import.jsonl": as_lines(lines), "data/a/list.csv": "user,text\nbo,x\n"})
    assert fields(load(export.zipped()), "channel author text thread mentions") == [
        ("ann, bo", "ann", "psst", None, None),
        ("general", "ann", "same time", None, None),
        ("general", "ann", "key?", "1700000001000-2", None),
        ("general", "ci", "Build\nred", None, None),
        ("general", "bo", "@ann, @here: a@b.org", "1700000001000-2", ("ann",)),
        ("general (band)", "ann", "elsewhere", None, None),
    ]
    assert load(lines) == load(export.zipped())
    assert not caplog.text
