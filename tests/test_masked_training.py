import json
import shutil
import subprocess
import sys
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import (
    ROOT,
    SUBJECTS,
    forum,
    interleaved,
    interrupted_after_each_epoch,
    invoke,
    records,
    unlabelled,
    write_jsonl,
)
from safetensors.torch import load_file, save_file
from tiny_bert import save_tiny_bert

import replygraph
from replygraph import ReplyGraphError
from replygraph.evaluation.labels import from_messages
from replygraph.messages import positions_by_channel
from replygraph.models.masked_transformer.train import run as masked_run
from replygraph.models.masked_transformer.train.config import MaskedConfig
from replygraph.models.masked_transformer.train.data import (
    encode_stretches,
    find_links,
    find_structure,
    scoring_stretches,
)
from replygraph.models.masked_transformer.train.encoder import UtteranceEncoder, load_encoder
from replygraph.models.masked_transformer.train.network import build_network
from replygraph.models.masked_transformer.train.run import Stages
from replygraph.progress import Progress
from replygraph.training.config import read_config
from replygraph.training.splits import make_split

TINY = {"layers": 2, "width": 32, "inner_width": 32, "learning_rate": 5e-3, "dropout": 0.0}


@pytest.fixture(scope="module", autouse=True)
def workspace(tmp_path_factory):
    """With a small untrained BERT, so that nothing is downloaded."""
    folder = tmp_path_factory.mktemp("masked")
    save_tiny_bert(folder / "bert", ["any", "advice", "help", "?", *SUBJECTS])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield folder


@pytest.fixture(scope="module", autouse=True)
def shared_exports():
    """An export takes seconds, so the runs that have the same encoder share one."""
    export, exported = masked_run._export_encoder, {}

    def export_once(encoder):
        key = encoder.checksum()
        if key not in exported:
            exported[key] = export(encoder)
        return exported[key]

    with mock.patch.object(masked_run, "_export_encoder", export_once):
        yield


@pytest.fixture
def without_export(monkeypatch):
    """For the tests that never link with what they train."""
    monkeypatch.setattr(masked_run, "_export_encoder", lambda _: b"")
    monkeypatch.setattr(masked_run, "_export_network", lambda *_: b"")
    monkeypatch.setattr("replygraph.api.load_model", lambda _: None)


