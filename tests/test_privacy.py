"""Nothing is sent, and nothing is left behind that the manual does not name."""

import os
import socket
import subprocess
import sys

import onnxruntime
import pytest
from helpers import EXAMPLE, as_lines, records, run, save
from servers import LOOPBACK, PATIENCE

import replygraph

SWITCHES = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY")


@pytest.fixture
def fresh(tmp_path):
    """A new user's environment, which has not inherited the switches from this process."""
    (tmp_path / "home").mkdir()
    ours = (*SWITCHES, "XDG_", "HF_", "CI")  # onnxruntime keeps quiet in CI
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"HOME": str(tmp_path / "home")}


def python(code, environment):
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)


def test_the_command_the_library_and_a_worker_leave_an_empty_home_empty(fresh, tmp_path):
    assert len(records(run("link", EXAMPLE, env=fresh).stdout)) == 18
    python(f"import replygraph; replygraph.link({str(EXAMPLE)!r}, model='fast')", fresh)
    # A Dask worker has its own environment, and meets our code first in a task.
    python("import replygraph.archive.parts; import onnxruntime", fresh)
    assert os.listdir(tmp_path / "home") == []


def test_telemetry_is_off_unless_the_user_has_said_otherwise(fresh):
    code = (
        "from huggingface_hub import constants; import os, replygraph; "
        "print(os.environ['ORT_DISABLE_TELEMETRY'], constants.HF_HUB_DISABLE_TELEMETRY)"
    )
    assert python(code, fresh).split() == ["1", "True"]
    assert python(code, fresh | dict.fromkeys(SWITCHES, "0")).split() == ["0", "False"]


def test_a_hub_that_never_answers_is_given_up(fresh, tmp_path, with_encoder):
    chat = save(tmp_path / "chat.jsonl", as_lines([{"text": "hi"}]))
    with socket.create_server((LOOPBACK, 0)) as silent:
        fresh["HF_ENDPOINT"] = f"http://{LOOPBACK}:{silent.getsockname()[1]}"
        fresh |= {"NO_PROXY": LOOPBACK, "HF_HUB_ETAG_TIMEOUT": "9999"}
        result = run("link", chat, "--model", with_encoder, env=fresh, timeout=PATIENCE)
    assert "could not be downloaded from Hugging Face (ReadTimeout)" in result.stderr
    assert (result.returncode, result.stdout) == (2, "")


def test_a_gpu_that_fails_to_load_prints_nothing_among_the_results(monkeypatch, capfd, caplog):
    create = onnxruntime.InferenceSession._create_inference_session

    def without_gpu(session, providers, *others):
        if "CUDAExecutionProvider" in providers:
            raise RuntimeError("no driver")
        create(session, providers, *others)

    monkeypatch.setattr(onnxruntime.InferenceSession, "_create_inference_session", without_gpu)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    assert len(replygraph.link(EXAMPLE, model="fast")) == 18
    assert capfd.readouterr().out == ""
    assert "the GPU cannot be used" in caplog.text
