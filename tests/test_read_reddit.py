import json

from helpers import Folder, as_lines, fields

from experiments.reddit_large import reddit_large


def comment(name, parent, second=0, **more):
    base = {"link_id": "t3_p1", "subreddit": "knots", "author": "ann", "body": "text"}
    return {"id": name, "parent_id": parent, "created_utc": 1700000000 + second, **base, **more}


POST = {"id": "p1", "subreddit": "knots", "title": "A &amp; B", "selftext": "Which?"}
POST["created_utc"] = "1699999999"


def test_a_reddit_dump_and_its_posts_make_a_channel_for_each_post(load):
    comments = [
        comment("b", 10, body="&gt; quote &copy; u/ann, not /r/u/x"),  # 10 is "a" in base 36
        comment("a", "t3_p1", author="[deleted]", body="[removed]", created=1),
        comment("c", "t3_p2", link_id="t3_p2", author="[deleted]"),
        comment("c", "t3_p2", link_id="t3_p2", author="[deleted]"),
    ]
    files = Folder({"RC": as_lines(comments), "RS": as_lines([POST])})
    post, first, second, other = load(files, "dump")
    assert (post.channel, post.text, post.reply_to) == ("r/knots/p1", "A & B\n\nWhich?", ())
    assert (first.reply_to, second.reply_to) == (("p1",), ("a",))
    assert (second.text, second.mentions) == ("> quote &copy; u/ann, not /r/u/x", ("ann",))
    assert (other.author, other.channel) == (first.author, "r/knots/p2")
    assert other.author_id != first.author_id
    assert len(load(files, "dump", channel="r/knots/*")) == 4


def listing(kind, *things):
    return {"kind": "Listing", "data": {"children": [{"kind": kind, "data": t} for t in things]}}


def chain_of_replies(depth):
    replies = listing("more", {"id": "zz", "children": ["zz"]})
    for n in range(depth, 0, -1):
        replies = listing(
            "t1", comment(f"c{n}", f"t1_c{n - 1}" if n > 1 else "t3_p1", n, replies=replies)
        )
    return json.dumps([listing("t3", POST), replies])


def test_a_deep_reddit_listing_is_read_and_feeds_the_recipe_of_reddit_large(load):
    messages = load(chain_of_replies(100))
    assert fields(messages, "reply_to") == [(), ("p1",), *((f"c{n}",) for n in range(1, 100))]
    assert [m.text for m in reddit_large(messages, share=1, size=2)] == ["A & B", "text"]


def test_a_reddit_dump_as_a_table(load):
    rows = [
        "id,parent_id,link_id,created_utc,body",
        "b,t1_a,t3_p,1700000001,x",
        "a,t3_p,t3_p,1700000000,",
    ]
    assert fields(load("\n".join(rows)), "channel id reply_to") == [
        ("p", "a", ("p",)),
        ("p", "b", ("a",)),
    ]