def write_config(workspace, name, **settings):
    settings = {"encoder": str(workspace / "bert"), **TINY, **settings}
    lines = (f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    (file := workspace / f"{name}.toml").write_text("".join(lines))
    return file


def train(workspace, name, messages, settings=None, **options):
    config = write_config(workspace, name, **settings or {})
    options = {"architecture": "masked-transformer", "config": config, **options}
    return replygraph.train(messages, output=workspace / name, **options)


def labelled(messages):
    messages = list(replygraph.read(messages))
    channels = positions_by_channel(messages).values()
    return [from_messages([messages[position] for position in own]) for own in channels]


def stages(workspace, messages, **settings):
    config = MaskedConfig(**{"encoder": str(workspace / "bert"), **TINY, **settings})
    return Stages(make_split(labelled(messages), None, "data"), config, Progress(False))


@pytest.fixture(scope="module")
def trees(workspace):
    """Both stages. The data is learned in the first, so the second ties and is kept."""
    train(workspace, "trees", forum(300), {"epochs": 6, "unfrozen_learning_rate": 1e-5})
    return workspace / "trees"


@pytest.fixture(scope="module")
def chat(workspace):
    """Through the command: frozen, with features, and with all three options of the future work."""
    write_jsonl(workspace / "shop.jsonl", interleaved(500))
    options = {"siamese": True, "beam": 2, "scheduled_sampling": 0.5}
    write_config(workspace, "chat", window=16, subwords=50, epochs=8, batch=16, **options)
    arguments = ["--architecture", "masked-transformer", "--config", "chat.toml", "-o", "chat"]
    result = invoke("train", "shop.jsonl", *arguments, "--freeze-encoder", cwd=workspace)
    assert result.returncode == 0, result.stderr
    assert "Stage 1" in result.stderr
    assert "Stage 2" not in result.stderr
    return workspace / "chat"


def test_a_tree_model_learns_from_text_what_no_rule_can(trees):
    report = replygraph.evaluate(forum(50, seed=1), model=trees, against="previous")
    assert report["scores"]["parent_accuracy"] > 90
    assert report["against"]["scores"]["parent_accuracy"] < 65


def test_a_chat_model_learns_links_and_starts(chat):
    assert replygraph.evaluate(interleaved(300, seed=1), model=chat)["scores"]["link_f"] > 90


def test_only_the_second_stage_changes_the_encoder(workspace, trees, chat):
    pretrained = load_file(workspace / "bert" / "model.safetensors")
    name = "encoder.layer.0.output.dense.weight"
    tuned = load_file(trees / "weights.safetensors")[f"encoder.model.{name}"]
    assert 0 < (tuned - pretrained[name]).abs().max() < 0.01
    assert not any(key.startswith("encoder") for key in load_file(chat / "weights.safetensors"))
    assert "| Frozen | Unfrozen |" in (trees / "README.md").read_text()
    assert "shop.jsonl --freeze-encoder --architecture masked" in (chat / "README.md").read_text()
    assert not list(trees.glob("checkpoint*"))


@pytest.mark.parametrize(
    ("name", "messages"), [("trees", forum(1, 2, 40)), ("chat", interleaved(90))]
)
def test_onnx_links_a_long_conversation_as_torch_does(request, workspace, name, messages):
    folder = request.getfixturevalue(name)
    config = MaskedConfig(**json.loads((folder / "config.json").read_text())["settings"])
    encoder = load_encoder(config.encoder, config.pooling, config.subwords)
    network = build_network(config, encoder.width)
    both = torch.nn.ModuleDict({"encoder": encoder, "second_stage": network})
    both.load_state_dict(load_file(folder / "weights.safetensors"), strict=name == "trees")
    stretches = scoring_stretches(labelled(messages), config.window_spec())
    (encoded,) = encode_stretches(stretches, encoder.encode)
    passage = encoded.passage(range(len(messages)), [()] * len(messages))
    (links,) = find_links(network, [passage], config.beam)

    graph = list(replygraph.link(unlabelled(messages), model=folder))
    assert [(m.reply_to or (m.id,))[0] for m in graph] == [graph[link.parent].id for link in links]
    chosen = [link.probabilities[link.candidates == link.parent][0] for link in links]
    np.testing.assert_allclose([m.confidence for m in graph], chosen, atol=2e-3)


def test_a_channel_of_several_blocks_is_linked_in_full(trees, chat):
    for model, messages in ((trees, forum(1, size=3600)), (chat, interleaved(3600))):
        graph = list(replygraph.link(unlabelled(messages), model=model))
        right = [
            m.reply_to == tuple(gold["reply_to"]) for m, gold in zip(graph, messages, strict=True)
        ]
        assert np.mean(right[3520:3530]) > 0.7
        assert all(m.confidence is not None for m in graph)


@pytest.mark.parametrize("name", ["trees", "chat"])
def test_what_the_input_knows_is_kept_and_odd_messages_are_linked(request, name):
    messages = [
        {"text": "joined", "kind": "system"},
        {"text": ""},
        {"text": "\ud800" + "long " * 9000, "thread": "a"},
        {"text": "exam1", "reply_to": ["absent"]},
        {"text": "left", "kind": "system"},
        {"text": "exam1", "reply_to": ["1"]},
        {"text": "exam1", "thread": "a"},
        {"text": "left"},
    ]
    graph = list(replygraph.link(messages, model=request.getfixturevalue(name)))
    assert [m.reply_to for m in graph[:7]] == [(), (), (), ("absent",), (), ("1",), ("2",)]
    assert graph[7].reply_to not in (("0",), ("4",))
    assert list(replygraph.link(graph, model=request.getfixturevalue(name))) == graph


def test_linking_needs_neither_torch_nor_the_original_encoder(workspace, chat, tmp_path):
    folder = shutil.copytree(chat, tmp_path / "copy")
    config = (folder / "config.json").read_text()
    (folder / "config.json").write_text(config.replace(str(workspace / "bert"), "gone"))
    code = (
        "import sys; sys.modules.update(torch=None, transformers=None); import replygraph.__main__"
    )
    arguments = ["link", workspace / "shop.jsonl", "--ignore-known", "--model", folder]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    assert len(records(done.stdout)) == 500


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c["settings"].update(beam=0), "'beam' must be a whole number"),
        (lambda c: c["features"].update(window=30), "its window is not"),
        (lambda c: c["features"].update(siamese=False), "its features are not"),
        (lambda c: c["features"]["pair_features"].append("aura"), "feature 'aura'.*newer"),
        (lambda c: c.update(encoder=None), "damaged"),
    ],
)
def test_a_wrongly_edited_folder_is_refused(chat, tmp_path, change, cause):
    folder = shutil.copytree(chat, tmp_path / "copy")
    change(config := json.loads((folder / "config.json").read_text()))
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ReplyGraphError, match=cause):
        replygraph.load_model(folder)


