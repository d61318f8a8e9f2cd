"""Messages that are appended to a channel change nothing before its last 250."""

import random

import pytest
from archives import shrink_blocks
from helpers import THEMES, said

import replygraph

MAY_CHANGE = 250


def drifting_chat(count, draw):
    """Its subjects, its people and at the end its language change, and it names people to come."""
    messages, time = [], 0
    for number in range(count):
        theme = sorted(THEMES)[(number // 150 + draw.randrange(2)) % len(THEMES)]
        text = " ".join(
            said(draw, theme, asks=draw.random() < 0.3) for _ in range(draw.randint(1, 2))
        )
        if number > 0.85 * count:
            text = "где найти новый драйвер для этого принтера " * 20
        if draw.random() < 0.3:
            text = f"@person{number // 20 + draw.randrange(-3, 25)} {text}"
        time += draw.choice([2, 20, 200])
        kind = "system" if draw.random() < 0.1 else "message"
        author = f"person{number // 20 + draw.randrange(4)}"
        messages.append({"author": author, "time": time, "kind": kind, "text": text})
    return messages


@pytest.mark.usefixtures("encoder")
@pytest.mark.parametrize(
    ("name", "count", "seeds"), [("fast", 1200, 3), ("default", 800, 1), ("ranker", 290, 1)]
)
def test_appending_changes_only_the_last_250(name, count, seeds, monkeypatch):
    shrink_blocks(monkeypatch, 600)  # so that a second block begins
    model = replygraph.load_model(name)
    for seed in range(seeds):
        draw = random.Random(seed)
        messages = drifting_chat(count, draw)
        whole = replygraph.link(messages, model=model, alternatives=1).messages
        for length in (count - 10, draw.randrange(MAY_CHANGE + 20, count)):
            start = replygraph.link(messages[:length], model=model, alternatives=1).messages
            assert start[:-MAY_CHANGE] == whole[: length - MAY_CHANGE]
