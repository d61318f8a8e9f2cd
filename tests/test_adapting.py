import json
import random
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT, interleaved, run, unlabelled, write_jsonl

import replygraph
from replygraph import ReplyGraphError
from replygraph.evaluation.labels import components, from_messages
from replygraph.evaluation.metrics import count
from replygraph.evaluation.predictions import Prediction
from replygraph.evaluation.significance import Units
from replygraph.models.registry import model_path
from replygraph.models.soft_ancestor.train import adapting
from replygraph.models.soft_ancestor.train.adapting import Start, compare, judge
from replygraph.readers.inputs import Inputs, Selection

STORED = ROOT / "tests" / "stored"


def relay(length, seed=0):
    """A habit that no shipped model knows: each message answers the third before it."""
    draw = random.Random(seed)
    return [
        {
            "id": f"m{n}",
            "author": draw.choice(["ada", "ben", "cleo", "dev"]),
            "text": f"reading {draw.randrange(999)} from station {draw.randrange(99)}",
            "time": 30 * n,
            "reply_to": [f"m{n - 3}"] if n >= 3 and draw.random() < 0.6 else None,
        }
        for n in range(length)
    ]


def test_a_shipped_model_learns_a_communitys_habit_and_says_so(tmp_path):
    write_jsonl(tmp_path / "club.jsonl", relay(500))
    command = "train club.jsonl --from fast -o mine"
    result = run(*command.split(), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Parent accuracy: " in result.stderr
    assert "The new model is better than 'fast'" in result.stderr
    card = (tmp_path / "mine" / "README.md").read_text()
    assert "| Score | Before | After |" in card
    assert f"replygraph {command}" in card
    report = replygraph.evaluate(relay(200, seed=1), model=tmp_path / "mine", against="fast")
    assert report["scores"]["parent_accuracy"] > 80
    assert report["against"]["scores"]["parent_accuracy"] < 40
    for model, is_adapted in ((tmp_path / "mine", True), ("fast", False)):
        stream = replygraph.Stream(model=model, ignore_known=True)
        live = [stream.add(message).reply_to for message in relay(60, seed=2)][3:]
        assert (sum(each == (f"m{n}",) for n, each in enumerate(live)) > 35) == is_adapted


def test_a_folder_of_an_earlier_release_adapts_and_a_useless_run_is_called_so(tmp_path, caplog):
    (tmp_path / "still.toml").write_text(
        "learning_rate = 1e-9\nepochs = 1\nwindow = 20\nlive_epochs = 0"
    )
    model = replygraph.train(
        relay(500),
        from_model=STORED / "model-v1",
        config=tmp_path / "still.toml",
        output=tmp_path / "mine",
    )
    assert "The new model is no better than" in caplog.text
    assert "no better" in (tmp_path / "mine" / "README.md").read_text()
    assert model.source.checksum == replygraph.load_model(STORED / "model-v1").source.checksum


def test_weights_that_fine_tuning_harms_are_not_kept(tmp_path, fast):
    (tmp_path / "wild.toml").write_text("learning_rate = 0.5\nepochs = 1\n")
    own_links = replygraph.link(unlabelled(interleaved(300)), model=fast)
    labels = [replace(message, inferred=None, thread=None) for message in own_links]
    replygraph.train(
        labels, from_model="fast", config=tmp_path / "wild.toml", output=tmp_path / "m"
    )
    assert "keeps the weights of 'fast'" in (tmp_path / "m" / "README.md").read_text()
    for file in ("network.onnx", "live.onnx"):
        assert (tmp_path / "m" / file).read_bytes() == (model_path("fast") / file).read_bytes()


def test_mending_corrections_is_no_gain_if_it_changes_more_guesses_between_them():
    # Every tenth message was corrected to the first. The others rightly answer the one before.
    lines = [{"text": "hm", "reply_to": None if n % 10 or not n else [0]} for n in range(400)]
    held = replace(from_messages(list(replygraph.read(lines))), corrected=True)
    rules = [replygraph.load_model(name) for name in ("previous", "first")]
    outcome = judge("previous", *rules, [held])
    assert outcome.lines == ["Parent accuracy: 0.0 before, 100.0 after."]
    assert not outcome.is_better
    assert "nobody corrected" in outcome.verdict
    assert judge("previous", *rules, [replace(held, corrected=False)]).is_better


def test_more_right_parents_are_no_gain_if_the_starts_are_lost():
    lines = [{"text": "", "reply_to": [n - 1] if n % 3 else []} for n in range(600)]
    held = from_messages(list(replygraph.read(lines)))

    def units(is_start):
        parents = [(n,) if is_start(n) else (n - 1,) for n in range(600)]
        return Units([count(held, Prediction(parents, components(parents), None))])

    before, after = units(lambda n: n % 3 == 0 or n % 9 == 1), units(lambda n: n == 0)
    assert after.observed()["parent_accuracy"] > before.observed()["parent_accuracy"]
    assert compare("fast", [held], before, after).is_worse


def test_a_few_labels_move_only_the_calibration_and_the_matcher_stays(tmp_path, default):
    # Two in three start a thread here, though these words usually answer something.
    words = ["yes", "me too", "thanks", "why?", "it works for me", "no"]
    lines = [
        {"author": f"p{n % 5}", "text": words[n % 6], "time": 40 * n, "reply_to": []}
        for n in range(200)
    ]
    for n in range(3, 200, 3):
        lines[n]["reply_to"] = [n - 1]
    model = replygraph.train(lines, from_model="default", output=tmp_path / "mine")
    assert model.calibration.start_lean > default.calibration.start_lean + 0.5
    assert model.open_live().calibration.start_lean > default.open_live().calibration.start_lean
    for file in ("network.onnx", "matcher-encoder.onnx"):
        ours, theirs = (folder / file for folder in (tmp_path / "mine", model_path("default")))
        assert ours.read_bytes() == theirs.read_bytes()


def split_of(messages, tmp_path):
    start = Start.open("fast", tmp_path / "mine")
    return start.read_split(Inputs(messages), None, Selection(), None)


def ids(parts):
    return [int(part.messages[position].id[1:]) for part in parts for position in part.scored]


def test_corrections_are_learned_from_and_the_guesses_around_them_are_not(tmp_path):
    linked = replygraph.link(relay(200), model="previous")
    split = split_of(linked, tmp_path)
    given = [n for n, message in enumerate(relay(200)) if message["reply_to"]]
    assert ids(split.train) + ids(split.dev) == given
    assert len(ids(split.dev)) == len(given) // 5


def test_a_large_export_is_cut_to_its_latest_messages(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(adapting, "_MOST_MESSAGES", 1000)
    split = split_of(relay(9000), tmp_path)
    assert 3000 < min(ids(split.train)) < max(ids(split.train)) < min(ids(split.dev))
    assert "learning from the latest" in caplog.text


@pytest.mark.parametrize(
    ("right", "words"),
    [
        (90, "is better than"),
        (52, "may be chance"),
        (50, "keeps the weights"),
        (20, "keeps the weights"),
    ],
)
def test_only_a_gain_beyond_chance_is_called_better(right, words):
    lines = [{"text": "", "reply_to": [0] if n else None} for n in range(101)]
    held = from_messages(list(replygraph.read(lines)))

    def units(hits):
        parents = [(0,) if n <= hits else (n,) for n in range(101)]
        return Units([count(held, Prediction(parents, np.arange(101), None))])

    outcome = compare("fast", [held], units(50), units(right))
    assert outcome.lines == [
        f"Parent accuracy: 50.0 before, {right}.0 after.",
        "One-to-one: 1.0 before, 1.0 after.",
    ]
    assert words in outcome.verdict
    assert outcome.is_better == (right == 90)


@pytest.mark.parametrize("known", [0, 7])
def test_too_few_known_replies_are_refused_with_both_counts(tmp_path, known):
    lines = [{"text": "hm", "reply_to": [0] if 0 < n <= known else None} for n in range(90)]
    with pytest.raises(ReplyGraphError, match=f"has {known} known replies.* at least 50"):
        replygraph.train(lines, from_model="fast", output=tmp_path / "mine")
    assert not (tmp_path / "mine").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"from_model": "gap"}, "'gap' is a rule"),
        ({"from_model": "ranker"}, "not with topic-discourse"),
        ({"from_model": "fast", "architecture": "masked-transformer"}, "not with masked"),
        ({"from_model": "nowhere"}, "no such model folder"),
        ({"from_model": 3}, "a name or a folder"),
        ({"from_model": "fast", "config": "wide.toml"}, "'width' cannot change with --from"),
        ({"from_model": "./mine"}, "it holds the model to start from"),
    ],
)
def test_what_cannot_be_adapted_is_refused(tmp_path, monkeypatch, options, cause):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(STORED / "model-v1", "mine")
    (tmp_path / "wide.toml").write_text("width = 128\n")
    with pytest.raises(ReplyGraphError, match=cause):
        replygraph.train(relay(200), output="mine", **options)


def test_settings_that_do_not_fit_the_weights_are_called_damage(tmp_path):
    shutil.copytree(STORED / "model-v1", tmp_path / "old")
    config = json.loads((tmp_path / "old" / "config.json").read_text())
    config["settings"]["width"] *= 2
    (tmp_path / "old" / "config.json").write_text(json.dumps(config))
    with pytest.raises(ReplyGraphError, match="damaged: its settings are not those of"):
        replygraph.train(relay(500), from_model=tmp_path / "old", output=tmp_path / "mine")


def test_clicks_alone_do_not_teach_that_no_message_starts_a_thread(tmp_path, fast):
    (tmp_path / "brief.toml").write_text("epochs = 2\nlive_epochs = 0\n")
    clicks = [
        {**m, "reply_to": (n % 2 and m["reply_to"]) or None} for n, m in enumerate(interleaved(400))
    ]
    chat = unlabelled(interleaved(100, seed=1))
    adapted = replygraph.train(
        clicks, from_model="fast", config=tmp_path / "brief.toml", output=tmp_path / "mine"
    )
    models = (fast, adapted)
    before, after = (len(replygraph.link(chat, model=each).threads) for each in models)
    assert after >= 0.8 * before > 8
