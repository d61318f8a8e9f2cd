import json
import sys
from dataclasses import replace
from itertools import product
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import ROOT, interleaved, interrupted_after_each_epoch, run, unlabelled, write_jsonl
from recording import shipped_folder
from safetensors.torch import load_file

import replygraph
from replygraph import ReplyGraphError
from replygraph.arrays import NEVER
from replygraph.evaluation.labels import from_messages
from replygraph.models.soft_ancestor.train.config import Config
from replygraph.models.soft_ancestor.train.network import SoftAncestorNetwork
from replygraph.progress import Progress
from replygraph.runtime import open_session
from replygraph.training.cache import cached_array
from replygraph.training.config import read_config
from replygraph.training.loop import Checkpoint, Schedule, fit, to_tensors
from replygraph.training.splits import make_split

TINY = "width = 16\nword_width = 4\nrounds = 1\nwindow = 40\nepochs = 3\nlearning_rate = 0.01\n"
TINY += "live_epochs = 0\n"  # its export is slow; test_adapting.py trains a live network


def stored_settings(folder):
    return json.loads((folder / "config.json").read_text())["settings"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    write_jsonl(folder / "shop.jsonl", interleaved(400))
    (folder / "tiny.toml").write_text(TINY)
    return folder


@pytest.fixture(scope="module")
def trained(workspace):
    """In a process of its own, so that the resumed run shows that another gives the same bytes."""
    result = run("train", "shop.jsonl", "--config", "tiny.toml", "-o", "mine", cwd=workspace)
    assert result.returncode == 0, result.stderr
    return result


def test_training_reports_each_epoch_and_leaves_a_whole_folder(workspace, trained):
    assert trained.stdout == ""
    assert trained.stderr.count("dev Link F") == 3
    files = {file.name: file.read_bytes() for file in (workspace / "mine").iterdir()}
    assert "checkpoint.safetensors" not in files
    assert b"replygraph train shop.jsonl --config tiny.toml -o mine" in files["README.md"]
    assert not any(str(ROOT).encode() in content for content in files.values())


@pytest.mark.usefixtures("trained")
def test_the_model_learns_what_no_rule_can(workspace, caplog):
    report = replygraph.evaluate(interleaved(300, seed=1), model=workspace / "mine", against="gap")
    assert report["scores"]["link_f"] > 90
    assert report["against"]["scores"]["link_f"] < 40
    assert not caplog.text
    replygraph.evaluate(interleaved(400, channel="renamed"), model=workspace / "mine")
    assert "was trained on" in caplog.text


@pytest.mark.parametrize(
    ("name", "live"), [("mine", False), *product(["fast", "default"], [False, True])]
)
def test_onnx_equals_torch(request, name, live):
    if name == "mine":
        request.getfixturevalue("trained")
        folder = request.getfixturevalue("workspace") / "mine"
        model = replygraph.load_model(folder)
    else:
        folder, model = shipped_folder(name), request.getfixturevalue(name)
    featurizer = replace(model.featurizer, live=live)
    network = SoftAncestorNetwork(Config(**stored_settings(folder)), featurizer).eval()
    network.load_state_dict(load_file(folder / f"{'live' if live else 'weights'}.safetensors"))
    session = open_session((folder / ("live.onnx" if live else "network.onnx")).read_bytes())

    for start, stop in [(0, 1), (0, 7), (60, 300)]:
        messages = list(replygraph.read(interleaved(stop, seed=2)))
        featurized = featurizer.featurize(featurizer.transcribe(messages))
        rows = np.arange(start, stop)
        candidates = featurized.candidates(rows, np.full_like(rows, NEVER))
        inputs = featurized.inputs(rows, candidates, candidates != NEVER)
        nodes = inputs.pop("nodes")
        if model.matcher:
            inputs["readings"] = model.matcher.read([messages[row].text for row in nodes])
        with torch.no_grad():
            expected = network(to_tensors(inputs))[-1].exp()
        (exported,) = session.run(
            None, {each.name: inputs[each.name] for each in session.get_inputs()}
        )
        np.testing.assert_allclose(exported, expected, atol=1e-4, err_msg=f"rows {start} to {stop}")


@pytest.mark.usefixtures("trained")
def test_an_interrupted_run_resumes_to_the_same_model(workspace, capsys):
    def train(output, **options):
        data, config = workspace / "shop.jsonl", workspace / "tiny.toml"
        return replygraph.train(data, output=workspace / output, config=config, **options)

    with interrupted_after_each_epoch():
        for output, seed in (("resumed", 0), ("other", 1)):
            with pytest.raises(KeyboardInterrupt):
                train(output, seed=seed)
    ours, other = (
        load_file(workspace / o / "checkpoint.safetensors") for o in ("resumed", "other")
    )
    assert any(not torch.equal(ours[name], other[name]) for name in ours)
    with pytest.raises(ReplyGraphError, match="did not finish; run the same train command"):
        replygraph.load_model(workspace / "resumed")

    train("resumed", progress=True)
    assert "Resuming after epoch 1" in capsys.readouterr().err
    for name in ("weights.safetensors", "network.onnx"):
        assert (workspace / "resumed" / name).read_bytes() == (
            workspace / "mine" / name
        ).read_bytes()


class Scripted:
    """A task whose dev scores are written down, and which notes the weight at each epoch."""

    steps = 2

    def __init__(self, scores):
        self.scores, self.weights = iter(scores), []

    def losses(self, network, random, epoch):
        return (network.weight.sum() for _ in range(self.steps))

    def validate(self, network):
        self.weights.append(network.weight.item())
        return {"score": next(self.scores)}


def fit_scripted(task, checkpoint):
    schedule = Schedule.of(Config(epochs=9, patience=2))
    return fit(lambda: torch.nn.Linear(1, 1), task, schedule, checkpoint, Progress(False)).network


def test_training_stops_early_and_keeps_the_best_epoch(tmp_path):
    task = Scripted([1, 5, 4, 3, 9])
    network = fit_scripted(task, Checkpoint(tmp_path / "state", "run"))
    assert len(set(task.weights)) == 4
    assert network.weight.item() == task.weights[1]


def test_a_flat_dev_score_stops_training(tmp_path):
    fit_scripted(task := Scripted([7] * 9), Checkpoint(tmp_path / "state", "run"))
    assert len(task.weights) == 3


def test_one_large_channel_is_never_held_back_whole():
    channels = [from_messages(list(replygraph.read(interleaved(size)))) for size in (1, 99)]
    assert [len(part.scored) for part in make_split(channels, None, "data").dev] == [9]


def test_labels_that_are_all_out_of_reach_are_refused(tmp_path):
    far = [{"text": "", "reply_to": [n - 400] if n >= 1000 else None} for n in range(1100)]
    with pytest.raises(ReplyGraphError, match="no label is usable"):
        replygraph.train(far, output=tmp_path / "m")


def test_a_checkpoint_of_another_run_or_a_damaged_one_is_not_resumed(tmp_path, caplog):
    fit_scripted(Scripted([3, 2, 1]), Checkpoint(tmp_path / "state", "one"))
    fit_scripted(task := Scripted([3, 2, 1]), Checkpoint(tmp_path / "state", "two"))
    assert len(task.weights) == 3
    (tmp_path / "state").write_bytes(b"junk")
    fit_scripted(task := Scripted([3, 2, 1]), Checkpoint(tmp_path / "state", "two"))
    assert len(task.weights) == 3
    assert caplog.text.count("training starts over") == 2


def test_without_dev_the_end_of_a_long_channel_and_whole_short_ones_are_held_back():
    sizes = {"long": 200, **{f"short{number}": 10 for number in range(10)}}
    channels = [
        from_messages(list(replygraph.read(interleaved(size, channel=name))))
        for name, size in sizes.items()
    ]
    split = make_split(channels, None, "data")
    train, dev = (
        {(part.name, part.messages[position].id) for part in parts for position in part.scored}
        for parts in (split.train, split.dev)
    )
    assert train.isdisjoint(dev)
    assert (len(train), len(dev)) == (180 + 90, 20 + 10)
    assert ("long", "m199") in dev


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("widht = 8", "unknown key 'widht'"),
        ("epochs = 0", "'epochs' must be a whole number of 1 or more"),
        ("dropout = 'high'", "'dropout' must be a number"),
        ("encoder = 'gpt'", "'encoder' must be one of none, minilm"),
        ("width = 30", "'width' must be a multiple of 'heads'"),
        ("overlaps = ['trigrams']", "'overlaps' must have words"),
        ("live_rounds = 3", "'live_rounds' must not exceed 'rounds'"),
        ("passes = 2", "'passes' must be a table of numbers"),
        ("passes = {a = 0}", "'passes.a' must be a number"),
        ("width =", ".*line 1"),
    ],
)
def test_a_bad_config_is_refused_before_training(tmp_path, setting, cause):
    (tmp_path / "bad.toml").write_text(setting + "\n")
    with pytest.raises(ReplyGraphError, match=f"bad.toml: {cause}"):
        replygraph.train(interleaved(20), output=tmp_path / "m", config=tmp_path / "bad.toml")
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("name", ["fast", "default"])
def test_each_shipped_model_has_the_settings_of_its_recipe(name):
    stored = stored_settings(shipped_folder(name))
    assert read_config(Config, ROOT / "recipes" / f"{name}.toml", {}).stored() == stored


