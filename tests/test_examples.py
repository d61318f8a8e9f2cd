"""What the soft-ancestor network is shown in training."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import forum, interleaved, write_jsonl

from recipes.nameless_irc import nameless
from recipes.taught_chat import write_taught
from replygraph import read
from replygraph.arrays import NEVER
from replygraph.evaluation.labels import from_messages
from replygraph.evaluation.predictions import predict
from replygraph.messages import positions_by_channel
from replygraph.models.soft_ancestor.train import augmentation
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.data import Visibility, prepare
from replygraph.models.soft_ancestor.train.examples import Examples, packed
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.models.soft_ancestor.train.task import (
    partial_label_loss,
)
from replygraph.models.transcript import transcribe
from replygraph.progress import Progress
from replygraph.text.tokenize import Vocabulary
from replygraph.training.loop import to_tensors


def labelled(messages, community=""):
    messages = list(read(messages))
    channels = ([messages[p] for p in own] for own in positions_by_channel(messages).values())
    return [replace(from_messages(channel), community=community) for channel in channels]


def prepared(channels, **settings):
    return prepare(channels, Config(**{"tokens": "none"} | settings), Progress(False))


def test_packed_examples_score_as_they_do_alone():
    channels = labelled(interleaved(90)) + labelled(forum(1))
    featurizer, (chat, post) = prepared(channels, tokens="multilingual")
    parts = [chat.example(np.arange(50, 70)), post.example(post.span), chat.example(np.arange(9))]
    torch.manual_seed(0)
    network = SoftAncestorNetwork(Config(), featurizer).eval()
    with torch.no_grad():
        together, *alone = (
            network(to_tensors(e.inputs))[-1].exp() for e in (packed(parts), *parts)
        )
    torch.testing.assert_close(together, torch.cat(alone), atol=1e-4, rtol=0)


@pytest.mark.parametrize("seed", range(10))
def test_a_remixed_channel_keeps_each_reply_with_its_parent(seed):
    _, stretches = prepared(labelled(interleaved(150)))
    made = augmentation.as_channel(
        augmentation.threads_of(stretches), 60, np.random.default_rng(seed)
    ).channel
    times = [message.time for message in made.messages]
    assert times == sorted(times)
    assert len(set(made.threads)) > 3
    for at, (message, (parent,)) in enumerate(zip(made.messages, made.parents, strict=True)):
        assert made.threads[parent] == made.threads[at]
        assert message.text.split()[-1] in made.messages[parent].text + "?"
        assert (made.messages[parent].author == message.author) == (parent == at)


@pytest.mark.parametrize("seed", range(5))
def test_a_crowd_keeps_each_reply_with_its_parent_and_puts_it_further_back(seed):
    pairs = [
        {
            "author": f"p{n % 7}",
            "text": f"item{n // 2}",
            "time": 9 * n,
            "reply_to": [n - 1][: n % 2],
        }
        for n in range(400)
    ]
    _, (stretch,) = prepared(labelled(pairs))
    windows = ((stretch, np.arange(start, start + 100)) for start in range(0, 400, 100))
    made = augmentation.as_crowd(windows, 100, np.random.default_rng(seed)).channel
    replies = [(at, parent) for at, (parent,) in enumerate(made.parents) if parent != at]
    assert len(replies) > 40
    assert all(made.messages[at].text == made.messages[parent].text for at, parent in replies)
    assert np.mean([at - parent for at, parent in replies]) > 2


def test_a_long_post_is_one_tree_under_one_opener():
    _, stretches = prepared(labelled(forum(10)))
    made = augmentation.as_long_post(
        augmentation.threads_of(stretches), 40, np.random.default_rng(0)
    ).channel
    assert len(made.messages) == 40
    assert made.parents[0] == (0,)
    assert all(parent < at for at, (parent,) in enumerate(made.parents) if at)
    assert made.parents[20:].count((0,)) > 0


def test_posts_without_comments_can_be_trained_on():
    posts = [{"channel": f"c{n}", "text": "hello", "reply_to": []} for n in range(10)]
    featurizer, stretches = prepared(labelled(posts))
    examples = Examples(stretches, featurizer, Config(window=8, variation=5.0, remix=1.0))
    assert len(list(examples.epoch(np.random.default_rng(0)))) == examples.steps


def test_a_step_of_a_tiny_set_holds_it_once():
    featurizer, stretches = prepared(labelled(interleaved(12)))
    examples = Examples(stretches, featurizer, Config(variation=0.0))
    assert {len(each.gold_parents) for each in examples.epoch(np.random.default_rng(0))} == {12}


def test_passes_set_each_inputs_share_of_an_epoch():
    timeless = [{**message, "time": None} for message in interleaved(800, channel="other")]
    channels = labelled(interleaved(800), "big.jsonl") + labelled(timeless, "small.jsonl")
    settings = {"tokens": "none", "variation": 0.0, "window": 40, "passes": {"big*": 0.25}}
    featurizer, stretches = prepared(channels, **settings)
    column = featurizer.spec.message_features.index("has_time")
    examples = Examples(stretches, featurizer, Config(**settings)).epoch(np.random.default_rng(0))
    timed = [example.inputs["message_features"][0, column] for example in examples]
    assert (len(timed), sum(timed)) == (25, 5)


def test_the_vocabulary_prefers_words_that_communities_share():
    kernel = [["kernel", "thanks"]] * 20 + [["kernel"]] * 30
    essays = [["essay", "thanks"]] * 2 + [["essay"]] * 3
    assert Vocabulary.from_communities([kernel, essays], 1).words == ["thanks"]


def test_clicks_that_favour_far_parents_teach_the_true_share_of_near_ones():
    # Two in three answer the previous message, but only a quarter as many of those click.
    gold = torch.tensor([[0, 1, 0], [0, 0, 1], [0, 0, 1]], dtype=torch.bool)
    visibility = torch.from_numpy(Visibility(previous=0.25).of(np.array([0, 1, 30]), False))
    logits = torch.zeros(3, requires_grad=True)
    optimiser = torch.optim.Adam([logits], 0.1)
    for _ in range(200):
        optimiser.zero_grad()
        rounds = [logits.log_softmax(0).expand(3, 3)]
        partial_label_loss(rounds, gold, torch.zeros_like(gold), 1, visibility).backward()
        optimiser.step()
    assert logits.softmax(0)[1].item() == pytest.approx(2 / 3, abs=0.02)


def test_a_click_says_nothing_against_a_start_and_little_against_ones_own_message():
    clicks = [
        {**m, "reply_to": (n % 2 and m["reply_to"]) or None} for n, m in enumerate(interleaved(99))
    ]
    _, (stretch,) = prepared(labelled(clicks))
    example, authors = stretch.example(stretch.span), stretch.featurized.transcript.authors
    seen = np.exp(example.visibility[-1])
    is_own = authors[stretch.span[-1] - np.arange(18)] == authors[stretch.span[-1]]
    assert seen[0] < 0.01
    assert is_own[1:].any()
    assert seen[1:18][is_own[1:]].max() <= 0.1 < seen[1:18][~is_own[1:]].min()


def test_only_sparse_links_count_as_clicks_unless_the_settings_say_otherwise():
    full = interleaved(100)
    sparse = [
        {**m, "reply_to": None if n % 4 else m["reply_to"] or None} for n, m in enumerate(full)
    ]
    channels = labelled(full) + labelled(sparse) + labelled(sparse, "meeting.jsonl")
    config = Config(not_clicks=["meeting*"])
    _, stretches = prepared(channels, not_clicks=config.not_clicks)
    assert [stretch.visibility for stretch in stretches] == [
        Visibility(),
        Visibility(0.001, config.click_visibility, config.own_visibility),
        Visibility(config.start_visibility),
    ]


def test_a_nameless_log_keeps_the_links_that_its_names_gave(fast):
    messages = interleaved(120)
    authors = {each["id"]: each["author"] for each in messages}
    for each in (each for each in messages if each["reply_to"]):
        each["text"] = f"{authors[each['reply_to'][0]]}: {each['text']}"
    (log,) = labelled(messages)
    unlabelled = replace(log, parents=[()] * len(log.messages))
    taught = list(nameless(unlabelled, fast, np.random.default_rng(3)))
    guesses = predict(log, fast).parents
    assert taught[0].channel != log.messages[0].channel
    assert [m.reply_to for m in taught[:30]] == [None] * 30
    for at, message in enumerate(taught[30:], 30):
        assert message.reply_to == tuple(str(parent) for parent in guesses[at] if parent != at)

    def naming(messages):
        return (transcribe(messages).addressees != NEVER).sum()

    assert naming(taught) < 0.3 * naming(log.messages)


def test_taught_chat_keeps_its_clicks_and_has_a_label_on_every_message(tmp_path):
    messages = [{**each, "reply_to": None, "thread": None} for each in interleaved(30)]
    messages[20]["reply_to"] = ["m0"]
    write_jsonl(tmp_path / "shop.clicks.jsonl", messages)
    file = write_taught(tmp_path / "shop.clicks.jsonl")
    (taught,) = labelled(file)
    assert file.name == "shop.taught.jsonl"
    assert taught.parents[20] == (0,)
    assert all(taught.parents)


def test_the_annotators_links_outrank_the_teachers(fast):
    (log,) = labelled(interleaved(60))
    odd = replace(log, parents=[(0,)] * len(log.messages))
    assert {m.reply_to for m in nameless(odd, fast, np.random.default_rng(0))} == {None, ("0",)}