@pytest.mark.usefixtures("without_export")
def test_both_stages_resume_to_the_same_weights(workspace):
    settings = {"epochs": 2, "unfrozen_epochs": 2, "dropout": 0.1, "scheduled_sampling": 0.5}
    with interrupted_after_each_epoch():
        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                train(workspace, "resumed", forum(30), settings)
    for name in ("resumed", "whole"):
        train(workspace, name, forum(30), settings)
    resumed, whole = (workspace / name / "weights.safetensors" for name in ("resumed", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()
    assert any(key.startswith("encoder") for key in load_file(whole))  # so, the second stage's


@pytest.mark.usefixtures("without_export")
def test_a_second_stage_that_does_harm_is_dropped(workspace):
    settings = {"epochs": 3, "batch": 8, "unfrozen_learning_rate": 1}
    train(workspace, "harmed", forum(5, size=60), settings)
    assert "so the first is kept" in (workspace / "harmed" / "README.md").read_text()
    weights = load_file(workspace / "harmed" / "weights.safetensors")
    assert not any(key.startswith("encoder") for key in weights)


def test_the_second_stage_encodes_a_message_once_for_a_run_of_targets(
    workspace, tmp_path, monkeypatch
):
    ours = stages(workspace, interleaved(400), epochs=1, unfrozen_batch=120)
    first, encoded, encode = ours.frozen(tmp_path / "1"), [], UtteranceEncoder.encode
    monkeypatch.setattr(
        UtteranceEncoder,
        "encode",
        lambda self, texts: encoded.append(len(texts)) or encode(self, texts),
    )
    ours.unfrozen(first, tmp_path / "2")
    assert sorted(encoded) == [40 + 39, 120, 120 + 39, 120 + 39]  # dev, and three runs


def test_frozen_embeddings_come_from_the_cache_the_second_time(workspace, monkeypatch):
    texts = ["exam1 help", "dorm2", "exam1 help"]
    mean, first = (load_encoder(str(workspace / "bert"), pooling, 9) for pooling in ("mean", "cls"))
    made = [each.encode_cached(texts, Progress(False)).numpy() for each in (mean, first)]
    ids, real = torch.tensor([[2, 10, 7, 3]]), torch.ones(1, 4)
    states = mean.model(ids, real)[0][0].detach()
    np.testing.assert_allclose([made[0][2], made[1][2]], [states.mean(0), states[0]], atol=1e-5)
    monkeypatch.delattr(UtteranceEncoder, "encode")
    np.testing.assert_array_equal(mean.encode_cached(texts[::-1], Progress(False)), made[0][::-1])


def test_the_structure_is_found_from_the_labels():
    clicks = [{"text": "", "reply_to": [n - 2] if n % 3 == 2 else None} for n in range(30)]
    untidy = forum(40)
    untidy[3]["reply_to"] = []
    for message in untidy[5::7]:
        message["reply_to"] = ["deleted"]
    found = [find_structure(labelled(each)) for each in (forum(3), untidy, interleaved(30), clicks)]
    assert found == ["tree", "tree", "chat", "chat"]


@pytest.mark.usefixtures("without_export")
def test_training_on_reply_clicks_warns_that_no_thread_will_start(workspace, caplog):
    clicks = [
        {**m, "reply_to": m["reply_to"][: n % 2] or None} for n, m in enumerate(interleaved(90))
    ]
    train(workspace, "clicks", clicks, freeze_encoder=True, epochs=1)
    assert "hardly ever start a thread" in caplog.text
    assert "hardly ever start a thread" in (workspace / "clicks" / "README.md").read_text()


@pytest.mark.usefixtures("without_export")
def test_a_model_replaces_one_of_another_architecture_without_leftovers(workspace):
    folder = shutil.copytree(ROOT / "tests" / "stored" / "model-v1", workspace / "replaced")
    (folder / "notes.txt").write_text("mine")
    train(workspace, "replaced", forum(20), freeze_encoder=True, epochs=1)
    assert not (folder / "vocabulary.json").exists()
    assert (folder / "notes.txt").exists()


def test_an_encoder_without_its_tokenizer_or_its_weights_is_refused(workspace, tmp_path):
    folder = shutil.copytree(workspace / "bert", tmp_path / "bert")
    (folder / "vocab.txt").unlink()
    with pytest.raises(ReplyGraphError, match="not a folder with a whole text model"):
        train(workspace, "refused", forum(20), {"encoder": str(folder)})
    weights = load_file(workspace / "bert" / "model.safetensors")
    save_file({f"x.{k}": v for k, v in weights.items()}, folder / "model.safetensors")
    with pytest.raises(ReplyGraphError, match=r"lacks \d+ of its weights"):
        train(workspace, "refused", forum(20), {"encoder": str(folder)})


def test_a_run_of_targets_in_a_long_tree_needs_only_the_rows_of_its_windows(workspace, tmp_path):
    ours = stages(workspace, forum(5, size=60), epochs=6, batch=8, unfrozen_batch=30)
    assert ours.unfrozen(ours.frozen(tmp_path / "1"), tmp_path / "2").score > 90
    (whole,) = scoring_stretches(labelled(forum(1, size=300)), ours.config.window_spec())
    assert len(replace(whole, targets=list(range(250, 258))).gold_reach()) < 30


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        (unlabelled(forum(5)), "none of its 35 messages has a label"),
        ([{"text": "", "thread": f"t{n % 3}"} for n in range(50)], "threads alone"),
        ([{"text": "", "reply_to": []} for _ in range(50)], "threads alone, or their starts"),
        (
            [{"text": "", "reply_to": [n - 50] if n > 99 else None} for n in range(200)],
            "window of 40",
        ),
    ],
)
def test_data_without_usable_links_is_refused(workspace, messages, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        train(workspace, "refused", messages)
    assert not (workspace / "refused").exists()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"encoder": "./no such encoder"}, "'./no such encoder' is not a folder, and could not"),
        ({"encoder": str(ROOT / "examples")}, "is not a folder with a whole text model"),
        ({"subwords": 100}, "cannot encode a text of 100 subwords"),
        ({"rounds": 2}, "unknown key 'rounds'"),
        ({"mask": "causal"}, "'mask' must be one of ancestor, temporal, none"),
        ({"features": "yes"}, "'features' must be true or false"),
        ({"bots": "ubottu"}, "'bots' must be a list of texts"),
        ({"window": 2}, "'window' must be a whole number from 4 to 200"),
        ({"mask_depth": 1.5}, "'mask_depth' must be a whole number"),
        ({"learning_rate": True}, "'learning_rate' must be a number from 1e-09 to 1, not True"),
        ({"heads": 5}, "'width' must be a multiple of 'heads'"),
        ({"mask": "none", "siamese": True}, "'siamese' needs a 'mask'"),
    ],
)
def test_a_wrong_setting_is_refused_before_training(workspace, settings, cause):
    with pytest.raises(ReplyGraphError, match=cause):
        train(workspace, "refused", forum(20), settings)
    assert not (workspace / "refused").exists()


@pytest.mark.parametrize(
    ("name", "rates", "batches"),
    [
        ("reddit", (1e-4, 1e-5), (32, 8)),
        ("ubuntu", (1e-5, 1e-7), (32, 4)),
        ("ubuntu-features", (1e-5, 1e-7), (32, 4)),
    ],
)
def test_the_papers_recipes_have_its_settings(name, rates, batches):
    config = read_config(MaskedConfig, ROOT / f"recipes/masked-transformer/paper-{name}.toml", {})
    assert (config.encoder, config.pooling) == ("google-bert/bert-base-uncased", "cls")
    assert (config.learning_rate, config.unfrozen_learning_rate) == rates
    assert (config.batch, config.unfrozen_batch) == batches
    assert (config.epochs, config.unfrozen_epochs, config.optimiser) == (10, 10, "adam")
