from helpers import Folder, fields


def post(number, cooked="<p>hi</p>", **more):
    stamp = {
        "id": 100 + number,
        "post_number": number,
        "created_at": f"2024-01-31T10:00:0{number}Z",
    }
    return {"username": "ann", "cooked": cooked, "topic_id": 7, **stamp, **more}


def topic(*posts, count=None):
    stream = [100 + number for number in range(1, 1 + (count or len(posts)))]
    return {"post_stream": {"posts": posts, "stream": stream}, "title": "Keys"}


def quote(number, of_topic):
    return (
        f'<aside class="quote no-group" data-username="ann" data-post="{number}" '
        f'data-topic="{of_topic}"><div class="title">ann:</div><blockquote>'
        '<p><a class="mention" href="/u/cy">@cy</a> old</p></blockquote></aside>'
    )


def test_a_quotation_is_a_reply_within_its_topic_and_never_the_writers_text(load):
    own = '<p><a class="mention" href="/u/bo">@bo</a> yes <img class="emoji" alt=":key:"></p>'
    preview = '<aside class="onebox" data-onebox-src="https://a.org"><h3>A page</h3></aside>'
    export = topic(
        post(1),
        post(2, quote(1, 7) + own),
        post(3, quote(1, 8) + preview),
        post(4, quote(1, 7), reply_to_post_number=3),
        post(5, "", post_type=3, action_code="closed.enabled"),
    )
    messages = load(export)
    assert fields(messages[1:], "text reply_to mentions") == [
        ("@bo yes :key:", ("1",), ("bo",)),
        ("https://a.org", None, None),
        ("", ("3",), None),
    ]
    assert messages[1].meta == {"quote": "@cy old"}


def test_a_topics_pages_are_one_channel_and_missing_ones_are_told(load, caplog):
    first, second = topic(post(1), count=2), topic(post(2, reply_to_post_number=1), count=2)
    second["post_stream"]["stream"] = ["101", 102.0]
    both = load(Folder({"1.json": first, "2.json": second}), "all")
    assert fields(both, "channel reply_to") == [("Keys", None), ("Keys", ("1",))]
    assert not caplog.text
    load(first)
    assert "1 of the topic's 2 posts are in no file" in caplog.text


def test_the_latest_posts_of_a_forum_go_to_their_topics(load):
    posts = [post(2, topic_slug="keys"), post(1, topic_id=8, topic_slug="oars")]
    assert fields(load({"latest_posts": posts}), "channel id") == [("keys", "2"), ("oars", "1")]


def test_a_post_without_its_html_is_read_as_it_was_typed(load):
    posts = [{"id": 9, "post_number": 1, "username": "ann", "raw": "1 <b> 2"}]
    assert fields(load({"post_stream": {"posts": posts}}), "text") == ["1 <b> 2"]
