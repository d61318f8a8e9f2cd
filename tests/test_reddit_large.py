import subprocess
import sys
from dataclasses import replace

import pytest
from helpers import ROOT, forum, records, write_jsonl

from experiments.reddit_large import depth, reddit_large
from replygraph import Message


def thread(parents, channel="post", **meta):
    """Comment n answers parents[n - 1]; the post is 0."""
    post = Message(channel=channel, id="0", text="A title\n\nand a body", reply_to=(), meta=meta)
    comments = [
        Message(channel=channel, id=str(n), text=f"comment {n}", reply_to=(str(parent),))
        for n, parent in enumerate(parents, start=1)
    ]
    return [post, *comments]


CHAIN = [0, 1, 2, 3, 4]


def kept(messages, **options):
    return [message.id for message in reddit_large(messages, share=1, **options)]


def test_a_thread_needs_a_depth_of_six_with_its_post():
    assert kept(thread(CHAIN)) == list("012345")
    assert kept(thread([0, 1, 2, 3, 3, 3])) == []


def test_the_post_is_its_title():
    assert next(reddit_large(thread(CHAIN), share=1)).text == "A title"


@pytest.mark.parametrize("text", ["[deleted]", "[removed]", "café", "x" * 129])
def test_a_dropped_comment_takes_its_descendants_along(text):
    messages = thread([*CHAIN, 0, 6, 7, 0])
    messages[6] = replace(messages[6], text=text)
    messages[9] = replace(messages[9], text="x" * 128)
    assert kept(messages) == list("0123459")
    messages[3] = replace(messages[3], text=text)
    assert kept(messages) == []


def test_comments_without_their_parent_or_their_post_are_dropped():
    assert kept(thread([*CHAIN, 99])) == list("012345")
    assert kept(thread([*CHAIN, 5])[1:]) == []


def test_adult_forums_are_dropped():
    assert kept(thread(CHAIN, over_18=True)) == []
    assert kept(thread(CHAIN, subreddit="Late"), adult_forums=["late"]) == []
    assert kept(thread(CHAIN, over_18=False, subreddit="chess"), adult_forums=["late"])


def test_a_large_thread_is_pruned_to_a_tree_of_sixteen():
    messages = thread([*CHAIN, *(n // 2 for n in range(40))])
    pruned = list(reddit_large(messages, share=1))
    assert len(pruned) == 16
    assert {m.reply_to[0] for m in pruned[1:]} <= {m.id for m in pruned}
    assert kept(messages, seed=1) != kept(messages)
    assert len(kept(messages, size=None)) == 46


def test_the_sample_is_a_tenth_and_does_not_depend_on_the_other_threads():
    messages = [message for n in range(500) for message in thread(CHAIN, f"post{n}")]
    sample = list(reddit_large(messages))
    assert 35 <= len(sample) / 6 <= 65
    assert sample == [*reddit_large(messages[:600]), *reddit_large(messages[600:])]
    assert depth(sample[:6]) == 6


def test_the_script_writes_pruned_trees(tmp_path):
    posts = write_jsonl(tmp_path / "posts.jsonl", [*forum(2, size=30), *forum(2, seed=1, size=4)])
    script, output = ROOT / "experiments" / "reddit_large.py", tmp_path / "out.jsonl"
    command = [sys.executable, script, posts, "-o", output, "--share", "1"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == "32 messages of 2 threads\n"
    assert len(records(output.read_text())) == 32
