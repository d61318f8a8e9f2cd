import json
import os
import shutil
import socket
from pathlib import Path

import pytest
from helpers import EXAMPLE, invoke, run

import replygraph
from replygraph import ReplyGraphError, load_model

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "model-v1", tmp_path / "mine")


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize("name", ["v1", "v1-masked", "v1-topics"])
def test_a_folder_of_format_1_gives_the_links_that_it_always_gave(name):
    """If this fails, a feature has changed under its old name. Never regenerate `stored/`."""
    stored = list(replygraph.read(STORED / f"linked-{name}.jsonl"))
    graph = replygraph.link(stored, model=STORED / f"model-{name}")
    assert [(m.reply_to, m.thread) for m in graph] == [(m.reply_to, m.thread) for m in stored]
    assert [m.confidence for m in graph] == pytest.approx([m.confidence for m in stored], abs=2e-3)


def test_a_stored_model_gives_the_scores_that_it_gave():
    file = STORED / "ranked-v1-topics.jsonl"
    stored = [json.loads(line)["scores"] for line in file.read_text("utf-8").splitlines()]
    ranked = replygraph.rank(file, model=STORED / "model-v1-topics")
    assert [each["scores"] for each in ranked] == [pytest.approx(own, abs=1e-3) for own in stored]


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(
        ReplyGraphError, match="fsat: no such model folder.*default, fast, ranker, previous"
    ):
        load_model("fsat")


@pytest.mark.parametrize("name", ["config.json", "network.onnx", "vocabulary.json"])
@pytest.mark.parametrize("damage", [os.remove, lambda file: os.truncate(file, 20)])
def test_a_missing_or_damaged_file_is_named(folder, name, damage):
    damage(folder / name)
    with pytest.raises(ReplyGraphError, match=f"mine.*{name}"):
        load_model(folder)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda c: c.update(format_version=3), "format version 3.*needs a newer replygraph"),
        (lambda c: c.update(architecture="oracle"), "architecture 'oracle'.*newer"),
        (lambda c: c["features"]["pair_features"].append("aura"), "feature 'aura'.*newer"),
        (lambda c: c["features"]["pair_features"].pop(), "damaged: its features"),
        (lambda c: c.pop("features"), "damaged: it lacks the key 'features'"),
        (lambda c: c.update(features=3), "damaged"),
        (lambda c: c["files"].update({"../x": ""}), "damaged: it lists a file outside"),
        (lambda c: c["features"].pop("candidates"), "damaged: .*missing.*`candidates`"),
        (lambda c: c["features"].update(candidates="many"), "damaged: Expected `int`.*candidates"),
        (lambda c: c["features"].update(candidates=2), "damaged: its numbers of candidates"),
    ],
)
def test_a_config_that_is_too_new_or_wrong_is_refused(folder, change, cause):
    edit_config(folder, change)
    with pytest.raises(ReplyGraphError, match=cause):
        load_model(folder)


def test_default_needs_no_download_and_a_folder_that_does_is_never_swapped(tmp_path, with_encoder):
    offline = {**os.environ, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    unnamed = run("link", EXAMPLE, env=offline)
    assert (unnamed.stdout, unnamed.stderr) == (
        invoke("link", EXAMPLE, "--model", "default").stdout,
        "",
    )
    named = run("link", EXAMPLE, "--model", with_encoder, env=offline)
    assert (named.returncode, named.stdout) == (2, "")
    assert "could not be downloaded" in named.stderr


@pytest.mark.usefixtures("encoder")
def test_a_cached_encoder_needs_no_network(monkeypatch, with_encoder):
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *a: attempts.append(a))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *a, **k: attempts.append(a))
    assert len(replygraph.link(EXAMPLE, model=with_encoder)) == 18
    assert not attempts


@pytest.mark.usefixtures("encoder")
def test_an_encoder_with_another_checksum_is_refused(tmp_path, with_encoder):
    folder = shutil.copytree(with_encoder, tmp_path / "mine")
    edit_config(folder, lambda config: config["encoder"].update(network_sha256="0" * 64))
    with pytest.raises(ReplyGraphError, match="checksum differs"):
        load_model(folder)
