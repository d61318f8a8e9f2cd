from helpers import fields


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
