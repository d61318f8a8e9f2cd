import json
import logging
import random
import shutil

import numpy as np
import pytest
import torch
from helpers import (
    THEMES,
    as_lines,
    interleaved,
    interrupted_after_each_epoch,
    invoke,
    records,
    said,
    themed_instances,
    unlabelled,
    write_jsonl,
)
from safetensors.torch import load_file

import replygraph
from replygraph import ReplyGraphError
from replygraph.models.topic_discourse.train.config import TopicConfig
from replygraph.models.topic_discourse.train.corpus import read_corpus
from replygraph.models.topic_discourse.train.run import Stages
from replygraph.models.topic_discourse.train.task import candidate_scores
from replygraph.progress import Progress
from replygraph.readers.inputs import Inputs, Selection
from replygraph.training.loop import own_torch_state

SMALL = {"topics": 6, "roles": 2, "width": 12, "epochs": 4}
WITH_EXTRAS = SMALL | {
    "extras": ["position", "overlap", "wording"],
    "ranking_loss": "softmax",
    "pretraining_epochs": 1,
    "joint": False,
    "epochs": 2,
    "min_count": 2,
}


def train(source, folder, settings):
    config = folder / "config.toml"
    config.write_text("".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    output = folder / "model"
    replygraph.train(source, architecture="topic-discourse", config=config, output=output)
    return output


def output_of(command, messages, *flags):
    return invoke(command, "-", *flags, stdin=as_lines(messages).encode()).stdout


def corpus_of(source, **settings):
    return read_corpus(Inputs(source), None, Selection(), TopicConfig(**settings))


def stages_of(source, **settings):
    return Stages(corpus_of(source, **settings), TopicConfig(**settings), Progress(False))


def fitted(source, folder, **settings):
    return stages_of(source, **settings).train(folder / "first", folder / "second")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return train(themed_instances(300), tmp_path_factory.mktemp("plain"), SMALL)


@pytest.fixture(scope="module")
def with_extras(tmp_path_factory):
    return train(interleaved(400), tmp_path_factory.mktemp("extras"), WITH_EXTRAS)


def test_topics_and_roles_together_find_the_question_on_the_same_subject(plain):
    report = replygraph.evaluate(themed_instances(100, seed=1), model=plain, against="previous")
    assert report["scores"]["hits_at_1"] > 90
    assert report["against"]["p_values"]["mrr"] < 0.001


@pytest.mark.parametrize(("gamma", "least", "most"), [(1, 35, 70), (0, 20, 50)])
def test_topics_or_roles_alone_get_only_part_of_the_way(gamma, least, most, tmp_path):
    settings = SMALL | {"gamma": gamma, "validation": 0.5, "epochs": 2}
    assert least < fitted(themed_instances(400), tmp_path, **settings).scores["Hits@1"] < most


def test_the_reason_names_the_topic_and_the_question(plain):
    candidates = ["what is the oven for garlic salt ?", "well , it is goal , just coach tackle ."]
    instance = {"response": "you should try garlic and flour butter .", "candidates": candidates}
    (ranked,) = replygraph.rank(instance, model=plain, explain=True)
    best, worst = ranked["reasons"]
    assert "a question followed by an answer" in best["summary"]
    assert best["shared_words"] == ["garlic"]
    assert best["response_topic"] == best["candidate_topic"] != worst["candidate_topic"]
    gap = sum(best["parts"].values()) - sum(worst["parts"].values())
    assert gap == pytest.approx(ranked["scores"][0] - ranked["scores"][1], abs=0.001)


def test_evaluate_knows_the_instances_that_a_model_was_trained_on(plain, caplog):
    with caplog.at_level(logging.WARNING):
        replygraph.evaluate(themed_instances(50, seed=2), model=plain)
        assert not caplog.text
        replygraph.evaluate(themed_instances(50), model=plain)
    assert "was trained on some of these instances" in caplog.text


def test_a_model_from_instances_links_a_chat_and_starts_anew_after_a_silence(plain):
    lines = [
        ("ann", 0, "how do i boot the kernel module ?"),
        ("bo", 5, "what is the oven for garlic salt ?"),
        ("cy", 9, "you should try grub and sudo disk ."),
        ("di", 9000, "what is the visa for beach island ?"),
    ]
    messages = [dict(zip(("author", "time", "text"), line, strict=True)) for line in lines]
    linked = replygraph.link(messages, model=plain).messages
    assert [linked[n].reply_to for n in (0, 2, 3)] == [(), ("0",), ()]


def test_a_model_from_labelled_messages_links_better_than_a_rule(with_extras):
    report = replygraph.evaluate(interleaved(150, seed=5), model=with_extras, against="previous")
    assert report["against"]["differences"]["link_f"] > 20


def test_a_given_link_stays(with_extras):
    messages = unlabelled(interleaved(30))
    messages[20]["reply_to"] = ["m1"]
    assert replygraph.link(messages, model=with_extras).messages[20].reply_to == ("m1",)


def test_onnx_gives_the_scores_of_torch(with_extras, tmp_path):
    stages = stages_of(interleaved(400), **WITH_EXTRAS)
    with own_torch_state(threads=1):  # as in `train`, so that the same seed gives the same weights
        network = stages.train(tmp_path / "first", tmp_path / "second").network
    stored = load_file(with_extras / "weights.safetensors")
    assert all(torch.allclose(v, stored[k], atol=1e-4) for k, v in network.state_dict().items())
    network.load_state_dict(stored)
    model = replygraph.load_model(with_extras)
    expected = candidate_scores(network, stages.table(stages.corpus.dev.instances))
    for instance, scores in zip(stages.corpus.dev.instances, expected, strict=True):
        np.testing.assert_allclose(model.rank(instance), scores, atol=1e-4)


def test_topics_and_roles_are_learned_from_an_unlabelled_interleaved_chat(tmp_path):
    draw = random.Random(0)
    themes = draw.choices(sorted(THEMES), k=500)
    messages = [{"text": said(draw, theme, asks=draw.random() < 0.5)} for theme in themes]
    model = train(messages, tmp_path, SMALL | {"epochs": 6})
    report = json.loads(output_of("topics", messages, "--model", model, "--words", 5))
    right = [
        set(report["topics"][message["topic"]]["words"]) <= set(THEMES[theme].split())
        for message, theme in zip(report["messages"], themes, strict=True)
    ]
    assert np.mean(right) > 0.9
    asking = {m["role"] for m in report["messages"] if m["text"].endswith("?")}
    assert asking.isdisjoint(m["role"] for m in report["messages"] if m["text"].endswith("."))
    leanings = {w["word"]: w["leaning"] for m in report["messages"] for w in m["words"]}
    assert leanings["?"] < 0 < leanings["garlic"]


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_a_resumed_run_ends_where_an_unbroken_one_does(optimiser, tmp_path):
    settings = SMALL | {"epochs": 2, "pretraining_epochs": 1, "optimiser": optimiser}
    (tmp_path / "whole").mkdir()
    whole = fitted(themed_instances(40), tmp_path / "whole", **settings).network.state_dict()
    for _ in range(2):
        with interrupted_after_each_epoch(), pytest.raises(KeyboardInterrupt):
            fitted(themed_instances(40), tmp_path, **settings)
    resumed = fitted(themed_instances(40), tmp_path, **settings).network.state_dict()
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_the_validation_sample_has_the_set_share_and_whole_posts():
    instances = themed_instances(200)
    for number, instance in enumerate(instances):
        instance["candidate_context"] = f"post {number // 2}"
    corpus = corpus_of(instances, validation=0.2)
    assert (len(corpus.train.instances), len(corpus.dev.instances)) == (160, 40)
    train_posts, dev_posts = (
        {i.candidate_context for i in p.instances} for p in (corpus.train, corpus.dev)
    )
    assert train_posts.isdisjoint(dev_posts)


def test_a_few_labels_or_quotations_do_not_narrow_what_a_chat_teaches():
    messages = unlabelled(interleaved(600))
    messages[9]["text"] = f"> {messages[3]['text']}\nno"
    assert len(corpus_of(messages).train.chats) > 1
    config = stages_of([*interleaved(600)[:60], *messages[60:]], min_count=2).config
    assert (config.pretraining_epochs, config.joint) == (config.epochs, False)
    config = stages_of(interleaved(600), min_count=2).config
    assert (config.pretraining_epochs, config.joint) == (0, True)


def test_a_chat_with_one_usable_link_is_learned_as_unlabelled():
    messages = unlabelled(interleaved(100))
    messages[50]["reply_to"] = ["m45"]
    assert len(records(output_of("pairs", messages))) == 1
    assert corpus_of(messages).sizes() == ("90 unlabelled utterances", "10 unlabelled utterances")


def test_the_validation_sample_of_messages_has_whole_dialogues():
    messages = [m for n in range(20) for m in interleaved(20, seed=n, channel=f"dialogue{n}")]
    corpus = corpus_of(messages)
    seen, held = ({i.response for i in part.instances} for part in (corpus.train, corpus.dev))
    assert held
    assert {text.split()[-1] for text in seen}.isdisjoint(text.split()[-1] for text in held)


def test_the_vocabulary_is_cut_at_the_threshold():
    messages = [{"text": " ".join(f"word{n}" for n in range(last))} for last in range(1, 31)]
    words = stages_of(messages, min_count=15).lexicon.words
    assert words == [f"word{n}" for n in range(16)]


def test_a_corpus_too_small_for_the_threshold_is_refused_and_leaves_nothing(tmp_path):
    file = write_jsonl(tmp_path / "few.jsonl", themed_instances(5))
    (tmp_path / "cut.toml").write_text("min_count = 15")
    options = ["--architecture", "topic-discourse", "--config", tmp_path / "cut.toml"]
    result = invoke("train", file, *options, "-o", tmp_path / "model")
    assert result.returncode == 2
    assert "few.jsonl: too small for the vocabulary threshold" in result.stderr
    assert "15 times or more" in result.stderr
    assert not (tmp_path / "model").exists()


def test_other_architectures_say_that_they_take_no_instances(tmp_path):
    with pytest.raises(ReplyGraphError, match="a ranking instance, not a message"):
        replygraph.train(themed_instances(5), output=tmp_path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (
            lambda stored: stored["extras"]["features"].append("mood/joy"),
            "needs a newer replygraph",
        ),
        (lambda stored: stored["extras"]["features"].pop(), "damaged"),
        (lambda stored: stored["extras"].update(known_words=10**6), "damaged"),
        (lambda stored: stored["links"].pop("start"), "damaged: .*missing required field `start`"),
        (lambda stored: stored["links"].update(start=float("nan")), "damaged: .*must be finite"),
        (lambda stored: stored["bags"].update(function_words="many"), "damaged: .*function_words"),
    ],
)
def test_a_changed_config_is_refused(with_extras, change, cause, tmp_path):
    folder = shutil.copytree(with_extras, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    change(config["features"])
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ReplyGraphError, match=cause):
        replygraph.load_model(folder)