def test_a_folder_with_no_token_table_is_refused(tmp_path):
    (tmp_path / "bad.toml").write_text("tokens = 'nowhere'\n")
    with pytest.raises(ReplyGraphError, match="'tokens' must be none, multilingual or a folder"):
        replygraph.train(interleaved(20), output=tmp_path / "m", config=tmp_path / "bad.toml")


def test_guesses_are_not_trained_on(tmp_path):
    guessed = replygraph.link(unlabelled(interleaved(50)), model="previous")
    with pytest.raises(ReplyGraphError, match="none of its 50 messages has a label"):
        replygraph.train(guessed, output=tmp_path / "m")


def test_a_folder_of_other_things_is_not_written_into(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(ReplyGraphError, match="exists and is not a model folder"):
        replygraph.train(interleaved(20), output=tmp_path)


@pytest.mark.parametrize(
    ("damage", "computations"),
    [
        (lambda content: content, 1),
        (lambda content: content.replace(b"cached", b"broken"), 2),
        (lambda content: b"junk" * 100, 2),
    ],
    ids=["whole", "a damaged row", "a damaged file"],
)
def test_what_is_cached_is_computed_again_only_if_damaged(
    tmp_path, monkeypatch, damage, computations
):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    compute = mock.Mock(return_value=np.array([b"cached"]))
    cached_array(["a private text"], compute)
    (file,) = (tmp_path / "replygraph" / "vectors").iterdir()
    assert b"private" not in file.read_bytes()
    file.write_bytes(damage(file.read_bytes()))
    for _ in range(2):
        assert cached_array(["a private text"], compute).tolist() == [b"cached"]
    assert compute.call_count == computations


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have their own folder")
def test_the_cache_is_where_the_manual_says_and_may_be_unwritable(tmp_path, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    cached_array("key", lambda: np.ones(2))
    (file,) = (tmp_path / ".cache" / "replygraph" / "vectors").iterdir()
    monkeypatch.setenv("XDG_CACHE_HOME", str(file))  # no folder can be made there
    assert cached_array("key", lambda: np.zeros(2)).tolist() == [0, 0]
